"""A bound on the learning problem over many blocks, for any receiver: all channels are known, and nobody interferes.

That problem is convex, and this solves its dual. Any prices give a true bound, so stopping early only loosens it.
"""

import numpy as np
from scipy.optimize import minimize

from netsim.arrays import FloatArray
from netsim.runtime.jit import jit
from netsim.solvers.curve_table import FLOOR, LABELS, SCALE, B, as_table
from netsim.solvers.power import spend
from netsim.solvers.problem import LearningProblem, by_label


def relaxed_bound(problem: LearningProblem, gain: FloatArray, part: FloatArray, energy: FloatArray) -> float:
    """No allocation has a lower objective. `problem` spans the whole upload, and its own gains aren't used.

    gain[block, device]: each one's gain over the noise when it is alone.
    part[block]: of the upload's time.
    energy[device]: the most for its mean power in mW, or inf.
    """
    task, count = np.array(problem.task), len(problem.task)
    cap_mw, floors = np.minimum(problem.cap_mw, problem.budget_mw), np.array(1 / gain, order="C")
    curves, has_label = problem.curves, problem.curves.has_label
    # Samples of a label are counted L times over, as in the formula.
    share = problem.by_label.share * curves.labels[task, None]
    # The curve is level up to its knee, which isn't convex. So each label gets the samples up to there for nothing.
    initial = np.maximum(problem.by_label.samples * curves.labels[:, None], curves.knee[:, None])
    scale = np.minimum(curves.scale, (curves.ceiling - curves.floor) * curves.knee**curves.b).clip(1e-300)
    table = as_table(curves._replace(scale=scale))
    limited, rationed = np.isfinite(problem.most_uploads), np.isfinite(energy) & (energy > 0)
    most, ration = np.where(limited, problem.most_uploads, 0), np.where(rationed, energy, 0)
    typical_mw = np.minimum(np.minimum(cap_mw, problem.budget_mw / count), energy)
    typical = np.minimum(problem.samples_per_nat * (part @ np.log1p(gain * typical_mw)), problem.most_uploads)
    # In these units the prices are near 1.
    supply = by_label(task, share, typical)
    scarcity = (initial + supply) ** -(1 + curves.b[:, None]) * has_label
    scarcity /= scarcity.max(axis=1, keepdims=True).clip(1e-300)
    per_sample = scarcity / ((scarcity * supply).sum(axis=1, keepdims=True) + 1e-9)
    prices = per_sample.size
    per_mw = rationed / np.bincount(task)[task] / np.where(rationed, energy, 1)

    def dual(free: FloatArray) -> tuple[float, FloatArray]:
        """Minus the log of the bound, and its gradient.

        The prices are of each label's samples, the part of that which each device earns, and each device's energy.
        They are squares of free numbers, as a search within limits stalls at the kinks where some of them are 0.
        """
        root, angle, energy_root = free[:prices].reshape(initial.shape), free[prices:-count], free[-count:]
        label_worth, cost = (root**2 * per_sample + 1e-200) * has_label, energy_root**2 * per_mw
        worth = (label_worth[task] * share).sum(axis=1)
        earned = np.where(limited, np.sin(angle) ** 2, 1)
        value, nats, power_mw = _earn(
            worth * earned * problem.samples_per_nat, cost, floors, part, problem.budget_mw, cap_mw
        )
        samples = nats * problem.samples_per_nat
        value += float(cost @ ration + (worth * (1 - earned)) @ most)
        level, needed, slope = _level(label_worth, value, initial, table)
        supplied = by_label(task, share, earned * samples + (1 - earned) * most)
        parts = (
            (2 * root * per_sample * (needed - supplied)).ravel(),
            limited * np.sin(2 * angle) * worth * (most - samples),
            2 * energy_root * per_mw * (power_mw - ration),
        )
        return -np.log(level), -np.concatenate(parts) / (level * slope + 1e-300)

    start = np.repeat([1, np.pi / 4, 0.5], [prices, count, count])
    found = minimize(dual, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-11, "gtol": 1e-9, "maxfun": 500})
    return float(np.exp(-dual(found.x)[0]))


@jit
def _earn(
    per_nat: FloatArray, per_mw: FloatArray, floors: FloatArray, part: FloatArray, budget_mw: float, cap_mw: FloatArray
) -> tuple[float, FloatArray, FloatArray]:
    """The most that the devices can earn at these prices, and their mean nats and powers when they do."""
    count = len(cap_mw)
    value, nats, mean_mw, power = 0.0, np.zeros(count), np.zeros(count), np.zeros(count)
    for block in range(len(part)):
        shadow = spend(per_nat, per_mw, floors[block], budget_mw, cap_mw, power)
        value += part[block] * shadow * budget_mw
        for k in range(count):
            sent = np.log1p(power[k] / floors[block, k])
            value += part[block] * (per_nat[k] * sent - (per_mw[k] + shadow) * power[k])
            nats[k] += part[block] * sent
            mean_mw[k] += part[block] * power[k]
    return value, nats, mean_mw


@jit
def _cheapest_mix(worth: FloatArray, curves: FloatArray) -> FloatArray:
    """[task, label]: the samples that cost least at these prices, of all that are as good as one of each label.

    The mean of their -b'th powers is 1, and by Lagrange they go as the prices to the power -1 / (1 + b).
    """
    mix = np.zeros(worth.shape)
    for t in range(len(worth)):
        b, labels, mean = curves[B, t], int(curves[LABELS, t]), 0.0
        for label in range(labels):
            mix[t, label] = worth[t, label] ** (b / (1 + b))
            mean += mix[t, label] / labels
        for label in range(labels):
            mix[t, label] = (mean / mix[t, label]) ** (1 / b)
    return mix


@jit
def _level(worth: FloatArray, value: float, initial: FloatArray, curves: FloatArray) -> tuple[float, FloatArray, float]:
    """The error at which the samples that the labels lack are worth `value`, those samples, and their worth's fall."""
    scale, b, floor, mix = curves[SCALE], curves[B], curves[FLOOR], _cheapest_mix(worth, curves)
    needed, highest, slope = np.zeros(worth.shape), 0.0, 0.0
    for t in range(len(b)):
        highest = max(highest, floor[t])
    low, high = -300.0, 30.0  # the log of the level's height above the highest floor
    for _ in range(60):
        middle, total, slope = (low + high) / 2, 0.0, 0.0
        for t in range(len(b)):
            height = highest - floor[t] + np.exp(middle)
            even = np.exp(min(np.log(scale[t] / height) / b[t], 200.0))
            for label in range(int(curves[LABELS, t])):
                samples = even * mix[t, label]
                needed[t, label] = samples - initial[t, label]
                total += worth[t, label] * needed[t, label]
                slope += worth[t, label] * samples / (b[t] * height)
        low, high = (middle, high) if total > value else (low, middle)
    return highest + np.exp(low), needed, slope
