"""A network of sites and path loss: the gains of its macro cells and of its small cells, side by side."""

import copy
from typing import Any

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.link.shannon import from_db
from netsim.scenario.downlink import Downlink
from netsim.world.channel.gains import Gains, Radio
from netsim.world.channel.indoors import through_cars
from netsim.world.channel.tier import Tier
from netsim.world.draws import Streams
from netsim.world.movement.moments import Moments, Positions
from netsim.world.network.cells import MACRO, SMALL, CellTable, over_noise_db
from netsim.world.network.small_cells import Drop


class Modelled(Radio):
    """As it is built, its small cells are those of one typical drop."""

    def __init__(self, config: Downlink, fixed: CellTable, notes: list[str]) -> None:
        self._channel = channel = config.channel
        self._drop = Drop(config.cells, fixed)
        self.cells = cells = self._drop.cells(Streams(0, 0))
        # Otherwise the nearest site is the best, and no other matters.
        differ = np.ptp(cells.power_w) or np.ptp(cells.tier) or np.isfinite([*cells.height_m, *cells.bearing_deg]).any()
        rivals = bool(differ or channel.shadowing or channel.interference or channel.indoor or config.handover)
        self.tiers = [Tier(config, cells, tier, rivals) for tier in np.unique(cells.tier).tolist()]
        if channel.edge_snr_db is None:
            self.power_over_noise_db = over_noise_db(config, cells.power_w)
        else:
            first = self.tiers[0]
            edge_db = first.typical_db(np.full((1000, 1), config.cells.radius_m), first.usual_m).mean()
            own_db = 10 * np.log10(cells.power_w / config.cells.power_w)
            self.power_over_noise_db = channel.edge_snr_db + edge_db + own_db
            if not isinstance(channel.path_loss, str) and channel.path_loss.is_absolute:
                notes.append(
                    "edge_snr_db fixes the SNR at the cell's edge, so the path-loss model gives only the fall with "
                    "distance. For its absolute loss, leave edge_snr_db out."
                )
        if channel.interference:
            for each in self.tiers:
                each.add_far_sites(from_db(self.power_over_noise_db))

    def of_trial(self, streams: Streams) -> Modelled:
        if not self._drop.count:
            return self
        own = copy.copy(self)
        own.cells = self._drop.cells(streams)
        own.tiers = [each if each.tier == MACRO else each.at(own.cells.sites_m) for each in self.tiers]
        return own

    def with_rivals(self) -> Modelled:
        own = copy.copy(self)
        own.tiers = [each if each.rivals else each.at(self.cells.sites_m) for each in self.tiers]
        return own

    def drawn(self, at: Moments, x_m: FloatArray, y_m: FloatArray) -> Gains:
        return through_cars(_side_by_side([each.drawn(at, x_m, y_m) for each in self.tiers]), self._channel, at)

    def typical(self, x_m: FloatArray, y_m: FloatArray) -> Gains:
        return _side_by_side([each.typical(x_m, y_m) for each in self.tiers])

    def distance_m(self, x_m: FloatArray, y_m: FloatArray) -> FloatArray:
        return np.asarray(np.hstack([each.layout.near(x_m, y_m).distance_m for each in self.tiers]).min(axis=1))

    def fold(self, x_m: FloatArray, y_m: FloatArray) -> Positions:
        return self.tiers[0].layout.fold(x_m, y_m)

    def least_distance_m(self, at: Moments, site: IntArray) -> FloatArray | float:
        return self.tiers[0].least_distance_m(at, site)


def _side_by_side(tiers: list[Gains]) -> Gains:
    if len(tiers) == 1:
        return tiers[0]

    def joined(field: str) -> Any:
        """One value that stands for all links stays as it is."""
        values = [getattr(each, field) for each in tiers]
        if not any(map(np.ndim, values)):
            return values[0]
        return np.hstack([np.broadcast_to(own, each.cell.shape) for own, each in zip(values, tiers, strict=True)])

    far_power = np.sum([each.far_power for each in tiers], axis=0)
    far_small = tiers[SMALL].far_power
    return Gains(joined("gain_db"), joined("cell"), far_power, joined("wander_db"), far_small, joined("in_sight"))
