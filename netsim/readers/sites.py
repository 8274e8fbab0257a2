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
from netsim.readers import site_settings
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
    """What the list leaves out is NaN."""

    points: FloatArray
    """[site, 2]"""
    unit: Unit
    height_m: FloatArray
    tier: IntArray
    """[site]"""
    site: IntArray
    power_w: FloatArray
    bearing_deg: FloatArray
    """[antenna], site by site. A bearing is anticlockwise from the x axis."""
    notes: tuple[str, ...]


def read_sites(file: File, paths: list[Path], preferred: Unit) -> SiteList:
    units, notes, names = set[Unit](), list[str](), dict[str, int]()
    rows = pd.concat([_rows(path, file, preferred, units, notes, names) for path in paths], ignore_index=True)
    place = rows.groupby(["x", "y", "tier"], sort=False).ngroup().to_numpy()
    places = rows.drop_duplicates(["x", "y", "tier"])
    if len(places) > _MOST_ROWS:
        raise InputError(f"{file.path} passes the limit of {_MOST_ROWS:,} positions")
    unit = one_unit(units, file.path)
    points = places[["x", "y"]].to_numpy()
    points_m = points if unit == "metres" else project(points, centre_of(points))
    first = np.arange(len(places))
    for own in places.groupby("tier").indices.values():  # a small cell may stand at the foot of a mast
        first[own] = own[_sites(file, points_m[own], places["name"].to_numpy()[own])]
    site = pd.factorize(first)[0]
    sites = places[["x", "y", "tier"]].groupby(site).mean()
    if len(sites) < len(places):
        joined = f"its {len(places):,} positions are {counted(len(sites), 'site')}"
        notes.append(f"{Path(file.path).name}: {joined}, as a mast's antennas count as one. If they are not: {_CURE}")
    elif len(sites) > 1 and (least_m := KDTree(points_m).query(points_m, k=2)[0][:, 1].min()) < _MAST_M:
        notes.append(f"{Path(file.path).name} has sites {least_m:.2g} m apart. If they are one mast: {_CURE}")
    rows["site"] = site[place]
    antennas = _antennas(rows)
    by_site = rows.groupby("site")["height_m"].mean().to_numpy(), sites["tier"].to_numpy(np.int64)
    by_antenna = (antennas[name].to_numpy() for name in ("site", "power_w", "bearing_deg"))
    return SiteList(sites[["x", "y"]].to_numpy(), unit, *by_site, *by_antenna, tuple(dict.fromkeys(notes)))  # type: ignore[call-arg]


def _rows(
    path: Path, file: File, preferred: Unit, units: set[Unit], notes: list[str], names: dict[str, int]
) -> pd.DataFrame:
    """Those that have a position. It adds to the last three arguments, which all files of a pattern share."""
    format_of(path, file, ("table",), "sites")
    optional = ["site", *site_settings.COLUMNS]
    table, columns = find_columns(path, file, [pairs(file.coordinates or preferred)], optional)
    notes += unread_settings(table, columns.values(), file.path)
    rows = pd.concat(list(table.chunks(columns, texts=["site", "tier"], optional=columns)))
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
    rows, points = rows[~unknown], points[~unknown]
    by_compass = unit == "degrees" or columns[pair[0]] == "easting"
    if "azimuth_deg" in rows:
        way = "clockwise from north" if by_compass else "anticlockwise from the x axis"
        notes.append(f"{Path(file.path).name}: each azimuth is a cell that faces so many degrees {way}.")
    name = numbered(rows["site"], names) if "site" in rows else -1
    found = site_settings.read(table, rows, by_compass)
    return found.assign(x=points[:, 0], y=points[:, 1], name=name, file=str(path), line=rows.index)


def _antennas(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each site and bearing. A list may have one for each carrier too."""
    powers = rows.groupby(["site", "bearing_deg"], sort=False, dropna=False)["power_w"]
    if len(other := rows[powers.transform("min") < rows["power_w"]]):
        cure = "Keep one row for each cell, or give each an azimuth_deg or a site of its own."
        file, line = other.iloc[0][["file", "line"]]
        raise InputError(f"{file}, line {line}: another row gives the same cell a lower power. {cure}")
    return powers.min().reset_index().sort_values("site", kind="stable")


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
