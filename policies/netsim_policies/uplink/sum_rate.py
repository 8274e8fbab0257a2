import math
from collections.abc import Callable
from functools import partial

import netsim
from netsim.arrays import FloatArray
from netsim.link.aging import Aged
from netsim.solvers.alternation import alternate
from netsim.solvers.fade_margin import with_fade_margin
from netsim.solvers.power import raise_sum_rate
from netsim.solvers.untimed import untimed


class SumRate(netsim.PowerAllocator):
    """Maximises the sum rate with interference, on the gains to expect, from equal powers.

    It does so by difference-of-convex programming. That knows no `max_sinr_db`, and stalls among links that share a
    site. In those cases it takes an ascent that also tries other sets of senders, and adds a margin for fades.
    """

    reads_feedback = False

    def allocate(self, uplink: netsim.Uplink) -> FloatArray:
        gain = uplink.expected_gain / uplink.noise_mw
        reception = uplink.reception

        def cost(power_mw: FloatArray) -> float:
            return -float(uplink.rate_bps(power_mw).sum())

        def by(method: Callable[[FloatArray, float, FloatArray], FloatArray]) -> FloatArray:
            def solve(gain: FloatArray, cap_mw: FloatArray) -> FloatArray:
                return method(gain, uplink.budget_mw, cap_mw)

            return alternate(solve, cost, gain, uplink.paced_power_mw, reception)

        if math.isinf(uplink.max_sinr) and not _share_a_site(gain):
            return by(raise_sum_rate)
        with untimed():
            from netsim.solvers.capped import raise_capped_sum_rate  # only now, as compiling it takes seconds

        power_mw = by(partial(raise_capped_sum_rate, max_sinr=uplink.max_sinr))
        if reception.adapts:  # the ascent leaves faint senders on, whom zero forcing then has to null
            power_mw = min(power_mw, by(raise_sum_rate), key=cost)
            gain = reception.gain(power_mw) / uplink.noise_mw
        if not isinstance(reception, Aged):
            return power_mw
        limits = uplink.budget_mw, uplink.paced_power_mw, uplink.max_sinr
        return with_fade_margin(power_mw, gain, reception.own_variance, *limits)


def _share_a_site(gain: FloatArray) -> bool:
    """Whether some receiver hears another sender exactly as its own."""
    return bool((gain == gain.diagonal()[:, None]).sum() > len(gain))
