"""Gains from a user's map, in place of sites and path loss."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.errors import InputError
from netsim.link.shannon import from_db
from netsim.readers.coordinates import Unit, centre_of, project
from netsim.readers.trace import counted
from netsim.runtime.storage import bytes_digest
from netsim.scenario.downlink import MAX_CELLS, Downlink
from netsim.world.channel import grid, path_loss, shadowing
from netsim.world.channel.gains import Gains, Radio
from netsim.world.channel.indoors import through_cars
from netsim.world.movement.moments import Moments
from netsim.world.network.cells import CellTable, over_noise_db

_NEAR_CELLS = 32
_REACH_SPACINGS = 3  # leaves 0.2% of the land between points that are scattered at random


class Mapped(Radio):
    """A position has the gains of the nearest point. Beyond a point's own tile of a grid, or its reach, it has none."""

    def __init__(self, config: Downlink, traced: bool, origin: FloatArray | None, notes: list[str]) -> None:
        from scipy.spatial import KDTree

        from netsim.readers.reading import read_map

        assert config.channel.map
        wanted: Unit = "metres" if origin is None else "degrees"
        table = read_map(config.channel.map, wanted)
        self.channel = config.channel
        if traced and table.unit != wanted:
            raise InputError(
                f"it is in {table.unit} and the paths in {wanted}. Give both in metres, or both in degrees."
            )
        if len(table.names) > MAX_CELLS:
            raise InputError(f"{len(table.names):,} cells are more than the limit of {MAX_CELLS:,}")
        points_m = table.points
        if table.unit == "degrees":
            points_m = project(points_m, centre_of(points_m) if origin is None else origin)
        self.names = table.names
        self.is_received = table.is_received
        gain_db = table.level_db - 10 * np.log10(1000 * config.cells.power_w) * table.is_received
        if gain_db.max() >= 0:
            raise InputError(f"it has a power of {table.level_db.max():g} dBm, and cells.power_w sends no more")
        notes += table.notes
        self.tile_m: FloatArray | None = None
        """[side, 2]: a tile's sides as vectors, if the points are on a grid."""
        point = self._place(points_m, table.point, table.cell, notes)
        self._index = KDTree(self.points_m)
        self.reach_m = self._reach_m()
        """How far from a point its gains can hold."""
        point, cell, gain_db = _averaged(point, table.cell, gain_db, notes)
        sites_m = np.tile(self.points_m[0], (len(self.names), 1))
        rising = np.argsort(gain_db, kind="stable")
        sites_m[cell[rising]] = self.points_m[point[rising]]  # each cell's best point stands for its site
        self.cells = CellTable.alike(sites_m, config.cells.power_w, len(sites_m))
        self.power_over_noise_db = over_noise_db(config, self.cells.power_w)
        self._at_points = self._ranked(point, cell, gain_db)
        held = self.points_m, *self._at_points[:3], np.array(self.reach_m)
        self.digest = bytes_digest(b"".join(each.tobytes() for each in held))
        if self.names != [str(cell) for cell in range(len(self.cells))]:
            notes.append(f"The map's cells are numbered from 0 in the order of their names, from {self.names[0]!r} on.")
        if (antennas := config.cells.antennas) > 1:
            notes.append(f"A map includes its antennas' gain. That of cells.antennas: {antennas} comes on top.")

    def drawn(self, at: Moments, x_m: FloatArray, y_m: FloatArray) -> Gains:
        gains = through_cars(self.typical(x_m, y_m), self.channel, at)
        if not (given := self.channel.shadowing):
            return gains
        sd_db, decorrelation_m = path_loss.shadowing("map", given, gains.gain_db, np.nan)
        shadow_db = sd_db * shadowing.markov(at, gains.cell, (x_m, y_m), decorrelation_m, len(self.cells))
        wander_db = shadowing.wander_db(sd_db, (x_m, y_m), decorrelation_m)
        return gains._replace(gain_db=gains.gain_db - shadow_db, wander_db=wander_db)

    def typical(self, x_m: FloatArray, y_m: FloatArray) -> Gains:
        place_m = np.column_stack([x_m, y_m])
        distance_m, point = self._index.query(place_m)
        covered = distance_m <= self.reach_m
        if self.tile_m is not None:
            # Points that are a little off the grid leave cracks, so a tile next to the point's is looked for too.
            step_m = grid.to_own_tile_m(place_m - self.points_m[point], self.tile_m)
            beyond = covered & step_m.any(axis=1)
            centre_m = self.points_m[point[beyond]] + step_m[beyond]
            covered[beyond] = self._index.query(centre_m)[0] < 0.6 * np.hypot(*self.tile_m.T).min()
        gain_db, cell, far = (each[point] for each in self._at_points[:3])
        return Gains(np.where(covered[:, None], gain_db, -np.inf), cell, far * covered)

    def distance_m(self, x_m: FloatArray, y_m: FloatArray) -> FloatArray:
        return np.asarray(self._index.query(np.column_stack([x_m, y_m]))[0])

    @property
    def area_m(self) -> tuple[FloatArray, FloatArray]:
        """The corner and the sides of the rectangle around it."""
        margin_m = 0.0 if self.tile_m is None else np.abs(self.tile_m).sum(axis=0)
        return self.points_m.min(axis=0) - margin_m / 2, np.maximum(np.ptp(self.points_m, axis=0) + margin_m, 1e-3)

    def _place(self, points_m: FloatArray, point: IntArray, cell: IntArray, notes: list[str]) -> IntArray:
        """Settle the points and their tile, and return each row's point."""
        assert self.channel.map
        self.points_m = points_m
        if sides_m := self.channel.map.tile_m:
            self.tile_m = np.diag(sides_m)
        elif unequal := grid.unequal_tiles(points_m, point, cell):
            found = " and ".join(f"{self.names[each]!r} of {side_m:.3g} m" for each, side_m in unequal)
            raise InputError(f"its cells have different tiles: {found}. Give all cells' gains on tiles of one size.")
        elif shared := grid.shared_points(points_m, point, cell):
            stand_in, self.tile_m = shared
            kept, point = np.unique(stand_in[point], return_inverse=True)
            self.points_m = points_m[kept]
            notes.append("The map's cells have their gains at different points. Those in one tile count as one.")
        else:
            self.tile_m = grid.find_tile(points_m)
        if self.channel.map_reach_m:
            self.tile_m = None
        return point

    def _reach_m(self) -> float:
        if self.tile_m is not None:
            return float(np.linalg.norm(self.tile_m))
        if not self.channel.map_reach_m and len(self.points_m) == 1:
            raise InputError("it has only one point, so map_reach_m has to say how far its gains hold")
        return self.channel.map_reach_m or _REACH_SPACINGS * grid.spacing_m(self.points_m)

    def _ranked(self, point: IntArray, cell: IntArray, gain_db: FloatArray) -> Gains:
        """For each point, its strongest cells. Cells that aren't heard fill a row."""
        order = np.lexsort((-gain_db, point))
        point, cell, gain_db = point[order], cell[order], gain_db[order]
        rank = np.arange(len(point)) - point.searchsorted(point)
        near = rank < _NEAR_CELLS
        shape = len(self.points_m), min(rank.max() + 1, _NEAR_CELLS)
        far = np.bincount(point, from_db(self.power_over_noise_db[cell] + gain_db) * ~near, shape[0])
        ranked = Gains(np.full(shape, -np.inf), np.zeros(shape, np.int64), far.astype(float))
        ranked.gain_db[point[near], rank[near]] = gain_db[near]
        ranked.cell[point[near], rank[near]] = cell[near]
        return ranked


def _averaged(
    point: IntArray, cell: IntArray, gain_db: FloatArray, notes: list[str]
) -> tuple[IntArray, IntArray, FloatArray]:
    """With one row for each point and cell."""
    keys, row = np.unique(point * MAX_CELLS + cell, return_inverse=True)
    if repeats := len(row) - len(keys):
        notes.append(f"{counted(repeats, 'row')} of the map repeat a point and cell, which has their mean in dB.")
    return keys // MAX_CELLS, keys % MAX_CELLS, np.bincount(row, gain_db) / np.bincount(row)
