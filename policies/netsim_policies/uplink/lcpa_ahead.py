from collections import deque
from dataclasses import replace

import numpy as np

import netsim
from netsim.arrays import FloatArray
from netsim.solvers.ahead import Block, Lookahead


class LcpaAhead(netsim.PowerAllocator):
    """Minimises the worst task's weighted error at the end of many blocks, with devices taking turns where that pays.

    It sees nothing of the future: the channels so far stand in for those to come. Its last block is `lcpa`'s.
    """

    needs_tasks = True
    reads_feedback = False

    def __init__(self) -> None:
        self.lookahead: Lookahead | None = None
        self.coherent_until_s = 0.0
        self.gains: deque[FloatArray] = deque(maxlen=16)

    def allocate(self, uplink: netsim.Uplink) -> FloatArray:
        problem = uplink.learning_problem()
        if (known := uplink.coherent_s / uplink.duration_s) < 1:  # the rest of the block is like the earlier ones
            self.gains.append(problem.gain)
            problem = replace(problem, gain=known * problem.gain + (1 - known) * np.mean(self.gains, 0), reception=None)
        block = Block(
            problem,
            uplink.max_power_mw,
            uplink.energy_left_mj,
            uplink.duration_s,
            known_s=max(uplink.coherent_s, uplink.duration_s),
            left_s=uplink.left_s,
            fresh=uplink.now_s > self.coherent_until_s - 1e-7,
        )
        self.coherent_until_s = uplink.now_s + uplink.coherent_s
        self.lookahead = self.lookahead or Lookahead(len(uplink.task))
        return self.lookahead.powers(block)
