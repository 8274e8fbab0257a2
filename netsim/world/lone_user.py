"""What the NR link gives a lone user, as a share of Shannon's mean rate on the same channel.

No formula covers stale reports, the outer loop and HARQ together. So short runs of the link are simulated once, over a
grid of SINRs and speeds. Taking the ratio to Shannon's rate on the same slots cancels most of the sampling error.
"""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.link import nr
from netsim.link.shannon import from_db, shannon_bps
from netsim.runtime.jit import jit

GRID_DB = np.arange(-24, 48.1, 1.5)
"""Mean SINRs, with the array gain, and less the receiver's loss."""
_SETTLING = 4  # one slot in so many is run first, for the outer loop


def ratios(
    codes: nr.Codes,
    prbs: IntArray,
    delay: int,
    snr: FloatArray,
    true: FloatArray,
    reported: FloatArray,
    free: FloatArray,
) -> FloatArray:
    """[SINR]: bits a slot over Shannon's bit/s/Hz, for the whole band. The gains and `free` are [slot, subband]."""
    weight, gain = (free * prbs / prbs.sum())[free > 0], true[free > 0]
    found: FloatArray = np.array(
        [
            _bits(codes, prbs, delay, each, true, reported, free) / (shannon_bps(1.0, each * gain) @ weight)
            for each in snr
        ]
    )
    return found


def grid(mean_gain: float, loss_db: float) -> FloatArray:
    return from_db(GRID_DB + loss_db) / mean_gain


@jit()
def _bits(
    codes: nr.Codes, prbs: IntArray, delay: int, snr: float, true: FloatArray, reported: FloatArray, free: FloatArray
) -> float:
    """Those that arrive in all these slots, with a full buffer."""
    slots, subbands = true.shape
    told, real, trust, bits, turn = np.empty(subbands), np.empty(subbands), 1.0, 0.0, 0
    # By slot, in a ring of HARQ's delay: what the outer loop will hear, and the block to send again.
    lessons, combined = np.ones(delay), np.zeros(delay)
    tries, mcs, size = np.zeros(delay, np.int64), np.zeros(delay, np.int64), np.zeros(delay, np.int64)
    for step in range(-(slots // _SETTLING), slots):
        turn = turn + 1 if turn + 1 < delay else 0
        trust, lessons[turn], count, width = nr.adjusted(trust, lessons[turn]), 1.0, 0, 0
        for b in range(subbands if tries[turn] or nr.in_reach(codes, reported[step], snr) else 0):
            if free[step, b]:
                told[count], real[count] = snr * reported[step, b], snr * true[step, b]
                count, width = count + 1, width + prbs[b]
        if not count:
            continue
        if not tries[turn]:
            mcs[turn], size[turn], combined[turn] = nr.choose_mcs(codes, told, count, width, trust), width, 0.0
        combined[turn] += nr.effective_sinr(real, count, codes.beta[mcs[turn]]) * width / size[turn]
        failed = nr.fails(codes, size[turn], mcs[turn], combined[turn], step * 0.6180339887498949 % 1)
        if not tries[turn]:
            lessons[turn] = nr.lesson(codes, mcs[turn], failed)
        tries[turn] = tries[turn] + 1 if failed and tries[turn] + 1 < codes.attempts else 0
        bits += 0.0 if failed or step < 0 else codes.bits[size[turn], mcs[turn]]
    return bits
