"""Dropping small cells into the macro cells, as in configuration 4b of 3GPP TR 36.814."""

import numpy as np

from netsim.arrays import FloatArray
from netsim.errors import InputError
from netsim.scenario.downlink import MAX_CELLS, Cells
from netsim.scenario.small_cells import USUAL_PER_CELL
from netsim.world.draws import Streams
from netsim.world.network.cells import MACRO, SMALL, CellTable
from netsim.world.network.neighbours import shifts_m

_FROM_MACRO_M = 75.0
_APART_M = 40.0
_USUAL_RADIUS_M = 250.0  # in smaller cells, those two distances shrink in proportion
_ATTEMPTS = 50  # only listed sites that are much closer than `radius_m` says can need them all


class Drop:
    """A macro cell's land is the hexagon round its site or, for a sector, the third of that which it faces."""

    def __init__(self, cells: Cells, fixed: CellTable) -> None:
        macro = np.flatnonzero(fixed.tier == MACRO)
        per_cell = cells.small.per_cell if cells.small else 0
        if per_cell is None:
            per_cell = USUAL_PER_CELL if len(macro) == len(fixed) else 0
        self.count = per_cell * len(macro)
        if len(fixed) + self.count > MAX_CELLS:
            text = f"{len(fixed) + self.count:,} cells are more than the limit of {MAX_CELLS:,}"
            raise InputError(text, "downlink.cells.small.per_cell")
        self._cells = cells
        self._fixed = fixed
        self._macro = macro.repeat(per_cell)
        scale = min(cells.radius_m / _USUAL_RADIUS_M, 1.0)
        third_m2 = 2 / np.sqrt(3) * cells.radius_m**2
        self._from_macro_m = _FROM_MACRO_M * scale
        self._apart_m = min(_APART_M * scale, np.sqrt(third_m2 / max(per_cell, 1)) / 2)  # so that a crowd has room

    def cells(self, streams: Streams) -> CellTable:
        """The fixed ones, and then this trial's small cells."""
        if not self.count:
            return self._fixed
        assert self._cells.small
        sites_m = np.zeros((self.count, 2))
        again = np.arange(self.count)
        for attempt in range(_ATTEMPTS):
            sites_m[again] = self._anywhere_m(again, streams.uniform("small cells", again, 3 * attempt + np.arange(3)))
            if not len(again := self._crowded(sites_m, again)):
                break
        return self._fixed + CellTable.alike(sites_m, self._cells.small.power_w, self.count, SMALL)

    def _anywhere_m(self, small: np.ndarray, uniform: FloatArray) -> FloatArray:
        """A third of a hexagon is a rhombus, spanned by the corners on either side of its bearing."""
        fixed, macro = self._fixed, self._macro[small]
        bearing_deg = fixed.bearing_deg[macro]
        bearing_deg = np.where(np.isnan(bearing_deg), 30 + 120 * np.floor(3 * uniform[:, 2]), bearing_deg)
        corners_m = 2 / np.sqrt(3) * self._cells.radius_m * np.exp(1j * np.radians(bearing_deg[:, None] + [-60, 60]))
        from_m = (uniform[:, :2] * corners_m).sum(axis=1)
        return np.asarray(fixed.sites_m[fixed.site[macro]] + np.column_stack([from_m.real, from_m.imag]))

    def _crowded(self, sites_m: FloatArray, new: np.ndarray) -> np.ndarray:
        """Those of the new ones that are too near a macro site, or another small cell that keeps its place."""
        from scipy.spatial import KDTree

        fixed = self._fixed
        is_new = np.isin(np.arange(self.count), new)
        shifts = shifts_m(self._cells)
        copies_m = (sites_m + np.column_stack([shifts.real, shifts.imag])[:, None]).reshape(-1, 2)
        one, other = np.sort(KDTree(copies_m).query_pairs(self._apart_m, output_type="ndarray") % self.count).T
        near_macro = KDTree(fixed.sites_m[fixed.site[self._macro]]).query(sites_m[new])[0] < self._from_macro_m
        return np.union1d(np.where(is_new[other], other, one), new[near_macro])
