import netsim
from netsim.arrays import FloatArray


class RoundRobin(netsim.Scheduler):
    """Each cell serves the user who has waited longest for a slot."""

    memory = (0.0,)

    @netsim.compiled
    def priority(self, slot: netsim.Slot) -> FloatArray:
        waited: FloatArray = slot.memory[0]
        waited[:] = (waited + 1) * (slot.served_bps == 0)
        return waited
