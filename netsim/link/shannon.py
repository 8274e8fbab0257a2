"""Decibels, and Shannon's rate."""

import numpy as np
from numpy.typing import ArrayLike

from netsim.arrays import FloatArray
from netsim.runtime.jit import inlined

_NEPERS_PER_DB = np.log(10) / 10


def from_db(decibels: ArrayLike) -> FloatArray:
    linear: FloatArray = np.exp(np.multiply(decibels, _NEPERS_PER_DB))
    return linear


def shannon_bps(bandwidth_hz: float | FloatArray, sinr: FloatArray) -> FloatArray:
    """W log2(1 + SINR)."""
    rate: FloatArray = np.log1p(sinr) * (bandwidth_hz / np.log(2))
    return rate


@inlined
def to_rates(sinr: FloatArray, band_hz: FloatArray) -> None:
    """Replace each SINR by W log2(1 + SINR)."""
    for i in range(len(sinr)):
        sinr[i] = band_hz[i] * log2_1p(sinr[i])


@inlined
def log2_1p(x: float) -> float:
    """log2(1 + x) to 1e-13, from the exponent's bits and the series of atanh on the mantissa.

    A loop of these runs in vector instructions. The library's logarithm would cost more than all the rest of a slot.
    """
    bits = np.float64(1.0 + x).view(np.int64)
    exponent = (bits - 0x3FE6A09E667F3BCD) >> 52  # leaves a mantissa between sqrt(1/2) and sqrt(2)
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    z = s * s
    z2 = z * z  # grouped in pairs, so that the processor can overlap them
    low = 1 + z * (1 / 3) + z2 * (1 / 5 + z * (1 / 7))
    high = 1 / 9 + z * (1 / 11) + z2 * (1 / 13 + z * (1 / 15))
    return float(np.int32(exponent) + s * (low + z2 * z2 * high) * (2 / np.log(2)))
