"""Where the cells are."""

from dataclasses import replace

import numpy as np

from netsim.arrays import FloatArray, ragged
from netsim.errors import InputError, blaming
from netsim.readers.coordinates import Unit, centre_of, project
from netsim.scenario.downlink import MAX_CELLS, Cells
from netsim.scenario.small_cells import Small
from netsim.world.network.cells import MACRO, CellTable

REACH_RADII = 4
"""Users whose movement is drawn keep about this near to a listed site."""
_FIRST_BEARING_DEG = 30.0


def place_cells(cells: Cells, paths_m: FloatArray | None, origin: FloatArray | None, notes: list[str]) -> CellTable:
    """All but those that are dropped. `paths_m` are a trace's positions, and `origin` their place on Earth, if any."""
    if cells.positions:
        with blaming("downlink.cells.positions"):
            return _in_sectors(_listed(cells, paths_m is not None, origin, notes), cells.sectors)
    assert cells.count
    if cells.layout == "hex":
        centre = 0.0 if paths_m is None else (paths_m.min(axis=0) + paths_m.max(axis=0)) / 2
        sites_m = hexagonal(cells.count) * 2 * cells.radius_m + centre
    elif origin is None:
        sites_m = np.column_stack([(2 * np.arange(cells.count) + 1) * cells.radius_m, np.zeros(cells.count)])
    else:
        text = "paths in degrees need cells.positions in degrees, or `layout: hex`, which is centred on them"
        raise InputError(text, "downlink.users.trajectories")
    return _in_sectors(CellTable.alike(sites_m, cells.power_w, cells.count), cells.sectors)


def _in_sectors(table: CellTable, sectors: int) -> CellTable:
    """A macro site with one antenna gets so many, evenly round from that one's bearing."""
    is_split = (np.bincount(table.site)[table.site] == 1) & (table.tier == MACRO) & (sectors > 1)
    row, sector = ragged(np.where(is_split, sectors, 1))
    if len(row) > MAX_CELLS:
        raise InputError(f"its {len(row):,} cells are more than the limit of {MAX_CELLS:,}")
    first_deg = np.where(is_split & np.isnan(table.bearing_deg), _FIRST_BEARING_DEG, table.bearing_deg)
    bearing_deg = (first_deg[row] + sector * 360 / sectors) % 360
    return replace(
        table, site=table.site[row], tier=table.tier[row], power_w=table.power_w[row], bearing_deg=bearing_deg
    )


def hexagonal(count: int) -> FloatArray:
    """The points of a hexagonal lattice of spacing 1 that are nearest its centre, from the inside out."""
    reach = int(np.sqrt(count)) + 1
    i, j = np.indices((2 * reach + 1,) * 2).reshape(2, -1) - reach
    points = np.column_stack([i + j / 2, j * np.sqrt(3) / 2])
    angle = np.arctan2(points[:, 1], points[:, 0]) % (2 * np.pi)
    # Within a ring, opposite points come in pairs, so that a ring that isn't full stays centred.
    nearest: FloatArray = points[
        np.lexsort((angle, np.round(angle % np.pi, 9) % round(np.pi, 9), i * i + i * j + j * j))[:count]
    ]
    return nearest


def districts(sites_m: FloatArray, radius_m: float) -> list[FloatArray]:
    """The sites in groups, so that the rectangle around each, widened by the radius, has no land far from a site."""
    from scipy.spatial import KDTree

    index = KDTree(sites_m)
    reach_m = REACH_RADII * radius_m
    grid = np.indices((33, 33)).reshape(2, -1).T / 32
    found = []
    left = [sites_m]
    while left:
        group = left.pop()
        corner_m, size_m = group.min(axis=0) - radius_m, np.ptp(group, axis=0) + 2 * radius_m
        few = size_m.prod() > len(group) * np.pi * reach_m**2
        if len(group) == 1 or (not few and index.query(corner_m + grid * size_m)[0].max() <= reach_m):
            found.append(group)
            continue
        # Cut the longer side at a wide gap, and near the middle if all gaps are alike.
        group = group[np.argsort(group[:, size_m.argmax()], kind="stable")]
        before = np.arange(1, len(group))
        cut = 1 + (np.diff(group[:, size_m.argmax()]) * np.minimum(before, before[::-1])).argmax()
        left += [group[cut:], group[:cut]]
    return found


def _listed(cells: Cells, traced: bool, origin: FloatArray | None, notes: list[str]) -> CellTable:
    from netsim.readers.reading import read_sites

    assert cells.positions
    wanted: Unit = "metres" if origin is None else "degrees"
    listed = read_sites(cells.positions, wanted)
    sites, unit = listed.points, listed.unit
    notes.extend(listed.notes)
    if traced and unit != wanted:
        raise InputError(f"the sites are in {unit} and the paths in {wanted}. Give both in metres, or both in degrees.")
    sites_m = sites if unit == "metres" else project(sites, centre_of(sites) if origin is None else origin)
    tier = listed.tier[listed.site]
    usual_w = np.array([cells.power_w, (cells.small or Small()).power_w])[tier]
    power_w = np.where(np.isnan(listed.power_w), usual_w, listed.power_w)
    return CellTable(sites_m, listed.height_m, listed.site, tier, power_w, listed.bearing_deg)
