"""Delivery in order: bits that have been received wait behind a block that has failed.

So the front of a user's queue is a list of pieces. Each has been received, belongs to a HARQ process, or has returned
to be sent anew, after a block's last attempt. Usually the list is short, or empty.
"""

from netsim.arrays import IntArray
from netsim.link.harq import ALL_BUSY, NO_PROCESS, Harq
from netsim.runtime.jit import inlined, kernel
from netsim.runtime.struct import Columns, FloatRow, IntRow

_MOST_PIECES = 64
RECEIVED, RETURNED = NO_PROCESS, -2
SLIVER_BITS = 1e-3
"""Less than this is the rounding of a file that isn't whole bits."""


class Pieces(Columns):
    """A seat's start at the column `seat × _MOST_PIECES`."""

    bits: FloatRow
    holder: IntRow
    """The process, or RECEIVED or RETURNED."""


class Reordering(Columns):
    """A column for each seat."""

    harq: Harq
    pieces: Pieces
    count: IntRow
    """Of its pieces."""
    some_returned: IntRow
    sent_bits: FloatRow
    """Those of its pieces that haven't returned."""

    def reserve(self, seats: int) -> None:
        self.pieces.resize(seats * _MOST_PIECES)
        self.resize(seats)

    def clear(self, seat: IntArray) -> None:
        self.count[seat] = self.some_returned[seat] = self.sent_bits[seat] = 0

    @inlined
    def has_room(self, seat: int) -> bool:
        """A new block needs a process, and may add a piece. If it is the only block, that is undone when it ends."""
        busy = self.harq.busy[seat]
        return bool((busy == 0) | ((busy != ALL_BUSY) & (self.count[seat] < _MOST_PIECES - 1)))

    @inlined
    def can_release(self, seat: int) -> bool:
        """Whether received bits are at the front."""
        return bool(self.count[seat] > 0 and self.pieces.holder[seat * _MOST_PIECES] == RECEIVED)

    @kernel
    def add_block(self, seat: int, bits: float, holder: int) -> float:
        """A new block carries the first `bits` that are unsent. Returns those that can now leave the queue."""
        pieces = self.pieces
        first = seat * _MOST_PIECES
        stop = first + self.count[seat]
        if not (self.some_returned[seat] or self.can_release(seat)):  # the usual case: it only adds to the back
            if stop > first and holder == pieces.holder[stop - 1] == RECEIVED:
                pieces.bits[stop - 1] += bits
            else:
                self._put(stop, bits, holder)
                self.count[seat] += 1
            self.sent_bits[seat] += bits
            return 0.0
        for n in range(first, stop):
            if pieces.holder[n] == RETURNED and bits > 0:
                if pieces.bits[n] > bits + SLIVER_BITS:  # it takes only the start of this piece
                    for later in range(stop, n, -1):
                        self._put(later, pieces.bits[later - 1], pieces.holder[later - 1])
                    stop += 1
                    pieces.bits[n + 1] -= bits
                    pieces.bits[n] = bits
                bits -= pieces.bits[n]
                pieces.holder[n] = holder
        if bits > SLIVER_BITS:
            self._put(stop, bits, holder)
            stop += 1
        self.count[seat] = stop - first
        return self.settle(seat, 0, RECEIVED)

    @kernel
    def drop(self, seat: int, bits: float) -> None:
        """These have left the front of the queue undelivered. Then it needs to `settle`."""
        for n in range(seat * _MOST_PIECES, seat * _MOST_PIECES + self.count[seat]):
            taken = min(bits, self.pieces.bits[n])
            self.pieces.bits[n] -= taken
            bits -= taken

    @kernel
    def settle(self, seat: int, ended: int, outcome: int) -> float:
        """The processes with a bit in `ended` end in this outcome. Returns the bits that can now leave the queue.

        Neighbours of one holder are joined. Empty pieces go, and returned ones at the back, which are simply unsent.
        Received ones at the front go only if that is the outcome, as it takes a grant to hand them over.
        """
        pieces = self.pieces
        first = stop = seat * _MOST_PIECES
        busy = returned = 0
        sent_bits = released_bits = 0.0
        for n in range(first, first + self.count[seat]):
            bits, holder = pieces.bits[n], pieces.holder[n]
            if holder >= 0 and ended >> holder & 1:
                holder = outcome
            if bits <= 0 or (stop == first and holder == outcome == RECEIVED):
                released_bits += bits
                continue
            if holder != RETURNED:
                sent_bits += bits
            if holder >= 0:
                busy |= 1 << holder
            if stop > first and pieces.holder[stop - 1] == holder:
                pieces.bits[stop - 1] += bits
            else:
                self._put(stop, bits, holder)
                stop += 1
                returned += holder == RETURNED
        if stop > first and pieces.holder[stop - 1] == RETURNED:
            stop -= 1
            returned -= 1
        self.count[seat] = stop - first
        self.some_returned[seat] = returned > 0
        self.sent_bits[seat] = sent_bits
        if busy != self.harq.busy[seat]:  # a process whose bits were all dropped is free too
            self.harq.keep_only(seat, busy)
        return released_bits

    @inlined
    def _put(self, n: int, bits: float, holder: int) -> None:
        self.pieces.bits[n] = bits
        self.pieces.holder[n] = holder
