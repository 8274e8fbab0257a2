"""Where users are."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.readers.trace import Trace
from netsim.scenario.downlink import Downlink, Users
from netsim.world.draws import Streams
from netsim.world.own import OwnModel

Positions = tuple[FloatArray, FloatArray]


@dataclass(frozen=True)
class Moments:
    """Some users at some times, laid end to end. Element i is `user[row[i]]` at `time_s[i]`."""

    streams: Streams
    user: IntArray
    first: IntArray
    """[user + 1]: where each one's elements start."""
    row: IntArray
    time_s: FloatArray
    arrival_s: FloatArray
    """[user]"""
    source: IntArray
    """[user]: its user in the trace, if there is one."""
    offset_s: FloatArray
    """[user]: the trace's time minus the trial's."""


class Mobility(Protocol):
    def positions(self, at: Moments) -> Positions:
        """x and y in metres. NaN where a user's place is unknown."""


def drawn_mobility(config: Downlink, sites_m: FloatArray) -> Mobility:
    radius_m, users = config.cells.radius_m, config.users
    if config.cells.layout == "line":
        return Roads(users, 2 * radius_m * len(sites_m))
    if config.cells.layout == "hex":
        return Disc(users, sites_m.mean(axis=0), radius_m * np.sqrt(2 * np.sqrt(3) * len(sites_m) / np.pi))
    return Box(users, sites_m.min(axis=0) - radius_m, np.ptp(sites_m, axis=0) + 2 * radius_m)


@dataclass(frozen=True)
class Roads:
    """Straight roads beside the line of sites. Each is a ring: who leaves at one end enters at the other."""

    users: Users
    length_m: float

    def positions(self, at: Moments) -> Positions:
        streams, user = at.streams, at.user
        start_m = streams.uniform("start", user) * self.length_m
        road_m = np.array(self.users.roads_m)[streams.pick(len(self.users.roads_m), "road", user)]
        velocity = streams.sample(self.users.speed_mps, "speed", user) * (2 * streams.pick(2, "direction", user) - 1)
        return _around(start_m[at.row] + velocity[at.row] * at.time_s, self.length_m), road_m[at.row]


@dataclass(frozen=True)
class Disc:
    """Straight lines across a disc with the cells' area. Each chord is a ring, which keeps users evenly spread."""

    users: Users
    centre_m: FloatArray
    radius_m: float

    def positions(self, at: Moments) -> Positions:
        heading, driven_m = _drive(self.users, at)
        area, turn = at.streams.uniform("start", at.user, [0, 1]).T
        start = (self.radius_m * np.sqrt(area) * np.exp(2j * np.pi * turn))[at.row]  # along and across the heading
        half_m = np.sqrt(self.radius_m**2 - start.imag**2)
        place = (_around(start.real + half_m + driven_m, 2 * half_m) - half_m + 1j * start.imag) * heading
        return place.real + self.centre_m[0], place.imag + self.centre_m[1]


@dataclass(frozen=True)
class Box:
    """Straight lines across a rectangle around the sites. Who leaves at one side enters at the opposite one."""

    users: Users
    corner_m: FloatArray
    size_m: FloatArray

    def positions(self, at: Moments) -> Positions:
        heading, driven_m = _drive(self.users, at)
        start_m = (at.streams.uniform("start", at.user, [0, 1]) * self.size_m)[at.row]
        place = _around(start_m + np.column_stack([heading.real, heading.imag]) * driven_m[:, None], self.size_m)
        return place[:, 0] + self.corner_m[0], place[:, 1] + self.corner_m[1]


@dataclass(frozen=True)
class Traced:
    trace: Trace

    def positions(self, at: Moments) -> Positions:
        x_m, y_m = self.trace.interpolated(at.source[at.row], at.time_s + at.offset_s[at.row]).T
        return x_m, y_m


@dataclass(frozen=True)
class OwnMobility:
    model: OwnModel

    def positions(self, at: Moments) -> Positions:
        since_s = np.split(np.maximum(at.time_s - at.arrival_s[at.row], 0), at.first[1:-1])
        each = zip(at.user.tolist(), since_s, strict=True)
        x_m, y_m = np.hstack([self.model((2, len(t)), t, at.streams.generator("mobility", user)) for user, t in each])
        return x_m, y_m


def _drive(users: Users, at: Moments) -> tuple[np.ndarray, FloatArray]:
    """Each element's heading, as a complex number, and the distance driven."""
    heading = np.exp(2j * np.pi * at.streams.uniform("direction", at.user))
    return heading[at.row], at.streams.sample(users.speed_mps, "speed", at.user)[at.row] * at.time_s


def _around(along_m: FloatArray, length_m: float | FloatArray) -> FloatArray:
    return along_m - np.floor(along_m / length_m) * length_m
