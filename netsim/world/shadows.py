"""Unit Gaussian processes in the distance that a user travels, one for each user and site."""

import numpy as np

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.runtime.jit import jit
from netsim.world import quantiles
from netsim.world.draws import draw
from netsim.world.links import place
from netsim.world.mobility import Moments


def steps_m(x_m: FloatArray, y_m: FloatArray) -> FloatArray:
    """From the position before. A user's first means nothing."""
    return np.hypot(np.diff(x_m, prepend=0), np.diff(y_m, prepend=0))


def markov(at: Moments, component: str, site: IntArray, moved: FloatArray, sites: int) -> FloatArray:
    """[position, near site], with the correlation exp(-x) over x of the units in which `moved` gives each step."""
    keys, normal = at.streams.keys(component, at.user), frozen(quantiles.normal())
    return _markov(keys, at.first, site, moved, sites, normal, at.direction)


def wander_db(sd_db: float | FloatArray, moved: FloatArray) -> FloatArray:
    """[position, ...]: the scale of the Brownian bridge that strays as far, halfway through each step, as `markov`."""
    return 2 * sd_db * np.sqrt(np.tanh(moved / 2))[:, None]


def smooth(at: Moments, component: str, site: IntArray, moved: FloatArray) -> FloatArray:
    """The same, with the correlation 1/π over one unit. It has no roughness, so a threshold on it doesn't flicker."""
    keys, normal = at.streams.keys(component, at.user), frozen(quantiles.normal())
    return _smooth(keys, at.first, site, moved * at.direction, normal)


@jit()
def _markov(
    keys: IntArray, starts: IntArray, site: IntArray, moved: FloatArray, sites: int, normal: FloatArray, direction: int
) -> FloatArray:
    """A site that drops out of the near ones and comes back carries on."""
    shadow = np.empty(site.shape)
    value, seen_at, seen_by = np.zeros(sites), np.zeros(sites), np.full(sites, -1)
    since, kept, fresh = 0.0, 1.0, 0.0
    for user in range(len(keys)):
        travelled, key = 0.0, keys[user]
        for i in range(starts[user], starts[user + 1]):
            travelled += moved[i] if i > starts[user] else 0.0
            index, own, near = direction * (i - starts[user]), shadow[i], site[i]
            for k in range(len(near)):  # on its own, this loop is vectorised
                own[k] = place(draw(key, near[k]), index)
            for k in range(len(near)):
                s, new = np.uint64(near[k]), quantiles.lookup(normal, own[k])
                if seen_by[s] == user:
                    if travelled - seen_at[s] != since:  # mostly the same for all sites
                        since = travelled - seen_at[s]
                        kept = np.exp(-since)
                        fresh = np.sqrt(1 - kept * kept)
                    new = kept * value[s] + fresh * new
                own[k] = value[s] = new
                seen_at[s], seen_by[s] = travelled, user
    return shadow


@jit()
def _smooth(keys: IntArray, starts: IntArray, site: IntArray, moved: FloatArray, normal: FloatArray) -> FloatArray:
    """Independent draws one unit apart, mixed by a cosine and a sine, which keeps the variance."""
    value = np.empty(site.shape)
    for user in range(len(keys)):
        travelled = (draw(keys[user], -1) & 0xFFFF) / 0x10000
        for i in range(starts[user], starts[user + 1]):
            travelled += moved[i] if i > starts[user] else 0.0
            knot = int(np.floor(travelled))
            last, following = np.cos((travelled - knot) * np.pi / 2), np.sin((travelled - knot) * np.pi / 2)
            for k in range(site.shape[1]):
                key = draw(keys[user], site[i, k])
                value[i, k] = last * quantiles.lookup(normal, place(key, knot))
                value[i, k] += following * quantiles.lookup(normal, place(key, knot + 1))
    return value
