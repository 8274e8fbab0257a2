"""Lists of sites, which often have a row for each sector or carrier."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from netsim.arrays import FloatArray, IntArray
from netsim.errors import InputError
from netsim.readers.columns import PAIRS, find_columns, pairs
from netsim.readers.coordinates import ANOTHER_PLACE_M, Unit, centre_of, one_unit, project, unit_of
from netsim.readers.formats import format_of
from netsim.readers.names import numbered
from netsim.readers.trace import counted
from netsim.readers.unread import unread_settings
from netsim.scenario.files import File

_MAST_M = 10.0  # TR 38.901's path losses start at this distance, so closer antennas are in one place
_MAST_WIDTH_M = 12.0
_ROOF_M = 50.0
_CURE = "Name each row's site in a column `site`, or in one that columns: {site: HEADER} names."
_MOST_ROWS = 200_000


@dataclass(frozen=True)
class SiteList:
    points: FloatArray
    """[site, 2]"""
    unit: Unit
    notes: tuple[str, ...]


def read_sites(file: File, paths: list[Path], preferred: Unit) -> SiteList:
    parts, units, notes, names = [], set[Unit](), list[str](), dict[str, int]()
    for path in paths:
        format_of(path, file, ("table",), "sites")
        table, columns = find_columns(path, file, [pairs(file.coordinates or preferred)], ["site"])
        notes += unread_settings(table, columns.values(), file.path)
        rows = pd.concat(list(table.chunks(columns, texts=["site"], optional=columns)))
        pair = tuple(columns)[:2]
        points = rows[list(pair)].to_numpy(float)
        if (blank := np.isnan(points).any(axis=1)).all():
            raise InputError(f"{path} holds no positions")
        units.add(unit := unit_of(points[~blank], file.coordinates, PAIRS[pair], path))
        zero = ~points.any(axis=1)
        others_m = np.hypot(*points[~blank & ~zero].T)
        # In metres, 0,0 is an ordinary place, unless all other sites are far from it, as on a national grid.
        unknown = blank | zero & (unit == "degrees" or (len(others_m) > 0 and others_m.min() > ANOTHER_PLACE_M))
        if unknown.all():
            raise InputError(f"{path} holds no positions")
        if unknown.any():
            left_out = f"{counted(int(unknown.sum()), 'row')} at 0,0 or with a blank"
            notes.append(f"{path.name}: left out {left_out}, from line {rows.index[unknown][0]} on.")
        name = numbered(rows["site"], names) if "site" in rows else -1
        parts.append(pd.DataFrame(points, columns=["x", "y"]).assign(name=name)[~unknown])
    rows = pd.concat(parts).drop_duplicates(["x", "y"])
    if len(rows) > _MOST_ROWS:
        raise InputError(f"{file.path} passes the limit of {_MOST_ROWS:,} positions")
    unit = one_unit(units, file.path)
    points = rows[["x", "y"]].to_numpy()
    points_m = points if unit == "metres" else project(points, centre_of(points))
    site = _sites(file, points_m, rows["name"].to_numpy())
    points = rows[["x", "y"]].groupby(site, sort=False).mean().to_numpy()
    if len(points) < len(rows):
        joined = f"its {len(rows):,} positions are {counted(len(points), 'site')}"
        notes.append(f"{Path(file.path).name}: {joined}, as a mast's antennas count as one. If they are not: {_CURE}")
    elif len(points) > 1 and (least_m := KDTree(points_m).query(points_m, k=2)[0][:, 1].min()) < _MAST_M:
        notes.append(f"{Path(file.path).name} has sites {least_m:.2g} m apart. If they are one mast: {_CURE}")
    return SiteList(points, unit, tuple(notes))


def _sites(file: File, points_m: FloatArray, name: IntArray) -> IntArray:
    """[row]: a number for its site. `name` is the number of its name, or -1."""
    links = KDTree(points_m).query_pairs(0.999 * _MAST_M, output_type="ndarray")
    close = connected_components(coo_array((np.ones(len(links)), links.T), shape=(len(name),) * 2), directed=False)[1]
    # A long chain of close rows is a dense network, and no mast.
    by_place = _first_of_group(points_m, np.where(name < 0, close, -1), _MAST_WIDTH_M)
    site = np.where(name < 0, by_place, _first_of_group(points_m, name, _ROOF_M))
    if not site.any() and (name < 0).sum() > 1:
        raise InputError(
            f"the rows of {file.path} are only metres apart, and may be one mast's antennas or several sites. {_CURE}"
        )
    return site


def _first_of_group(points_m: FloatArray, group: IntArray, width_m: float) -> IntArray:
    """[row]: the first row of its group. A row without one (-1), or in a wider one, stands for itself."""
    row = np.arange(len(group))
    groups = pd.DataFrame(points_m).assign(row=row).groupby(group)
    least, most = groups.transform("min"), groups.transform("max")
    is_narrow = np.hypot(most[0] - least[0], most[1] - least[1]) <= width_m
    return np.where(is_narrow & (group >= 0), least["row"], row)
