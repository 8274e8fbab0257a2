"""`netsim bench`, on small stand-ins for the tasks."""

import sys
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

import netsim
from netsim.benchmark import suite
from netsim.cli import main
from netsim.world.downlink import DownlinkModel

FILES = "downlink: {users: {count: 8, file_mbyte: 2, deadline_s: 3, grace_s: 0.5}}\ntrials: 5\n"
STAND_INS = {
    "files": FILES + "policies: [edf, optimal]",
    "sleep": "extends: files.yaml\nbounds: false\npolicies: [{use: proportional-fair, label: no-controller}]",
    "cell-pairs": "uplink: {pairs: {count: 3}}\ntrials: 5\npolicies: [equal-power, wmmse]",
}
MINE = """
import numpy as np
import netsim

class Mine(netsim.Scheduler):
    def __init__(self, bar=0.0):
        self.bar = bar

    def priority(self, slot):
        return np.where(slot.rate_bps > self.bar * slot.mean_rate_bps, slot.rate_bps, -np.inf)

class Broken(netsim.Scheduler):
    def priority(self, slot):
        raise KeyError("oops")
"""


@pytest.fixture(autouse=True)
def stand_ins(write, monkeypatch, no_figures):
    for task, text in STAND_INS.items():
        write(f"{task}.yaml", text)
    write("mine.py", MINE)
    monkeypatch.setattr(suite, "TASKS", {task: suite.TASKS[task] for task in STAND_INS})
    monkeypatch.setattr(suite, "scenario_of", lambda task: f"{task}.yaml")


def command(monkeypatch, *words):
    monkeypatch.setattr(sys, "argv", ["netsim", "bench", *words])
    with pytest.raises(SystemExit) as stop:
        main()
    return stop.value.code


def test_the_table_has_the_paired_difference_from_the_best_built_in_and_the_bound(monkeypatch, capsys):
    assert command(monkeypatch, "--policy", "mine.py:Mine", "--policy", "max-min", "--out", "out") == 0
    table = pd.read_csv("out/bench.csv").set_index(["task", "policy"])
    assert set(table.index.get_level_values("task")) == {"files", "cell-pairs"}
    trials = netsim.run("files.yaml", policies=["optimal", "edf", "mine.py:Mine"], seed=suite.SEED).trials
    time_s = trials.pivot(index="trial", columns="policy", values="transmission_time_s")
    paired = stats.ttest_rel(time_s["Mine"], time_s["optimal"]).confidence_interval()
    mine = table.loc["files", "Mine"]
    assert mine["best_built_in"] == "optimal" and not mine["built_in"]
    assert mine["score"] == pytest.approx(time_s["Mine"].mean())
    assert mine[["difference_low", "difference_high"]].tolist() == pytest.approx(list(paired))
    assert mine["bound"] == pytest.approx(trials.groupby("policy")["slot_bound_s"].mean()["optimal"])
    assert table.loc["cell-pairs", "max-min"]["best_built_in"] == "wmmse"  # here more is better
    printed = capsys.readouterr().out
    assert "lower is better" in printed and "No bound is known for cell-pairs" in printed
    assert r"\emph{files: transmission time" in Path("out/bench.tex").read_text("utf-8")
    assert Path("out/bench.pdf").is_file()


def test_a_policy_that_saves_time_by_missing_deadlines_comes_last_and_lowers_no_bound():
    alone = netsim.bench(tasks=["files"]).table
    table = netsim.bench([{"use": "mine.py:Mine", "bar": 1.6}]).table
    assert table["policy"].tolist() == ["optimal", "edf", "Mine"]
    assert table["safe"].tolist() == [True, True, False] and table["missed"].iloc[-1] > 0.1
    assert table["bound"].iloc[-1] == alone["bound"].iloc[0]


def test_a_safer_entrant_does_not_make_a_built_in_unsafe(monkeypatch, write):
    """By the usual rule, which goes by the safest policy, `lax` would be marked here."""
    write("files.yaml", FILES + "policies: [{use: mine.py:Mine, bar: 1.6, label: lax}]")
    monkeypatch.setitem(suite.TASKS, "files", suite.TASKS["files"]._replace(limits={"missed": 1.0}))
    table = netsim.bench(["edf"]).table.set_index("policy")
    assert table.loc["lax", "missed"] > 0.1 and table["safe"].all()


def test_a_bare_controller_gets_a_scheduler_and_a_built_in_is_not_run_twice():
    table = netsim.bench(["range-extension", "edf"]).table
    assert table.groupby("task")["policy"].agg(sorted).to_dict() == {
        "files": ["edf", "optimal"],
        "sleep": ["no-controller", "range-extension"],
    }


def test_tuning_never_meets_the_scored_worlds(monkeypatch):
    met, world = [], DownlinkModel.world

    def noted(model, trial, purpose="evaluation"):
        met.append((model.seed, purpose))
        return world(model, trial, purpose)

    monkeypatch.setattr(DownlinkModel, "world", noted)
    monkeypatch.setattr("netsim.benchmark.run.BUDGET", 2)
    monkeypatch.setattr("netsim.benchmark.run.say", lambda text, _: met.append(text))
    standings = netsim.bench(["mine.py:Mine"], tasks=["files", "sleep"], vary={"bar": (0.7, 0.9)}, jobs=1)
    table = standings.table.set_index("policy")
    tuning = met[met.index("Tuning for files.") + 1 : met.index("Task 1 of 2: files")]
    assert tuning and all(seed != suite.SEED for seed, _ in tuning)
    assert (suite.SEED, "evaluation") in met and "bar: 0." in table.loc["Mine", "entry"]


def test_a_failing_policy_leaves_the_others_results(monkeypatch, capsys):
    assert command(monkeypatch, "--policy", "mine.py:Broken", "--policy", "max-min") == 1
    table = pd.read_csv("results/bench/bench.csv").set_index("policy")
    assert pd.isna(table.loc["Broken", "score"]) and table["score"].drop("Broken").notna().all()
    assert "On files, Broken failed" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("policies", "options", "message"),
    [
        (["edf"], {"tasks": ["file"]}, "Did you mean 'files'"),
        (["edf"], {"tasks": ["sleep"]}, "edf suits none of these tasks. Its own are files"),
        (["edf", "srpt"], {"vary": {"a": (0, 1)}}, "one policy"),
        ([{"use": "optimal", "guard": False}], {}, "on the task files: .*two policies are labelled 'optimal'"),
    ],
)
def test_a_slip_is_refused_before_anything_runs(policies, options, message):
    with pytest.raises(netsim.InputError, match=message):
        netsim.bench(policies, **options, out="out")
    assert not Path("out").exists()
