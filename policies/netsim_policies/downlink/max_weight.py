import netsim
from netsim.arrays import FloatArray


class MaxWeight(netsim.Scheduler):
    """The highest queue length × rate, which keeps the queues stable whenever any rule can.

    "Dynamic Server Allocation to Parallel Queues with Randomly Varying Connectivity" (Tassiulas and Ephremides, 1993).
    """

    @netsim.compiled
    def priority(self, slot: netsim.Slot) -> FloatArray:
        for b in range(len(slot.out)):
            for i in range(len(slot.user)):
                slot.out[b, i] = slot.queued_bits[i] * slot.subband_rate_bps[b, i]
        return slot.out
