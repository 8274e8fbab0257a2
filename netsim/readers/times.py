"""Times as logs write them: numbers, dates, times of day, and whole seconds that several rows share."""

import re
from collections.abc import Callable
from typing import NoReturn

import numpy as np
import pandas as pd

from netsim.arrays import FloatArray, IntArray
from netsim.errors import InputError
from netsim.readers.columns import TIMES, renaming, stated_time
from netsim.readers.tables import Table
from netsim.readers.trace import starts_drive

_HOUR_S, _DAY_S = 3600, 86_400
_MOST_S = 1e11
_UNIX_S = range(10**9, 3 * 10**9)  # 2001 to 2065
_UNIX_UNITS = {"time_s": "seconds", "time_ms": "milliseconds", "time_us": "microseconds", "time_ns": "nanoseconds"}
_DAY_NUMBERS = range(29_000, 73_000), range(723_000, 767_000)  # 1980 to 2100, in a spreadsheet and in MATLAB
_LONG_RUN = 5  # rows whose times ascend
_ZONE = re.compile(r"^(.*?) ?\b([A-Z]{3,5})\b([^A-Z]*)$")
# Hours ahead of UTC. They matter only where a log has several names, as when summer time ends.
_ZONES = {"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_ZONES |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONES |= {"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}


Doubt = Callable[[FloatArray, FloatArray], tuple[str, str] | None]
"""From times of no stated unit, and the steps between them: what is odd if they are seconds, and their other name."""


class Dates:
    """Turns one table's dates into seconds, a chunk at a time."""

    def __init__(self, table: Table, time_format: str) -> None:
        self.table, self.time_format = table, time_format
        self.zones: set[str] = set()

    def seconds(self, written: pd.Series) -> FloatArray:
        text, time_format, ahead_s = written, self.time_format, 0.0
        if ("%Z" in time_format or time_format == "ISO8601") and len(text) and _ZONE.match(text.iloc[0]):
            parts = text.str.extract(_ZONE)
            self.zones |= set(parts[1].dropna().unique())
            if len(self.zones) > 1 and self.zones - _ZONES.keys():
                names = " and ".join(sorted(self.zones))
                raise InputError(f"{self.table.path} has times in {names}. Write offsets, such as +02:00, for %z.")
            text, time_format = parts[0] + parts[2], re.sub(" ?%Z", "", time_format)
            ahead_s = parts[1].map(_ZONES).fillna(0).to_numpy(float) * _HOUR_S
        try:
            dates = pd.to_datetime(text, format=time_format, errors="coerce", utc=True)
        except (ValueError, re.error) as error:
            raise InputError(f"time_format: {error}") from None
        if (bad := dates.isna()).any():
            fault = f"the time {written[bad.idxmax()]!r} isn't written as {self.time_format}"
            raise self.table.fault(bad.idxmax(), fault)
        return unix_s(dates) - ahead_s

    def across_midnight(self, user: IntArray, time_s: FloatArray) -> FloatArray:
        """Times of day without a date, from a log that passes midnight, start after their longest pause."""
        if "%" not in self.time_format or re.search("%[djcxF]", self.time_format) or len(day := np.unique(time_s)) < 2:
            return time_s
        pauses_s, night_s = np.diff(day), day[0] + _DAY_S - day[-1]
        order = np.argsort(user, kind="stable")
        steps_back = (np.diff(time_s[order]) < -_DAY_S / 2)[np.diff(user[order]) == 0].any()
        if pauses_s.max() > night_s and (steps_back or night_s < _HOUR_S < pauses_s.max()):
            return np.where(time_s <= day[pauses_s.argmax()], time_s + _DAY_S, time_s)
        return time_s


def seconds(written: FloatArray, name: str) -> FloatArray:
    """From the numbers of the column that netsim calls `name`."""
    time_s = written / TIMES[name]
    return time_s.round(2) if name == "time_day" else time_s  # eight decimals of a day are nearly a millisecond


def unix_s(dates: pd.Series) -> FloatArray:
    seconds: FloatArray = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float)
    return seconds


def check_unit(
    table: Table, name: str, header: str, given: bool, user: IntArray, time_s: FloatArray, doubt: Doubt
) -> None:
    """Refuse numbers that are hardly in the unit of the column `name`, which the scenario may have `given`."""
    title = table.title_of(header)
    is_stated = stated_time(header) is not None
    largest = time_s.max() * TIMES[name]
    steps = np.zeros(0) if is_stated else _steps(user, time_s)  # they take a sort, and only hint at a missing unit
    steps = steps[steps > 0]
    usual = np.median(steps) if len(steps) else np.inf

    def refuse(what: str, other: str) -> NoReturn:
        cure = f"Correct its header to {other}" if is_stated else f"Say so: {renaming(other, title)}"
        raise InputError(f"{table.path}: times such as {largest:.15g} {what}. {cure}, or else count them from 0.")

    # A clock that counts from a machine's start passes these numbers too, but hardly in so short and dense a log.
    is_cramped = usual < 0.01 and np.ptp(time_s) < time_s.max() / 1000
    for other, unit in _UNIX_UNITS.items():
        if other != name and int(largest / TIMES[other]) in _UNIX_S and (time_s.max() > _MOST_S or is_cramped):
            refuse(f"are Unix {unit}", other)
    if time_s.max() > _MOST_S:
        raise InputError(f"{table.path}: times such as {largest:.0f} are too large. For dates, give time_format.")
    if name != "time_s" or is_stated:
        return
    if any(int(largest) in days for days in _DAY_NUMBERS) and usual < 0.09 and (not given or np.ptp(time_s) < 60):
        refuse("look like a spreadsheet's or MATLAB's day numbers", "time_day")
    if not given and largest < 1e9 and len(steps) and (found := doubt(time_s, steps)):
        what, other = found
        cure = f"Say which: {renaming(other, title)} or {{time_s: {title!r}}}."
        raise InputError(f"{table.path}: {title!r} {what}. {cure}")


def restart(user: IntArray, time_s: FloatArray) -> int | None:
    """The row at which a user's time goes back over ground that it has covered, as in two logs laid end to end.

    Rows in no order at all have no long runs, and a clock's jitter covers little.
    """
    order = np.argsort(user, kind="stable")
    user, time_s = user[order], time_s[order]
    run = np.cumsum(np.append(False, (np.diff(time_s) < 0) | (np.diff(user) != 0)))
    rows = np.bincount(run)
    if len(rows) == np.count_nonzero(np.diff(user)) + 1 or np.median(rows) < _LONG_RUN:  # none goes back, or most do
        return None
    long = rows[run] >= _LONG_RUN
    drives = drives_beside_earlier(user[long], run[long], time_s[long])
    again = drives["shared_s"] > (drives["shorter_s"] / 2).clip(3, 600)
    return int(order[long][drives["row"][again].min()]) if again.any() else None


def drives_beside_earlier(
    user: IntArray, source: IntArray, time_s: FloatArray, max_gap_s: float | None = None
) -> pd.DataFrame:
    """Each drive against its user's earlier one that ends last: the time that they share, and that of the shorter.

    A `source` is a part of one user's rows, and drives don't span two. `row` starts the one that is written later.
    """
    order = np.lexsort((time_s, source))
    first = np.flatnonzero(starts_drive(source[order], time_s[order], max_gap_s))
    first, last = order[first], order[np.append(first[1:], len(order)) - 1]
    own = pd.DataFrame({"user": user[first], "row": first, "start_s": time_s[first], "end_s": time_s[last]})
    own = own.sort_values(["start_s", "end_s"])
    # Of a user's drives so far, the one that ends last.
    is_longest = own["end_s"] == own.groupby("user")["end_s"].cummax()
    earlier = own.where(is_longest).groupby(own["user"]).ffill().groupby(own["user"]).shift()
    return pd.DataFrame(
        {
            "row": np.fmax(own["row"], earlier["row"]).astype(np.int64),
            "shared_s": np.minimum(own["end_s"], earlier["end_s"]) - own["start_s"],
            "shorter_s": np.minimum(own["end_s"] - own["start_s"], earlier["end_s"] - earlier["start_s"]),
        }
    )


def repeated_share(user: IntArray, time_s: FloatArray) -> float:
    """Of the users' distinct times, the share that are in several rows."""
    repeats = np.append(False, _steps(user, time_s, between_users=np.inf) == 0)
    return float((repeats[1:] & ~repeats[:-1]).sum() / (~repeats).sum())


def spread(user: IntArray, time_s: FloatArray) -> FloatArray | None:
    """Each second's rows evenly through it, if the log is stamped in whole seconds and written more often."""
    if (time_s % 1).any():
        return None
    steps = _steps(user, time_s)
    if not steps.any() or np.median(steps[steps > 0]) != 1:
        return None
    second = pd.Series(time_s).groupby([user, time_s], sort=False)
    within_s: FloatArray = (second.cumcount() / second.transform("size")).to_numpy()
    return time_s + within_s


def _steps(user: IntArray, time_s: FloatArray, between_users: float = 0.0) -> FloatArray:
    order = np.lexsort((time_s, user))
    return np.where(np.diff(user[order]) == 0, np.diff(time_s[order]), between_users)
