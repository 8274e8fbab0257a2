import math

import netsim
from netsim.arrays import FloatArray
from netsim.solvers.alternation import alternate
from netsim.solvers.power import raise_sum_rate


class SumRate(netsim.PowerAllocator):
    """Maximises the sum rate with interference, on the gains to expect, from equal powers.

    It does so by difference-of-convex programming. That knows no `max_sinr_db`, and stalls among links that share a
    site. In those cases it takes an ascent that also tries other sets of senders.
    """

    reads_feedback = False

    def allocate(self, uplink: netsim.Uplink) -> FloatArray:
        def solve(gain: FloatArray, cap_mw: FloatArray) -> FloatArray:
            if math.isinf(uplink.max_sinr) and not _share_a_site(gain):
                return raise_sum_rate(gain, uplink.budget_mw, cap_mw)
            from netsim.solvers.capped import raise_capped_sum_rate  # only now, as compiling it takes seconds

            return raise_capped_sum_rate(gain, uplink.budget_mw, cap_mw, uplink.max_sinr)

        return alternate(
            solve,
            lambda power_mw: -uplink.rate_bps(power_mw).sum(),
            uplink.expected_gain / uplink.noise_mw,
            uplink.paced_power_mw,
            uplink.reception,
        )


def _share_a_site(gain: FloatArray) -> bool:
    """Whether some receiver hears another sender exactly as its own."""
    return bool((gain == gain.diagonal()[:, None]).sum() > len(gain))
