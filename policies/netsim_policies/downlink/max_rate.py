import netsim
from netsim.arrays import FloatArray


class MaxRate(netsim.Scheduler):
    """Each cell serves the user with the highest rate in this slot."""

    @netsim.compiled
    def priority(self, slot: netsim.Slot) -> FloatArray:
        return slot.rate_bps
