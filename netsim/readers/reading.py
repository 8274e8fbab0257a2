"""The kinds of real input. Each file is read once, however many points and trials use it."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from netsim.arrays import FloatArray
from netsim.errors import InputError
from netsim.readers import logs, sumo, times
from netsim.readers.bonnmotion import read_bonnmotion
from netsim.readers.columns import PAIRS, find_columns, pairs
from netsim.readers.coordinates import ANOTHER_PLACE_M, Unit, centre_of, project, unit_of
from netsim.readers.formats import TABLE_SUFFIXES, files_of, format_of
from netsim.readers.gpx import read_gpx
from netsim.readers.mahimahi import read_mahimahi
from netsim.readers.maps import GainTable, read_gains
from netsim.readers.names import merged, numbered, refuse_twins
from netsim.readers.ns2 import read_ns2
from netsim.readers.sabre import read_network
from netsim.readers.tables import NoHeaderError, Table
from netsim.readers.trace import Log, Trace, counted
from netsim.readers.unread import unread_settings
from netsim.runtime.opening import suffix_of
from netsim.scenario.files import File


@dataclass(frozen=True)
class SiteList:
    points: FloatArray
    """[site, 2]. Rows with the same position, such as a mast's sectors, are one site."""
    unit: Unit
    notes: tuple[str, ...]


def read_paths(file: File) -> tuple[Trace, FloatArray | None]:
    """Paths in metres, and the longitude and latitude of their origin if they were in degrees."""
    return _once(_paths, file)


def read_rates(file: File) -> Trace:
    return _once(_rates, file)


def read_sites(file: File, preferred: Unit) -> SiteList:
    return _once(_sites, file, preferred)


def read_map(file: File, preferred: Unit) -> GainTable:
    return _once(read_gains, file, preferred)


def _once[T](read: Callable[..., T], file: File, *more: Any) -> T:
    stamps = tuple((path, (stat := path.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path in files_of(file))
    return _cached(read, file.model_dump_json(), stamps, *more)  # type: ignore[no-any-return]


@functools.lru_cache(maxsize=4)
def _cached(read: Callable[..., Any], file: str, stamps: tuple[tuple[Any, ...], ...], *more: Any) -> Any:
    return read(File.model_validate_json(file), [stamp[0] for stamp in stamps], *more)


def _paths(file: File, paths: list[Path]) -> tuple[Trace, FloatArray | None]:
    parts, units = [], set()
    for path in paths:
        log = _positions(path, file)
        log = log.only(np.isfinite(log.values).all(axis=1) & np.isfinite(log.time_s))
        if len(log.user):
            units.add(unit_of(log.values, file.coordinates, log.unit, path))
        if "degrees" in units:
            log = log.only(np.abs(log.values).sum(axis=1) > 0)  # 0,0 is what a GPS logger writes before it has a fix
        if not len(log.user):
            raise InputError(f"{path} holds no positions")
        parts.append(log)
    trace = Trace.of(_joined(parts), file.max_gap_s)
    origin = centre_of(trace.values) if _one_unit(units, file) == "degrees" else None
    return (trace, None) if origin is None else (replace(trace, values=project(trace.values, origin)), origin)


def _positions(path: Path, file: File) -> Log:
    match format_of(path, file, ("table", "sumo", "gpx", "ns2", "bonnmotion"), "paths"):
        case "sumo" if suffix_of(path) in TABLE_SUFFIXES:
            return sumo.read_table(Table.find(path, lambda headers: bool({"id", *sumo.ID_HEADERS} & {*headers}), "id"))
        case "sumo":
            return sumo.read_xml(path)
        case "gpx":
            return read_gpx(path)
        case "ns2":
            return read_ns2(path)
        case "bonnmotion":
            return read_bonnmotion(path)
    with _or_else(path, "`format: sumo` for SUMO's XML, `format: gpx`, `format: ns2` or `format: bonnmotion`"):
        return logs.read_positions(path, file)


def _rates(file: File, paths: list[Path]) -> Trace:
    parts, cells = [], dict[str, int]()
    for path in paths:
        log = _link(path, file, cells)
        parts.append(log.only(np.isfinite(log.values[:, 0])))
        if not len(parts[-1].user):
            raise InputError(f"{path} holds no rates")
    distinct: dict[str, int] = {}
    number = np.append(numbered(pd.Series(merged(list(cells)), dtype=str), distinct), np.nan)
    refuse_twins(distinct, "cell", file.path)
    trace = Trace.of(_joined(parts), file.max_gap_s)
    # A row without a cell stays in the user's last one, and users who never name one share one.
    user = np.repeat(pd.factorize(pd.Series(trace.names))[0], np.diff(trace.first_row))
    cell = pd.Series(number[trace.values[:, 1].astype(np.int64)]).groupby(user).ffill().groupby(user).bfill()
    trace.values[:, 1] = pd.factorize(cell.fillna(-1))[0]
    return trace


def _link(path: Path, file: File, cells: dict[str, int]) -> Log:
    match format_of(path, file, ("table", "mahimahi", "sabre"), "rates"):
        case "mahimahi":
            return read_mahimahi(path)
        case "sabre":
            return read_network(path)
    with _or_else(path, "`format: mahimahi` or `format: sabre`"):
        return logs.read_rates(path, file, cells)


def _sites(file: File, paths: list[Path], preferred: Unit) -> SiteList:
    parts, units, notes = [], set(), list[str]()
    for path in paths:
        format_of(path, file, ("table",), "sites")
        table, columns = find_columns(path, file, [pairs(file.coordinates or preferred)])
        notes += unread_settings(table, columns.values(), file.path)
        rows = pd.concat(list(table.chunks(columns, optional=columns)))
        points, blank = rows.to_numpy(float), rows.isna().any(axis=1).to_numpy()
        if blank.all():
            raise InputError(f"{path} holds no positions")
        units.add(unit := unit_of(points[~blank], file.coordinates, PAIRS[tuple(columns)], path))
        zero = ~points.any(axis=1)
        others_m = np.hypot(*points[~blank & ~zero].T)
        # In metres, 0,0 is an ordinary place, unless all other sites are far from it, as on a national grid.
        unknown = blank | zero & (unit == "degrees" or (len(others_m) > 0 and others_m.min() > ANOTHER_PLACE_M))
        if unknown.all():
            raise InputError(f"{path} holds no positions")
        if unknown.any():
            left_out = f"{counted(int(unknown.sum()), 'row')} at 0,0 or with a blank"
            notes.append(f"{path.name}: left out {left_out}, from line {rows.index[unknown][0]} on.")
        parts.append(points[~unknown])
    points = pd.DataFrame(np.concatenate(parts)).drop_duplicates().to_numpy()
    return SiteList(points, _one_unit(units, file), tuple(notes))


def _one_unit(units: set[Unit], file: File) -> Unit:
    if len(units) > 1:
        raise InputError(f"some of {file.path} are in metres and some in degrees")
    return next(iter(units))


@contextmanager
def _or_else(path: Path, formats: str) -> Iterator[None]:
    try:
        yield
    except NoHeaderError as error:
        other = (
            "" if suffix_of(path) in (".csv", ".tsv", ".parquet", ".xlsx") else f" If it is no table, give {formats}."
        )
        raise InputError(f"{error} Without a header, `columns` takes numbers from 1.{other}") from None


def _joined(parts: list[Log]) -> Log:
    """A name in two files is one user, as when a long trace is split by the hour."""
    numbers: dict[str, int] = {}
    every = [name for part in parts for name in part.names]
    each_file = np.cumsum([len(part.names) for part in parts])[:-1]
    number = np.split(numbered(pd.Series(merged(every) if len(parts) > 1 else every), numbers), each_file)
    users = [own[part.user] for own, part in zip(number, parts, strict=True)]
    user = np.concatenate(users)
    time_s = np.concatenate([part.time_s for part in parts])
    unbroken = all(part.unbroken for part in parts)
    if len(numbers) < len(every) and len(parts) > 1:
        source = np.concatenate([part.user + first for part, first in zip(parts, [0, *each_file], strict=True)])
        drives = times.drives_beside_earlier(user, source, time_s, np.inf if unbroken else None)
        if len(rows := drives["row"][drives["shared_s"] > 0]):
            name = list(numbers)[user[rows.iloc[0]]]
            raise InputError(f"the user {name!r} is in two files at once. Are they of different runs?")
    # Users who are called after their files keep the folder only where it tells them apart.
    short = pd.Series([Path(name).name if Path(name).is_absolute() else name for name in numbers])
    return Log(
        short.mask(short.duplicated(keep=False), pd.Series(list(numbers))).tolist(),
        user,
        time_s,
        np.concatenate([part.values for part in parts]),
        unbroken=unbroken,
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )
