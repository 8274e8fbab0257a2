"""Serving users over a span of slots in which the controls stay as they are.

Each span carries on where the one before stopped. So spans under the usual controls add up to the usual tracks exactly.
"""

from typing import NamedTuple

import numpy as np

from netsim.arrays import NEVER, IntArray, ragged
from netsim.engine.downlink.control.kept_gains import KeptGains, near_cells
from netsim.engine.downlink.radio import a3, serving
from netsim.engine.downlink.radio.frames import Frames
from netsim.engine.downlink.radio.handovers import Handovers, between_seconds
from netsim.engine.downlink.radio.serve import OFF_DB, Links, rsrp_db, serve
from netsim.engine.downlink.radio.tracks import Tracks, mean_rates, near_fading_rows, rows_apart
from netsim.policy.controls import Controls
from netsim.world.downlink import DownlinkWorld


class Attachment(NamedTuple):
    """What is remembered of some users from one span to the next."""

    user: IntArray
    timers: a3.Timers
    """Without A3, only their cells. That of a user who hasn't had one is -1."""
    seen: IntArray
    """As in `between_seconds`, or -1."""
    pending: IntArray
    """[2, handover]: the user and the slot of those whose interruption isn't over."""

    @classmethod
    def of_newcomers(cls, world: DownlinkWorld, user: IntArray) -> Attachment:
        near = near_cells(world) if world.model.config.handover else 0
        timers = a3.Timers(np.full(len(user), -1), np.zeros(len(user)), np.full((len(user), near), np.inf))
        return cls(user, timers, np.full(len(user), -1), np.zeros((2, 0), np.int64))

    def carried_to(self, world: DownlinkWorld, user: IntArray) -> Attachment:
        """A copy for these users, of whom any that it doesn't have come last."""
        if len(user) == len(self.user) and (user == self.user).all():
            return Attachment(user, a3.Timers._make(map(np.copy, self.timers)), self.seen.copy(), self.pending)
        new = Attachment.of_newcomers(world, user)
        row = self.user.searchsorted(user)
        row = row[row < len(self.user)]
        for own, old in zip((*new.timers, new.seen), (*self.timers, self.seen), strict=True):
            own[: len(row)] = old[row]
        return new._replace(pending=self.pending[:, np.isin(self.pending[0], user)]) if self.pending.size else new


class Span(NamedTuple):
    first: int
    stop: int
    user: IntArray
    """Those who are present at its start, or come during it."""
    controls: Controls
    """Those of the cells."""
    put: IntArray
    """[user]: its `cell`."""


def served(world: DownlinkWorld, gains: KeptGains, span: Span, before: Attachment) -> tuple[Tracks, Attachment]:
    """The span's tracks, and the users' attachment at its end."""
    requests = world.requests
    usual = gains.usual
    user = span.user
    attachment = before.carried_to(world, user)
    opens, closes = np.maximum(requests.arrival[user], span.first), np.minimum(requests.end[user], span.stop)
    frames = Frames.of(opens, requests.deadline[user], closes, world.clock.slots_per_frame)
    row = usual.user.searchsorted(user)
    at = usual.start[row][frames.row] + frames.frame
    if world.model.config.handover:
        links, handovers = _with_a3(world, gains, span, frames, at, attachment)
        is_pending = (handovers.slot < NEVER) & (handovers.slot + max(world.model.interruption_slots, 1) > span.stop)
        attachment = attachment._replace(pending=np.array([user[handovers.row], handovers.slot])[:, is_pending])
    else:
        links = _in_best_cells(world, gains, span, frames, at, attachment.timers.cell)
        np.copyto(attachment.seen, links.cell[frames.first[:-1]], where=attachment.seen < 0)
        handovers = between_seconds(world.clock, frames, requests.end[user], links.cell, attachment.seen)
    fading_row = usual.fading_row[at]
    if world.model.carrier.doppler:
        fading_row += rows_apart(world, user[frames.row], usual.links.cell[at], links.cell)
    fading_speed = usual.fading_speed[at]
    tracks = Tracks(
        user=user,
        frames=frames,
        slot_key=usual.slot_key[row],
        given=usual.given,
        window_bps=usual.window_bps[row],
        reach=usual.reach[row],
        handovers=handovers,
        links=links,
        x_m=usual.x_m[at],
        y_m=usual.y_m[at],
        fading_row=fading_row,
        fading_speed=fading_speed,
        near_fading_row=near_fading_rows(world, user[frames.row], links, fading_row),
        controls=span.controls,
        **mean_rates(world.model, frames, links, handovers, fading_speed),
    )
    return tracks, attachment


def _in_best_cells(
    world: DownlinkWorld, gains: KeptGains, span: Span, frames: Frames, at: IntArray, cell: IntArray
) -> Links:
    """`at` is each frame's position. Users' `cell` is brought up to the end of the span."""
    first, row = frames.first, frames.row
    if stand_still := gains.paths.stand_still and len(at) > len(cell):
        at, first, row = at[first[:-1]], np.arange(len(first)), np.arange(len(cell))
    is_any_put = (span.put >= 0).any()
    parts = []
    for users, own in serving.in_chunks(first, world.model.cells):
        controls = span.controls._replace(cell=span.put[row[own]]) if is_any_put else span.controls
        starts = first[users.start : users.stop + 1] - own.start
        parts.append(serving.in_best_cell(world, starts, gains.at(at[own]), controls, cell[users]))
    links = serving.joined(parts)
    cell[:] = links.cell[first[1:] - 1]
    return links.take(frames.row) if stand_still else links


def _with_a3(
    world: DownlinkWorld, gains: KeptGains, span: Span, frames: Frames, at: IntArray, attachment: Attachment
) -> tuple[Links, Handovers]:
    """A3 runs from the first step that starts in the span, up to the first that starts after it."""
    paths = gains.paths
    assert paths.first_step is not None and paths.middle is not None
    row = gains.usual.user.searchsorted(span.user)
    steps, per_frame = serving.a3_steps(world.model), world.clock.slots_per_frame
    most = np.diff(paths.at.first)[row] - 1
    # These two are in steps of each user's stay.
    since, until = (np.clip(-(-slot * steps // per_frame) - paths.first_step[row], 0, most) for slot in span[:2])
    since *= attachment.timers.cell >= 0
    leg_row, later = ragged(until + 1 - since)
    first = leg_row.searchsorted(np.arange(len(row) + 1))
    position = (paths.at.first[row] + since)[leg_row] + later
    lead = -span.first * steps % per_frame / per_frame
    is_moved, first_cell = np.zeros(len(row), bool), np.zeros(len(row), np.int64)
    found = []
    for users, own in serving.in_chunks(first, world.model.cells):
        starts = first[users.start : users.stop + 1] - own.start
        legs = a3.Legs(span.user[users], starts, since[users], span.put[users] >= 0, lead)
        timers = a3.Timers._make(each[users] for each in attachment.timers)
        heard = gains.at(position[own], for_a3=True)
        rsrp = rsrp_db(heard, world.radio, span.controls)
        is_moved[users] = _move_at_once(world, span.controls, span.put[users], legs, heard.cell, rsrp, timers)
        first_cell[users] = timers.cell
        found.append(a3.follow(world, serving.step_s(world.model), legs, heard, rsrp, timers))
    events = serving.joined(found)

    by_a3 = serving.handover_slots(world, span.user, first, paths.first_step[row] + since, events)
    earlier = span.user.searchsorted(attachment.pending[0]), attachment.pending[1]
    at_once = np.flatnonzero(is_moved), np.full(is_moved.sum(), span.first)
    whose, slot = np.hstack([earlier, at_once, by_a3])
    order = np.lexsort((slot, whose))

    moves_now = events.steps_ago[first[:-1]] > lead - 1e-9  # with no time to trigger
    first_cell = np.where(moves_now, events.cell[first[:-1]], first_cell)
    # A frame has the cell of its middle step, or of the nearest step in the span. A short span may have none.
    middle = paths.middle[at]
    last = ((span.stop - 1) * steps // per_frame - paths.first_step[row])[frames.row]
    step = np.maximum(np.minimum(middle - paths.at.first[row][frames.row], last), since[frames.row])
    cell = np.where(
        last < since[frames.row], first_cell[frames.row], events.cell[(first[:-1] - since)[frames.row] + step]
    )
    channel = world.model.config.channel
    parts = [
        serve(gains.at(middle[own]), world.radio, span.controls._replace(cell=cell[own]), channel)
        for _, own in serving.in_chunks(frames.first, world.model.cells)
    ]
    return serving.joined(parts), Handovers.of(whose[order], slot[order], len(row))


def _move_at_once(
    world: DownlinkWorld,
    controls: Controls,
    put: IntArray,
    legs: a3.Legs,
    near: IntArray,
    rsrp: np.ndarray,
    timers: a3.Timers,
) -> np.ndarray:
    """A user who is put in a cell, has none, or has one that is off doesn't wait for A3. Returns who is handed over."""
    first = legs.first[:-1]
    old = timers.cell.copy()
    must_leave = (old < 0) | (~controls.awake[old] & (rsrp[first].max(axis=1) > OFF_DB / 2))
    timers.cell[:] = np.where(put >= 0, put, np.where(must_leave, near[first, rsrp[first].argmax(axis=1)], old))
    is_moved: np.ndarray = (old >= 0) & (timers.cell != old)
    interruption = world.model.interruption_slots * world.clock.slot_s / serving.step_s(world.model)
    timers.settled[is_moved] = legs.time[is_moved] - legs.lead + interruption
    return is_moved
