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
    bits: FloatArray,
    cell: IntArray,
    slots: FloatArray,
    wanted_bits: FloatArray,
    start: FloatArray,
    steps: int = 40,
    room_bits: FloatArray | None = None,
) -> FloatArray:
    """[user]: the prices, from those in `start`, which is 0 for a user who has none yet.

    `bits[user, frame, sample]` is what a slot would carry. `slots[user, frame]` is how many the user may count on.
    `wanted_bits` is [user] or, as `room_bits` is, [user, frame]: the least and the most by each frame's end. A price
    then holds up to the first frame in which either binds.
    """
    frames = cell.shape[1]
    groups, group = np.unique(cell * frames + np.arange(frames), return_inverse=True)
    due = wanted_bits if wanted_bits.ndim == 2 else wanted_bits[:, None] * (np.arange(frames) == frames - 1)
    room = np.full(cell.shape, np.inf) if room_bits is None else room_bits
    arrays = (np.array(each, float, order="C") for each in (slots / bits.shape[2] * (room > 0), due, room, start))
    return _fit(np.ascontiguousarray(bits, float), group.reshape(cell.shape), len(groups), steps, *arrays)


@jit(inline="always")
def _appeal(ratio: float) -> float:
    """ratio^β"""
    ratio = ratio if ratio > 0.2 / _DEAREST else 0.0
    for _ in range(_SQUARINGS):
        ratio *= ratio
    return ratio


@jit(fastmath={"reassoc"})  # lets the sums over samples be vectorised
def _fit(
    bits: FloatArray,
    group: IntArray,
    groups: int,
    steps: int,
    weight: FloatArray,
    due: FloatArray,
    room: FloatArray,
    start: FloatArray,
) -> FloatArray:
    """Damped Newton steps for all users at once, on level = β log(μ × the user's best bits)."""
    users, frames, samples = bits.shape
    best, level, top = np.full(users, 1e-9), np.zeros(users), np.zeros((users, frames))
    for u in range(users):
        for f in range(frames):
            for s in range(samples if weight[u, f] > 0 else 0):
                top[u, f] = max(top[u, f], bits[u, f, s])
            best[u] = max(best[u], top[u, f])
        for f in range(frames):
            top[u, f] = _appeal(top[u, f] / best[u])
        level[u] = SHARPNESS * np.log(start[u] * best[u]) if start[u] > 0 else 8.0
    # A user bids in few of its frames. Their (bits / best)^β are packed as they come up, and so stay in the cache.
    appeal, place, packed = np.empty((users * frames, samples)), np.full((users, frames), -1), 0
    total, reach, last = np.empty((groups, samples)), np.full(users, 8.0), np.zeros(users)
    highest, bidding = SHARPNESS * np.log(_DEAREST), np.full(users, frames)
    won, slope = np.zeros(frames), np.zeros(frames)
    for _ in range(steps):
        level = np.minimum(np.maximum(level, -20.0), highest)
        bid = np.exp(level)
        total[:] = 1.0
        for u in range(users):
            for f in range(frames):
                if bid[u] * top[u, f] > 1e-5:
                    if place[u, f] < 0:
                        place[u, f], packed = packed, packed + 1
                        for s in range(samples):
                            appeal[place[u, f], s] = _appeal(bits[u, f, s] / best[u])
                    own, crowd = appeal[place[u, f]], total[group[u, f]]
                    for s in range(samples if f < bidding[u] else 0):
                        crowd[s] += bid[u] * own[s]
        settled = True
        for u in range(users):
            for f in range(frames):
                won[f], slope[f] = (won[f - 1], slope[f - 1]) if f else (1e-300, 0.0)
                if bid[u] * top[u, f] > 1e-5:
                    own, crowd, carried = appeal[place[u, f]], total[group[u, f]], bits[u, f]
                    frame_won, frame_slope, absent = 0.0, 0.0, 1.0 * (f >= bidding[u])
                    for s in range(samples):
                        chance = bid[u] * own[s] / (crowd[s] + absent * bid[u] * own[s])
                        frame_won += carried[s] * chance
                        frame_slope += carried[s] * chance * (1 - chance)
                    won[f] += weight[u, f] * frame_won
                    slope[f] += weight[u, f] * frame_slope
            f, factor = _first_touch(won, due[u], room[u])
            short = np.log(factor)
            settled &= abs(short) < _TOLERANCE or (short > 0 and level[u] >= highest) or (short < 0 and level[u] <= -20)
            # Each user's step is capped. The cap shrinks when it overshoots, and momentum speeds up a bidding war.
            step = short * won[f] / max(slope[f], 1e-3 * won[f])
            reach[u] = reach[u] * 0.5 if step * last[u] < 0 else min(reach[u] * 1.3, 16.0)
            last[u] = min(max(0.7 * step + (0.7 * last[u] if step * last[u] > 0 else 0.0), -reach[u]), reach[u])
            level[u] += last[u]
        if settled:
            level -= last
            break
    prices: FloatArray = np.exp(np.minimum(level, highest) / SHARPNESS) / best
    return prices


@jit(inline="always")
def _first_touch(won: FloatArray, due: FloatArray, room: FloatArray) -> tuple[int, float]:
    """Of a string pulled taut through the corridor: the frame of its first bend, and the factor on `won` till then."""
    low, high, low_at, high_at = 0.0, np.inf, 0, 0
    for f in range(len(won)):
        if due[f] > high * won[f]:
            return high_at, high
        if 0 < room[f] < low * won[f]:
            break
        if due[f] >= low * won[f]:
            low, low_at = due[f] / won[f], f
        if 0 < room[f] <= high * won[f]:
            high, high_at = room[f] / won[f], f
    return low_at, low
