"""Radio maps: each cell's gain at some points, from a ray tracer or a survey."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from netsim.arrays import FloatArray, IntArray
from netsim.errors import InputError
from netsim.readers.arrays import arranged, is_array, read_array
from netsim.readers.columns import GAINS, PAIRS, find_columns, pairs, renaming
from netsim.readers.coordinates import Unit, one_unit, unit_of
from netsim.readers.formats import format_of
from netsim.readers.names import distinct
from netsim.readers.tables import Table
from netsim.readers.unread import unread_settings
from netsim.scenario.files import MapFile

MAX_ROWS = 20_000_000
_NO_SIGNAL_DB = -200  # programs write such numbers, or -300 or -999, where they found no path
_AXES = ("cell", "y", "x")
_ARRAY_KEYS = ("tile_m", "origin_m", "axes", "variable")


@dataclass(frozen=True)
class GainTable:
    points: FloatArray
    """[point, 2], in order of x and then y."""
    unit: Unit
    names: list[str]
    """[cell], with numbers in the order of their values."""
    point: IntArray
    cell: IntArray
    level_db: FloatArray
    """These are [row], with a row for each signal that is heard."""
    is_received: bool = False
    """Whether the levels are powers in dBm. If not, they are gains."""
    notes: tuple[str, ...] = ()


def read_levels(file: MapFile, paths: list[Path], preferred: Unit) -> GainTable:
    found = _from_arrays(file, paths) if all(map(is_array, paths)) else _from_tables(file, paths, preferred)
    if not len(found.level_db):
        raise InputError(f"{file.path} holds no gains")
    return found


def _from_tables(file: MapFile, paths: list[Path], preferred: Unit) -> GainTable:
    if given := [key for key in _ARRAY_KEYS if getattr(file, key)]:
        raise InputError(f"{given[0]} is for an array, and {file.path} is a table")
    parts, units, kinds, count = [], set[Unit](), set(), 0
    notes: tuple[str, ...] = ()
    for path in paths:
        format_of(path, file, ("table",), "a map")
        choices = [pairs(file.coordinates or preferred), [("cell",)], [(name,) for name in GAINS]]
        table, columns = find_columns(path, file, choices)
        x, y, _, name = columns
        notes += unread_settings(table, columns.values(), file.path)
        chunks = []
        for chunk in table.chunks(columns, texts=["cell"], optional=[name]):
            _check_size(file, count := count + len(chunk))
            chunks.append(chunk)
        rows = pd.concat(chunks)
        _check_levels(table, name, table.title_of(columns[name]), rows[name].dropna())
        units.add(unit_of(rows[[x, y]].to_numpy(float), file.coordinates, PAIRS[x, y], path))
        kinds.add(name == "rx_dbm")
        level_db = _decibels(rows[name].to_numpy(float)) if name == "gain" else rows[name]
        parts.append(pd.DataFrame({"place": rows[x] + 1j * rows[y], "cell": rows["cell"], "level_db": level_db}))
    if len(kinds) > 1:
        raise InputError(f"some of {file.path} hold gains and some received powers")
    rows = pd.concat(parts)
    codes, spelt = pd.factorize(rows["cell"])
    number, alike = distinct(spelt.tolist(), "cell", file.path)
    names = sorted(alike, key=_natural)
    cell = pd.Index(names).get_indexer(alike)[number[codes]]
    places, point = np.unique(rows["place"], return_inverse=True)
    points = np.column_stack([places.real, places.imag])
    level_db = rows["level_db"].to_numpy(float)
    heard = level_db > _NO_SIGNAL_DB
    unit = one_unit(units, file.path)
    return GainTable(points, unit, names, point[heard], cell[heard], level_db[heard], kinds.pop(), notes)


def _check_levels(table: Table, name: str, title: str, values: pd.Series) -> None:
    """Refuse numbers that are in another unit than that of the column `name`, or that no path has."""

    def refuse(bad: pd.Series, text: str) -> None:
        if bad.any():
            raise table.fault(bad.idxmax(), f"{title} is {values[bad.idxmax()]:g}. {text}")

    if name == "gain":
        cure = f"For decibels write {renaming('gain_db', title)}, or rx_dbm for powers."
        refuse(values < 0, f"A ratio is never negative. {cure}")
        refuse(values >= 1, "A gain is a ratio of powers below 1: a loss of 90 dB is 1e-9.")
        return
    if values.between(0, 1, inclusive="left").all():
        cure = f"For ratios write {renaming('gain', title)}, and convert watts to rx_dbm."
        refuse(values > 0, f"Those are no decibels. {cure}")
    blank = "Where there is no signal, leave it blank."
    if name == "gain_db":
        refuse(values >= 0, f"No path has a gain of 0 dB, or above 0 dB: a loss of 90 dB is a gain_db of -90. {blank}")
    elif not values.between(-10, 0, inclusive="left").any():  # beside a mast, a power may well pass 0 dBm
        refuse(values >= 0, f"No other power is near that. {blank}")


def _from_arrays(file: MapFile, paths: list[Path]) -> GainTable:
    """With several files, their cells follow each other in the order of the files' names."""
    if not (file.tile_m and file.origin_m):
        raise InputError(
            f"{file.path} is an array, so say how wide a tile is and where the first has its centre: "
            "{path: ..., tile_m: 10, origin_m: [0, 0]}."
        )
    if file.columns or file.format or file.coordinates == "degrees":
        raise InputError(f"{file.path} is an array in metres, and has no use for columns, format or coordinates")
    arrays = [_ratios(path, file) for path in sorted(paths, key=lambda path: _natural(str(path)))]
    if len({each.shape[1:] for each in arrays}) > 1:
        raise InputError(f"the arrays of {file.path} differ in their numbers of tiles")
    gain = np.concatenate(arrays)
    cells, rows, columns = gain.shape
    heard = gain > 10 ** (_NO_SIGNAL_DB / 10)
    _check_size(file, max(int(heard.sum()), rows * columns))
    cell, y, x = np.nonzero(heard)
    points = np.indices((columns, rows)).reshape(2, -1).T * file.tile_m + file.origin_m
    names = [str(each) for each in range(cells)]
    return GainTable(points, "metres", names, x * rows + y, cell, _decibels(gain[heard].astype(float)))


def _ratios(path: Path, file: MapFile) -> NDArray[Any]:
    """[cell, y, x]"""
    stored = read_array(path, file.variable)
    gain = arranged(path, stored, file.axes or _AXES[-max(stored.ndim, 2) :], _AXES)
    if np.iscomplexobj(gain):
        raise InputError(f"{path} holds complex numbers, and a gain is |h|²")
    if (bad := (gain < 0) | (gain >= 1)).any():
        text = "should hold ratios of power, from 0 up to 1. A loss of 90 dB is 1e-9"
        raise InputError(f"{path} holds {gain[bad][0]:g}, and {text}")
    if not file.axes and stored.ndim == 3 and _may_have_cells_last(gain):
        raise InputError(
            f"{path} has the shape {gain.shape}, in which the cells may be first or last. Say which, as in "
            "{path: ..., axes: [cell, y, x]} or axes: [y, x, cell]."
        )
    return gain


def _may_have_cells_last(gain: NDArray[Any]) -> bool:
    """Cells differ more from each other than neighbouring tiles do, though a few may be alike by chance."""
    if len(gain) < 8 and gain.shape[2] >= min(gain.shape[:2]):
        return False
    level_db = np.fmax(_decibels(gain), _NO_SIGNAL_DB)
    return gain.shape[2] == 1 or bool(np.abs(np.diff(level_db)).mean() > np.abs(np.diff(level_db, axis=0)).mean())


def _decibels(ratio: FloatArray) -> FloatArray:
    with np.errstate(divide="ignore"):
        return 10 * np.log10(ratio)


def _check_size(file: MapFile, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{file.path} passes the limit of {MAX_ROWS:,} rows. Leave out the weakest gains.")


def _natural(name: str) -> tuple[list[str], str]:
    """So that cell 2 comes before cell 10."""
    return [part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", name)], name
