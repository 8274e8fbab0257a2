"""Users' links over their stays, frame by frame. They are worked out for a batch of users at a time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink.radio import serving
from netsim.engine.downlink.radio.frames import Frames
from netsim.engine.downlink.radio.handovers import Handovers, between_seconds, live_share
from netsim.engine.downlink.radio.serve import NEAR_CELLS, USUAL, Links
from netsim.policy.controls import Controls
from netsim.world.channel import doppler
from netsim.world.channel.air import DRAWN, Air
from netsim.world.channel.fluctuation import Fluctuation
from netsim.world.channel.measured import MeasuredRates, readings
from netsim.world.downlink import DownlinkModel, DownlinkWorld
from netsim.world.movement.moments import Moments

_BATCH_USERS = 1024
_BATCH_VALUES = 2_000_000


@dataclass(frozen=True)
class Tracks:
    """Some users' frames, laid end to end. Frame f of `user[i]` is element `start[i] + f` of the long arrays."""

    user: IntArray
    frames: Frames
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
    near_fading_row: FloatArray
    """[element, near cell]: the `fading_row` of each interferer that fades."""
    controls: Controls = USUAL
    """Those of the cells, under which these links hold."""
    at_load: dict[int, Tracks] = field(default_factory=dict, init=False)
    """What `at_expected_load` has worked out."""

    @property
    def start(self) -> IntArray:
        return self.frames.start

    @property
    def fluctuation(self) -> Fluctuation:
        return self.links.fluctuation(self.fading_speed)

    @cached_property
    def sinr_db(self) -> FloatArray:
        """NaN on measured rates, which have no gains."""
        if math.isnan(self.links.gain_db[0]):
            return self.links.gain_db
        with np.errstate(divide="ignore"):  # in an outage
            return np.asarray(10 * np.log10(self.links.sinr))

    def handover_slots(self, row: int) -> IntArray:
        return self.handovers.slot[self.handovers.first[row] : self.handovers.first[row + 1] - 1]

    def set_fading(self, air: Air) -> Air:
        """Point it at these users' fading."""
        air.given = self.given
        air.fading_row = self.fading_row
        air.fading_speed = self.fading_speed
        air.is_rician = self.links.is_rician
        air.near_fading_row = self.near_fading_row
        air.near_is_rician = self.links.near_is_rician
        return air


Hearing = Callable[[serving.Paths], serving.Chunks]


def track(world: DownlinkWorld, user: IntArray, hear: Hearing | None = None) -> Tracks:
    """The links of these users without a controller, for as long as each may stay. `hear` may draw their gains."""
    model = world.model
    arrival, deadline, end = (
        each[user] for each in (world.requests.arrival, world.requests.deadline, world.requests.end)
    )
    frames = Frames.of(arrival, deadline, end, world.clock.slots_per_frame)
    at = world.moments(user, frames.first, frames.row, frames.frame)
    if isinstance(model.channel, MeasuredRates):
        found = _measured(world, model.channel, at, frames)
    else:
        found = _from_gains(world, at, frames, hear)
    window_bps, reach = in_reach(model, frames, found["links"], found["mean_bps"], found["fading_speed"])
    allowed = deadline - arrival
    return Tracks(user=user, frames=frames, window_bps=window_bps / allowed, reach=reach / allowed, **found)


def in_reach(
    model: DownlinkModel, frames: Frames, links: Links, mean_bps: FloatArray, fading_speed: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """`window_bps` and `reach`, as sums over each user's slots before its deadline."""
    has_rate = (frames.in_time > 0) & (mean_bps > 0)
    fluctuation = links.fluctuation(fading_speed)
    reached = at_best = has_rate & model.carrier.reaches(links.sinr, links.cell, fluctuation)
    if model.carrier.by_load and not reached.all():  # who is out of reach at full load may be served at a lighter one
        at_best = has_rate & model.carrier.reaches(links.signal, links.cell, fluctuation.steady())
    all_bps = (np.bincount(frames.row, at_best) > 0) * np.bincount(frames.row, frames.in_time * mean_bps)
    return all_bps, np.bincount(frames.row, frames.in_time * reached).astype(float)


def mean_rates(
    model: DownlinkModel, frames: Frames, links: Links, handovers: Handovers, fading_speed: FloatArray
) -> dict[str, Any]:
    """`band_hz`, `mean_bps` and `known_bps`."""
    fluctuation = links.fluctuation(fading_speed)
    band_hz, mean_bps = model.carrier.mean_rates(links.cell, frames.frame, links.sinr, links.subband_sinr, fluctuation)
    known_bps = mean_bps
    if model.interruption_slots:
        live = live_share(handovers, model.interruption_slots, model.clock, frames)
        band_hz, mean_bps = band_hz * live, mean_bps * live
        known_bps = mean_bps if model.forecaster.foresees else known_bps
    return {"band_hz": band_hz, "mean_bps": mean_bps, "known_bps": known_bps}


def near_fading_rows(world: DownlinkWorld, user: IntArray, links: Links, fading_row: FloatArray) -> FloatArray:
    """`near_fading_row`, for each element's user."""
    if not (fading := links.near_is_rician.shape[1]):
        return np.zeros((len(user), 0))
    return fading_row[:, None] + rows_apart(world, user[:, None], links.cell[:, None], links.near_cell[:, :fading])


def rows_apart(world: DownlinkWorld, user: IntArray, cell: IntArray, other: IntArray) -> FloatArray:
    """Each cell has its own fading. This is from a user's row for one cell to that for the other."""
    first_link = user * world.model.cells
    return doppler.first_rows(world.streams, first_link + other) - doppler.first_rows(world.streams, first_link + cell)


def next_batch(world: DownlinkWorld, present: IntArray, first: int) -> Tracks:
    """The links of the users present, and of a batch of those to come, from user `first` on.

    A long run holds one batch at a time, so its memory follows the users present.
    """
    if first == 0:
        return first_batch(world)
    return track(world, np.concatenate([present, batch(world, first, len(present))]))


def first_batch(world: DownlinkWorld) -> Tracks:
    """Often all of them, and then every policy of the trial shares the work."""
    return world.shared("first batch", lambda: track(world, batch(world, 0, 0)))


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
    if not model.carrier.by_load:
        return tracks
    awake = model.cells if tracks.controls.awake is None else int(tracks.controls.awake.sum())
    if (eighths := -(-8 * (len(np.unique(occupied)) - 1) // max(awake - 1, 1))) >= 8:
        return tracks
    if eighths not in tracks.at_load:
        full = tracks.links
        links = full.at_load(1 - (1 - eighths / 8) * model.bandwidth.true_mean_hz / model.bandwidth.full_hz)
        carrier = model.carrier
        lighter, heavier = links.fluctuation(tracks.fading_speed), tracks.fluctuation
        share = carrier.share_of_shannon(links.sinr, links.cell, lighter)
        share /= carrier.share_of_shannon(full.sinr, full.cell, heavier)
        gain = share * (
            carrier.efficiency(links.sinr, lighter) / np.maximum(carrier.efficiency(full.sinr, heavier), 1e-300)
        )
        tracks.at_load[eighths] = replace(
            tracks, links=links, band_hz=tracks.band_hz * share, mean_bps=tracks.mean_bps * gain
        )
    return tracks.at_load[eighths]


def _from_gains(world: DownlinkWorld, at: Moments, frames: Frames, hear: Hearing | None) -> dict[str, Any]:
    model = world.model
    clock = world.clock
    arrival, end = world.requests.arrival[at.user], world.requests.end[at.user]
    has_a3 = bool(model.config.handover)
    paths = serving.Paths.in_steps(world, at, arrival, end) if has_a3 else serving.Paths.in_frames(world, at)
    chunks = hear(paths) if hear else paths.gains(world.radio)
    if has_a3:
        links, handovers = serving.with_a3(world, paths, chunks)
    else:
        links = serving.in_best_cells(world, paths, chunks, USUAL)
        handovers = between_seconds(clock, frames, end, links.cell, links.cell[frames.first[:-1]])
    x_m, y_m = paths.in_each_frame(paths.x_m), paths.in_each_frame(paths.y_m)
    fading_row = fading_speed = np.zeros(len(at.row))
    if spread := model.carrier.doppler:
        speed_mps = doppler.speeds_mps(model.config.users, world.mobility, at, x_m, y_m, clock.frame_s)
        link = at.user[at.row] * model.cells + links.cell
        fading_row, fading_speed = doppler.rows_read(spread, clock, at, frames.frame, speed_mps, link)
    if own := model.fading.own:
        each = zip(at.user.tolist(), (end - arrival).tolist(), strict=True)
        given = np.concatenate([own.gains(slots, world.streams.generator("fading", user)) for user, slots in each])
        slot_key = np.cumsum(end - arrival) - end
    else:
        given = np.zeros(0)
        slot_key = world.streams.keys("fading", at.user)
    rates = mean_rates(model, frames, links, handovers, fading_speed)
    fading = {"slot_key": slot_key, "given": given, "fading_row": fading_row, "fading_speed": fading_speed}
    fading["near_fading_row"] = near_fading_rows(world, at.user[at.row], links, fading_row)
    return {"links": links, "handovers": handovers, "x_m": x_m, "y_m": y_m, **rates, **fading}


def _measured(world: DownlinkWorld, channel: MeasuredRates, at: Moments, frames: Frames) -> dict[str, Any]:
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
    none = np.zeros((len(cell), 0))
    no_cells = none.astype(np.int64)
    links = Links(cell, unknown, one, one, no_cells, none, zero, none, zero.astype(np.int64), zero, no_cells)
    handovers = between_seconds(clock, frames, end, cell, cell[frames.first[:-1]])
    rates = {"band_hz": mean_bps, "mean_bps": mean_bps, "known_bps": known_bps}
    fading = {"slot_key": slot_key, "given": given, "fading_row": zero, "fading_speed": zero, "near_fading_row": none}
    return {"links": links, "handovers": handovers, "x_m": unknown, "y_m": unknown, **rates, **fading}


def batch(world: DownlinkWorld, first: int, present: int, kept_gains: int = 0) -> IntArray:
    """The users from `first` on who are tracked together, if so many gains are kept for each of their frames."""
    arrival = world.requests.arrival
    last = min(first + _batch_size(world.model, present, kept_gains), len(arrival)) - 1
    return np.arange(first, np.searchsorted(arrival, arrival[last], side="right"))


def _batch_size(model: DownlinkModel, present: int, kept_gains: int = 0) -> int:
    values = model.stay_s / (model.clock.frame_s if model.carrier.source == DRAWN else model.clock.slot_s)
    interferers = min(NEAR_CELLS, model.cells - 1) * model.config.channel.tells_interferers_apart
    values *= serving.a3_steps(model) * (1 + interferers // 4 + kept_gains // 10)
    # Those present are tracked again with each batch, so it is several times their number.
    return max(min(max(_BATCH_USERS, 8 * present), int(_BATCH_VALUES / values)), present, 1)
