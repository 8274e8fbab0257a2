"""Which cell serves a position, and how well."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.radio import from_db
from netsim.scenario.downlink import Downlink
from netsim.world import path_loss


class Coverage:
    def __init__(self, config: Downlink) -> None:
        self.cells, channel = config.cells, config.channel
        self.sites_m = np.column_stack(
            [(2 * np.arange(self.cells.count) + 1) * self.cells.radius_m, np.zeros(self.cells.count)]
        )
        self.loss_db = path_loss.model(channel.path_loss)
        if channel.noise_dbm is None:
            self.power_over_noise_db = channel.edge_snr_db + self.loss_db(np.array([self.cells.radius_m]))[0]
        else:
            self.power_over_noise_db = 10 * np.log10(self.cells.power_w * 1000) - channel.noise_dbm

    def serve(self, x_m: FloatArray, y_m: FloatArray) -> tuple[IntArray, FloatArray]:
        """The cell with the highest mean gain at each position, and the SNR from it before the array gain."""
        radius_m = self.cells.radius_m
        cell = np.clip((x_m / (2 * radius_m)).astype(np.int64), 0, self.cells.count - 1)
        distance_m = np.sqrt((x_m - (2 * cell + 1) * radius_m) ** 2 + y_m**2)
        return cell, from_db(self.power_over_noise_db - self.loss_db(distance_m))
