"""The weighted sum rate less the price of power, by water-filling in which each device pays for the harm it does.

Unlike `raise_sum_rate` and `wmmse`, this takes only a few steps at a high SNR, and a silent device can join in.
"""

import numpy as np

from netsim.arrays import FloatArray
from netsim.runtime.jit import jit
from netsim.solvers.power import spend


@jit
def _earnings(out_of: FloatArray, prices: FloatArray, power: FloatArray, rest: FloatArray) -> float:
    """Σ the worth of the nats less that of the energy. `rest` becomes each device's interference and noise.

    `out_of` is the gains' transpose, so that the sums run along memory.
    """
    earned = 0.0
    for k in range(len(power)):
        rest[k] = 1.0
    for j in range(len(power)):
        for k in range(len(power) if power[j] else 0):
            rest[k] += out_of[j, k] * power[j] * (j != k)
    for k in range(len(power)):
        if power[k]:
            earned += prices[0, k] * np.log1p(out_of[k, k] * power[k] / rest[k]) - prices[1, k] * power[k]
    return earned


@jit(signature="void(float64[:, :, ::1], float64[:, ::1], float64, float64[:, ::1], float64[:, ::1])")
def raise_earnings(
    gains: FloatArray, prices: FloatArray, budget_mw: float, cap_mw: FloatArray, powers: FloatArray
) -> None:
    """Move each of powers[start, device] towards a local maximum, within its own caps.

    gains[start or 1, k, l] are over the noise. prices[2, device] are of a nat and of a mW.
    """
    scratch = np.empty((5, powers.shape[1]))
    rest, floor, price, target, tried = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    count = powers.shape[1]
    out_of = np.empty((count, count))
    for start in range(len(powers)):
        gain, power = gains[start % len(gains)], powers[start]
        if start < len(gains):
            for k in range(count):
                for j in range(count):
                    out_of[j, k] = gain[k, j]
        earned = _earnings(out_of, prices, power, rest)
        for _ in range(20):
            for k in range(count):
                floor[k], price[k] = rest[k] / gain[k, k], prices[1, k]
            for k in range(count):
                harm = prices[0, k] * power[k] / (power[k] + floor[k]) / rest[k]
                for j in range(count if harm else 0):
                    price[j] += harm * gain[k, j] * (j != k)
            spend(prices[0], price, floor, budget_mw, cap_mw[start], target)
            part, more = 1.0, -np.inf
            while not more >= earned and part > 0.01:
                for k in range(count):
                    tried[k] = power[k] + part * (target[k] - power[k])
                part, more = part / 2, _earnings(out_of, prices, tried, rest)
            for k in range(count if more >= earned else 0):
                power[k] = tried[k]
            if not more > earned + 1e-5 * abs(earned):
                break
            earned = more
