"""Each cell's power model, by its tier."""

from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.scenario.downlink import Cells
from netsim.scenario.energy import Energy
from netsim.scenario.schema import Clock
from netsim.scenario.small_cells import Small


class CellEnergy(NamedTuple):
    """Each is [cell]. Without `cells.energy` all are 0, so that a cell also wakes at once."""

    awake_w: FloatArray
    slope: FloatArray
    sleep_w: FloatArray
    off_w: FloatArray
    wake_j: FloatArray
    linger_slots: IntArray
    """How long it stays awake after a grant."""
    wake_slots: IntArray

    @classmethod
    def of(cls, cells: Cells, tier: IntArray, clock: Clock) -> CellEnergy:
        tiers = cells.energy or Energy(), (cells.small or Small()).energy
        by_tier = [
            (e.awake_w, e.slope, e.sleep_w, e.watts_off, e.joules_to_wake, e.sleep_after_ms, e.wake_ms) for e in tiers
        ]
        *figures, linger_ms, wake_ms = np.array(by_tier)[tier].T * bool(cells.energy)
        wake_slots = np.ceil(wake_ms / clock.slot_ms - 1e-6).astype(np.int64)
        return cls._make([*figures, clock.each_slots(linger_ms / 1000), wake_slots])
