"""Inverse CDFs as tables that are as fine in the tails as in the middle, so deep fades come out right.

Each half of a distribution has 128 knots for every halving of the tail probability, down to 2^-53. The exponent and
leading mantissa bits of that probability, as a float, are then the index into the table.
"""

import functools
from collections.abc import Callable

import numpy as np
from scipy import special

from netsim.arrays import FloatArray, frozen
from netsim.runtime.jit import inlined

_STEP_BITS = 7
_OCTAVES = 52
_HALF = (_OCTAVES << _STEP_BITS) + 1
_FRACTION_BITS = 52 - _STEP_BITS
_MANTISSA = 2**52 - 1  # as the bits of floats
_ONE = 1023 << 52
_TWO_TO_20 = 1043 << 52
_OCTAVE, _STEP = np.divmod(np.arange(_HALF), 1 << _STEP_BITS)
_TAIL = np.ldexp(1 + _STEP / (1 << _STEP_BITS), _OCTAVE - 53)


def tabulate(lower: Callable[[FloatArray], FloatArray], upper: Callable[[FloatArray], FloatArray]) -> FloatArray:
    """A table from the quantile functions of the lower and upper tail probabilities."""
    return frozen(np.concatenate([lower(_TAIL), upper(_TAIL)]))


@functools.cache
def normal() -> FloatArray:
    return tabulate(special.ndtri, lambda tail: -special.ndtri(tail))


@functools.cache
def gamma(shape: float) -> FloatArray:
    return tabulate(lambda tail: special.gammaincinv(shape, tail), lambda tail: special.gammainccinv(shape, tail))


@functools.cache
def rician(antennas: int, k_factor: float) -> FloatArray:
    """Of ‖γ‖² over so many antennas, each with a mean of 1, of which the direct ray has K / (K + 1)."""
    from scipy.stats import ncx2

    law = ncx2(2 * antennas, 2 * antennas * k_factor, scale=0.5 / (k_factor + 1))
    return tabulate(law.ppf, law.isf)


def of_sample(values: FloatArray) -> FloatArray:
    ordered = np.sort(values)
    ranks = (np.arange(len(values)) + 0.5) / len(values)
    return tabulate(lambda tail: np.interp(tail, ranks, ordered), lambda tail: np.interp(1 - tail, ranks, ordered))


def ascending(table: FloatArray) -> FloatArray:
    return np.concatenate([table[:_HALF], table[: _HALF - 1 : -1]])


def constant(value: float) -> FloatArray:
    return frozen(np.full(2 * _HALF, float(value)))


@inlined
def position(bits: int) -> float:
    """Where 64 random bits fall in a table. Only bit operations and sums, so that a loop of these is vectorised."""
    tail = np.float64(np.int64(((bits >> 12) & _MANTISSA) | _ONE | 1).view(np.float64) - 1.0).view(np.int64)
    fixed_point = (tail - (_ONE - (_OCTAVES << 52)) + ((bits & 1) * _HALF << _FRACTION_BITS)) >> (_FRACTION_BITS - 32)
    return np.int64(fixed_point | _TWO_TO_20).view(np.float64) - 2.0**20


@inlined
def lookup(table: FloatArray, at: float) -> float:
    knot = np.int64(np.int32(at))
    return float(table[knot] + (at - np.floor(at)) * (table[knot + 1] - table[knot]))


@inlined
def sample(table: FloatArray, bits: int) -> float:
    return lookup(table, position(bits))


def quadrature(table: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Values and weights with which a weighted sum is an expectation: Simpson's rule on eight steps an octave."""
    stride = 1 << (_STEP_BITS - 3)  # the tails beyond 2^-30 count for nothing
    first = 23 << _STEP_BITS
    knots = np.arange(first, _HALF, stride)
    width = np.diff(_TAIL[knots[::2]])
    weights = np.zeros(len(knots))
    weights[:-2:2] += width / 6
    weights[1::2] += 4 * width / 6
    weights[2::2] += width / 6
    return np.concatenate([table[knots], table[_HALF + knots]]), np.tile(weights, 2) / (2 * weights.sum())


def strata(table: FloatArray, count: int) -> FloatArray:
    """The distribution as `count` equally likely values, ascending: the middles of its strata."""
    middle = (np.arange(count) + 0.5) / count
    return np.where(middle < 0.5, np.interp(middle, _TAIL, table[:_HALF]), np.interp(1 - middle, _TAIL, table[_HALF:]))
