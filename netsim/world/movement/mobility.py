"""Where users are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.readers.trace import Trace
from netsim.scenario.downlink import Downlink
from netsim.scenario.users import Users
from netsim.world.movement.moments import Moments, Positions
from netsim.world.network.sites import districts
from netsim.world.own_code import OwnModel

type LeastDistance = Callable[[Moments, IntArray], FloatArray | float]
"""How near to these sites these users may be dropped."""
_DROPS = 8  # tries at a start that isn't too near a site


class Mobility(Protocol):
    def positions(self, at: Moments) -> Positions:
        """x and y in metres."""


def drawn_mobility(config: Downlink, sites_m: FloatArray, least_m: LeastDistance) -> Mobility:
    radius_m = config.cells.radius_m
    users = config.users
    if config.cells.layout == "line":
        return Roads(users, 2 * radius_m * len(sites_m))
    if config.cells.layout == "hex":
        return Hexagons(config, sites_m, least_m)
    return Boxes.around(users, sites_m, radius_m)


@dataclass(frozen=True)
class Roads:
    """Straight roads beside the line of sites. Each is a ring: who leaves at one end enters at the other."""

    users: Users
    length_m: float

    def positions(self, at: Moments) -> Positions:
        streams = at.streams
        user = at.candidate
        start_m = streams.uniform("start", user) * self.length_m
        road_m = np.array(self.users.roads_m)[streams.pick(len(self.users.roads_m), "road", user)]
        velocity = streams.sample(self.users.driving_mps, "speed", user) * (2 * streams.pick(2, "direction", user) - 1)
        return _around(start_m[at.row] + velocity[at.row] * at.time_s, self.length_m), road_m[at.row]


class Hexagons:
    """Straight lines across the cells' hexagons. Each chord is a ring, which keeps users evenly spread.

    With wrap-around the lines have no end.
    """

    def __init__(self, config: Downlink, sites_m: FloatArray, least_m: LeastDistance) -> None:
        self.config = config
        self.least_m = least_m
        radius_m = config.cells.radius_m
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
        site, rhombus = np.divmod(at.streams.pick(3 * len(self.sites_m), "cell", at.candidate), 3)
        spans_m = self.corners_m[(2 * rhombus[:, None] + [0, 2]) % 6]
        start_m = self.sites_m[site] + self._drop(at, site, spans_m)
        if not self.config.cells.wrap_around:
            behind_m, ahead_m = self._chord(start_m, heading[at.first[:-1]])
            driven_m = _around(behind_m[at.row] + driven_m, (behind_m + ahead_m)[at.row]) - behind_m[at.row]
        place = start_m[at.row] + driven_m * heading
        return place.real, place.imag

    def _drop(self, at: Moments, site: IntArray, spans_m: np.ndarray) -> np.ndarray:
        """From each user's site."""
        from_m: np.ndarray = (at.streams.uniform("start", at.candidate, [0, 1]) * spans_m).sum(axis=1)
        least_m = self.least_m(at, site)
        for attempt in range(1, _DROPS):
            if (again := np.abs(from_m) < least_m).any():
                drawn = at.streams.uniform("start", at.candidate[again], [2 * attempt, 2 * attempt + 1])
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
        box = self.box_of_site[at.streams.pick(len(self.box_of_site), "cell", at.candidate)][at.row]
        start_m = at.streams.uniform("start", at.candidate, [0, 1])[at.row] * self.size_m[box]
        moved_m = np.column_stack([heading.real, heading.imag]) * driven_m[:, None]
        x_m, y_m = (_around(start_m + moved_m, self.size_m[box]) + self.corner_m[box]).T
        return x_m, y_m


@dataclass(frozen=True)
class InHotspots:
    """A share of the users are in discs round these sites, where each chord is a ring. The rest move as ever."""

    users: Users
    sites_m: FloatArray
    others: Mobility

    def positions(self, at: Moments) -> Positions:
        hotspots = self.users.hotspots
        assert hotspots
        chance, spot, area, angle = at.streams.uniform("hotspot", at.candidate, np.arange(4)).T[:, at.row]
        heading, driven_m = _drive(self.users, at)
        start_m = hotspots.radius_m * np.sqrt(area) * np.exp(2j * np.pi * angle)  # along its heading, and across it
        half_m = np.sqrt(hotspots.radius_m**2 - start_m.imag**2)
        along_m = _around(start_m.real + half_m + driven_m, 2 * half_m) - half_m
        site_m = self.sites_m[(spot * len(self.sites_m)).astype(np.int64)] @ [1, 1j]
        place = site_m + (along_m + 1j * start_m.imag) * heading
        x_m, y_m = np.where(chance < hotspots.share, (place.real, place.imag), self.others.positions(at))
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

    @classmethod
    def load(cls, reference: str) -> OwnMobility:
        model = OwnModel.load("downlink.users.mobility", reference, "x_m, y_m = function(time_s, rng)")
        model((2, 3), np.arange(3) + 0.5, np.random.default_rng(0))  # a fault shows now, not in a trial
        return cls(model)

    def positions(self, at: Moments) -> Positions:
        since_s = np.split(np.maximum(at.time_s - at.arrival_s[at.row], 0), at.first[1:-1])
        each = zip(at.candidate.tolist(), since_s, strict=True)
        x_m, y_m = np.hstack([self.model((2, len(t)), t, at.streams.generator("mobility", user)) for user, t in each])
        return x_m, y_m


def _drive(users: Users, at: Moments) -> tuple[np.ndarray, FloatArray]:
    """Each element's heading, as a complex number, and the distance driven."""
    heading = np.exp(2j * np.pi * at.streams.uniform("direction", at.candidate))
    return heading[at.row], at.streams.sample(users.driving_mps, "speed", at.candidate)[at.row] * at.time_s


def _around(along_m: FloatArray, length_m: float | FloatArray) -> FloatArray:
    return along_m - np.floor(along_m / length_m) * length_m
