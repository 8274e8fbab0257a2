"""Problem P1 of "Learning Centric Power Allocation for Edge Intelligence" (Wang et al.)."""

from dataclasses import dataclass

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.link.receivers import uplink_sinr
from netsim.runtime.jit import jit
from netsim.solvers.power import equal_powers, least_powers


@dataclass(frozen=True)
class LearningProblem:
    """Choose powers to minimise the worst task's scale × v^-b, where v is its samples, and at least 1."""

    gain: FloatArray
    """[device, device]: G over the noise power, per mW."""
    budget_mw: float
    cap_mw: FloatArray
    """[device]"""
    task: IntArray
    """[device]"""
    samples_per_nat: FloatArray
    """[device]: it uploads this × ln(1 + SINR) samples ..."""
    max_samples: FloatArray
    """[device]: ... or this many, if that is fewer."""
    initial_samples: FloatArray
    """[task]"""
    scale: FloatArray
    """[task]: weight × a."""
    b: FloatArray
    """[task]"""

    @property
    def one_device_a_task(self) -> bool:
        return len(self.task) == len(self.b)

    def uploads(self, power_mw: FloatArray) -> FloatArray:
        """[device]: samples, not rounded."""
        return np.minimum(self.samples_per_nat * np.log1p(uplink_sinr(self.gain, 1.0, power_mw)), self.max_samples)

    def objective(self, power_mw: FloatArray) -> float:
        samples = self.initial_samples + np.bincount(self.task, self.uploads(power_mw))
        return float(curve(self.scale, self.b, samples).max())


def curve(a: FloatArray, b: FloatArray, samples: FloatArray) -> FloatArray:
    """a v^-b, with v at least 1."""
    error: FloatArray = a * np.maximum(samples, 1.0) ** -b
    return error


def minimise_worst_error(problem: LearningProblem) -> FloatArray:
    """Powers in mW, [device]: the global optimum with one device a task, and the best of some local ones otherwise."""
    if problem.one_device_a_task:
        return _solve_split(problem, np.ones(len(problem.task)))
    from netsim.solvers.descent import search  # only now, as compiling it takes seconds

    best = min(search(problem), equal_powers(problem.budget_mw, problem.cap_mw), key=problem.objective)
    # The search settles how each task's devices share its samples. Given that, the exact optimum is known.
    uploads = problem.uploads(best) + 1e-30
    split = uploads / np.bincount(problem.task, uploads)[problem.task]
    return min(_solve_split(problem, np.where(split > 1e-7, split, 0)), best, key=problem.objective)


def _solve_split(problem: LearningProblem, split: FloatArray) -> FloatArray:
    """The exact optimum when each device must bring this part of its task's new samples."""
    task = problem.task
    columns = (problem.cap_mw, problem.samples_per_nat, problem.max_samples, split)
    per_device = np.array([*columns, problem.initial_samples[task], np.log(problem.scale)[task], problem.b[task]])
    power = _search_level(np.array(problem.gain, float, order="C"), problem.budget_mw, per_device)
    if not power.any():
        return equal_powers(problem.budget_mw, problem.cap_mw)
    # Raising all powers together raises every SINR, so what is left of the budget is never wasted by spending it.
    sending = power > 0
    return power * float(min(problem.budget_mw / power.sum(), (problem.cap_mw[sending] / power[sending]).min()))


@jit("float64[::1](float64[:, ::1], float64, float64[:, ::1])")
def _search_level(gain: FloatArray, budget_mw: float, per_device: FloatArray) -> FloatArray:
    """An error level fixes each device's SINR target, and so the least powers. Bisect for the lowest that fits.

    A device that runs out of data stays at that target while the level falls further for the other tasks.
    """
    cap_mw, per_nat, most, split, initial, log_scale, b = per_device
    count = len(gain)
    best, power, sinr = np.zeros(count), np.zeros(count), np.zeros(count)
    high = log_scale.max()
    low = (log_scale - 100 * b).min()
    while high - low > 1e-12:
        level = (low + high) / 2
        for k in range(count):
            needed = np.exp(min((log_scale[k] - level) / b[k], 200.0)) if level < log_scale[k] else 0.0
            sinr[k] = np.expm1(min(max(needed - initial[k], 0.0) * split[k], most[k]) / per_nat[k])
        if least_powers(gain, sinr, budget_mw, cap_mw, power):
            high = level
            best[:] = power
        else:
            low = level
    return best
