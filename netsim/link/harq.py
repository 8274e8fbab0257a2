"""HARQ and outer-loop link adaptation (OLLA), for the engine and for a lone user's mean rate alike.

A block that fails keeps its process, and is sent again when the NACK has come, `delay` slots later. Each first
attempt's ACK or NACK also reaches the outer loop then.
"""

import numpy as np

from netsim.arrays import NEVER, IntArray, either
from netsim.link.blocks import Batch
from netsim.link.nr import Codes
from netsim.runtime.jit import inlined, kernel
from netsim.runtime.struct import Columns, FloatMatrix, FloatRow, IntRow

PROCESSES = 16
ALL_BUSY = 2**PROCESSES - 1
NO_PROCESS = -1
_LEAST_OLLA, _MOST_OLLA = 0.01, 4.0  # or else a long time at the highest MCS would take as long to unlearn


class Processes(Columns):
    """Process p of a seat is the column `seat × PROCESSES + p`."""

    due: IntRow
    """The slot from which its block can be sent again."""
    attempts: IntRow
    mcs: IntRow
    prbs: IntRow
    subbands: IntRow
    """Of its first attempt."""
    combined_sinr: FloatRow


class Harq(Columns):
    """A column, or seat, for each user."""

    codes: Codes
    delay: int
    processes: Processes
    olla_factor: FloatRow
    """On the reported SINR."""
    pending_feedback: FloatMatrix
    """[slot, seat], in a ring of 2^n slots: the step of `olla_factor` that is heard of then, or 1."""
    heard_until: IntRow
    busy: IntRow
    """A bit for each process that holds a block."""
    next_process: IntRow
    next_due: IntRow
    """The one to send again first, and from when."""

    def __init__(self, codes: Codes, delay: int) -> None:
        ring = np.ones((2 ** delay.bit_length(), 0))
        super().__init__(codes=codes, delay=delay, processes=Processes(), pending_feedback=ring)

    def reserve(self, seats: int) -> None:
        self.pending_feedback = np.pad(self.pending_feedback, ((0, 0), (0, seats - self.size)))
        self.processes.resize(seats * PROCESSES)
        self.resize(seats)

    def clear(self, seat: IntArray) -> None:
        self.integers[:, seat] = 0
        self.next_due[seat] = NEVER
        self.olla_factor[seat] = self.pending_feedback[:, seat] = 1.0

    @inlined(fastmath={"nnan", "nsz"})
    def hear_feedback(self, seat: int, slot: int) -> None:
        """Bring the outer loop up to all that the cell has heard by this slot."""
        for heard in range(self.heard_until[seat] + 1, min(slot, self.heard_until[seat] + self.delay) + 1):
            row = heard & (len(self.pending_feedback) - 1)
            stepped = self.olla_factor[seat] * self.pending_feedback[row, seat]
            self.olla_factor[seat] = min(max(stepped, _LEAST_OLLA), _MOST_OLLA)
            self.pending_feedback[row, seat] = 1.0
        self.heard_until[seat] = slot

    @inlined
    def next_column(self, seat: int) -> int:
        """Of the `next_process`, in `processes`."""
        return int(seat * PROCESSES + self.next_process[seat])

    @inlined
    def has_given_up(self, seat: int, slot: int) -> bool:
        """Whether the cell now knows that the `next_process` has failed its last attempt."""
        return bool(
            self.next_due[seat] <= slot and self.processes.attempts[self.next_column(seat)] >= self.codes.attempts
        )

    @inlined
    def prepare(self, seat: int, is_retransmission: bool, batch: Batch, k: int) -> None:
        """Make the batch's block k a new one of this seat's, or that of its `next_process`."""
        batch.is_new[k] = not is_retransmission
        batch.olla_factor[k] = self.olla_factor[seat]
        batch.combined_sinr[k] = 0.0
        if is_retransmission:
            column = self.next_column(seat)
            batch.mcs[k] = self.processes.mcs[column]
            batch.first_prbs[k] = self.processes.prbs[column]
            batch.combined_sinr[k] = self.processes.combined_sinr[column]

    @inlined
    def conclude(self, seat: int, slot: int, batch: Batch, k: int) -> int:
        """Take note of how block k fared. Returns its process, which a first attempt has only if it has failed."""
        if batch.is_new[k]:
            # Backing off from the lowest MCS would be no use.
            step = either(batch.failed[k], self.codes.nack_step if batch.mcs[k] else 1.0, self.codes.ack_step)
            self.pending_feedback[(slot + self.delay) & (len(self.pending_feedback) - 1), seat] = step
            if not batch.failed[k]:
                return NO_PROCESS
        return self._hold_or_free(seat, slot, batch, k)

    @kernel
    def keep_only(self, seat: int, busy: int) -> None:
        """Free the processes that have no bit here."""
        self.busy[seat] = busy
        self.next_due[seat] = NEVER
        process = 0
        while busy >> process:
            due = self.processes.due[seat * PROCESSES + process]
            if busy >> process & 1 and due < self.next_due[seat]:
                self.next_due[seat] = due
                self.next_process[seat] = process
            process += 1

    @kernel
    def _hold_or_free(self, seat: int, slot: int, batch: Batch, k: int) -> int:
        held = self.processes
        process = 0 if batch.is_new[k] else self.next_process[seat]
        while batch.is_new[k] and self.busy[seat] >> process & 1:
            process += 1
        column = seat * PROCESSES + process
        if batch.is_new[k]:
            held.attempts[column] = 0
            held.mcs[column] = batch.mcs[k]
            held.prbs[column] = batch.prbs[k]
            held.subbands[column] = batch.subbands[k]
        held.attempts[column] += 1
        held.due[column] = slot + self.delay
        held.combined_sinr[column] = batch.combined_sinr[k]
        self.keep_only(seat, self.busy[seat] | 1 << process if batch.failed[k] else self.busy[seat] & ~(1 << process))
        return int(process)
