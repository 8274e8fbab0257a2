import netsim
from netsim.arrays import FloatArray
from netsim.solvers.alternation import alternate
from netsim.solvers.power import raise_sum_rate


class SumRate(netsim.PowerAllocator):
    """Maximises the sum rate with interference, by difference-of-convex programming from equal powers."""

    reads_feedback = False

    def allocate(self, uplink: netsim.Uplink) -> FloatArray:
        return alternate(
            lambda gain, cap_mw: raise_sum_rate(gain, uplink.budget_mw, cap_mw),
            lambda power_mw: -uplink.rate_bps(power_mw).sum(),
            uplink.gain / uplink.noise_mw,
            uplink.paced_power_mw,
            uplink.reception,
        )
