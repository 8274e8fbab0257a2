import numpy as np

import netsim
from netsim.arrays import FloatArray


class ExpPf(netsim.Scheduler):
    """Proportional fairness, times a factor that grows exponentially as a user's wait passes the others' in its cell.

    The highest exp((a W - mean) / (1 + sqrt(mean))) × rate / average throughput, with a W as in `m-lwdf` and its mean
    over the cell ("Scheduling of Real/Non-real Time Services: Adaptive EXP/PF Algorithm", Rhee, Holtzman and Kim,
    2003). A full buffer has no delay, and the factor 1.
    """

    memory = (1.0,)

    def __init__(self, violation: float = 0.01, forget: float = 0.02) -> None:
        if not (0 < violation < 1 and 0 < forget < 1):
            raise ValueError("violation and forget should be between 0 and 1")
        self.violation, self.forget = violation, forget

    @netsim.compiled
    def priority(self, slot: netsim.Slot) -> FloatArray:
        average, order, weight = slot.memory[0], np.zeros(len(slot.user)), -np.log(self.violation)
        total, count = np.zeros(slot.cell.max() + 1), np.zeros(slot.cell.max() + 1)
        for i in range(len(order)):
            if slot.kind[i] != netsim.FULL_BUFFER:
                budget_s = max(slot.deadline_s[i] - slot.arrival_s[i], slot.slot_s)
                order[i] = weight * (slot.now_s + slot.slot_s - slot.arrival_s[i]) / budget_s
                total[slot.cell[i]] += order[i]
                count[slot.cell[i]] += 1
        for i in range(len(order)):
            average[i] += self.forget * (slot.served_bps[i] - average[i])
            mean = total[slot.cell[i]] / count[slot.cell[i]] if slot.kind[i] != netsim.FULL_BUFFER else 0.0
            urgency = np.exp(min((order[i] - mean) / (1 + np.sqrt(mean)), 200.0))
            order[i] = urgency / max(average[i], 1e-100)
        for b in range(len(slot.out)):
            for i in range(len(order)):
                slot.out[b, i] = order[i] * slot.subband_rate_bps[b, i]
        return slot.out
