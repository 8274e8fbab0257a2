"""HARQ: each user's blocks that have failed, the bits that wait behind them, and its outer loop.

Bits leave a queue only in order. So its front is a list of pieces, each of which has been received, belongs to a block
that will be sent again, or has returned after that block's last attempt. Usually the list is short, or empty.
"""

import numpy as np

from netsim.engine.downlink.state import NEVER
from netsim.link import nr
from netsim.runtime.jit import jit
from netsim.runtime.struct import Columns, FloatRow, IntRow

PROCESSES = 16
_PIECES = 64
_RECEIVED, _RETURNED = -1, -2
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
    """The process, or _RECEIVED or _RETURNED."""


class Lessons(Columns):
    """A ring for each seat, by the slot at which the cell hears of a first attempt."""

    factor: FloatRow
    """0 for none."""


class Harq(Columns):
    """A column for each seat."""

    codes: nr.Codes
    delay: int
    ring: int
    """A power of two above the delay."""
    blocks: Blocks
    pieces: Pieces
    lessons: Lessons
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
        self.resize(seats)
        for table, each in ((self.blocks, PROCESSES), (self.pieces, _PIECES), (self.lessons, self.ring)):
            table.resize(seats * each)

    def clear(self, seat: np.ndarray) -> None:
        self.floats[:, seat], self.integers[:, seat], self.lessons.factor.reshape(-1, self.ring)[seat] = 0.0, 0, 0.0
        self.trust[seat], self.next_due[seat] = 1.0, NEVER


@jit(_nrt=False, forceinline=True)
def trust_at(harq: Harq, seat: int, slot: int) -> float:
    """With all that the cell has heard by this slot."""
    trust: float = harq.trust[seat]
    factor, heard, ring = harq.lessons.factor, harq.heard[seat], harq.ring
    for each in range(heard + 1, min(slot, heard + harq.delay) + 1):
        at = np.uint64(seat * ring + (each & (ring - 1)))
        trust, factor[at] = nr.adjusted(trust, factor[at]), 0.0
    harq.trust[seat], harq.heard[seat] = trust, slot
    return trust


@jit(_nrt=False, forceinline=True)
def can_start(harq: Harq, seat: int) -> bool:
    """A new block needs a process, and may add a piece. If it is the only one, that is undone when it ends."""
    return bool((harq.busy[seat] == 0) | ((harq.busy[seat] < 2**PROCESSES - 1) & (harq.listed[seat] < _PIECES - 1)))


@jit(_nrt=False, forceinline=True)
def first_attempt(
    harq: Harq, seat: int, slot: int, bits: float, mcs: int, prbs: int, subbands: int, sinr: float, failed: bool
) -> float:
    """A new block carries the first `bits` that are unsent. Returns those that can now leave the queue."""
    harq.lessons.factor[seat * harq.ring + ((slot + harq.delay) & (harq.ring - 1))] = nr.lesson(harq.codes, mcs, failed)
    if not (failed or harq.listed[seat]):
        return bits
    holder, blocks = _RECEIVED, harq.blocks
    if failed:
        holder = 0
        while harq.busy[seat] >> holder & 1:
            holder += 1
        at = seat * PROCESSES + holder
        blocks.due[at], blocks.tries[at], blocks.sinr[at] = slot + harq.delay, 1, sinr
        blocks.mcs[at], blocks.prbs[at], blocks.subbands[at] = mcs, prbs, subbands
    size, of, first = harq.pieces.bits, harq.pieces.holder, seat * _PIECES
    stop = first + harq.listed[seat]
    if not (harq.some_returned[seat] or holds_bits(harq, seat)):  # the usual case: it only adds to the back
        stop -= not failed and of[stop - 1] == _RECEIVED
        size[stop] = bits + (size[stop] if stop < first + harq.listed[seat] else 0.0)
        of[stop], harq.listed[seat], harq.sent_bits[seat] = holder, stop + 1 - first, harq.sent_bits[seat] + bits
        if failed:
            harq.busy[seat] |= 1 << holder
            if harq.next_due[seat] == NEVER:
                harq.next_due[seat], harq.next_block[seat] = slot + harq.delay, holder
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
    return _settle(harq, seat, 0, _RECEIVED)


@jit(_nrt=False)
def later_attempt(harq: Harq, seat: int, slot: int, sinr: float, failed: bool) -> float:
    """Of the `next_block`."""
    process = harq.next_block[seat]
    harq.blocks.due[seat * PROCESSES + process] = slot + harq.delay
    harq.blocks.tries[seat * PROCESSES + process] += 1
    harq.blocks.sinr[seat * PROCESSES + process] = sinr
    return _settle(harq, seat, 0 if failed else 1 << process, _RECEIVED)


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
    return bool((harq.listed[seat] > 0) & (harq.pieces.holder[seat * _PIECES] == _RECEIVED))


@jit(_nrt=False)
def release(harq: Harq, seat: int) -> float:
    return _settle(harq, seat, 0, _RECEIVED)


@jit(_nrt=False)
def _settle(harq: Harq, seat: int, ended: int, outcome: int) -> float:
    """These processes end so. Neighbours of one holder are joined, and empty pieces and returned ones at the back go.

    If the outcome is _RECEIVED, so do received ones at the front, whose bits it returns.
    """
    size, of, due, first = harq.pieces.bits, harq.pieces.holder, harq.blocks.due, seat * _PIECES
    stop, busy, sent, released, returned, next_due = first, 0, 0.0, 0.0, 0, NEVER
    for k in range(first, first + harq.listed[seat]):
        bits, holder = size[k], outcome if of[k] >= 0 and ended >> of[k] & 1 else of[k]
        if bits <= 0 or (stop == first and holder == outcome == _RECEIVED):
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
