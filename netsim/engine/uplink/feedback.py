"""The edge's tests of each task's present model, which policies are shown."""

import numpy as np

from netsim.arrays import NEVER, FloatArray, frozen
from netsim.world.uplink import UplinkWorld


class Feedback:
    """There is a test at time 0 and then every `feedback.every_s`, until the last block starts."""

    def __init__(self, world: UplinkWorld, measured: bool) -> None:
        """Unless it is `measured`, no classifier is trained, even with `uplink.measure`."""
        self.world = world
        self.trains = measured and world.model.config.measure
        tasks = world.model.tasks
        self.tests = 0
        self.measured: list[tuple[tuple[float, float], ...]] = [() for _ in tasks]
        """[task]: the samples and the error of each test."""
        self.measured_labels: list[tuple[FloatArray, ...]] = [() for _ in tasks]
        """[task]: the samples by label of each test."""

    @property
    def next_slot(self) -> int:
        model = self.world.model
        return self.tests * model.test_slots if self.tests < model.tests else NEVER

    def test(self, whole: FloatArray) -> None:
        """Once each device has uploaded this many whole samples."""
        world = self.world
        samples = world.label_samples(whole)
        errors = self._of_classifiers(samples) if self.trains else self._round_the_curves(whole)
        for index, task in enumerate(world.model.tasks):
            self.measured[index] += ((float(samples[index].sum().round()), float(errors[index])),)
            self.measured_labels[index] += (frozen(samples[index, : task.labels]),)
        self.tests += 1

    def _round_the_curves(self, whole: FloatArray) -> FloatArray:
        """By the binomial's quantile, so that a test which is lucky for one policy is lucky for all."""
        from scipy.stats import binom

        world = self.world
        count = np.array([task.validation_samples for task in world.model.tasks])
        quantile = world.streams.uniform("validation errors", np.arange(len(count)), self.tests)
        errors: FloatArray = binom.ppf(quantile, count, world.error_rates(whole)) / count
        return errors

    def _of_classifiers(self, samples: FloatArray) -> FloatArray:
        shuffles = zip(self.world.shuffles, samples, strict=True)
        return np.array([shuffle.validation_error(held, self.tests) for shuffle, held in shuffles])
