import netsim
from netsim.arrays import FloatArray
from netsim.solvers.learning import minimise_worst_error


class Lcpa(netsim.PowerAllocator):
    """Minimises the worst task's weighted error: the optimum of Wang et al.'s power problem.

    That is the global optimum of the block with one device a task, and a local search with several.
    """

    needs_tasks = True
    reads_feedback = False

    def allocate(self, uplink: netsim.Uplink) -> FloatArray:
        return minimise_worst_error(uplink.learning_problem())
