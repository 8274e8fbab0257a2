"""Users in buildings and cars: their floors and walls, by 3GPP TR 38.901, clause 7.4.3, and ITU-R M.2135."""

from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.scenario.downlink import Channel
from netsim.scenario.propagation import Standard
from netsim.world.channel.gains import Gains
from netsim.world.draws import Streams
from netsim.world.movement.moments import Moments
from netsim.world.network.neighbours import Near

_MATERIALS_FROM_GHZ = 6.0  # below it, the standard asks for the urban model of TR 36.873
_CAR_DB, _CAR_SD_DB = 9.0, 5.0  # in both standards


class Places(NamedTuple):
    """Each is [position, near site], or [position, 1] if it is the same for all sites. They hold for a whole stay."""

    inside: np.ndarray
    height_m: FloatArray
    depth_m: FloatArray
    """The part of the ground distance that lies indoors."""
    wall_db: FloatArray


def places(config: Standard, share: float, streams: Streams, user: IntArray, row: IntArray, near: Near) -> Places:
    """Of `user[row]`, towards these sites.

    Rural buildings have one floor, and low-loss walls. Those of M.2135 all have one floor, and the walls of its UMi.
    """
    where, floors, floor, one, other, kind = streams.uniform("indoors", user, np.arange(6)).T[:, row, None]
    inside = where < share
    urban = config.area != "rma"
    has_floors = urban and not config.is_itu
    height_m = config.user_height_m + 3 * np.floor(floor * (4 + np.floor(5 * floors))) * (inside & has_floors)
    if share and (config.is_itu or (urban and config.carrier_ghz < _MATERIALS_FROM_GHZ)):  # table 7.4.3-3
        most_m = np.minimum(near.distance_m, 25.0) if config.is_itu else 25.0
        depth_m = most_m * streams.uniform("indoor depth", user[row], near.site)
        outer_db: FloatArray | float = 20.0
    else:  # table 7.4.3-2
        depth_m = np.minimum(one, other) * (25.0 if urban else 10.0)
        low_db, high_db = walls_db(config.carrier_ghz)
        spread = streams.normal("walls", user)[row, None]
        outer_db = np.where(urban & (kind < 0.5), high_db + 6.5 * spread, low_db + 4.4 * spread)
    return Places(inside, height_m, depth_m * inside, (outer_db + 0.5 * depth_m) * inside)


def through_cars(gains: Gains, channel: Channel, at: Moments) -> Gains:
    return gains.less(car_loss_db(channel, at.streams, at.candidate)[at.row]) if channel.in_car else gains


def car_loss_db(channel: Channel, streams: Streams, user: IntArray) -> FloatArray:
    """[user]: its car takes the same from every cell, for its whole stay."""
    in_car = (streams.uniform("indoors", user) >= channel.indoor) & (streams.uniform("in car", user) < channel.in_car)
    return in_car * (_CAR_DB + _CAR_SD_DB * streams.normal("car", user))


def walls_db(carrier_ghz: float) -> tuple[float, float]:
    """The mean loss through the outer wall of a low-loss building, and of a high-loss one."""
    glass, coated, concrete = 10 ** (-(np.array([2, 23, 5]) + np.array([0.2, 0.3, 4]) * carrier_ghz) / 10)
    return 5 - 10 * np.log10(0.3 * glass + 0.7 * concrete), 5 - 10 * np.log10(0.7 * coated + 0.3 * concrete)
