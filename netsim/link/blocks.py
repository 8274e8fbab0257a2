"""Choosing the MCS of many NR blocks at once, and deciding which of them fail.

Blocks differ in their number of subbands, so a loop over one block's would keep surprising the processor. Each step
here is one plain loop over all blocks, or over all their parts. A part is one subband of one block.
"""

import math

from netsim.arrays import FloatArray
from netsim.link.nr import MARGIN_STEPS, MARGINS, Codes, step_of
from netsim.link.shannon import log2_1p
from netsim.runtime.jit import inlined, kernel
from netsim.runtime.struct import Columns, FloatRow, IntRow

_LN_2 = math.log(2)
_DB_PER_OCTAVE = 10 * math.log10(2)
_FAST = {"contract", "nnan", "nsz"}


class Batch(Columns):
    blocks: int
    parts: int

    block: IntRow
    reported_sinr: FloatRow
    true_sinr: FloatRow
    """These three are [part], and the next are [block]."""

    subbands: IntRow
    prbs: IntRow
    """In this attempt."""
    is_new: IntRow
    olla_factor: FloatRow
    mcs: IntRow
    first_prbs: IntRow
    """A block keeps the MCS and the size of its first attempt."""
    combined_sinr: FloatRow
    """The sum of its attempts' effective SINRs."""
    uniform: FloatRow
    """A draw from 0 to 1. The block fails if this is less than its chance to."""
    failed: IntRow

    effective_sinr: FloatRow
    needs_eesm: IntRow
    listed_block: IntRow
    listed_part: IntRow
    beta: FloatRow
    per_beta: FloatRow
    exponential: FloatRow
    sum_of_exponentials: FloatRow
    mean_less_1: FloatRow
    above_least: FloatRow
    least_sinr: FloatRow
    sinr_db: FloatRow
    needed_db: FloatRow
    """Scratch space."""


@inlined
def add_part(batch: Batch, block: int, prbs: int, reported_sinr: float) -> None:
    batch.block[batch.parts] = block
    batch.reported_sinr[batch.parts] = reported_sinr
    batch.subbands[block] += 1
    batch.prbs[block] += prbs
    batch.parts += 1


@kernel
def choose_mcs(codes: Codes, batch: Batch) -> None:
    """For each new block: the highest that meets the target at OLLA's factor × its reported effective SINR, or else 0.

    The mean SINR is at least any β's effective SINR, and that is at least a lower MCS's. So it comes down from there.
    """
    _start_from_mean(batch, batch.reported_sinr)
    for k in range(batch.blocks):
        if batch.is_new[k]:
            batch.mcs[k] = _highest_mcs(codes, batch, k)
            batch.first_prbs[k] = batch.prbs[k]
        batch.needs_eesm[k] = batch.is_new[k] & (batch.subbands[k] > 1)
    blocks, parts = batch.blocks, batch.parts
    while blocks:
        blocks, parts = _eesm(codes, batch, batch.reported_sinr, blocks, parts)
        for k in batch.listed_block[:blocks]:
            highest = _highest_mcs(codes, batch, k)
            batch.needs_eesm[k] = highest < batch.mcs[k]
            batch.mcs[k] = min(highest, batch.mcs[k])


@kernel(fastmath=_FAST)
def decode(codes: Codes, batch: Batch) -> None:
    """Add this attempt to `combined_sinr`, and write whether any code block is lost."""
    _start_from_mean(batch, batch.true_sinr)
    for k in range(batch.blocks):
        batch.needs_eesm[k] = batch.subbands[k] > 1
    _eesm(codes, batch, batch.true_sinr, batch.blocks, batch.parts)
    for k in range(batch.blocks):
        batch.combined_sinr[k] += batch.effective_sinr[k] * batch.prbs[k] / max(batch.first_prbs[k], 1)
    for k in range(batch.blocks):
        batch.sinr_db[k] = _DB_PER_OCTAVE * log2_1p(batch.combined_sinr[k] - 1)
        batch.needed_db[k] = _DB_PER_OCTAVE * log2_1p(-batch.uniform[k])  # the least chance to arrive that will do
    for k in range(batch.blocks):
        prbs, mcs = batch.first_prbs[k], batch.mcs[k]
        margin = (batch.sinr_db[k] - codes.threshold_db[mcs]) / codes.width_db[prbs, mcs]
        at = min(max(margin + MARGINS, 0.0), 2.0 * MARGINS) * MARGIN_STEPS
        knot = int(at)
        arrives_db = codes.arrives_db[knot] + (at - knot) * (codes.arrives_db[knot + 1] - codes.arrives_db[knot])
        batch.failed[k] = codes.blocks[prbs, mcs] * arrives_db < batch.needed_db[k]


@inlined
def _highest_mcs(codes: Codes, batch: Batch, k: int) -> int:
    return int(codes.highest[batch.prbs[k], step_of(batch.effective_sinr[k] * batch.olla_factor[k])])


@kernel
def _start_from_mean(batch: Batch, sinr: FloatArray) -> None:
    """List everything, with the mean as each block's effective SINR."""
    for k in range(batch.blocks):
        batch.effective_sinr[k] = 0.0
        batch.listed_block[k] = k
    for part in range(batch.parts):
        batch.effective_sinr[batch.block[part]] += sinr[part]
        batch.listed_part[part] = part
    for k in range(batch.blocks):
        batch.effective_sinr[k] /= max(batch.subbands[k], 1)


@kernel(fastmath=_FAST)
def _eesm(codes: Codes, batch: Batch, sinr: FloatArray, listed_blocks: int, listed_parts: int) -> tuple[int, int]:
    """The effective SINR, -β ln(mean(exp(-SINR / β))), of the listed blocks that need it. Only they stay listed.

    The exponentials are taken from each block's least SINR, so that their sum can't underflow.
    """
    blocks = parts = 0
    for k in batch.listed_block[:listed_blocks]:
        batch.listed_block[blocks] = k
        blocks += batch.needs_eesm[k]
    if not blocks:
        return 0, 0
    for part in batch.listed_part[:listed_parts]:
        batch.listed_part[parts] = part
        parts += batch.needs_eesm[batch.block[part]]
    least = batch.least_sinr
    for k in batch.listed_block[:blocks]:
        batch.sum_of_exponentials[k] = 0.0
        batch.per_beta[k] = 1 / codes.beta[batch.mcs[k]]
        least[k] = batch.effective_sinr[k]
    for part in batch.listed_part[:parts]:
        least[batch.block[part]] = min(least[batch.block[part]], sinr[part])
    for n in range(parts):
        k = batch.block[batch.listed_part[n]]
        batch.exponential[n] = (least[k] - sinr[batch.listed_part[n]]) * batch.per_beta[k]
    for n in range(parts):
        batch.exponential[n] = fast_exp(batch.exponential[n])
    for n in range(parts):
        batch.sum_of_exponentials[batch.block[batch.listed_part[n]]] += batch.exponential[n]
    for n in range(blocks):
        k = batch.listed_block[n]
        batch.mean_less_1[n] = batch.sum_of_exponentials[k] / batch.subbands[k] - 1
        batch.beta[n] = codes.beta[batch.mcs[k]]
    for n in range(blocks):
        batch.above_least[n] = -batch.beta[n] * _LN_2 * log2_1p(batch.mean_less_1[n])
    for n in range(blocks):
        k = batch.listed_block[n]
        batch.effective_sinr[k] = least[k] + batch.above_least[n]
    return blocks, parts


@inlined(fastmath=_FAST)
def fast_exp(x: float) -> float:
    """Of a number up to 0, to 1e-9. Unlike the library's, a loop of these runs in vector instructions."""
    x = max(x * (1 / 256), -0.15)
    x = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24))))
    for _ in range(8):
        x *= x
    return x
