import numpy as np
import pytest
from scipy import integrate, stats

from netsim.engine.downlink.radio.slot_sinr import rates_alone
from netsim.engine.downlink.radio.tracks import all_tracks, first_batch
from netsim.link.shannon import to_rates
from netsim.world import quantiles
from netsim.world.channel import fading
from netsim.world.draws import Streams, draw

# At an SNR of 1 in a fixed band, a slot's rate gives its fading gain away.
FLAT = {
    "cells": {"residual_mhz": 1, "residual_sd": 0},
    "channel": {"path_loss": {"slope_db": 0}, "edge_snr_db": 0},
    "users": {"count": 200, "deadline_s": 50},
}


def rates(world):
    (tracks,) = all_tracks(world)
    return np.array([rates_alone(world, tracks, row)[0].sum(axis=1) for row in range(len(tracks.user))])


def gains(model, antennas, trial=0):
    return 2 ** (rates(model({"downlink": FLAT}, downlink__cells__antennas=antennas).world(trial)) / 1e6) - 1


def test_the_hash_is_splitmix64():
    # The generator's published first outputs for the seed 1234567.
    expected = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [draw(1234567, index) % 2**64 for index in range(3)] == expected


@pytest.mark.parametrize("antennas", [1, 2, 8])
def test_fading_is_gamma_distributed_into_the_deep_fades(model, antennas):
    gain = gains(model, antennas).ravel()
    assert stats.kstest(gain, stats.gamma(antennas).cdf).pvalue > 1e-3
    for tail in (1e-2, 1e-3, 1e-4, 2e-5):
        for count in ((gain < stats.gamma.ppf(tail, antennas)).sum(), (gain > stats.gamma.isf(tail, antennas)).sum()):
            assert stats.binomtest(count, len(gain), tail).pvalue > 1e-4


@pytest.mark.parametrize(
    ("table", "exact"),
    [(quantiles.gamma(1), stats.gamma(1)), (quantiles.gamma(64), stats.gamma(64)), (quantiles.normal(), stats.norm)],
)
def test_tables_give_the_exact_quantile_at_any_depth(table, exact):
    for mantissa in np.geomspace(1, 2**52 - 2, 400).astype(np.int64) | 1:
        bits = (int(mantissa) << 12) - (2**64 if mantissa >= 2**51 else 0)
        for side, quantile in enumerate((exact.ppf, exact.isf)):
            drawn = quantiles.lookup(table, quantiles.position(bits + side))
            assert drawn == pytest.approx(quantile(int(mantissa) / 2**53), rel=2e-5, abs=1e-5 * (exact is stats.norm))


def test_fading_is_independent_across_users_slots_and_trials(model):
    u, other = (stats.gamma(1).cdf(gains(model, 1, trial)) for trial in (0, 1))
    pairs = [(u[:, lag:], u[:, :-lag]) for lag in (1, 2, 100)]
    pairs += [(u[1:], u[:-1]), (u[1:, :-1], u[:-1, 1:]), (u, other), (u[1:], other[:-1])]
    for first, second in pairs:
        assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 4 / np.sqrt(first.size)
        assert stats.chi2_contingency(np.histogram2d(first.ravel(), second.ravel(), 16)[0]).pvalue > 1e-4


def test_bandwidth_is_gaussian_clipped_and_shared_by_a_cell(model, steady):
    wide = {"downlink__cells__residual_sd": 0.8, "downlink__cells__bandwidth_mhz": 15}
    built = model(steady(count=2, deadline_s=2000), **wide)
    first, second = rates(built.world(0)) / 1e6
    assert np.array_equal(first, second)
    assert (first == 0).mean() == pytest.approx(stats.norm.cdf(0, 10, 8), abs=0.003)
    assert np.isclose(first, 15).mean() == pytest.approx(stats.norm.sf(15, 10, 8), abs=0.004)
    assert first_batch(built.world(0)).mean_bps[0] / 1e6 == pytest.approx(first.mean(), abs=0.05)


def test_the_vector_logarithm_matches_libm():
    snr = np.concatenate([[0.0], np.geomspace(1e-6, 1e30, 10_000)])
    rate = snr.copy()
    to_rates(rate, np.ones(len(snr)))
    assert rate == pytest.approx(np.log2(1 + snr), rel=1e-12)


@pytest.mark.parametrize("antennas", [1, 8])
@pytest.mark.parametrize("snr", [1e-4, 0.3, 3.0, 1e5])
def test_the_expected_efficiency_is_the_integral(antennas, snr):
    exact = integrate.quad(lambda g: np.log2(1 + snr * g) * stats.gamma.pdf(g, antennas), 0, 80, points=[1e-4, 1])[0]
    assert fading.built_in("rayleigh", antennas).efficiency(np.array([snr]))[0] == pytest.approx(exact, rel=2e-4)


def test_training_never_shares_a_stream_with_evaluation():
    keys = [
        Streams(1, trial, purpose).keys("fading", range(100))
        for trial in range(50)
        for purpose in ("evaluation", "training", "validation")
    ]
    assert len(np.unique(keys)) == 15_000
