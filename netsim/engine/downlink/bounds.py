"""The downlink's bounds. docs/model.md defines them."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink.forecasts import whole_forecast
from netsim.policy.forecast import Forecast
from netsim.solvers.plan import solve_plan
from netsim.world.downlink import DownlinkWorld

_ROUNDING = 1 - 1e-12  # the engine adds a file's slots up in another order


def plan_bound_s(world: DownlinkWorld) -> float:
    if forecast := whole_forecast(world):
        plan = solve_plan(forecast.normalised_rate, forecast.cell, forecast.usable)
        if plan.feasible:
            return time_per_user_s(plan.share, forecast)
    return np.nan


def time_per_user_s(share: FloatArray, forecast: Forecast) -> float:
    return float(share.sum() * forecast.frame_s / len(share))


def least_slots(world: DownlinkWorld, user: IntArray, missed: np.ndarray) -> FloatArray:
    """[user]: the fewest slots that each could be scored at, alone in the network and knowing all fading.

    A late file may meet better slots than any before its deadline, so one that was missed is bounded over its stay.
    """
    known: FloatArray = world.shared.setdefault("least slots", np.full((2, len(world.requests)), np.nan))
    requests, late = world.requests, missed.astype(np.int64)
    wanted = np.isnan(known[late, user])
    is_late = dict(zip(user[wanted].tolist(), late[wanted].tolist(), strict=True))
    for tracks, row in world.each_track(user[wanted]):
        each = tracks.user[row]
        stop = requests.end[each] if is_late[each] else requests.deadline[each]
        bits = np.sort(world.rates(tracks, row, stop))[::-1] * world.clock.slot_s
        left = requests.file_bits[each] * _ROUNDING - np.cumsum(bits)
        if is_late[each]:
            charge = charged_slots(np.append(requests.file_bits[each], left), tracks.window_bps[row], world)
            known[1, each] = min((np.arange(len(charge)) + charge).min(), len(bits))
        else:
            known[0, each] = np.count_nonzero(left > 0) + 1
    return known[late, user]


def charged_slots(bits: FloatArray, mean_bps: FloatArray | float, world: DownlinkWorld) -> FloatArray:
    """For undelivered bits, or else a policy could save time by never finishing."""
    slots: FloatArray = np.ceil(np.maximum(bits, 0) / (mean_bps * world.clock.slot_s) * _ROUNDING)
    return slots
