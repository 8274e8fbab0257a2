"""Quantised reports: the channel quality indicator (CQI) of 3GPP TS 38.214, 5.2.2.1.

A user reports the highest CQI whose block would fail at most one time in ten. The cell takes the SINR to be the least
that gives that CQI, and its outer loop makes up for what has been rounded away.
"""

import math

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.link.blocks import fast_exp
from netsim.link.nr import MCS, STEP_EDGES, block_sizes, error_curve, needed_sinr, prb_elements, step_of
from netsim.runtime.jit import inlined, kernel
from netsim.runtime.struct import Struct
from netsim.scenario.link import Link

_LOWEST = (2, 78 / 1024, 1.6)  # below every MCS, so it has the lowest one's β
CQI = {
    1: np.vstack([_LOWEST, MCS[1][[0, 2, 4, 6, 8, 11, 13, 15, 18, 20, 22, 24, 26, 28]]]),
    2: np.vstack([_LOWEST, MCS[2][1::2]]),
}
"""For each table, the CQIs from 1 to 15, in the columns of `MCS`."""
EXACT, WIDEBAND, SUBBAND = range(3)
_BLER = 0.1
_MOST_EXPONENT = 6.0  # one such term is more than there are subbands. `fast_exp` takes none above 0
_INSIDE = 1.001  # so that rounding can't take a believed SINR out of its step


class Cqi(Struct):
    """Level 0 is out of reach, and level c + 1 is CQI c. CQI 0 reaches down as far as users are served."""

    form: int
    least_sinr: FloatArray
    beta: FloatArray
    """[level]"""
    level: IntArray
    """[step of SINR]"""

    @classmethod
    def of(cls, link: Link, prbs: int, subbands: int, least_served_sinr: float) -> Cqi:
        form = ("exact", "wideband", "subband").index(link.cqi)
        symbol_bits, rate, beta = CQI[link.mcs_table].T
        elements = prb_elements(link) * (prbs // subbands if form == SUBBAND else prbs)
        _, blocks, block_bits = block_sizes(elements, symbol_bits, rate)
        threshold_db, width_db = error_curve(symbol_bits, rate, block_bits)
        needed = np.append(least_served_sinr, needed_sinr(threshold_db + link.loss_db, width_db, blocks, _BLER))
        ascending = np.minimum.accumulate(needed[::-1])[::-1]
        least_sinr = np.append(0.0, STEP_EDGES[STEP_EDGES[:-1].searchsorted(ascending)])
        level = least_sinr.searchsorted(STEP_EDGES, "right") - 1
        return cls(form=form, least_sinr=least_sinr, beta=np.append([np.nan, np.nan], beta), level=level)

    @inlined
    def quantise(self, sinr: FloatArray) -> None:
        """Replace the measured SINRs, [subband], by those that the cell believes."""
        if self.form == WIDEBAND:
            believed = _INSIDE * self.least_sinr[self._wideband_level(sinr)]
            for b in range(len(sinr)):
                sinr[b] = believed
        elif self.form == SUBBAND:
            for b in range(len(sinr)):
                sinr[b] = _INSIDE * self.least_sinr[self.level[step_of(sinr[b])]]

    @kernel(fastmath=True)
    def _wideband_level(self, sinr: FloatArray) -> int:
        """Each CQI has its own β. The mean is at least any effective SINR, so the search comes down from there."""
        total = 0.0
        for b in range(len(sinr)):
            total += sinr[b]
        level = int(self.level[step_of(total / len(sinr))])
        while level > 1:
            # EESM reaches s if the mean of exp((s - SINR) / β) is at most 1.
            least_sinr = self.least_sinr[level]
            per_beta = 1 / self.beta[level]
            total = 0.0
            for b in range(len(sinr)):
                total += fast_exp(min((least_sinr - sinr[b]) * per_beta - _MOST_EXPONENT, 0.0))
            if total <= len(sinr) * math.exp(-_MOST_EXPONENT):
                break
            level -= 1
        return level
