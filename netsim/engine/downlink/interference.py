"""Interference by load: who sends on each subband, now and in the slots that users measured."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.runtime.jit import jit
from netsim.runtime.struct import FloatMatrix, IntMatrix, Struct
from netsim.world.links import Interferers
from netsim.world.spectrum import Spectrum, write_free


class Activity(Struct):
    """Sheets of [cell, subband]. They are a ring for the measurements in use, and then one for any other slot."""

    cells: int
    busy: FloatMatrix
    """[sheet × cell, subband]: the part of each on which the cell sends, real-time traffic included."""
    mean: FloatArray
    """[sheet × cell], over the subbands."""
    overall: FloatArray
    slot: IntArray
    """[sheet]: the mean over the cells, and the slot that it holds."""
    alone: FloatArray
    near_cell: IntMatrix
    near_power: FloatMatrix
    far_power: FloatArray
    """As in `Interferers`."""

    @classmethod
    def of(cls, cells: int, subbands: int, sheets: int) -> "Activity":
        busy, mean = np.zeros((sheets * cells, subbands)), np.zeros(sheets * cells)
        return cls(cells=cells, busy=busy, mean=mean, overall=np.zeros(sheets), slot=np.full(sheets, -(2**62)))

    def track(self, interferers: Interferers) -> None:
        self.alone, self.near_cell, self.near_power, self.far_power = interferers


@jit(_nrt=False)
def start_sheet(activity: Activity, spectrum: Spectrum, sheet: int, slot: int) -> None:
    """With the real-time traffic alone."""
    for cell in range(activity.cells):
        busy = activity.busy[sheet * activity.cells + cell]
        write_free(spectrum, cell, slot, busy)
        for b in range(len(busy)):
            busy[b] = 1 - busy[b]
    activity.slot[sheet] = slot


@jit(_nrt=False)
def finish_sheet(activity: Activity, sheet: int) -> None:
    busy, overall = activity.busy, 0.0
    for row in range(sheet * activity.cells, (sheet + 1) * activity.cells):
        total = 0.0
        for b in range(busy.shape[1]):
            total += busy[row, b]
        activity.mean[row] = total / busy.shape[1]
        overall += activity.mean[row]
    activity.overall[sheet] = overall / activity.cells


@jit(_nrt=False, fastmath={"contract", "reassoc"})
def write_noise(activity: Activity, sheet: int, at: int, noise: FloatArray) -> None:
    """[subband]: noise and interference, over the noise. Far cells count at the whole network's mean activity."""
    cell, power, mean, first = activity.near_cell[at], activity.near_power[at], activity.mean, sheet * activity.cells
    even, mixed, busy = 1 + activity.far_power[at] * activity.overall[sheet], False, activity.busy
    for k in range(len(cell)):  # most cells send on all subbands, or on none
        share = mean[np.uint64(first + cell[k])]
        even += power[k] * (share == 1)
        mixed |= (share > 0) & (share < 1)
    for b in range(len(noise)):
        noise[b] = even
    for k in range(len(cell) if mixed else 0):
        row, own = np.uint64(first + cell[k]), power[k]
        if 0 < mean[row] < 1:
            for b in range(len(noise)):
                noise[b] += own * busy[row, b]
