"""`users.per_cell`: users are dropped one after another, and each stays only if its best cell still has room."""

import numpy as np

from netsim.arrays import NOBODY, FloatArray, IntArray
from netsim.errors import InputError
from netsim.world.channel.gains import Radio
from netsim.world.draws import Streams
from netsim.world.movement.mobility import Mobility
from netsim.world.movement.moments import Moments

_BATCH = 256, 4096  # the least candidates at a time, and the most
_TRIES, _LEAST_TRIES = 100, 20_000  # candidates for each user, and in all


def chosen(per_cell: int, radio: Radio, mobility: Mobility, streams: Streams, time_s: float) -> IntArray:
    """[user]: its candidate. User u starts in cell u mod cells, so a larger `per_cell` only adds users."""
    cells = len(radio.cells)
    seats = np.full((per_cell, cells), NOBODY)
    taken = np.zeros(cells, np.int64)
    size = int(np.clip(seats.size, *_BATCH))
    for first in range(0, max(_TRIES * seats.size, _LEAST_TRIES), size):
        candidate = np.arange(first, first + size)
        cell, gain_db = _best_cells(radio, mobility, _at(streams, candidate, time_s))
        order = np.argsort(cell, kind="stable")
        order = order[np.isfinite(gain_db[order])]  # a map may have no cell there
        candidate, cell = candidate[order], cell[order]
        seat = taken[cell] + np.arange(len(cell)) - cell.searchsorted(cell)
        fits = seat < per_cell
        seats[seat[fits], cell[fits]] = candidate[fits]
        taken += np.bincount(cell, minlength=cells)
        if taken.min() >= per_cell:
            return seats.ravel()
    text = f"cell {taken.argmin()} is the best one for only {taken.min():,} of {first + size:,} users dropped at random"
    raise InputError(f"downlink.users.per_cell: {text}, so it can't be filled. Give `count` in its place.")


def _at(streams: Streams, candidate: IntArray, time_s: float) -> Moments:
    row = np.arange(len(candidate) + 1)
    zero = np.zeros(len(candidate))
    return Moments(streams, candidate, row, row[:-1], zero + time_s, zero, candidate, zero)


def _best_cells(radio: Radio, mobility: Mobility, at: Moments) -> tuple[IntArray, FloatArray]:
    gains = radio.drawn(at, *mobility.positions(at))
    best = at.row, (gains.gain_db + radio.power_over_noise_db[gains.cell]).argmax(axis=1)
    return gains.cell[best], gains.gain_db[best]
