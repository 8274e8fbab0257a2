"""What happens to users between slots: a new frame, a handover, and leaving."""

from netsim.arrays import NEVER
from netsim.engine.downlink.state import State
from netsim.runtime.jit import kernel


@kernel
def enter_frame(state: State) -> None:
    """Hand users over to this frame's cells, and list the cells that have any."""
    users = state.present
    cells = state.cells
    frames = state.frames
    state.frame = state.slot // frames.slots
    state.frame_stop = (state.frame + 1) * frames.slots
    state.first_end = state.first_deadline = NEVER
    cells.groups = 0
    for i in range(users.count):
        at = users.track[i] + state.frame
        cell = frames.cell[at]
        if cells.group[cell] >= cells.groups or cells.cell[cells.group[cell]] != cell:
            cells.group[cell] = cells.groups
            cells.cell[cells.groups] = cell
            cells.groups += 1
        users.cell[i] = cell
        users.group[i] = cells.group[cell]
        users.sinr[i] = frames.sinr[at]
        users.sinr_db[i] = frames.sinr_db[at]
        users.mean_rate_bps[i] = frames.mean_bps[at]
        if frames.interruption:
            _interrupt(state, i)
        if len(state.targets):  # the follower's one row of memory
            users.memory[i] = state.targets[min(users.plan[i] + state.frame, users.plan_last[i])]
        state.first_end = min(state.first_end, users.end[i])
        state.first_deadline = min(state.first_deadline, users.deadline[i])
    users.changes += 1


@kernel
def _interrupt(state: State, i: int) -> None:
    """Take a user's link down during a handover, and come back when that next changes."""
    users = state.present
    frames = state.frames
    while frames.handover_slot[users.handover[i]] + frames.interruption <= state.slot:
        users.handover[i] += 1
    change = frames.handover_slot[users.handover[i]]
    if change <= state.slot:
        users.sinr[i] = 0.0
        change += frames.interruption
    state.frame_stop = min(state.frame_stop, change)


@kernel
def remove_finished(state: State) -> None:
    """Those whose stay is over leave, and the columns of the rest move up."""
    users = state.present
    kept = 0
    for row in range(users.memory_rows):
        for i in range(users.count):
            if state.slot < users.end[i]:
                users.memory[kept] = users.memory[row * users.count + i]
                kept += 1
    kept = 0
    state.first_end = NEVER
    for i in range(users.count):
        if state.slot >= users.end[i]:
            state.accounts.left_at[users.user[i]] = users.end[i]
            state.accounts.undelivered_bits[users.user[i]] = users.queued_bits[i]
            state.accounts.last_cell[users.user[i]] = users.cell[i]
            continue
        state.first_end = min(state.first_end, users.end[i])
        if kept < i:
            users.copy_column(kept, users, i)
        kept += 1
    users.count = kept
    users.changes += 1
