"""Users' rows over time, cut into drives and laid out for looking up many times at once."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.readers.coordinates import Unit

_LEAST_GAP_S, _GAP_STEPS = 10.0, 5
_OWN_STEPS = 4  # with fewer, a user's usual step might itself be a gap


@dataclass(frozen=True)
class Log:
    """Rows as a reader finds them, in any order."""

    names: list[str]
    user: IntArray
    time_s: FloatArray
    values: FloatArray
    """[row, 2]: x and y, or a rate and the number of its cell."""
    unit: Unit | None = None
    """Of positions, if the file states it."""
    unbroken: bool = False
    """Whether its format has no pauses, so that rows may be any time apart."""
    notes: tuple[str, ...] = ()
    columns: dict[str, FloatArray] = field(default_factory=dict)
    """[row] for each of a table's other columns of numbers, if they were asked for."""

    @classmethod
    def of_link(cls, path: Path, time_s: FloatArray, rate_bps: FloatArray, notes: tuple[str, ...] = ()) -> Log:
        """The rates of a file that is one user, without gaps or cells."""
        values = np.column_stack([rate_bps, np.full(len(rate_bps), -1)])
        return cls([str(path)], np.zeros(len(values), np.int64), time_s, values, unbroken=True, notes=notes)

    def only(self, kept: np.ndarray) -> Log:
        columns = {name: each[kept] for name, each in self.columns.items()}
        return replace(self, user=self.user[kept], time_s=self.time_s[kept], values=self.values[kept], columns=columns)


@dataclass(frozen=True)
class Trace:
    """Drives in order of appearance: each is one user's rows up to a gap. Time 0 is the first row of all."""

    names: list[str]
    """[drive]: its user's."""
    first_row: IntArray
    """[drive + 1]"""
    time_s: FloatArray
    values: FloatArray
    """[row, 2]: x and y, or a rate and the number of its cell."""
    notes: tuple[str, ...] = ()
    columns: dict[str, FloatArray] = field(default_factory=dict)
    """As in `Log`."""

    @classmethod
    def of(cls, log: Log, max_gap_s: float | None) -> Trace:
        """Of the rows with one user and time, the last counts. A gap limit of None follows the usual step."""
        order = np.lexsort((log.time_s, log.user))
        user, time_s = log.user[order], np.round(log.time_s[order] - log.time_s.min(), 6)
        last = np.append((np.diff(user) != 0) | (np.diff(time_s) != 0), True)
        order, user, time_s = order[last], user[last], time_s[last]
        starts = starts_drive(user, time_s, max_gap_s or (np.inf if log.unbroken else None))
        names = [log.names[each] for each in user[starts].tolist()]
        # Ties go by name, so that the order of a file's rows changes nothing.
        ranked = np.lexsort((names, [len(name) for name in names], time_s[starts]))
        drive = np.argsort(ranked)[np.cumsum(starts) - 1]
        rows = np.argsort(drive, kind="stable")
        first_row = np.searchsorted(drive[rows], np.arange(len(ranked) + 1))
        kept = log.only(order[rows])
        return cls([names[each] for each in ranked], first_row, time_s[rows], kept.values, log.notes, kept.columns)

    @cached_property
    def appears_s(self) -> FloatArray:
        return self.time_s[self.first_row[:-1]]

    @cached_property
    def leaves_s(self) -> FloatArray:
        return self.time_s[self.first_row[1:] - 1]

    @cached_property
    def first_drives(self) -> IntArray:
        """[user], in order of appearance: its first drive, passing over lone rows if it has more."""
        order = np.argsort(self.leaves_s == self.appears_s, kind="stable")
        return np.sort(order[np.unique(np.array(self.names)[order], return_index=True)[1]])

    @cached_property
    def step_s(self) -> FloatArray:
        """[row]: the time to the next row of its drive, or 0."""
        step_s = np.diff(self.time_s, append=0)
        step_s[self.first_row[1:] - 1] = 0
        return step_s

    @property
    def speed_mps(self) -> FloatArray:
        """[row] of paths: on the way to the next row of its drive, or 0."""
        way_m = np.linalg.norm(np.diff(self.values, axis=0, append=0), axis=1)
        speed_mps: FloatArray = np.divide(way_m, self.step_s, out=np.zeros(len(way_m)), where=self.step_s > 0)
        return speed_mps

    @cached_property
    def digest(self) -> str:
        found = hashlib.sha256(repr([*self.names, *self.columns]).encode())
        for array in (self.first_row, self.time_s, self.values, *self.columns.values()):
            found.update(np.ascontiguousarray(array).data)
        return found.hexdigest()

    def __str__(self) -> str:
        lasts_s = self.leaves_s - self.appears_s
        drives, lone = int((lasts_s > 0).sum()), int((lasts_s == 0).sum())
        total = f"{lasts_s.sum():,.1f}".removesuffix(".0")
        text = f"{counted(len(self.first_drives), 'user')}, {counted(drives, 'drive')}, {total} s in all"
        return text + (f" (and {counted(lone, 'lone row')})" if lone else "")

    def held(self, drive: IntArray, time_s: FloatArray) -> FloatArray:
        """[n, 2]: the values of the last row up to each time."""
        return self.values[self._locate(drive, time_s)[0]]

    def columns_at(self, drive: IntArray, time_s: FloatArray) -> dict[str, FloatArray]:
        """As `held`, for each of the other columns."""
        row = self._locate(drive, time_s)[0]
        return {name: each[row] for name, each in self.columns.items()}

    def interpolated(self, drive: IntArray, time_s: FloatArray) -> FloatArray:
        """[n, 2]: on the straight line between the rows around each time."""
        row, since_s = self._locate(drive, time_s)
        before, after = self.values[row], self.values[np.minimum(row + 1, len(self.values) - 1)]
        between: FloatArray = before + (since_s / np.maximum(self.step_s[row], 1e-9))[:, None] * (after - before)
        return between

    def averaged(self, slot_s: float) -> Trace:
        """Rates with each slot's mean, if some change so often that the rate at a slot's middle isn't typical of it."""
        if not ((self.step_s > 0) & (self.step_s < 10 * slot_s)).any():
            return self
        drive = np.repeat(np.arange(len(self.names)), np.diff(self.first_row))
        slot = np.round((self.time_s - self.appears_s[drive]) / slot_s, 6)
        edges = np.unique(np.concatenate([drive + 1j * np.floor(slot), drive + 1j * np.ceil(slot)]))
        drive = edges.real.astype(np.int64)
        time_s = np.minimum(np.round(self.appears_s[drive] + edges.imag * slot_s, 9), self.leaves_s[drive])
        row, since_s = self._locate(drive, time_s)
        row_bits = self.values[:, 0] * self.step_s
        bits = np.append(0, np.cumsum(row_bits))[row] + self.values[row, 0] * since_s
        values = self.values[row]
        mixed = np.flatnonzero(
            (np.diff(drive) == 0) & (np.diff(time_s) > 0) & (row[1:] - (since_s[1:] == 0) > row[:-1])
        )
        values[mixed, 0] = np.round(np.diff(bits)[mixed] / np.diff(time_s)[mixed], 1).clip(0)  # sums leave dust
        return Trace(self.names, np.searchsorted(drive, np.arange(len(self.names) + 1)), time_s, values, self.notes)

    @cached_property
    def _clock(self) -> tuple[FloatArray, FloatArray]:
        """Each drive's shift, and the rows' shifted times, which ascend through all drives, for one binary search."""
        stays = self.leaves_s - self.appears_s + 1
        shift = np.ceil(np.cumsum(stays + 1) - stays - self.appears_s)
        return shift, self.time_s + np.repeat(shift, np.diff(self.first_row))

    def _locate(self, drive: IntArray, time_s: FloatArray) -> tuple[IntArray, FloatArray]:
        """The last row up to each time, and the time since. A drive's ends hold before and after it."""
        shift, clock = self._clock
        time_s = np.clip(time_s, self.appears_s[drive], self.leaves_s[drive])
        row = np.searchsorted(clock, time_s + shift[drive], side="right") - 1
        return row, time_s - self.time_s[row]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def starts_drive(user: IntArray, time_s: FloatArray, max_gap_s: float | None = None) -> np.ndarray:
    """For rows in order of user and time: whether each is a user's first, or the first after a gap."""
    same, step_s = np.diff(user) == 0, np.round(np.diff(time_s), 6)
    later = same & (step_s > 0)
    limit_s = max_gap_s or _gap_limits(user[1:][later], step_s[later], user[-1] + 1)[user[1:]]
    return np.append(True, ~same | (step_s > limit_s))


def _gap_limits(user: IntArray, step_s: FloatArray, users: int) -> FloatArray:
    """[user]: from its own median step, as loggers differ, or from that of all if it has few."""
    usual_s = np.full(users, np.median(step_s) if len(step_s) else 0.0)
    counts = np.bincount(user, minlength=users)
    middle = (np.cumsum(counts) - counts + (counts - 1) // 2)[counts >= _OWN_STEPS]
    usual_s[counts >= _OWN_STEPS] = step_s[np.lexsort((step_s, user))][middle]
    limit_s: FloatArray = np.maximum(_LEAST_GAP_S, _GAP_STEPS * usual_s)
    return limit_s
