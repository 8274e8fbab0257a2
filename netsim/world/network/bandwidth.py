"""The bandwidth that real-time traffic, and an uplink in the same cell, leave over."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from netsim.arrays import FloatArray, IntArray
from netsim.scenario.downlink import Cells
from netsim.scenario.schema import Clock
from netsim.scenario.uplink import UplinkSettings


@dataclass(frozen=True)
class Bandwidth:
    """Gaussian for each cell and slot, clipped to [0, full_hz]. `lent_cell` then loses `lent_hz` for `lent_slots`."""

    mean_hz: FloatArray
    sd: float
    full_hz: float
    slots_per_frame: int
    lent_cell: int = -1
    lent_hz: float = 0.0
    lent_slots: int = 0

    @classmethod
    def of(cls, cells: Cells, count: int, clock: Clock, uplink: UplinkSettings | None) -> Bandwidth:
        own = np.resize(cells.residual_mhz, count) * 1e6, cells.residual_sd, cells.bandwidth_mhz * 1e6
        if uplink is None or uplink.cell is None:
            return cls(*own, clock.slots_per_frame)
        return cls(*own, clock.slots_per_frame, uplink.cell, uplink.bandwidth_khz * 1e3, clock.slots(uplink.duration_s))

    def in_frames(self, cell: IntArray, frame: IntArray) -> tuple[FloatArray, FloatArray]:
        """The mean bandwidth of these cell-frames: as the scenario states it, and after clipping."""
        stated, true = self.mean_hz[cell], self._true_hz[0][cell]
        if self.lent_slots:
            lent = (cell == self.lent_cell) * np.clip(self.lent_slots / self.slots_per_frame - frame, 0, 1)
            stated = stated - lent * np.minimum(self.lent_hz, stated)
            true = (1 - lent) * true + lent * self._true_hz[1][cell]
        return stated, true

    @property
    def true_mean_hz(self) -> FloatArray:
        """[cell], after clipping."""
        return self._true_hz[0]

    @cached_property
    def _true_hz(self) -> tuple[FloatArray, FloatArray]:
        return self._mean_above(0.0), self._mean_above(self.lent_hz)

    def _mean_above(self, floor_hz: float) -> FloatArray:
        """E[max(min(W, full_hz) - floor_hz, 0)] for each cell."""
        sd_hz = np.maximum(self.sd * self.mean_hz, 1e-30)
        excess = self.mean_hz - np.array([[floor_hz], [self.full_hz]])
        z = excess / sd_hz
        above = excess * ndtr(z) + sd_hz * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        mean: FloatArray = np.where(self.mean_hz > 0, above[0] - above[1], 0.0)
        return mean
