"""The downlink's bounds. docs/model.md defines them."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink.forecasting.forecasts import whole_forecast
from netsim.engine.downlink.radio.slot_sinr import rates_alone
from netsim.engine.downlink.radio.tracks import Tracks, each_track
from netsim.engine.downlink.video import Viewer
from netsim.runtime.jit import inlined, jit, kernel
from netsim.world.downlink import DownlinkWorld

_ROUNDING = 1 - 1e-12  # the engine adds a file's slots up in another order


def plan_bound_s(world: DownlinkWorld) -> float:
    from netsim.solvers.plan import solve_plan  # half a second that a run without bounds is spared

    if forecast := whole_forecast(world):
        plan = solve_plan(forecast.normalised_rate, forecast.cell, forecast.usable)
        if plan.feasible:
            return time_per_user_s(plan.share, world)
    return np.nan


def time_per_user_s(share: FloatArray, world: DownlinkWorld) -> float:
    """Those out of reach, whom the plan leaves out, count as they do in the transmission time."""
    return float(share.sum() * world.clock.frame_s / len(world.requests))


def least_slots(world: DownlinkWorld, user: IntArray, missed: np.ndarray) -> FloatArray:
    """[user]: the fewest slots that each could be scored at, alone in the network and knowing all fading.

    A late file may meet better slots than any before its deadline, so one that was missed is bounded over its stay.
    """
    known = world.shared("least slots", lambda: np.full((2, len(world.requests)), np.nan))
    requests = world.requests
    late = missed.astype(np.int64)
    wanted = np.isnan(known[late, user])
    is_late = dict(zip(user[wanted].tolist(), late[wanted].tolist(), strict=True))
    for tracks, row in each_track(world, user[wanted]):
        each = tracks.user[row]
        stop = requests.end[each] if is_late[each] else requests.deadline[each]
        least = _least_share if world.model.carrier.subbands > 1 else _least_whole_slots
        known[is_late[each], each] = least(world, tracks, row, stop, bool(is_late[each]))
    return known[late, user]


@inlined
def charged_slots(bits: float, mean_slot_bits: float) -> float:
    """For undelivered bits, or else a policy could save time by never finishing.

    A user out of reach is charged nothing, as no policy could have spent any on it.
    """
    return float(np.ceil(max(bits, 0.0) / mean_slot_bits * _ROUNDING)) if mean_slot_bits > 0 else 0.0


def _least_whole_slots(world: DownlinkWorld, tracks: Tracks, row: int, stop: int, is_late: bool) -> float:
    rate_bps = rates_alone(world, tracks, row, stop)[0].ravel()
    rate_bps.sort()
    file_bits = world.requests.file_bits[tracks.user[row]]
    return _from_the_top(rate_bps, file_bits, tracks.window_bps[row], world.clock.slot_s, is_late)


@kernel
def _from_the_top(ascending_bps: FloatArray, file_bits: float, mean_bps: float, slot_s: float, is_late: bool) -> float:
    """How many of the best slots carry the file. A late one may stop after any of them, and be charged for the rest."""
    least = charged_slots(file_bits, mean_bps * slot_s)
    left_bits = file_bits * _ROUNDING
    count = 0
    while left_bits > 0 and count < len(ascending_bps):
        count += 1
        left_bits -= ascending_bps[-count] * slot_s
        least = min(least, count + charged_slots(left_bits, mean_bps * slot_s))
    return min(least, len(ascending_bps)) if is_late else count


def _pieces(world: DownlinkWorld, tracks: Tracks, row: int, stop: int = 0) -> tuple[FloatArray, FloatArray]:
    """[slot, subband]: the bits that each would carry, and the share of a slot that it takes."""
    rate_bps, band_hz = rates_alone(world, tracks, row, stop)
    if world.model.carrier.subbands == 1:
        return rate_bps * world.clock.slot_s, np.ones(rate_bps.shape)
    return rate_bps * world.clock.slot_s, band_hz / np.maximum(band_hz.sum(axis=1, keepdims=True), 1e-300)


def _best_first(bits: FloatArray, share: FloatArray) -> IntArray:
    return np.argsort(-bits / np.maximum(share, 1e-300), axis=None)


def _least_share(world: DownlinkWorld, tracks: Tracks, row: int, stop: int, is_late: bool) -> float:
    """As in `least_slots`, with a user's best subbands, and just the part of the last that it needs."""
    bits, share = _pieces(world, tracks, row, stop)
    order = _best_first(bits, share)
    wanted = world.requests.file_bits[tracks.user[row]] * _ROUNDING
    got, slots = (np.append(0, np.cumsum(each.ravel()[order])) for each in (bits, share))
    least = np.interp(wanted, got, slots, right=len(bits))
    mean_slot_bits = tracks.window_bps[row] * world.clock.slot_s or np.inf
    charged = slots + np.maximum(wanted - got, 0) / mean_slot_bits
    return float(min(least, charged.min()) if is_late else least)


def least_video_slots(world: DownlinkWorld, viewers: list[Viewer], delivered_bits: FloatArray) -> FloatArray:
    """[viewer]: the fewest slots in which each, alone and knowing all fading, could have seen what it saw.

    That is the same segments, playing at the same times. So without stalls, it bounds any way of playing without them.
    """
    least = np.zeros(len(viewers))
    slot_s = world.clock.slot_s
    tracked = each_track(world, np.array([each.user for each in viewers], np.int64))
    for index, (viewer, (tracks, row)) in enumerate(zip(viewers, tracked, strict=True)):
        found = [(each.bits, each.due_s, each.play_s) for each in viewer.segments]
        unfinished = delivered_bits[index] - sum(each.bits for each in viewer.segments)
        bits, due_s, play_s = np.array([*found, (max(unfinished, 0), viewer.due_s, np.inf)]).T
        slot_bits, share = _pieces(world, tracks, row)
        edge_s = viewer.arrival_s + slot_s * np.arange(len(slot_bits))
        opened = (due_s - viewer.ahead_s).searchsorted(edge_s + slot_s / 2)
        played = play_s.searchsorted(edge_s + slot_s * (1 - 1e-6))
        least[index] = _fill(slot_bits, share, _best_first(slot_bits, share), played, opened, bits * _ROUNDING)
    return least


@jit
def _fill(
    slot_bits: FloatArray, share: FloatArray, order: IntArray, first: IntArray, stop: IntArray, wanted: FloatArray
) -> float:
    """The least time, in fractions of slots, if slot t can serve the segments from `first[t]` up to `stop[t]`.

    The amounts that slots can give together form a polymatroid, so it is optimal to take all that fits from the best
    slot first. By Hall's theorem, what fits is the least slack of any run of slots around it.
    """
    total = np.concatenate((np.zeros(1), np.cumsum(wanted)))
    span = np.concatenate((np.zeros(1, np.int64), np.cumsum((np.diff(first) > 0) | (np.diff(stop) > 0))))
    played, opened = np.zeros(span[-1] + 1), np.zeros(span[-1] + 1)
    for t in range(len(span)):
        played[span[t]], opened[span[t]] = total[first[t]], total[stop[t]]
    given = np.zeros(len(played) + 1)  # before each span
    full = np.zeros(len(played), np.bool_)
    slots = 0.0
    for piece in order:
        t, b = divmod(piece, share.shape[1])
        own = span[t]
        if slot_bits[t, b] > 0 and not full[own]:
            after, before = np.inf, np.inf
            for other in range(own, len(played)):
                after = min(after, opened[other] - given[other + 1])
            for other in range(own + 1):
                before = min(before, given[other] - played[other])
            bits = min(max(after + before, 0.0), slot_bits[t, b])
            given[own + 1 :] += bits
            slots += share[t, b] * bits / slot_bits[t, b]
            full[own] = bits < slot_bits[t, b]
    return slots
