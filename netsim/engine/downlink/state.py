"""The downlink's state during one run. Compiled code and Python see the same fields."""

import numpy as np

from netsim.arrays import FloatArray, IntArray, packed
from netsim.engine.downlink.cell_time import CellTime
from netsim.engine.downlink.packets import Flows
from netsim.runtime.jit import jit
from netsim.runtime.struct import Columns, FloatMatrix, FloatRow, IntRow, Struct


class Users(Columns):
    """A column for each of the first `count` users, in order of arrival. `netsim.Slot` explains most of the fields."""

    count: int
    changes: int
    """Counts the changes to anything but the next five fields, so that a view can be kept."""
    rate_bps: FloatRow
    served_bps: FloatRow
    remaining_bits: FloatRow
    delivered_bits: FloatRow
    queued_bits: FloatRow
    buffer_s: FloatRow
    mean_rate_bps: FloatRow
    file_bits: FloatRow
    arrival_s: FloatRow
    deadline_s: FloatRow
    snr: FloatRow
    """The mean SINR in this frame, before the array gain. It is 0 while a handover interrupts the link."""
    user: IntRow
    cell: IntRow
    kind: IntRow
    wake: IntRow
    """The next slot in which one of its packets comes or is dropped."""
    group: IntRow
    """Its cell's place among the `Cells` that have users."""
    slot_key: IntRow
    track: IntRow
    """These two are its `slot_key` and `start` in the `Tracks`."""
    handover: IntRow
    """The place in `Frames.handover_slot` of its next handover, or of the one that interrupts it now."""
    plan: IntRow
    plan_last: IntRow
    """Its target in frame f is element `plan` + f of `State.targets`, up to this one."""
    deadline: IntRow
    end: IntRow
    """The slot from which it is late, and that at which its stay is over."""
    memory: FloatArray
    memory_rows: int
    """The scheduler's [number, user] array is packed at the start of `memory`: rules run faster on contiguous rows."""
    subbands: int
    subband_rate_bps: FloatArray
    """[subband, user], packed in the same way. With one subband, it is `rate_bps`."""
    priority: FloatArray
    """The rule's answer. Before that, scratch space."""
    by_subband: int
    """Whether the answer is [subband, user], and not [user]."""

    def reserve(self, count: int) -> None:
        """Make room for this many columns."""
        if count >= self.size:
            memory = np.zeros((count + count // 2 + 9) * self.memory_rows)
            if self.size:
                memory[: len(self.memory)] = self.memory
            self.resize(count + count // 2 + 9).memory = memory
            self.priority = np.zeros(self.subbands * self.size)
            self.subband_rate_bps = np.zeros(self.subbands * self.size) if self.subbands > 1 else self.rate_bps


def memory_of(users: Users) -> FloatArray:
    """[number, user]"""
    return packed(users.memory, users.memory_rows, users.count)


class Cells(Columns):
    """Those that have users are numbered as groups, so that a slot's cost doesn't grow with the empty ones."""

    groups: int
    group: IntRow
    """[cell]: its group, if `cell` agrees."""
    cell: IntRow
    """[group]"""


class Grants(Columns):
    """One slot's, at most one for each user."""

    count: int
    column: IntRow
    """The user, as a column of those who wait. Once drained, of those present."""
    share: FloatRow
    """Of the cell's slot."""
    rate_bps: FloatRow
    """What is sent, over the length of the slot."""
    bits: FloatRow
    """What arrives, if the queue holds as much."""


class Accounts(Columns):
    """Counters for all the trial's users, by number. They are current after every slot."""

    slots: FloatRow
    """Granted so far."""
    delivered_bits: FloatRow
    left_at: IntRow
    """The slot at which it left, or 0."""
    undelivered_bits: FloatRow
    """What it left without."""
    is_scored: IntRow


class Tally(Struct):
    """Sums over the grants to the scored users."""

    band_hz: float
    first_attempts: int
    first_failures: int
    """Of NR's blocks."""


class Log(Struct):
    """A row (slot, user, cell, rate, bits, share) for each grant to the users from `first_user` to `stop_user`."""

    first_user: int
    stop_user: int
    count: int
    rows: FloatMatrix


class Frames(Struct):
    """The long arrays of the `Tracks` in use."""

    slots: int
    """In a frame."""
    cell: IntArray
    snr: FloatArray
    mean_bps: FloatArray
    handover_slot: IntArray
    interruption: int
    """The slots that a handover takes."""


class State(Struct):
    slot: int
    """The one that is being decided, or is next."""
    stop: int
    """Slots run up to here, where SimPy has an event."""
    is_open: int
    """Whether `slot` has been reported, and waits for the rule."""
    slot_s: float
    frame_stop: int
    """Users' cells, mean rates and SINRs hold up to this slot."""
    first_deadline: int
    first_end: int
    """No user's deadline, or end, is earlier."""
    present: Users
    can_idle: int
    """Whether a queue can be empty while its user stays, as with video and packets."""
    has_video: int
    some_idle: int
    """Whether those who wait are only some of those present. They are then in `gathered`."""
    gathered: Users
    place: IntArray
    """The column in `present` of each one in `gathered`."""
    flows: Flows
    served_viewers: IntArray
    served_count: int
    """The users whose segments the last slot finished."""
    cells: Cells
    cell_time: CellTime
    grants: Grants
    accounts: Accounts
    tally: Tally
    log: Log
    frames: Frames
    targets: FloatArray
    """Under a planner: all that a user should have received by a frame's end. Element 0 is for one with no plan."""


@jit(inline="always")
def waiting(state: State) -> Users:
    """The users who have something to receive in this slot."""
    return state.gathered if state.some_idle else state.present
