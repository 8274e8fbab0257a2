"""Users' stays and queues, in compiled code: who waits, the last stage of a slot, handover and leaving."""

import numpy as np

from netsim.arrays import NEVER
from netsim.engine.downlink import packets
from netsim.engine.downlink.cell_time import count_grant
from netsim.engine.downlink.state import State
from netsim.runtime.jit import jit
from netsim.scenario.traffic import FILE, PACKETS, VIDEO


@jit(_nrt=False)
def enter_frame(state: State) -> None:
    """Hand users over to this frame's cells, and list the cells that have any."""
    users, cells, frames = state.present, state.cells, state.frames
    frame = state.slot // frames.slots
    cells.groups, state.first_end, state.first_deadline = 0, NEVER, NEVER
    state.frame_stop = (frame + 1) * frames.slots
    for i in range(users.count):
        at = users.track[i] + frame
        cell = frames.cell[at]
        if cells.group[cell] >= cells.groups or cells.cell[cells.group[cell]] != cell:
            cells.group[cell], cells.cell[cells.groups] = cells.groups, cell
            cells.groups += 1
        users.cell[i], users.group[i] = cell, cells.group[cell]
        users.snr[i], users.mean_rate_bps[i] = frames.snr[at], frames.mean_bps[at]
        if frames.interruption:
            _interrupt(state, i)
        state.first_end = min(state.first_end, users.end[i])
        state.first_deadline = min(state.first_deadline, users.deadline[i])
    for i in range(users.count if len(state.targets) else 0):  # the follower's one row of memory
        users.memory[i] = state.targets[min(users.plan[i] + frame, users.plan_last[i])]
    users.changes += 1


@jit(_nrt=False, forceinline=True)
def _interrupt(state: State, i: int) -> None:
    """Take a user's link down during a handover, and come back when that next changes."""
    users, frames = state.present, state.frames
    while frames.handover_slot[users.handover[i]] + frames.interruption <= state.slot:
        users.handover[i] += 1
    change = frames.handover_slot[users.handover[i]]
    if change <= state.slot:
        users.snr[i] = 0.0
        change += frames.interruption
    state.frame_stop = min(state.frame_stop, change)


@jit(_nrt=False)
def refresh(state: State) -> int:
    """Bring the queues up to this slot. Returns the next one in which a packet comes or is dropped."""
    users, slot, slot_s, wake = state.present, state.slot, state.slot_s, NEVER
    wakes, kind, buffer_s, deadline_s = users.wake, users.kind, users.buffer_s, users.deadline_s
    for i in range(users.count):
        if wakes[i] <= slot:
            packets.refill(state.flows, users, i, slot, slot_s)
            if wakes[i] < 0:
                users.end[i] = state.first_end = slot
        wake = min(wake, wakes[i])
    for i in range(users.count if state.has_video else 0):
        buffer_s[i] = max(deadline_s[i] - slot * slot_s, 0.0) * (kind[i] == VIDEO)
    users.changes += 1
    return max(wake, slot)


@jit(_nrt=False)
def gather(state: State) -> None:
    """If some of those present have nothing queued, copy the others' columns, which are then the ones who wait."""
    present, some = state.present, state.gathered
    count, queued, place = 0, present.queued_bits, state.place
    for i in range(present.count):
        place[count] = i
        count += queued[i] > 0
    state.some_idle, some.count, some.changes = count < present.count, count, present.changes
    if state.some_idle:
        for row in range(len(present.floats)):
            into, of = some.floats[row], present.floats[row]
            for k in range(count):
                into[k] = of[np.uint64(place[k])]
        for row in range(len(present.integers)):
            whole_into, whole_of = some.integers[row], present.integers[row]
            for k in range(count):
                whole_into[k] = whole_of[np.uint64(place[k])]
        for row in range(present.memory_rows):
            for k in range(count):
                some.memory[row * count + k] = present.memory[row * present.count + place[k]]


@jit(_nrt=False)
def _scatter(state: State) -> None:
    present, some, place = state.present, state.gathered, state.place
    for k in range(some.count):
        present.served_bps[place[k]] = 0.0
        for row in range(present.memory_rows):
            present.memory[row * present.count + place[k]] = some.memory[row * some.count + k]


@jit(_nrt=False, forceinline=True)
def drain(state: State) -> None:
    """Take what arrived off the queues, and count it."""
    users, grants, some_idle = state.present, state.grants, state.some_idle
    if some_idle:
        _scatter(state)
    else:
        users.served_bps[: users.count] = 0.0
    column, arrived, finished = grants.column, grants.bits, False
    for k in range(grants.count if some_idle else 0):
        column[k] = state.place[column[k]]
    for k in range(grants.count):
        i = np.uint64(column[k])
        arrived[k] = bits = min(arrived[k], users.queued_bits[i])
        users.served_bps[i] = grants.rate_bps[k]
        users.delivered_bits[i] += bits
        if users.kind[i] == PACKETS:
            packets.deliver(state.flows, users, column[k], bits, state.slot, state.slot_s)
        else:
            users.queued_bits[i] = users.remaining_bits[i] = left = users.queued_bits[i] - bits
            finished |= left <= 0
    _count(state)
    if finished:
        _finish(state)
    if state.log.stop_user:
        _log(state)


@jit(_nrt=False, forceinline=True)
def _count(state: State) -> None:
    users, grants, accounts = state.present, state.grants, state.accounts
    for k in range(grants.count):
        i, share = np.uint64(grants.column[k]), grants.share[k]
        user, cell = np.uint64(users.user[i]), np.uint64(users.cell[i])
        accounts.slots[user] += share
        accounts.delivered_bits[user] += grants.bits[k]
        if share:  # or else these bits were received earlier, and have waited their turn
            count_grant(state.cell_time, cell, users.user[i], state.slot, share)


@jit(_nrt=False)
def _finish(state: State) -> None:
    """A file that is whole leaves. Of a whole segment, its player has to hear."""
    users, grants = state.present, state.grants
    for i in grants.column[: grants.count]:
        if users.remaining_bits[i] <= 0 and users.kind[i] == FILE:
            users.end[i] = state.first_end = state.slot + 1
        elif users.remaining_bits[i] <= 0 and users.kind[i] == VIDEO:
            state.served_viewers[state.served_count], state.stop = users.user[i], state.slot + 1
            state.served_count += 1


@jit(_nrt=False)
def _log(state: State) -> None:
    users, grants, log = state.present, state.grants, state.log
    for k in range(grants.count):
        user, cell = users.user[grants.column[k]], users.cell[grants.column[k]]
        if log.first_user <= user < log.stop_user:
            row = log.rows[log.count]
            row[0], row[1], row[2], row[3], row[4] = state.slot, user, cell, grants.rate_bps[k], grants.bits[k]
            row[5] = grants.share[k]
            log.count += 1


@jit(_nrt=False)
def remove_finished(state: State) -> None:
    """Those whose stay is over leave."""
    users, accounts, now = state.present, state.accounts, state.slot
    count, floats, integers, end, kept = users.count, users.floats, users.integers, users.end, 0
    for row in range(users.memory_rows):
        for i in range(count):
            users.memory[kept] = users.memory[row * count + i]
            kept += now < end[i]
    kept, state.first_end = 0, NEVER
    for i in range(count):
        if now >= end[i]:
            accounts.left_at[users.user[i]], accounts.undelivered_bits[users.user[i]] = end[i], users.queued_bits[i]
            continue
        state.first_end = min(state.first_end, end[i])
        if kept < i:
            for row in range(len(floats)):
                floats[row, kept] = floats[row, i]
            for row in range(len(integers)):
                integers[row, kept] = integers[row, i]
        kept += 1
    users.count = kept
    users.changes += 1
