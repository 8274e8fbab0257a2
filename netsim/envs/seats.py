"""Seats: the fixed rows of an observation, which users take as they come and free as they go."""

import numpy as np

from netsim.arrays import NOBODY, FloatArray, IntArray
from netsim.runtime.jit import jit
from netsim.runtime.struct import Struct


class Seats(Struct):
    user: IntArray
    """[seat], or NOBODY."""
    of: IntArray
    """[user]: its seat, or NOBODY."""
    cell_best_bps: FloatArray
    cell_load: FloatArray
    """[cell]: scratch space for the features."""

    def __init__(self, count: int, grows: bool = False) -> None:
        super().__init__(user=np.full(count, NOBODY), of=np.full(count, NOBODY))
        self._more = count if grows else 0

    def reserve_cells(self, cells: int) -> None:
        self.cell_best_bps, self.cell_load = np.zeros((2, cells))

    def assign(self, present: IntArray) -> None:
        """Free the seats of those who have left, and give the lowest free ones to those who have waited longest."""
        if len(present) and present[-1] >= len(self.of):
            self.of = np.concatenate([self.of, np.full(present[-1] + 1, NOBODY)])
        while self._more and len(present) > len(self.user):
            self.user = np.concatenate([self.user, np.full(self._more, NOBODY)])
        _assign(self.user, self.of, present)


@jit
def _assign(user: IntArray, of: IntArray, present: IntArray) -> None:
    user[:] = NOBODY
    for each in present:
        if of[each] != NOBODY:
            user[of[each]] = each
    seat = 0
    for each in present:
        if of[each] == NOBODY:
            while seat < len(user) and user[seat] != NOBODY:
                seat += 1
            if seat < len(user):
                user[seat] = each
                of[each] = seat
