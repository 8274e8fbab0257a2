import netsim
from netsim.arrays import FloatArray


class ProportionalFair(netsim.Scheduler):
    """Each cell serves the highest ratio of this slot's rate to the user's average throughput.

    The average is exponential: each slot counts for `forget` of it.
    """

    memory = (1.0, 0.0)  # the average, and room for the ratio

    def __init__(self, forget: float = 0.02) -> None:
        if not 0 < forget < 1:
            raise ValueError(f"forget should be between 0 and 1, not {forget}")
        self.forget = forget

    @netsim.compiled
    def priority(self, slot: netsim.Slot) -> FloatArray:
        # A loop, because each array expression would allocate in every slot.
        average = slot.memory[0]
        ratio: FloatArray = slot.memory[1]
        for i in range(len(ratio)):
            average[i] += self.forget * (slot.served_bps[i] - average[i])
            ratio[i] = slot.rate_bps[i] / max(average[i], 1e-200)  # a long outage takes the average to 0
        return ratio
