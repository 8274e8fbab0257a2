import netsim
from netsim.arrays import FloatArray
from netsim.solvers.power import water_fill


class WaterFilling(netsim.PowerAllocator):
    """Maximises the sum rate as if devices didn't interfere."""

    reads_feedback = False

    def allocate(self, uplink: netsim.Uplink) -> FloatArray:
        return water_fill(uplink.expected_gain.diagonal() / uplink.noise_mw, uplink.budget_mw, uplink.paced_power_mw)
