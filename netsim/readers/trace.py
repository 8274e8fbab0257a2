"""Users' rows over time, cleaned and laid out for looking up many times at once."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netsim.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Trace:
    """Rows sorted by user and time, with users in order of appearance. Time 0 is the first row of all."""

    names: list[str]
    first_row: IntArray
    """[user + 1]"""
    time_s: FloatArray
    values: FloatArray
    """[row, 2]: x and y, or a rate and the number of its cell."""
    max_gap_s: float

    @classmethod
    def of(
        cls, names: list[str], user: IntArray, time_s: FloatArray, values: FloatArray, max_gap_s: float | None
    ) -> "Trace":
        """Of the rows with one user and time, the last counts. A gap limit of None follows the usual step."""
        appears_s = np.full(len(names), np.inf)
        np.minimum.at(appears_s, user, time_s)
        present = np.flatnonzero(np.isfinite(appears_s)).tolist()
        # Ties go by name, so that the order of a file's rows changes nothing.
        ranked = sorted(present, key=lambda each: (appears_s[each], len(names[each]), names[each]))
        number = np.zeros(len(names), np.int64)
        number[ranked] = np.arange(len(ranked))
        order = np.lexsort((time_s, number[user]))
        user, time_s = number[user[order]], np.round(time_s[order] - appears_s.min(), 6)
        last = np.append((np.diff(user) != 0) | (np.diff(time_s) != 0), True)
        user, time_s = user[last], time_s[last]
        if max_gap_s is None:
            steps = np.diff(time_s)[np.diff(user) == 0]
            max_gap_s = max(10.0, 5 * float(np.median(steps)) if len(steps) else 0.0)
        first_row = np.searchsorted(user, np.arange(len(ranked) + 1))
        return cls([names[each] for each in ranked], first_row, time_s, values[order[last]], max_gap_s)

    @cached_property
    def appears_s(self) -> FloatArray:
        return self.time_s[self.first_row[:-1]]

    @cached_property
    def leaves_s(self) -> FloatArray:
        return self.time_s[self.first_row[1:] - 1]

    @cached_property
    def digest(self) -> str:
        found = hashlib.sha256(repr((self.names, self.max_gap_s)).encode())
        for array in (self.first_row, self.time_s, self.values):
            found.update(np.ascontiguousarray(array).data)
        return found.hexdigest()

    def held(self, user: IntArray, time_s: FloatArray) -> FloatArray:
        """[n, 2]: the values of the last row up to each time. The first is NaN in a gap."""
        row, _, known = self._locate(user, time_s)
        values = self.values[row]
        values[~known, 0] = np.nan
        return values

    def interpolated(self, user: IntArray, time_s: FloatArray) -> FloatArray:
        """[n, 2]: on the straight line between the rows around each time. NaN in a gap."""
        row, fraction, known = self._locate(user, time_s)
        before, after = self.values[row], self.values[np.minimum(row + 1, len(self.values) - 1)]
        return np.where(known[:, None], before + fraction[:, None] * (after - before), np.nan)

    @cached_property
    def _clock(self) -> tuple[FloatArray, FloatArray]:
        """Each user's shift, and the rows' shifted times, which ascend through all users, for one binary search."""
        stays = self.leaves_s - self.appears_s + 1
        shift = np.ceil(np.cumsum(stays + 1) - stays - self.appears_s)
        return shift, self.time_s + np.repeat(shift, np.diff(self.first_row))

    def _locate(self, user: IntArray, time_s: FloatArray) -> tuple[IntArray, FloatArray, np.ndarray]:
        shift, clock = self._clock
        time_s = np.clip(time_s, self.appears_s[user], self.leaves_s[user])
        row = np.searchsorted(clock, time_s + shift[user], side="right") - 1
        step = self.time_s[np.minimum(row + 1, self.first_row[user + 1] - 1)] - self.time_s[row]
        return row, (time_s - self.time_s[row]) / np.maximum(step, 1e-9), step <= self.max_gap_s
