"""A slot's draws, in compiled code: the bandwidth that is free, and the fading."""

from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray, element, packed, prefetch
from netsim.runtime.jit import inlined
from netsim.runtime.struct import FloatMatrix, IntMatrix, Struct
from netsim.world import quantiles
from netsim.world.channel.doppler import INTERFERER_ROWS, power_between_rows
from netsim.world.draws import draw

# Where a slot's rate comes from: fading is drawn, or a user's own model has given it, or the rate itself is given.
DRAWN, GIVEN_GAIN, GIVEN_RATE = range(3)
_LINE = 8  # numbers in a line of the cache


class Wanted(NamedTuple):
    """Whose fading is wanted, when, and on which subbands. A number stands for an array [user] that is all the same."""

    users: int
    key: IntArray | int
    at: IntArray | int
    """Each one's `slot_key`, and its element of the tracks."""
    slot: IntArray | int
    subband: IntArray | int
    width: int
    """The first subband, and how many."""


class Air(Struct):
    mean_hz: FloatArray
    sd: float
    full_hz: float
    lent_cell: int
    lent_hz: float
    lent_slots: int
    """As in `Bandwidth`."""
    subbands: int
    share: FloatArray
    """[subband]: its part of the band."""
    takes_whole_subbands: int
    """Whether real-time traffic does. Of one Shannon band it takes any part."""
    bandwidth_key: IntArray
    real_time_key: IntArray
    """[cell]: the keys of its draws."""
    normal: FloatArray
    fading: FloatArray
    """Tables of quantiles."""
    doppler: FloatMatrix
    rician: FloatMatrix
    """The tables of correlated fading without a direct ray and with one, or empty."""
    interferers: FloatMatrix
    """Those of interferers if they fade, one after the other."""
    source: int
    given: FloatArray
    fading_row: FloatArray
    fading_speed: FloatArray
    is_rician: IntArray
    near_fading_row: FloatMatrix
    near_is_rician: IntMatrix
    """As in the `Tracks` in use."""


@inlined
def free_hz(air: Air, cell: int, slot: int) -> float:
    """The bandwidth that real-time traffic and the uplink leave."""
    spread = air.sd * quantiles.sample(air.normal, draw(air.bandwidth_key[cell], slot))
    band_hz: float = min(air.mean_hz[cell] * (1 + spread), air.full_hz)
    if cell == air.lent_cell and slot < air.lent_slots:
        band_hz -= air.lent_hz
    return max(band_hz, 0.0)


@inlined
def write_free(air: Air, cell: int, slot: int, free: FloatArray) -> None:
    """[subband]: the part of each that is left. Whole ones are a run round the band, which starts anywhere."""
    left = free_hz(air, cell, slot) / air.full_hz
    if not air.takes_whole_subbands:
        free[0] = left
        return
    subbands = len(free)
    bits = draw(air.real_time_key[cell], slot)
    count = int(left * subbands + (bits & 0xFFFFFF) / 2**24)  # rounded at random, which keeps the mean
    first = (((bits >> 24) & 0xFFFFFF) * subbands) >> 24
    for b in range(subbands):
        free[b] = (b - first if b >= first else b - first + subbands) < count


@inlined
def write_fading(air: Air, wanted: Wanted, factor: FloatArray | float, gain: FloatArray) -> None:
    """The power gains ‖γ‖², times each user's `factor`, to `gain[i × wanted.width + b]`."""
    count, key, at, slot, subband, width = wanted
    if len(air.doppler):
        for i in range(count):
            own = packed(gain, count, width)[i]
            _write_doppler(air, element(at, i), element(slot, i), element(subband, i), element(factor, i), own)
    elif air.source == DRAWN:
        subbands = air.subbands
        for i in range(count):  # apart from the look-up, the draws are made in vector instructions
            own_key = element(key, i)
            first = element(slot, i) * subbands + element(subband, i)
            for b in range(width):
                gain[i * width + b] = quantiles.position(draw(own_key, first + b))
        for i in range(count):
            own_factor = element(factor, i)
            for b in range(width):
                gain[i * width + b] = own_factor * quantiles.lookup(air.fading, gain[i * width + b])
    else:
        for i in range(count):
            for b in range(width):
                gain[i * width + b] = element(factor, i) * air.given[element(key, i) + element(slot, i)]


@inlined(fastmath={"contract"})
def _write_doppler(air: Air, at: int, slot: int, subband: int, factor: float, gain: FloatArray) -> None:
    """At the part t of the way from a row's γ to the next, it is ‖(1 - t) γ + t γ'‖², scaled to keep the mean."""
    position = air.fading_row[at] + air.fading_speed[at] * slot
    row = np.int64(np.floor(position))
    t = position - row
    scale = factor / power_between_rows(t)
    table = air.rician if len(air.rician) and air.is_rician[at] else air.doppler
    ring = len(table) - 1
    before = table[2 * row & ring]
    product = table[(2 * row + 1) & ring]
    after = table[(2 * row + 2) & ring]
    for b in range(len(gain)):
        gain[b] = (
            scale * (1 - t) * (1 - t) * before[subband + b]
            + scale * 2 * t * (1 - t) * product[subband + b]
            + scale * t * t * after[subband + b]
        )


@inlined
def interferer_row(air: Air, at: int, k: int, slot: int) -> int:
    """Where `interferers` has the fading of this element's interferer k. Rows are so close that one alone will do."""
    row = np.int64(np.floor(air.near_fading_row[at, k] + air.fading_speed[at] * slot))
    return int(air.near_is_rician[at, k] * INTERFERER_ROWS + (row & (INTERFERER_ROWS - 1)))


@inlined
def prefetch_fading(air: Air, at: int, slot: int) -> None:
    """Ask early for the rows that this element is about to read. Waiting for memory was half of a report's time."""
    if not len(air.doppler):
        return
    table = air.rician if len(air.rician) and air.is_rician[at] else air.doppler
    row = np.int64(np.floor(air.fading_row[at] + air.fading_speed[at] * slot))
    for i in range(0, 3 * air.subbands + _LINE - 1, _LINE):
        prefetch(table[2 * row & (len(table) - 1)], i)
    for k in range(air.near_fading_row.shape[1]):
        gain = air.interferers[interferer_row(air, at, k, slot)]
        for i in range(0, air.subbands + _LINE - 1, _LINE):
            prefetch(gain, i)


def fading_gains(air: Air, key: IntArray, at: IntArray, slot: IntArray) -> FloatArray:
    """[i, subband], for `key[i]` in `slot[i]`."""
    gain = np.empty((len(slot), air.subbands))
    write_fading(air, Wanted(len(slot), key, at, slot, 0, air.subbands), 1.0, gain.ravel())
    return gain
