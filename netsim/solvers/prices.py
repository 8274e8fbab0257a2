"""Prices per bit at which users, competing slot by slot, each just get their bits.

Minimising the slots granted, with one user a slot in each cell, has a dual with a price μ_u for each user. At its
optimum a slot goes to the largest μ_u × bits, if that exceeds 1. Here the slots are samples, and the choice is
smoothed: user u wins with the probability (μ_u bits_u)^β / (1 + Σ_v (μ_v bits_v)^β).
"""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.runtime.jit import jit

_SQUARINGS = 6
SHARPNESS = 2.0**_SQUARINGS
"""β."""
_DEAREST = 50.0  # times the price at which only a user's very best slot would do: where files that can't fit end up
_TOLERANCE = 0.01


def fit_prices(
    bits: FloatArray, cell: IntArray, slots: FloatArray, wanted_bits: FloatArray, start: FloatArray, steps: int = 40
) -> FloatArray:
    """[user]: the prices, from those in `start`, which is 0 for a user who has none yet.

    `bits[user, frame, sample]` is what a slot would carry. `slots[user, frame]` is how many the user may count on.
    """
    frames = cell.shape[1]
    groups, group = np.unique(cell * frames + np.arange(frames), return_inverse=True)
    arrays = (np.array(each, float, order="C") for each in (slots / bits.shape[2], wanted_bits, start))
    return _fit(np.ascontiguousarray(bits, float), group.reshape(cell.shape), len(groups), steps, *arrays)


@jit(fastmath={"reassoc"})  # lets the sums over samples be vectorised
def _fit(
    bits: FloatArray,
    group: IntArray,
    groups: int,
    steps: int,
    weight: FloatArray,
    wanted: FloatArray,
    start: FloatArray,
) -> FloatArray:
    """Damped Newton steps for all users at once, on level = β log(μ × the user's best bits)."""
    users, frames, samples = bits.shape
    best, level = np.full(users, 1e-9), np.zeros(users)
    appeal, top = np.zeros(bits.shape), np.zeros((users, frames))  # (bits / best)^β, and its maximum in a frame
    for u in range(users):
        for f in range(frames):
            best[u] = max(best[u], bits[u, f].max() * (weight[u, f] > 0))
        for f in range(frames):
            if weight[u, f] > 0:
                for s in range(samples):
                    ratio = bits[u, f, s] / best[u]
                    ratio = ratio if ratio > 0.2 / _DEAREST else 0.0
                    for _ in range(_SQUARINGS):
                        ratio *= ratio
                    appeal[u, f, s] = ratio
                top[u, f] = appeal[u, f].max()
        level[u] = SHARPNESS * np.log(start[u] * best[u]) if start[u] > 0 else 8.0
    total, reach, last = np.empty((groups, samples)), np.full(users, 8.0), np.zeros(users)
    highest = SHARPNESS * np.log(_DEAREST)
    for _ in range(steps):
        level = np.minimum(np.maximum(level, -20.0), highest)
        bid = np.exp(level)
        total[:] = 1.0
        for u in range(users):
            for f in range(frames):
                if bid[u] * top[u, f] > 1e-5:
                    own, crowd = appeal[u, f], total[group[u, f]]
                    for s in range(samples):
                        crowd[s] += bid[u] * own[s]
        settled = True
        for u in range(users):
            won, slope = 1e-300, 0.0
            for f in range(frames):
                if bid[u] * top[u, f] > 1e-5:
                    own, crowd, carried, frame_won, frame_slope = appeal[u, f], total[group[u, f]], bits[u, f], 0.0, 0.0
                    for s in range(samples):
                        chance = bid[u] * own[s] / crowd[s]
                        frame_won += carried[s] * chance
                        frame_slope += carried[s] * chance * (1 - chance)
                    won += weight[u, f] * frame_won
                    slope += weight[u, f] * frame_slope
            short = np.log(wanted[u] / won)
            settled &= abs(short) < _TOLERANCE or (short > 0 and level[u] >= highest) or (short < 0 and level[u] <= -20)
            # Each user's step is capped. The cap shrinks when it overshoots, and momentum speeds up a bidding war.
            step = short * won / max(slope, 1e-3 * won)
            reach[u] = reach[u] * 0.5 if step * last[u] < 0 else min(reach[u] * 1.3, 16.0)
            last[u] = min(max(0.7 * step + (0.7 * last[u] if step * last[u] > 0 else 0.0), -reach[u]), reach[u])
            level[u] += last[u]
        if settled:
            level -= last
            break
    prices: FloatArray = np.exp(np.minimum(level, highest) / SHARPNESS) / best
    return prices
