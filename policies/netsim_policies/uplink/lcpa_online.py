from dataclasses import replace

import numpy as np

import netsim
from netsim.arrays import FloatArray
from netsim.solvers.learning import minimise_worst_error
from netsim.solvers.margins import margins
from netsim.solvers.turns import steady_or_turn


class LcpaOnline(netsim.PowerAllocator):
    """`lcpa` on the curves that it learns from `uplink.feedback`, with the stated ones as its prior.

    While it is unsure, it keeps the tasks whose samples are cheap a little ahead. Without feedback it is `lcpa`.
    """

    needs_tasks = True

    def __init__(self, caution: float = 1.0) -> None:
        if not 0 <= caution <= 10:
            raise ValueError(f"caution should be from 0 to 10, not {caution}")
        self.caution = caution

    def allocate(self, uplink: netsim.Uplink) -> FloatArray:
        if not uplink.tasks[0].measured:
            return minimise_worst_error(uplink.learning_problem())
        posteriors = [task.posterior() for task in uplink.tasks]
        tasks = [task.with_curve(each.curve) for task, each in zip(uplink.tasks, posteriors, strict=True)]
        # It plans for as long as it knows the channels.
        known = replace(uplink, tasks=tuple(tasks), duration_s=max(uplink.coherent_s, uplink.duration_s))
        problem = known.learning_problem()
        planned = problem.label_samples(problem.uploads(minimise_worst_error(problem)))
        doubt = np.array([each.doubt(samples) for each, samples in zip(posteriors, planned, strict=True)])
        factors = margins(problem, planned, doubt) ** self.caution
        tasks = [replace(task, weight=task.weight * factor) for task, factor in zip(tasks, factors, strict=True)]
        block, whole = (replace(each, tasks=tuple(tasks)).learning_problem() for each in (uplink, known))
        return steady_or_turn(block, whole, known.duration_s / uplink.duration_s)
