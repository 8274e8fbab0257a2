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
_COMPASS = "If they are clockwise from north, call the column compass_deg"
_SECTOR_DEG = 10.0  # rows that are closer may be one sector's carriers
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
    parts, units, file_notes = zip(*(_rows(path, file, preferred) for path in paths), strict=True)
    rows, notes = pd.concat(parts, ignore_index=True), [note for each in file_notes for note in each]
    rows["name"] = numbered(rows["site"], {}) if "site" in rows else -1
    place = rows.groupby(["x", "y", "tier"], sort=False).ngroup().to_numpy()
    places = rows.drop_duplicates(["x", "y", "tier"])
    if len(places) > _MOST_ROWS:
        raise InputError(f"{file.path} passes the limit of {_MOST_ROWS:,} positions")
    unit = one_unit(set(units), file.path)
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
    elif len(sites) > 1 and (least_m := _least_apart_m(points_m, places["tier"].to_numpy())) < _MAST_M:
        notes.append(f"{Path(file.path).name} has sites {least_m:.2g} m apart. If they are one mast: {_CURE}")
    rows["site"] = site[place]
    antennas = _antennas(rows)
    if (sites["tier"] == 1).all():
        notes.append(f"{Path(file.path).name}: every site has the tier 1, and so is a small cell. A macro cell's is 0.")
    return SiteList(
        points=sites[["x", "y"]].to_numpy(),
        unit=unit,
        height_m=rows.groupby("site")["height_m"].mean().to_numpy(),
        tier=sites["tier"].to_numpy(np.int64),
        site=antennas["site"].to_numpy(),
        power_w=antennas["power_w"].to_numpy(),
        bearing_deg=antennas["bearing_deg"].to_numpy(),
        notes=tuple(dict.fromkeys(notes)),
    )


def _rows(path: Path, file: File, preferred: Unit) -> tuple[pd.DataFrame, Unit, list[str]]:
    """Those that have a position, with their unit and the file's notes."""
    format_of(path, file, ("table",), "sites")
    optional = ["site", *site_settings.COLUMNS]
    table, columns = find_columns(path, file, [pairs(file.coordinates or preferred)], optional)
    notes = list(unread_settings(table, columns.values(), file.path))
    rows = pd.concat(list(table.chunks(columns, texts=["site", "tier"], optional=columns)))
    pair = tuple(columns)[:2]
    points = rows[list(pair)].to_numpy(float)
    if (blank := np.isnan(points).any(axis=1)).all():
        raise InputError(f"{path} holds no positions")
    unit = unit_of(points[~blank], file.coordinates, PAIRS[pair], path)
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
    by_compass = unit == "degrees" or "easting" in columns[pair[0]]
    if "azimuth_deg" in rows:
        way = "clockwise from north" if by_compass else f"anticlockwise from the x axis. {_COMPASS}"
        notes.append(f"{Path(file.path).name}: each azimuth is a cell that faces so many degrees {way}.")
    found = site_settings.read(table, rows, by_compass).join(rows.filter(["site"]))
    return found.assign(x=points[:, 0], y=points[:, 1], file=str(path), line=rows.index), unit, notes


def _least_apart_m(points_m: FloatArray, tier: IntArray) -> float:
    """Of two sites of one tier."""
    apart_m = np.column_stack([points_m, 1e9 * tier])
    return float(KDTree(apart_m).query(apart_m, k=2)[0][:, 1].min())


def _antennas(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each site and bearing. A list may have one for each carrier too."""
    powers = rows.groupby(["site", "bearing_deg"], sort=False, dropna=False)["power_w"]
    bearings = rows.sort_values("bearing_deg").groupby("site")["bearing_deg"]
    turn_deg = bearings.diff().fillna(bearings.transform("min") + 360 - bearings.transform("max")).sort_index()
    faults = {
        "another row gives the same cell a lower power": powers.transform("min") < rows["power_w"],
        "another row of its site faces nearly the same way": (turn_deg > 0) & (turn_deg < _SECTOR_DEG),
        "it has no azimuth, and other rows of its site have": rows["bearing_deg"].isna() & turn_deg.notna(),
    }
    for text, is_wrong in faults.items():
        if is_wrong.any():
            file, line = rows[is_wrong].iloc[0][["file", "line"]]
            raise InputError(f"{file}, line {line}: {text}. All cells share one band, so keep one row for each cell.")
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
