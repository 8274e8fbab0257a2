import netsim
from netsim.arrays import FloatArray
from netsim.solvers.power import balance_sinr


class MaxMin(netsim.PowerAllocator):
    """Maximises the lowest rate, by balancing the SINRs."""

    def allocate(self, uplink: netsim.Uplink) -> FloatArray:
        return balance_sinr(uplink.gain / uplink.noise_mw, uplink.budget_mw, uplink.max_power_mw)
