"""What `opportunistic` does about outages that none of its futures holds. Its numbers are from cross-validation."""

import numpy as np

import netsim
from netsim.arrays import FloatArray

_DOUBTS = 0.8, 1.0  # over which the rule takes over. With less, prices that know of the other users do better
_AVERAGING_S = 15.0
_NEXT_TO_NOTHING = 0.07


def averaged(average_bps: FloatArray, forecast: netsim.Forecast, since_s: FloatArray) -> FloatArray:
    """Users' running mean rates, brought up to now."""
    rate_bps: FloatArray = forecast.expected_rate_bps[:, 0]
    return rate_bps + (average_bps - rate_bps) * np.exp(-since_s / _AVERAGING_S)


def hedged(
    price: FloatArray, forecast: netsim.Forecast, average_bps: FloatArray, weight: FloatArray, risk: float
) -> tuple[FloatArray, FloatArray]:
    """By this weight, the price of a rule that keeps a video's buffer nearly full, and its lead.

    With a full buffer, that rule takes only the slots that beat the user's running mean. For each half of the buffer
    that is empty, it settles for `risk` times as much. The lead is a factor on its place among those who would send:
    a fast user goes sooner, as it soon frees the cell.
    """
    needed_bps = _needed_bps(forecast)
    # The floor keeps a user who comes out of a long outage from outbidding packets.
    wanted_bps = np.maximum(average_bps * risk ** (2 * forecast.emptiness), 1e-3 * needed_bps)
    price = price ** (1 - weight) / wanted_bps**weight
    return price, (price * needed_bps) ** (-weight / 2)


def hedging_weight(cautious: netsim.Forecast, is_video: np.ndarray) -> FloatArray:
    """[user]: 0 for a file, which has its margin. A cell's videos share one, or their prices couldn't be compared."""
    cell = cautious.cell[:, 0]
    doubt = np.bincount(cell, cautious.doubt * is_video)[cell] / np.bincount(cell, is_video)[cell].clip(1)
    weight: FloatArray = np.interp(doubt, _DOUBTS, (0, 1)) * is_video
    return weight


def _needed_bps(forecast: netsim.Forecast) -> FloatArray:
    return forecast.remaining_bits / (forecast.deadline_s - forecast.now_s)


def least_worthwhile_bps(forecast: netsim.Forecast) -> FloatArray:
    """[user]: a slot is better left idle if it carries next to nothing, both of what is needed and of what may come."""
    hoped_bps = np.vecdot(forecast.futures_bps, forecast.usable).max(axis=0) / forecast.usable.sum(axis=1)
    least_bps: FloatArray = _NEXT_TO_NOTHING * np.minimum(_needed_bps(forecast), hoped_bps)
    return least_bps
