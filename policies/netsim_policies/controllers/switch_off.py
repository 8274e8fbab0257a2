import numpy as np
from scipy.spatial import KDTree

import netsim
from netsim.arrays import FloatArray, IntArray

_DETOUR = 3.0  # a neighbour takes about this many times as long over the same bits
_MOST_NEIGHBOURS = 6


class SwitchOff(netsim.Controller):
    """Turns off the cells whose load their neighbours can take, and wakes them when that is no longer so.

    A cell's neighbours are the macro cells nearest to it, so a sector's are the others of its site. It goes off if
    one of them is awake and would stay under `max_load`, on loads that are averaged over `memory_s`. It wakes when
    its awake neighbours pass that load, or for a user who would wait over `max_wait_s` for its queue and do better
    there.
    """

    period_s = 0.2

    def __init__(self, max_load: float = 0.3, max_wait_s: float = 0.5, memory_s: float = 5.0) -> None:
        for name, value in (("max_load", max_load), ("max_wait_s", max_wait_s), ("memory_s", memory_s)):
            if not value > 0:
                raise ValueError(f"{name} should be above 0, not {value}")
        self.max_load, self.max_wait_s, self.memory_s = max_load, max_wait_s, memory_s

    def control(self, network: netsim.Network) -> netsim.Controls | None:
        if not network.now_s:
            self.neighbours = _neighbours(network)
            self.load, self.held_until_s = np.zeros((2, len(network.tier)))
            self.last_s = 0.0
            return None
        self.load += (network.load - self.load) * min(
            (network.now_s - self.last_s) / min(network.now_s, self.memory_s), 1
        )
        self.last_s = network.now_s
        was_awake = network.controls.awake
        needed = self._needed(network)
        awake = was_awake | needed | self._overloaded(was_awake)
        self.held_until_s[needed | (awake & ~was_awake)] = network.now_s + self.memory_s
        # A cell's present users would have to move, and may have nowhere to go.
        is_busy = np.bincount(network.cell, network.queued_bits > 0, len(awake)) > 0
        self._thin_out(awake, awake & ~is_busy & (self.held_until_s <= network.now_s))
        return netsim.Controls(awake=awake)

    def _needed(self, network: netsim.Network) -> np.ndarray:
        """[cell]: those that users who would wait too long have as their strongest."""
        needed = np.zeros(len(network.tier), bool)
        if network.queued_bits.any():
            cell = network.cell
            rate_bps = network.rate_bps()[np.arange(len(cell)), cell]
            wait_s = np.bincount(cell, network.queued_bits / np.maximum(rate_bps, 1e-9))[cell]
            waits = (wait_s > self.max_wait_s) & (network.queued_bits > 0)
            needed[(network.gain[waits] * network.power_w).argmax(axis=1)] = True
        return needed

    def _overloaded(self, awake: np.ndarray) -> np.ndarray:
        """[cell]: those whose awake neighbours have no room, on average."""
        is_there = awake[self.neighbours] & (self.neighbours >= 0)
        return np.asarray((self.load[self.neighbours] * is_there).sum(axis=1) > self.max_load * is_there.sum(axis=1))

    def _thin_out(self, awake: np.ndarray, may_go: np.ndarray) -> None:
        """The least loaded go first. Every cell that is off keeps an awake neighbour."""
        load: FloatArray = self.load
        for cell in sorted(np.flatnonzero(may_go), key=lambda each: load[each]):
            awake[cell] = False
            takers = [each for each in self.neighbours[cell] if each >= 0 and awake[each]]
            share = _DETOUR * load[cell] / max(len(takers), 1)
            relying = self.neighbours[~awake & (self.neighbours == cell).any(axis=1)]
            leaves_a_hole = not (awake[relying] & (relying >= 0)).any(axis=1).all()
            if not takers or leaves_a_hole or load[takers].max() + share > self.max_load:
                awake[cell] = True
            else:
                load[takers] += share
                load[cell] = 0.0


def _neighbours(network: netsim.Network) -> IntArray:
    """[cell, neighbour], padded with -1: the other macro cells that are about as near as the nearest."""
    macro = np.flatnonzero(network.tier == network.tier.min())
    place_m = np.column_stack([network.x_m, network.y_m])
    distance_m, index = KDTree(place_m[macro]).query(place_m, k=np.arange(min(_MOST_NEIGHBOURS + 1, len(macro))) + 1)
    distance_m[macro[index] == np.arange(len(place_m))[:, None]] = np.inf
    is_near = np.isfinite(distance_m) & (distance_m <= 1.5 * distance_m.min(axis=1, keepdims=True))
    return np.where(is_near, macro[index], -1)
