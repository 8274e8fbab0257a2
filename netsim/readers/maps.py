"""Radio maps: each cell's gain at some points, from a ray tracer or a survey."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from netsim.arrays import FloatArray, IntArray
from netsim.errors import InputError
from netsim.readers.columns import PAIRS, find_columns, pairs
from netsim.readers.coordinates import Unit, unit_of
from netsim.readers.formats import format_of
from netsim.readers.names import merged, refuse_twins
from netsim.readers.trace import counted
from netsim.readers.unread import unread_settings
from netsim.scenario.files import File

MAX_ROWS = 20_000_000


@dataclass(frozen=True)
class GainTable:
    points: FloatArray
    """[point, 2]"""
    unit: Unit
    names: list[str]
    """[cell], with numbers in the order of their values."""
    point: IntArray
    cell: IntArray
    gain_db: FloatArray
    """These are [row], with one row for each point and cell that has a gain."""
    notes: tuple[str, ...]


def read_gains(file: File, paths: list[Path], preferred: Unit) -> GainTable:
    parts, units, count = [], set[Unit](), 0
    notes: tuple[str, ...] = ()
    for path in paths:
        format_of(path, file, ("table",), "a map")
        table, columns = find_columns(path, file, [pairs(file.coordinates or preferred), [("cell",)], [("gain_db",)]])
        notes += unread_settings(table, columns.values(), file.path)
        chunks = []
        for chunk in table.chunks(columns, texts=["cell"], optional=["gain_db"]):
            if (count := count + len(chunk)) > MAX_ROWS:
                raise InputError(f"{file.path} passes the limit of {MAX_ROWS:,} rows. Leave out the weakest gains.")
            chunks.append(chunk)
        rows = pd.concat(chunks)
        pair = tuple(columns)[:2]
        if (rows["gain_db"] > 0).sum() > (rows["gain_db"] <= 0).sum():
            text = "most gains are above 0 dB. A loss of 90 dB is a gain_db of -90"
            raise table.fault((rows["gain_db"] > 0).idxmax(), text)
        units.add(unit_of(rows[list(pair)].to_numpy(float), file.coordinates, PAIRS[pair], path))
        parts.append(rows.rename(columns=dict(zip(pair, "xy", strict=True))))
    if len(units) > 1:
        raise InputError(f"some of {file.path} are in metres and some in degrees")
    rows = pd.concat(parts)
    codes, spelt = pd.factorize(rows["cell"])
    alike = merged(spelt.tolist())
    names = sorted(set(alike), key=_natural)
    refuse_twins(names, "cell", file.path)
    places, point = np.unique(rows["x"].to_numpy(float) + 1j * rows["y"].to_numpy(float), return_inverse=True)
    known = rows["gain_db"].notna().to_numpy()
    if not known.any():
        raise InputError(f"{file.path} holds no gains")
    key = (point * len(names) + pd.Index(names).get_indexer(alike)[codes])[known]
    keys, row = np.unique(key, return_inverse=True)
    gain_db = np.bincount(row, rows["gain_db"].to_numpy(float)[known]) / np.bincount(row)
    repeats = f"{counted(len(key) - len(keys), 'row')} of the map repeat a point and cell, which has their mean in dB."
    notes += (repeats,) * (len(keys) < len(key))
    points = np.column_stack([places.real, places.imag])
    return GainTable(points, units.pop(), names, keys // len(names), keys % len(names), gain_db.astype(float), notes)


def _natural(name: str) -> tuple[list[str], str]:
    """So that cell 2 comes before cell 10."""
    return [part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", name)], name
