"""The two classifiers of "Learning Centric Power Allocation for Edge Intelligence" (Wang et al.), section III-A."""

from pathlib import Path
from typing import Any

from netsim.tasks import mnist
from netsim.tasks.classifier import Classifier, Schedule
from netsim.tasks.data import Data

SCHEDULES = {"quick": Schedule(), "full": Schedule(steps=5000, batch=100, rate=1e-4, anneal=False, least_passes=0)}


class SvmDigits(Classifier):
    """A Gaussian-kernel SVM on scikit-learn's 8 × 8 digits: the first 1,000 to train on, and the last 797 to test."""

    sizes = (30, 50, 100, 200, 300, 400, 500, 1000)

    def data(self) -> Data:
        from sklearn.datasets import load_digits

        x, y = load_digits(return_X_y=True)
        return Data(x[:1000], y[:1000], x[1000:], y[1000:])

    def model(self) -> Any:
        from sklearn.svm import SVC

        return SVC(C=1.0, gamma=0.001)


class CnnMnist(Classifier):
    """The six-layer CNN on MNIST. The dropout, and the first 1,000 test images, are from the authors' later code."""

    sizes = (100, 150, 200, 300, 500, 1000, 5000, 10000)

    def __init__(self, folder: Path | None = None, schedule: Schedule = SCHEDULES["quick"]) -> None:
        self.folder, self.schedule = folder, schedule
        if folder:
            mnist.find(folder)

    def data(self) -> Data:
        train_x, train_y, test_x, test_y = mnist.load(self.folder)
        return Data(train_x[:, None], train_y, test_x[:1000, None], test_y[:1000])

    def model(self) -> Any:
        import torch
        from torch import nn

        # Pooling before the ReLU gives the same function as after it, on a quarter of the numbers.
        network = nn.Sequential(
            *(nn.Conv2d(1, 32, 5, padding=2), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(32, 64, 5, padding=2), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(7 * 7 * 64, 128), nn.ReLU(), nn.Dropout(0.5), nn.Linear(128, 10)),
        )
        network.register_forward_pre_hook(lambda _, pixels: pixels[0] / 255)
        return network.to(memory_format=torch.channels_last)
