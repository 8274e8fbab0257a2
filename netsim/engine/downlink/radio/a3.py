"""Handover by event A3: a neighbour has been better than the serving cell, by an offset, for the time to trigger.

RSRPs are known at steps of at most 200 ms, however long a frame is. From one to the next they run straight in dB, plus
a Brownian bridge for the shadowing on the way. A frame is served by the cell that the user has at its middle step.
"""

from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.runtime.jit import kernel
from netsim.runtime.struct import Columns, FloatRow
from netsim.world import quantiles
from netsim.world.channel.gains import Gains
from netsim.world.downlink import DownlinkWorld
from netsim.world.draws import draw

_PIECE_DB = 2.0  # the straight pieces of a bridge
_MOST_PIECES = 16
_UNHEARD = -np.inf


class Events(NamedTuple):
    """Each is [position]."""

    cell: IntArray
    handovers: IntArray
    """Since the position before."""
    steps_ago: FloatArray
    """When the first of those was."""


class _Watch(Columns):
    """One user's measurements, with a column for each cell. Times are in steps from the user's first."""

    offset_db: float
    time_to_trigger: float
    interruption: float
    site: IntArray
    """[cell]. A site's cells share their shadowing."""
    normal: FloatArray
    serving: int
    settled: float
    """When the last interruption ends."""
    before_db: FloatRow
    now_db: FloatRow
    """The RSRP at both ends of a straight piece."""
    ahead_since: FloatRow
    heard_since: FloatRow
    bridge_db: FloatArray
    """[near cell]"""


class Legs(NamedTuple):
    """A part of each of some users' stays, in steps that are laid end to end."""

    user: IntArray
    first: IntArray
    """[user + 1]: where each one's positions start."""
    time: IntArray
    """[user]: the steps of its stay that came before."""
    is_put: np.ndarray
    """[user]: whether a controller holds it in its cell."""
    lead: float = 0.0
    """By what part of a step the legs start before their first positions."""


class Timers(NamedTuple):
    """What A3 remembers of each user between two legs. `follow` brings it up to the end of each."""

    cell: IntArray
    settled: FloatArray
    """As in `_Watch`."""
    ahead_since: FloatArray
    """[user, near cell], or inf for one that isn't ahead."""


def follow(
    world: DownlinkWorld, step_s: float, legs: Legs, gains: Gains, rsrp_db: FloatArray, timers: Timers
) -> Events:
    a3 = world.model.config.handover
    assert a3
    watch = _Watch(
        offset_db=a3.offset_db + 1e-9,  # so that rounding doesn't hand a user straight back
        time_to_trigger=a3.time_to_trigger_ms / 1000 / step_s,
        interruption=a3.interruption_ms / 1000 / step_s,
        site=world.radio.cells.site,
        normal=quantiles.normal(),
        bridge_db=np.empty(rsrp_db.shape[1]),
    ).resize(world.model.cells)
    watch.before_db[:] = watch.now_db[:] = _UNHEARD
    wander_db = np.zeros(rsrp_db.shape) + gains.wander_db
    pieces = np.minimum((wander_db.max(axis=1) / _PIECE_DB) ** 2 + 1, _MOST_PIECES).astype(np.int64)
    cell = timers.cell.repeat(np.diff(legs.first))
    events = Events(cell, np.zeros(len(cell), np.int64), np.zeros(len(cell)))
    keys = world.streams.keys("between frames", legs.user)
    _follow(watch, keys, legs, gains.cell, rsrp_db, wander_db, pieces, timers, events)
    return events


@kernel
def _follow(
    watch: _Watch,
    keys: IntArray,
    legs: Legs,
    near: IntArray,
    rsrp_db: FloatArray,
    wander_db: FloatArray,
    pieces: IntArray,
    timers: Timers,
    events: Events,
) -> None:
    for user in range(len(keys)):
        first, last = legs.first[user], legs.first[user + 1] - 1
        if legs.is_put[user]:
            timers.ahead_since[user].fill(np.inf)
            continue
        watch.serving = timers.cell[user]
        watch.settled = timers.settled[user]
        _resume(watch, near[first], rsrp_db[first], timers.ahead_since[user], legs.time[user] - legs.lead)
        _hand_over_all(
            watch, near[first], float(legs.time[user]), float(legs.time[user]), legs.time[user], events, first
        )
        _end_piece(watch, near[first], near[first])
        for i in range(first + 1, last + 1):
            time = legs.time[user] + i - first
            _start_step(watch, near[i], rsrp_db[i], time)
            for piece in range(pieces[i]):
                _walk(watch, near[i], rsrp_db[i], wander_db[i], keys[user], time, piece, pieces[i])
                start, end = time - 1 + piece / pieces[i], time - 1 + (piece + 1) / pieces[i]
                _hand_over_all(watch, near[i], start, end, time, events, i)
                _end_piece(watch, near[i - 1], near[i])
        timers.cell[user] = watch.serving
        timers.settled[user] = watch.settled
        _pause(watch, near[last], timers.ahead_since[user])


@kernel
def _resume(watch: _Watch, near: IntArray, rsrp_db: FloatArray, ahead_since: FloatArray, time: float) -> None:
    """A leg starts with a piece of no length, as new controls may have put another cell ahead just now."""
    for k in range(len(near)):
        if rsrp_db[k] > _UNHEARD:
            watch.before_db[near[k]] = watch.now_db[near[k]] = rsrp_db[k]
            watch.ahead_since[near[k]] = min(ahead_since[k], time)
            watch.heard_since[near[k]] = 0.0


@kernel
def _pause(watch: _Watch, near: IntArray, ahead_since: FloatArray) -> None:
    for k in range(len(near)):
        cell = near[k]
        is_ahead = cell != watch.serving and watch.before_db[cell] - watch.before_db[watch.serving] > watch.offset_db
        ahead_since[k] = max(watch.ahead_since[cell], watch.heard_since[cell]) if is_ahead else np.inf
    for cell in near:
        watch.before_db[cell] = _UNHEARD


@kernel
def _hand_over_all(watch: _Watch, near: IntArray, start: float, end: float, time: int, events: Events, i: int) -> None:
    """Those within one piece of the way to position i, whose time this is."""
    fired = _hand_over(watch, near, start, end)
    while fired < np.inf:
        events.steps_ago[i] = max(events.steps_ago[i], time - fired)
        events.handovers[i] += 1
        fired = _hand_over(watch, near, start, end)
    events.cell[i] = watch.serving


@kernel
def _start_step(watch: _Watch, near: IntArray, rsrp_db: FloatArray, time: int) -> None:
    for k in range(len(near)):
        cell = near[k]
        if watch.before_db[cell] == _UNHEARD < rsrp_db[k]:  # it has come into hearing, about half a step ago
            watch.before_db[cell] = rsrp_db[k]
            watch.ahead_since[cell] = watch.heard_since[cell] = time - 0.5
        watch.bridge_db[k] = watch.before_db[cell]


@kernel
def _walk(
    watch: _Watch, near: IntArray, rsrp_db: FloatArray, wander_db: FloatArray, key: int, time: int, piece: int, of: int
) -> None:
    """Go one piece along the bridge to these RSRPs."""
    left = of - piece
    spread = np.sqrt((left - 1) / (left * of))
    for k in range(len(near)):
        if left == 1 or rsrp_db[k] == _UNHEARD:
            watch.bridge_db[k] = rsrp_db[k]
        else:
            bits = draw(draw(key, watch.site[near[k]]), time * _MOST_PIECES + piece)
            watch.bridge_db[k] += (rsrp_db[k] - watch.bridge_db[k]) / left
            watch.bridge_db[k] -= wander_db[k] * spread * quantiles.sample(watch.normal, bits)
        watch.now_db[near[k]] = max(watch.now_db[near[k]], watch.bridge_db[k])


@kernel
def _end_piece(watch: _Watch, were_near: IntArray, near: IntArray) -> None:
    """A map's rows are filled with a cell that may be among them already, so each loop ends before the next."""
    for cell in were_near:
        watch.before_db[cell] = _UNHEARD
    for cell in near:
        watch.before_db[cell] = watch.now_db[cell]
    for cell in near:
        watch.now_db[cell] = _UNHEARD


@kernel
def _hand_over(watch: _Watch, near: IntArray, start: float, end: float) -> float:
    """Make the next handover within this straight piece, and return its time, or else inf."""
    serving = target = watch.serving
    fired = np.inf
    for cell in near:
        lead_before = watch.before_db[cell] - watch.before_db[serving] - watch.offset_db
        lead = watch.now_db[cell] - watch.now_db[serving] - watch.offset_db
        if cell == serving or not (lead_before > 0 or lead > 0) or watch.now_db[cell] == _UNHEARD:
            continue
        crossed = end - (end - start) * (lead / (lead - lead_before) if np.isfinite(lead - lead_before) else 0.5)
        if not lead_before > 0:
            watch.ahead_since[cell] = crossed
        elif watch.settled >= start:
            watch.ahead_since[cell] = watch.settled
        due = max(watch.ahead_since[cell], watch.heard_since[cell], watch.settled) + watch.time_to_trigger
        is_sooner = due < fired or (due == fired and watch.now_db[cell] > watch.now_db[target])
        if is_sooner and (due <= end if lead > 0 else due < crossed):
            target, fired = cell, due
    if target != serving:
        watch.serving = target
        watch.settled = fired + watch.interruption
    return fired
