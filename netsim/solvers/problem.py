"""The power problem: P1 of "Learning Centric Power Allocation for Edge Intelligence" (Wang et al.)."""

from dataclasses import dataclass

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.link.receivers import Array, Reception, uplink_sinr


@dataclass(frozen=True)
class LearningProblem:
    """Choose powers to minimise the worst task's floor + scale × v^-b, where v is its samples, and at least 1."""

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

    @property
    def one_device_a_task(self) -> bool:
        return len(self.task) == len(self.b)

    def nats(self, power_mw: FloatArray) -> FloatArray:
        """[..., device]: ln(1 + SINR)."""
        sinr = self.reception.sinr(power_mw) if self.reception else uplink_sinr(self.gain, 1.0, power_mw)
        nats: FloatArray = np.log1p(sinr)
        return nats

    def uploads(self, power_mw: FloatArray) -> FloatArray:
        """[device]: samples, not rounded."""
        return np.minimum(self.samples_per_nat * self.nats(power_mw), self.max_samples)

    def errors(self, uploads: FloatArray) -> FloatArray:
        """[task]: the weighted errors after each device has uploaded this many samples."""
        errors: FloatArray = curve(
            self.scale, self.b, self.floor, self.initial_samples + np.bincount(self.task, uploads)
        )
        return errors

    def objective(self, power_mw: FloatArray) -> float:
        return float(self.errors(self.uploads(power_mw)).max())


def curve(a: Array, b: Array, floor: Array, samples: Array) -> Array:
    """floor + a v^-b, with v at least 1. For arrays or tensors."""
    return floor + a * samples.clip(1.0) ** -b
