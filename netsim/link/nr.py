"""The NR link's tables and formulas: modulation and coding, block sizes and error curves.

The tables and the block size are those of 3GPP TS 38.214, 5.1.3. EESM's β are 5G-LENA's (CTTC). The error curves are
our own fit to the tables of Sionna 2.2. docs/nr-model.md has the equations.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtri

from netsim.arrays import FloatArray, IntArray
from netsim.link.shannon import from_db
from netsim.runtime.jit import inlined
from netsim.runtime.struct import FloatMatrix, IntMatrix, Struct
from netsim.scenario.link import Link

# fmt: off
# For each number of bits a symbol: the code rates × 1024, and their β.
_QPSK = {120: 1.6, 157: 1.61, 193: 1.63, 251: 1.65, 308: 1.67, 379: 1.7, 449: 1.73, 526: 1.76, 602: 1.79, 679: 1.82}
_QAM16 = {340: 3.97, 378: 4.27, 434: 4.71, 490: 5.16, 553: 5.66, 616: 6.16, 658: 6.5}
_QAM64 = {438: 9.95, 466: 10.97, 517: 12.92, 567: 14.96, 616: 17.06, 666: 19.33, 719: 21.85, 772: 24.51, 822: 27.14,
          873: 29.94, 910: 32.05, 948: 34.28}
_QAM256 = {682.5: 56.48, 711: 65.0, 754: 78.58, 797: 92.48, 841: 106.27, 885: 118.74, 916.5: 126.36, 948: 132.54}
_SMALL_BLOCKS = 8 * np.array([
    *range(3, 25), *range(26, 49, 2), *range(51, 73, 3), *range(76, 97, 4), 101, 106, 111, 116, 123, 129, 133, 141,
    145, 149, 153, 157, 161, 165, 169, 177, 185, 193, 201, 209, 217, 225, 233, 241, 253, 261, 269, 277, 285, 301, 309,
    317, 325, 333, 341, 349, 357, 372, 388, 405, 421, 437, 453, 469, 478,
])
# fmt: on
_ALL = np.array(
    [
        (bits, rate / 1024, beta)
        for bits, rates in ((2, _QPSK), (4, _QAM16), (6, _QAM64), (8, _QAM256))
        for rate, beta in rates.items()
    ]
)
MCS = {1: _ALL[:29], 2: _ALL[np.r_[0:10:2, 11:17, 18:27, 29:37]]}
"""For each table, [MCS, 3]: the bits a symbol, the code rate, and β."""
_DB = 10 / math.log(10)
# A float's exponent and its first five mantissa bits number the steps of SINR, of about 0.1 dB, from 2^-20 up to 2^20.
_SHIFT = 47
_FIRST_STEP = (1023 - 20) << 5
_STEPS = 40 << 5
STEP_EDGES = ((_FIRST_STEP + np.arange(_STEPS)) << _SHIFT).view(float)
"""[step]: the least SINR in it."""
MARGINS = 8
MARGIN_STEPS = 32


def prb_elements(link: Link) -> int:
    """The resource elements of a PRB that carry data."""
    return min(156, round(12 * link.data_symbols))


def block_sizes(elements: ArrayLike, symbol_bits: ArrayLike, rate: ArrayLike) -> tuple[IntArray, IntArray, IntArray]:
    """A transport block's bits, its number of code blocks, and the bits of each, on so many resource elements."""
    n = np.multiply(elements, rate) * symbol_bits
    step = 2 ** np.maximum(3, np.floor(np.log2(np.maximum(n, 1))) - 6)
    small = _SMALL_BLOCKS[_SMALL_BLOCKS.searchsorted(np.minimum(step * np.floor(n / step), 3824))]
    step = 2 ** (np.floor(np.log2(np.maximum(n - 24, 1))) - 5)
    checked = np.maximum(3840, step * np.floor((n - 24) / step + 0.5)) + 24
    blocks = np.where(np.less_equal(rate, 0.25), np.ceil(checked / 3816), np.ceil(checked / 8424))
    blocks = np.where((n <= 3824) | (np.greater(rate, 0.25) & (checked <= 8448)), 1, blocks).astype(np.int64)
    size = np.where(n <= 3824, small, 8 * blocks * np.ceil(checked / (8 * blocks)) - 24).astype(np.int64)
    return size, blocks, np.where(n <= 3824, size + 16, (size + 24) // blocks + 24 * (blocks > 1))


def error_curve(symbol_bits: FloatArray, rate: FloatArray, block_bits: IntArray) -> tuple[FloatArray, FloatArray]:
    """A code block fails with the probability Q((SINR in dB - threshold) / width). These are the two, in dB."""
    efficiency = symbol_bits * rate
    snr = 2**efficiency - 1
    threshold_db = 10 * np.log10(snr) + 0.656 + 0.181 * symbol_bits + 0.171 * (rate - 0.5) + 0.606 * (rate - 0.5) ** 2
    return threshold_db, 1.15 * _DB * np.sqrt((1 - (1 + snr) ** -2) * efficiency / block_bits) * (1 + snr) / snr


def needed_sinr(threshold_db: FloatArray, width_db: FloatArray, blocks: IntArray, target: float) -> FloatArray:
    """The effective SINR at which transport blocks of so many code blocks fail at the target rate."""
    return from_db(threshold_db - width_db * ndtri(1 - (1 - target) ** (1 / blocks)))


class Codes(Struct):
    """One carrier's transport blocks, worked out for every number of PRBs and every MCS."""

    beta: FloatArray
    threshold_db: FloatArray
    """[MCS]"""
    bits: FloatMatrix
    blocks: IntMatrix
    width_db: FloatMatrix
    """[PRBs, MCS]"""
    highest: IntMatrix
    """[PRBs, step of SINR]: the highest MCS that meets the target, or else 0."""
    arrives_db: FloatArray
    """10 log10 of the chance that a code block arrives, by its SINR's margin, from -MARGINS to MARGINS widths."""
    prb_bits: FloatArray
    """[step of SINR]: what a PRB of a lone subband carries. Below the lowest MCS it falls as repetition would."""
    least_sinr: float
    """The least mean SINR in a report at which a user is served: half of what all attempts together would need.

    It doesn't depend on the outer loop, which can't recover without blocks.
    """
    success: float
    """The share of first attempts that are meant to arrive."""
    ack_step: float
    nack_step: float
    """The outer loop's, as factors."""
    attempts: int

    @classmethod
    def of(cls, link: Link, prbs: int, subbands: int, harq_delay: int) -> Codes:
        target = link.bler_target
        # All blocks of one delay can fail before the cell hears of any, so a large step would overshoot.
        step_db = min(2 / harq_delay, 0.5) if link.outer_step_db is None else link.outer_step_db
        symbol_bits, rate, beta = MCS[link.mcs_table].T.copy()
        elements = prb_elements(link)
        bits, blocks, block_bits = block_sizes(elements * np.arange(prbs + 1)[:, None], symbol_bits, rate)
        threshold_db, width_db = error_curve(symbol_bits, rate, block_bits)
        needed = needed_sinr(threshold_db + link.loss_db, width_db, blocks, target)
        ascending = np.minimum.accumulate(needed[:, ::-1], axis=1)[:, ::-1]
        highest = np.array([each[1:].searchsorted(STEP_EDGES, "right") for each in ascending])
        lone = prbs // subbands
        prb_bits = (elements * symbol_bits * rate)[highest[lone]] * np.minimum(STEP_EDGES / needed[lone, 0], 1)
        return cls(
            beta=beta,
            threshold_db=threshold_db + link.loss_db,
            bits=bits.astype(float),
            blocks=blocks,
            width_db=width_db,
            highest=highest,
            arrives_db=_DB * log_ndtr(np.arange(2 * MARGINS * MARGIN_STEPS + 2) / MARGIN_STEPS - MARGINS),
            prb_bits=prb_bits,
            least_sinr=needed[prbs, 0] / link.harq_attempts / 2,
            success=1 - target,
            ack_step=from_db(step_db * target / (1 - target)),
            nack_step=from_db(-step_db),
            attempts=link.harq_attempts,
        )


@inlined(fastmath={"nnan", "nsz"})
def step_of(sinr: float) -> int:
    bits = np.float64(min(max(sinr, 2.0**-20), 2.0**20 - 1)).view(np.int64)
    return int((bits >> _SHIFT) - _FIRST_STEP)
