import numpy as np

import netsim
from netsim.arrays import FloatArray


class MLwdf(netsim.Scheduler):
    """Modified largest weighted delay first: proportional fairness, weighted by the wait at the head of the queue.

    The highest a × wait × rate / average throughput, with a = -log(`violation`) / the delay budget ("Providing Quality
    of Service over a Shared Wireless Link", Andrews et al., 2001). The wait counts this slot.
    """

    memory = (1.0, 0.0)  # the average, and room for each user's factor

    def __init__(self, violation: float = 0.01, forget: float = 0.02) -> None:
        if not (0 < violation < 1 and 0 < forget < 1):
            raise ValueError("violation and forget should be between 0 and 1")
        self.violation, self.forget = violation, forget

    @netsim.compiled
    def priority(self, slot: netsim.Slot) -> FloatArray:
        average, factor, weight = slot.memory[0], slot.memory[1], -np.log(self.violation)
        for i in range(len(average)):
            average[i] += self.forget * (slot.served_bps[i] - average[i])
            wait = (slot.now_s + slot.slot_s - slot.arrival_s[i]) / max(
                slot.deadline_s[i] - slot.arrival_s[i], slot.slot_s
            )
            factor[i] = weight * wait / max(average[i], 1e-200)
        for b in range(len(slot.out)):
            for i in range(len(factor)):
                slot.out[b, i] = factor[i] * slot.subband_rate_bps[b, i]
        return slot.out
