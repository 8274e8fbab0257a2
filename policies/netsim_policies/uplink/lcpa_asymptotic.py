from dataclasses import replace

import numpy as np

import netsim
from netsim.arrays import FloatArray
from netsim.solvers.learning import minimise_worst_error


class LcpaAsymptotic(netsim.PowerAllocator):
    """Wang et al.'s Proposition 1: the optimum for many antennas, where devices don't interfere."""

    needs_tasks = True
    reads_feedback = False

    def allocate(self, uplink: netsim.Uplink) -> FloatArray:
        problem = uplink.learning_problem()
        return minimise_worst_error(replace(problem, gain=np.diag(problem.gain.diagonal()), reception=None))
