import copy
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from typer.testing import CliRunner

import netsim
from netsim.cli import app
from netsim.engine.downlink.forecasting.forecasts import whole_forecast
from netsim.learning.samples import Samples

COUNT = "downlink.users.count"


def test_a_plug_in_is_trained_once_and_again_only_when_its_training_would_differ(run, plugin, small, trainings):
    use = plugin()
    first = run(small, [use]).trials["planned_time_s"][0]
    assert run(small, [use]).trials["planned_time_s"][0] == first
    run(small, [{"use": use, "guard": False, "label": "other"}], 2, seed=5, downlink__users__grace_s=3)
    assert len(trainings) == 1
    changes = [{"seed": 1}, {"samples": 9}, {"epochs": 3}, {"set": {"downlink.users.file_mbyte": 2}}]
    run(small, [{"use": use, "label": str(change), "train": change} for change in changes])
    run(small, [use], downlink__cells__antennas=2)
    assert run(small, [plugin("0.5", "0.9")]).trials["planned_time_s"][0] != first
    assert len(trainings) == 7


def test_a_damaged_or_unwritable_cache_costs_only_a_training(run, plugin, small, tmp_path, monkeypatch, write):
    first = run(small, [plugin()]).trials["planned_time_s"][0]
    for file in (tmp_path / "cache" / "weights").iterdir():
        file.write_bytes(b"\xff")
    assert run(small, [plugin()]).trials["planned_time_s"][0] == first
    monkeypatch.setattr("netsim.learning.trainer.cache_folder", lambda name: write("a-file", "") / name)
    assert run(small, [plugin()]).trials["planned_time_s"][0] == first


def test_no_sample_is_a_trials_world(model):
    downlink = model("pra")
    trials = [whole_forecast(downlink.world(trial)) for trial in range(5)]
    drawn = [
        *trials,
        *Samples.draw(downlink, 5, "training").forecasts,
        *Samples.draw(downlink, 5, "validation").forecasts,
    ]
    assert len(np.unique([each.rate_bps for each in drawn], axis=None)) == 15 * 40 * 30


def test_a_sweep_over_users_trains_once_at_the_largest(run, plugin, small, trainings):
    results = run(small, [plugin()], sweep={COUNT: [2, 9, {"uniform": [1, 4]}]})
    assert [each.size.users for each in trainings] == [9]
    assert results.about.notes == [
        "Sharp was trained on 8 error-free forecasts of up to 9 users and 8 frames, for 2 epochs from seed 0, "
        "otherwise as the trials."
    ]


@pytest.mark.usefixtures("no_figures")
def test_a_failure_in_a_sweep_over_users_is_replayed_with_the_same_network(run, plugin, small, trainings):
    failing = plugin("    def loss", "    def plan(self, forecast):\n        return 1 / 0\n\n    def loss")
    with pytest.raises(netsim.PolicyError) as raised:
        run(small, [failing], sweep={COUNT: [2, 6]}, out="sweep")
    for replay in raised.value.results.failures["replay"]:
        assert isinstance(CliRunner().invoke(app, shlex.split(replay)[1:]).exception, netsim.PolicyError)
        assert "of up to 6 users" in netsim.load_results("sweep/replay").about.notes[0]
    assert [each.size.users for each in trainings] == [6]


def test_points_that_differ_in_more_than_users_keep_their_own_count(run, plugin, small, trainings):
    run(small, [plugin()], sweep={"downlink": [{"users": {"count": 3 * n}, "cells": {"count": n}} for n in (1, 2)]})
    assert [(each.size.users, each.size.cells) for each in trainings] == [(3, 1), (6, 2)]


@pytest.mark.usefixtures("no_figures")
def test_the_training_settings_can_be_swept_and_the_results_name_them(run, plugin, small, trainings):
    key = "policies.Sharp.train.set.downlink.users.deadline_s"
    results = run(small, [plugin()], sweep={key: [3, 5]}, out="first")
    assert [each.size.frames for each in trainings] == [3, 5]
    assert "with downlink.users.deadline_s = 3.0, unlike the trials" in netsim.load_results("first").about.notes[0]
    pd.testing.assert_series_equal(
        run("first/scenario.yaml").trials["planned_time_s"], results.trials["planned_time_s"]
    )


def test_under_arrivals_planners_train_on_snapshots_once_for_all_forecast_errors(run, trainings):
    users = {"arrivals_per_s": 2, "duration_s": 12, "deadline_s": {"uniform": [2, 9]}}
    scenario = {"downlink": {"users": users, "forecast": {"horizon_s": 5}}}
    policies = [{"use": name, "train": {"samples": 8, "epochs": 1}} for name in ("dnn-unsupervised", "price-net")]
    trials = run(scenario, policies, sweep={"downlink.forecast.gain_error_db": [0, 3]}).trials
    assert len(trainings) == 2 and not trials["undelivered"].any() and trials["transmission_time_s"].nunique() == 4


def test_workers_get_the_trained_network_and_give_the_same_numbers(run, plugin, small, trainings):
    policies = [plugin(), {"use": "dnn-unsupervised", "train": {"samples": 4, "epochs": 1}}]
    there, here = (run(small, policies, 3, jobs=jobs).trials.drop(columns="decision_time_s") for jobs in (2, 1))
    pd.testing.assert_frame_equal(there, here, check_exact=True)
    assert len(trainings) == 2


def test_training_leaves_torch_as_it_was_and_copies_share_the_weights(plugin, small):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    planner = netsim.train(small, plugin(), progress=False)
    assert torch.equal(torch.get_rng_state(), state) and torch.get_num_threads() == threads
    assert copy.deepcopy(planner).trained is planner.trained


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"train": {"set": {"downlink.user.count": 3}}}, "train.set: downlink.user: unknown key. Did you mean 'users'"),
        ({"train": {"set": {COUNT: 0}}}, "at least 1"),
        ({"train": {"set": {"trials": 3}}}, "can have no effect"),
        ({"train": {"set": {"downlink.forecast.gain_error_db": 3}}}, "without errors"),
        ({"train": {"set": {"seed": 3}}}, "train.seed"),
        ({"train": {"set": {"downlink.cells.power_w": 3}}}, "edge_snr_db fixes"),
        ({"train": {"set": {"downlink": None}}}, "no downlink"),
        (
            {"train": {"set": {"downlink.users.deadline_s": 4}}},
            "takes at most 4 frames, and the trials have 8. Train it",
        ),
        ({"train": {"epoch": 3}}, "Did you mean 'epochs'"),
        ({"train": {"samples": 0}}, "at least 1"),
        ({"batch_size": 0}, "batch_size should be"),
        ({"constraint": "none"}, "constraint should be 'lagrangian' or 'penalty'"),
        ({"weight": "w"}, "Did you mean 'weights'"),
        ({"weights": "nowhere"}, "there is no weights file"),
        ({"use": "optimal", "train": {}}, "only a learned policy"),
    ],
)
def test_bad_input_is_refused_before_anything_trains(entry, message, run, plugin, small, trainings):
    with pytest.raises(netsim.InputError, match=message):
        run(small, [plugin(), {"use": "dnn-unsupervised", "train": {"samples": 4}} | entry])
    assert not trainings


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (".mean()", ".mean() / 0", "the loss became inf"),
        (".mean()", "", "a tensor of one number"),
        ("return Net()", "return Nett()", r"NameError.*sharp\.py, line"),
        ("dim=2))", "dim=2))[:, :1]", "the network returned the shape"),
    ],
)
def test_a_failed_training_names_its_fault_and_the_other_policies_finish(old, new, message, run, plugin, small):
    with pytest.raises(netsim.PolicyError, match=f"Sharp failed.*its training failed.*{message}") as caught:
        run(small, ["edf", plugin(old, new)])
    assert caught.value.results.trials["transmission_time_s"].notna().tolist() == [True, False]


def test_training_leaves_cuda_alone_unless_it_is_asked_for(plugin, small, monkeypatch):
    def old_driver():
        raise RuntimeError("The NVIDIA driver on your system is too old")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda.random, "_lazy_init", old_driver)
    assert netsim.train(small, plugin(), progress=False).trained.record.device == "cpu"
    for device, message in (("tpu", "should be cpu or cuda"), ("cuda", "finds no GPU")):
        monkeypatch.setenv("NETSIM_DEVICE", device)
        with pytest.raises(netsim.InputError, match=message):
            netsim.train(small, plugin(), progress=False)


def test_weights_are_trained_again_when_what_users_code_reads_has_changed(
    run, plugin, small, trainings, write, monkeypatch
):
    use = plugin(".mean()", ".mean() ** float(__import__('os').environ['POWER'])")
    write("loss.py", "import os, numpy\ndef loss(m, rng): return float(os.environ['SLOPE']) * numpy.log10(m)")
    counts = []
    for power, slope, fresh in ((1, 30, False), (1, 30, False), (2, 30, False), (2, 40, False), (2, 40, True)):
        monkeypatch.setenv("POWER", str(power))
        monkeypatch.setenv("SLOPE", str(slope))
        run(small, [use], fresh=fresh, downlink__channel__path_loss="loss.py:loss")
        counts.append(len(trainings))
    assert counts == [1, 1, 2, 3, 4]


def test_a_run_without_a_learned_planner_does_not_load_torch():
    code = """
import sys, netsim.cli
for arguments in (["list"], ["run", "pra", "--policy=edf", "--policy=optimal", "--trials=1"]):
    netsim.cli.app(arguments, standalone_mode=False)
assert "torch" not in sys.modules
"""
    listed = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    downlink = listed.partition("Downlink policies")[2].partition("\n\n")[0]
    assert all(name in downlink for name in ("dnn-supervised", "dnn-unsupervised", "price-net"))
