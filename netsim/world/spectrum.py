"""Subbands in compiled code: which are free in a slot, and how each fades."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.runtime.jit import jit
from netsim.runtime.struct import Columns, FloatMatrix, IntRow, Struct
from netsim.world import quantiles
from netsim.world.doppler import ROW_CORRELATION
from netsim.world.draws import draw
from netsim.world.links import DRAWN, Air, place, slot_band_hz

_Rows = tuple[np.uint64, np.uint64, np.uint64]
_Weights = tuple[float, float, float]


class Spectrum(Struct):
    air: Air
    subbands: int
    share: FloatArray
    """[subband]: its part of the band."""
    whole: int
    """Whether real-time traffic takes whole subbands. On one Shannon band it takes any part."""
    real_time_key: IntArray
    """[cell]"""
    doppler: FloatMatrix
    """The table of correlated fading, or empty."""
    course: FloatMatrix
    """As in `Tracks`."""


class Whom(Columns):
    """A list of users whose fading is wanted."""

    key: IntRow
    at: IntRow
    """Its `slot_key`, and its element of the tracks."""
    slot: IntRow
    place: IntRow


@jit(_nrt=False)
def write_free(spectrum: Spectrum, cell: int, slot: int, free: FloatArray) -> None:
    """[subband]: the part of each that real-time traffic leaves. It rounds at random, which keeps the mean."""
    subbands, left = spectrum.subbands, slot_band_hz(spectrum.air, cell, slot) / spectrum.air.full_hz
    if not spectrum.whole:
        free[0] = left
        return
    bits = draw(spectrum.real_time_key[cell], slot)
    count, first = int(left * subbands + (bits & 0xFFFFFF) / 2**24), (((bits >> 24) & 0xFFFFFF) * subbands) >> 24
    for b in range(subbands):
        free[b] = b - first + subbands * (b < first) < count


@jit(_nrt=False, forceinline=True)
def _between_rows(spectrum: Spectrum, at: int, slot: int) -> tuple[_Rows, _Weights]:
    """Three rows of the Doppler table, and their weights in this slot's power gain.

    At the part t of the way from γ to the next, it is ‖(1 - t) γ + t γ'‖², scaled to keep the mean.
    """
    position = spectrum.course[np.uint64(at), 0] + spectrum.course[np.uint64(at), 1] * slot
    row, last = np.int64(np.floor(position)), len(spectrum.doppler) - 1
    t = position - row
    scale = 1 / (1 - 2 * t * (1 - t) * (1 - ROW_CORRELATION))
    rows = np.uint64(2 * row & last), np.uint64((2 * row + 1) & last), np.uint64((2 * row + 2) & last)
    return rows, (scale * (1 - t) * (1 - t), scale * 2 * t * (1 - t), scale * t * t)


@jit(_nrt=False, forceinline=True, fastmath={"contract"})
def _mixed(table: FloatMatrix, rows: _Rows, weights: _Weights, b: int) -> float:
    return float(weights[0] * table[rows[0], b] + weights[1] * table[rows[1], b] + weights[2] * table[rows[2], b])


@jit(_nrt=False, fastmath={"contract"})
def write_gains(spectrum: Spectrum, whom: Whom, count: int, scratch: FloatArray, gain: FloatMatrix) -> None:
    """Write ‖γ‖² on every subband to each one's row of `gain`. `scratch` has room for as many."""
    air, table, subbands = spectrum.air, spectrum.doppler, spectrum.subbands
    key, slot, row = whom.key, whom.slot, whom.place
    fading = air.fading
    if len(table):
        for i in range(count):
            rows, weights = _between_rows(spectrum, whom.at[i], slot[i])
            own = gain[np.uint64(row[i])]
            for b in range(subbands):
                own[b] = _mixed(table, rows, weights, b)
    elif air.source == DRAWN:
        for b in range(subbands):
            places = scratch[b * count : (b + 1) * count]
            for i in range(count):  # on its own, this loop is vectorised
                places[i] = place(key[i], slot[i] * subbands + b)
        for i in range(count):
            own = gain[np.uint64(row[i])]
            for b in range(subbands):
                own[b] = quantiles.lookup(fading, scratch[np.uint64(b * count + i)])
    else:
        for i in range(count):
            for b in range(subbands):
                gain[row[i], b] = air.given[key[i] + slot[i]]


@jit(_nrt=False, fastmath={"contract"})
def write_gain(spectrum: Spectrum, whom: Whom, count: int, gain: FloatArray) -> None:
    """The same, on just the subband that is each one's `place`."""
    air, table, subbands = spectrum.air, spectrum.doppler, spectrum.subbands
    key, slot, subband = whom.key, whom.slot, whom.place
    fading = air.fading
    if len(table):
        for i in range(count):
            rows, weights = _between_rows(spectrum, whom.at[i], slot[i])
            gain[i] = _mixed(table, rows, weights, subband[i])
    elif air.source == DRAWN:
        for i in range(count):
            gain[i] = place(key[i], slot[i] * subbands + subband[i])
        for i in range(count):
            gain[i] = quantiles.lookup(fading, gain[i])
    else:
        for i in range(count):
            gain[i] = air.given[key[i] + slot[i]]


def gains(spectrum: Spectrum, key: IntArray | int, at: IntArray, slot: IntArray) -> FloatArray:
    """[i, subband], for `key[i]` in `slot[i]`."""
    whom, (scratch, gain) = Whom().resize(len(slot)), np.empty((2, len(slot), spectrum.subbands))
    whom.key[:], whom.at[:], whom.slot[:], whom.place[:] = key, at, slot, np.arange(len(slot))
    write_gains(spectrum, whom, len(slot), scratch.ravel(), gain)
    return gain


@jit()
def free_parts(spectrum: Spectrum, cell: IntArray, slot: IntArray) -> FloatArray:
    """[i, subband], of `cell[i]` in `slot[i]`."""
    free = np.empty((len(slot), spectrum.subbands))
    for i in range(len(slot)):
        write_free(spectrum, cell[i], slot[i], free[i])
    return free
