"""Which cell serves a position, and how well."""

import itertools

import numpy as np

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.link.shannon import from_db
from netsim.runtime.jit import jit
from netsim.scenario.downlink import Downlink
from netsim.world import path_loss, quantiles
from netsim.world.draws import draw
from netsim.world.links import place
from netsim.world.mobility import Moments
from netsim.world.own import OwnModel

NEAR_SITES = 19  # a hexagonal cell and its two rings
_CHUNK = 4096  # positions at a time, so that their arrays over the near sites stay in the processor's cache


class Coverage:
    def __init__(self, config: Downlink, sites_m: FloatArray) -> None:
        self.cells, self.channel, self.sites_m = config.cells, config.channel, sites_m
        channel, loss = self.channel, self.channel.path_loss
        self.loss: OwnModel | path_loss.LossDb
        if isinstance(loss, str):
            self.loss = OwnModel.load("downlink.channel.path_loss", loss, "loss_db = function(distance_m, rng)")
        else:
            self.loss = path_loss.model(loss)
        # Otherwise the nearest site is the best, and no other matters.
        rivals = channel.shadowing or channel.interference or isinstance(loss, str)
        self.near = min(NEAR_SITES, len(sites_m)) if rivals else 1
        self.index = None
        if self.cells.layout != "line" or self.near > 1:
            from scipy.spatial import KDTree

            self.index = KDTree(sites_m)
        edge_db = self._typical_loss_db(np.full((1000, 1), self.cells.radius_m)).mean()
        if channel.noise_dbm is None:
            self.power_over_noise_db = channel.edge_snr_db + edge_db
        else:
            self.power_over_noise_db = 10 * np.log10(self.cells.power_w * 1000) - channel.noise_dbm
        self.far = self._far_interference() if channel.interference else np.zeros(0)

    def serve(self, at: Moments, x_m: FloatArray, y_m: FloatArray) -> tuple[IntArray, FloatArray]:
        """The cell with the highest mean gain at each position, and its SINR before the array gain."""
        cuts = sorted({0, *at.first.searchsorted(np.arange(_CHUNK, len(x_m), _CHUNK)).tolist(), len(at.user)})
        parts = [self._serve(at, first, stop, x_m, y_m) for first, stop in itertools.pairwise(cuts)]
        cell, sinr = parts[0] if len(parts) == 1 else (np.concatenate(each) for each in zip(*parts, strict=True))
        return cell, sinr

    def nearest(self, x_m: FloatArray, y_m: FloatArray) -> tuple[FloatArray, IntArray]:
        """[position, near site]: distances, ascending, and the sites."""
        if self.index is not None:
            distance_m, site = self.index.query(np.column_stack([x_m, y_m]), k=self.near)
            return distance_m.reshape(-1, self.near), site.reshape(-1, self.near)
        site = np.clip((x_m / (2 * self.cells.radius_m)).astype(np.int64), 0, len(self.sites_m) - 1)
        return np.sqrt((x_m - self.sites_m[site, 0]) ** 2 + y_m**2)[:, None], site[:, None]

    def _serve(
        self, at: Moments, first: int, stop: int, x_m: FloatArray, y_m: FloatArray
    ) -> tuple[IntArray, FloatArray]:
        """For the users from `first` up to `stop`."""
        users, starts = at.user[first:stop], at.first[first : stop + 1] - at.first[first]
        x_m, y_m = x_m[at.first[first] : at.first[stop]], y_m[at.first[first] : at.first[stop]]
        distance_m, site = self.nearest(x_m, y_m)
        if isinstance(self.loss, OwnModel):
            each = zip(users.tolist(), np.split(np.maximum(distance_m, 1.0), starts[1:-1]), strict=True)
            loss_db = np.vstack([self.loss(d.shape, d, at.streams.generator("path loss", user)) for user, d in each])
        else:
            loss_db = self.loss(distance_m)
        if self.channel.shadowing:
            sd_db, decorrelation_m = path_loss.shadowing(self.channel.path_loss, self.channel.shadowing, distance_m)
            moved = np.hypot(np.diff(x_m, prepend=0), np.diff(y_m, prepend=0)) / decorrelation_m
            keys = at.streams.keys("shadowing", users)
            loss_db += sd_db * _shadow(keys, starts, site, moved, len(self.sites_m), frozen(quantiles.normal()))
        if self.near == 1:
            return site[:, 0], from_db(self.power_over_noise_db - loss_db[:, 0])
        row, best = np.arange(len(site)), loss_db.argmin(axis=1)
        snr = from_db(self.power_over_noise_db - loss_db)
        wanted = snr[row, best]
        if self.channel.interference:
            snr[row, best] = 0
            wanted /= 1 + snr.sum(axis=1) + self.far[site[:, 0]]
        return site[row, best], wanted

    def _typical_loss_db(self, distance_m: FloatArray) -> FloatArray:
        if isinstance(self.loss, OwnModel):
            return self.loss(distance_m.shape, distance_m, np.random.default_rng(0))
        return self.loss(distance_m)

    def _far_interference(self) -> FloatArray:
        """[site]: the mean power there, over the noise, from all sites but its near ones."""
        far = []
        for some in np.array_split(self.sites_m, -(-len(self.sites_m) // 256)):
            distance_m = np.sort(np.linalg.norm(some[:, None] - self.sites_m, axis=2), axis=1)[:, self.near :]
            if not distance_m.size:
                return np.zeros(len(self.sites_m))
            power = from_db(self.power_over_noise_db - self._typical_loss_db(distance_m))
            if self.channel.shadowing:
                sd_db, _ = path_loss.shadowing(self.channel.path_loss, self.channel.shadowing, distance_m)
                power *= np.exp((sd_db * np.log(10) / 10) ** 2 / 2)  # a log-normal's mean
            far.append(power.sum(axis=1))
        return np.concatenate(far)


@jit()
def _shadow(
    keys: IntArray, starts: IntArray, site: IntArray, moved: FloatArray, sites: int, normal: FloatArray
) -> FloatArray:
    """[position, near site]: for each user and site, a unit Gauss-Markov process in the distance travelled.

    `moved` is each step in decorrelation distances. A site that drops out of the near ones and comes back carries on.
    """
    shadow = np.empty(site.shape)
    value, seen_at, seen_by = np.zeros(sites), np.zeros(sites), np.full(sites, -1)
    since, kept, fresh = 0.0, 1.0, 0.0
    for user in range(len(keys)):
        travelled = 0.0
        for i in range(starts[user], starts[user + 1]):
            travelled += moved[i] if i > starts[user] else 0.0
            for k in range(site.shape[1]):
                s = site[i, k]
                new = quantiles.lookup(normal, place(draw(keys[user], s), i - starts[user]))
                if seen_by[s] == user:
                    if travelled - seen_at[s] != since:  # mostly the same for all sites
                        since = travelled - seen_at[s]
                        kept = np.exp(-since)
                        fresh = np.sqrt(1 - kept * kept)
                    new = kept * value[s] + fresh * new
                shadow[i, k] = value[s] = new
                seen_at[s], seen_by[s] = travelled, user
    return shadow
