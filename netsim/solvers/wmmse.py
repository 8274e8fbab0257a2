"""The weighted MMSE method for the sum rate.

From "An Iteratively Weighted MMSE Approach to Distributed Sum-Utility Maximization for a MIMO Interfering Broadcast
Channel" (Shi, Razaviyayn, Luo and He), for one antenna a sender.
"""

import numpy as np

from netsim.arrays import FloatArray
from netsim.runtime.jit import jit
from netsim.solvers.power import equal_powers


def wmmse(gain: FloatArray, weight: FloatArray, budget_mw: float, cap_mw: FloatArray, steps: int) -> FloatArray:
    """Powers after this many steps from full power, none of which lowers Σ weight × rate. `gain` is over the noise."""
    gain, weight, cap_mw = (np.array(each, float, order="C") for each in (gain, weight, cap_mw))
    return _steps(gain, weight, budget_mw, cap_mw, np.array(equal_powers(budget_mw, cap_mw)), steps)


@jit
def _amplitudes(pull: FloatArray, harm: FloatArray, price: float, most: FloatArray, out: FloatArray) -> float:
    """The senders' step at this price of power, and the power that it spends."""
    spent = 0.0
    for k in range(len(out)):
        amplitude = min(pull[k] / (harm[k] + price + 1e-300), most[k])
        out[k] = amplitude if amplitude > 1e-60 else 0.0  # denormal numbers would slow every later step
        spent += out[k] ** 2
    return spent


@jit(signature="float64[::1](float64[:, ::1], float64[::1], float64, float64[::1], float64[::1], int64)")
def _steps(
    into: FloatArray, weight: FloatArray, budget_mw: float, cap_mw: FloatArray, start_mw: FloatArray, steps: int
) -> FloatArray:
    """With the receivers' u and the weights w put in, a step is v_k = pull_k / (harm_k + price). It clears `into`'s
    diagonal."""
    count = len(start_mw)
    out_of, scratch = np.empty((count, count)), np.empty((6, count))
    own, most, amplitude, pull, harm, rest = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4], scratch[5]
    for k in range(count):
        own[k], most[k], amplitude[k], into[k, k] = into[k, k], np.sqrt(cap_mw[k]), np.sqrt(start_mw[k]), 0.0
        for j in range(count):
            out_of[j, k] = into[k, j]
    for _ in range(steps):
        for k in range(count):
            rest[k], harm[k] = 1.0, 0.0
        for j in range(count):
            sent = amplitude[j] ** 2
            if sent > 0:  # most fall silent early
                for k in range(count):
                    rest[k] += out_of[j, k] * sent
        for k in range(count):
            pull[k] = weight[k] * own[k] * amplitude[k] / rest[k]
            if pull[k] > 0:
                heard = pull[k] * amplitude[k] / (rest[k] + own[k] * amplitude[k] ** 2)  # weight × w u²
                harm[k] += heard * own[k]
                for j in range(count):
                    harm[j] += heard * into[k, j]
        if _amplitudes(pull, harm, 0.0, most, amplitude) > budget_mw * (1 + 1e-12):
            low, high = 0.0, 0.0
            for k in range(count):
                high += pull[k] / np.sqrt(budget_mw)
            for _ in range(50):
                middle = (low + high) / 2
                over = _amplitudes(pull, harm, middle, most, amplitude) > budget_mw
                low, high = (middle, high) if over else (low, middle)
            _amplitudes(pull, harm, high, most, amplitude)
    for k in range(count):
        start_mw[k] = amplitude[k] ** 2
    return start_mw
