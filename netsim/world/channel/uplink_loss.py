"""Where the uplink's senders are, and the mean gain of each of their paths."""

import numpy as np
from numpy.typing import NDArray

from netsim.arrays import FloatArray, IntArray
from netsim.link.shannon import from_db
from netsim.scenario.uplink import UplinkSettings
from netsim.scenario.uplink_radio import Pairs
from netsim.world.channel import path_loss
from netsim.world.draws import Streams
from netsim.world.network.sites import hexagonal

Points = NDArray[np.complex128]
"""x + iy, in metres."""


def senders(config: UplinkSettings, streams: Streams, entity: IntArray) -> IntArray:
    """[device]: whose shadowing and fading it has. That is its own entity, or for a pair in a cell that cell."""
    cells = config.pairs and config.pairs.cells
    return streams.pick(cells, "pair cell", entity) if cells else entity


def path_gain(config: UplinkSettings, streams: Streams, entities: list[IntArray], sender: IntArray) -> FloatArray:
    """[device, 1], or [device, receiver] where receivers differ: the mean of |h|². `entities` are by entry."""
    pairs, loss_db = config.pairs, path_loss.model(config.path_loss)
    if pairs is None:
        losses = [
            streams.sample(each.path_loss_db or 0.0, "device loss", entity)
            if each.distance_m is None
            else loss_db(streams.sample(each.distance_m, "device distance", entity))
            for each, entity in zip(config.devices, entities, strict=True)
        ]
        total_db = np.concatenate(losses)[:, None]
    elif pairs.are_placed:
        sender_m, apart_m = _places(pairs, streams, entities[0], sender)
        total_db = loss_db(np.abs(sender_m[:, None] - sender_m - apart_m))
    else:
        total_db = np.zeros((pairs.count, 1))
    if config.shadowing:
        receivers = np.arange(len(sender) if pairs or config.gains else 1)
        total_db = total_db + config.shadowing.sd_db * streams.normal("uplink shadowing", sender, receivers)
    return from_db(-total_db)


def _places(pairs: Pairs, streams: Streams, entity: IntArray, sender: IntArray) -> tuple[Points, Points]:
    """[pair]: where its sender is, and the way from there to its receiver."""
    if pairs.cells:
        least_m, radius_m = pairs.span_m
        site_m = (hexagonal(pairs.cells) * 2 * radius_m).view(np.complex128)[:, 0]
        return site_m[sender], _in_hexagon(streams, entity, least_m, radius_m)
    assert pairs.area_m
    x, y, turn = streams.uniform("pair place", entity, [0, 1, 2]).T
    apart_m = streams.sample(pairs.distance_m, "pair distance", entity) * np.exp(2j * np.pi * turn)
    return (x + 1j * y) * pairs.area_m, apart_m


def _in_hexagon(streams: Streams, entity: IntArray, least_m: float, radius_m: float) -> Points:
    """Even over a cell, which is three rhombuses. A point that is too near the site is drawn again."""
    corner_m = 2 * radius_m / np.sqrt(3) * np.exp(1j * np.pi / 6)
    third = np.exp(2j * np.pi / 3)
    point_m = np.zeros(len(entity), complex)
    left = np.arange(len(entity))
    index = np.arange(3)
    while len(left):
        along, across, which = streams.uniform("receiver place", entity[left], index).T
        point_m[left] = corner_m * (along + across * third) * third ** np.floor(3 * which)
        left = left[np.abs(point_m[left]) < least_m]
        index += 3
    return point_m
