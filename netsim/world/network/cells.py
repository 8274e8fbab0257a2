"""What is fixed about each cell."""

from dataclasses import dataclass

import numpy as np

from netsim.arrays import FloatArray
from netsim.scenario.downlink import Downlink


@dataclass(frozen=True)
class CellTable:
    sites_m: FloatArray
    """[site, 2]. Site s has the cells from `s × sectors` on. Measured rates have no sites."""
    power_over_noise_db: FloatArray
    """[cell]: what it sends at full power, over a user's noise."""

    def __len__(self) -> int:
        return len(self.power_over_noise_db)


def power_over_noise_db(config: Downlink) -> float:
    assert config.channel.noise_dbm is not None
    return float(10 * np.log10(config.cells.power_w * 1000) - config.channel.noise_dbm)
