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
_LOWEST = -20.0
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


@jit(fastmath={"reassoc", "nnan"})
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
    best, first, top = np.full(users, 1e-9), np.zeros(users), np.zeros((users, frames))
    for u in range(users):
        for f in range(frames):
            for s in range(samples if weight[u, f] > 0 else 0):
                top[u, f] = max(top[u, f], bits[u, f, s])
            best[u] = max(best[u], top[u, f])
        for f in range(frames):
            top[u, f] = _appeal(top[u, f] / best[u])
        first[u] = max(SHARPNESS * np.log(min(start[u] * best[u], _DEAREST)), _LOWEST) if start[u] > 0 else 8.0
    # A user bids in few of its frames. Their (bits / best)^β are packed as they come up, and so stay in the cache.
    appeal, place, packed = np.empty((users * frames, samples)), np.full((users, frames), -1), 0
    total, won, slope = np.empty((groups, samples)), np.zeros(frames), np.zeros(frames)
    # Row 0 is for the frames up to `bend`. Row 1 is for the rest of a video, and only tells how crowded those will be.
    level, reach, last = np.vstack((first, np.full(users, 24.0))), np.full((2, users), 8.0), np.zeros((2, users))
    bend = np.full(users, frames - 1)
    for _ in range(steps):
        bid = np.exp(level)
        total[:] = 1.0
        for u in range(users):
            for f in range(frames):
                if max(bid[0, u], bid[int(f > bend[u]), u]) * top[u, f] > 1e-5:
                    if place[u, f] < 0:
                        place[u, f], packed = packed, packed + 1
                        for s in range(samples):
                            appeal[place[u, f], s] = _appeal(bits[u, f, s] / best[u])
                    own, crowd, placed = appeal[place[u, f]], total[group[u, f]], bid[int(f > bend[u]), u]
                    for s in range(samples):
                        crowd[s] += placed * own[s]
        settled = True
        for u in range(users):
            later_won, later_slope = 1e-300, 0.0
            for f in range(frames):
                won[f], slope[f] = (won[f - 1], slope[f - 1]) if f else (1e-300, 0.0)
                placed = bid[int(f > bend[u]), u]
                if bid[0, u] * top[u, f] > 1e-5:
                    gain, rise = _wins(bits[u, f], appeal[place[u, f]], total[group[u, f]], placed, bid[0, u])
                    won[f], slope[f] = won[f] + weight[u, f] * gain, slope[f] + weight[u, f] * rise
                if f > bend[u] and placed * top[u, f] > 1e-5:
                    gain, rise = _wins(bits[u, f], appeal[place[u, f]], total[group[u, f]], placed, placed)
                    later_won, later_slope = later_won + weight[u, f] * gain, later_slope + weight[u, f] * rise
            touch, factor = _first_touch(won, due[u], room[u])
            settled &= _move(level[0], reach[0], last[0], u, factor, slope[touch] / won[touch])
            if bend[u] < frames - 1:
                later_bits = max(due[u, -1] - factor * won[touch], 1e-300)
                _move(level[1], reach[1], last[1], u, later_bits / later_won, later_slope / later_won)
            bend[u] = touch if factor * won[touch] < (1 - 1e-6) * due[u, -1] else frames - 1
        if settled:
            level = np.log(bid)
            break
    prices: FloatArray = np.exp(level[0] / SHARPNESS) / best
    return prices


@jit(fastmath={"reassoc"}, _nrt=False, forceinline=True)  # lets the sums be vectorised
def _wins(bits: FloatArray, appeal: FloatArray, crowd: FloatArray, placed: float, bid: float) -> tuple[float, float]:
    """A frame's bits at this bid, where the crowd holds the user's `placed` one, and their rise with the level."""
    won = slope = 0.0
    for s in range(len(bits)):
        chance = bid * appeal[s] / (max(crowd[s] - placed * appeal[s], 1.0) + bid * appeal[s])
        won += bits[s] * chance
        slope += bits[s] * chance * (1 - chance)
    return won, slope


@jit(_nrt=False, forceinline=True)
def _move(level: FloatArray, reach: FloatArray, last: FloatArray, u: int, factor: float, elasticity: float) -> bool:
    """Step towards `factor` times the bits, and say whether no step was needed.

    Each user's step is capped. The cap shrinks when it overshoots, and momentum speeds up a bidding war.
    """
    short, highest = np.log(factor), SHARPNESS * np.log(_DEAREST)
    settled = abs(short) < _TOLERANCE or (short > 0 and level[u] >= highest) or (short < 0 and level[u] <= _LOWEST)
    step = short / max(elasticity, 1e-3)
    reach[u] = reach[u] * 0.5 if step * last[u] < 0 else min(reach[u] * 1.3, 16.0)
    last[u] = min(max(0.7 * step + (0.7 * last[u] if step * last[u] > 0 else 0.0), -reach[u]), reach[u])
    level[u] = min(max(level[u] + last[u], _LOWEST), highest)
    return bool(settled)


@jit(_nrt=False)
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
