"""Taking subbands one by one, the best first. With 170 of them, a search of all for each took half of a slot's time."""

import numpy as np

from netsim.arrays import NOBODY, FloatArray, IntArray, either
from netsim.runtime.jit import inlined, kernel
from netsim.runtime.struct import Struct

_SEARCHES = 2  # a small packet needs no more subbands, and playing all matches would cost it a fifth more


class Tournament(Struct):
    """Subbands rank by priority, then by the lowest user, the highest rate, and the lowest subband."""

    priority: FloatArray
    user: IntArray
    rate: FloatArray
    """[subband]. One with a priority of -inf is out."""
    winner: IntArray
    """[match]: match m is between the winners of 2m and 2m + 1. The final is 1, and the subbands come last."""
    taken: int
    """Since the last one entered."""

    def __init__(self, subbands: int) -> None:
        priority, rate = np.zeros((2, subbands))
        winner = np.tile(np.arange(subbands), 2)
        super().__init__(priority=priority, user=np.zeros(subbands, np.int64), rate=rate, winner=winner)

    @inlined
    def enter(self, b: int, priority: float, user: int, rate: float) -> None:
        self.priority[b] = priority
        self.user[b] = user
        self.rate[b] = rate
        self.taken = 0

    @kernel
    def take_best(self) -> int:
        """The best subband, which is then out. NOBODY if all are."""
        subbands = len(self.priority)
        if self.taken == _SEARCHES:
            for match in range(subbands - 1, 0, -1):
                self._play(match)
        best = self._search() if self.taken < _SEARCHES else int(self.winner[1])
        if self.priority[best] == -np.inf:
            return NOBODY
        self.priority[best] = -np.inf
        self.taken += 1
        match = (subbands + best) // 2 if self.taken > _SEARCHES else 0
        while match:
            self._play(match)
            match //= 2
        return best

    @inlined
    def _search(self) -> int:
        best, best_rank = 0, self._rank(0)
        for b in range(1, len(self.priority)):
            if self.priority[b] > -np.inf and self._rank(b) > best_rank:
                best, best_rank = b, self._rank(b)
        return best

    @inlined
    def _play(self, match: int) -> None:
        one, other = self.winner[2 * match], self.winner[2 * match + 1]
        self.winner[match] = either(self._rank(one) > self._rank(other), one, other)

    @inlined
    def _rank(self, b: int) -> tuple[float, int, float, int]:
        return self.priority[b], -self.user[b], self.rate[b], -b
