"""A bound on the learning problem over many blocks, for any receiver: all channels are known, and nobody interferes.

That problem is convex, and this solves its dual. Any prices give a true bound, so stopping early only loosens it.
"""

import numpy as np
from scipy.optimize import minimize

from netsim.arrays import FloatArray
from netsim.runtime.jit import jit
from netsim.solvers.power import spend
from netsim.solvers.problem import LearningProblem


def relaxed_bound(problem: LearningProblem, gain: FloatArray, part: FloatArray, energy: FloatArray) -> float:
    """No allocation has a lower objective. `problem` spans the whole upload, and its own gains aren't used.

    gain[block, device]: each one's gain over the noise when it is alone.
    part[block]: of the upload's time.
    energy[device]: the most for its mean power in mW, or inf.
    """
    task, tasks, count = np.array(problem.task), len(problem.b), len(problem.task)
    cap_mw, floors = np.minimum(problem.cap_mw, problem.budget_mw), np.array(1 / gain, order="C")
    # The curve is level below one sample, which isn't convex. So each task gets the first for nothing.
    curves = np.array([np.maximum(problem.initial_samples, 1), problem.scale, problem.b, problem.floor])
    limited, rationed = np.isfinite(problem.max_samples), np.isfinite(energy) & (energy > 0)
    most, ration = np.where(limited, problem.max_samples, 0), np.where(rationed, energy, 0)
    typical_mw = np.minimum(np.minimum(cap_mw, problem.budget_mw / count), energy)
    typical = np.minimum(problem.samples_per_nat * (part @ np.log1p(gain * typical_mw)), problem.max_samples)
    # In these units the prices are near 1.
    per_sample = 1 / (np.bincount(task, typical) + 1e-9)
    per_mw = rationed / np.bincount(task)[task] / np.where(rationed, energy, 1)

    def dual(free: FloatArray) -> tuple[float, FloatArray]:
        """Minus the log of the bound, and its gradient.

        The prices are of each task's samples, the part of that which each device earns, and each device's energy.
        They are squares of free numbers, as a search within limits stalls at the kinks where some of them are 0.
        """
        root, angle, energy_root = np.split(free, [tasks, tasks + count])
        worth, cost = root**2 * per_sample, energy_root**2 * per_mw
        earned = np.where(limited, np.sin(angle) ** 2, 1)
        value, nats, power_mw = _earn(
            worth[task] * earned * problem.samples_per_nat, cost, floors, part, problem.budget_mw, cap_mw
        )
        samples = nats * problem.samples_per_nat
        value += float(cost @ ration + (worth[task] * (1 - earned)) @ most)
        level, needed, slope = _level(worth, value, curves)
        supplied = np.bincount(task, earned * samples + (1 - earned) * most)
        parts = (
            2 * root * per_sample * (needed - supplied),
            limited * np.sin(2 * angle) * worth[task] * (most - samples),
            2 * energy_root * per_mw * (power_mw - ration),
        )
        return -np.log(level), -np.concatenate(parts) / (level * slope + 1e-300)

    start = np.repeat([1, np.pi / 4, 0.5], [tasks, count, count])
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
def _level(worth: FloatArray, value: float, curves: FloatArray) -> tuple[float, FloatArray, float]:
    """The error at which the samples that the tasks lack are worth `value`, those samples, and their worth's fall."""
    initial, scale, b, floor = curves[0], curves[1], curves[2], curves[3]
    needed, highest, slope = np.zeros(len(b)), 0.0, 0.0
    for t in range(len(b)):
        highest = max(highest, floor[t])
    low, high = -300.0, 30.0  # the log of the level's height above the highest floor
    for _ in range(60):
        middle, total, slope = (low + high) / 2, 0.0, 0.0
        for t in range(len(b)):
            height = highest - floor[t] + np.exp(middle)
            samples = np.exp(min(np.log(scale[t] / height) / b[t], 200.0))
            needed[t] = samples - initial[t]
            total += worth[t] * needed[t]
            slope += worth[t] * samples / (b[t] * height)
        low, high = (middle, high) if total > value else (low, middle)
    return highest + np.exp(low), needed, slope
