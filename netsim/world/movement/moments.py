"""Some users at some times, which is what movement and shadowing are drawn for."""

from dataclasses import dataclass, replace

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.world.draws import Streams

Positions = tuple[FloatArray, FloatArray]


@dataclass(frozen=True)
class Moments:
    """Some users at some times, laid end to end. Element i is `user[row[i]]` at `time_s[i]`."""

    streams: Streams
    user: IntArray
    first: IntArray
    """[user + 1]: where each one's elements start."""
    row: IntArray
    time_s: FloatArray
    arrival_s: FloatArray
    """[user]"""
    source: IntArray
    """[user]: its drive in the trace, if there is one."""
    offset_s: FloatArray
    """[user]: the trace's time minus the trial's."""
    direction: int = 1
    """-1 if each user's times run back from its arrival."""
    is_middle: np.ndarray | None = None
    """If there are several times in each frame: which are the frames' middles."""
    chosen: IntArray | None = None
    """With `per_cell`: the `candidate` of each of the trial's users."""

    @property
    def candidate(self) -> IntArray:
        """[user]: the number under which its path and its mean gains are drawn. Without `per_cell` it is its own."""
        return self.user if self.chosen is None else self.chosen[self.user]

    def part(self, first: int, stop: int) -> Moments:
        """The users from row `first` up to `stop`."""
        users = slice(first, stop)
        own = slice(self.first[first], self.first[stop])
        elements = self.first[first : stop + 1] - own.start, self.row[own] - first, self.time_s[own]
        each = self.arrival_s[users], self.source[users], self.offset_s[users]
        is_middle = None if self.is_middle is None else self.is_middle[own]
        return Moments(self.streams, self.user[users], *elements, *each, self.direction, is_middle, self.chosen)

    def firsts(self) -> Moments:
        """Each user at its first time alone."""
        return self._only(self.first[:-1])

    def middles(self) -> Moments:
        return self if self.is_middle is None else self._only(np.flatnonzero(self.is_middle))

    def _only(self, kept: IntArray) -> Moments:
        return replace(
            self, first=kept.searchsorted(self.first), row=self.row[kept], time_s=self.time_s[kept], is_middle=None
        )


def steps_m(x_m: FloatArray, y_m: FloatArray) -> FloatArray:
    """From the position before. A user's first means nothing."""
    return np.hypot(np.diff(x_m, prepend=0), np.diff(y_m, prepend=0))
