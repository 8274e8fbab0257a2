import netsim
from netsim.arrays import FloatArray


class MaxRate(netsim.Scheduler):
    """Each cell gives each subband to the user with the highest rate on it in this slot."""

    @netsim.compiled
    def priority(self, slot: netsim.Slot) -> FloatArray:
        return slot.subband_rate_bps
