"""What is fixed about each cell."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.scenario.downlink import Downlink

MACRO, SMALL = range(2)


@dataclass(frozen=True)
class CellTable:
    sites_m: FloatArray
    """[site, 2]. Measured rates have no sites."""
    height_m: FloatArray
    """[site], or NaN for that of its path loss."""
    site: IntArray
    tier: IntArray
    power_w: FloatArray
    bearing_deg: FloatArray
    """These four are [cell]. A bearing is anticlockwise from the x axis, or NaN for a cell that radiates all round."""

    @classmethod
    def alike(cls, sites_m: FloatArray, power_w: float, count: int, tier: int = MACRO) -> CellTable:
        """Cell i is at site i, and radiates all round."""
        by_cell = np.arange(count), np.full(count, tier), np.full(count, power_w), np.full(count, np.nan)
        return cls(sites_m, np.full(len(sites_m), np.nan), *by_cell)

    def __len__(self) -> int:
        return len(self.site)

    def __add__(self, other: CellTable) -> CellTable:
        later: dict[str, Any] = vars(other) | {"site": other.site + len(self.sites_m)}
        return CellTable(**{name: np.concatenate([own, later[name]]) for name, own in vars(self).items()})


def over_noise_db(config: Downlink, power_w: FloatArray) -> FloatArray:
    assert config.channel.noise_dbm is not None
    return np.asarray(10 * np.log10(power_w * 1000) - config.channel.noise_dbm)
