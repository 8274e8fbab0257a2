"""Problem P1 of "Learning Centric Power Allocation for Edge Intelligence" (Wang et al.)."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from netsim.arrays import FloatArray, IntArray
from netsim.jit import jit
from netsim.radio import cross_gain, uplink_sinr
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
    own = problem.gain.diagonal() * np.minimum(problem.cap_mw, problem.budget_mw)
    strongest = np.array([own[problem.task == task].max() for task in range(len(problem.b))])[problem.task] == own
    alone = _solve_split(problem, strongest / np.bincount(problem.task, strongest)[problem.task])
    equal = equal_powers(problem.budget_mw, problem.cap_mw)
    found = [equal, alone]
    for start in (equal, 0.9 * alone + 0.1 * equal):
        uploads = problem.uploads(local := _descend(problem, start)) + 1e-30
        found += [local, _solve_split(problem, uploads / np.bincount(problem.task, uploads)[problem.task])]
    return min(found, key=problem.objective)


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


def _descend(problem: LearningProblem, start_mw: FloatArray) -> FloatArray:
    """A local optimum by SLSQP, on the variables [power / budget, nats credited to capped devices, log level]."""
    count, tasks = len(start_mw), len(problem.b)
    gain = problem.gain * problem.budget_mw
    cross = cross_gain(gain)
    capped = np.isfinite(problem.max_samples)
    credits = int(capped.sum())
    samples = (problem.task == np.arange(tasks)[:, None]) * problem.samples_per_nat
    free, credited = samples * ~capped, samples[:, capped]
    most_nats = (problem.max_samples / problem.samples_per_nat)[capped]

    def state(z: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        received, interference = gain @ z[:count] + 1, cross @ z[:count] + 1
        nats = np.log(received / interference)
        return received, interference, nats, problem.initial_samples + free @ nats + credited @ z[count:-1] + 1e-9

    def slack(z: FloatArray) -> FloatArray:
        *_, nats, total = state(z)
        level = z[-1] - np.log(problem.scale) + problem.b * np.log(total)
        return np.concatenate([level, nats[capped] - z[count:-1], [1 - z[:count].sum()]])

    def slack_gradient(z: FloatArray) -> FloatArray:
        received, interference, _, total = state(z)
        d_nats = gain / received[:, None] - cross / interference[:, None]
        gradient = np.zeros((tasks + credits + 1, len(z)))
        gradient[:tasks, :-1] = (problem.b / total)[:, None] * np.hstack([free @ d_nats, credited])
        gradient[:tasks, -1] = 1
        gradient[tasks:-1, :-1] = np.hstack([d_nats[capped], -np.eye(credits)])
        gradient[-1, :count] = -1
        return gradient

    nats = (problem.uploads(start_mw) / problem.samples_per_nat)[capped]
    start = np.concatenate([start_mw / problem.budget_mw, nats, [np.log(problem.objective(start_mw))]])
    caps = np.minimum(problem.cap_mw / problem.budget_mw, 1)
    downhill = np.eye(1, len(start), len(start) - 1)[0]
    result = minimize(
        lambda z: z[-1],
        start,
        jac=lambda _: downhill,
        method="SLSQP",
        bounds=[*((0, most) for most in (*caps, *most_nats)), (None, None)],
        constraints={"type": "ineq", "fun": slack, "jac": slack_gradient},
        options={"maxiter": 300, "ftol": 1e-9},
    )
    fraction: FloatArray = np.clip(np.nan_to_num(result.x[:count]), 0, caps)
    return fraction * (problem.budget_mw / max(fraction.sum(), 1.0))
