"""How a link's SINR varies from slot to slot, as far as its mean rate depends on that.

Fading interferers raise Shannon's mean rate, and spoil old reports. Both follow mostly from one number, the variance
of noise plus interference over the square of its mean. So rates are worked out for a few levels of that.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.world import quantiles
from netsim.world.channel.fading import Fading, built_in

FADING_INTERFERERS = 4
"""So many of a user's strongest. The sum of the rest is nearly steady: with 20, cells' throughputs move by 0.2%."""
_STEPS = 3
_DRAWS, _STRATA = 100_000, 256


class Fluctuation(NamedTuple):
    """Each has a value for each link."""

    speed: FloatArray
    """In rows of the Doppler table a slot."""
    is_rician: np.ndarray
    noise_variance: FloatArray
    """From 0, where all is steady, to 1, where one interferer with Rayleigh fading drowns all else."""

    def steady(self) -> Fluctuation:
        """Without the interferers' fading."""
        return self._replace(noise_variance=np.zeros(len(self.speed)))

    def take(self, position: IntArray) -> Fluctuation:
        return Fluctuation._make(each.take(position) for each in self)


class Kind(NamedTuple):
    is_rician: bool = False
    noise_variance: float = 0.0


def kinds(fluctuation: Fluctuation) -> Iterator[tuple[Kind, np.ndarray, FloatArray]]:
    """Each kind that some links are interpolated from: which links those are, and its weight in them."""
    for step in range(_STEPS + 1):
        weight = 1 - np.abs(fluctuation.noise_variance * _STEPS - step)
        for is_rician in (False, True):
            if (own := (weight > 0) & (fluctuation.is_rician == is_rician)).any():
                yield Kind(is_rician, step / _STEPS), own, weight[own]


def nearest_kinds(fluctuation: Fluctuation) -> tuple[list[Kind], IntArray]:
    """Those that occur, and which of them each link is most like."""
    number = 2 * np.rint(fluctuation.noise_variance * _STEPS).astype(np.int64) + fluctuation.is_rician
    numbers, index = np.unique(number, return_inverse=True)
    return [Kind(bool(each % 2), each // 2 / _STEPS) for each in numbers.tolist()], index


def interferer_variance(k_factor: float) -> float:
    """Of one antenna's power gain."""
    return (2 * k_factor + 1) / (k_factor + 1) ** 2


def typical_noise(variance: float, gain: FloatArray) -> FloatArray:
    """Noise and interference over their mean, with this variance, from Rayleigh gains [..., interferer].

    Each interferer is weaker than the one before by the same factor, much as they are in a network.
    """
    ratio = (1 - variance) / (1 + variance)
    share = (1 - ratio) * ratio ** np.arange(FADING_INTERFERERS)
    return np.asarray(1 + (gain - 1) @ share)


def over_typical_noise(table: FloatArray, variance: float, subbands: float) -> FloatArray:
    """The quantiles of a gain over such noise, if that is the mean over so many independent subbands."""
    rng = np.random.default_rng(0)
    noise = typical_noise(variance, rng.gamma(subbands, 1 / subbands, (_DRAWS, FADING_INTERFERERS)))
    return quantiles.of_sample(quantiles.strata(table, _DRAWS) / noise)


@functools.lru_cache(maxsize=64)
def fading_of(antennas: int, k_factor: float, noise_variance: float) -> Fading:
    """With the `efficiency` of such a link."""
    if not noise_variance:
        return Fading.of(quantiles.rician(antennas, k_factor), antennas) if k_factor else built_in("rayleigh", antennas)
    gain = np.random.default_rng(0).exponential(size=(_DRAWS, FADING_INTERFERERS))
    strata = np.quantile(typical_noise(noise_variance, gain), (np.arange(_STRATA) + 0.5) / _STRATA)
    return fading_of(antennas, k_factor, 0.0).over(strata)
