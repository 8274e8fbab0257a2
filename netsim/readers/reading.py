"""The three kinds of real input. Each file is streamed, and read once however many points and trials use it."""

import functools
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from netsim.arrays import FloatArray, IntArray
from netsim.errors import InputError
from netsim.readers import sumo
from netsim.readers.columns import files_of, find_columns
from netsim.readers.coordinates import Unit, centre_of, project, unit_of
from netsim.readers.tables import Table
from netsim.readers.trace import Trace
from netsim.scenario.files import File

_PAIRS: dict[tuple[str, str], Unit | None] = {("x_m", "y_m"): "metres", ("lon", "lat"): "degrees", ("x", "y"): None}
_RATES = {"rate_mbps": 1e6, "rate_kbps": 1e3, "rate_bps": 1.0}
_Read = TypeVar("_Read")
_Rows = tuple[list[str], IntArray, FloatArray, FloatArray]


def read_paths(file: File) -> tuple[Trace, FloatArray | None]:
    """Paths in metres, and the longitude and latitude of their origin if they were in degrees."""
    return _once(_paths, file)


def read_rates(file: File) -> Trace:
    return _once(_rates, file)


def read_sites(file: File, preferred: Unit) -> tuple[FloatArray, Unit]:
    """[site, 2]. Rows with the same position, such as a mast's sectors, are one site."""
    return _once(_sites, file, preferred)


def _once(read: Callable[..., _Read], file: File, *more: Any) -> _Read:
    stamps = tuple((path, (stat := path.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path in files_of(file))
    return _cached(read, file.model_dump_json(), stamps, *more)  # type: ignore[no-any-return]


@functools.lru_cache(maxsize=4)
def _cached(read: Callable[..., Any], file: str, stamps: tuple[tuple[Any, ...], ...], *more: Any) -> Any:
    return read(File.model_validate_json(file), [stamp[0] for stamp in stamps], *more)


def _paths(file: File, paths: list[Path]) -> tuple[Trace, FloatArray | None]:
    parts, units = [], set()
    for path in paths:
        if sumo.is_xml(path):
            names, user, time_s, points, stated = sumo.read_xml(path)
        else:
            table, columns = find_columns(
                path, file, [("time_s", *pair) for pair in _pairs(file.coordinates)], ["user"]
            )
            pair = next(pair for pair in _PAIRS if pair[0] in columns)
            names, user, time_s, points = _timed(table, columns, file, pair, lambda part: part.to_numpy())
            stated = _PAIRS[pair]
        kept = np.isfinite(points).all(axis=1) & np.isfinite(time_s)
        if not kept.any():
            raise InputError(f"{path} holds no positions")
        units.add(unit := unit_of(points[kept], file.coordinates, stated, path))
        if unit == "degrees":
            kept &= points.any(axis=1)  # what a GPS logger writes before it has a fix
        parts.append((names, user[kept], time_s[kept], points[kept]))
    if len(units) > 1:
        raise InputError(f"some of {file.path} are in metres and some in degrees")
    trace = Trace.of(*_joined(parts), file.max_gap_s)
    origin = centre_of(trace.values) if units == {"degrees"} else None
    return (trace, None) if origin is None else (replace(trace, values=project(trace.values, origin)), origin)


def _rates(file: File, paths: list[Path]) -> Trace:
    parts, cells = [], dict[str, int]()
    for path in paths:
        table, columns = find_columns(path, file, [("time_s", name) for name in _RATES], ["user", "cell"])
        name = next(name for name in _RATES if name in columns)

        def values(part: pd.DataFrame, name: str = name, table: Table = table) -> FloatArray:
            if (negative := part[name] < 0).any():
                raise table.fault(negative.idxmax(), f"the rate {part[name].min():g} is negative")
            cell = _numbered(part["cell"], cells) if "cell" in part else np.full(len(part), -1)
            return np.column_stack([part[name] * _RATES[name], cell])

        names, user, time_s, measured = _timed(table, columns, file, [name, *({"cell"} & columns.keys())], values)
        if not (kept := np.isfinite(measured[:, 0])).any():
            raise InputError(f"{path} holds no rates")
        parts.append((names, user[kept], time_s[kept], measured[kept]))
    _refuse_twins(cells, "cell", file.path)
    trace = Trace.of(*_joined(parts), file.max_gap_s or np.inf)
    # A row without a cell stays in the user's last one, and users who never name one share one.
    user = np.repeat(np.arange(len(trace.names)), np.diff(trace.first_row))
    cell = pd.Series(trace.values[:, 1]).replace(-1, np.nan).groupby(user).ffill().groupby(user).bfill().fillna(-1)
    trace.values[:, 1] = pd.factorize(cell)[0]
    return trace


def _sites(file: File, paths: list[Path], preferred: Unit) -> tuple[FloatArray, Unit]:
    parts, units = [], set()
    for path in paths:
        table, columns = find_columns(path, file, _pairs(file.coordinates or preferred), [])
        pair = next(pair for pair in _PAIRS if pair[0] in columns)
        parts.append(table.read([columns[name] for name in pair]).to_numpy(float))
        units.add(unit_of(parts[-1], file.coordinates, _PAIRS[pair], path))
    if len(units) > 1:
        raise InputError(f"some of {file.path} are in metres and some in degrees")
    return pd.DataFrame(np.concatenate(parts)).drop_duplicates().to_numpy(), units.pop()


def _pairs(preferred: Unit | None) -> list[tuple[str, str]]:
    return sorted(_PAIRS, key=lambda pair: preferred is None or _PAIRS[pair] != preferred)


def _timed(
    table: Table, columns: dict[str, str], file: File, wanted: Any, values: Callable[[pd.DataFrame], Any]
) -> _Rows:
    """A table's rows. Those without a time or a user are left out. Without a user column, the file is one user."""
    users: dict[str, int] = {}
    found = [
        (
            _numbered(part["user"], users) if "user" in part else np.zeros(len(part), np.int64),
            _seconds(part["time_s"], file.time_format, table),
            values(part[list(wanted)]),
        )
        for part in _chunks(table, columns, file)
    ]
    _refuse_twins(users, "user", table.path)
    user, time_s, measured = (np.concatenate(each) for each in zip(*found, strict=True))
    if (
        "user" not in columns
        and len(repeats := np.unique(time_s, return_counts=True)[1])
        and (repeats > 1).mean() > 0.8
    ):
        text = "nearly every time is in several rows, as if it held several users"
        raise InputError(f"{table.path} has no column `user`, and {text}. Name theirs: columns: {{user: HEADER}}.")
    if file.time_format and "user" not in columns and len(time_s):
        time_s -= time_s.min()  # logs from different days are played at the same time
    return list(users) if "user" in columns else [str(table.path)], user, time_s, measured


def _chunks(table: Table, columns: dict[str, str], file: File) -> Iterator[pd.DataFrame]:
    texts = {"user", "cell", *(["time_s"] if file.time_format else [])}
    numbers, words = ([header for name, header in columns.items() if (name in texts) == text] for text in (False, True))
    try:
        for part in table.chunks(numbers, words, optional=columns.values()):
            named = pd.DataFrame({name: part[header] for name, header in columns.items()})
            yield named.dropna(subset=list({"user", "time_s"} & columns.keys()))
    except InputError as error:
        dates = f": {columns['time_s']} is " in str(error)
        raise InputError(f"{error}. For dates, give time_format, such as ISO8601." if dates else str(error)) from None


def _seconds(times: pd.Series, time_format: str | None, table: Table) -> FloatArray:
    if time_format:
        try:
            dates = pd.to_datetime(times, format=time_format, errors="coerce", utc=True)
        except ValueError as error:
            raise InputError(f"time_format: {error}") from None
        if (bad := dates.isna()).any():
            raise table.fault(bad.idxmax(), f"the time {times[bad.idxmax()]!r} isn't written as {time_format}")
        times = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    seconds: FloatArray = times.to_numpy(float)
    return seconds


def _numbered(names: pd.Series, numbers: dict[str, int]) -> IntArray:
    """Each name's number, which it keeps from chunk to chunk. -1 for none."""
    codes, distinct = pd.factorize(names)
    known: IntArray = np.array(
        [*(numbers.setdefault(unicodedata.normalize("NFKC", name), len(numbers)) for name in distinct), -1]
    )[codes]
    return known


def _refuse_twins(names: Iterable[str], kind: str, source: object) -> None:
    """A spreadsheet capitalises what is typed, which would split one user in two."""
    seen: dict[str, str] = {}
    for name in names:
        if (twin := seen.setdefault(name.casefold().rstrip("."), name)) != name:
            text = f"{twin!r} and {name!r} may be one {kind} or two"
            raise InputError(f"{source}: {text}. Spell them alike, or give them clearly different names.")


def _joined(parts: list[_Rows]) -> _Rows:
    """A name in two files is one user, as when a long trace is split by the hour."""
    numbers: dict[str, int] = {}
    users = [_numbered(pd.Series(names), numbers)[user] for names, user, _, _ in parts]
    spans = [pd.Series(part[2]).groupby(user).agg(["min", "max"]) for user, part in zip(users, parts, strict=True)]
    ordered = pd.concat(spans).sort_values("min")
    if (overlaps := ordered["min"] < ordered.groupby(level=0)["max"].shift()).any():
        raise InputError(
            f"the user {list(numbers)[overlaps.idxmax()]!r} is in two files at once. Are they of different runs?"
        )
    names = [Path(name).name if Path(name).is_absolute() else name for name in numbers]
    return (
        names,
        np.concatenate(users),
        np.concatenate([each[2] for each in parts]),
        np.concatenate([each[3] for each in parts]),
    )
