"""Users' stays and queues, in compiled code: the last stage of a slot, handover and leaving."""

import numpy as np

from netsim.engine.downlink.state import NEVER, State, Users, waiting
from netsim.runtime.jit import jit


@jit(_nrt=False)
def enter_frame(state: State) -> None:
    """Hand users over to this frame's cells, and list the cells that have any."""
    users, cells, frames = state.present, state.cells, state.frames
    frame = state.slot // frames.slots
    cells.groups, state.first_end, state.first_deadline = 0, NEVER, NEVER
    for i in range(users.count):
        at = users.track[i] + frame
        cell = frames.cell[at]
        if cells.group[cell] >= cells.groups or cells.cell[cells.group[cell]] != cell:
            cells.group[cell], cells.cell[cells.groups] = cells.groups, cell
            cells.groups += 1
        users.cell[i], users.group[i] = cell, cells.group[cell]
        users.snr[i], users.mean_rate_bps[i] = frames.snr[at], frames.mean_bps[at]
        state.first_end = min(state.first_end, users.end[i])
        state.first_deadline = min(state.first_deadline, users.deadline[i])
    state.frame_stop = (frame + 1) * frames.slots
    users.changes += 1


@jit(_nrt=False, forceinline=True)
def drain(state: State) -> None:
    """Take what arrived off the queues, and count it."""
    users, grants, accounts, log = waiting(state), state.grants, state.accounts, state.log
    served, remaining = users.served_bps, users.remaining_bits
    served[: users.count] = 0.0
    leaving = state.slot + 1 >= state.first_end
    for k in range(grants.count):
        i = np.uint64(grants.column[k])
        user, cell, bits = users.user[i], users.cell[i], min(grants.bits[k], remaining[i])
        served[i] = grants.rate_bps[k]
        remaining[i] -= bits
        users.delivered_bits[i] += bits
        leaving |= remaining[i] <= 0
        accounts.slots[np.uint64(user)] += grants.share[k]
        accounts.delivered_bits[np.uint64(user)] += bits
        state.cells.slots[np.uint64(cell)] += grants.share[k]
        if log.first_user <= user < log.stop_user:
            row = log.rows[log.count]
            row[0], row[1], row[2], row[3], row[4] = state.slot, user, cell, grants.rate_bps[k], bits
            log.count += 1
    if leaving:
        _remove_finished(state, state.slot + 1)


@jit(_nrt=False, forceinline=True)
def _stays(users: Users, i: int, now: int) -> bool:
    return bool(users.remaining_bits[i] > 0 and now < users.end[i])


@jit(_nrt=False)
def _remove_finished(state: State, now: int) -> None:
    users, accounts = state.present, state.accounts
    count, floats, integers, kept = users.count, users.floats, users.integers, 0
    for row in range(users.memory_rows):
        for i in range(count):
            users.memory[kept] = users.memory[row * count + i]
            kept += _stays(users, i, now)
    kept, state.first_end = 0, NEVER
    for i in range(count):
        if not _stays(users, i, now):
            accounts.left_at[users.user[i]], accounts.undelivered_bits[users.user[i]] = now, users.remaining_bits[i]
            continue
        state.first_end = min(state.first_end, users.end[i])
        if kept < i:
            for row in range(len(floats)):
                floats[row, kept] = floats[row, i]
            for row in range(len(integers)):
                integers[row, kept] = integers[row, i]
        kept += 1
    users.count = kept
    users.changes += 1
