"""The optimum of the learning problem for one block."""

import bisect
import functools
import itertools
from dataclasses import replace

import numpy as np

from netsim.arrays import FloatArray
from netsim.runtime.jit import jit
from netsim.solvers.alternation import alternate
from netsim.solvers.power import equal_powers, least_powers
from netsim.solvers.problem import LearningProblem

_MOST_FOR_ALL_SUBSETS = 6


def minimise_worst_error(problem: LearningProblem) -> FloatArray:
    """Powers in mW, [device]: the global optimum with one device a task, and the best of some local ones otherwise."""
    if problem.one_device_a_task and problem.reception and problem.reception.receiver == "zf":
        return _choose_senders(problem)
    return alternate(
        lambda gain, cap_mw: _with_fixed_gains(replace(problem, gain=gain, cap_mw=cap_mw, reception=None)),
        problem.objective,
        problem.gain,
        problem.cap_mw,
        problem.reception,
    )


def _with_fixed_gains(problem: LearningProblem) -> FloatArray:
    if problem.one_device_a_task:
        return _solve_split(problem, (problem.cap_mw > 0).astype(float))
    from netsim.solvers.descent import search  # only now, as compiling it takes seconds

    best = min(search(problem), equal_powers(problem.budget_mw, problem.cap_mw), key=problem.objective)
    # The search settles how each task's devices share its samples. Given that, the exact optimum is known.
    uploads = problem.uploads(best) + 1e-30
    split = uploads / np.bincount(problem.task, uploads)[problem.task]
    exact = _solve_split(problem, np.where((split > 1e-7) & (problem.cap_mw > 0), split, 0))
    return min(exact, best, key=problem.objective)


def _choose_senders(problem: LearningProblem) -> FloatArray:
    """Zero forcing's gains depend only on who sends, and each sender lowers the others'.

    So the senders are the tasks with the highest errors, as many of them as still get power when they are let in.
    """
    reception, count = problem.reception, len(problem.task)
    assert reception
    order = [k for k in np.argsort(-problem.errors(np.zeros(count))[problem.task]).tolist() if problem.cap_mw[k]]

    @functools.cache
    def powers(*senders: int) -> FloatArray:
        on = np.bincount(np.array(senders, int), minlength=count).astype(float)
        gain = reception.gain(on) / reception.noise_mw
        return _solve_split(replace(problem, gain=gain, cap_mw=np.where(on, problem.cap_mw, 0)), on)

    sizes = range(len(order) + 1)
    if len(order) <= reception.channel.shape[1]:
        first_spare = bisect.bisect(sizes, False, 1, key=lambda size: not powers(*order[:size])[order[size - 1]])
        return powers(*order[: first_spare - 1])
    if len(order) > _MOST_FOR_ALL_SUBSETS:
        tried = {*np.geomspace(1, len(order), 16).round().astype(int).tolist(), reception.channel.shape[1]}
        return min((powers(*order[:size]) for size in sorted(tried)), key=problem.objective)
    # With more senders than antennas, even one that hardly sends can turn the others' combiners to their gain.
    subsets = (each for size in sizes[1:] for each in itertools.combinations(order, size))
    faint_mw = 1e-12 * np.minimum(problem.cap_mw, problem.budget_mw)
    found = (np.maximum(powers(*each), faint_mw * np.isin(range(count), each)) for each in subsets)
    return min(found, key=problem.objective)


def _solve_split(problem: LearningProblem, split: FloatArray) -> FloatArray:
    """The exact optimum when each device must bring this part of its task's new samples."""
    task = problem.task
    columns = (problem.cap_mw, problem.samples_per_nat, problem.max_samples, split)
    curves = (problem.initial_samples, problem.scale, problem.b, problem.floor)
    per_device = np.array([*columns, *(each[task] for each in curves)])
    power = _search_level(np.array(problem.gain, float, order="C"), problem.budget_mw, per_device)
    if not power.any():
        return equal_powers(problem.budget_mw, problem.cap_mw)
    # Raising all powers together raises every SINR, so what is left of the budget is never wasted by spending it.
    sending = power > 0
    return power * float(min(problem.budget_mw / power.sum(), (problem.cap_mw[sending] / power[sending]).min()))


@jit(signature="float64[::1](float64[:, ::1], float64, float64[:, ::1])")
def _search_level(gain: FloatArray, budget_mw: float, per_device: FloatArray) -> FloatArray:
    """An error level fixes each device's SINR target, and so the least powers. Bisect for the lowest that fits.

    A device that runs out of data stays at that target while the level falls further for the other tasks.
    """
    cap_mw, per_nat, most, split, initial, scale, b, floor = per_device
    count = len(gain)
    best, power, sinr = np.zeros(count), np.zeros(count), np.zeros(count)
    high = np.log((floor + scale).max())
    low = (np.log(scale) - 100 * b).min()
    while high - low > 1e-12:
        level = (low + high) / 2
        for k in range(count):
            height = max(np.exp(level) - floor[k], 0.0)
            needed = np.exp(min(np.log(scale[k] / height) / b[k], 200.0)) if height < scale[k] else 0.0
            sinr[k] = np.expm1(min(max(needed - initial[k], 0.0) * split[k], most[k]) / per_nat[k])
        if least_powers(gain, sinr, budget_mw, cap_mw, power):
            high = level
            best[:] = power
        else:
            low = level
    return best
