import netsim
from netsim.arrays import FloatArray
from netsim_policies.downlink.fairness import Fair, average_bps


class ProportionalFair(Fair):
    """Each subband goes to the highest ratio of its rate in this slot to the user's average throughput."""

    @netsim.compiled
    def priority(self, slot: netsim.Slot) -> FloatArray:
        # Loops, because each array expression would allocate in every slot.
        average = average_bps(slot, self.forget, self.of_capacity)
        for b in range(len(slot.out)):
            for i in range(len(average)):
                slot.out[b, i] = slot.subband_rate_bps[b, i] / average[i]
        return slot.out
