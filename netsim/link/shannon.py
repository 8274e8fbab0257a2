"""Decibels, and Shannon's rate."""

import numpy as np
from numpy.typing import ArrayLike

from netsim.arrays import FloatArray


def from_db(decibels: ArrayLike) -> FloatArray:
    linear: FloatArray = np.exp(np.multiply(decibels, np.log(10) / 10))
    return linear


def shannon_bps(bandwidth_hz: float | FloatArray, sinr: FloatArray) -> FloatArray:
    """W log2(1 + SINR)."""
    rate: FloatArray = np.log1p(sinr) * (bandwidth_hz / np.log(2))
    return rate
