"""What `opportunistic` does about outages that none of its futures holds. Its numbers are from cross-validation."""

from typing import NamedTuple

import numpy as np

import netsim
from netsim.arrays import FloatArray

_DOUBTS = 0.8, 1.0  # over which the rule takes over. With less, prices that know of the other users do better
_AVERAGING_S = 15.0
_HURRY = 3.0
_NEXT_TO_NOTHING = 0.07


class Hedge(NamedTuple):
    """Each is [user]."""

    price: FloatArray
    lead: FloatArray
    """A factor on its place among those who would send. A fast user leads, as it frees the cell soonest."""
    hurry: FloatArray
    """Another for a first segment, as those who have just started bid almost as much."""
    least_bps: FloatArray
    """A slot is better left idle if it carries next to nothing, both of what is needed and of what may come."""


def averaged(average_bps: FloatArray, forecast: netsim.Forecast, since_s: FloatArray) -> FloatArray:
    """Users' running mean rates, brought up to now."""
    rate_bps: FloatArray = forecast.expected_rate_bps[:, 0]
    return rate_bps + (average_bps - rate_bps) * np.exp(-since_s / _AVERAGING_S)


def hedge(
    price: FloatArray, forecast: netsim.Forecast, average_bps: FloatArray, doubt: FloatArray, risk: float
) -> Hedge:
    """Where doubt is great, take the price of a rule which keeps a video's buffer nearly full.

    With a full buffer, that rule takes only the slots that beat the user's running mean. For each half of the buffer
    that is empty, it settles for `risk` times as much.
    """
    wanted_bps = average_bps * risk ** (2 * forecast.emptiness)
    weight = np.interp(doubt, _DOUBTS, (0, 1))
    price = price ** (1 - weight) / np.maximum(wanted_bps, 1) ** weight
    needed_bps = forecast.remaining_bits / (forecast.deadline_s - forecast.now_s)
    hoped_bps = np.vecdot(forecast.futures_bps, forecast.usable).max(axis=0) / forecast.usable.sum(axis=1)
    least_bps = _NEXT_TO_NOTHING * np.minimum(needed_bps, hoped_bps)
    return Hedge(price, (price * needed_bps) ** (-weight / 2), _HURRY**weight, least_bps)
