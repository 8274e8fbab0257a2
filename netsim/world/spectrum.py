"""Subbands in compiled code: which are free in a slot, and how each fades."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.runtime.jit import jit
from netsim.runtime.struct import FloatMatrix, Struct
from netsim.world import quantiles
from netsim.world.draws import draw
from netsim.world.links import DRAWN, Air, place, slot_band_hz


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


@jit(_nrt=False)
def write_gains(spectrum: Spectrum, key: int, at: int, slot: int, gain: FloatArray) -> None:
    """[subband]: ‖γ‖² of the user with this `slot_key`, in its element `at` of the tracks."""
    air, table, subbands = spectrum.air, spectrum.doppler, spectrum.subbands
    if len(table):
        position = spectrum.course[at, 0] + spectrum.course[at, 1] * slot
        row = np.int64(np.floor(position))
        one, other, between = table[row & (len(table) - 1)], table[(row + 1) & (len(table) - 1)], position - row
        for b in range(subbands):
            gain[b] = one[b] + between * (other[b] - one[b])
    elif air.source == DRAWN:
        fading = air.fading
        for b in range(subbands):
            gain[b] = place(key, slot * subbands + b)
        for b in range(subbands):
            gain[b] = quantiles.lookup(fading, gain[b])
    else:
        for b in range(subbands):
            gain[b] = air.given[key + slot]


@jit()
def gains(spectrum: Spectrum, key: IntArray, at: IntArray, slot: IntArray) -> FloatArray:
    """[i, subband], for `key[i]` in `slot[i]`."""
    gain = np.empty((len(slot), spectrum.subbands))
    for i in range(len(slot)):
        write_gains(spectrum, key[i], at[i], slot[i], gain[i])
    return gain


@jit()
def free_parts(spectrum: Spectrum, cell: IntArray, slot: IntArray) -> FloatArray:
    """[i, subband], of `cell[i]` in `slot[i]`."""
    free = np.empty((len(slot), spectrum.subbands))
    for i in range(len(slot)):
        write_free(spectrum, cell[i], slot[i], free[i])
    return free
