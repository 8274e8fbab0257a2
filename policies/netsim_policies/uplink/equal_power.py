import netsim
from netsim.arrays import FloatArray
from netsim.solvers.power import equal_powers


class EqualPower(netsim.PowerAllocator):
    """The same power for every device, up to its cap."""

    reads_feedback = False

    def allocate(self, uplink: netsim.Uplink) -> FloatArray:
        return equal_powers(uplink.budget_mw, uplink.paced_power_mw)
