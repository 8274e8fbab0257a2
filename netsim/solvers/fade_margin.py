"""Powers for channels that are known only roughly, where an SINR counts only up to a limit."""

import numpy as np
from scipy.special import gammainc

from netsim.arrays import FloatArray
from netsim.link.receivers import cross_gain

_MARGINS = 2 ** (np.arange(1, 21) / 2)  # from 1.5 to 30 dB
_NEAR = 0.9  # of the highest SINR


def with_fade_margin(
    power_mw: FloatArray, gain: FloatArray, variance: FloatArray, budget_mw: float, cap_mw: FloatArray, max_sinr: float
) -> FloatArray:
    """Raise the links that are expected to just reach `max_sinr`, as each fade costs them and no peak repays it.

    A link's power rises for as long as it gains more, while it is faded, than it takes from the others. `gain` is over
    the noise, and each wanted gain is taken to be gamma with this `variance`, over the square of its mean.
    """
    cross = cross_gain(gain)
    interference = 1 + cross @ power_mw
    sinr = gain.diagonal() * power_mw / interference
    if not len(link := np.flatnonzero((sinr > _NEAR * max_sinr) & (power_mw < cap_mw))):
        return power_mw
    shape = 1 / np.maximum(variance, 1e-6)

    def slope(sinr: FloatArray, shape: FloatArray) -> FloatArray:
        """Of the mean nats, in the log of the SINR. They rise only while it is under the limit."""
        return np.asarray(sinr / (1 + sinr) * gammainc(shape, shape * max_sinr / np.maximum(sinr, 1e-30)))

    harm = (slope(sinr, shape) / interference) @ cross[:, link] * power_mw[link]
    pays = slope(sinr[link, None] * _MARGINS, shape[link, None]) > harm[:, None] * _MARGINS + 1e-4
    extra_mw = np.zeros(len(power_mw))
    extra_mw[link] = np.minimum(power_mw[link] * np.where(pays, _MARGINS, 1).max(axis=1), cap_mw[link]) - power_mw[link]
    spare_mw = max(budget_mw - power_mw.sum(), 0.0)
    return np.asarray(power_mw + extra_mw * min(spare_mw / max(extra_mw.sum(), 1e-300), 1.0))
