"""The mean gains from one tier's sites to a position: path loss, walls, shadowing and each cell's antenna."""

import copy

import numpy as np
from scipy.special import ndtr

from netsim.arrays import FloatArray, IntArray, ragged
from netsim.link.shannon import from_db
from netsim.scenario.downlink import Downlink
from netsim.scenario.propagation import PathLossOrOwn, Standard
from netsim.world.channel import indoors, path_loss, shadowing
from netsim.world.channel.gains import Gains
from netsim.world.channel.path_loss import Heights
from netsim.world.movement.moments import Moments, Positions
from netsim.world.network import antenna
from netsim.world.network.cells import MACRO, CellTable
from netsim.world.network.neighbours import Near, Plane, Torus
from netsim.world.own_code import OwnModel

_AROUND = np.exp(2j * np.pi * np.arange(36) / 36)
_SMALL_HEIGHT_M = 10.0


class Tier:
    """The macro cells, or the small ones. Its sites have their own numbers here, and `site` has the network's."""

    def __init__(self, config: Downlink, cells: CellTable, tier: int, rivals: bool) -> None:
        self.config = config
        self.channel = config.channel
        self.tier = tier
        self.loss, key, self.usual_m, self.all_round_dbi = _propagation(config, tier)
        self.own = None
        if isinstance(self.loss, str):
            self.own = OwnModel.load(key, self.loss, "loss_db = function(distance_m, rng)")
        self.standard = self.loss if isinstance(self.loss, Standard) else None
        self.user_m = path_loss.heights_m(self.loss)[1]

        cell = np.flatnonzero(cells.tier == tier)
        self.site, sectors = np.unique(cells.site[cell], return_counts=True)
        self._all_sites = len(cells.sites_m)
        self._height_m = np.where(np.isnan(cells.height_m), self.usual_m, cells.height_m)[self.site]
        self.cell = cell[np.cumsum(sectors) - sectors, None].repeat(sectors.max(), axis=1)
        """[site, sector]. A site with fewer sectors than others fills its row with its first, unheard."""
        self.cell[ragged(sectors)] = cell
        self._is_real = np.arange(sectors.max()) < sectors[:, None]
        self._bearing_deg = cells.bearing_deg[self.cell]
        self._is_regular = (self._bearing_deg == self._bearing_deg[0]).all() and self._is_real.all()
        self._has_sectors = np.isfinite(self._bearing_deg).any()
        self._has_one_height = not np.ptp(self._height_m)
        self.far = np.zeros(len(self.site))
        """[site]: the mean power there, over the noise, from all of the tier's sites but its near ones."""
        self._lay_out(cells.sites_m, bool(rivals or self.own or (self.standard and self.standard.drawn)))

    def at(self, all_sites_m: FloatArray) -> Tier:
        """With its sites in these places, and all near ones heard. What the far ones add stays as it is."""
        moved = copy.copy(self)
        moved._lay_out(all_sites_m, True)
        return moved

    def drawn(self, at: Moments, x_m: FloatArray, y_m: FloatArray) -> Gains:
        near = self.layout.near(x_m, y_m)
        far = self.far[near.site[:, 0]]
        site = near.site if len(self.site) == self._all_sites else self.site[near.site]
        site_m = self._heights_m(near.site)
        if self.standard and (self.standard.drawn or self.channel.indoor):
            keyed = Near(near.distance_m, site)
            place = indoors.places(self.standard, self.channel.indoor, at.streams, at.candidate, at.row, keyed)
            loss_db, wander_db, sight = self._in_streets(self.standard, at, keyed, site_m, place, (x_m, y_m))
            far = far * from_db(-place.wall_db).mean(axis=1)
            return self._by_cell(
                loss_db, near, x_m, y_m, site_m - place.height_m, far, wander_db, sight & ~place.inside
            )
        if self.own:
            stream = "path loss" if self.tier == MACRO else "path loss of small cells"
            each = zip(at.candidate.tolist(), np.split(np.maximum(near.distance_m, 1.0), at.first[1:-1]), strict=True)
            loss_db = np.vstack([self.own(d.shape, d, at.streams.generator(stream, user)) for user, d in each])
        else:
            loss_db = self.typical_db(near.distance_m, site_m)
        wander_db = 0.0
        if given := self.channel.shadowing:
            sd_db, decorrelation_m = path_loss.shadowing(self.loss, given, near.distance_m, site_m)
            loss_db += sd_db * shadowing.markov(at, site, (x_m, y_m), decorrelation_m, self._all_sites)
            wander_db = shadowing.wander_db(sd_db, (x_m, y_m), decorrelation_m) if self.config.handover else 0.0
        return self._by_cell(loss_db, near, x_m, y_m, site_m - self.user_m, far, wander_db)

    def typical(self, x_m: FloatArray, y_m: FloatArray) -> Gains:
        near = self.layout.near(x_m, y_m)
        site_m = self._heights_m(near.site)
        loss_db = self.typical_db(near.distance_m, site_m)
        return self._by_cell(loss_db, near, x_m, y_m, site_m - self.user_m, self.far[near.site[:, 0]])

    def typical_db(self, distance_m: FloatArray, site_m: Heights) -> FloatArray:
        if isinstance(self.loss, str):
            assert self.own
            return self.own(distance_m.shape, np.maximum(distance_m, 1.0), np.random.default_rng(0))
        return path_loss.model(self.loss, site_m)(distance_m)

    def least_distance_m(self, at: Moments, site: IntArray) -> FloatArray | float:
        """[user], from its site. TR 38.901 counts only the part that lies outdoors."""
        if not (self.standard and self.standard.drawn):
            return 0.0
        least_m = path_loss.LEAST_M[self.standard.family]
        if self.standard.is_itu:
            return least_m
        row = np.arange(len(site))
        anywhere = Near(np.full((len(site), 1), np.inf), site[:, None])
        place = indoors.places(self.standard, self.channel.indoor, at.streams, at.candidate, row, anywhere)
        return least_m + place.depth_m[:, 0]

    def add_far_sites(self, power_over_noise: FloatArray) -> None:
        """Work `far` out, for cells of these powers."""
        if self.layout.count == len(self.site):
            return
        sites_m = self.layout.sites_m
        power = power_over_noise[self.cell] * self._is_real
        all_round = (power * np.isnan(self._bearing_deg)).sum(axis=1) * from_db(self.all_round_dbi)
        in_sectors = (power * np.isfinite(self._bearing_deg)).sum(axis=1)
        for some in np.array_split(np.arange(len(sites_m)), -(-len(sites_m) // 256)):
            distance_m = np.linalg.norm(sites_m[some, None] - sites_m, axis=2)
            site = distance_m.argpartition(self.layout.count, axis=1)[:, self.layout.count :]
            distance_m = np.take_along_axis(distance_m, site, axis=1)
            sent = all_round[site] + (in_sectors[site] * self._sector_gain(distance_m) if self._has_sectors else 0.0)
            self.far[some] = (sent * self._mean_gain(distance_m, self._heights_m(site))).sum(axis=1)

    def _lay_out(self, all_sites_m: FloatArray, rivals: bool) -> None:
        cells, sites_m = self.config.cells, all_sites_m[self.site]
        self.rivals = rivals
        self.layout = Torus(cells, sites_m, all_sites_m[0]) if cells.wrap_around else Plane(cells, sites_m, rivals)

    def _heights_m(self, site: IntArray) -> Heights:
        return self._height_m.item(0) if self._has_one_height else self._height_m[site]

    def _in_streets(
        self, config: Standard, at: Moments, near: Near, site_m: Heights, place: indoors.Places, path: Positions
    ) -> tuple[FloatArray, FloatArray | float, np.ndarray]:
        """[position, near site]: the loss with each user's own height and walls, its wander, and line of sight."""
        chance = path_loss.sight_chance(config, near.distance_m - place.depth_m, place.height_m)
        drawn = ndtr(shadowing.smooth(at, near.site, path, path_loss.SIGHT_M[config.area])) if config.drawn else 0.5
        sight = drawn < chance
        loss_db = list(path_loss.clear_and_blocked(config, near.distance_m, place.height_m, site_m))
        wander_db: list[FloatArray | float] = [0.0, 0.0]
        given = self.channel.shadowing
        for index, state in enumerate(("los", "nlos")):
            if not given:
                break
            outside = path_loss.shadowing(config, given, near.distance_m, site_m, state)
            inside = path_loss.shadowing(config, given, near.distance_m, site_m, "indoors")
            sd_db, decorrelation_m = (np.where(place.inside, *each) for each in zip(inside, outside, strict=True))
            # Both states share their draws, so that indoors a change of state leaves the shadowing as it is.
            loss_db[index] += sd_db * shadowing.markov(at, near.site, path, decorrelation_m[:, 0], self._all_sites)
            wander_db[index] = shadowing.wander_db(sd_db, path, decorrelation_m[:, 0])
        wander = np.where(sight, *wander_db) if self.config.handover else 0.0
        return np.where(sight, *loss_db) + place.wall_db, wander, sight

    def _usual_sight(self, near: Near) -> np.ndarray | bool:
        """The likelier state. Where the path loss has no states, only Rician fading says that there is a direct ray."""
        if self.standard and (self.channel.k_factor or self.config.cells.antenna.spread_deg):
            return path_loss.sight_chance(self.standard, near.distance_m, self.user_m) > 0.5
        return bool(self.channel.k_factor)

    def _by_cell(
        self,
        loss_db: FloatArray,
        near: Near,
        x_m: FloatArray,
        y_m: FloatArray,
        below_m: Heights,
        far: FloatArray,
        wander_db: FloatArray | float = 0.0,
        drawn_sight: np.ndarray | None = None,
    ) -> Gains:
        cell = self.cell.take(near.site, axis=0).reshape(len(x_m), -1)
        sectors = self.cell.shape[1]
        sight = self._usual_sight(near) if drawn_sight is None else drawn_sight
        in_sight = np.broadcast_to(sight, loss_db.shape).repeat(sectors, axis=1) if self.channel.k_factor else True
        if not self._has_sectors:
            return Gains(self.all_round_dbi - loss_db, cell, far, wander_db, in_sight=in_sight)
        bearing_deg = self._bearing_deg[0 if self._is_regular else near.site]
        offsets_m = self.layout.offsets_m(x_m, y_m, near.site)
        gain_db = antenna.gain_db(self.config.cells.antenna, bearing_deg, *offsets_m, below_m, sight)
        if not self._is_regular:
            gain_db[np.isnan(bearing_deg)] = self.all_round_dbi
            gain_db[~self._is_real[near.site]] = -np.inf
        if self.config.handover:
            wander_db = np.broadcast_to(wander_db, loss_db.shape).repeat(sectors, axis=1)
        gain_db = gain_db.reshape(cell.shape) - loss_db.repeat(sectors, axis=1)
        return Gains(gain_db, cell, far, wander_db, in_sight=in_sight)

    def _mean_gain(self, distance_m: FloatArray, site_m: Heights) -> FloatArray:
        states: list[tuple[str | None, float | FloatArray, FloatArray]]
        if (config := self.standard) and config.drawn:
            sight = path_loss.sight_chance(config, distance_m, self.user_m)
            clear_db, blocked_db = path_loss.clear_and_blocked(config, distance_m, self.user_m, site_m)
            states = [("los", sight, clear_db), ("nlos", 1 - sight, blocked_db)]
        else:
            states = [(None, 1.0, self.typical_db(distance_m, site_m))]
        total = np.zeros(distance_m.shape)
        for state, chance, loss_db in states:
            gain = from_db(-loss_db)
            if self.channel.shadowing:
                sd_db, _ = path_loss.shadowing(self.loss, self.channel.shadowing, distance_m, site_m, state)
                gain *= np.exp((sd_db * np.log(10) / 10) ** 2 / 2)  # a log-normal's mean
            total += chance * gain
        return total

    def _sector_gain(self, distance_m: FloatArray) -> FloatArray:
        """As a mean over the directions."""
        ring_m = np.geomspace(max(distance_m.min(), 1.0), distance_m.max() + 1, 256)
        at = ring_m[:, None] * _AROUND
        below_m = float(np.median(self._height_m)) - self.user_m
        gain = from_db(antenna.gain_db(self.config.cells.antenna, np.zeros(1), at.real, at.imag, below_m))
        return np.asarray(np.interp(distance_m, ring_m, gain.mean(axis=(1, 2))))


def _propagation(config: Downlink, tier: int) -> tuple[PathLossOrOwn, str, float, float]:
    """A tier's path loss, the key that gives it, its sites' usual height, and the gain of its antennas all round."""
    loss, small = config.channel.path_loss, config.cells.small
    key = "downlink.channel.path_loss"
    if tier == MACRO:
        return loss, key, path_loss.heights_m(loss)[0], 0.0
    if not small:
        return loss, key, _SMALL_HEIGHT_M, 0.0
    if own := small.path_loss:
        height_m = getattr(own, "site_height_m", None) or _SMALL_HEIGHT_M
        return own, "downlink.cells.small.path_loss", height_m, small.gain_dbi
    if isinstance(loss, Standard):
        loss = loss.model_copy(update={"model": loss.model.replace("uma", "umi")})
    return loss, key, _SMALL_HEIGHT_M, small.gain_dbi
