import netsim
from netsim.arrays import FloatArray
from netsim.solvers.power import raise_sum_rate


class SumRate(netsim.PowerAllocator):
    """Maximises the sum rate with interference, by difference-of-convex programming from equal powers."""

    def allocate(self, uplink: netsim.Uplink) -> FloatArray:
        return raise_sum_rate(uplink.gain / uplink.noise_mw, uplink.budget_mw, uplink.max_power_mw)
