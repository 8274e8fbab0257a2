"""The downlink's bounds. docs/model.md defines them."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink.forecasts import whole_forecast
from netsim.engine.downlink.video import Viewer
from netsim.runtime.jit import jit
from netsim.solvers.plan import solve_plan
from netsim.world.downlink import DownlinkWorld
from netsim.world.links import Tracks

_ROUNDING = 1 - 1e-12  # the engine adds a file's slots up in another order


def plan_bound_s(world: DownlinkWorld) -> float:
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
    known: FloatArray = world.shared.setdefault("least slots", np.full((2, len(world.requests)), np.nan))
    requests, late = world.requests, missed.astype(np.int64)
    wanted = np.isnan(known[late, user])
    is_late = dict(zip(user[wanted].tolist(), late[wanted].tolist(), strict=True))
    for tracks, row in world.each_track(user[wanted]):
        each = tracks.user[row]
        stop = requests.end[each] if is_late[each] else requests.deadline[each]
        if world.model.subbands > 1:
            known[int(is_late[each]), each] = _least_share(world, tracks, row, stop, bool(is_late[each]))
            continue
        rate_bps, bits = world.rates(tracks, row, stop), requests.file_bits[each] * _ROUNDING
        rate_bps.sort()
        if is_late[each]:
            left = bits - np.cumsum(rate_bps[::-1] * world.clock.slot_s)
            charge = charged_slots(np.append(requests.file_bits[each], left), tracks.window_bps[row], world)
            known[1, each] = min((np.arange(len(charge)) + charge).min(), len(rate_bps))
        else:
            known[0, each] = _from_the_top(rate_bps, bits / world.clock.slot_s)
    return known[late, user]


@jit()
def _from_the_top(ascending: FloatArray, wanted: float) -> int:
    """How many of the largest add up to `wanted`."""
    count = 0
    while wanted > 0 and count < len(ascending):
        count += 1
        wanted -= ascending[-count]
    return count


def _pieces(world: DownlinkWorld, tracks: Tracks, row: int, stop: int | None = None) -> tuple[FloatArray, FloatArray]:
    """[slot, subband]: the bits that each would carry, and the share of a slot that it takes."""
    if world.model.carrier:
        rate_bps, share = world.model.carrier.pieces(world, tracks, row, stop)
        return rate_bps * world.clock.slot_s, share
    bits = world.rates(tracks, row, stop)[:, None] * world.clock.slot_s
    return bits, np.ones(bits.shape)


def _best_first(bits: FloatArray, share: FloatArray) -> IntArray:
    return np.argsort(-bits / np.maximum(share, 1e-300), axis=None)


def _least_share(world: DownlinkWorld, tracks: Tracks, row: int, stop: int, is_late: bool) -> float:
    """As in `least_slots`, with a user's best subbands, and just the part of the last that it needs."""
    bits, share = _pieces(world, tracks, row, stop)
    order, wanted = _best_first(bits, share), world.requests.file_bits[tracks.user[row]] * _ROUNDING
    got, slots = (np.append(0, np.cumsum(each.ravel()[order])) for each in (bits, share))
    least = np.interp(wanted, got, slots, right=len(bits))
    charged = slots + _at_mean_rate(wanted - got, tracks.window_bps[row], world)
    return float(min(least, charged.min()) if is_late else least)


def charged_slots(bits: FloatArray, mean_bps: FloatArray | float, world: DownlinkWorld) -> FloatArray:
    """For undelivered bits, or else a policy could save time by never finishing."""
    slots: FloatArray = np.ceil(_at_mean_rate(bits, mean_bps, world) * _ROUNDING)
    return slots


def _at_mean_rate(bits: FloatArray, mean_bps: FloatArray | float, world: DownlinkWorld) -> FloatArray:
    """The slots that they would take. None for a user out of reach, on whom no policy could have spent any."""
    return np.maximum(bits, 0) / (np.where(mean_bps > 0, mean_bps, np.inf) * world.clock.slot_s)


def least_video_slots(world: DownlinkWorld, viewers: list[Viewer], delivered_bits: FloatArray) -> FloatArray:
    """[viewer]: the fewest slots in which each, alone and knowing all fading, could have seen what it saw.

    That is the same segments, playing at the same times. So without stalls, it bounds any way of playing without them.
    """
    least, slot_s = np.zeros(len(viewers)), world.clock.slot_s
    tracked = world.each_track(np.array([each.user for each in viewers], np.int64))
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


@jit()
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
    given, full, slots = np.zeros(len(played) + 1), np.zeros(len(played), np.bool_), 0.0  # before each span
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
