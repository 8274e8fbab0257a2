"""Serving users along their paths: the world's gains go through handover, if there is any, and then `serve`."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from netsim.arrays import FloatArray, IntArray, ragged
from netsim.engine.downlink.radio import a3
from netsim.engine.downlink.radio.handovers import Handovers
from netsim.engine.downlink.radio.serve import NEAR_CELLS, USUAL, Links, choose, rsrp_db, serve
from netsim.policy.controls import Controls
from netsim.world.channel.gains import Gains, Radio
from netsim.world.downlink import DownlinkModel, DownlinkWorld
from netsim.world.movement.moments import Moments

_CHUNK = 2048  # positions at a time, so that their arrays over the near cells stay in the processor's cache
Chunks = Iterable[tuple[Moments, Gains]]


@dataclass(frozen=True)
class Paths:
    """Where and when some users' gains are looked at: at the middle of each frame or, with A3, of each step."""

    at: Moments
    x_m: FloatArray
    y_m: FloatArray
    stand_still: bool
    """Then each user's first position stands for all its others."""
    first_step: IntArray | None = None
    middle: IntArray | None = None
    """With A3: each user's first step, counted from time 0, and the position of each of their frames."""

    @classmethod
    def in_frames(cls, world: DownlinkWorld, at: Moments) -> Paths:
        x_m, y_m = world.mobility.positions(at)
        return cls(at, x_m, y_m, _stand_still(world.model, at, x_m, y_m))

    @classmethod
    def in_steps(cls, world: DownlinkWorld, at: Moments, arrival: IntArray, end: IntArray) -> Paths:
        """Over the frames of `at`. Like a frame's, a step's gains are those at its middle, and hold from its start."""
        model = world.model
        steps = a3_steps(model)
        per_frame = model.clock.slots_per_frame
        middle = (arrival[at.row] // per_frame + np.arange(len(at.row)) - at.first[at.row]) * steps + steps // 2
        first_step = np.minimum(arrival * steps // per_frame, middle[at.first[:-1]])
        last_step = np.maximum((end * steps - 1) // per_frame + 1, middle[at.first[1:] - 1])
        row, step = ragged(last_step + 1 - first_step)
        time_s = (step + first_step[row] + 0.5) * (model.clock.frame_s / steps)
        first = row.searchsorted(np.arange(len(arrival) + 1))
        middle += (first[:-1] - first_step)[at.row]
        is_middle = np.bincount(middle, minlength=len(row)) > 0 if steps > 1 else None
        stepped = cls.in_frames(world, replace(at, first=first, row=row, time_s=time_s, is_middle=is_middle))
        assert model.config.handover
        stays_put = stepped.stand_still and model.config.handover.offset_db >= 0
        return replace(stepped, stand_still=stays_put, first_step=first_step, middle=middle)

    def in_each_frame(self, values: Any) -> Any:
        """From an array [position]."""
        return values if self.middle is None else values[self.middle]

    def gains(self, radio: Radio) -> Iterator[tuple[Moments, Gains]]:
        """For some users at a time."""
        at, x_m, y_m = self.at, self.x_m, self.y_m
        if self.stand_still:
            at, x_m, y_m = at.firsts(), x_m[at.first[:-1]], y_m[at.first[:-1]]
        for users, own in in_chunks(at.first, len(radio.cells)):
            some = at if len(x_m) == own.stop - own.start else at.part(users.start, users.stop)
            yield some, radio.drawn(some, x_m[own], y_m[own])


def in_chunks(first: IntArray, cells: int) -> Iterator[tuple[slice, slice]]:
    """Runs of users, with their positions. `first` is where each user's start."""
    size = _CHUNK * max(NEAR_CELLS // cells, 1)
    cuts = first.searchsorted(np.arange(size, first[-1], size)).tolist() if first[-1] > size else []
    for start, stop in itertools.pairwise(sorted({0, *cuts, len(first) - 1})):
        yield slice(start, stop), slice(first.item(start), first.item(stop))


def a3_steps(model: DownlinkModel) -> int:
    """How often in a frame handover looks at the gains. It is odd, so that one look is at the frame's middle."""
    return 1 + 2 * max(math.ceil((model.clock.frame_s * model.config.steps_per_s - 1) / 2 - 1e-9), 0)


def radio_for(world: DownlinkWorld, controls: Controls) -> Radio:
    return world.radio if controls is USUAL else world.radio_with_rivals


def on_the_map(
    world: DownlinkWorld, x_m: FloatArray, y_m: FloatArray, loss_db: FloatArray, controls: Controls
) -> Links:
    """What a map of the network would show at these places, less these losses. It knows no user's shadowing."""
    radio = radio_for(world, controls)
    chunks = (slice(first, first + _CHUNK) for first in range(0, len(x_m), _CHUNK))
    gains = (radio.typical(x_m[own], y_m[own]).less(loss_db[own]) for own in chunks)
    return joined([serve(each, radio, controls, world.model.config.channel) for each in gains])


def in_best_cells(world: DownlinkWorld, paths: Paths, chunks: Chunks, controls: Controls) -> Links:
    """Each frame's, without handover by A3."""
    links = joined([in_best_cell(world, some.first, gains, controls) for some, gains in chunks])
    return links.take(paths.in_each_frame(paths.at.row)) if paths.stand_still else links


def in_best_cell(
    world: DownlinkWorld, first: IntArray, gains: Gains, controls: Controls, last_cell: IntArray | int = -1
) -> Links:
    controls = kept_in_outage(world, first, gains, controls, last_cell)
    return serve(gains, world.radio, controls, world.model.config.channel)


def kept_in_outage(
    world: DownlinkWorld, first: IntArray, gains: Gains, controls: Controls, last_cell: IntArray | int
) -> Controls:
    """Where a map has no cell, a user stays in the one before. At its `first` position, that is any `last_cell`."""
    if not world.model.config.channel.map:
        return controls
    cell, gain_db = choose(gains, world.radio, controls)
    chooses = np.isfinite(gain_db) | (False if controls.cell is None else controls.cell >= 0)
    first = first[:-1]
    cell[first] = np.where(chooses[first] | (last_cell < 0), cell[first], last_cell)
    chooses[first] = True
    return controls._replace(cell=cell[np.maximum.accumulate(np.arange(len(cell)) * chooses)])


def with_a3(world: DownlinkWorld, paths: Paths, chunks: Chunks) -> tuple[Links, Handovers]:
    """Each frame's links, over users' whole stays."""
    users = paths.at.user
    if paths.stand_still:
        return in_best_cells(world, paths, chunks, USUAL), Handovers.of(np.arange(0), np.arange(0), len(users))
    assert paths.first_step is not None and paths.middle is not None
    parts = []
    events = []
    for some, gains in chunks:
        rsrp = rsrp_db(gains, world.radio, USUAL)
        first, count = some.first[:-1], len(some.user)
        strongest = gains.cell[first, rsrp[first].argmax(axis=1)]
        timers = a3.Timers(strongest, np.zeros(count), np.full((count, rsrp.shape[1]), np.inf))
        legs = a3.Legs(some.user, some.first, np.zeros(count, np.int64), np.zeros(count, bool))
        events.append(a3.follow(world, step_s(world.model), legs, gains, rsrp, timers))
        parts.append(serve(gains, world.radio, Controls(cell=events[-1].cell), world.model.config.channel))
    row, slot = handover_slots(world, users, paths.at.first, paths.first_step, joined(events))
    return joined(parts).take(paths.middle), Handovers.of(row, slot, len(users))


def step_s(model: DownlinkModel) -> float:
    return model.clock.frame_s / a3_steps(model)


def handover_slots(
    world: DownlinkWorld, user: IntArray, first: IntArray, first_step: IntArray, events: a3.Events
) -> tuple[IntArray, IntArray]:
    """The row and the slot of each that lies in its user's stay. A user's positions start at `first`, in that step."""
    position, nth = ragged(events.handovers)
    row = first.searchsorted(position, "right") - 1
    steps_ago = events.steps_ago[position] * (1 - nth / events.handovers[position])  # any more are spread evenly
    step = first_step[row] + position - first[row]
    slot = np.ceil((step - steps_ago) * world.clock.slots_per_frame / a3_steps(world.model) - 1e-6).astype(np.int64)
    in_stay = (world.requests.arrival[user[row]] <= slot) & (slot < world.requests.end[user[row]])
    return row[in_stay], slot[in_stay]


def joined[T: Links | a3.Events](parts: list[T]) -> T:
    columns: Any = zip(*parts, strict=True)
    return parts[0] if len(parts) == 1 else type(parts[0])(*map(np.concatenate, columns))


def _stand_still(model: DownlinkModel, at: Moments, x_m: FloatArray, y_m: FloatArray) -> bool:
    """A model of the user's own may draw another path loss for the same place."""
    first = at.first[:-1]
    if model.has_own_loss or len(x_m) == len(first):
        return False
    if x_m[0] != x_m[1] and at.row[1] == 0:  # which mostly settles it
        return False
    return all((each == each[first][at.row]).all() for each in (x_m, y_m))
