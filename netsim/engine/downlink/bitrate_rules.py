"""The rules by which a player chooses each segment's level."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netsim.arrays import FloatArray, IntArray

STALL_COST = 4.3
"""In QoE, what a second's stall takes from a segment's Mbit/s, as in Pensieve (Mao, Netravali and Alizadeh, 2017)."""
_FIRST_LEVEL = 1  # as in Pensieve's tests
_SEGMENTS = 5  # how far the rules look back, and ahead
_EXACT = 1e-9  # more than rounding leaves


@dataclass(frozen=True)
class Player:
    """What a rule that chooses the next segment's level sees."""

    buffer_s: float
    """The playing time in hand."""
    segment: int
    """The next one's number, from 0."""
    level: int
    """The last segment's, or 0 at the start."""
    throughputs_bps: tuple[float, ...]
    """Each earlier segment's bits, over the time from its request to its end."""
    bitrates_bps: FloatArray
    """[level]"""
    segment_s: float
    max_buffer_s: float
    next_bits: FloatArray
    """[segment, level]: the sizes of the segments to come, from the next one on."""


def buffer_based(player: Player) -> int:
    """Huang et al.'s rule, with Pensieve's settings: the level rises evenly from 5 s to 15 s in hand.

    Those times shrink to fit a buffer that is too small for them.
    """
    top = len(player.bitrates_bps) - 1
    scale = min((player.max_buffer_s - player.segment_s) / 16, 1.0)
    level = math.floor(top * (player.buffer_s / scale - 5) / 10 + _EXACT) if player.segment else _FIRST_LEVEL
    return min(max(level, 0), top)


def throughput_based(player: Player) -> int:
    """The highest bitrate within the harmonic mean of the last five throughputs."""
    estimate = _estimate_bps(player.throughputs_bps) if player.segment else 0.0
    return max(int(np.searchsorted(player.bitrates_bps, estimate * (1 + _EXACT))) - 1, 0)


def robust_mpc(player: Player) -> int:
    """RobustMPC (Yin, Jindal, Sekar and Sinopoli, 2015): the first level of the five with the best QoE.

    It plans on the estimate of the throughput, divided by 1 + the largest relative error of the last five estimates.
    """
    if not player.segment:
        return _FIRST_LEVEL
    seen = player.throughputs_bps[-2 * _SEGMENTS :]
    errors = [abs(_estimate_bps(seen[:k]) / seen[k] - 1) for k in range(1, len(seen))]
    return _best_first_level(player, _estimate_bps(seen) / (1 + max(errors[-_SEGMENTS:], default=0.0)))


def _best_first_level(player: Player, rate_bps: float) -> int:
    """Plans grow by a segment at a time. Of equally good ones, that with the higher first level wins."""
    mbps = player.bitrates_bps / 1e6
    quality = mbps - np.abs(mbps - mbps[:, None])  # [level before, level]
    level = np.array([player.level])  # these are [plan]
    buffer_s = np.array([player.buffer_s])
    qoe = np.zeros(1)
    first = np.arange(len(mbps))
    for segment, bits in enumerate(player.next_bits[:_SEGMENTS]):
        left_s = buffer_s[:, None] - bits / rate_bps
        qoe = qoe[:, None] + quality[level] + STALL_COST * np.minimum(left_s, 0) + (0 if segment else _EXACT * first)
        buffer_s = np.minimum(np.maximum(left_s, 0) + player.segment_s, player.max_buffer_s - player.segment_s)
        plan, level = _undominated(buffer_s, qoe)
        buffer_s, qoe = buffer_s[plan, level], qoe[plan, level]
        first = first[plan] if segment else level
    return int(first[qoe.argmax()])


def _undominated(buffer_s: FloatArray, qoe: FloatArray) -> tuple[IntArray, IntArray]:
    """Of [plan, level], those that no other with their last level beats in both. Only they can become the best."""
    order = np.lexsort((-qoe, -buffer_s), axis=0)
    best = np.maximum.accumulate(np.take_along_axis(qoe, order, axis=0))
    rank, level = np.nonzero(np.diff(best, axis=0, prepend=-np.inf))
    return order[rank, level], level


def _estimate_bps(throughputs_bps: Sequence[float]) -> float:
    recent = throughputs_bps[-_SEGMENTS:]
    return len(recent) / sum(1 / each for each in recent)


RULES = {"buffer-based": buffer_based, "throughput-based": throughput_based, "mpc": robust_mpc}
