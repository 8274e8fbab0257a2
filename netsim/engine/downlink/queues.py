"""Users' stays and queues, in compiled code: who waits, the last stage of a slot, handover and leaving."""

import numpy as np

from netsim.engine.downlink import packets
from netsim.engine.downlink.state import NEVER, State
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
        if state.slot < frames.ready[at]:
            users.snr[i], state.frame_stop = 0.0, min(state.frame_stop, frames.ready[at])
        state.first_end = min(state.first_end, users.end[i])
        state.first_deadline = min(state.first_deadline, users.deadline[i])
    users.changes += 1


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
    users, grants, slot = state.present, state.grants, state.slot
    if state.some_idle:
        _scatter(state)
    else:
        users.served_bps[: users.count] = 0.0
    for k in range(grants.count):
        column = state.place[grants.column[k]] if state.some_idle else grants.column[k]
        i = np.uint64(column)
        bits = min(grants.bits[k], users.queued_bits[i])
        users.served_bps[i] = grants.rate_bps[k]
        users.delivered_bits[i] += bits
        _count(state, users.user[i], users.cell[i], k, bits)
        if users.kind[i] == PACKETS:
            packets.deliver(state.flows, users, column, bits, slot, state.slot_s)
            continue
        users.queued_bits[i] = users.remaining_bits[i] = users.remaining_bits[i] - bits
        if users.remaining_bits[i] <= 0 and users.kind[i] == FILE:
            users.end[i] = state.first_end = slot + 1
        elif users.remaining_bits[i] <= 0:  # a segment, which its player has to hear of
            state.served_viewers[state.served_count], state.stop = users.user[i], slot + 1
            state.served_count += 1


@jit(_nrt=False, forceinline=True)
def _count(state: State, user: int, cell: int, grant: int, bits: float) -> None:
    accounts, cells, log, slot, share = state.accounts, state.cells, state.log, state.slot, state.grants.share[grant]
    u, c = np.uint64(user), np.uint64(cell)
    accounts.slots[u] += share
    accounts.delivered_bits[u] += bits
    cells.slots[c] += share
    if share:  # or else these bits were received earlier, and have waited their turn
        cells.awake_slots[c] += slot + 1 + cells.linger - max(slot, cells.awake_until[c])
        cells.awake_until[c] = slot + 1 + cells.linger
    if log.first_user <= user < log.stop_user:
        row = log.rows[log.count]
        row[0], row[1], row[2], row[3], row[4] = slot, user, cell, state.grants.rate_bps[grant], bits
        row[5] = share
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
            last = users.track[i] + (end[i] - 1) // state.frames.slots
            accounts.handovers[users.user[i]] = state.frames.handovers[last]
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
