"""Serving users along their paths: the world's gains go through handover, if there is any, and then `serve`."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from netsim.arrays import FloatArray, IntArray, ragged
from netsim.engine.downlink.radio import a3
from netsim.engine.downlink.radio.handovers import Handovers
from netsim.engine.downlink.radio.serve import NEAR_CELLS, Controls, Links, rsrp_db, serve
from netsim.world.channel.gains import Gains, Radio
from netsim.world.downlink import DownlinkModel
from netsim.world.movement.moments import Moments, Positions

_CHUNK = 2048  # positions at a time, so that their arrays over the near cells stay in the processor's cache
_USUAL = Controls()


def on_the_map(model: DownlinkModel, x_m: FloatArray, y_m: FloatArray) -> Links:
    """What a map of the network would show at these places. It knows no user's draws."""
    radio = _radio(model)
    chunks = (slice(first, first + _CHUNK) for first in range(0, len(x_m), _CHUNK))
    gains = (radio.typical(x_m[own], y_m[own]) for own in chunks)
    return _joined([serve(each, radio.cells, _USUAL, model.config.channel) for each in gains])


def along_paths(model: DownlinkModel, at: Moments, x_m: FloatArray, y_m: FloatArray) -> Links:
    """Without handover by A3: each position's best cell or, where a map has none, the one before."""
    radio = _radio(model)
    if _stand_still(model, at, x_m, y_m):
        return along_paths(model, at.firsts(), x_m[at.first[:-1]], y_m[at.first[:-1]]).take(at.row)
    parts = []
    for some, gains in _in_chunks(radio, at, x_m, y_m):
        controls = _keep_in_outage(some, gains, radio) if model.config.channel.map else _USUAL
        parts.append(serve(gains, radio.cells, controls, model.config.channel))
    return _joined(parts)


def a3_steps(model: DownlinkModel) -> int:
    """How often in a frame handover looks at the gains. It is odd, so that one look is at the frame's middle."""
    return 1 + 2 * max(math.ceil((model.clock.frame_s * model.config.steps_per_s - 1) / 2 - 1e-9), 0)


def with_a3(model: DownlinkModel, at: Moments, arrival: IntArray, end: IntArray) -> tuple[Positions, Links, Handovers]:
    """Follow users in steps that don't depend on the frame. The positions and links are those of the frames of `at`.

    Like a frame's, a step's gains are those at its middle, and hold from its start.
    """
    steps = a3_steps(model)
    step_s = model.clock.frame_s / steps
    per_frame = model.clock.slots_per_frame
    middle = (arrival[at.row] // per_frame + np.arange(len(at.row)) - at.first[at.row]) * steps + steps // 2
    first_step = np.minimum(arrival * steps // per_frame, middle[at.first[:-1]])
    last_step = np.maximum((end * steps - 1) // per_frame + 1, middle[at.first[1:] - 1])
    row, step = ragged(last_step + 1 - first_step)
    step += first_step[row]
    first = row.searchsorted(np.arange(len(arrival) + 1))
    kept = first[at.row] + middle - first_step[at.row]
    is_middle = np.bincount(kept, minlength=len(row)) > 0 if steps > 1 else None
    stepped = replace(at, first=first, row=row, time_s=(step + 0.5) * step_s, is_middle=is_middle)
    x_m, y_m = model.mobility.positions(stepped)
    assert model.config.handover
    if model.config.handover.offset_db >= 0 and _stand_still(model, stepped, x_m, y_m):
        links = along_paths(model, stepped.firsts(), x_m[first[:-1]], y_m[first[:-1]]).take(at.row)
        return (x_m[kept], y_m[kept]), links, Handovers.of(np.arange(0), np.arange(0), len(arrival))

    radio = _radio(model)
    parts = []
    events = []
    for some, gains in _in_chunks(radio, stepped, x_m, y_m):
        events.append(a3.follow(model.config, step_s, some, gains, rsrp_db(gains, radio.cells, _USUAL), model.cells))
        parts.append(serve(gains, radio.cells, Controls(cell=events[-1].cell), model.config.channel))
    _, count, steps_ago = _joined(events)
    position, nth = ragged(count)
    steps_ago = steps_ago[position] * (1 - nth / count[position])  # any more in one step are spread evenly
    slot = np.ceil((step[position] - steps_ago) * per_frame / steps - 1e-6).astype(np.int64)
    whose = row[position]
    in_stay = (arrival[whose] <= slot) & (slot < end[whose])
    return (x_m[kept], y_m[kept]), _joined(parts).take(kept), Handovers.of(whose[in_stay], slot[in_stay], len(arrival))


def _radio(model: DownlinkModel) -> Radio:
    assert isinstance(model.channel, Radio)
    return model.channel


def _stand_still(model: DownlinkModel, at: Moments, x_m: FloatArray, y_m: FloatArray) -> bool:
    """Then each user's first position stands for all its others, unless a model of its own draws the path loss."""
    first = at.first[:-1]
    if isinstance(model.config.channel.path_loss, str) or len(x_m) == len(first):
        return False
    if x_m[0] != x_m[1] and at.row[1] == 0:  # which mostly settles it
        return False
    return all((each == each[first][at.row]).all() for each in (x_m, y_m))


def _in_chunks(radio: Radio, at: Moments, x_m: FloatArray, y_m: FloatArray) -> Iterator[tuple[Moments, Gains]]:
    size = _CHUNK * max(NEAR_CELLS // len(radio.cells), 1)
    if len(x_m) <= size:
        yield at, radio.drawn(at, x_m, y_m)
        return
    cuts = sorted({0, *at.first.searchsorted(np.arange(size, len(x_m), size)).tolist(), len(at.user)})
    for first, stop in itertools.pairwise(cuts):
        some = at.part(first, stop)
        own = slice(at.first[first], at.first[stop])
        yield some, radio.drawn(some, x_m[own], y_m[own])


def _keep_in_outage(at: Moments, gains: Gains, radio: Radio) -> Controls:
    position = np.arange(len(gains.cell))
    rsrp = rsrp_db(gains, radio.cells, _USUAL)
    chooses = np.isfinite(rsrp).any(axis=1) | np.isin(position, at.first)
    return Controls(cell=gains.cell[position, rsrp.argmax(axis=1)][np.maximum.accumulate(position * chooses)])


def _joined[T: Links | a3.Events](parts: list[T]) -> T:
    columns: Any = zip(*parts, strict=True)
    return parts[0] if len(parts) == 1 else type(parts[0])(*map(np.concatenate, columns))
