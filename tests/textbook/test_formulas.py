"""Parts of the world that the textbook simulator takes as given, each against its formula in the docs."""

import numpy as np
import pytest

import netsim
from netsim.link.receivers import Reception
from textbook.draws import Draws, with_shannons_mean_rates


def test_the_forecasts_rate_loses_a_handovers_interruption(run):
    seen = []

    class Watching(netsim.Planner):
        def plan(self, forecast):
            seen.append(forecast.rate_bps.copy())
            return np.zeros(forecast.rate_bps.shape)

    users = {"count": 8, "speed_mps": 25, "deadline_s": 30, "grace_s": 0}
    rates_bps = []
    for interruption_ms in (0, 200):
        seen.clear()
        results = run({"downlink": {"users": users, "handover": {"interruption_ms": interruption_ms}}}, [Watching()])
        rates_bps.append(seen[0])
    whole_bps, interrupted_bps = rates_bps
    lost_s = (1 - interrupted_bps / whole_bps).sum(axis=1)  # as frames are a second long
    handovers = results.users["handovers"].to_numpy()
    assert handovers.sum() > 4
    # The last may be cut short by the deadline.
    assert (lost_s <= 0.2 * handovers + 1e-9).all()
    assert np.median(lost_s[handovers > 0] / handovers[handovers > 0]) == pytest.approx(0.2)


@pytest.mark.parametrize(("slot_ms", "subcarrier_hz"), [(1, 15e3), (0.5, 30e3)])
def test_nr_subbands_are_correlated_by_their_distance_in_hertz(model, slot_ms, subcarrier_hz):
    downlink = {
        "cells": {"count": 1, "antennas": 1, "energy": {}},
        "channel": {"fading": {"delay_spread_ns": 100}},
        "link": {"model": "nr", "prbs": 12, "subbands": 2},
        "users": {"count": 50, "speed_mps": 100, "deadline_s": 0.2, "grace_s": 0},
    }
    with with_shannons_mean_rates():
        draws = Draws(model({"clock": {"slot_ms": slot_ms}, "downlink": downlink}).world(0))
    gains = np.array([draws.gains(user, slot, slot, 0) for user in range(50) for slot in range(0, 200, 2)])
    apart_hz = 6 * 12 * subcarrier_hz
    expected = 1 / (1 + (2 * np.pi * apart_hz * 100e-9) ** 2)  # of the powers: 0.68 and 0.35
    assert np.corrcoef(gains.T)[0, 1] == pytest.approx(expected, abs=0.08)  # the standard error is about 0.02


@pytest.mark.parametrize(("devices", "antennas"), [(2, 4), (5, 3)])
def test_the_mmse_combiner_counts_the_estimates_error_as_noise(devices, antennas):
    rng = np.random.default_rng(0)
    estimate, true = rng.normal(size=(2, devices, antennas, 2)) @ [1, 1j]
    power_mw, error_gain = rng.uniform(0.5, 2, (2, devices))
    noise_mw = 0.1
    covariance = noise_mw * np.eye(antennas, dtype=complex)
    for p, h, error in zip(power_mw, estimate, error_gain, strict=True):
        covariance += p * (np.outer(h, h.conj()) + error * np.eye(antennas))
    combiners = [np.linalg.solve(covariance, h) for h in estimate]
    expected = [[abs(np.vdot(v, h)) ** 2 / np.vdot(v, v).real for h in true] for v in combiners]
    found = Reception("mmse", estimate, error_gain[:, None], noise_mw).gain(power_mw, true)
    assert found == pytest.approx(np.array(expected))
