import numpy as np

import netsim
from netsim.arrays import FloatArray
from netsim.solvers.alternation import alternate
from netsim.solvers.power import balance_sinr


class MaxMin(netsim.PowerAllocator):
    """Maximises the lowest rate, by balancing the SINRs."""

    reads_feedback = False

    def allocate(self, uplink: netsim.Uplink) -> FloatArray:
        return alternate(
            lambda gain, cap_mw: balance_sinr(gain, uplink.budget_mw, cap_mw),
            lambda power_mw: -np.min(uplink.rate_bps(power_mw), where=uplink.max_power_mw > 0, initial=1e300),
            uplink.expected_gain / uplink.noise_mw,
            uplink.paced_power_mw,
            uplink.reception,
        )
