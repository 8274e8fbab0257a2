"""The slots in which users change cells, and the interruptions that follow."""

from typing import NamedTuple

import numpy as np

from netsim.arrays import NEVER, FloatArray, IntArray, ragged
from netsim.engine.downlink.radio.frames import Frames
from netsim.runtime.jit import kernel
from netsim.scenario.schema import Clock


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


def between_seconds(clock: Clock, frames: Frames, end: IntArray, cell: IntArray, seen: IntArray) -> Handovers:
    """Without A3, the changes from one second to the next. Under shadowing, finer frames would count ever more.

    Users' stays have this `end`. `seen` is the cell that each had when it was last looked at, and is kept up to date.
    """
    is_change = np.zeros(len(cell), bool)
    _mark_changes(frames.first, frames.frame, (end - 1) // clock.slots_per_frame, cell, clock.frame_s, seen, is_change)
    return Handovers.of(frames.row[is_change], frames.opens[is_change], len(seen))


@kernel
def _mark_changes(
    first: IntArray,
    frame: IntArray,
    last_frame: IntArray,
    cell: IntArray,
    frame_s: float,
    seen: IntArray,
    is_change: np.ndarray,
) -> None:
    """It looks at each user's last frame, and at those that hold the middle of a second."""
    for user in range(len(first) - 1):
        for at in range(first[user], first[user + 1]):
            starts, ends = np.floor(frame[at] * frame_s + 0.5 - 1e-9), np.floor((frame[at] + 1) * frame_s + 0.5 - 1e-9)
            if starts < ends or frame[at] == last_frame[user]:
                is_change[at] = cell[at] != seen[user]
                seen[user] = cell[at]


def live_share(handovers: Handovers, lost: int, clock: Clock, frames: Frames) -> FloatArray:
    """[frame]: the part of each that no interruption of `lost` slots takes."""
    per_frame = clock.slots_per_frame
    real = np.flatnonzero(handovers.slot != NEVER)
    row = handovers.row[real]
    opens, closes = ((frames.first[each] - frames.start[row]) * per_frame for each in (row, row + 1))
    begin = np.maximum(handovers.slot[real], opens)
    stop = np.minimum(np.minimum(handovers.slot[real] + lost, handovers.slot[real + 1]), closes)
    which, later = ragged(np.maximum((stop - 1) // per_frame + 1 - begin // per_frame, 0))
    frame = begin[which] // per_frame + later
    taken = clock.overlap(frame, begin[which], stop[which])
    return 1 - np.bincount(frames.start[row[which]] + frame, taken, len(frames.row)) / per_frame
