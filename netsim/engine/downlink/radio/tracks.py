"""Users' links over their stays, frame by frame. They are worked out for a batch of users at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink.radio import serving
from netsim.engine.downlink.radio.handovers import Handovers, between_seconds, live_share
from netsim.engine.downlink.radio.serve import NEAR_CELLS, Links
from netsim.runtime.jit import kernel
from netsim.world.channel import doppler
from netsim.world.channel.air import DRAWN, Air
from netsim.world.channel.measured import MeasuredRates, readings
from netsim.world.downlink import DownlinkModel, DownlinkWorld
from netsim.world.movement.moments import Moments

_BATCH_USERS = 1024
_BATCH_VALUES = 2_000_000


@dataclass(frozen=True)
class Tracks:
    """Some users' frames, laid end to end. Frame f of `user[i]` is element `start[i] + f` of the long arrays."""

    user: IntArray
    start: IntArray
    slot_key: IntArray
    """For each user: the key of its fading draws or, if its slots are given, their place in `given` at slot 0."""
    given: FloatArray
    window_bps: FloatArray
    """Each user's expected rate, averaged from its arrival to its deadline. 0 if it is out of reach throughout."""
    reach: FloatArray
    """The share of that time in which it is in reach."""
    handovers: Handovers
    """With `handover`, the SINR is 0 during the interruption after each. `mean_bps` and `band_hz` allow for that."""
    links: Links
    """These, and all below, are the long arrays."""
    band_hz: FloatArray
    """The cell's mean bandwidth, as stated. On the NR link, times the part of Shannon's rate that a lone user gets.
    A measured rate stands for the bandwidth that gives it at an SINR of 1."""
    mean_bps: FloatArray
    """The expected slot rate."""
    known_bps: FloatArray
    """`mean_bps` as it is known when the frame starts. Only the oracle foresees a log, or a handover."""
    x_m: FloatArray
    y_m: FloatArray
    fading_row: FloatArray
    fading_speed: FloatArray
    """With Doppler fading, a user is at the row `fading_row + fading_speed × slot` of the table."""
    at_load: dict[int, Tracks] = field(default_factory=dict, init=False)
    """What `at_expected_load` has worked out."""

    def handover_slots(self, row: int) -> IntArray:
        return self.handovers.slot[self.handovers.first[row] : self.handovers.first[row + 1] - 1]

    def set_fading(self, air: Air) -> Air:
        """Point it at these users' fading."""
        air.given = self.given
        air.fading_row = self.fading_row
        air.fading_speed = self.fading_speed
        return air


class _Frames(NamedTuple):
    """Some users' frames, laid end to end."""

    start: IntArray
    """[user], as in `Tracks`."""
    row: IntArray
    frame: IntArray
    opens: IntArray
    in_time: IntArray
    """Each one's user, its number, its first slot in the stay, and how many of its slots are before the deadline."""


def track(world: DownlinkWorld, user: IntArray) -> Tracks:
    """The links of these users, for as long as each may stay."""
    model = world.model
    arrival, deadline, end = (
        each[user] for each in (world.requests.arrival, world.requests.deadline, world.requests.end)
    )
    per_frame = world.clock.slots_per_frame
    first = np.zeros(len(user) + 1, np.int64)
    first[1:] = np.cumsum((end - 1) // per_frame + 1 - arrival // per_frame)
    by_frame = np.empty((4, first[-1]), np.int64)
    _lay_out(first, arrival, deadline, per_frame, by_frame)
    frames = _Frames(first[:-1] - arrival // per_frame, *by_frame)
    at = world.moments(user, first, frames.row, frames.frame)
    if isinstance(model.channel, MeasuredRates):
        found = _measured(world, model.channel, at, frames)
    else:
        found = _from_gains(world, at, frames)
    links = found["links"]
    mean_bps = found["mean_bps"]
    fading_speed = found["fading_speed"]
    has_rate = (frames.in_time > 0) & (mean_bps > 0)
    in_reach = at_best = has_rate & model.carrier.reaches(links.sinr, links.cell, fading_speed)
    if model.carrier.by_load and not in_reach.all():  # who is out of reach at full load may be served at a lighter one
        at_best = has_rate & model.carrier.reaches(links.signal, links.cell, fading_speed)
    window_bps = (
        (np.bincount(at.row, at_best) > 0) * np.bincount(at.row, frames.in_time * mean_bps) / (deadline - arrival)
    )
    reach = np.bincount(at.row, frames.in_time * in_reach) / (deadline - arrival)
    return Tracks(user=user, start=frames.start, window_bps=window_bps, reach=reach, **found)


def next_batch(world: DownlinkWorld, present: IntArray, first: int) -> Tracks:
    """The links of the users present, and of a batch of those to come, from user `first` on.

    A long run holds one batch at a time, so its memory follows the users present.
    """
    if first == 0:
        return first_batch(world)
    return track(world, np.concatenate([present, _batch(world, first, len(present))]))


def first_batch(world: DownlinkWorld) -> Tracks:
    """Often all of them, and then every policy of the trial shares the work."""
    return world.shared("first batch", lambda: track(world, _batch(world, 0, 0)))


def tracks_of(world: DownlinkWorld, user: IntArray) -> Tracks:
    """Some that hold these users."""
    return first_batch(world) if user[-1] <= first_batch(world).user[-1] else track(world, user)


def all_tracks(world: DownlinkWorld) -> Iterator[Tracks]:
    first = 0
    while first < len(world.requests):
        yield (tracks := next_batch(world, np.arange(0), first))
        first = tracks.user[-1] + 1


def each_track(world: DownlinkWorld, user: IntArray) -> Iterator[tuple[Tracks, int]]:
    """The tracks that hold each of these users, and its row there."""
    size = _batch_size(world.model, 0)
    for first in range(0, len(user), size):
        tracks = tracks_of(world, user[first : first + size])
        yield from ((tracks, row) for row in tracks.user.searchsorted(user[first : first + size]).tolist())


def at_expected_load(model: DownlinkModel, tracks: Tracks, occupied: IntArray) -> Tracks:
    """For forecasts where interference follows the load, while there are users in the `occupied` cells.

    Each other cell is taken to be busy with the chance that it has a user, which errs on the safe side.
    """
    if not model.carrier.by_load or (eighths := -(-8 * (len(np.unique(occupied)) - 1) // (model.cells - 1))) == 8:
        return tracks
    if eighths not in tracks.at_load:
        links = tracks.links
        sinr = links.sinr_at(1 - (1 - eighths / 8) * model.bandwidth.true_mean_hz / model.bandwidth.full_hz)
        share = model.carrier.share_of_shannon(sinr, links.cell, tracks.fading_speed)
        share /= model.carrier.share_of_shannon(links.sinr, links.cell, tracks.fading_speed)
        gain = share * model.fading.rate_ratio(sinr, links.sinr)
        tracks.at_load[eighths] = replace(
            tracks, links=links._replace(sinr=sinr), band_hz=tracks.band_hz * share, mean_bps=tracks.mean_bps * gain
        )
    return tracks.at_load[eighths]


def _from_gains(world: DownlinkWorld, at: Moments, frames: _Frames) -> dict[str, Any]:
    model = world.model
    clock = world.clock
    arrival, end = world.requests.arrival[at.user], world.requests.end[at.user]
    if model.config.handover:
        (x_m, y_m), links, handovers = serving.with_a3(model, at, arrival, end)
    else:
        x_m, y_m = model.mobility.positions(at)
        links = serving.along_paths(model, at, x_m, y_m)
        handovers = between_seconds(clock, at, frames.frame, frames.opens, links.cell)
    fading_row = fading_speed = np.zeros(len(at.row))
    if spread := model.carrier.doppler:
        speed_mps = doppler.speeds_mps(model.config.users, model.mobility, at, x_m, y_m, clock.frame_s)
        link = at.user[at.row] * model.cells + links.cell
        fading_row, fading_speed = doppler.rows_read(spread, clock, at, frames.frame, speed_mps, link)
    if own := model.fading.own:
        each = zip(at.user.tolist(), (end - arrival).tolist(), strict=True)
        given = np.concatenate([own.gains(slots, world.streams.generator("fading", user)) for user, slots in each])
        slot_key = np.cumsum(end - arrival) - end
    else:
        given = np.zeros(0)
        slot_key = world.streams.keys("fading", at.user)
    band_hz, mean_bps = model.carrier.mean_rates(links.cell, frames.frame, links.sinr, fading_speed)
    known_bps = mean_bps
    if model.interruption_slots:
        live = live_share(handovers, model.interruption_slots, clock, frames.start, at.first)
        band_hz, mean_bps = band_hz * live, mean_bps * live
        known_bps = mean_bps if model.forecaster.foresees else known_bps
    rates = {"band_hz": band_hz, "mean_bps": mean_bps, "known_bps": known_bps}
    fading = {"slot_key": slot_key, "given": given, "fading_row": fading_row, "fading_speed": fading_speed}
    return {"links": links, "handovers": handovers, "x_m": x_m, "y_m": y_m, **rates, **fading}


def _measured(world: DownlinkWorld, channel: MeasuredRates, at: Moments, frames: _Frames) -> dict[str, Any]:
    """A rate stands for a bandwidth, at an SINR of 1 without fading."""
    clock = world.clock
    arrival, end = world.requests.arrival[at.user], world.requests.end[at.user]
    row, slot, given = channel.slot_rates(at, arrival, end)
    slot_key = np.cumsum(end - arrival) - end
    # In the frame of a deadline, the mean is that of the slots before it.
    frame = slot // clock.slots_per_frame
    deadline = world.requests.deadline[at.user][row]
    counts = (slot < deadline) | (frame > (deadline - 1) // clock.slots_per_frame)
    element = frames.start[row] + frame
    known_bps = mean_bps = (np.bincount(element, given * counts) / np.bincount(element, counts)).astype(float)
    if world.model.forecaster.foresees:
        cell = channel.cell(at, at.time_s)
    else:  # a frame's middle can't be known at its start
        cell = channel.cell(at, (frames.opens + 0.5) * clock.slot_s)
        known_bps = readings(given, slot_key[at.row], arrival[at.row], frames.opens, clock.slots_per_frame)
    unknown, one, zero = (np.full(len(cell), each) for each in (np.nan, 1.0, 0.0))
    links = Links(cell, unknown, one, one, np.zeros((len(cell), 0), np.int64), np.zeros((len(cell), 0)), zero)
    handovers = between_seconds(clock, at, frames.frame, frames.opens, cell)
    rates = {"band_hz": mean_bps, "mean_bps": mean_bps, "known_bps": known_bps}
    fading = {"slot_key": slot_key, "given": given, "fading_row": zero, "fading_speed": zero}
    return {"links": links, "handovers": handovers, "x_m": unknown, "y_m": unknown, **rates, **fading}


def _batch(world: DownlinkWorld, first: int, present: int) -> IntArray:
    arrival = world.requests.arrival
    last = min(first + _batch_size(world.model, present), len(arrival)) - 1
    return np.arange(first, np.searchsorted(arrival, arrival[last], side="right"))


def _batch_size(model: DownlinkModel, present: int) -> int:
    values = model.stay_s / (model.clock.frame_s if model.carrier.source == DRAWN else model.clock.slot_s)
    values *= serving.a3_steps(model) * (1 + min(NEAR_CELLS, model.cells - 1) // 4 if model.carrier.by_load else 1)
    # Those present are tracked again with each batch, so it is several times their number.
    return max(min(max(_BATCH_USERS, 8 * present), int(_BATCH_VALUES / values)), present, 1)


@kernel
def _lay_out(first: IntArray, arrival: IntArray, deadline: IntArray, per_frame: int, by_frame: IntArray) -> None:
    row, frame, opens, in_time = by_frame[0], by_frame[1], by_frame[2], by_frame[3]
    for u in range(len(arrival)):
        for at in range(first[u], first[u + 1]):
            row[at] = u
            frame[at] = at - first[u] + arrival[u] // per_frame
            opens[at] = max(frame[at] * per_frame, arrival[u])
            in_time[at] = max(min((frame[at] + 1) * per_frame, deadline[u]) - opens[at], 0)
