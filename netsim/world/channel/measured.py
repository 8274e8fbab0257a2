"""A log of rates as a channel. It names each user's cell, so there are no gains to choose one by."""

import numpy as np

from netsim.arrays import FloatArray, IntArray, ragged
from netsim.readers.trace import Trace
from netsim.runtime.jit import jit
from netsim.scenario.schema import Clock
from netsim.world.movement.moments import Moments
from netsim.world.network.cells import CellTable


class MeasuredRates:
    digest = ""

    def __init__(self, trace: Trace, clock: Clock, power_w: float) -> None:
        self.trace = trace
        self.clock = clock
        self.cells = CellTable.alike(np.zeros((0, 2)), power_w, int(trace.values[:, 1].max()) + 1)

    def slot_rates(self, at: Moments, first: IntArray, stop: IntArray) -> tuple[IntArray, IntArray, FloatArray]:
        """Each user's slots from its `first` up to its `stop`, laid end to end: its row, the slot and the rate."""
        row, step = ragged(stop - first)
        slot = first[row] + step
        held = self.trace.held(at.source[row], (slot + 0.5) * self.clock.slot_s + at.offset_s[row])
        return row, slot, np.nan_to_num(held[:, 0])

    def cell(self, at: Moments, time_s: FloatArray) -> IntArray:
        """With a time for each of these moments."""
        return self.trace.held(at.source[at.row], time_s + at.offset_s[at.row])[:, 1].astype(np.int64)


@jit
def readings(given: FloatArray, key: IntArray, arrival: IntArray, slot: IntArray, per_frame: int) -> FloatArray:
    """What each user knows of its measured mean rate in this slot.

    That is the slot's own rate, unless the log changes so fast that the mean over the last frame's length says more.
    """
    known = np.empty(len(key))
    for i in range(len(key)):
        recent = given[key[i] + max(arrival[i], slot[i] + 1 - per_frame) : key[i] + slot[i] + 1]
        changes = 0
        for k in range(1, len(recent)):
            changes += recent[k] != recent[k - 1]
        known[i] = recent.mean() if changes > 2 else recent[-1]
    return known
