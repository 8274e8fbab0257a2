import numpy as np

import netsim
from netsim.arrays import FloatArray
from netsim_policies.downlink.fairness import DelayAware, average_bps, weighted_wait


class ExpPf(DelayAware):
    """Proportional fairness, times a factor that grows exponentially as a user's wait passes the others' in its cell.

    The highest exp((a W - mean) / (1 + sqrt(mean))) × rate / average throughput, with a W as in `m-lwdf` and its mean
    over the cell ("Scheduling of Real/Non-real Time Services: Adaptive EXP/PF Algorithm", Rhee, Holtzman and Kim,
    2003). A full buffer has no delay, and the factor 1.
    """

    @netsim.compiled
    def priority(self, slot: netsim.Slot) -> FloatArray:
        average, order = average_bps(slot, self.forget, self.of_capacity), slot.memory[-1]
        total, count = np.zeros(slot.cell.max() + 1), np.zeros(slot.cell.max() + 1)
        for i in range(len(order)):
            order[i] = 0.0
            if slot.kind[i] != netsim.FULL_BUFFER:
                order[i] = weighted_wait(slot, i, self.violation)
                total[slot.cell[i]] += order[i]
                count[slot.cell[i]] += 1
        for i in range(len(order)):
            mean = total[slot.cell[i]] / count[slot.cell[i]] if slot.kind[i] != netsim.FULL_BUFFER else 0.0
            urgency = np.exp(min((order[i] - mean) / (1 + np.sqrt(mean)), 200.0))
            order[i] = urgency / average[i]
        for b in range(len(slot.out)):
            for i in range(len(order)):
                slot.out[b, i] = order[i] * slot.subband_rate_bps[b, i]
        return slot.out
