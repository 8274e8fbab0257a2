"""Power control with a highest SINR and old channels. The published rates are from Nasir and Guo's Table I."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from netsim.engine.simulation import bounds, simulate
from netsim.engine.uplink.state import Upload
from netsim.policy.registry import reference
from netsim.runtime import plugins
from netsim.solvers.capped import raise_capped_sum_rate
from netsim_policies.uplink.equal_power import EqualPower
from netsim_policies.uplink.lcpa import Lcpa
from netsim_policies.uplink.sum_rate import SumRate
from netsim_policies.uplink.wmmse import Wmmse


def mean_rate(model, policy, trials):
    rates = [simulate(model.world(trial), policy).scores["sum_rate_bps"] for trial in range(trials)]
    return np.mean(rates) / 1e6 / len(model.task)


@pytest.mark.parametrize(("links", "full_power", "wmmse"), [(40, 0.60, 2.09), (60, 0.35, 1.68), (100, 0.17, 1.23)])
def test_the_published_rates_are_met_and_sum_rate_passes_them_on_old_channels(model, links, full_power, wmmse):
    changes = {"uplink__pairs__count": links, "uplink__duration_s": 0.02}
    present, old = (model("cell-pairs", "uplink", **changes, uplink__csi_delay_s=each) for each in (0, 0.02))
    assert mean_rate(present, EqualPower(), 200) == pytest.approx(full_power, rel=0.1)
    assert (ours := mean_rate(present, Wmmse(), 200)) == pytest.approx(wmmse, rel=0.05)
    assert mean_rate(old, SumRate(), 200) > ours


@pytest.mark.parametrize("budget_mw", [3, 0.5])
def test_the_capped_ascent_nearly_matches_a_search_of_all_powers(budget_mw):
    grid = np.array(list(itertools.product(np.append(0, np.geomspace(1e-4, 1, 24)), repeat=3)))
    grid = grid[grid.sum(axis=1) <= budget_mw]

    def nats(gain, power):
        signal = gain.diagonal() * power
        return np.log1p(np.minimum(signal / (power @ gain.T - signal + 1), 100)).sum(axis=-1)

    ratios = []
    for gain in 10 ** np.random.default_rng(5).uniform(0, 3, (40, 3, 3)) * (1 + 100 * np.eye(3)):
        power = raise_capped_sum_rate(gain, budget_mw, np.ones(3), 100)
        assert power.sum() <= budget_mw * (1 + 1e-9) and power.max() <= 1
        ratios.append(nats(gain, power) / nats(gain, grid).max())
    assert np.mean(ratios) > 0.99 and np.median(ratios) > 0.999


def test_a_link_at_the_highest_sinr_spares_the_other():
    """Only the first disturbs the second, so it should send with just the 0.1 mW that gives it an SINR of 100."""
    power = raise_capped_sum_rate(np.array([[1000.0, 0], [5, 50]]), 2, np.ones(2), 100)
    assert power == pytest.approx([0.1, 1])


def test_lcpa_and_the_bound_are_the_best_powers_under_a_highest_sinr(model):
    world = model("lcpa", "uplink", uplink__max_sinr_db=-3).world(0)
    gain = (view := Upload(world).view()).gain / view.noise_mw
    power = np.array(list(itertools.product(np.linspace(0, 20, 401), repeat=2)))
    signal = gain.diagonal() * (power := power[power.sum(axis=1) <= 20])
    nats = np.log1p(np.minimum(signal / (power @ gain.T - signal + 1), 10**-0.3))
    samples = [300, 200] + 180e3 * 5 * nats / np.log(2) / [6276, 324]
    best = ([7.3, 1.2 * 5.2] * samples ** [-0.69, -0.72]).max(axis=1).min()
    assert simulate(world, Lcpa()).scores["objective"] == pytest.approx(best, rel=1e-3)
    assert bounds(world).scores["objective_bound"] == pytest.approx(best, rel=1e-3)


def test_a_delay_leaves_the_bound_as_it_is(model):
    present, old = (model("lcpa", "uplink", uplink__coherence_s=5, uplink__csi_delay_s=each) for each in (0, 1))
    assert bounds(old.world(0)).scores == bounds(present.world(0)).scores


def test_a_training_batch_has_the_rates_that_a_policy_can_expect(model):
    import torch

    from netsim.learning.uplink_batch import UplinkBatch

    view = Upload(model("cell-pairs", "uplink", uplink__pairs__count=4, uplink__max_sinr_db=10).world(0)).view()
    signal = view.expected_gain.diagonal()
    sinr = signal / (view.expected_gain.sum(axis=1) - signal + view.noise_mw)
    assert sinr.min() < 10 < sinr.max()
    wanted = 1e6 * np.log2(1 + sinr.clip(max=10))
    assert view.rate_bps(np.ones(4)) == pytest.approx(wanted)
    assert UplinkBatch.of([view]).rate_bps(torch.ones(1, 4))[0].numpy() == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("max_sinr_db", [30, None])
def test_in_one_crowded_cell_sum_rate_serves_the_best_link_alone(model, max_sinr_db):
    world = model("cell-pairs", "uplink", uplink__pairs__cells=1, uplink__max_sinr_db=max_sinr_db).world(0)
    view = Upload(world).view()
    sinr = min(view.expected_gain.max() * 6310 / view.noise_mw, view.max_sinr)
    assert view.rate_bps(SumRate().allocate(view)).sum() == pytest.approx(1e6 * np.log2(1 + sinr), rel=1e-3)


def test_a_highest_sinr_that_is_never_reached_costs_zero_forcing_nothing(model):
    uplink = {"receiver": "zf", "devices": [{"task": "cnn", "count": 4}, {"task": "svm", "count": 4}]}
    free, capped = (model({"uplink": uplink | {"max_sinr_db": each}}, "uplink") for each in (None, 200))
    assert mean_rate(capped, SumRate(), 20) >= mean_rate(free, SumRate(), 20)


def test_links_that_are_far_apart_keep_a_margin_for_fades(model):
    uplink = {"pairs": {"count": 10, "area_m": 1000, "max_power_mw": 100}, "fading": "doppler", "duration_s": 0.1}
    far = model({"uplink": uplink | {"csi_delay_s": 0.02, "max_sinr_db": 10}}, "uplink")
    assert mean_rate(far, SumRate(), 30) > 0.99 * mean_rate(far, EqualPower(), 30)


@pytest.mark.parametrize("name", ["lcpa", "lcpa-mm", "max-min", "water-filling", "sum-rate"])
def test_built_ins_decide_on_the_expected_gains(model, name):
    changes = {"uplink__fading": "doppler", "uplink__csi_delay_s": 0.02, "uplink__coherence_s": 5}
    view = Upload(model("lcpa", "uplink", **changes).world(0)).view()
    policy = plugins.load(reference(name)).value()
    skewed = view.gain * [[9, 1], [1, 0.2]]
    assert policy.allocate(replace(view, gain=skewed)) == pytest.approx(policy.allocate(view))
    assert policy.allocate(replace(view, expected_gain=skewed)) != pytest.approx(policy.allocate(view))


def test_a_delay_leaves_the_receiver_of_replayed_channels_as_it_is(model):
    channels = np.random.default_rng(0).normal(0, 1e-5, (1, 4, 2, 4)).view(complex)

    def rate(first, delay_s):
        np.save(f"from{first}.npy", channels[:, first:])
        uplink = {"channels": f"from{first}.npy", "coherence_s": 1, "duration_s": 3, "csi_error": 0.3}
        return mean_rate(model({"trials": 1, "uplink": uplink | {"csi_delay_s": delay_s}}, "uplink"), EqualPower(), 1)

    assert rate(0, 1) == pytest.approx(rate(1, 0))
