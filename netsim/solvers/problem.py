"""The power problem: P1 of "Learning Centric Power Allocation for Edge Intelligence" (Wang et al.)."""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.link.receivers import Array, Reception, squared, uplink_sinr
from netsim.solvers.curves import Curves


class Labels(NamedTuple):
    """What the problem needs besides, where devices hold different labels."""

    share: FloatArray
    """[device, label]: of its samples."""
    samples: FloatArray
    """[task, label]: so far."""
    ceiling: FloatArray
    has_label: Array
    """These two are as in `Curves`."""
    blocks_left: float = 1.0
    """This one included."""


@dataclass(frozen=True)
class LearningProblem:
    """Choose powers to minimise the worst task's floor + scale × v^-b, where v is its samples, and at least 1.

    With `labels` the errors are by label, as in `Curves`.
    """

    gain: FloatArray
    """[device, device]: G over the noise power, per mW."""
    budget_mw: float
    cap_mw: FloatArray
    """[device]"""
    task: IntArray
    """[device]"""
    samples_per_nat: FloatArray
    """[device]: it uploads this × ln(1 + SINR) samples ..."""
    max_samples: FloatArray
    """[device]: ... or this many, if that is fewer."""
    initial_samples: FloatArray
    """[task]"""
    scale: FloatArray
    """[task]: weight × a."""
    b: FloatArray
    """[task]"""
    floor: FloatArray
    """[task]: weight × the curve's floor."""
    reception: Reception | None = None
    """A receiver that adapts to the powers. `gain` is then only where a search starts."""
    labels: Labels | None = None
    max_sinr: float = np.inf
    """A higher SINR brings no more."""

    @property
    def most_uploads(self) -> FloatArray:
        """[device]: the samples that its data and the highest SINR allow."""
        most: FloatArray = np.minimum(self.max_samples, self.samples_per_nat * np.log1p(self.max_sinr))
        return most

    @property
    def one_device_a_task(self) -> bool:
        return len(self.task) == len(self.b)

    @property
    def by_label(self) -> Labels:
        """`labels`, or else one label for each task."""
        if self.labels:
            return self.labels
        share, ceiling, has_label = _one_label(len(self.task), len(self.b))
        return Labels(share, self.initial_samples[:, None], ceiling, has_label)

    @property
    def curves(self) -> Curves:
        labels = self.by_label
        return Curves(self.scale, self.b, self.floor, labels.ceiling, labels.has_label)

    @property
    def samples_alone(self) -> FloatArray:
        """[device]: what it would upload at its greatest power if nobody interfered, and its data lasted."""
        reception = self.reception
        gain = squared(reception.channel).sum(axis=1) / reception.noise_mw if reception else self.gain.diagonal()
        snr = gain * np.minimum(self.cap_mw, self.budget_mw)
        samples: FloatArray = self.samples_per_nat * np.log1p(np.minimum(snr, self.max_sinr))
        return samples

    def nats(self, power_mw: FloatArray) -> FloatArray:
        """[..., device]: ln(1 + SINR)."""
        sinr = self.reception.sinr(power_mw) if self.reception else uplink_sinr(self.gain, 1.0, power_mw)
        nats: FloatArray = np.log1p(np.minimum(sinr, self.max_sinr))
        return nats

    def uploads(self, power_mw: FloatArray) -> FloatArray:
        """[device]: samples, not rounded."""
        return np.minimum(self.samples_per_nat * self.nats(power_mw), self.max_samples)

    def label_samples(self, uploads: FloatArray) -> FloatArray:
        """[task, label]: after each device has uploaded this many samples."""
        labels = self.by_label
        return labels.samples + by_label(self.task, labels.share, uploads)

    def errors(self, uploads: FloatArray) -> FloatArray:
        """[task]: the weighted errors after each device has uploaded this many samples."""
        errors: FloatArray = self.curves.errors(self.label_samples(uploads))
        return errors

    def objective(self, power_mw: FloatArray) -> float:
        return float(self.errors(self.uploads(power_mw)).max())

    def after(self, uploads: FloatArray) -> LearningProblem:
        """What is left of it once each device has uploaded this many samples."""
        return replace(
            self,
            initial_samples=self.initial_samples + np.bincount(self.task, uploads),
            max_samples=self.max_samples - uploads,
            labels=self.labels and self.labels._replace(samples=self.label_samples(uploads)),
        )

    def from_the_knees(self) -> LearningProblem:
        """With each label that could still pass its curve's knee given the samples up to it.

        The error is flat below the knee, so a descent would never start on such a label, and nor would a block that
        is too short to pass it.
        """
        if not self.labels:
            return self
        curves = self.curves
        most = self.label_samples(np.minimum(self.samples_alone * self.labels.blocks_left, self.max_samples))
        knee = (curves.knee / curves.labels * (1 + 1e-9))[:, None]
        is_lifted = (self.labels.samples < knee) & (knee < most) & (curves.labels > 1)[:, None]
        labels = self.labels._replace(samples=np.where(is_lifted, knee, self.labels.samples))
        return replace(self, labels=labels) if is_lifted.any() else self


@cache
def _one_label(devices: int, tasks: int) -> tuple[Array, Array, Array]:
    return frozen(np.ones((devices, 1))), frozen(np.full(tasks, np.inf)), frozen(np.ones((tasks, 1), bool))


def by_label(task: IntArray, share: FloatArray, samples: FloatArray) -> FloatArray:
    """[task, label]: the sums of samples[device], which have these shares of the labels. Every task has a device."""
    if (labels := share.shape[1]) == 1:
        return np.bincount(task, samples)[:, None]
    place = task[:, None] * labels + np.arange(labels)
    return np.bincount(place.ravel(), (share * samples[:, None]).ravel()).astype(float).reshape(-1, labels)
