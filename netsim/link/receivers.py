"""The uplink's receiver, and the SINR that it gives."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from netsim.arrays import FloatArray


def mrc_gain(channel: NDArray[np.complexfloating[Any, Any]]) -> FloatArray:
    """G[k, l] = |h_k^H h_l|² / ‖h_k‖², the gain of device l in device k's combiner, from h[device, antenna].

    Equation (2) of "Learning Centric Power Allocation for Edge Intelligence" (Wang et al.).
    """
    inner = channel.conj() @ channel.T
    gain: FloatArray = np.abs(inner) ** 2 / inner.diagonal().real[:, None]
    return gain


def cross_gain(gain: FloatArray) -> FloatArray:
    """G without its diagonal: what interferes."""
    return gain - np.diag(gain.diagonal())


def uplink_sinr(gain: FloatArray, noise_mw: float, power_mw: FloatArray) -> FloatArray:
    """Each device's SINR with all of them sending: the ratio in that paper's equation (1)."""
    sinr: FloatArray = gain.diagonal() * power_mw / (cross_gain(gain) @ power_mw + noise_mw)
    return sinr
