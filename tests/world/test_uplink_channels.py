"""Cells, shadowing, Doppler fading and old channel knowledge on the uplink."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from scipy import special, stats

import netsim.envs  # noqa: F401  (it registers the environments)
from netsim.engine.uplink.state import Upload

STILL = {"rician_k_db": 100}
SQUARE_LAW = {"intercept_db": 0, "slope_db": 20}


@pytest.fixture
def views(model):
    def views(uplink, **changes):
        upload, seen = Upload(model({"uplink": uplink | changes, "trials": 1}, "uplink").world(0)), []
        while not upload.done:
            seen.append(upload.view())
            upload.send(seen[-1], np.ones(len(seen[-1].task)))
        return seen

    return views


def test_receivers_are_even_over_their_hexagons_and_senders_at_the_sites(views):
    pairs = {"count": 1200, "cells": 7, "radius_m": 100, "min_distance_m": 20}
    (view,) = views({"pairs": pairs, "fading": STILL, "path_loss": SQUARE_LAW})
    distance_m = view.gain**-0.5
    to_site_m, links = np.unique(distance_m, axis=1, return_counts=True)
    own_m = distance_m.diagonal()
    assert len(links) == 7 and stats.chisquare(links).pvalue > 0.001
    assert own_m == pytest.approx(to_site_m.min(axis=1), rel=1e-3)
    assert 20 < own_m.min() < 22 and 110 < own_m.max() < 200 / np.sqrt(3)
    assert (own_m < 100).mean() == pytest.approx(np.pi * 0.96 / (2 * np.sqrt(3) - np.pi * 0.04), abs=0.03)
    # By the parallel axis theorem, a point's squared distances sum to 7 times that to the centre, plus 6 × 200².
    centre = to_site_m.mean(axis=0).argmin()
    assert (to_site_m**2).sum(axis=1) == pytest.approx(7 * to_site_m[:, centre] ** 2 + 6 * 200**2, rel=1e-3)


def test_shadowing_is_normal_in_decibels_and_belongs_to_a_site_and_a_receiver(views):
    uplink = {"pairs": {"count": 200, "cells": 9}, "fading": STILL}
    (plain,), (shadowed,) = views(uplink), views(uplink, shadowing={"sd_db": 8})
    loss_db = np.unique((10 * np.log10(plain.gain / shadowed.gain)).round(6), axis=1)
    assert loss_db.shape == (200, 9) and stats.kstest(loss_db.ravel() / 8, "norm").pvalue > 0.001
    assert abs(np.corrcoef(loss_db.T) - np.eye(9)).max() < 0.3


def test_doppler_fading_is_rayleigh_and_keeps_jakess_correlation(views):
    fading = {"model": "doppler", "carrier_ghz": 2}
    seen = views({"pairs": {"count": 100, "speed_mps": 1.5}, "fading": fading, "coherence_s": 0.01, "duration_s": 0.1})
    h = np.array([each.channel.ravel() for each in seen])
    assert stats.kstest(abs(h[0]) ** 2, "expon").pvalue > 0.001
    wanted = special.j0(2 * np.pi * 10 * 0.01 * np.arange(10))  # 1.5 m/s at 2 GHz is 10 Hz
    assert (h * h[0].conj()).mean(axis=1) == pytest.approx(wanted, abs=0.035)


def test_a_delay_on_doppler_fading_need_not_be_whole_blocks(views):
    uplink = {"pairs": {"count": 3}, "fading": "doppler", "duration_s": 0.12}
    present, old = views(uplink, coherence_s=0.01), views(uplink, coherence_s=0.04, csi_delay_s=0.03)
    assert old[1].gain == pytest.approx(present[1].gain) and old[2].gain == pytest.approx(present[5].gain)


def test_the_expected_gain_mixes_the_old_one_with_the_mean_by_jakess_correlation(views):
    fading = {"model": "doppler", "carrier_ghz": 2.99792458}
    (view,) = views({"pairs": {"speed_mps": 2}, "fading": fading, "csi_delay_s": 0.01, "duration_s": 0.02})
    kept = special.j0(2 * np.pi * 20 * 0.01) ** 2
    assert view.expected_gain == pytest.approx(kept * view.gain + 1 - kept)


DEVICES = [{"task": "cnn", "speed_mps": 0.6, "count": 2}, {"task": "svm", "path_loss_db": 95, "speed_mps": 0.3}]
RICIAN = {"model": "doppler", "rician_k_db": 0}


@pytest.mark.parametrize(
    "uplink",
    [
        {"pairs": {"count": 3, "cells": 2, "speed_mps": {"uniform": [0, 1]}}, "fading": RICIAN, "csi_error": 0.3},
        {"devices": DEVICES, "fading": "doppler"},
        {"devices": DEVICES, "fading": {"rician_k_db": 3}, "csi_error": 0.2},
        {"devices": DEVICES, "fading": "doppler", "receiver": "zf"},
    ],
)
def test_the_expected_gain_is_the_mean_of_the_present_one_given_the_old(views, uplink):
    uplink |= {"coherence_s": 0.02, "duration_s": 12}
    present = np.array([each.gain for each in views(uplink)])
    old = views(uplink, csi_delay_s=0.02)
    assert np.array([each.gain for each in old[1:]]) == pytest.approx(present[:-1])
    expected = np.array([each.expected_gain for each in old])
    is_heard = present.mean(axis=0) > 1e-9 * present.max()  # zero forcing nulls the rest
    ratio = present[:, is_heard] / expected[:, is_heard]
    is_high = expected[:, is_heard].argsort(axis=0).argsort(axis=0) >= len(old) / 2
    assert [ratio[is_high].mean(), ratio[~is_high].mean()] == pytest.approx([1, 1], abs=0.06)


def test_a_replayed_trial_is_shown_and_scored_as_by_hand(run, views):
    gain = np.random.default_rng(1).exponential(1, (1, 5, 2, 2)) * [[30, 1], [1, 30]]
    np.save("g.npy", gain)
    uplink = {"pairs": {"count": 2}, "gains": "g.npy", "coherence_s": 0.04, "allocate_s": 0.02, "duration_s": 0.12}
    uplink |= {"csi_delay_s": 0.05, "max_sinr_db": 10, "bandwidth_khz": 1}
    # The trial has blocks 2 to 4. At 0, 0.02, ... s, the channels of 0.05 s ago are those of these blocks.
    assert np.array([each.gain for each in views(uplink)]) == pytest.approx(gain[0, [0, 1, 1, 2, 2, 3]])
    sinr = [each[k, k] / (each[k, 1 - k] + 1) for each in gain[0, 2:] for k in (0, 1)]
    assert min(sinr) < 10 < max(sinr)
    results = run({"uplink": uplink}, ["equal-power"])
    assert results.trials["sum_rate_bps"][0] == pytest.approx(sum(1e3 * np.log2(1 + min(s, 10)) for s in sinr) / 3)
    assert any("starts at block 2" in note for note in results.about.notes)


def test_nothing_that_a_policy_or_an_agent_is_shown_depends_on_the_present(model):
    def shown(present):
        np.save("g.npy", np.array([[[[3, 1], [2, 5]], present], np.ones((2, 2, 2))]))
        uplink = {"pairs": {"count": 2}, "gains": "g.npy", "csi_error": 0.2, "coherence_s": 5, "csi_delay_s": 1}
        scenario = {"uplink": uplink, "trials": 1}
        view = Upload(model(scenario, "uplink").world(0)).view()
        observation, _ = gymnasium.make("netsim/Uplink-v0", scenario=scenario).reset(options={"trial": 0})
        return repr((view, observation))

    assert shown([[1, 1], [1, 1]]) == shown([[7, 2], [3, 4]])


def test_ones_own_fading_is_asked_for_the_past_too(views):
    Path("own.py").write_text("def ramp(time_s, antennas, rng):\n    return (10 + time_s)[:, None] ** 0.5 + 0j\n")
    seen = views({"pairs": {"count": 1}, "fading": "own.py:ramp", "coherence_s": 1, "duration_s": 3, "csi_delay_s": 2})
    assert [each.gain.item() for each in seen] == pytest.approx([8, 9, 10])


def test_a_finer_clock_changes_no_score(run):
    changes = {"uplink__pairs__count": 5, "uplink__csi_delay_s": 0.013, "uplink__duration_s": 0.1}
    coarse, fine = (
        run("cell-pairs", ["sum-rate"], **changes, **clock).trials["sum_rate_bps"][0]
        for clock in ({}, {"clock__slot_ms": 0.4, "uplink__allocate_s": 0.002})
    )
    assert fine == pytest.approx(coarse, rel=1e-9)
