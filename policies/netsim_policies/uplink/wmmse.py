from collections.abc import Sequence

import numpy as np

import netsim
from netsim.arrays import FloatArray
from netsim.solvers.alternation import alternate
from netsim.solvers.wmmse import wmmse


class Wmmse(netsim.PowerAllocator):
    """Shi, Razaviyayn, Luo and He's weighted MMSE method for the sum rate, from full power."""

    reads_feedback = False

    def __init__(self, steps: int = 100, rate_weights: Sequence[float] | None = None) -> None:
        if steps < 1:
            raise ValueError(f"steps should be at least 1, not {steps}")
        self.steps, self.rate_weights = steps, None if rate_weights is None else np.array(rate_weights, float, ndmin=1)
        if self.rate_weights is not None and not (np.isfinite(self.rate_weights) & (self.rate_weights >= 0)).all():
            raise ValueError("rate_weights should be numbers of at least 0")

    def allocate(self, uplink: netsim.Uplink) -> FloatArray:
        weight = np.ones(len(uplink.task)) if self.rate_weights is None else self.rate_weights
        if weight.shape != uplink.task.shape:
            raise netsim.PolicyError(f"there are {weight.size} rate_weights for {len(uplink.task)} devices")
        return alternate(
            lambda gain, cap_mw: wmmse(gain, weight, uplink.budget_mw, cap_mw, self.steps),
            lambda power_mw: -float(weight @ uplink.rate_bps(power_mw)),
            uplink.gain / uplink.noise_mw,
            uplink.paced_power_mw,
            uplink.reception,
        )
