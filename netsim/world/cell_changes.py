"""The slots in which users change cells, and the interruptions that follow."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netsim.arrays import NEVER, FloatArray, IntArray, ragged
from netsim.scenario.schema import Clock
from netsim.world.coverage import Coverage, Served
from netsim.world.mobility import Mobility, Moments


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


def by_a3(
    coverage: Coverage, mobility: Mobility, clock: Clock, at: Moments, arrival: IntArray, end: IntArray
) -> tuple[FloatArray, FloatArray, Served, Handovers]:
    """Follow users in steps that don't depend on the frame. Returns x, y and the links in the frames of `at`.

    Like a frame's, a step's gains are those at its middle, and hold from its start.
    """
    steps, per_frame = coverage.steps, clock.slots_per_frame
    middle = (arrival[at.row] // per_frame + np.arange(len(at.row)) - at.first[at.row]) * steps + steps // 2
    first_step = np.minimum(arrival * steps // per_frame, middle[at.first[:-1]])
    last_step = np.maximum((end * steps - 1) // per_frame + 1, middle[at.first[1:] - 1])
    row, step = ragged(last_step + 1 - first_step)
    step += first_step[row]
    first = row.searchsorted(np.arange(len(arrival) + 1))
    kept = first[at.row] + middle - first_step[at.row]
    is_middle = np.bincount(kept, minlength=len(row)) > 0 if steps > 1 else None
    stepped = replace(at, first=first, row=row, time_s=(step + 0.5) * coverage.step_s, is_middle=is_middle)
    x_m, y_m = mobility.positions(stepped)
    served = coverage.serve(stepped, x_m, y_m)

    position, nth = ragged(served.handovers)
    steps_ago = served.steps_ago[position] * (1 - nth / served.handovers[position])  # any more are spread evenly
    slot = np.ceil((step[position] - steps_ago) * per_frame / steps - 1e-6).astype(np.int64)
    whose = row[position]
    stays = (arrival[whose] <= slot) & (slot < end[whose])
    in_frames = Served._make(each[kept] for each in served)
    return x_m[kept], y_m[kept], in_frames, Handovers.of(whose[stays], slot[stays], len(arrival))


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
