import netsim
from netsim.arrays import FloatArray


class EarliestDeadline(netsim.Scheduler):
    """Earliest deadline first, then most bits left: Guo and Yang's baseline."""

    @netsim.compiled
    def priority(self, slot: netsim.Slot) -> FloatArray:
        slots_left = (slot.deadline_s - slot.now_s) / slot.slot_s
        # Deadlines differ by whole slots, so a term below 1 only breaks ties.
        return 0.5 * slot.remaining_bits / float(slot.remaining_bits.max()) - slots_left
