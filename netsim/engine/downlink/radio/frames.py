"""How some users' frames lie in the long arrays of their tracks."""

from typing import NamedTuple

import numpy as np

from netsim.arrays import IntArray
from netsim.runtime.jit import kernel


class Frames(NamedTuple):
    """Some users' frames, laid end to end."""

    first: IntArray
    """[user + 1]: where each one's start."""
    start: IntArray
    """[user], as in `Tracks`."""
    row: IntArray
    frame: IntArray
    opens: IntArray
    in_time: IntArray
    """Each one's user, its number, its first slot in the stay, and how many of its slots are before the deadline."""

    @classmethod
    def of(cls, arrival: IntArray, deadline: IntArray, end: IntArray, per_frame: int) -> Frames:
        first = np.zeros(len(arrival) + 1, np.int64)
        first[1:] = np.cumsum((end - 1) // per_frame + 1 - arrival // per_frame)
        by_frame = np.empty((4, first[-1]), np.int64)
        _lay_out(first, arrival, deadline, per_frame, by_frame)
        return cls(first, first[:-1] - arrival // per_frame, *by_frame)


@kernel
def _lay_out(first: IntArray, arrival: IntArray, deadline: IntArray, per_frame: int, by_frame: IntArray) -> None:
    row, frame, opens, in_time = by_frame[0], by_frame[1], by_frame[2], by_frame[3]
    for u in range(len(arrival)):
        for at in range(first[u], first[u + 1]):
            row[at] = u
            frame[at] = at - first[u] + arrival[u] // per_frame
            opens[at] = max(frame[at] * per_frame, arrival[u])
            in_time[at] = max(min((frame[at] + 1) * per_frame, deadline[u]) - opens[at], 0)
