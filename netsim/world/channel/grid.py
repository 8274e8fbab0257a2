"""Finding the grid that a map's points lie on. It may be turned, have holes, and be a little off at each point."""

import numpy as np

from netsim.arrays import FloatArray, IntArray

_SAMPLE = 2_000  # points that stand for all
_NEIGHBOURS = 200  # enough to reach the next row, even if a tile is 90 times as long as it is wide
_OFF_TILES = 0.2  # how far from a whole number of tiles two points may be apart
_LEAST_POINTS = 9  # that show a cell to have a grid of its own
_MOST_TRIED = 10
_HALF_TILE = 0.505  # a position on the very edge belongs to the tile


def spacing_m(points_m: FloatArray) -> float:
    """The usual distance from a point to the next."""
    return float(np.median(np.abs(_offsets_m(points_m, 1))))


def find_tile(points_m: FloatArray) -> FloatArray | None:
    """[side, 2]: a tile's two sides as vectors, if the points are on a grid."""
    if len(points_m) < 2:
        return None
    offset_m = _offsets_m(points_m, _NEIGHBOURS)
    apart_m = np.median(np.abs(offset_m[:, 0]))
    next_m = offset_m[np.abs(offset_m[:, 0]) <= (1 + _OFF_TILES) * apart_m, 0]
    turn = np.angle((next_m**4).sum()) / 4  # the fourth power makes a grid's four directions one
    offset_m = offset_m * np.exp(-1j * turn)
    sides_m, beside_m = [], []
    for across_m in (offset_m.imag, offset_m.real):
        in_line = np.abs(across_m) < 1.5 * _OFF_TILES * apart_m
        has_one = in_line.any(axis=1)
        beside_m.append(offset_m[has_one, in_line[has_one].argmax(axis=1)])
        sides_m.append(_usual_side_m(np.abs(offset_m[in_line]), beside_m[-1]) if has_one.any() else apart_m)
    checked_m = np.concatenate([offset_m[:, :8].ravel(), *beside_m])
    tiles = np.column_stack([checked_m.real, checked_m.imag]) / sides_m
    fits = (np.abs(tiles - tiles.round()) <= _OFF_TILES).all(axis=1) & tiles.round().any(axis=1)
    # A survey along a straight road is regular too, so a grid has rows and columns, or else is exact and not turned.
    has_both = min(map(len, beside_m)) > 0.75 * len(offset_m)
    is_exact = abs(turn) < 1e-3 and (np.abs(tiles - tiles.round()) <= 0.02).all()
    if fits.mean() < 0.95 or not (has_both or is_exact):
        return None
    tile_m = np.array([1, 1j]) * sides_m * np.exp(1j * turn)
    return np.column_stack([tile_m.real, tile_m.imag])


def to_own_tile_m(offset_m: FloatArray, tile_m: FloatArray) -> FloatArray:
    """For places at these offsets from a point of the grid: the offset of the centre of the tile that they are in."""
    tiles = offset_m @ np.linalg.inv(tile_m)
    return np.where(np.abs(tiles) <= _HALF_TILE, 0, tiles.round()) @ tile_m


def shared_points(points_m: FloatArray, point: IntArray, cell: IntArray) -> tuple[IntArray, FloatArray] | None:
    """Where each cell has a grid of its own: the point that stands for each [point], and the tile.

    A position has the gains of one point, so without this it would hear only one of the cells.
    """
    from scipy.spatial import KDTree

    own = np.unique(point[cell == np.bincount(cell).argmax()])
    if len(own) < 4 or spacing_m(points_m) > 0.8 * spacing_m(points_m[own]):
        return None
    if (tile_m := find_tile(points_m[own])) is None:
        return None
    tiles = points_m @ np.linalg.inv(tile_m)
    stand_in = np.full(len(points_m), -1)
    while len(point):
        own = np.unique(point[cell == np.bincount(cell).argmax()])
        left = np.flatnonzero(stand_in < 0)
        # The shift sends all points that are half-way between two to the same side.
        _, nearest = KDTree(tiles[own]).query(tiles[left] + 1e-3, p=np.inf, distance_upper_bound=0.55)
        stand_in[left] = np.append(own, -1)[nearest]
        point, cell = point[stand_in[point] < 0], cell[stand_in[point] < 0]
    return stand_in, tile_m


def unequal_tiles(points_m: FloatArray, point: IntArray, cell: IntArray) -> list[tuple[int, float]]:
    """Two cells that have grids with different tiles, each with its tile's shorter side, if there are any."""
    order = np.argsort(cell, kind="stable")
    cells, first = np.unique(cell[order], return_index=True)
    rows = zip(cells.tolist(), map(np.unique, np.split(point[order], first[1:])), strict=True)
    own = {each: points for each, points in rows if len(points) >= _LEAST_POINTS}
    if all(len(points) == len(points_m) for points in own.values()):
        return []
    apart_m = {each: spacing_m(points_m[points]) for each, points in own.items()}
    finest, *others = sorted(apart_m, key=apart_m.__getitem__)
    coarser = [each for each in others[-_MOST_TRIED:] if apart_m[each] > 1.05 * apart_m[finest]]
    tiles = [(each, find_tile(points_m[own[each]])) for each in (finest, *coarser) if coarser]
    sides = [(each, float(np.hypot(*tile_m.T).min())) for each, tile_m in tiles if tile_m is not None]
    return [sides[0], sides[-1]] if sides and sides[-1][1] > 1.05 * sides[0][1] else []


def _usual_side_m(in_line_m: FloatArray, nearest_m: FloatArray) -> float:
    """The nearer of two neighbours is nearer than usual, so this is the mean of all at about that distance."""
    return float(in_line_m[np.abs(in_line_m / np.quantile(np.abs(nearest_m), 0.5, method="lower") - 1) < 0.4].mean())


def _offsets_m(points_m: FloatArray, count: int) -> np.ndarray:
    """[sampled point, neighbour]: x + jy to the nearest others."""
    from scipy.spatial import KDTree

    sample = np.random.default_rng(0).permutation(len(points_m))[:_SAMPLE]  # a stride could follow one row
    ranks = range(2, min(count + 1, len(points_m)) + 1)
    _, nearest = KDTree(points_m, balanced_tree=False).query(points_m[sample], k=ranks)
    return (points_m[nearest] - points_m[sample, None]) @ [1, 1j]  # type: ignore[no-any-return]
