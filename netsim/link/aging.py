"""What to expect of the uplink's receiver, when all that one knows is an old estimate of the channels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netsim.link.receivers import Array, Reception, squared

_MOST_SAMPLES = 64
_MOST_VALUES = 2**22


@dataclass(frozen=True)
class Aged(Reception):
    """`channel` is the old estimate. The receiver combines with a present one, which is CN(`mean`, `variance`) given
    that, and `gain` is the mean over it."""

    mean: Array
    """[device, antenna]"""
    variance: Array
    """In the shape of `error_gain`."""

    @property
    def own_variance(self) -> Array:
        """[device]: the variance of the power that its receiver will have from it, over the square of its mean."""
        mean, variance = self.mean, np.broadcast_to(self.variance, self.mean.shape)
        if self.receiver == "separate":
            mean, variance = mean.diagonal()[:, None], variance.diagonal()[:, None]
        known = squared(mean)
        return (variance * (2 * known + variance)).sum(axis=1) / (known + variance).sum(axis=1) ** 2

    def _gain(self, power_mw: Array, true: Array) -> Array:
        if self.adapts:
            return self._sampled.gain(power_mw[..., None, :]).mean(axis=-3)
        known = squared(self.mean).T if self.receiver == "separate" else self._mean_in_mrc()
        return known + (self.variance + self.error_gain).T

    def _mean_in_mrc(self) -> Array:
        """[k, l]: the power that device l's `mean` has in device k's combiner, which points only roughly along k's.

        On average the combiner has the share 1F1(1; M + 1; -‖mean‖² / variance) / M in each of the M - 1 other
        directions. The diagonal also holds the array gain on what is unknown.
        """
        from scipy.special import hyp1f1

        antennas, variance = self.mean.shape[1], self.variance[:, 0]
        power = squared(self.mean).sum(axis=1)
        stray = hyp1f1(1, antennas + 1, -power / (variance + 1e-12 * power))[:, None] / antennas
        along = squared(self.mean.conj() @ self.mean.T) / np.maximum(power, 1e-300)[:, None]
        gain = (1 - antennas * stray) * along + stray * power
        np.fill_diagonal(gain, power + (antennas - 1) * variance)
        return gain

    @cached_property
    def _sampled(self) -> Reception:
        """Some present estimates that may be, as zero forcing and MMSE have no closed form. They are no trial's draws,
        and come in opposite pairs."""
        devices, antennas = self.mean.shape
        count = np.clip(_MOST_VALUES // (devices * (devices + antennas)), 2, _MOST_SAMPLES)
        normal = np.random.default_rng(0).normal(size=(count // 2, devices, 2 * antennas)).view(np.complex128)
        normal /= np.sqrt(squared(normal).mean(axis=(0, 2)))[:, None]
        channel = self.mean + np.sqrt(self.variance) * np.concatenate([normal, -normal])
        return Reception(self.receiver, channel, self.error_gain, self.noise_mw)
