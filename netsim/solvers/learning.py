"""The optimum of the learning problem for one block."""

import bisect
import functools
import itertools
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from netsim.arrays import FloatArray
from netsim.runtime.jit import jit
from netsim.solvers.alternation import alternate
from netsim.solvers.curve_table import CEILING, FLOOR, LABELS, SCALE, B, as_table, task_height
from netsim.solvers.power import equal_powers, least_powers
from netsim.solvers.problem import LearningProblem, by_label
from netsim.solvers.untimed import untimed

_MOST_FOR_ALL_SUBSETS = 6
_MOST_TO_DROP_FROM = 24  # with 40, a decision can take many seconds


def minimise_worst_error(problem: LearningProblem) -> FloatArray:
    """Powers in mW, [device]: the global optimum with one device a task, and the best of some local ones otherwise.

    Where later blocks follow, a label that they could take past its curve's knee counts as being there already.
    """
    if not problem.labels or (eased := problem.from_the_knees()) is problem:
        return _minimise(problem)
    if problem.labels.blocks_left > 1.000001:
        return _minimise(eased)
    return min(_minimise(eased), _minimise(problem), key=problem.objective)


def _minimise(problem: LearningProblem) -> FloatArray:
    if problem.reception and problem.reception.receiver == "zf":
        if problem.one_device_a_task:
            return _choose_senders(problem)
        if problem.labels and len(problem.task) <= _MOST_TO_DROP_FROM:
            return _drop_senders(problem)
    return _with_any_receiver(problem)


def _with_any_receiver(problem: LearningProblem) -> FloatArray:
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
    with untimed():
        from netsim.solvers.descent import search  # only now, as compiling it takes seconds

    best = min(search(problem), equal_powers(problem.budget_mw, problem.cap_mw), key=problem.objective)
    # The search settles how each task's devices share its samples. Given that, the exact optimum is known.
    uploads = problem.uploads(best)
    found = [_solve_split(problem, _split(problem, uploads)), best]
    # It stops just short of a device's last sample, which with labels no other device may be able to replace.
    if problem.labels and (is_nearly_empty := uploads > 0.9 * problem.most_uploads).any():
        in_full = np.where(is_nearly_empty, 1.01 * problem.most_uploads, uploads)
        found.append(_solve_split(problem, _split(problem, in_full)))
    return min(found, key=problem.objective)


def _split(problem: LearningProblem, uploads: FloatArray) -> FloatArray:
    """[device]: its part of its task's uploads."""
    uploads = uploads + 1e-30
    split = uploads / np.bincount(problem.task, uploads)[problem.task]
    return np.where((split > 1e-7) & (problem.cap_mw > 0), split, 0)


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
        if problem.labels:  # one sender too many can leave a curve on its flat part, where all get power
            return min((powers(*order[:size]) for size in sizes), key=problem.objective)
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


def _drop_senders(problem: LearningProblem) -> FloatArray:
    """Zero forcing spends an antenna on each sender, and with labels each seems worth a little power.

    So silence one device after another, for as long as that helps. Of many, try only the three that are missed least.
    """
    reception, on = problem.reception, problem.cap_mw > 0
    assert reception

    def powers(senders: NDArray[np.bool_]) -> FloatArray:
        gain = reception.gain(senders.astype(float)) / reception.noise_mw
        return _with_any_receiver(replace(problem, gain=gain, cap_mw=np.where(senders, problem.cap_mw, 0)))

    best = found = powers(on)
    while on.sum() > 1:
        if on.sum() > _MOST_FOR_ALL_SUBSETS and np.count_nonzero(found) > 1:
            on &= found > 0
        fewer = [on & (np.arange(len(on)) != device) for device in np.flatnonzero(on)]
        if len(fewer) > _MOST_FOR_ALL_SUBSETS:
            missed = [problem.objective(found * each) for each in fewer]
            fewer = [fewer[index] for index in np.argsort(missed)[:3]]
        on, found = min(((each, powers(each)) for each in fewer), key=lambda tried: problem.objective(tried[1]))
        can_null = on.sum() <= reception.channel.shape[1]  # before that, a better set may still come
        if can_null and not problem.objective(found) < problem.objective(best) * (1 + 1e-4):
            break
        best = min(best, found, key=problem.objective)
    return best


def _solve_split(problem: LearningProblem, split: FloatArray) -> FloatArray:
    """The exact optimum when each device must bring this part of its task's new samples."""
    labels = problem.by_label
    per_device = np.array([problem.cap_mw, problem.samples_per_nat, problem.most_uploads, split, problem.task])
    per_label = np.array([labels.samples, by_label(problem.task, labels.share, split)])
    gain = np.array(problem.gain, float, order="C")
    power = _search_level(gain, problem.budget_mw, per_device, as_table(problem.curves), per_label)
    if not power.any():
        return equal_powers(problem.budget_mw, problem.cap_mw)
    # Raising all powers together raises every SINR, so what is left of the budget is never wasted by spending it.
    sending = power > 0
    return power * float(min(problem.budget_mw / power.sum(), (problem.cap_mw[sending] / power[sending]).min()))


@jit
def _samples_needed(level: float, curves: FloatArray, task: int, per_label: FloatArray, scratch: FloatArray) -> float:
    """The new samples that bring the log of a task's error down to this level, or e^200 if none do."""
    held, mix, samples = per_label[0], per_label[1], scratch[0]
    scale, labels = curves[SCALE, task], int(curves[LABELS, task])
    height = max(np.exp(level) - curves[FLOOR, task], 0.0)
    if labels == 1:
        needed = np.exp(min(np.log(scale / height) / curves[B, task], 200.0)) if height < scale else 0.0
        return float(max(needed - held[task, 0], 0.0))
    low, high = -40.0, 200.0
    while high - low > 1e-11:
        middle = (low + high) / 2
        new = np.exp(middle)
        for label in range(labels):
            samples[task, label] = held[task, label] + mix[task, label] * new
        low, high = (middle, high) if task_height(curves, task, samples, scratch[1]) > height else (low, middle)
    return float(np.exp(high)) if low > -40 else 0.0


@jit(signature="float64[::1](float64[:, ::1], float64, float64[:, ::1], float64[:, ::1], float64[:, :, ::1])")
def _search_level(
    gain: FloatArray, budget_mw: float, per_device: FloatArray, curves: FloatArray, per_label: FloatArray
) -> FloatArray:
    """An error level fixes each device's SINR target, and so the least powers. Bisect for the lowest that fits.

    A device that runs out of data stays at that target while the level falls further for the other tasks.
    per_label[2, task, label] has the samples so far, and each label's share of the new ones.
    """
    cap_mw, per_nat, most, split, task = per_device
    count, tasks = len(gain), curves.shape[1]
    best, power, sinr = np.zeros(count), np.zeros(count), np.zeros(count)
    needed, scratch = np.zeros(tasks), np.zeros(per_label.shape)
    low, high = np.inf, -np.inf
    for t in range(tasks):
        worst = curves[CEILING, t] if curves[LABELS, t] > 1 else curves[FLOOR, t] + curves[SCALE, t]
        low, high = min(low, np.log(min(curves[SCALE, t], worst)) - 100 * curves[B, t]), max(high, np.log(worst))
    while high - low > 1e-12:
        level = (low + high) / 2
        for t in range(tasks):
            needed[t] = _samples_needed(level, curves, t, per_label, scratch)
        for k in range(count):
            sinr[k] = np.expm1(min(needed[int(task[k])] * split[k], most[k]) / per_nat[k])
        if least_powers(gain, sinr, budget_mw, cap_mw, power):
            high = level
            best[:] = power
        else:
            low = level
    return best
