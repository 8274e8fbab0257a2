"""Tables whose rows have times, and those of users' positions and rates."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from netsim.arrays import FloatArray, IntArray
from netsim.errors import InputError
from netsim.readers import sumo, times
from netsim.readers.columns import PAIRS, RATES, TIMES, find_columns, pairs
from netsim.readers.names import distinct, numbered
from netsim.readers.tables import Table
from netsim.readers.trace import Log
from netsim.readers.unread import unread_settings
from netsim.scenario.files import File

_TIME = [(name,) for name in TIMES]


class Habits(NamedTuple):
    """What is usual in a kind of table."""

    labels: tuple[str, ...]
    """The columns that hold names, and no numbers."""
    doubt: times.Doubt
    has_blanks: bool
    """If so, rows without a time or a user are left out. If not, a blank is refused."""
    if_it_restarts: str


def _doubt(_: FloatArray, steps: FloatArray) -> tuple[str, str] | None:
    if len(steps) >= 4 and (usual := np.median(steps)) >= 100:
        return f"goes up in steps of {usual:g}, which may be milliseconds or seconds", "time_ms"
    return None


_LOGS = Habits(("user", "cell"), _doubt, True, "If it holds several users, name their column: columns: {user: HEADER}.")


def read_positions(path: Path, file: File) -> Log:
    table, columns = find_columns(path, file, [_TIME, pairs(file.coordinates)], ["user"], other=sumo.ID_HEADERS)
    if not (file.columns or file.time_format) and sumo.wrote(table):
        return sumo.read_table(table)
    if not columns:
        table, columns = find_columns(path, file, [_TIME, pairs(file.coordinates)], ["user"])
    pair = next(pair for pair in PAIRS if pair[0] in columns)
    return replace(_timed(table, columns, file, lambda part: part[list(pair)].to_numpy()), unit=PAIRS[pair])


def read_rates(path: Path, file: File, cells: dict[str, int], with_columns: bool) -> Log:
    """`cells` numbers the cells' names, and gains this file's."""
    table, columns = find_columns(path, file, [_TIME, [(name,) for name in (*RATES, "bytes")]], ["user", "cell"])
    name = next(name for name in (*RATES, "bytes") if name in columns)

    lines: list[pd.Index] = []

    def values(part: pd.DataFrame) -> FloatArray:
        lines.append(part.index)
        if (negative := part[name] < 0).any():
            raise table.fault(negative.idxmax(), f"the rate {part[name][negative.idxmax()]:g} is negative")
        cell = numbered(part["cell"], cells) if "cell" in part else np.full(len(part), -1)
        return np.column_stack([part[name] * RATES.get(name, 1.0), cell])

    log = _timed(table, columns, file, values)
    if with_columns:
        log = _with_other_columns(log, table, columns.values(), np.concatenate(lines))
    if name != "bytes":
        return log
    refuse_running_total(path, columns["bytes"], log.user, log.values[:, 0])
    return rates_from_bytes(log)


def _with_other_columns(log: Log, table: Table, used: Collection[str], line: IntArray) -> Log:
    """A blank takes its user's last reading, and never a later one."""
    numbers, faults = table.other_numbers(used)
    order = np.argsort(log.time_s, kind="stable")
    held = numbers.reindex(line[order]).groupby(log.user[order]).ffill().reindex(line)
    notes = (*log.notes, *(f"A column is left out of history.columns: {each}" for each in faults))
    return replace(log, columns={str(title): each.to_numpy() for title, each in held.items()}, notes=notes)


def refuse_running_total(path: Path, header: str, user: IntArray, size_byte: FloatArray) -> None:
    steps = pd.Series(size_byte).groupby(user).diff().dropna()
    if len(steps) >= 20 and steps.min() >= 0 and steps.median() > 0:
        text = "only ever grows, like a running total. Each row should have its own bytes: take differences."
        raise InputError(f"{path}: {header} {text}")


def rates_from_bytes(log: Log) -> Log:
    """A row's bytes arrived since the row before, so they give the rate from that one on."""
    rows = pd.DataFrame(log.values, columns=["bytes", "cell"]).groupby([log.user, log.time_s])
    summed = rows["bytes"].sum(min_count=1)
    user, time_s = (summed.index.get_level_values(level).to_numpy() for level in (0, 1))
    rate_bps, same = np.zeros(len(user)), np.flatnonzero(np.diff(user) == 0)
    rate_bps[same] = 8 * summed.to_numpy()[same + 1] / np.round(np.diff(time_s)[same], 6).clip(1e-6)
    columns = {
        name: pd.Series(each).groupby([log.user, log.time_s]).last().to_numpy() for name, each in log.columns.items()
    }
    values = np.column_stack([rate_bps, rows["cell"].last()])
    return replace(log, user=user, time_s=time_s, values=values, columns=columns)


def timed_rows(
    table: Table, columns: dict[str, str], file: File, values: Callable[[pd.DataFrame], FloatArray], habits: Habits
) -> tuple[Log, bool]:
    """A table's rows, and whether it names their users. If not, it is one."""
    time = _time_of(columns)
    time_format = "ISO8601" if table.holds_dates(columns[time]) else file.time_format
    dates = times.Dates(table, time_format) if time_format else None
    users: dict[str, int] = {}
    found = [
        (
            part.index.to_numpy(),
            numbered(part["user"], users) if "user" in part else np.zeros(len(part), np.int64),
            dates.seconds(part[time]) if dates else times.seconds(part[time].to_numpy(), time),
            values(part),
        )
        for part in _chunks(table, columns, time, bool(dates), habits)
    ]
    line, user, time_s, measured = (np.concatenate(each) for each in zip(*found, strict=True))
    if not len(line):
        raise InputError(f"{table.path} has no row with both a time and a user")
    row_numbers = columns.get("user") == "id" and "user" not in file.columns and len(users) == len(user)
    if named := "user" in columns and not row_numbers:
        number, names = distinct(list(users), "user", table.path)
        user = number[user]
    else:
        names, user = [str(table.path)], np.zeros_like(user)
    if dates:
        time_s = dates.across_midnight(user, time_s)
    else:
        times.check_unit(table, time, columns[time], time in file.columns, user, time_s, habits.doubt)
    if (row := times.restart(user, time_s)) is not None:
        cure = "Give each run a name of its own." if named else habits.if_it_restarts
        raise table.fault(line[row], f"the time starts again, as if another log began. {cure}")
    if (dates or time == "time_day") and not named:
        time_s = time_s - time_s.min()  # logs from different days are played at the same time
    notes = unread_settings(table, columns.values(), file.path)
    return Log(names, user, time_s, measured, notes=notes), named


def _timed(table: Table, columns: dict[str, str], file: File, values: Callable[[pd.DataFrame], FloatArray]) -> Log:
    """A log in which each user has one row at a time."""
    log, named = timed_rows(table, columns, file, values, _LOGS)
    return replace(log, time_s=_unrepeated(table, columns, _time_of(columns), named, log.user, log.time_s))


def _time_of(columns: dict[str, str]) -> str:
    return next(name for name in TIMES if name in columns)


def _chunks(table: Table, columns: dict[str, str], time: str, dated: bool, habits: Habits) -> Iterator[pd.DataFrame]:
    texts = [*habits.labels, time] if dated else habits.labels
    try:
        for part in table.chunks(columns, texts, columns if habits.has_blanks else habits.labels):
            yield part.dropna(subset=list({"user", time} & columns.keys()))
    except InputError as error:
        dates = re.search(rf": (column )?{columns[time]} is '.*\d[-/:. T]\w+[-/:. ]?\d", str(error))
        raise InputError(f"{error}. For dates, give time_format, such as ISO8601." if dates else str(error)) from None


def _unrepeated(
    table: Table, columns: dict[str, str], time: str, named: bool, user: IntArray, time_s: FloatArray
) -> FloatArray:
    """Where most times are in several rows, the log is finer than its stamps, or its users have no names."""
    if (share := times.repeated_share(user, time_s)) <= 0.5:
        return time_s
    suspect = None if named else _user_like(table, columns, time)
    if suspect is None and (finer_s := times.spread(user, time_s)) is not None:
        return finer_s
    if not named and (suspect is not None or share > 0.8):
        text = "has no column `user`, and most times are in several rows, as if it held several users"
        otherwise = " If that column names no users, delete it." if suspect else ""
        raise InputError(f"{table.path} {text}. Name theirs: columns: {{user: {suspect or 'HEADER'}}}.{otherwise}")
    return time_s


def _user_like(table: Table, columns: dict[str, str], time: str) -> str | None:
    """The title of an unused column whose values come again and again, but never twice at one time."""
    unused = {f"column {header}": header for header in table.headers if table.headers.count(header) == 1}
    unused = {name: header for name, header in unused.items() if header not in columns.values()}
    wanted = unused | {time: columns[time]}
    rows = next(table.chunks(wanted, texts=wanted, optional=wanted)).dropna(subset=time)
    for name, header in unused.items():
        if 1 < rows[name].nunique() <= 0.6 * len(rows) and not rows.duplicated([name, time]).any():
            return table.title_of(header)
    return None
