"""The uplink's receivers, and the SINR that they give.

Arrays may have leading axes, and may be torch tensors, so that training differentiates the formulas that score.
"""

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, Literal

import numpy as np

Array = Any
Receiver = Literal["mrc", "zf", "mmse", "separate"]
"""`separate` is the interference channel: device k is heard by antenna k alone."""


@dataclass(frozen=True)
class Reception:
    """What the receiver knows of the channels, and what it makes of them."""

    receiver: Receiver
    channel: Array
    """[device, antenna]: the estimate of h, path loss included."""
    error_gain: Array
    """[device, 1], or [device, antenna] for `separate`: the mean power of what the estimate misses."""
    noise_mw: float

    @property
    def adapts(self) -> bool:
        """Whether the gains depend on the powers."""
        return self.receiver in ("zf", "mmse")

    def gain(self, power_mw: Array, true: Array = None) -> Array:
        """G[k, l] = |v_k^H h_l|² / ‖v_k‖²: the gain of device l in the combiner v_k that goes with these powers.

        It is what to expect given the estimate, or else what the `true` channels give.
        """
        return self._fixed_gain if true is None and not self.adapts else self._gain(power_mw, true)

    def sinr(self, power_mw: Array, true: Array = None) -> Array:
        return uplink_sinr(self.gain(power_mw, true), self.noise_mw, power_mw)

    @cached_property
    def _fixed_gain(self) -> Array:
        return self._gain(None, None)

    def _gain(self, power_mw: Array, true: Array) -> Array:
        channel, missed = (self.channel, self.error_gain.mT) if true is None else (true, 0.0)
        if self.receiver == "separate":
            return squared(channel).mT + missed
        combiner = self._combiners(power_mw)
        return squared(combiner.conj() @ channel.mT) / squared(combiner).sum(-1)[..., None] + missed

    def _combiners(self, power_mw: Array) -> Array:
        """v[device, antenna], at any scale."""
        h = self.channel
        library = _library(self.channel)
        if self.receiver == "mrc":
            return h
        power_mw = power_mw[..., None]
        if self.receiver == "zf":  # only those who send are nulled. With more of them than antennas, by least squares
            return library.where(power_mw > 0, library.linalg.pinv(h * (power_mw > 0), 1e-13).conj().mT, h)
        # v_k = (I + Σ_l p_l h_l h_l^H / noise)^-1 h_k. The estimates' errors count as noise, and so does rounding.
        unknown = self.error_gain + 1e-14 * squared(h).sum(-1)[..., None]
        weight = power_mw / (self.noise_mw + (power_mw * unknown).sum(-2)[..., None])
        if h.shape[-2] <= h.shape[-1]:  # the same, from the smaller system
            return _solve(h @ h.conj().mT * weight.mT, h)
        return _solve(h.mT @ (weight * h.conj()), h.mT).mT


def squared(amplitude: Array) -> Array:
    return amplitude.real**2 + amplitude.imag**2


def cross_gain(gain: Array) -> Array:
    """G without its diagonal: what interferes."""
    if not isinstance(gain, np.ndarray):
        return gain * (1 - _identity(gain))
    cross = gain.copy()  # half of the time of the product
    np.einsum("...kk->...k", cross)[...] = 0
    return cross


def uplink_sinr(gain: Array, noise_mw: float, power_mw: Array) -> Array:
    """The ratio in equation (1) of "Learning Centric Power Allocation for Edge Intelligence" (Wang et al.)."""
    return gain.diagonal(0, -2, -1) * power_mw / ((cross_gain(gain) @ power_mw[..., None])[..., 0] + noise_mw)


def _solve(matrix: Array, right: Array) -> Array:
    """(I + matrix)^-1 right."""
    library = _library(matrix)
    return library.linalg.solve(
        _identity(matrix) + matrix, library.broadcast_to(right, (*matrix.shape[:-1], right.shape[-1]))
    )


def _identity(like: Array) -> Array:
    return _library(like).eye(like.shape[-1], dtype=like.dtype, device=like.device)


def _library(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else import_module("torch")
