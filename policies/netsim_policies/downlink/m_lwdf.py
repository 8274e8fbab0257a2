import netsim
from netsim.arrays import FloatArray
from netsim_policies.downlink.fairness import DelayAware, average_bps, weighted_wait


class MLwdf(DelayAware):
    """Modified largest weighted delay first: proportional fairness, weighted by the wait at the head of the queue.

    The highest a × wait × rate / average throughput, with a = -log(`violation`) / the delay budget ("Providing Quality
    of Service over a Shared Wireless Link", Andrews et al., 2001). The wait counts this slot.
    """

    @netsim.compiled
    def priority(self, slot: netsim.Slot) -> FloatArray:
        average, factor = average_bps(slot, self.forget, self.of_capacity), slot.memory[-1]
        for i in range(len(factor)):
            factor[i] = weighted_wait(slot, i, self.violation) / average[i]
        for b in range(len(slot.out)):
            for i in range(len(factor)):
                slot.out[b, i] = factor[i] * slot.subband_rate_bps[b, i]
        return slot.out
