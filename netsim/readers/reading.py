"""The kinds of real input. Each file is read once, however many points and trials use it."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netsim.arrays import FloatArray
from netsim.errors import InputError
from netsim.readers import logs, packets, sumo, times
from netsim.readers.bonnmotion import read_bonnmotion
from netsim.readers.coordinates import Unit, centre_of, one_unit, project, unit_of
from netsim.readers.formats import TABLE_SUFFIXES, files_of, format_of
from netsim.readers.gpx import read_gpx
from netsim.readers.mahimahi import read_mahimahi
from netsim.readers.maps import GainTable, read_levels
from netsim.readers.names import distinct, merged, numbered
from netsim.readers.ns2 import read_ns2
from netsim.readers.sabre import read_network
from netsim.readers.tables import NoHeaderError, Table
from netsim.readers.trace import Log, Trace
from netsim.runtime.opening import suffix_of
from netsim.scenario.files import File, MapFile

if TYPE_CHECKING:
    from netsim.readers.sites import SiteList


def read_paths(file: File) -> tuple[Trace, FloatArray | None]:
    """Paths in metres, and the longitude and latitude of their origin if they were in degrees."""
    return _once(_paths, file)


def read_rates(file: File, with_columns: bool = False) -> Trace:
    return _once(_rates, file, with_columns)


def read_sites(file: File, preferred: Unit) -> SiteList:
    from netsim.readers import sites  # it loads parts of SciPy that other files don't need

    return _once(sites.read_sites, file, preferred)


def read_map(file: MapFile, preferred: Unit) -> GainTable:
    return _once(read_levels, file, preferred)


def read_packets(file: File) -> packets.PacketTrace:
    return _once(packets.read_packets, file)


def _once[T](read: Callable[..., T], file: File, *more: Any) -> T:
    stamps = tuple(
        (path, (stat := path.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path in files_of(file.path)
    )
    return _cached(read, type(file), file.model_dump_json(), stamps, *more)  # type: ignore[no-any-return]


@functools.lru_cache(maxsize=8)
def _cached(
    read: Callable[..., Any], form: type[File], file: str, stamps: tuple[tuple[Any, ...], ...], *more: Any
) -> Any:
    return read(form.model_validate_json(file), [stamp[0] for stamp in stamps], *more)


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
    origin = centre_of(trace.values) if one_unit(units, file.path) == "degrees" else None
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


def _rates(file: File, paths: list[Path], with_columns: bool) -> Trace:
    parts, cells = [], dict[str, int]()
    for path in paths:
        log = _link(path, file, cells, with_columns)
        parts.append(log.only(np.isfinite(log.values[:, 0])))
        if not len(parts[-1].user):
            raise InputError(f"{path} holds no rates")
    number = np.append(distinct(list(cells), "cell", file.path)[0], np.nan)
    trace = Trace.of(_joined(parts), file.max_gap_s)
    # A row without a cell stays in the user's last one, and users who never name one share one.
    user = np.repeat(pd.factorize(pd.Series(trace.names))[0], np.diff(trace.first_row))
    cell = pd.Series(number[trace.values[:, 1].astype(np.int64)]).groupby(user).ffill().groupby(user).bfill()
    trace.values[:, 1] = pd.factorize(cell.fillna(-1))[0]
    return trace


def _link(path: Path, file: File, cells: dict[str, int], with_columns: bool) -> Log:
    match format_of(path, file, ("table", "mahimahi", "sabre"), "rates"):
        case "mahimahi":
            return read_mahimahi(path)
        case "sabre":
            return read_network(path)
    with _or_else(path, "`format: mahimahi` or `format: sabre`"):
        return logs.read_rates(path, file, cells, with_columns)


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
        columns={
            name: np.concatenate([part.columns.get(name, np.full(len(part.user), np.nan)) for part in parts])
            for name in dict.fromkeys(name for part in parts for name in part.columns)
        },
    )
