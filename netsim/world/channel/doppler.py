"""Fading that is correlated in time and frequency.

It is one long table of [time, subband], in which time is counted in wavelengths travelled. Each user reads it from a
drawn place for each cell, at its own speed. So it stays a pure function of the slot, and an old report is the same
function at an earlier one.
"""

import functools
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.runtime.jit import inlined
from netsim.scenario.schema import Clock
from netsim.scenario.users import Users
from netsim.world import quantiles
from netsim.world.draws import Streams
from netsim.world.movement.mobility import Mobility
from netsim.world.movement.moments import Moments, steps_m

ROWS_PER_WAVELENGTH = 32
ROW_CORRELATION = float(special.j0(2 * np.pi / ROWS_PER_WAVELENGTH))
"""Of the complex gains in neighbouring rows."""
INTERFERER_ROWS = 2**12  # a short ring stays in the processor's cache, which takes a third off a slot's time
LIGHT_MPS = 299_792_458.0
_VALUES = 2**22
_DRAWN_ANTENNAS = 4
_DIRECT_SHIFT = 0.7
"""Of the greatest Doppler shift, as in TR 38.901, clause 7.7.2. Its `ROW_CORRELATION` is much the same."""


class Spread(NamedTuple):
    """What decides how soon fading changes, over frequency and over distance."""

    subband_hz: float
    delay_spread_s: float
    carrier_ghz: float


def correlation(subbands: int, spread: Spread) -> np.ndarray:
    """[subband, subband]: that of the complex gains at their centres, for an exponential profile of delays."""
    apart_hz = np.subtract.outer(np.arange(subbands), np.arange(subbands)) * spread.subband_hz
    return 1 / (1 + 2j * np.pi * apart_hz * spread.delay_spread_s)  # type: ignore[no-any-return]


def power_correlation(rows: FloatArray) -> FloatArray:
    """Of the power gains that are so many rows apart."""
    return np.asarray(special.j0(2 * np.pi * rows / ROWS_PER_WAVELENGTH) ** 2)


@functools.lru_cache(maxsize=4)
def table(antennas: int, subbands: int, spread: Spread, k_factor: float = 0.0) -> FloatArray:
    """Complex gains γ over independent antennas, each with Jakes's spectrum and any direct ray, in a ring of 2^n rows.

    Row 2r has ‖γ‖² on each subband in row r, and row 2r + 1 the real inner product with the next γ. From those follows
    the power on the straight line between two complex gains. One between two powers would fill the deep fades in.
    """
    return _drawn(2 ** int(np.clip(np.log2(_VALUES / subbands), 15, 19)), antennas, subbands, spread, k_factor)


@functools.lru_cache(maxsize=4)
def interferers_table(subbands: int, spread: Spread, k_factor: float = 0.0) -> FloatArray:
    """[row, subband]: powers alone. Beams and combining suit the wanted signal, so an interferer has one antenna's.

    So short a ring would be a poor sample of the distribution, so each power gives way to the true one of its rank.
    """
    rank = _drawn(INTERFERER_ROWS, 1, subbands, spread, k_factor)[0::2].argsort(axis=0).argsort(axis=0)
    law = quantiles.rician(1, k_factor) if k_factor else quantiles.gamma(1)
    return frozen(quantiles.strata(law, INTERFERER_ROWS)[rank])


def jakes_spectrum(rows: int) -> tuple[IntArray, FloatArray]:
    """For a ring of so many rows: its lines, in turns round the ring, and their shares of the power."""
    turns = rows // ROWS_PER_WAVELENGTH
    line = np.arange(-turns, turns + 1)
    return line, np.diff(np.arcsin(np.clip(np.append(line - 0.5, turns + 0.5) / turns, -1, 1))) / np.pi


@inlined(fastmath={"contract"})
def power_between_rows(part: float) -> float:
    """The mean power on the straight line between two rows' complex gains, at this part of the way."""
    return 1 - 2 * part * (1 - part) * (1 - ROW_CORRELATION)


def _drawn(rows: int, antennas: int, subbands: int, spread: Spread, k_factor: float) -> FloatArray:
    from scipy import fft

    rng = np.random.default_rng(38901)
    line, power = jakes_spectrum(rows)
    values, vectors = np.linalg.eigh(correlation(subbands, spread))
    mix = vectors * np.sqrt(np.maximum(values, 0))
    drawn = min(antennas, _DRAWN_ANTENNAS)
    (gain, product) = np.zeros((2, subbands, rows), np.float32)
    spectrum = np.zeros((subbands, rows), np.complex64)
    for _ in range(drawn):
        # Random phases alone keep the spectrum exact, and the sum of so many is Gaussian.
        spectrum[:, line] = mix @ np.exp(2j * np.pi * rng.random((subbands, len(line)))) * np.sqrt(power)
        spectrum[:, round(_DIRECT_SHIFT * line[-1])] += np.sqrt(k_factor)  # the same on all subbands
        complex_gain = fft.ifft(spectrum, norm="forward")
        gain += np.abs(complex_gain) ** 2
        product += (complex_gain * np.roll(complex_gain, -1, axis=1).conj()).real
    cosine = np.clip(product / np.sqrt(gain * np.roll(gain, -1, axis=1)), -1 + 1e-6, 1)
    gain *= drawn / gain.mean(axis=1, keepdims=True, dtype=float)
    if antennas > drawn:  # the same ranks in the distribution of more antennas, which are correlated alike
        gain = np.interp(gain, *_equal_ranks(drawn, antennas, k_factor))  # type: ignore[assignment]
    found = np.empty((2 * rows, subbands))
    found[0::2] = gain.T
    found[1::2] = (cosine * np.sqrt(gain * np.roll(gain, -1, axis=1))).T
    return frozen(found)


def _equal_ranks(few: int, many: int, k_factor: float) -> tuple[FloatArray, FloatArray]:
    """Quantiles of ‖γ‖² over few antennas, and the same ones over many."""
    if k_factor:
        of_few, of_many = (quantiles.ascending(quantiles.rician(each, k_factor)) for each in (few, many))
        return of_few, of_many
    knots = np.linspace(0.2, 5.5, 1001) ** 2
    return knots, special.gammainccinv(many, special.gammaincc(few, knots))


def rows_read(
    spread: Spread, clock: Clock, at: Moments, frame: IntArray, speed_mps: FloatArray, link: IntArray
) -> tuple[FloatArray, FloatArray]:
    """`fading_row` and `fading_speed`, as in `Tracks`. `link` numbers each pair of a user and a cell."""
    speed = speed_mps * clock.slot_s * (ROWS_PER_WAVELENGTH * spread.carrier_ghz * 1e9 / LIGHT_MPS)
    # In whole numbers, so that a user's sum doesn't depend on who is tracked with it.
    steps = np.round(speed * clock.slots_per_frame % 2**19 * 2**12).astype(np.int64)
    before = np.cumsum(steps) - steps
    travelled = (before - before[at.first[:-1]][at.row]) / 2**12
    return first_rows(at.streams, link) + travelled - speed * frame * clock.slots_per_frame, speed


def first_rows(streams: Streams, link: IntArray) -> FloatArray:
    """Where in the table each of these links starts."""
    return streams.uniform("fading", link.ravel()).reshape(link.shape) * 2**19


def speeds_mps(
    users: Users, mobility: Mobility, at: Moments, x_m: FloatArray, y_m: FloatArray, frame_s: float
) -> FloatArray:
    """In each of these frames. It is that since the frame before, so that fading tells nothing of the path ahead."""
    if not (users.trajectories or users.mobility):
        return at.streams.sample(users.speed_mps, "speed", at.candidate)[at.row]
    moved_m = steps_m(x_m, y_m)
    first = at.first
    moved_m[first[:-1]] = moved_m[np.minimum(first[:-1] + 1, len(moved_m) - 1)]
    if len(brief := first[:-1][np.diff(first) == 1]):
        later_x, later_y = mobility.positions(replace(at, time_s=at.time_s + frame_s))
        moved_m[brief] = np.hypot(later_x - x_m, later_y - y_m)[brief]
    speed: FloatArray = moved_m / frame_s
    return speed
