"""Choosing the MCS of many NR blocks at once, and deciding which of them fail.

Blocks differ in their number of subbands, so a loop over one block's would keep surprising the processor. Each step
here is one plain loop over all blocks, or over all their parts. A part is one subband of one block.
"""

import math

import numpy as np

from netsim.arrays import FloatArray
from netsim.link.nr import MARGIN_STEPS, MARGINS, Codes, step_of
from netsim.link.shannon import to_rates
from netsim.runtime.jit import jit
from netsim.runtime.struct import Columns, FloatRow, IntRow

_LN_2 = math.log(2)
_DB_PER_OCTAVE = 10 * math.log10(2)


class Batch(Columns):
    blocks: int
    parts: int
    block: IntRow
    reported: FloatRow
    true: FloatRow
    """[part]: its block, and its SINRs."""
    width: IntRow
    prbs: IntRow
    """[block]: its parts and their PRBs, in this attempt."""
    trust: FloatRow
    """The outer loop's factor on the report. 0 for a block that has its MCS already."""
    mcs: IntRow
    size_prbs: IntRow
    """Those of its first attempt."""
    combined: FloatRow
    """The sum of its attempts' effective SINRs."""
    luck: FloatRow
    """Uniform from 0 to 1. It fails if this is less than its chance to."""
    failed: IntRow
    effective: FloatRow
    is_open: IntRow
    open_block: IntRow
    open_part: IntRow
    total: FloatRow
    term: FloatRow
    factor: FloatRow
    """Scratch space."""


@jit(_nrt=False, forceinline=True)
def add_part(batch: Batch, block: int, prbs: int, reported: float) -> None:
    batch.block[np.uint64(batch.parts)], batch.reported[np.uint64(batch.parts)] = block, reported
    batch.width[np.uint64(block)] += 1
    batch.prbs[np.uint64(block)] += prbs
    batch.parts += 1


@jit(_nrt=False)
def choose_mcs(codes: Codes, batch: Batch) -> None:
    """The highest that meets the target at `trust` × the reported effective SINR, or else the lowest.

    The mean SINR is at least any β's effective SINR, and that is at least a lower MCS's. So it comes down from there.
    """
    mcs, effective, trust, prbs, is_open = batch.mcs, batch.effective, batch.trust, batch.prbs, batch.is_open
    highest, open_block, width, size_prbs = codes.highest, batch.open_block, batch.width, batch.size_prbs
    _start(batch, batch.reported)
    for k in range(batch.blocks):
        is_new, first = trust[k] > 0, highest[np.uint64(prbs[k]), step_of(effective[k] * trust[k])]
        mcs[k], size_prbs[k] = first if is_new else mcs[k], prbs[k] if is_new else size_prbs[k]
        is_open[k] = is_new & (width[k] > 1)
    blocks, parts = batch.blocks, batch.parts
    while blocks:
        blocks, parts = _eesm(codes, batch, batch.reported, blocks, parts)
        for j in range(blocks):
            own = np.uint64(open_block[j])
            found = highest[np.uint64(prbs[own]), step_of(effective[own] * trust[own])]
            is_open[own], mcs[own] = found < mcs[own], min(found, mcs[own])


@jit(_nrt=False, fastmath={"contract", "nnan", "nsz"})
def decode(codes: Codes, batch: Batch) -> None:
    """Add this attempt to `combined`, and write whether any code block is lost."""
    mcs, size, combined, effective, luck = batch.mcs, batch.size_prbs, batch.combined, batch.effective, batch.luck
    blocks, width, prbs = batch.blocks, batch.width, batch.prbs
    sinr_db, factor, is_open = batch.term, batch.factor, batch.is_open
    _start(batch, batch.true)
    for k in range(blocks):
        is_open[k] = width[k] > 1
    _eesm(codes, batch, batch.true, blocks, batch.parts)
    for k in range(blocks):
        combined[k] += effective[k] * prbs[k] / max(size[k], 1)
        sinr_db[k], luck[k], factor[k] = combined[k] - 1, -luck[k], _DB_PER_OCTAVE
    to_rates(sinr_db[:blocks], factor)
    to_rates(luck[:blocks], factor)
    threshold_db, width_db, pieces = codes.threshold_db, codes.width_db, codes.blocks
    arrives_db, failed = codes.arrives_db, batch.failed
    for k in range(blocks):
        n, m = np.uint64(size[k]), np.uint64(mcs[k])
        at = min(max((sinr_db[k] - threshold_db[m]) / width_db[n, m] + MARGINS, 0.0), 2.0 * MARGINS) * MARGIN_STEPS
        knot = np.uint64(np.int64(at))
        chance_db = arrives_db[knot] + (at - np.int64(at)) * (arrives_db[knot + np.uint64(1)] - arrives_db[knot])
        failed[k] = luck[k] > pieces[n, m] * chance_db


@jit(_nrt=False)
def _start(batch: Batch, sinr: FloatArray) -> None:
    """With everything listed, and the mean as each block's effective SINR."""
    effective, block, width = batch.effective, batch.block, batch.width
    open_block, open_part = batch.open_block, batch.open_part
    for k in range(batch.blocks):
        effective[k], open_block[k] = 0.0, k
    for e in range(batch.parts):
        effective[np.uint64(block[e])] += sinr[e]
        open_part[e] = e
    for k in range(batch.blocks):
        effective[k] /= max(width[k], 1)


@jit(_nrt=False, fastmath={"contract", "nnan", "nsz"})
def _eesm(codes: Codes, batch: Batch, sinr: FloatArray, listed_blocks: int, listed_parts: int) -> tuple[int, int]:
    """The effective SINR, -β ln(mean(exp(-SINR / β))), of the listed blocks that are open. Only they stay listed."""
    block, is_open, open_block, open_part = batch.block, batch.is_open, batch.open_block, batch.open_part
    least, total, term = batch.effective, batch.total, batch.term
    factor, mcs, beta = batch.factor, batch.mcs, codes.beta
    blocks = parts = 0
    for j in range(listed_blocks):
        open_block[np.uint64(blocks)] = open_block[j]
        blocks += is_open[np.uint64(open_block[j])]
    for j in range(listed_parts if blocks else 0):
        open_part[np.uint64(parts)] = open_part[j]
        parts += is_open[np.uint64(block[np.uint64(open_part[j])])]
    for j in range(blocks):
        k = np.uint64(open_block[j])
        total[k], factor[k] = 0.0, 1 / (256 * beta[np.uint64(mcs[k])])
    for j in range(parts):  # The sum is taken from the least SINR, so that it can't underflow.
        e = np.uint64(open_part[j])
        k = np.uint64(block[e])
        least[k] = min(least[k], sinr[e])
    for j in range(parts):
        e = np.uint64(open_part[j])
        k = np.uint64(block[e])
        term[j] = (least[k] - sinr[e]) * factor[k]
    for j in range(parts):  # exp(256 x) to 1e-9, in vector instructions
        x = max(term[j], -0.15)
        x = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24))))
        for _ in range(8):
            x *= x
        term[j] = x
    for j in range(parts):
        total[np.uint64(block[np.uint64(open_part[j])])] += term[j]
    width = batch.width
    for j in range(blocks):
        k = np.uint64(open_block[j])
        term[j], factor[j] = total[k] / width[k] - 1, beta[np.uint64(mcs[k])] * _LN_2
    to_rates(term[:blocks], factor)
    for j in range(blocks):
        least[np.uint64(open_block[j])] -= term[j]
    return blocks, parts
