"""Users in buildings: their floors and walls, by 3GPP TR 38.901, clause 7.4.3."""

from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.scenario.propagation import Tr38901
from netsim.world.draws import Streams


class Places(NamedTuple):
    """Each is [user], and holds for its whole stay."""

    inside: np.ndarray
    height_m: FloatArray
    depth_m: FloatArray
    """The part of its ground distance to any site that lies indoors."""
    wall_db: FloatArray


def places(config: Tr38901, share: float, streams: Streams, user: IntArray) -> Places:
    """Rural buildings have one floor, are shallower, and are all of the low-loss kind."""
    where, floors, floor, one, other, kind = streams.uniform("indoors", user, np.arange(6)).T
    inside, urban = where < share, config.area != "rma"
    depth_m = np.minimum(one, other) * (25.0 if urban else 10.0) * inside
    (low_db, high_db), high = walls_db(config.carrier_ghz), urban & (kind < 0.5)
    spread = streams.normal("walls", user)
    wall_db = np.where(high, high_db + 6.5 * spread, low_db + 4.4 * spread) + 0.5 * depth_m
    height_m = config.user_height_m + 3 * np.floor(floor * (4 + np.floor(5 * floors))) * (inside & urban)
    return Places(inside, height_m, depth_m, wall_db * inside)


def walls_db(carrier_ghz: float) -> tuple[float, float]:
    """The mean loss through the outer wall of a low-loss building, and of a high-loss one."""
    glass, coated, concrete = 10 ** (-(np.array([2, 23, 5]) + np.array([0.2, 0.3, 4]) * carrier_ghz) / 10)
    return 5 - 10 * np.log10(0.3 * glass + 0.7 * concrete), 5 - 10 * np.log10(0.7 * coated + 0.3 * concrete)
