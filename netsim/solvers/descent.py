"""A local optimum of the learning problem when tasks have several devices, at O(devices²) a step.

A device's part of the budget is cap × sin²(angle), which keeps it within its limits. The worst task, the budget and the
devices' data limits are smoothed by the method of multipliers, and L-BFGS minimises each smooth problem.

The L-BFGS is ours because it is compiled with the objective. With 20 devices `lcpa` is then ten times as fast as
`lcpa-mm`. SciPy's L-BFGS-B finds the same powers in eight times as long, which would leave no lead.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numba
import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.link.receivers import cross_gain
from netsim.runtime.jit import jit
from netsim.solvers.curve_table import FLOOR, B, as_table, task_height
from netsim.solvers.problem import LearningProblem

_MEMORY = 8
_MANY = 100  # devices
_FAINT = 1e-6  # of the noise. From 1e-4 on, the jumps in the objective upset the line search


class Scaled(NamedTuple):
    """`LearningProblem`, with powers as parts of the budget."""

    own: FloatArray
    """[device]: its wanted signal's gain."""
    into: FloatArray
    """[k, l]: the interference of device l on device k."""
    out_of: FloatArray
    """[l, k]: the same. With both, each product runs along memory."""
    faint: FloatArray
    """[device]: from `_faint_parts`."""
    cap: FloatArray
    task: IntArray
    samples_per_nat: FloatArray
    most_nats: FloatArray
    label_share: FloatArray
    label_samples: FloatArray
    curves: FloatArray
    """From `as_table`."""


def search(problem: LearningProblem) -> FloatArray:
    """Powers in mW, [device]. Every start gets a short descent, and the first and the most promising are finished."""

    def objective(part: FloatArray) -> float:
        return problem.objective(part * problem.budget_mw)

    scaled, count = _scaled(problem), len(problem.task)
    first, *others = (_Descent(scaled, start) for start in _starts(scaled))
    for descent in (first, *others):
        descent.advance((0.03, 0.02), 25 + count // 10)
    others.sort(key=lambda descent: objective(descent.part))
    for descent in (finalists := [first, *others[:3]]):
        descent.advance((0.02, 0.01, 0.01, 0.01), 60 + count // 4)
    return min((descent.part for descent in finalists), key=objective) * problem.budget_mw


def _scaled(problem: LearningProblem) -> Scaled:
    gain = problem.gain * problem.budget_mw
    cross = cross_gain(gain)
    cap = np.minimum(problem.cap_mw / problem.budget_mw, 1.0) * (problem.max_samples > 0)
    most_nats = problem.most_uploads / problem.samples_per_nat
    labels = problem.by_label
    columns = (problem.samples_per_nat, most_nats, labels.share, labels.samples, as_table(problem.curves))
    own, into, out_of, *rest = (
        np.array(each, float, order="C") for each in (gain.diagonal(), cross, cross.T, *columns)
    )
    return Scaled(own, into, out_of, _faint_parts(gain), cap, np.array(problem.task, np.int64), *rest)


def _faint_parts(gain: FloatArray) -> FloatArray:
    """[device]: the part below which it is lost in every receiver's noise, so that it counts as no interferer.

    Most of many devices soon are. With 400 that saves up to half the time. They can still come back.
    """
    return _FAINT / gain.max(axis=0).clip(1e-300) if len(gain) > _MANY else np.zeros(len(gain))


def _starts(problem: Scaled) -> Iterator[FloatArray]:
    """Equal powers, as in the paper, then most to each task's strongest device, then some fixed uneven ones."""
    count, tasks, strength = len(problem.own), len(problem.label_samples), problem.own * problem.cap
    strongest = np.zeros(tasks)
    np.maximum.at(strongest, problem.task, strength)
    uneven = np.random.default_rng(0).random((min(12, 2000 // count), count)) ** 4
    for weight in (np.ones(count), (strength == strongest[problem.task]) + 0.1 * tasks / count, *uneven):
        yield np.minimum(weight / weight.sum(), problem.cap)


class _Descent:
    """From parts of the budget, [device]. A device that starts at 0 stays there."""

    def __init__(self, problem: Scaled, start: FloatArray) -> None:
        self.problem = problem
        self.angle = np.arcsin(np.sqrt(0.98 * start / np.maximum(problem.cap, 1e-300)))  # it would stay at a cap, too
        self.multipliers = np.zeros(len(start) + len(problem.label_samples) + 1)

    def advance(self, widths: Sequence[float], steps: int) -> None:
        """A round of at most `steps` for each width of smoothing."""
        for width in widths:
            _round(self.problem, width, steps, self.multipliers, self.angle)

    @property
    def part(self) -> FloatArray:
        part: FloatArray = self.problem.cap * np.sin(self.angle) ** 2
        return part / max(float(part.sum()), 1.0)


@jit
def _dot(left: FloatArray, right: FloatArray) -> float:
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@jit
def _add(total: FloatArray, factor: float, vector: FloatArray) -> None:
    for k in range(len(total)):
        total[k] += factor * vector[k]


@jit
def _merit(
    p: Scaled, width: float, multipliers: FloatArray, angle: FloatArray, out: FloatArray, per_label: FloatArray
) -> float:
    """The smoothed log of the worst error. out[0] becomes its gradient, and out[1] the next multipliers.

    The multipliers are each device's for its data limit, each task's weight, and the price of power.
    """
    count, (tasks, labels) = len(angle), p.label_samples.shape
    gradient, following, part, interference, nats_worth, level = out[0], out[1], out[2], out[3], out[4], out[5]
    slope, samples, falls = out[6], per_label[0], per_label[1]
    spent = 0.0
    for k in range(count):
        interference[k], gradient[k] = 1.0, 0.0
    for k in range(count):
        sine = np.sin(angle[k])
        part[k], slope[k] = p.cap[k] * sine * sine, 2 * p.cap[k] * sine * np.cos(angle[k])
        spent += part[k]
        if part[k] > p.faint[k]:
            _add(interference[:count], part[k], p.out_of[k])
    for t in range(tasks):
        for label in range(labels):
            samples[t, label] = p.label_samples[t, label] + 1e-9
    for k in range(count):
        nats, full = np.log1p(p.own[k] * part[k] / interference[k]), 0.0
        if 0 < p.most_nats[k] < np.inf:
            over, give = nats - p.most_nats[k], 10 * width * p.most_nats[k]
            full = min(max(multipliers[k] + over / give, 0.0), 1.0)
            nats += give / 2 * (full - multipliers[k]) ** 2 - full * over
        following[k], nats_worth[k] = full, p.samples_per_nat[k] * (1 - full)
        for label in range(labels):
            samples[p.task[k], label] += p.samples_per_nat[k] * nats * p.label_share[k, label]
    worst, total = -np.inf, 0.0
    for t in range(tasks):
        height, floor = task_height(p.curves, t, samples, falls) + 1e-300, p.curves[FLOOR, t]
        level[t] = np.log(floor + height)
        for label in range(labels):
            falls[t, label] = p.curves[B, t] / samples[t, label] / (1 + floor / height) * (falls[t, label] / height)
        worst = max(worst, level[t])
    for t in range(tasks):
        following[count + t] = (multipliers[count + t] + 1e-6) * np.exp((level[t] - worst) / width)
        total += following[count + t]
    for t in range(tasks):
        following[count + t] /= total
    price = following[-1] = max(multipliers[-1] + spent - 1, 0.0)
    for k in range(count):
        t, signal = p.task[k], p.own[k] * part[k]
        fall = 0.0
        for label in range(labels):
            fall += p.label_share[k, label] * falls[t, label]
        worth = nats_worth[k] * following[count + t] * fall / (interference[k] + signal)
        gradient[k] += price - worth * p.own[k]
        if part[k] > p.faint[k]:
            _add(gradient[:count], worth * signal / interference[k], p.into[k])
    for k in range(count):
        gradient[k] *= slope[k]
    return float(worst + width * np.log(total) + price * price / 2)


_ROW, _MATRIX = numba.float64[::1], numba.float64[:, ::1]
_SCALED = numba.types.NamedTuple(
    [_ROW, _MATRIX, _MATRIX, _ROW, _ROW, numba.int64[::1], _ROW, _ROW, *[_MATRIX] * 3], Scaled
)


@jit(signature=(_SCALED, numba.float64, numba.int64, _ROW, _ROW))
def _round(p: Scaled, width: float, steps: int, multipliers: FloatArray, angle: FloatArray) -> None:
    """L-BFGS with backtracking (Nocedal and Wright, "Numerical Optimization", algorithm 7.4). It moves the last two."""
    count = len(angle)
    moves, changes, out = np.zeros((_MEMORY, count)), np.zeros((_MEMORY, count)), np.zeros((7, len(multipliers)))
    curvature, alpha, direction = np.zeros(_MEMORY), np.zeros(_MEMORY), np.zeros(count)
    per_label = np.zeros((2, *p.label_samples.shape))
    value, gradient = _merit(p, width, multipliers, angle, out, per_label), out[0, :count]
    kept, scale = 0, 0.1 / max(np.sqrt(_dot(gradient, gradient)), 1e-3)
    for _ in range(steps):
        for k in range(count):
            direction[k] = -gradient[k]
        for age in range(kept - 1, max(kept - _MEMORY, -1), -1):
            i = age % _MEMORY
            alpha[i] = _dot(moves[i], direction) / curvature[i]
            _add(direction, -alpha[i], changes[i])
        _add(direction, scale - 1, direction)
        for age in range(max(kept - _MEMORY + 1, 0), kept):
            i = age % _MEMORY
            _add(direction, alpha[i] - _dot(changes[i], direction) / curvature[i], moves[i])
        fall, i = -_dot(gradient, direction), kept % _MEMORY
        if not fall > 1e-8:
            break
        for k in range(count):
            moves[i, k], changes[i, k] = -angle[k], -gradient[k]
        step = min(1.0, 0.3 / np.sqrt(_dot(direction, direction)))
        _add(angle, step, direction)
        while True:
            lower = _merit(p, width, multipliers, angle, out, per_label)
            if lower <= value - 1e-4 * step * fall or not step * fall > 1e-12:
                break
            _add(angle, -0.7 * step, direction)
            step *= 0.3
        value = lower
        _add(moves[i], 1.0, angle)
        _add(changes[i], 1.0, gradient)
        curvature[i] = _dot(moves[i], changes[i])
        if curvature[i] > 1e-18:
            kept, scale = kept + 1, curvature[i] / _dot(changes[i], changes[i])
        else:  # downhill and not convex: go faster
            kept, scale = 0, 2 * scale
    for k in range(len(multipliers)):
        multipliers[k] = out[1, k]
