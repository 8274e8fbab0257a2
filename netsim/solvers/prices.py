"""Prices per bit at which users, competing slot by slot, each just get their bits.

Minimising the slots granted, with one user a slot in each cell, has a dual with a price μ_u for each user. At its
optimum a slot goes to the largest μ_u × bits, if that exceeds 1. Here the slots are samples, and the choice is
smoothed: user u wins with the probability (μ_u bits_u)^β / (1 + Σ_v (μ_v bits_v)^β).
"""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.runtime.jit import inlined, jit, kernel

_SQUARINGS = 6
SHARPNESS = 2.0**_SQUARINGS
"""β."""
_DEAREST = 50.0  # times the price at which only a user's very best slot would do: where files that can't fit end up
_NEGLIGIBLE = 1e-5  # a chance to win a slot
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
    return _fit(
        np.ascontiguousarray(bits, float), group.reshape(cell.shape), len(groups), steps, wanted_bits.ndim == 2, *arrays
    )


@inlined
def _appeal(ratio: float) -> float:
    """ratio^β"""
    ratio = ratio if ratio > 0.2 / _DEAREST else 0.0
    for _ in range(_SQUARINGS):
        ratio *= ratio
    return ratio


@kernel
def _largest(values: FloatArray) -> float:
    """Of numbers from 0 up, whose bits are in the same order. A loop over integers is vectorised."""
    most = np.int64(0)
    for s in range(len(values)):
        most = np.maximum(most, np.float64(values[s]).view(np.int64))
    return float(np.int64(most).view(np.float64))


@jit
def _fit(
    bits: FloatArray,
    group: IntArray,
    groups: int,
    steps: int,
    has_corridor: bool,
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
            top[u, f] = _largest(bits[u, f]) if weight[u, f] > 0 else 0.0
            best[u] = max(best[u], top[u, f])
        for f in range(frames):
            top[u, f] = _appeal(top[u, f] / best[u])
        first[u] = max(SHARPNESS * np.log(min(start[u] * best[u], _DEAREST)), _LOWEST) if start[u] > 0 else 8.0
    # A user bids in few of its frames. They are listed, and their (bits / best)^β packed, as its bid rises to them.
    listed, count, next_top = np.empty((users, frames), np.int64), np.zeros(users, np.int64), np.ones(users)
    appeal, place, packed = np.empty((users * frames, samples)), np.empty((users, frames), np.int64), 0
    total, won, slope = np.empty((groups, samples)), np.zeros(frames), np.zeros(frames)
    # Row 0 is for the frames up to `bend`. Row 1 is for the rest of a video, and only tells how crowded those will be.
    level, reach, last = np.vstack((first, np.full(users, 24.0))), np.full((2, users), 8.0), np.zeros((2, users))
    bend = np.full(users, frames - 1)
    for _ in range(steps):
        bid = np.exp(level)
        total[:] = 1.0
        for u in range(users):
            least = _NEGLIGIBLE / max(bid[0, u], bid[int(bend[u] < frames - 1), u])
            if next_top[u] > least:
                newly, next_top[u] = next_top[u], 0.0
                for f in range(frames):
                    if least < top[u, f] <= newly:
                        listed[u, count[u]], place[u, f] = f, packed
                        for s in range(samples):
                            appeal[packed, s] = _appeal(bits[u, f, s] / best[u])
                        count[u], packed = count[u] + 1, packed + 1
                    elif top[u, f] <= least:
                        next_top[u] = max(next_top[u], top[u, f])
            for k in range(count[u]):
                f = listed[u, k]
                placed = bid[int(f > bend[u]), u]
                if placed * top[u, f] > _NEGLIGIBLE:
                    _join(total[group[u, f]], appeal[place[u, f]], placed)
        settled = True
        for u in range(users):
            all_won, all_slope, later_won, later_slope = 1e-300, 0.0, 1e-300, 0.0
            for k in range(count[u]):
                f = listed[u, k]
                placed = bid[int(f > bend[u]), u]
                if bid[0, u] * top[u, f] > _NEGLIGIBLE:
                    gain, rise = _wins(bits[u, f], appeal[place[u, f]], total[group[u, f]], placed, bid[0, u])
                    won[f], slope[f] = weight[u, f] * gain, weight[u, f] * rise
                    all_won, all_slope = all_won + won[f], all_slope + slope[f]
                if f > bend[u] and placed * top[u, f] > _NEGLIGIBLE:
                    gain, rise = _wins(bits[u, f], appeal[place[u, f]], total[group[u, f]], placed, placed)
                    later_won, later_slope = later_won + weight[u, f] * gain, later_slope + weight[u, f] * rise
            touch, wanted, got, got_slope = (
                _first_bend(won, slope, due[u], room[u])
                if has_corridor
                else (frames - 1, due[u, -1], all_won, all_slope)
            )
            settled &= _move(level[0], reach[0], last[0], u, wanted / got, got_slope / got)
            if bend[u] < frames - 1:
                later_bits = max(due[u, -1] - wanted, 1e-300)
                _move(level[1], reach[1], last[1], u, later_bits / later_won, later_slope / later_won)
            bend[u] = touch if wanted < (1 - 1e-6) * due[u, -1] else frames - 1
        if settled:
            level[:] = np.log(bid)
            break
    prices: FloatArray = np.exp(level[0] / SHARPNESS) / best
    return prices


@inlined
def _join(crowd: FloatArray, appeal: FloatArray, bid: float) -> None:
    for s in range(len(crowd)):
        crowd[s] += bid * appeal[s]


@inlined(fastmath={"reassoc"})  # lets the sums be vectorised
def _wins(bits: FloatArray, appeal: FloatArray, crowd: FloatArray, placed: float, bid: float) -> tuple[float, float]:
    """A frame's bits at this bid, where the crowd holds the user's `placed` one, and their rise with the level."""
    won = slope = 0.0
    for s in range(len(bits)):
        chance = bid * appeal[s] / (max(crowd[s] - placed * appeal[s], 1.0) + bid * appeal[s])
        won += bits[s] * chance
        slope += bits[s] * chance * (1 - chance)
    return won, slope


@inlined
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


@kernel
def _first_bend(
    won: FloatArray, slope: FloatArray, due: FloatArray, room: FloatArray
) -> tuple[int, float, float, float]:
    """Of a string pulled taut through the corridor: the frame of its first bend, and the bits there.

    Also the sums of `won` and `slope` up to that frame. It leaves both at 0.
    """
    low, high, so_far, rise = (0, 0.0, 1.0, 0.0), (0, np.inf, 1.0, 0.0), 1e-300, 0.0
    for f in range(len(won)):
        so_far, rise = so_far + won[f], rise + slope[f]
        if due[f] / so_far > high[1] / high[2]:
            low = high
            break
        if 0 < room[f] / so_far < low[1] / low[2]:
            break
        if due[f] / so_far >= low[1] / low[2]:
            low = f, due[f], so_far, rise
        if 0 < room[f] / so_far <= high[1] / high[2]:
            high = f, room[f], so_far, rise
    won[:], slope[:] = 0.0, 0.0
    return low
