import numpy as np

import netsim
from netsim.arrays import FloatArray


class EarliestDeadline(netsim.Scheduler):
    """Earliest deadline first, then most bits left: Guo and Yang's baseline."""

    @netsim.compiled
    def priority(self, slot: netsim.Slot) -> FloatArray:
        # A video's buffer can run out inside a slot. In whole slots, a term below 1 only breaks ties.
        slots_left = np.floor((slot.deadline_s - slot.now_s) / slot.slot_s + 1e-6)
        return 0.5 * slot.remaining_bits / float(slot.remaining_bits.max()) - slots_left
