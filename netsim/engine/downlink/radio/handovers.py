"""The slots in which users change cells, and the interruptions that follow."""

from typing import NamedTuple

import numpy as np

from netsim.arrays import NEVER, FloatArray, IntArray, ragged
from netsim.runtime.jit import kernel
from netsim.scenario.schema import Clock
from netsim.world.movement.moments import Moments


class Handovers(NamedTuple):
    slot: IntArray
    """Each user's, ascending and closed by NEVER, laid end to end."""
    first: IntArray
    """[row + 1]: where each user's start."""
    row: IntArray
    """Whose each slot is."""

    @classmethod
    def of(cls, row: IntArray, slot: IntArray, rows: int) -> Handovers:
        """From a list that is in order."""
        first = row.searchsorted(np.arange(rows + 1)) + np.arange(rows + 1)
        closed = np.full(first[-1], NEVER)
        closed[np.arange(len(row)) + row] = slot
        return cls(closed, first, np.arange(rows).repeat(first[1:] - first[:-1]))


def between_seconds(clock: Clock, at: Moments, frame: IntArray, opens: IntArray, cell: IntArray) -> Handovers:
    """Without A3, the changes from one second to the next. Under shadowing, finer frames would count ever more."""
    is_change = np.zeros(len(cell), bool)
    _mark_changes(at.first, frame, cell, clock.frame_s, is_change)
    return Handovers.of(at.row[is_change], opens[is_change], len(at.user))


@kernel
def _mark_changes(first: IntArray, frame: IntArray, cell: IntArray, frame_s: float, is_change: np.ndarray) -> None:
    """It looks at each user's first and last frames, and at those that hold the middle of a second."""
    for user in range(len(first) - 1):
        seen = cell[first[user]]
        for at in range(first[user] + 1, first[user + 1]):
            starts, ends = np.floor(frame[at] * frame_s + 0.5 - 1e-9), np.floor((frame[at] + 1) * frame_s + 0.5 - 1e-9)
            if starts < ends or at == first[user + 1] - 1:
                is_change[at] = cell[at] != seen
                seen = cell[at]


def live_share(handovers: Handovers, lost: int, clock: Clock, start: IntArray, first: IntArray) -> FloatArray:
    """[element of `Tracks`]: the part of its frame that no interruption of `lost` slots takes."""
    per_frame = clock.slots_per_frame
    real = np.flatnonzero(handovers.slot != NEVER)
    row = handovers.row[real]
    begin = handovers.slot[real]
    stop = np.minimum(np.minimum(begin + lost, handovers.slot[real + 1]), (first[row + 1] - start[row]) * per_frame)
    which, later = ragged(np.maximum((stop - 1) // per_frame + 1 - begin // per_frame, 0))
    frame = begin[which] // per_frame + later
    taken = clock.overlap(frame, begin[which], stop[which])
    return 1 - np.bincount(start[row[which]] + frame, taken, first[-1]) / per_frame
