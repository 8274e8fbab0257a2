"""The mean gains from sites to a position: path loss, walls, shadowing and the sector's antenna."""

import numpy as np
from scipy.special import ndtr

from netsim.arrays import FloatArray, IntArray
from netsim.link.shannon import from_db
from netsim.scenario.downlink import Downlink
from netsim.scenario.propagation import Antenna, Tr38901
from netsim.world.channel import indoors, path_loss, shadowing
from netsim.world.channel.gains import Gains, Radio
from netsim.world.movement.moments import Moments, Positions
from netsim.world.network import antenna
from netsim.world.network.cells import CellTable, power_over_noise_db
from netsim.world.network.neighbours import Near, Plane, Torus
from netsim.world.own_code import OwnModel

_AROUND = np.exp(2j * np.pi * np.arange(12) / 36)  # the sectors repeat every third of a turn


class Modelled(Radio):
    def __init__(self, config: Downlink, sites_m: FloatArray, notes: list[str]) -> None:
        cells = config.cells
        loss = config.channel.path_loss
        self.channel = channel = config.channel
        self.sites_m = sites_m
        self.sectors = cells.sectors
        self.antenna = cells.antenna if cells.sectors > 1 else None
        self.hands_over = bool(config.handover)
        self.own = None
        if isinstance(loss, str):
            self.own = OwnModel.load("downlink.channel.path_loss", loss, "loss_db = function(distance_m, rng)")
        self.standard = loss if isinstance(loss, Tr38901) else None
        self.site_m, self.user_m = path_loss.heights_m(loss)
        # Otherwise the nearest site is the best, and no other matters.
        rivals = channel.shadowing or channel.interference or self.own or self.antenna or config.handover
        drawn = self.standard and self.standard.drawn
        self.layout = Torus(cells, sites_m) if cells.wrap_around else Plane(cells, sites_m, bool(rivals or drawn))
        if channel.edge_snr_db is None:
            self.power_over_noise_db = power_over_noise_db(config)
        else:
            self.power_over_noise_db = channel.edge_snr_db + self._typical_db(np.full((1000, 1), cells.radius_m)).mean()
            if not isinstance(loss, str) and loss.is_absolute:
                notes.append(
                    "edge_snr_db fixes the SNR at the cell's edge, so the path-loss model gives only the fall with "
                    "distance. For its absolute loss, leave edge_snr_db out."
                )
        self.cells = CellTable(sites_m, np.full(len(sites_m) * cells.sectors, self.power_over_noise_db))
        self.far = self._far_interference() if channel.interference else np.zeros(len(sites_m))

    def drawn(self, at: Moments, x_m: FloatArray, y_m: FloatArray) -> Gains:
        near = self.layout.near(x_m, y_m)
        far = self.far[near.site[:, 0]]
        if self.standard and (self.standard.drawn or self.channel.indoor):
            place = indoors.places(self.standard, self.channel.indoor, at.streams, at.user, at.row, near.site)
            loss_db, wander_db = self._in_streets(self.standard, at, near, place, (x_m, y_m))
            return self._by_cell(
                loss_db, near, x_m, y_m, place.height_m, far * from_db(-place.wall_db).mean(axis=1), wander_db
            )
        if self.own:
            each = zip(at.user.tolist(), np.split(np.maximum(near.distance_m, 1.0), at.first[1:-1]), strict=True)
            loss_db = np.vstack([self.own(d.shape, d, at.streams.generator("path loss", user)) for user, d in each])
        else:
            loss_db = self._typical_db(near.distance_m)
        wander_db = 0.0
        if given := self.channel.shadowing:
            sd_db, decorrelation_m = path_loss.shadowing(self.channel.path_loss, given, near.distance_m)
            loss_db += sd_db * shadowing.markov(at, near.site, (x_m, y_m), decorrelation_m, len(self.sites_m))
            wander_db = shadowing.wander_db(sd_db, (x_m, y_m), decorrelation_m) if self.hands_over else 0.0
        return self._by_cell(loss_db, near, x_m, y_m, self.user_m, far, wander_db)

    def typical(self, x_m: FloatArray, y_m: FloatArray) -> Gains:
        near = self.layout.near(x_m, y_m)
        return self._by_cell(self._typical_db(near.distance_m), near, x_m, y_m, self.user_m, self.far[near.site[:, 0]])

    def distance_m(self, x_m: FloatArray, y_m: FloatArray) -> FloatArray:
        distance_m: FloatArray = self.layout.near(x_m, y_m).distance_m.min(axis=1)
        return distance_m

    def fold(self, x_m: FloatArray, y_m: FloatArray) -> Positions:
        return self.layout.fold(x_m, y_m)

    def least_distance_m(self, at: Moments, site: IntArray) -> FloatArray | float:
        """[user], from its site. TR 38.901's whole models keep the outdoor part above a least distance."""
        if not (self.standard and self.standard.drawn):
            return 0.0
        row = np.arange(len(site))
        place = indoors.places(self.standard, self.channel.indoor, at.streams, at.user, row, site[:, None])
        return path_loss.LEAST_M[self.standard.area] + place.depth_m[:, 0]

    def _in_streets(
        self, config: Tr38901, at: Moments, near: Near, place: indoors.Places, path: Positions
    ) -> tuple[FloatArray, FloatArray | float]:
        """[position, near site]: the loss, with each user's own height, walls and line of sight, and its wander."""
        sight = path_loss.sight_chance(config, near.distance_m - place.depth_m, place.height_m)
        if config.drawn:
            sight = ndtr(shadowing.smooth(at, near.site, path, path_loss.SIGHT_M[config.area])) < sight
        loss_db = list(path_loss.clear_and_blocked(config, near.distance_m, place.height_m))
        wander_db: list[FloatArray | float] = [0.0, 0.0]
        given = self.channel.shadowing
        for index, state in enumerate(("los", "nlos")):
            if not given:
                break
            outside = path_loss.shadowing(config, given, near.distance_m, state)
            inside = path_loss.shadowing(config, given, near.distance_m, "indoors")
            sd_db, decorrelation_m = (np.where(place.inside, *each) for each in zip(inside, outside, strict=True))
            # Both states share their draws, so that indoors a change of state leaves the shadowing as it is.
            loss_db[index] += sd_db * shadowing.markov(at, near.site, path, decorrelation_m[:, 0], len(self.sites_m))
            wander_db[index] = shadowing.wander_db(sd_db, path, decorrelation_m[:, 0])
        return np.where(sight, *loss_db) + place.wall_db, np.where(sight, *wander_db) if self.hands_over else 0.0

    def _by_cell(
        self,
        loss_db: FloatArray,
        near: Near,
        x_m: FloatArray,
        y_m: FloatArray,
        user_m: float | FloatArray,
        far: FloatArray,
        wander_db: FloatArray | float = 0.0,
    ) -> Gains:
        if not self.antenna:
            return Gains(-loss_db, near.site, far, wander_db)
        gain_db = antenna.gain_db(self.antenna, *self.layout.offsets_m(x_m, y_m, near.site), self.site_m - user_m)
        cell = (near.site * self.sectors).repeat(self.sectors, axis=1)
        cell += np.tile(np.arange(self.sectors), near.site.shape[1])
        if self.hands_over:
            wander_db = np.broadcast_to(wander_db, loss_db.shape).repeat(self.sectors, axis=1)
        return Gains(gain_db.reshape(cell.shape) - loss_db.repeat(self.sectors, axis=1), cell, far, wander_db)

    def _typical_db(self, distance_m: FloatArray) -> FloatArray:
        if isinstance(loss := self.channel.path_loss, str):
            assert self.own
            return self.own(distance_m.shape, np.maximum(distance_m, 1.0), np.random.default_rng(0))
        return path_loss.model(loss)(distance_m)

    def _far_interference(self) -> FloatArray:
        """[site]: the mean power there, over the noise, from all sites but its near ones."""
        if self.layout.count == len(self.sites_m):
            return np.zeros(len(self.sites_m))
        far = []
        for some in np.array_split(self.sites_m, -(-len(self.sites_m) // 256)):
            distance_m = np.sort(np.linalg.norm(some[:, None] - self.sites_m, axis=2), axis=1)[:, self.layout.count :]
            power = self._mean_power(distance_m)
            far.append((power * self._all_sectors(self.antenna, distance_m) if self.antenna else power).sum(axis=1))
        return np.concatenate(far)

    def _mean_power(self, distance_m: FloatArray) -> FloatArray:
        states: list[tuple[str | None, float | FloatArray, FloatArray]]
        if (config := self.standard) and config.drawn:
            sight = path_loss.sight_chance(config, distance_m, self.user_m)
            clear_db, blocked_db = path_loss.clear_and_blocked(config, distance_m, self.user_m)
            states = [("los", sight, clear_db), ("nlos", 1 - sight, blocked_db)]
        else:
            states = [(None, 1.0, self._typical_db(distance_m))]
        total = np.zeros(distance_m.shape)
        for state, chance, loss_db in states:
            power = from_db(self.power_over_noise_db - loss_db)
            if self.channel.shadowing:
                sd_db, _ = path_loss.shadowing(self.channel.path_loss, self.channel.shadowing, distance_m, state)
                power *= np.exp((sd_db * np.log(10) / 10) ** 2 / 2)  # a log-normal's mean
            total += chance * power
        return total

    def _all_sectors(self, config: Antenna, distance_m: FloatArray) -> FloatArray:
        """The gain of a site's sectors together, as a mean over the directions."""
        ring_m = np.geomspace(max(distance_m.min(), 1.0), distance_m.max() + 1, 256)
        at = ring_m[:, None] * _AROUND
        gain = from_db(antenna.gain_db(config, at.real, at.imag, self.site_m - self.user_m)).sum(axis=2).mean(axis=1)
        return np.asarray(np.interp(distance_m, ring_m, gain))
