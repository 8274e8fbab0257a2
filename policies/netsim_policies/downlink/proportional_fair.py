import netsim
from netsim.arrays import FloatArray


class ProportionalFair(netsim.Scheduler):
    """Each subband goes to the highest ratio of its rate in this slot to the user's average throughput.

    The average is exponential: each slot counts for `forget` of it.
    """

    memory = (1.0,)  # the average

    def __init__(self, forget: float = 0.02) -> None:
        if not 0 < forget < 1:
            raise ValueError(f"forget should be between 0 and 1, not {forget}")
        self.forget = forget

    @netsim.compiled
    def priority(self, slot: netsim.Slot) -> FloatArray:
        # Loops, because each array expression would allocate in every slot.
        average = slot.memory[0]
        for i in range(len(average)):
            average[i] += self.forget * (slot.served_bps[i] - average[i])
        for b in range(len(slot.out)):
            for i in range(len(average)):  # a long outage takes the average to 0
                slot.out[b, i] = slot.subband_rate_bps[b, i] / max(average[i], 1e-200)
        return slot.out
