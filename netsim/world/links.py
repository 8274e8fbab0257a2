"""Users' links to their serving cells, frame by frame and slot by slot."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.link.shannon import to_rates
from netsim.runtime.jit import jit
from netsim.runtime.struct import Struct
from netsim.world import quantiles
from netsim.world.draws import draw

if TYPE_CHECKING:
    from netsim.world.cell_changes import Handovers

# Where a slot's rate comes from: fading is drawn, or a user's own model has given it, or the rate itself is given.
DRAWN, GIVEN_GAIN, GIVEN_RATE = range(3)


@dataclass(frozen=True)
class Tracks:
    """Some users' frames, laid end to end. Frame f of `user[i]` is element `start[i] + f` of the long arrays."""

    user: IntArray
    start: IntArray
    slot_key: IntArray
    """For each user: the key of its fading draws or, if its slots are given, their place in `given` at slot 0."""
    given: FloatArray
    window_bps: FloatArray
    """Each user's expected rate, averaged from its arrival to its deadline. 0 if it is out of reach throughout."""
    reach: FloatArray
    """The share of that time in which it is in reach."""
    handovers: Handovers
    """With `handover`, the SINR is 0 during the interruption after each. `mean_bps` and `band_hz` allow for that."""
    cell: IntArray
    snr: FloatArray
    """The mean SINR before the array gain."""
    band_hz: FloatArray
    """The cell's mean bandwidth, as stated. On the NR link, times the part of Shannon's rate that a lone user gets."""
    mean_bps: FloatArray
    """The expected slot rate."""
    x_m: FloatArray
    y_m: FloatArray
    gain_db: FloatArray
    """The mean gain from the serving cell, with its sector's antenna."""
    known_bps: FloatArray
    """`mean_bps` as it is known when the frame starts. Only the oracle foresees a log, or a handover."""
    interferers: Interferers | None
    """Only where interference follows the load."""
    course: FloatArray
    """[element, 2]: with Doppler fading, it is at the row [0] + [1] × slot of the table. Empty on the paper's link."""
    at_load: dict[int, Tracks] = field(default_factory=dict)
    """What `Carrier.expected` has worked out."""

    def handover_slots(self, row: int) -> IntArray:
        return self.handovers.slot[self.handovers.first[row] : self.handovers.first[row + 1] - 1]


class Interferers(NamedTuple):
    """Mean powers over the noise, by element of `Tracks`. At full load, snr = alone / (1 + near + far powers)."""

    alone: FloatArray
    """The serving cell's."""
    near_cell: IntArray
    near_power: FloatArray
    """Both are [element, near cell]: the strongest other cells, strongest first. A power of 0 fills a row."""
    far_power: FloatArray
    """That of all the rest together."""


class Air(Struct):
    """What compiled code needs to draw a slot's rates."""

    fading: FloatArray
    normal: FloatArray
    cell_key: IntArray
    mean_hz: FloatArray
    sd: float
    full_hz: float
    lent_cell: int
    lent_hz: float
    lent_slots: int
    source: int
    given: FloatArray


@jit(inline="always")
def place(key: int, slot: int) -> float:
    """Where this user's or cell's draw for this slot falls in a quantile table."""
    return quantiles.position(draw(key, slot))


@jit(_nrt=False, forceinline=True)
def slot_band_hz(air: Air, cell: int, slot: int) -> float:
    spread = air.sd * quantiles.lookup(air.normal, place(air.cell_key[cell], slot))
    band_hz: float = min(air.mean_hz[cell] * (1 + spread), air.full_hz)
    if cell == air.lent_cell and slot < air.lent_slots:
        band_hz -= air.lent_hz
    return max(band_hz, 0.0)


@jit(_nrt=False, forceinline=True)
def slot_rates(
    air: Air, key: IntArray, slot: int, step: int, snr: FloatArray, band_hz: FloatArray, rate: FloatArray
) -> None:
    """Write to `rate[i]` that of the user `key[i]` in the slot `slot + step × i`: many users at once, or many slots."""
    fading, given = air.fading, air.given
    if air.source == DRAWN:
        for i in range(len(rate)):  # on its own, this loop is vectorised
            rate[i] = place(key[i], slot + step * i)
        for i in range(len(rate)):
            rate[i] = snr[i] * quantiles.lookup(fading, rate[i])
    else:
        for i in range(len(rate)):
            rate[i] = snr[i] * given[key[i] + slot + step * i]
    if air.source != GIVEN_RATE:  # whose SNR is 1
        to_rates(rate, band_hz)


@jit()
def user_rates(
    air: Air, key: int, cell: IntArray, snr: FloatArray, first: int, stop: int, per_frame: int
) -> FloatArray:
    """One user's rate in the slots from `first` up to `stop`. The arrays start at the frame of `first`."""
    rate, band_hz, slot_snr = np.empty(stop - first), np.empty(stop - first), np.empty(stop - first)
    for i, frame in enumerate(range(first // per_frame, (stop - 1) // per_frame + 1)):
        opens, own_cell = max(first, frame * per_frame), cell[i]
        own = slice(opens - first, min(stop, (frame + 1) * per_frame) - first)
        own_snr, own_hz = slot_snr[own], band_hz[own]
        own_snr[:] = snr[i]
        for k in range(len(own_hz)):
            own_hz[k] = slot_band_hz(air, own_cell, opens + k)
    slot_rates(air, np.full(len(rate), key), first, 1, slot_snr, band_hz, rate)
    return rate


@jit()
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
