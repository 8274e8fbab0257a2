"""Prices per bit at which users, competing slot by slot, each just get their bits.

Minimising the slots granted, with one user a slot in each cell, has a dual with a price μ_u for each user. At its
optimum a slot goes to the largest μ_u × bits, if that exceeds 1. Here the slots are samples, and the choice is
smoothed: user u wins with the probability (μ_u bits_u)^β / (1 + Σ_v (μ_v bits_v)^β).
"""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.runtime.jit import inlined, kernel
from netsim.runtime.struct import FloatMatrix, IntMatrix, Struct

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
    given = {"weight": slots / bits.shape[2] * (room > 0), "due": due, "room": room, "start": start}
    auction = _Auction(**{name: np.array(each, float, order="C") for name, each in given.items()})
    auction.prepare(group.reshape(cell.shape), len(groups), bits.shape[2])
    _fit(auction, np.ascontiguousarray(bits, float), steps, wanted_bits.ndim == 2)
    prices: FloatArray = np.exp(auction.level[0] / SHARPNESS) / auction.best
    return prices


class _Auction(Struct):
    """A user bids exp(level), where level = β log(μ × its best bits)."""

    weight: FloatMatrix
    due: FloatMatrix
    room: FloatMatrix
    group: IntMatrix
    top: FloatMatrix
    """[user, frame]. A group is a cell's frame, and `top` the appeal of the user's best slot there."""
    start: FloatArray
    best: FloatArray
    bend: IntArray
    """[user]"""
    level: FloatMatrix
    bid: FloatMatrix
    reach: FloatMatrix
    last: FloatMatrix
    """[2, user]. Row 0 is for the frames up to `bend`. Row 1 tells how crowded a video's later ones will be."""
    listed: IntMatrix
    count: IntArray
    next_top: FloatArray
    place: IntMatrix
    appeal: FloatMatrix
    packed: int
    """A user bids in few of its frames. They are listed, and their (bits / best)^β packed, as its bid rises to them."""
    crowd: FloatMatrix
    """[group, sample]: 1 + all bids × appeals."""
    won: FloatArray
    slope: FloatArray
    """[frame], of one user."""

    def prepare(self, group: IntArray, groups: int, samples: int) -> None:
        users, frames = group.shape
        self.group = group
        self.top = np.zeros((users, frames))
        self.best = np.full(users, 1e-9)
        self.bend = np.full(users, frames - 1)
        self.level = np.full((2, users), 24.0)
        self.reach = np.full((2, users), 8.0)
        self.bid, self.last = np.zeros((2, 2, users))
        self.listed, self.place = np.empty((2, users, frames), np.int64)
        self.count = np.zeros(users, np.int64)
        self.next_top = np.ones(users)
        self.appeal = np.empty((users * frames, samples))
        self.crowd = np.empty((groups, samples))
        self.won, self.slope = np.zeros((2, frames))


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
        most = max(most, np.float64(values[s]).view(np.int64))
    return float(np.int64(most).view(np.float64))


@kernel
def _fit(auction: _Auction, bits: FloatArray, steps: int, has_corridor: bool) -> None:
    """Damped Newton steps for all users at once."""
    users, frames, samples = bits.shape
    for u in range(users):
        for f in range(frames):
            auction.top[u, f] = _largest(bits[u, f]) if auction.weight[u, f] > 0 else 0.0
            auction.best[u] = max(auction.best[u], auction.top[u, f])
        for f in range(frames):
            auction.top[u, f] = _appeal(auction.top[u, f] / auction.best[u])
        dearness = min(auction.start[u] * auction.best[u], _DEAREST)
        auction.level[0, u] = max(SHARPNESS * np.log(dearness), _LOWEST) if auction.start[u] > 0 else 8.0
    for _ in range(steps):
        for g in range(len(auction.crowd)):
            for s in range(samples):
                auction.crowd[g, s] = 1.0
        for u in range(users):
            _bid(auction, bits[u], u)
        settled = True
        for u in range(users):
            settled &= _respond(auction, bits[u], u, has_corridor)
        if settled:
            for u in range(users):
                auction.level[0, u] = np.log(auction.bid[0, u])
            return


@kernel
def _bid(auction: _Auction, bits: FloatArray, u: int) -> None:
    frames, samples = bits.shape
    bid, top = auction.bid, auction.top[u]
    for row in range(2):
        bid[row, u] = np.exp(auction.level[row, u])
    least = _NEGLIGIBLE / max(bid[0, u], bid[int(auction.bend[u] < frames - 1), u])
    if auction.next_top[u] > least:
        newly = auction.next_top[u]
        auction.next_top[u] = 0.0
        for f in range(frames):
            if least < top[f] <= newly:
                auction.listed[u, auction.count[u]] = f
                auction.place[u, f] = auction.packed
                appeal, best = auction.appeal[auction.packed], auction.best[u]
                for s in range(samples):
                    appeal[s] = _appeal(bits[f, s] / best)
                auction.count[u] += 1
                auction.packed += 1
            elif top[f] <= least:
                auction.next_top[u] = max(auction.next_top[u], top[f])
    for f in auction.listed[u, : auction.count[u]]:
        placed = bid[int(f > auction.bend[u]), u]
        if placed * top[f] > _NEGLIGIBLE:
            _join(auction.crowd[auction.group[u, f]], auction.appeal[auction.place[u, f]], placed)


@kernel
def _respond(auction: _Auction, bits: FloatArray, u: int, has_corridor: bool) -> bool:
    """Move the user's levels by what its bids win, and say whether they had settled."""
    last_frame = len(bits) - 1
    bid, bend, due = auction.bid, auction.bend[u], auction.due[u]
    got = later_got = 1e-300
    got_slope = later_slope = 0.0
    for f in auction.listed[u, : auction.count[u]]:
        placed, weight = bid[int(f > bend), u], auction.weight[u, f]
        appeal, crowd = auction.appeal[auction.place[u, f]], auction.crowd[auction.group[u, f]]
        if bid[0, u] * auction.top[u, f] > _NEGLIGIBLE:
            gain, rise = _wins(bits[f], appeal, crowd, placed, bid[0, u])
            auction.won[f] = weight * gain
            auction.slope[f] = weight * rise
            got += auction.won[f]
            got_slope += auction.slope[f]
        if f > bend and placed * auction.top[u, f] > _NEGLIGIBLE:
            gain, rise = _wins(bits[f], appeal, crowd, placed, placed)
            later_got += weight * gain
            later_slope += weight * rise
    touch, wanted = last_frame, due[last_frame]
    if has_corridor:
        touch, wanted, got, got_slope = _first_bend(auction.won, auction.slope, due, auction.room[u])
    settled = _move(auction.level[0], auction.reach[0], auction.last[0], u, wanted / got, got_slope / got)
    if bend < last_frame:
        later_bits = max(due[last_frame] - wanted, 1e-300)
        _move(auction.level[1], auction.reach[1], auction.last[1], u, later_bits / later_got, later_slope / later_got)
    auction.bend[u] = touch if wanted < (1 - 1e-6) * due[last_frame] else last_frame
    return settled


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
    for f in range(len(won)):
        won[f] = slope[f] = 0.0
    return low
