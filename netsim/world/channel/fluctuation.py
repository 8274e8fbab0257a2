"""How a link's SINR varies from slot to slot, as far as its mean rate depends on that.

Fading interferers raise Shannon's mean rate, and spoil old reports. Both follow mostly from one number, the variance
of noise plus interference over the square of its mean. So rates are worked out for a few levels of that.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray

FADING_INTERFERERS = 8
"""So many of a user's strongest. The rest are many and weak, so that their sum is nearly steady."""
_STEPS = 3


class Fluctuation(NamedTuple):
    """Each is [position]."""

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


def kinds(fluctuation: Fluctuation) -> Iterator[tuple[Kind, IntArray, FloatArray]]:
    """Each kind that some links are interpolated from: those links, and its weight in them."""
    for step in range(_STEPS + 1):
        weight = 1 - np.abs(fluctuation.noise_variance * _STEPS - step)
        for is_rician in (False, True):
            if len(own := np.flatnonzero((weight > 0) & (fluctuation.is_rician == is_rician))):
                yield Kind(is_rician, step / _STEPS), own, weight[own]


def interferer_variance(k_factor: float) -> float:
    """Of one antenna's power gain."""
    return (2 * k_factor + 1) / (k_factor + 1) ** 2


def typical_noise(variance: float, table: FloatArray, row: IntArray) -> FloatArray:
    """[row, subband]: noise and interference over their mean, from an `interferers_table`, with this variance.

    Each interferer is weaker than the one before by the same factor, much as they are in a network.
    """
    ratio = (1 - variance) / (1 + variance)
    noise = np.full((len(row), table.shape[1]), ratio**FADING_INTERFERERS)
    for k in range(FADING_INTERFERERS):
        apart = k * len(table) // FADING_INTERFERERS
        noise += (1 - ratio) * ratio**k * table[(row + apart) % len(table)]
    return noise
