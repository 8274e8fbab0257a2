"""Devices that hold different labels, against the formula as it is written in the docs."""

import itertools

import numpy as np
import pytest

import netsim
import netsim.envs
from netsim.engine.uplink.state import Upload

TASK = {"a": 5.2, "b": 0.72, "floor": 0.01, "weight": 1.5, "sample_bits": 6276, "labels": 4}
HELD = [[0], [1, 2], [2, 3]]
SHARE = np.array([[1, 0, 0, 0], [0, 0.5, 0.5, 0], [0, 0, 0.5, 0.5]])


def skewed(loss_db=(108, 90, 90), initial=0, **uplink):
    devices = [{"task": "x", "labels": held, "path_loss_db": loss} for held, loss in zip(HELD, loss_db, strict=True)]
    return {"uplink": {"tasks": {"x": TASK | {"initial_samples": initial}}, "devices": devices} | uplink}


def formula(label_samples):
    with np.errstate(divide="ignore"):
        return np.minimum(1, 0.01 + 5.2 * (4 * label_samples) ** -0.72).mean(axis=-1)


def test_scores_the_timeline_and_the_view_follow_the_formula(run):
    seen = []

    class Second(netsim.PowerAllocator):
        def allocate(self, uplink):
            seen.append(uplink)
            return [0, 20, 0]

    results = run(skewed(initial=2, allocate_s=2.5), [Second()])
    sent, row = results.devices["rate_bps"][1] * 5 / 6276, results.trials.iloc[0]
    assert row["objective"] == pytest.approx(1.5 * formula(0.5 + sent * SHARE[1]))
    assert row["classification_error"] == pytest.approx(formula(0.5 + int(sent) * SHARE[1]))
    (timeline,) = results.parts("example_upload")
    assert timeline["error"].tolist() == pytest.approx([formula(0.5 + x * sent * SHARE[1]) for x in (0, 0.5, 1)])
    np.testing.assert_array_equal(seen[1].label_share, SHARE)
    assert seen[1].tasks[0].label_samples == pytest.approx(0.5 + sent / 2 * SHARE[1])
    assert seen[1].learning_problem().objective(np.array([0, 20, 0])) == pytest.approx(row["objective"])


def test_a_label_that_nobody_holds_is_always_got_wrong_however_shallow_the_curve(run):
    task = {"a": 0.1, "b": 0.02, "sample_bits": 300, "labels": 2}
    devices = [{"task": "x", "labels": [0], "max_samples": 50}]
    row = run({"uplink": {"tasks": {"x": task}, "devices": devices}}, ["equal-power"]).trials.iloc[0]
    assert [row["objective"], row["classification_error"]] == pytest.approx([(1 + 0.1 * 100**-0.02) / 2] * 2)


def test_lcpa_takes_the_last_sample_of_a_scarce_label_from_a_near_device(run):
    task = {"a": 2, "b": 0.7, "sample_bits": 1300, "labels": 3}
    devices = [{"task": "x", "labels": [0, 1], "max_samples": 30}, {"task": "x", "labels": [2], "path_loss_db": 115}]
    results = run({"uplink": {"tasks": {"x": task}, "devices": devices}}, ["lcpa"], trials=3)
    assert results.devices["samples"][::2].tolist() == [30] * 3


def test_even_labels_give_the_papers_numbers(run):
    devices = [{"task": "cnn", "labels": list(range(10))}, {"task": "svm"}]
    even, plain = (run({"uplink": each}, ["lcpa"], trials=3).trials for each in ({"devices": devices}, {}))
    assert even["objective"].tolist() == pytest.approx(plain["objective"].tolist(), rel=1e-8)


@pytest.mark.parametrize("receiver", ["mrc", "zf", "mmse"])
@pytest.mark.parametrize("far_db", [100, 115, 125])
def test_lcpa_is_as_good_as_a_grid_search_from_no_samples(model, receiver, far_db):
    from netsim_policies.uplink.lcpa import Lcpa

    parts = np.array(list(itertools.product([0, *np.geomspace(1e-4, 1, 14)], repeat=3))[1:])
    for trial in range(3):
        uplink = Upload(model(skewed((far_db, 90, 90), receiver=receiver), "uplink").world(trial)).view()
        power_mw = np.vstack([Lcpa().allocate(uplink), 20 * parts / parts.sum(axis=1, keepdims=True)])
        errors = formula(np.log2(1 + uplink.reception.sinr(power_mw)) * 9e5 / 6276 @ SHARE)
        assert errors[0] <= errors[1:].min() * 1.005


@pytest.mark.parametrize("count", [3, 8])
def test_under_zero_forcing_lcpa_is_as_good_as_equal_powers_for_any_few_senders(model, count):
    from netsim_policies.uplink.lcpa import Lcpa

    devices = [{"task": "x", "count": count, "labels": {"dirichlet": 0.3}}]
    on = np.array([each for each in itertools.product([0, 1], repeat=count) if 0 < sum(each) <= 4])
    uplink = Upload(model(skewed(initial=40, devices=devices, receiver="zf"), "uplink").world(3)).view()
    power_mw = np.vstack([Lcpa().allocate(uplink), 20 * on / on.sum(axis=1, keepdims=True)])
    errors = formula(10 + np.log2(1 + uplink.reception.sinr(power_mw)) * 9e5 / 6276 @ uplink.label_share)
    assert errors[0] <= errors[1:].min() * 1.005


def test_an_agent_sees_what_a_device_s_labels_are_worth(model):
    upload = Upload(model(skewed(initial=400, allocate_s=1), "uplink").world(0))
    upload.send(upload.view(), np.array([0.0, 20, 0]))
    held = 100 + upload.uploaded @ SHARE
    gain = formula(held) - formula(held + 1e-4 * np.vstack([SHARE, np.full(4, 0.25)]))
    worth = netsim.envs.uplink_features(upload.view())["label_worth"]
    assert worth == pytest.approx(np.log10(gain[:3] / gain[3]), abs=1e-4)


def test_blocks_that_are_too_short_to_show_a_gain_still_serve_the_only_holder_of_a_label(run):
    whole, blocks = (run(skewed((113, 95, 95), allocate_s=s), ["lcpa"]).trials["objective"][0] for s in (5, 0.05))
    assert blocks <= 1.05 * whole < 1.5 / 4


@pytest.mark.parametrize("seed", range(12))
def test_no_policy_is_below_the_bound(run, seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    task = TASK | {"a": pick(0.5, 7), "b": pick(0.02, 0.7, 1.5), "initial_samples": pick(0, 3, 200)}
    limits = {}, {"max_samples": 3}, {"energy_mj": 1}, {"max_power_mw": 1}
    devices = [
        {"task": "x", "labels": pick([0], [1, 2, 3], {"dirichlet": 0.2}), "path_loss_db": pick(90, 120)} | pick(*limits)
        for _ in range(3)
    ]
    uplink = {"tasks": {"x": task, "y": TASK | {"initial_samples": 500}}, "devices": [*devices, {"task": "y"}]}
    uplink |= {"antennas": pick(1, 64), "receiver": pick("mrc", "zf", "mmse")}
    uplink |= pick({}, {"coherence_s": 2}, {"feedback": {"every_s": 2}})
    trials = run({"uplink": uplink}, ["lcpa", "lcpa-ahead", "lcpa-online", "max-min"], seed=seed).trials
    assert (trials["objective"] >= trials["objective_bound"] * (1 - 1e-7)).all()


def test_without_interference_the_solvers_meet_the_bound(run):
    np.save("g.npy", np.diag([2e-10, 3e-9, 1e-9])[None] + 1e-30)
    given = skewed(initial=40, gains="g.npy", allocate_s=2.5)
    trials = run(given, ["lcpa", "lcpa-mm", "lcpa-asymptotic", "lcpa-ahead"]).trials
    assert trials["objective"].tolist() == pytest.approx(trials["objective_bound"].tolist(), rel=5e-3)


@pytest.mark.parametrize("alpha", [1e-6, 0.3, 20])
def test_random_shares_have_the_dirichlet_distribution_s_moments(model, alpha):
    devices = [{"task": "x", "count": 2000, "labels": {"dirichlet": alpha}}]
    share = model(skewed(devices=devices), "uplink").world(0).label_share
    assert share.sum(axis=1) == pytest.approx(1)
    assert share.var(axis=0) == pytest.approx([(1 / 4) * (3 / 4) / (4 * alpha + 1)] * 4, rel=0.15)


@pytest.mark.parametrize(
    ("overrides", "fault"),
    [
        ({"devices.0.labels": [4]}, "devices.0.labels: the task 'x' has the labels 0 to 3, and not 4"),
        ({"devices.0.labels": [1, 1]}, "the label 1 is listed more than once"),
        ({"devices.0.labels": ["cat"]}, "labels are counted from 0"),
        ({"devices.0.labels": []}, "at least 1 item"),
        ({"devices.0.labels": {"dirichlet": 0}}, "labels.dirichlet: should be at least"),
        ({"tasks.x.labels": None}, "tasks.x.labels: this key is needed"),
        ({"tasks.x.labels": 10**9}, "at most 1,000"),
        ({"tasks.x.classifier": "svm-digits", "measure": True}, "labels is 4, but svm-digits has 10"),
    ],
)
def test_bad_labels_are_refused(run, overrides, fault):
    with pytest.raises(netsim.InputError, match=fault):
        run(skewed(), ["lcpa"], overrides={f"uplink.{key}": value for key, value in overrides.items()})


def test_devices_with_labels_may_use_just_one_of_the_default_tasks(run):
    devices = [{"task": "svm", "labels": [0, 1, 2]}, {"task": "svm", "count": 5, "labels": {"dirichlet": 0.3}}]
    assert run({"uplink": {"devices": devices}}, ["max-min"]).devices["task"].tolist() == ["svm"] * 6
