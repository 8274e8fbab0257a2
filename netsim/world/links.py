"""Users' links to their serving cells, frame by frame and slot by slot."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.runtime.jit import jit
from netsim.world import quantiles
from netsim.world.draws import draw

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
    """Each user's expected rate, averaged from its arrival to its deadline."""
    cell: IntArray
    snr: FloatArray
    """The mean SINR before the array gain."""
    band_hz: FloatArray
    """The cell's mean bandwidth, as stated."""
    mean_bps: FloatArray
    """The expected slot rate."""
    x_m: FloatArray
    y_m: FloatArray


class Air(NamedTuple):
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
def to_rates(snr: FloatArray, band_hz: FloatArray) -> None:
    """Replace each SNR by W log2(1 + SNR), to 1e-13.

    The logarithm is spelt out (exponent bits, and the series of atanh on the mantissa) because LLVM turns this into
    vector instructions, and a call to libm would cost more than all the rest of a slot.
    """
    for i in range(len(snr)):
        bits = np.float64(1.0 + snr[i]).view(np.int64)
        exponent = (bits - 0x3FE6A09E667F3BCD) >> 52  # leaves a mantissa between sqrt(1/2) and sqrt(2)
        mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
        s = (mantissa - 1) / (mantissa + 1)
        z = s * s
        z2 = z * z  # grouped in pairs, so that the processor can overlap them
        low, high = 1 + z * (1 / 3) + z2 * (1 / 5 + z * (1 / 7)), 1 / 9 + z * (1 / 11) + z2 * (1 / 13 + z * (1 / 15))
        series = low + z2 * z2 * high
        snr[i] = band_hz[i] * (np.int32(exponent) + s * series * (2 / np.log(2)))


@jit()
def user_rates(
    air: Air, key: int, cell: IntArray, snr: FloatArray, first: int, stop: int, per_frame: int
) -> FloatArray:
    """One user's rate in the slots from `first` up to `stop`. `cell` and `snr` start at the frame of `first`."""
    if air.source == GIVEN_RATE:
        return air.given[key + first : key + stop].copy()
    rate, band_hz = np.empty(stop - first), np.empty(stop - first)
    for i, frame in enumerate(range(first // per_frame, (stop - 1) // per_frame + 1)):
        for slot in range(max(first, frame * per_frame), min(stop, (frame + 1) * per_frame)):
            gain = quantiles.lookup(air.fading, place(key, slot)) if air.source == DRAWN else air.given[key + slot]
            rate[slot - first] = snr[i] * gain
            band_hz[slot - first] = slot_band_hz(air, cell[i], slot)
    to_rates(rate, band_hz)
    return rate


@jit()
def sample_slots(
    snr: FloatArray, band_hz: FloatArray, full_hz: float, spread: FloatArray, gains: FloatArray, order: IntArray
) -> FloatArray:
    """[user, frame, sample]: rates with the bandwidth `band_hz × spread` and the fading `gains[order]`."""
    rate, width_hz = np.zeros((*snr.shape, len(spread))), np.empty(len(spread))
    for user in range(snr.shape[0]):
        for frame in range(snr.shape[1]):
            if band_hz[user, frame] > 0:
                own, gain = rate[user, frame], gains[order[user, frame]]
                for i in range(len(spread)):
                    own[i] = snr[user, frame] * gain[i]
                    width_hz[i] = max(min(band_hz[user, frame] * spread[i], full_hz), 0.0)
                to_rates(own, width_hz)
    return rate
