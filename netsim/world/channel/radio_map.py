"""Gains from a user's map, in place of sites and path loss."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.errors import InputError
from netsim.link.shannon import from_db
from netsim.readers.coordinates import Unit, centre_of, project
from netsim.runtime.storage import bytes_digest
from netsim.scenario.downlink import MAX_CELLS, Downlink
from netsim.world.channel import path_loss, shadowing
from netsim.world.channel.gains import Gains, Radio
from netsim.world.movement.moments import Moments
from netsim.world.network.cells import CellTable, power_over_noise_db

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
        self.points_m = points_m
        self.names = table.names
        self.power_over_noise_db = power_over_noise_db(config)
        self._index = KDTree(points_m)
        self.tile_m, self.reach_m = self._spacing(config.channel.map_reach_m)
        """The sides of a tile if the points are on a grid, and how far from a point its gains can hold."""
        sites_m = np.tile(points_m[0], (len(self.names), 1))
        rising = np.argsort(table.gain_db, kind="stable")
        sites_m[table.cell[rising]] = points_m[table.point[rising]]  # each cell's best point stands for its site
        self.cells = CellTable(sites_m, np.full(len(sites_m), self.power_over_noise_db))
        self._at_points = self._ranked(table.point, table.cell, table.gain_db)
        self.digest = bytes_digest(b"".join(each.tobytes() for each in (points_m, *self._at_points[:3])))
        notes += table.notes
        if self.names != [str(cell) for cell in range(len(self.cells))]:
            notes.append(f"The map's cells are numbered from 0 in the order of their names, from {self.names[0]!r} on.")
        if (antennas := config.cells.antennas) > 1:
            notes.append(f"A map includes its antennas' gain. That of cells.antennas: {antennas} comes on top.")

    def drawn(self, at: Moments, x_m: FloatArray, y_m: FloatArray) -> Gains:
        gains = self.typical(x_m, y_m)
        if not (given := self.channel.shadowing):
            return gains
        sd_db, decorrelation_m = path_loss.shadowing("map", given, gains.gain_db)
        shadow_db = sd_db * shadowing.markov(at, gains.cell, (x_m, y_m), decorrelation_m, len(self.cells))
        wander_db = shadowing.wander_db(sd_db, (x_m, y_m), decorrelation_m)
        return gains._replace(gain_db=gains.gain_db - shadow_db, wander_db=wander_db)

    def typical(self, x_m: FloatArray, y_m: FloatArray) -> Gains:
        place_m = np.column_stack([x_m, y_m])
        distance_m, point = self._index.query(place_m)
        covered = distance_m <= self.reach_m
        if self.tile_m is not None:
            covered &= (np.abs(place_m - self.points_m[point]) <= 0.505 * self.tile_m).all(axis=1)
        gain_db, cell, far = (each[point] for each in self._at_points[:3])
        return Gains(np.where(covered[:, None], gain_db, -np.inf), cell, far * covered)

    def distance_m(self, x_m: FloatArray, y_m: FloatArray) -> FloatArray:
        return np.asarray(self._index.query(np.column_stack([x_m, y_m]))[0])

    @property
    def area_m(self) -> tuple[FloatArray, FloatArray]:
        """The corner and the sides of the rectangle around it."""
        margin_m = 0.0 if self.tile_m is None else self.tile_m
        return self.points_m.min(axis=0) - margin_m / 2, np.maximum(np.ptp(self.points_m, axis=0) + margin_m, 1e-3)

    def _spacing(self, reach_m: float | None) -> tuple[FloatArray | None, float]:
        if reach_m:
            return None, reach_m
        if len(self.points_m) == 1:
            raise InputError("it has only one point, so map_reach_m has to say how far its gains hold")
        apart_m = float(np.median(self._index.query(self.points_m[:: 1 + len(self.points_m) // 10_000], k=2)[0][:, 1]))
        gaps_m = [np.diff(np.unique(each)) for each in self.points_m.T]
        gaps_m = [each[each > apart_m / 100] for each in gaps_m]  # the rest is rounding
        tile_m = np.array([each.min() if len(each) else apart_m for each in gaps_m])
        steps = np.concatenate([each / side_m for each, side_m in zip(gaps_m, tile_m, strict=True)])
        if (np.abs(steps - steps.round()) <= 0.02 * steps).all() and apart_m <= 1.02 * tile_m.min():
            return tile_m, float(np.hypot(*tile_m))
        return None, _REACH_SPACINGS * apart_m

    def _ranked(self, point: IntArray, cell: IntArray, gain_db: FloatArray) -> Gains:
        """For each point, its strongest cells. Cells that aren't heard fill a row."""
        order = np.lexsort((-gain_db, point))
        point, cell, gain_db = point[order], cell[order], gain_db[order]
        rank = np.arange(len(point)) - point.searchsorted(point)
        near = rank < _NEAR_CELLS
        shape = len(self.points_m), min(rank.max() + 1, _NEAR_CELLS)
        far = np.bincount(point, from_db(self.power_over_noise_db + gain_db) * ~near, shape[0])
        ranked = Gains(np.full(shape, -np.inf), np.zeros(shape, np.int64), far.astype(float))
        ranked.gain_db[point[near], rank[near]] = gain_db[near]
        ranked.cell[point[near], rank[near]] = cell[near]
        return ranked
