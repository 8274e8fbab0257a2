"""Interference by load: who sends on each subband, now and on the average that users measure."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.runtime.jit import jit
from netsim.runtime.struct import FloatMatrix, IntMatrix, Struct
from netsim.world.carrier import Carrier
from netsim.world.links import Interferers
from netsim.world.spectrum import Spectrum, write_free

NOW, LATELY, _MEASURED = range(3)


class Activity(Struct):
    """Sheets of [cell, subband]: this slot's, a running average, and a ring of that average at each measurement.

    The average starts at full load, so that the first blocks err on the safe side.
    """

    cells: int
    busy: FloatMatrix
    """[sheet × cell, subband]: the part of each on which the cell sends, real-time traffic included."""
    mean: FloatArray
    """[sheet × cell], over the subbands."""
    overall: FloatArray
    """[sheet], over the cells."""
    slots: int
    """Those in the average so far."""
    weight: float
    """Of the newest."""
    period: int
    real_time: FloatArray
    """[cell]: its mean share of the band."""
    alone: FloatArray
    near_cell: IntMatrix
    near_power: FloatMatrix
    far_power: FloatArray
    """As in `Interferers`."""

    def __init__(self, carrier: Carrier) -> None:
        model, sheets = carrier.model, _MEASURED + carrier.delay // carrier.period + 2
        super().__init__(cells=model.cells, period=carrier.period, overall=np.ones(sheets))
        self.busy, self.mean = np.ones((sheets * model.cells, carrier.subbands)), np.ones(sheets * model.cells)
        self.real_time = 1 - model.bandwidth.true_mean_hz / model.bandwidth.full_hz
        self.weight = 1 / max(carrier.link.interference_average_ms / model.clock.slot_ms * carrier.coded, 1)

    def track(self, interferers: Interferers) -> None:
        self.alone, self.near_cell, self.near_power, self.far_power = interferers


@jit(_nrt=False, forceinline=True)
def sheet_of(activity: Activity, measurement: int) -> int:
    """It has the average up to the slot before the measurement's, whose own isn't known until all cells have chosen."""
    return _MEASURED + measurement % (len(activity.overall) - _MEASURED)


@jit(_nrt=False)
def catch_up(activity: Activity, slot: int) -> None:
    """Average in the slots before this one in which nobody waited."""
    period, busy = activity.period, activity.busy
    while activity.slots < slot:
        until = min(max(activity.slots // period + 1, slot // period - len(activity.overall)) * period, slot)
        kept = (1 - activity.weight) ** float(until - activity.slots)
        for cell in range(activity.cells):
            row, idle = LATELY * activity.cells + cell, activity.real_time[cell]
            for b in range(busy.shape[1]):
                busy[row, b] = idle + kept * (busy[row, b] - idle)
        _reach(activity, until)


@jit(_nrt=False)
def note(activity: Activity, spectrum: Spectrum, slot: int, cell: IntArray, owner: IntMatrix) -> None:
    """Who sends in this slot: real-time traffic, and each of these cells on the subbands that have an `owner`."""
    busy, cells, weight = activity.busy, activity.cells, activity.weight
    for each in range(cells):
        write_free(spectrum, each, slot, busy[each])
        for b in range(busy.shape[1]):
            busy[each, b] = 1 - busy[each, b]
    for g in range(len(cell)):
        own = busy[cell[g]]
        for b in range(len(own)):
            own[b] = max(own[b], 1.0 * (owner[g, b] >= 0))
    for each in range(cells):
        for b in range(busy.shape[1]):
            busy[LATELY * cells + each, b] += weight * (busy[each, b] - busy[LATELY * cells + each, b])
    _keep(activity, NOW, NOW)
    _reach(activity, slot + 1)


@jit(_nrt=False)
def _reach(activity: Activity, slots: int) -> None:
    activity.slots = slots
    if slots % activity.period == 0:
        _keep(activity, LATELY, sheet_of(activity, slots // activity.period))


@jit(inline="always")
def _keep(activity: Activity, source: int, sheet: int) -> None:
    """Copy a sheet, and take its means."""
    busy, cells, overall = activity.busy, activity.cells, 0.0
    for cell in range(cells):
        total, old, new = 0.0, busy[source * cells + cell], busy[sheet * cells + cell]
        for b in range(len(old)):
            new[b], total = old[b], total + old[b]
        activity.mean[sheet * cells + cell] = total / len(old)
        overall += total / len(old)
    activity.overall[sheet] = overall / cells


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
