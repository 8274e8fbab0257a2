"""The slots in which users change cells, and the interruptions that follow."""

from typing import NamedTuple

import numpy as np

from netsim.arrays import NEVER, FloatArray, IntArray, ragged
from netsim.scenario.schema import Clock
from netsim.world.movement.moments import Moments


class Handovers(NamedTuple):
    slot: IntArray
    """Each user's, ascending and closed by NEVER, laid end to end."""
    first: IntArray
    """[row + 1]: where each user's start."""

    @classmethod
    def of(cls, row: IntArray, slot: IntArray, rows: int) -> Handovers:
        """From a list that is in order."""
        ends = row.searchsorted(np.arange(rows), "right")
        return cls(np.insert(slot, ends, NEVER), np.append(0, ends + 1 + np.arange(rows)))

    @property
    def row(self) -> IntArray:
        return ragged(np.diff(self.first))[0]


def between_seconds(clock: Clock, at: Moments, frame: IntArray, opens: IntArray, cell: IntArray) -> Handovers:
    """Without A3, the changes from one second to the next. Under shadowing, finer frames would count ever more."""
    starts, ends = (np.floor(edge * clock.frame_s + 0.5 - 1e-9) for edge in (frame, frame + 1))
    is_seen = starts < ends  # the frames that hold the middle of a second, and each user's first and last
    is_seen[at.first[:-1]] = is_seen[at.first[1:] - 1] = True
    seen = np.flatnonzero(is_seen)
    changed = seen[1:][(np.diff(cell[seen]) != 0) & (np.diff(at.row[seen]) == 0)]
    return Handovers.of(at.row[changed], opens[changed], len(at.user))


def live_share(handovers: Handovers, lost: int, clock: Clock, start: IntArray, first: IntArray) -> FloatArray:
    """[element of `Tracks`]: the part of its frame that no interruption of `lost` slots takes."""
    per_frame = clock.slots_per_frame
    real = np.flatnonzero(handovers.slot != NEVER)
    row, begin = handovers.row[real], handovers.slot[real]
    stop = np.minimum(np.minimum(begin + lost, handovers.slot[real + 1]), (first[row + 1] - start[row]) * per_frame)
    which, later = ragged(np.maximum((stop - 1) // per_frame + 1 - begin // per_frame, 0))
    frame = begin[which] // per_frame + later
    taken = clock.overlap(frame, begin[which], stop[which])
    return 1 - np.bincount(start[row[which]] + frame, taken, first[-1]) / per_frame
