"""The NR link of docs/nr-model.md: block sizes, MCS, errors, HARQ and the outer loop. SINRs are linear."""

import math
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist, fmean

from textbook.draws import CQI_TABLES, MCS_TABLES, SMALL_BLOCKS

HARQ_PROCESSES = 16
OFFSET_LIMITS_DB = -20, 10 * math.log10(4)


class TooCloseToCall(Exception):
    """The engine's rounding may decide this trial the other way, so it is no use for a comparison."""


def transport_block(elements, symbol_bits, rate):
    """Its bits, its code blocks, and the bits of each (TS 38.214, 5.1.3.2)."""
    n = elements * rate * symbol_bits
    if n <= 3824:
        step = 2 ** max(3, math.floor(math.log2(n)) - 6)
        bits = min(each for each in SMALL_BLOCKS if each >= step * (n // step))
        return bits, 1, bits + 16
    step = 2 ** (math.floor(math.log2(n - 24)) - 5)
    n = max(3840, step * math.floor((n - 24) / step + 0.5))
    blocks = math.ceil((n + 24) / 3816) if rate <= 1 / 4 else math.ceil((n + 24) / 8424) if n > 8424 else 1
    bits = 8 * blocks * math.ceil((n + 24) / (8 * blocks)) - 24
    return bits, blocks, (bits + 24) / blocks + (24 if blocks > 1 else 0)


def eesm(sinrs, beta):
    least = min(sinrs)  # taken out, so that the exponentials can't all be 0
    return least - beta * math.log(sum(math.exp((least - each) / beta) for each in sinrs) / len(sinrs))


def in_steps(sinr):
    """Rounded down to one of 32 even steps in its octave, which are about 0.1 dB apart."""
    mantissa, exponent = math.frexp(max(sinr, 2**-20))
    return math.ldexp(math.floor(mantissa * 64) / 64, exponent)


class Format:
    """A transport block of one MCS on so many PRBs."""

    def __init__(self, link, prbs, mcs, tables=MCS_TABLES, target=None):
        self.prbs, self.mcs = prbs, mcs
        qm, r, self.beta = tables[link.mcs_table][mcs]
        elements = min(156, round(12 * link.data_symbols))
        self.prb_bits = elements * qm * r
        self.bits, self.code_blocks, k = transport_block(elements * prbs, qm, r)
        e = qm * r
        s = 2**e - 1
        threshold_db = 10 * math.log10(s) + 0.656 + 0.181 * qm + 0.171 * (r - 0.5) + 0.606 * (r - 0.5) ** 2
        width_db = 1.15 * 10 / math.log(10) * math.sqrt((1 - (1 + s) ** -2) * e / k) * (1 + s) / s
        self.curve_db = NormalDist(threshold_db + link.loss_db, width_db)
        self.needed_sinr = 10 ** (
            self.curve_db.inv_cdf((1 - (target or link.bler_target)) ** (1 / self.code_blocks)) / 10
        )

    def fails(self, sinr, uniform):
        arrives = self.curve_db.cdf(10 * math.log10(sinr)) ** self.code_blocks
        if abs(1 - arrives - uniform) < 1e-3 * arrives * (1 - arrives):  # the engine reads the curve from a table
            raise TooCloseToCall
        return uniform < 1 - arrives


@cache
def formats(link, prbs):
    return [Format(link, prbs, mcs) for mcs in range(len(MCS_TABLES[link.mcs_table]))]


def choose_format(link, prbs, reported, offset_db):
    """The highest MCS that meets the target at the reported effective SINR and the outer loop's offset."""
    for each in reversed(formats(link, prbs)):
        if in_steps(eesm(reported, each.beta) * 10 ** (offset_db / 10)) >= each.needed_sinr:
            break
    return each


@cache
def believed_prb_bits(link, prbs, sinr):
    """What a PRB of a lone subband carries. Below the lowest MCS, that falls in proportion to the SINR."""
    chosen = choose_format(link, prbs, [sinr], 0)
    return chosen.prb_bits * min(sinr / chosen.needed_sinr, 1)


def least_served_sinr(link, prbs):
    return formats(link, prbs)[0].needed_sinr / link.harq_attempts / 2


@cache
def cqi_formats(link, prbs):
    return [Format(link, prbs, index, CQI_TABLES, 0.1) for index in range(15)]


def believed_sinr(link, prbs, sinrs, least_served):
    """The least that gives the CQI which these SINRs do, on so many PRBs."""
    levels = [(least_served, math.inf), *((each.needed_sinr, each.beta) for each in cqi_formats(link, prbs))]
    for needed, beta in reversed(levels):
        if in_steps(fmean(sinrs) if beta == math.inf else eesm(sinrs, beta)) >= needed:
            mantissa, exponent = math.frexp(needed)
            return 1.001 * math.ldexp(math.ceil(mantissa * 64) / 64, exponent)
    return 0.0


def reported(link, prbs, sinrs, power):
    """[subband]: what a cell makes of a report. `prbs` and its `power` are for each subband too."""
    least_served = least_served_sinr(link, sum(prbs))
    if link.cqi == "subband":
        return [believed_sinr(link, min(prbs), [each], least_served) for each in sinrs]
    if link.cqi == "exact" or not any(power):
        return sinrs
    shape = [each / fmean(power) for each in power]
    at_mean_power = [sinr / each for sinr, each in zip(sinrs, shape, strict=True) if each]
    return [each * believed_sinr(link, sum(prbs), at_mean_power, least_served) for each in shape]


@dataclass(eq=False)
class Block:
    format: Format
    subbands: int
    cell: int
    attempts: int = 0
    combined_sinr: float = 0.0
    arrived: bool = False
    known_at: int = 0
    """The slot in which the cell hears how the last attempt went."""


class Harq:
    """One user's bits that have been sent but are still in its queue, and its outer loop."""

    def __init__(self):
        self.pieces = []  # [bits, block], from the front of the queue. With None for the block, they are unsent again
        self.offset_db = 0.0
        self.feedback = []  # (slot, change in dB) that is on its way to the cell

    @property
    def failed(self):
        """The blocks that wait for another attempt, the longest waiting first."""
        return sorted({block for _, block in self.pieces if block and not block.arrived}, key=lambda b: b.known_at)

    @property
    def sent_bits(self):
        return sum(bits for bits, block in self.pieces if block)

    def hear(self, slot):
        while self.feedback and self.feedback[0][0] <= slot:
            self.offset_db += self.feedback.pop(0)[1]
            self.offset_db = min(max(self.offset_db, OFFSET_LIMITS_DB[0]), OFFSET_LIMITS_DB[1])

    def give_up(self, block):
        self.pieces = [[bits, None if holder is block else holder] for bits, holder in self.pieces]

    def forget(self, bits):
        """These have been dropped from the front of the queue."""
        while self.pieces and self.pieces[0][0] <= bits:
            bits -= self.pieces.pop(0)[0]
        if self.pieces:
            self.pieces[0][0] -= bits

    def fill(self, block, bits):
        """A new block takes the first bits that are unsent."""
        pieces = []
        for size, holder in self.pieces:
            taken = 0 if holder else min(size, bits)
            bits -= taken
            pieces += [[taken, block], [size - taken, holder]]
        self.pieces = [piece for piece in [*pieces, [bits, block]] if piece[0]]

    def release(self):
        """The bits that can leave the queue, as all before them have arrived."""
        bits = 0
        while self.pieces and self.pieces[0][1] and self.pieces[0][1].arrived:
            bits += self.pieces.pop(0)[0]
        return bits
