"""The sites near a position, on the plane or with wrap-around."""

from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.runtime.jit import inlined, jit
from netsim.scenario.downlink import Cells

NEAR_SITES = 19  # a hexagonal cell and its two rings
_LISTED = 128  # of each site's neighbours. A search that outruns them tries all sites.
_TURN = np.exp(1j * np.pi / 3)


class Near(NamedTuple):
    """Each is [position, near site]."""

    distance_m: FloatArray
    site: IntArray


class Plane:
    """The `count` nearest sites, nearest first."""

    def __init__(self, cells: Cells, sites_m: FloatArray, rivals: bool) -> None:
        self.cells = cells
        self.sites_m = sites_m
        self.count = min(NEAR_SITES, len(sites_m)) if rivals else 1
        self.index = None
        if cells.layout != "line" or self.count > 1 or cells.small:
            from scipy.spatial import KDTree

            self.index = KDTree(sites_m)
            self._listed = self.index.query(sites_m, k=np.arange(min(_LISTED, len(sites_m))) + 1)

    def near(self, x_m: FloatArray, y_m: FloatArray) -> Near:
        if self.index is None:
            site = np.minimum(np.maximum((x_m / (2 * self.cells.radius_m)).astype(np.int64), 0), len(self.sites_m) - 1)
            return Near(np.sqrt((x_m - self.sites_m[:, 0].take(site)) ** 2 + y_m**2)[:, None], site[:, None])
        if self.count == 1:
            return Near(*self.index.query(np.column_stack([x_m, y_m]), k=[1]))
        apart_m, listed = self._listed
        return Near(*_nearest(x_m.copy(), y_m.copy(), self.sites_m.copy(), apart_m, listed, self.count))

    def offsets_m(self, x_m: FloatArray, y_m: FloatArray, site: IntArray) -> tuple[FloatArray, FloatArray]:
        """From each of these sites to the position."""
        return x_m[:, None] - self.sites_m[site, 0], y_m[:, None] - self.sites_m[site, 1]

    def fold(self, x_m: FloatArray, y_m: FloatArray) -> tuple[FloatArray, FloatArray]:
        return x_m, y_m


class Torus:
    """Rings of hexagons that tile the plane. Every site is near, at the nearest of its seven copies."""

    def __init__(self, cells: Cells, sites_m: FloatArray, centre_m: FloatArray) -> None:
        self.sites_m = sites_m
        self.count = len(sites_m)
        self.apart_m = 2 * cells.radius_m
        self.shift = _shift(cells)
        self.centre_m = centre_m @ [1, 1j]
        self.copies_m = shifts_m(cells)[:, None] + sites_m @ [1, 1j]

    def near(self, x_m: FloatArray, y_m: FloatArray) -> Near:
        site = np.tile(np.arange(self.count), (len(x_m), 1))
        east_m, north_m = self.offsets_m(x_m, y_m, site)
        return Near(np.sqrt(east_m**2 + north_m**2), site)

    def offsets_m(self, x_m: FloatArray, y_m: FloatArray, site: IntArray) -> tuple[FloatArray, FloatArray]:
        return _from_copies(*self.fold(x_m, y_m), self.copies_m.real.copy(), self.copies_m.imag.copy())

    def fold(self, x_m: FloatArray, y_m: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The same places in the middle tile."""
        site = _on_lattice((x_m + 1j * y_m - self.centre_m) / self.apart_m)
        tile_m = _on_lattice(site / self.shift) * self.shift * self.apart_m
        return x_m - tile_m.real, y_m - tile_m.imag


def shifts_m(cells: Cells) -> np.ndarray:
    """From the network to its copies, itself first, as complex numbers. With wrap-around there are seven."""
    if not cells.wrap_around:
        return np.zeros(1)
    return np.append(0, 2 * cells.radius_m * _shift(cells) * _TURN ** np.arange(6))


def _shift(cells: Cells) -> complex:
    """To one copy, in distances between sites."""
    assert cells.count
    rings = round((np.sqrt(12 * cells.count - 3) - 3) / 6)
    return complex(rings + 1 + rings * _TURN)


def _on_lattice(point: np.ndarray) -> np.ndarray:
    """The nearest of the points i + j exp(60°), which are two rectangular grids."""
    one, other = (
        np.round((point - corner).real) + 1j * np.sqrt(3) * np.round((point - corner).imag / np.sqrt(3)) + corner
        for corner in (0, _TURN)
    )
    nearest: np.ndarray = np.where(np.abs(point - one) <= np.abs(point - other), one, other)
    return nearest


@jit
def _from_copies(
    x_m: FloatArray, y_m: FloatArray, copy_x_m: FloatArray, copy_y_m: FloatArray
) -> tuple[FloatArray, FloatArray]:
    copies, sites = copy_x_m.shape
    east_m, north_m = np.full((len(x_m), sites), np.inf), np.zeros((len(x_m), sites))
    for i in range(len(x_m)):
        for copy in range(copies):
            for s in range(sites):
                east, north = x_m[i] - copy_x_m[copy, s], y_m[i] - copy_y_m[copy, s]
                if east * east + north * north < east_m[i, s] ** 2 + north_m[i, s] ** 2:
                    east_m[i, s], north_m[i, s] = east, north
    return east_m, north_m


@jit
def _nearest(
    x_m: FloatArray, y_m: FloatArray, sites_m: FloatArray, apart_m: FloatArray, listed: IntArray, count: int
) -> tuple[FloatArray, IntArray]:
    """A path's next position has nearly the same sites in nearly the same order, so each search starts from the last.

    Only the neighbours of the nearest site can then displace one, as far out as the triangle inequality allows.
    """
    distance_m, site = np.empty((len(x_m), count)), np.empty((len(x_m), count), np.int64)
    square = np.empty(count)
    order = np.arange(count)
    taken = np.arange(len(sites_m)) < count
    for i in range(len(x_m)):
        x, y = x_m[i], y_m[i]
        for k in range(count):
            _insert(square, order, k, (x - sites_m[order[k], 0]) ** 2 + (y - sites_m[order[k], 1]) ** 2, order[k])
        centre = order[0]
        reach_m = (np.sqrt(square[0]) + np.sqrt(square[-1])) * (1 + 1e-9)
        everywhere = apart_m[centre, -1] <= reach_m
        for k in range(len(sites_m) if everywhere else listed.shape[1]):
            if not everywhere and apart_m[centre, k] > reach_m:
                break
            s = k if everywhere else listed[centre, k]
            new = (x - sites_m[s, 0]) ** 2 + (y - sites_m[s, 1]) ** 2
            if new < square[-1] and not taken[s]:
                taken[order[-1]], taken[s] = False, True
                _insert(square, order, count - 1, new, s)
        for k in range(count):
            distance_m[i, k], site[i, k] = np.sqrt(square[k]), order[k]
    return distance_m, site


@inlined
def _insert(square: FloatArray, order: IntArray, at: int, new: float, site: int) -> None:
    while at > 0 and square[at - 1] > new:
        square[at], order[at] = square[at - 1], order[at - 1]
        at -= 1
    square[at], order[at] = new, site
