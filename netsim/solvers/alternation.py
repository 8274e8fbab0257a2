"""Using a method for fixed gains with a receiver that adapts to the powers."""

from collections.abc import Callable

import numpy as np

from netsim.arrays import FloatArray
from netsim.link.receivers import Reception

_MOST_ROUNDS = 50


def alternate(
    solve: Callable[[FloatArray, FloatArray], FloatArray],
    cost: Callable[[FloatArray], float],
    gain: FloatArray,
    cap_mw: FloatArray,
    reception: Reception | None,
) -> FloatArray:
    """`solve(gain over noise, cap_mw)`, then again with the combiners for its powers, for as long as `cost` falls.

    MMSE combiners raise every SINR at once, so where `solve` finds the least powers for some SINRs, this ends at the
    global optimum (Schubert and Boche's method). Zero forcing gains by each device that it needn't null.
    """
    best = solve(gain, cap_mw)
    if not (reception and reception.adapts):
        return best
    lowest = cost(best)
    for _ in range(_MOST_ROUNDS):
        power_mw = best
        if reception.receiver == "zf":
            sinr = reception.sinr(best)
            power_mw = best * (sinr > 1e-6 * sinr.max())
            cap_mw = np.where(power_mw > 0, cap_mw, 0)
        power_mw = solve(reception.gain(power_mw) / reception.noise_mw, cap_mw)
        if not (lower := cost(power_mw)) < lowest - 1e-10 * abs(lowest):
            break
        best, lowest = power_mw, lower
    return best
