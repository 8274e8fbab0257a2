import math

import numpy as np

import netsim
from netsim.arrays import IntArray


class SoftReuse(netsim.Controller):
    """More power on a third of the subbands, and a different third for neighbours.

    That third has `boost_db` more than the rest, and the cell's whole power stays as it is. With `.inf`, the rest are
    silent. A scheduler that looks at each subband's rate then gives the third to users at the cell's edge.
    """

    period_s = math.inf

    def __init__(self, boost_db: float = 6.0) -> None:
        if not boost_db >= 0:
            raise ValueError(f"boost_db should be 0 or more, not {boost_db}")
        self.boost_db = boost_db

    def control(self, network: netsim.Network) -> netsim.Controls:
        if network.subbands < 3:
            raise netsim.PolicyError("soft-reuse needs at least three subbands. Set downlink.link.subbands.")
        third = np.arange(network.subbands) * 3 // network.subbands
        power = np.where(third == _thirds(network)[:, None], 1.0, 10 ** (-self.boost_db / 10))
        return netsim.Controls(power=power / power.mean(axis=1, keepdims=True))


def _thirds(network: netsim.Network) -> IntArray:
    """[cell]. A site's sectors take them in turn. Each other cell takes that which is least used near it."""
    place_m = network.x_m + 1j * network.y_m
    third = np.full(len(place_m), -1)
    is_sector = np.isfinite(network.bearing_deg)
    for site_m in np.unique(place_m[is_sector]):
        own = np.flatnonzero(is_sector & (place_m == site_m))
        own = own[np.argsort(network.bearing_deg[own])]
        third[own] = (network.bearing_deg[own[0]] // 120 + np.arange(len(own))) % 3
    nearness = np.zeros((len(third), 3))
    while (third < 0).any():
        # The cell with the least choice goes first, which gives the perfect pattern on hexagons.
        cell = np.where(third < 0, np.median(nearness, axis=1) + 1e-6 * nearness.max(axis=1), -1).argmax()
        third[cell] = nearness[cell].argmin()
        nearness[:, third[cell]] += network.power_w[cell] / (1 + np.abs(place_m - place_m[cell])) ** 4
    return third
