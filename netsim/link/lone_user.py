"""What the NR link gives a lone user, as a share of Shannon's mean rate on the same channel.

No formula covers stale reports, the outer loop and HARQ together, so the link is run. Taking the ratio to Shannon's
rate on the same slots cancels most of the sampling error.
"""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.link.blocks import Batch, add_part, choose_mcs, decode
from netsim.link.cqi import Cqi
from netsim.link.harq import ALL_BUSY, Harq
from netsim.link.nr import Codes
from netsim.link.shannon import shannon_bps
from netsim.runtime.jit import kernel

_SETTLING = 4  # one slot in so many is run first, for the outer loop
_GOLDEN = 0.6180339887498949  # whose multiples spread evenly


def ratios(
    codes: Codes,
    cqi: Cqi,
    prbs: IntArray,
    delay: int,
    sinr: FloatArray,
    true: FloatArray,
    reported: FloatArray,
    free: np.ndarray,
) -> FloatArray:
    """[mean SINR]: bits a slot over Shannon's bit/s/Hz, for the whole band. The last three are [slot, subband]."""
    harq = Harq(codes, delay)
    harq.reserve(len(sinr))
    harq.clear(np.arange(len(sinr)))
    bits = np.zeros(len(sinr))
    batch = Batch().resize(len(sinr) * len(prbs))
    _run(harq, cqi, batch, prbs, sinr, true, reported, free, np.empty(len(prbs)), bits)
    weight = (free * prbs / prbs.sum())[free]
    gain = true[free]
    return bits / np.array([shannon_bps(1.0, each * gain) @ weight for each in sinr])  # type: ignore[no-any-return]


@kernel
def _run(
    harq: Harq,
    cqi: Cqi,
    batch: Batch,
    prbs: IntArray,
    sinr: FloatArray,
    true: FloatArray,
    reported: FloatArray,
    free: np.ndarray,
    report: FloatArray,
    bits: FloatArray,
) -> None:
    """Each mean SINR is a user with a full buffer, who has all that is free. `bits` counts what arrives.

    `report` is scratch space, [subband].
    """
    settling = len(true) // _SETTLING
    for slot in range(settling + len(true)):
        row = slot - settling  # the last rows serve for settling too
        batch.blocks = len(sinr)
        batch.parts = 0
        for user in range(len(sinr)):
            harq.hear_feedback(user, slot)
            if harq.has_given_up(user, slot):
                harq.keep_only(user, harq.busy[user] & ~(1 << harq.next_process[user]))
            is_due = harq.next_due[user] <= slot
            harq.prepare(user, is_due, batch, user)
            batch.subbands[user] = batch.prbs[user] = 0
            batch.uniform[user] = row * _GOLDEN % 1
            for b in range(len(prbs)):
                report[b] = sinr[user] * reported[row, b]
            cqi.quantise(report)
            total_sinr = 0.0
            for b in range(len(prbs)):
                total_sinr += report[b]
            if is_due or (harq.busy[user] != ALL_BUSY and total_sinr >= harq.codes.least_sinr * len(prbs)):
                for b in range(len(prbs)):
                    if free[row, b]:
                        batch.true_sinr[batch.parts] = sinr[user] * true[row, b]
                        add_part(batch, user, prbs[b], report[b])
        choose_mcs(harq.codes, batch)
        decode(harq.codes, batch)
        for user in range(len(sinr)):
            if batch.subbands[user]:
                harq.conclude(user, slot, batch, user)
                if row >= 0 and not batch.failed[user]:
                    bits[user] += harq.codes.bits[batch.first_prbs[user], batch.mcs[user]]
