import pytest

from netsim.learning import loop

PLUGIN = """
import torch

import netsim


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.sharpness = torch.nn.Parameter(torch.rand(1))

    def forward(self, batch):
        return batch.normalise((self.sharpness * (batch.rate + 1e-9).log()).softmax(dim=2))


class Sharp(netsim.LearnedPlanner):
    samples, epochs, batch_size, learning_rate = 8, 2, 4, 0.5

    def network(self, size):
        return Net()

    def loss(self, network, batch):
        return batch.time(network(batch)).mean()
"""


@pytest.fixture
def trainings(monkeypatch):
    """The training samples of each training that is run."""
    seen, fit = [], loop.fit
    monkeypatch.setattr(
        loop, "fit", lambda planner, samples, *rest: seen.append(samples) or fit(planner, samples, *rest)
    )
    return seen


@pytest.fixture
def plugin(write):
    """A user's learned planner, with one piece of its source replaced."""
    return lambda old="", new="": f"{write('sharp.py', PLUGIN.replace(old, new))}:Sharp"


@pytest.fixture
def small():
    return {"downlink": {"users": {"count": 6, "deadline_s": 8}}}
