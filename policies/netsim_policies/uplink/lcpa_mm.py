import contextlib
import warnings
from dataclasses import replace

import cvxpy as cp
import numpy as np

import netsim
from netsim.arrays import FloatArray
from netsim.link.receivers import cross_gain
from netsim.solvers.alternation import alternate
from netsim.solvers.power import equal_powers
from netsim.solvers.problem import LearningProblem


class LcpaMm(netsim.PowerAllocator):
    """Wang et al.'s majorisation-minimisation algorithm, from equal powers.

    Each iteration solves their convex problem (8), in which the logarithm of the interference is replaced by its
    tangent. The objective is taken in logarithms, which changes no minimiser.
    """

    needs_tasks = True
    reads_feedback = False

    def __init__(self, iterations: int = 10) -> None:
        if iterations < 1:
            raise ValueError(f"iterations should be at least 1, not {iterations}")
        self.iterations = iterations

    def allocate(self, uplink: netsim.Uplink) -> FloatArray:
        problem = uplink.learning_problem().from_the_knees()
        return alternate(
            lambda gain, cap_mw: self._iterate(replace(problem, gain=gain, cap_mw=cap_mw, reception=None)),
            problem.objective,
            problem.gain,
            problem.cap_mw,
            problem.reception,
        )

    def _iterate(self, problem: LearningProblem) -> FloatArray:
        count, gain = len(problem.task), problem.gain * problem.budget_mw
        cross, cap = cross_gain(gain), np.minimum(problem.cap_mw / problem.budget_mw, 1)
        # A row for each label of each task. One that is still on its curve's flat part stays there: a constant.
        labels, curves = problem.by_label, problem.curves
        task, label = np.nonzero(curves.has_label)
        is_flat = (curves.counted(labels.samples) > labels.samples)[task, label] & (curves.labels[task] > 1)
        feeds = (problem.task == task[:, None]) & ~is_flat[:, None]
        samples_per_nat = feeds * labels.share.T[label] * problem.samples_per_nat
        held = np.where(is_flat, 1, labels.samples[task, label] + 1e-9)

        # Each logarithm's argument is divided by its value at the current powers, to keep the solver near 1.
        part = cp.Variable(count, bounds=[0, cap])
        nats, log_level = cp.Variable(count), cp.Variable()
        per_received, per_interference = cp.Parameter(count), cp.Parameter(count)
        nats_now, per_sample, log_error_now = cp.Parameter(count), *(cp.Parameter(len(task)) for _ in range(2))
        received, interference = (
            cp.multiply(per_received, gain @ part + 1),
            cp.multiply(per_interference, cross @ part + 1),
        )
        samples = cp.multiply(per_sample, held + samples_per_nat @ nats)
        log_error = log_error_now - cp.multiply(problem.b[task], cp.log(samples))
        if problem.labels:
            log_error = cp.hstack([cp.log_sum_exp(log_error[task == each]) for each in range(len(problem.b))])
        if problem.floor.any():
            log_floor = np.log(np.maximum(problem.floor, 1e-12))
            log_error = log_floor + cp.logistic(log_error - log_floor)
        constraints = [
            cp.sum(part) == 1 if cap.min() == 1 else cp.sum(part) <= 1,  # with caps, spending it all can do harm
            nats <= nats_now + cp.log(received) - interference + 1,
            nats <= np.minimum(problem.most_uploads / problem.samples_per_nat, 100),
            log_error <= log_level,
        ]
        surrogate = cp.Problem(cp.Minimize(log_level), constraints)

        now = equal_powers(1.0, cap)
        for _ in range(self.iterations):
            per_received.value, per_interference.value = 1 / (gain @ now + 1), 1 / (cross @ now + 1)
            nats_now.value = np.log(per_interference.value / per_received.value)
            total = problem.label_samples(problem.uploads(now * problem.budget_mw)) + 1e-9
            heights = curves.heights(total)
            if not problem.labels:  # the paper's curve goes on rising below one sample
                heights = problem.scale[:, None] * total ** -problem.b[:, None]
            per_sample.value = np.where(is_flat, 1, 1 / total[task, label])
            log_error_now.value = np.log(heights[task, label] + 1e-300)
            _solve(surrogate)
            now = np.clip(part.value, 0, cap)
            now /= max(now.sum(), 1)
        return now * problem.budget_mw


def _solve(surrogate: cp.Problem) -> None:
    """Clarabel can stall on exponential cones when gains span many orders of magnitude. Shorter steps get through."""
    for step in (0.99, 0.8, 0.5):
        with warnings.catch_warnings(), contextlib.suppress(cp.SolverError):
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            last = {"accept_unknown": True} if step == 0.5 else {}  # cvxpy looks only at whether the key is there
            surrogate.solve(solver=cp.CLARABEL, max_step_fraction=step, **last)
            if surrogate.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
                return
    raise ArithmeticError("Clarabel could not solve the surrogate problem")
