"""Where users are."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.readers.trace import Trace
from netsim.scenario.downlink import Downlink, Users
from netsim.scenario.propagation import Tr38901
from netsim.world import indoors, path_loss
from netsim.world.draws import Streams
from netsim.world.own import OwnModel
from netsim.world.sites import districts

Positions = tuple[FloatArray, FloatArray]
_DROPS = 8  # tries at a start that isn't too near a site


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
    """[user]: its drive in the trace, if there is one."""
    offset_s: FloatArray
    """[user]: the trace's time minus the trial's."""
    direction: int = 1
    """-1 if each user's times run back from its arrival."""
    is_middle: np.ndarray | None = None
    """If there are several times in each frame: which are the frames' middles."""

    def part(self, first: int, stop: int) -> Moments:
        """The users from row `first` up to `stop`."""
        users, own = slice(first, stop), slice(self.first[first], self.first[stop])
        elements = self.first[first : stop + 1] - own.start, self.row[own] - first, self.time_s[own]
        each = self.arrival_s[users], self.source[users], self.offset_s[users]
        is_middle = None if self.is_middle is None else self.is_middle[own]
        return Moments(self.streams, self.user[users], *elements, *each, self.direction, is_middle)

    def firsts(self) -> Moments:
        """Each user at its first time alone."""
        return self._only(self.first[:-1])

    def middles(self) -> Moments:
        return self if self.is_middle is None else self._only(np.flatnonzero(self.is_middle))

    def _only(self, kept: IntArray) -> Moments:
        return replace(
            self, first=kept.searchsorted(self.first), row=self.row[kept], time_s=self.time_s[kept], is_middle=None
        )


class Mobility(Protocol):
    def positions(self, at: Moments) -> Positions:
        """x and y in metres."""


def drawn_mobility(config: Downlink, sites_m: FloatArray) -> Mobility:
    radius_m, users = config.cells.radius_m, config.users
    if config.cells.layout == "line":
        return Roads(users, 2 * radius_m * len(sites_m))
    if config.cells.layout == "hex":
        return Hexagons(config, sites_m)
    return Boxes.around(users, sites_m, radius_m)


@dataclass(frozen=True)
class Roads:
    """Straight roads beside the line of sites. Each is a ring: who leaves at one end enters at the other."""

    users: Users
    length_m: float

    def positions(self, at: Moments) -> Positions:
        streams, user = at.streams, at.user
        start_m = streams.uniform("start", user) * self.length_m
        road_m = np.array(self.users.roads_m)[streams.pick(len(self.users.roads_m), "road", user)]
        velocity = streams.sample(self.users.driving_mps, "speed", user) * (2 * streams.pick(2, "direction", user) - 1)
        return _around(start_m[at.row] + velocity[at.row] * at.time_s, self.length_m), road_m[at.row]


class Hexagons:
    """Straight lines across the cells' hexagons. Each chord is a ring, which keeps users evenly spread.

    With wrap-around the lines have no end.
    """

    def __init__(self, config: Downlink, sites_m: FloatArray) -> None:
        self.config, radius_m = config, config.cells.radius_m
        self.sites_m = sites_m @ [1, 1j]  # places are complex numbers here
        outward = np.exp(1j * np.pi / 3 * np.arange(6))
        self.corners_m = outward * radius_m * (1 - 1j / np.sqrt(3))  # side k runs from corner k to corner k + 1
        # On this grid the sites are whole numbers, so that they can be compared exactly.
        grid = (self.sites_m[:, None] - self.sites_m[0]) / radius_m + np.append(2 * outward, 0)
        grid = np.round(grid.real + 1j * grid.imag / np.sqrt(3))
        site, side = np.nonzero(~np.isin(grid[:, :6], grid[:, 6]))
        self.border_m = self.sites_m[site] + self.corners_m[[side, (side + 1) % 6]]
        """[end, side]: the sides that have no cell beyond them."""

    def positions(self, at: Moments) -> Positions:
        heading, driven_m = _drive(self.config.users, at)
        # A hexagon is three rhombuses, each spanned by two corners.
        site, rhombus = np.divmod(at.streams.pick(3 * len(self.sites_m), "cell", at.user), 3)
        spans_m = self.corners_m[(2 * rhombus[:, None] + [0, 2]) % 6]
        start_m = self.sites_m[site] + self._drop(at, site, spans_m)
        if not self.config.cells.wrap_around:
            behind_m, ahead_m = self._chord(start_m, heading[at.first[:-1]])
            driven_m = _around(behind_m[at.row] + driven_m, (behind_m + ahead_m)[at.row]) - behind_m[at.row]
        place = start_m[at.row] + driven_m * heading
        return place.real, place.imag

    def _drop(self, at: Moments, site: IntArray, spans_m: np.ndarray) -> np.ndarray:
        """From each user's site. TR 38.901's whole models keep the outdoor part above a least distance."""
        channel, loss = self.config.channel, self.config.channel.path_loss
        from_m: np.ndarray = (at.streams.uniform("start", at.user, [0, 1]) * spans_m).sum(axis=1)
        if isinstance(loss, Tr38901) and loss.drawn:
            place = indoors.places(loss, channel.indoor, at.streams, at.user, np.arange(len(site)), site[:, None])
            least_m = path_loss.LEAST_M[loss.area] + place.depth_m[:, 0]
            for attempt in range(1, _DROPS):
                again = np.abs(from_m) < least_m
                drawn = at.streams.uniform("start", at.user[again], [2 * attempt, 2 * attempt + 1])
                from_m[again] = (drawn * spans_m[again]).sum(axis=1)
        return from_m

    def _chord(self, start_m: np.ndarray, heading: np.ndarray) -> tuple[FloatArray, FloatArray]:
        """How far the border is behind each user, and ahead of it."""
        one, other = (self.border_m[:, None] - start_m[:, None]) * heading.conj()[:, None]  # along and across
        user, side = np.nonzero((one.imag > 0) != (other.imag > 0))
        one, other = one[user, side], other[user, side]
        met_m = one.real + (other.real - one.real) * one.imag / (one.imag - other.imag)
        nearest_m = np.full((2, len(start_m)), np.inf)
        np.minimum.at(nearest_m, ((met_m > 0).astype(int), user), np.abs(met_m))
        return nearest_m[0], nearest_m[1]


@dataclass(frozen=True)
class Boxes:
    """Straight lines across a rectangle around listed sites, or a map. Who leaves at one side enters opposite.

    Scattered sites have a rectangle for each group, which gets users in proportion to its sites.
    """

    users: Users
    corner_m: FloatArray
    size_m: FloatArray
    """Both are [box, 2]."""
    box_of_site: IntArray

    @classmethod
    def around(cls, users: Users, sites_m: FloatArray, radius_m: float) -> Boxes:
        groups = districts(sites_m, radius_m)
        corner_m = np.array([group.min(axis=0) - radius_m for group in groups])
        size_m = np.array([np.ptp(group, axis=0) + 2 * radius_m for group in groups])
        return cls(users, corner_m, size_m, np.repeat(np.arange(len(groups)), [len(group) for group in groups]))

    def positions(self, at: Moments) -> Positions:
        heading, driven_m = _drive(self.users, at)
        box = self.box_of_site[at.streams.pick(len(self.box_of_site), "cell", at.user)][at.row]
        start_m = at.streams.uniform("start", at.user, [0, 1])[at.row] * self.size_m[box]
        moved_m = np.column_stack([heading.real, heading.imag]) * driven_m[:, None]
        x_m, y_m = (_around(start_m + moved_m, self.size_m[box]) + self.corner_m[box]).T
        return x_m, y_m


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
    return heading[at.row], at.streams.sample(users.driving_mps, "speed", at.user)[at.row] * at.time_s


def _around(along_m: FloatArray, length_m: float | FloatArray) -> FloatArray:
    return along_m - np.floor(along_m / length_m) * length_m
