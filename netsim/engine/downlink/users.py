"""The table of the users who are present, which policies see as a `Slot`."""

import numpy as np

from netsim.arrays import FloatArray, packed
from netsim.runtime.struct import Columns, FloatRow, IntRow


class Users(Columns):
    """A column for each of the first `count` users, in order of arrival. `netsim.Slot` explains most of the fields."""

    count: int
    changes: int
    """Counts the changes to anything but a slot's rates and the bits that it moves, so that a view can be kept."""
    rate_bps: FloatRow
    served_bps: FloatRow
    remaining_bits: FloatRow
    delivered_bits: FloatRow
    queued_bits: FloatRow
    buffer_s: FloatRow
    mean_rate_bps: FloatRow
    file_bits: FloatRow
    """The size of what is at the head of its queue: a file, a segment or a packet."""
    arrival_s: FloatRow
    deadline_s: FloatRow
    sinr_db: FloatRow
    sinr: FloatRow
    """The mean SINR in this frame, before the array gain. It is 0 while a handover interrupts the link."""
    user: IntRow
    cell: IntRow
    kind: IntRow
    user_class: IntRow
    wake: IntRow
    """The next slot in which one of its packets comes or is dropped, or -1 once it has had its last."""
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
    """The rule's answer."""
    by_subband: int
    """Whether the answer is [subband, user], and not [user]."""

    def reserve(self, count: int) -> None:
        """Make room for this many columns, and at least one to spare."""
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
