"""What the NR link gives a lone user, as a share of Shannon's mean rate on the same channel.

No formula covers stale reports, the outer loop and HARQ together. So short runs of the link are simulated once, over a
grid of SINRs and speeds. Taking the ratio to Shannon's rate on the same slots cancels most of the sampling error.
"""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.link import nr
from netsim.link.blocks import Batch, add_part, choose_mcs, decode
from netsim.link.shannon import from_db, shannon_bps
from netsim.runtime.jit import jit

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
    shannon = np.array([shannon_bps(1.0, each * gain) @ weight for each in snr])
    batch = Batch().resize(len(snr) * len(prbs))
    found: FloatArray = _bits(codes, batch, prbs, delay, snr, true, reported, reported.mean(axis=1), free) / shannon
    return found


def grid(mean_gain: float, loss_db: float, steady: bool) -> FloatArray:
    """Mean SINRs. Without fading to smooth them, each MCS makes a step in the rate."""
    return from_db(np.arange(-24, 48.01, 0.1 if steady else 1.0) + loss_db) / mean_gain


@jit()
def _bits(
    codes: nr.Codes,
    batch: Batch,
    prbs: IntArray,
    delay: int,
    snr: FloatArray,
    true: FloatArray,
    reported: FloatArray,
    mean_reported: FloatArray,
    free: FloatArray,
) -> FloatArray:
    """[SINR]: those that arrive in all these slots, with a full buffer."""
    (slots, subbands), points = true.shape, len(snr)
    # In rings of HARQ's delay, [slot, SINR]: what the outer loop will hear, and the block to send again.
    real, whole = np.zeros((2 * delay + 2, points)), np.zeros((3 * delay, points), np.int64)
    bits, trust = real[-1], real[-2]
    for k in range(points):
        trust[k] = 1.0
    for step in range(-(slots // _SETTLING), slots):
        turn, batch.blocks, batch.parts = step % delay, points, 0
        lesson, combined, tries = real[turn], real[delay + turn], whole[turn]
        mcs, size = whole[delay + turn], whole[2 * delay + turn]
        for k in range(points):
            trust[k], lesson[k], batch.width[k], batch.prbs[k] = nr.adjusted(trust[k], lesson[k]), 0.0, 0, 0
            batch.trust[k], batch.combined[k] = (0.0, combined[k]) if tries[k] else (trust[k], 0.0)
            batch.mcs[k], batch.size_prbs[k], batch.luck[k] = mcs[k], size[k], step * 0.6180339887498949 % 1
            for b in range(subbands if tries[k] or snr[k] * mean_reported[step] >= codes.reach else 0):
                if free[step, b]:
                    add_part(batch, k, prbs[b], snr[k] * reported[step, b])
                    batch.true[batch.parts - 1] = snr[k] * true[step, b]
        choose_mcs(codes, batch)
        decode(codes, batch)
        for k in range(points):
            if batch.width[k]:
                failed, mcs[k], size[k], combined[k] = (
                    batch.failed[k],
                    batch.mcs[k],
                    batch.size_prbs[k],
                    batch.combined[k],
                )
                lesson[k] = 0.0 if tries[k] else nr.lesson(codes, mcs[k], failed)
                tries[k] = tries[k] + 1 if failed and tries[k] + 1 < codes.attempts else 0
                bits[k] += 0.0 if failed or step < 0 else codes.bits[size[k], mcs[k]]
    return bits  # type: ignore[no-any-return]
