"""HARQ: each user's blocks that have failed, the bits that wait behind them, and its outer loop.

Bits leave a queue only in order. So its front is a list of pieces, each of which has been received, belongs to a block
that will be sent again, or has returned after that block's last attempt. Usually the list is short, or empty.
"""

import numpy as np

from netsim.arrays import NEVER, FloatArray, IntArray
from netsim.link import nr
from netsim.link.blocks import Batch
from netsim.runtime.jit import jit
from netsim.runtime.struct import Columns, FloatMatrix, FloatRow, IntRow

PROCESSES = 16
_PIECES = 64
RECEIVED, _RETURNED = -1, -2
SLIVER_BITS = 1e-3
"""Less than this is the rounding of a file that isn't whole bits."""


class Blocks(Columns):
    """A column for each seat's each process."""

    due: IntRow
    """The slot from which it can be sent again."""
    tries: IntRow
    mcs: IntRow
    prbs: IntRow
    subbands: IntRow
    sinr: FloatRow
    """The sum of its attempts' effective SINRs."""


class Pieces(Columns):
    bits: FloatRow
    holder: IntRow
    """The process, or RECEIVED or _RETURNED."""


class Harq(Columns):
    """A column for each seat."""

    codes: nr.Codes
    delay: int
    blocks: Blocks
    pieces: Pieces
    lessons: FloatMatrix
    """[slot, seat], in a ring of 2^n slots: the outer loop's factor from the attempt that is heard of then, or 0."""
    trust: FloatRow
    """The outer loop's factor on the reported SINR."""
    heard: IntRow
    """The last slot whose lesson is in it."""
    listed: IntRow
    """Its number of pieces."""
    some_returned: IntRow
    busy: IntRow
    """A bit for each process that holds a block."""
    next_block: IntRow
    next_due: IntRow
    """The process to send again first, and from when."""
    sent_bits: FloatRow
    """Those of its pieces that haven't returned."""
    front_bits: FloatRow
    """For packets: all that had left the queue, delivered or dropped, when it was last looked at."""
    cell: IntRow

    def reserve(self, seats: int) -> None:
        self.lessons = np.pad(self.lessons, ((0, 0), (0, seats - self.size)))
        self.resize(seats)
        self.blocks.resize(seats * PROCESSES)
        self.pieces.resize(seats * _PIECES)

    def clear(self, seat: IntArray) -> None:
        self.floats[:, seat], self.integers[:, seat], self.lessons[:, seat] = 0.0, 0, 0.0
        self.trust[seat], self.next_due[seat] = 1.0, NEVER


@jit(_nrt=False, fastmath={"nnan", "nsz"})
def hear(harq: Harq, seats: IntArray, slot: int) -> None:
    """Bring these seats' trust up to all that the cell has heard by this slot."""
    trust, heard, lessons, last, delay = harq.trust, harq.heard, harq.lessons, len(harq.lessons) - 1, harq.delay
    for each in seats:
        seat = np.uint64(each)
        at, until = heard[seat], min(slot, heard[seat] + delay)
        while at < until:
            at += 1
            row = np.uint64(at & last)
            trust[seat], lessons[row, seat] = nr.adjusted(trust[seat], lessons[row, seat]), 0.0
        heard[seat] = slot


@jit(inline="always")
def lessons_for(harq: Harq, slot: int) -> FloatArray:
    """[seat]: where those of this slot's first attempts go."""
    return harq.lessons[(slot + harq.delay) & (len(harq.lessons) - 1)]  # type: ignore[no-any-return]


@jit(inline="always")
def can_start(busy: int, listed: int) -> bool:
    """A new block needs a process, and may add a piece. If it is the only one, that is undone when it ends."""
    return bool((busy == 0) | ((busy < 2**PROCESSES - 1) & (listed < _PIECES - 1)))


@jit(_nrt=False)
def hold(harq: Harq, seat: int, slot: int, batch: Batch, k: int) -> int:
    """Keep a new block that has failed, and return its process."""
    process, blocks = 0, harq.blocks
    while harq.busy[seat] >> process & 1:
        process += 1
    at = seat * PROCESSES + process
    blocks.due[at], blocks.tries[at], blocks.sinr[at] = slot + harq.delay, 1, batch.combined[k]
    blocks.mcs[at], blocks.prbs[at], blocks.subbands[at] = batch.mcs[k], batch.prbs[k], batch.width[k]
    harq.busy[seat] |= 1 << process
    if harq.next_due[seat] == NEVER:
        harq.next_due[seat], harq.next_block[seat] = blocks.due[at], process
    return process


@jit(_nrt=False)
def first_attempt(harq: Harq, seat: int, bits: float, holder: int) -> float:
    """A new block carries the first `bits` that are unsent. Returns those that can now leave the queue."""
    size, of, first = harq.pieces.bits, harq.pieces.holder, seat * _PIECES
    stop = first + harq.listed[seat]
    if not (harq.some_returned[seat] or holds_bits(harq, seat)):  # the usual case: it only adds to the back
        stop -= (holder == RECEIVED) & (of[stop - 1] == RECEIVED)
        size[stop] = bits + (size[stop] if stop < first + harq.listed[seat] else 0.0)
        of[stop], harq.listed[seat], harq.sent_bits[seat] = holder, stop + 1 - first, harq.sent_bits[seat] + bits
        return 0.0
    for k in range(first, stop):
        if of[k] == _RETURNED and bits > 0:
            if size[k] > bits + SLIVER_BITS:
                for later in range(stop, k, -1):
                    size[later], of[later] = size[later - 1], of[later - 1]
                size[k], size[k + 1], stop = bits, size[k] - bits, stop + 1
            bits, of[k] = bits - size[k], holder
    if bits > SLIVER_BITS:
        size[stop], of[stop], stop = bits, holder, stop + 1
    harq.listed[seat] = stop - first
    return _settle(harq, seat, 0, RECEIVED)


@jit(_nrt=False)
def later_attempt(harq: Harq, seat: int, slot: int, sinr: float, failed: bool) -> float:
    """Of the `next_block`."""
    process = harq.next_block[seat]
    harq.blocks.due[seat * PROCESSES + process] = slot + harq.delay
    harq.blocks.tries[seat * PROCESSES + process] += 1
    harq.blocks.sinr[seat * PROCESSES + process] = sinr
    return _settle(harq, seat, 0 if failed else 1 << process, RECEIVED)


@jit(_nrt=False)
def look_over(harq: Harq, seat: int, slot: int, cell: int, dropped_bits: float) -> None:
    """Forget the bits that were dropped from the front. A block returns after its last attempt, or at a handover."""
    if dropped_bits or cell != harq.cell[seat]:
        size = harq.pieces.bits
        for k in range(seat * _PIECES, seat * _PIECES + harq.listed[seat]):
            size[k], dropped_bits = max(size[k] - dropped_bits, 0.0), max(dropped_bits - size[k], 0.0)
        _settle(harq, seat, harq.busy[seat] * (cell != harq.cell[seat]), _RETURNED)
    while (
        harq.next_due[seat] <= slot
        and harq.blocks.tries[seat * PROCESSES + harq.next_block[seat]] >= harq.codes.attempts
    ):
        _settle(harq, seat, 1 << harq.next_block[seat], _RETURNED)


@jit(_nrt=False, forceinline=True)
def holds_bits(harq: Harq, seat: int) -> bool:
    """Whether received bits are at the front."""
    return bool((harq.listed[seat] > 0) & (harq.pieces.holder[seat * _PIECES] == RECEIVED))


@jit(_nrt=False)
def release(harq: Harq, seat: int) -> float:
    return _settle(harq, seat, 0, RECEIVED)


@jit(_nrt=False)
def _settle(harq: Harq, seat: int, ended: int, outcome: int) -> float:
    """These processes end so. Neighbours of one holder are joined, and empty pieces and returned ones at the back go.

    If the outcome is RECEIVED, so do received ones at the front, whose bits it returns.
    """
    size, of, due, first = harq.pieces.bits, harq.pieces.holder, harq.blocks.due, seat * _PIECES
    stop, busy, sent, released, returned, next_due = first, 0, 0.0, 0.0, 0, NEVER
    for k in range(first, first + harq.listed[seat]):
        bits, holder = size[k], outcome if of[k] >= 0 and ended >> of[k] & 1 else of[k]
        if bits <= 0 or (stop == first and holder == outcome == RECEIVED):
            released += bits
            continue
        sent += bits * (holder != _RETURNED)
        if holder >= 0:
            busy |= 1 << holder
            if due[seat * PROCESSES + holder] < next_due:
                next_due, harq.next_block[seat] = due[seat * PROCESSES + holder], holder
        if stop > first and of[stop - 1] == holder:
            size[stop - 1] += bits
        else:
            size[stop], of[stop], stop, returned = bits, holder, stop + 1, returned + (holder == _RETURNED)
    at_back = stop > first and of[stop - 1] == _RETURNED
    harq.listed[seat], harq.some_returned[seat] = stop - first - at_back, returned > at_back
    harq.busy[seat], harq.sent_bits[seat], harq.next_due[seat] = busy, sent, next_due
    return released
