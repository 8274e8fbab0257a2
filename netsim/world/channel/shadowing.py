"""Unit Gaussian processes in the distance that a user travels, one for each user and site."""

import numpy as np

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.runtime.jit import jit
from netsim.world import quantiles
from netsim.world.draws import draw
from netsim.world.movement.moments import Moments, Positions, steps_m


def markov(
    at: Moments, site: IntArray, places: Positions, decorrelation_m: float | FloatArray, sites: int
) -> FloatArray:
    """[position, near site], with the correlation exp(-x / `decorrelation_m`) over x metres.

    At frames' middles it is the same whether or not there are times between them, so handover changes no user's draws.
    """
    normal = frozen(quantiles.normal())
    moved = steps_m(*places) / decorrelation_m
    if (middle := at.is_middle) is None:
        return _markov(at.streams.keys("shadowing", at.candidate), at.first, site, moved, sites, normal, at.direction)
    shadow = _markov(at.streams.keys("shadowing in frames", at.candidate), at.first, site, moved, sites, normal, 1)
    own_m = np.broadcast_to(decorrelation_m, len(site))[middle]
    wanted = markov(at.middles(), site[middle], (places[0][middle], places[1][middle]), own_m, sites)
    _pin(shadow, site, moved, at.row, np.flatnonzero(middle), wanted - shadow[middle], sites)
    return shadow


def wander_db(sd_db: float | FloatArray, places: Positions, decorrelation_m: float | FloatArray) -> FloatArray:
    """[position, ...]: the scale of the Brownian bridge that strays as far, halfway through each step, as `markov`."""
    return 2 * sd_db * np.sqrt(np.tanh(steps_m(*places) / decorrelation_m / 2))[:, None]


def smooth(at: Moments, site: IntArray, places: Positions, unit_m: float) -> FloatArray:
    """As `markov`, with the correlation 1/π over one unit. It is smooth, so a threshold on it does not flicker."""
    travelled = _travelled(steps_m(*places), at.first)
    if (middle := at.is_middle) is not None:  # counted on from each middle, as it would be without the rest
        middles = at.middles()
        latest = np.maximum(np.cumsum(middle) - 1, middles.first[at.row])
        straight = _travelled(steps_m(places[0][middle], places[1][middle]), middles.first)
        travelled += (straight - travelled[middle])[latest]
    keys = at.streams.keys("sight", at.candidate)
    normal = frozen(quantiles.normal())
    return _smooth(keys, at.row, site, travelled * at.direction / unit_m, normal)


@jit
def _travelled(steps: FloatArray, starts: IntArray) -> FloatArray:
    """Since each user's first position. Each is summed apart, so that its rounding doesn't depend on the others."""
    total = np.zeros(len(steps))
    for user in range(len(starts) - 1):
        for i in range(starts[user] + 1, starts[user + 1]):
            total[i] = total[i - 1] + steps[i]
    return total


@jit
def _pin(
    shadow: FloatArray,
    site: IntArray,
    moved: FloatArray,
    row: IntArray,
    middle: IntArray,
    shift: FloatArray,
    sites: int,
) -> None:
    """Move a Gauss-Markov process by `shift[middle, near site]` at the middles, and around them as that implies."""
    by_site = np.zeros(sites)
    for m, pinned in enumerate(middle):
        by_site[site[pinned]] = shift[m]
        shadow[pinned] += shift[m]
        for side in (-1, 1):
            # Up to the next middle on this side, or the end of the user's positions.
            other = middle[m + side] if 0 <= m + side < len(middle) and row[middle[m + side]] == row[pinned] else -1
            span = moved[min(pinned, other) + 1 : max(pinned, other) + 1].sum() if other >= 0 else np.inf
            i = pinned + side
            away = 0.0
            while 0 <= i < len(row) and row[i] == row[pinned] and i != other:
                away += moved[max(i, i - side)]
                weight = np.exp(-away) * np.expm1(-2 * (span - away)) / np.expm1(-2 * span) if span else 0.5
                for k in range(site.shape[1]):
                    shadow[i, k] += weight * by_site[site[i, k]]
                i += side
        by_site[site[pinned]] = 0.0


@jit
def _markov(
    keys: IntArray, starts: IntArray, site: IntArray, moved: FloatArray, sites: int, normal: FloatArray, direction: int
) -> FloatArray:
    """A site that drops out of the near ones and comes back carries on."""
    shadow = np.empty(site.shape)
    value = np.zeros(sites)
    seen_at = np.zeros(sites)
    seen_by = np.full(sites, -1)
    since = 0.0
    kept = 1.0
    fresh = 0.0
    for user in range(len(keys)):
        travelled = 0.0
        key = keys[user]
        for i in range(starts[user], starts[user + 1]):
            travelled += moved[i] if i > starts[user] else 0.0
            index = direction * (i - starts[user])
            own = shadow[i]
            near = site[i]
            for k in range(len(near)):  # on its own, this loop is vectorised
                own[k] = quantiles.position(draw(draw(key, near[k]), index))
            for k in range(len(near)):
                s = near[k]
                new = quantiles.lookup(normal, own[k])
                if seen_by[s] == user:
                    if travelled - seen_at[s] != since:  # mostly the same for all sites
                        since = travelled - seen_at[s]
                        kept = np.exp(-since)
                        fresh = np.sqrt(1 - kept * kept)
                    new = kept * value[s] + fresh * new
                own[k] = value[s] = new
                seen_at[s], seen_by[s] = travelled, user
    return shadow


@jit
def _smooth(keys: IntArray, row: IntArray, site: IntArray, travelled: FloatArray, normal: FloatArray) -> FloatArray:
    """Independent draws one unit apart, mixed by a cosine and a sine, which keeps the variance."""
    value = np.empty(site.shape)
    for i, user in enumerate(row):
        along = (draw(keys[user], -1) & 0xFFFF) / 0x10000 + travelled[i]
        knot = int(np.floor(along))
        last, following = np.cos((along - knot) * np.pi / 2), np.sin((along - knot) * np.pi / 2)
        for k in range(site.shape[1]):
            key = draw(keys[user], site[i, k])
            value[i, k] = last * quantiles.sample(normal, draw(key, knot))
            value[i, k] += following * quantiles.sample(normal, draw(key, knot + 1))
    return value
