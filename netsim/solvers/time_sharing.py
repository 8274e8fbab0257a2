"""Sharing time among *moves*, to minimise the worst task's error at the end of an upload.

A move is [2 × device]: the samples that each device sends in a second, and then its power.
"""

from typing import NamedTuple

import numba
import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.runtime.jit import jit
from netsim.solvers.curve_table import FLOOR, SCALE, B, task_height

_STEPS = 200
_WALL = 0.05  # the part of a device's energy over which its price rises e-fold


class Goal(NamedTuple):
    task: IntArray
    """[device]"""
    left: FloatArray
    """[2 × device]: the samples that each has left, and then the energy."""
    label_share: FloatArray
    """[device, label]"""
    label_samples: FloatArray
    """[task, label]: so far."""
    curves: FloatArray
    """From `as_table`. The scale is 0 if nobody can send for the task."""
    reach: float
    """The relative fall of the worst error for a relative rise of all uploads to come."""
    doubt: float
    """By what part those uploads may differ from the plan. The maximum over the tasks is smoothed over that."""


_ROW, _MATRIX = numba.float64[::1], numba.float64[:, ::1]
_GOAL = numba.types.NamedTuple([numba.int64[::1], _ROW, *[_MATRIX] * 3, numba.float64, numba.float64], Goal)


@jit
def _cost(goal: Goal, total: FloatArray, price: FloatArray, scratch: FloatArray) -> float:
    """The log of the worst error after these samples and energy, smoothed. `price` becomes its gradient."""
    count, curves, width = len(goal.task), goal.curves, goal.doubt * goal.reach
    samples, falls, weight = scratch[0], scratch[1], scratch[2, :, 0]
    tasks, labels = samples.shape
    for t in range(tasks):
        for label in range(labels):
            samples[t, label] = goal.label_samples[t, label]
    for k in range(count):
        # A very smooth minimum of the plan and the data: one device's share of the channels to come is hard to foresee.
        kept = 1 / np.sqrt(1 + (total[k] / (goal.left[k] + 1e-30)) ** 2)
        for label in range(labels):
            samples[goal.task[k], label] += max(total[k], 0.0) * kept * goal.label_share[k, label]
        price[k] = kept**3
    worst, whole = -np.inf, 0.0
    for t in range(tasks):
        error = task_height(curves, t, samples, falls) + curves[FLOOR, t]
        weight[t] = np.log(error) if curves[SCALE, t] else -np.inf
        for label in range(labels):
            falls[t, label] = curves[B, t] / samples[t, label] * falls[t, label] / (error + 1e-300)
        worst = max(worst, weight[t])
    for t in range(tasks):
        weight[t] = np.exp((weight[t] - worst) / width)
        whole += weight[t]
    cost = worst + width * np.log(whole)
    for k in range(count):
        t, left = goal.task[k], goal.left[count + k]
        fall = 0.0
        for label in range(labels):
            fall += goal.label_share[k, label] * falls[t, label]
        price[k] *= -(weight[t] / whole + 1e-9) * fall
        price[count + k] = 0.0
        if 0 < left < np.inf:  # a soft wall
            over = (total[count + k] / left - 1) / _WALL
            wall = 0.3 / count * np.exp(min(over, 20.0))
            cost += _WALL * goal.reach * wall * max(over - 19, 1.0)
            price[count + k] = goal.reach * wall / left
    return float(cost)


@jit(signature=(_GOAL, _MATRIX))
def best_end(goal: Goal, ends: FloatArray) -> int:
    """Which of these totals, [move, 2 × device], costs least."""
    price, scratch = np.empty(ends.shape[1]), np.zeros((3, *goal.label_samples.shape))
    best, lowest = 0, np.inf
    for move in range(len(ends)):
        cost = _cost(goal, ends[move], price, scratch)
        if cost < lowest:
            best, lowest = move, cost
    return best


@jit(signature=(_GOAL, numba.float64[:, :, ::1], _ROW, _MATRIX, _ROW))
def share_time(goal: Goal, moves: FloatArray, time_s: FloatArray, share: FloatArray, price: FloatArray) -> FloatArray:
    """Improve share[channel, move], and return its samples and energy. `price` becomes the cost's gradient there.

    Each step shifts some of one channel's time from its worst move to its best (pairwise Frank-Wolfe).
    """
    channels, options, size = moves.shape
    total, shift, tried = np.zeros(size), np.empty(size), np.empty(size)
    scratch = np.zeros((3, *goal.label_samples.shape))
    for channel in range(channels):
        for move in range(options):
            for i in range(size if share[channel, move] else 0):
                total[i] += time_s[channel] * share[channel, move] * moves[channel, move, i]
    settled = 0
    for step in range(_STEPS):
        channel = step % channels
        if not settled:
            _cost(goal, total, price, scratch)
        best, worst, lowest, highest = 0, 0, np.inf, -np.inf
        for move in range(options):
            cost = 0.0
            for i in range(size):
                cost += price[i] * moves[channel, move, i]
            if cost < lowest:
                best, lowest = move, cost
            if cost > highest and share[channel, move] > 0:
                worst, highest = move, cost
        settled = 0 if (highest - lowest) * time_s[channel] * channels > 1e-4 * goal.reach else settled + 1
        if settled == channels:
            break
        if settled:
            continue
        for i in range(size):
            shift[i] = time_s[channel] * (moves[channel, best, i] - moves[channel, worst, i])
        low, high = 0.0, share[channel, worst]
        part = high
        while high - low > 0.2 * high and high > 1e-9:
            for i in range(size):
                tried[i] = total[i] + part * shift[i]
            _cost(goal, tried, price, scratch)
            slope = 0.0
            for i in range(size):
                slope += price[i] * shift[i]
            low, high = (part, high) if slope <= 0 else (low, part)
            part = (low + high) / 2
        share[channel, worst] -= part
        share[channel, best] += part
        for i in range(size):
            total[i] += part * shift[i]
    _cost(goal, total, price, scratch)
    return total
