import netsim
from netsim.arrays import FloatArray


class Srpt(netsim.Scheduler):
    """Shortest remaining processing time: the head of a queue that would be through soonest at this slot's rate.

    At constant rates it has the least mean completion time ("A Proof of the Optimality of the Shortest Remaining
    Processing Time Discipline", Schrage, 1968).
    """

    @netsim.compiled
    def priority(self, slot: netsim.Slot) -> FloatArray:
        return slot.rate_bps / slot.remaining_bits
