"""`netsim.tune`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import netsim
from netsim.cli import app
from netsim.results.group import Group
from netsim.scenario.goals import Goal
from netsim.study import dispatch, search

ONE_DEVICE = {"trials": 3, "uplink": {"rank": {"highest": "sum_rate_bps"}, "devices": [{"task": "cnn"}]}}
ONE_DEVICE["uplink"]["tasks"] = {"cnn": {"a": 1, "b": 1, "sample_bits": 100}}
SEEN = []


class Hill(netsim.PowerAllocator):
    """It sends with the most power at x = 3 and n = 2, and so has the highest rate there."""

    def __init__(self, x: float = 9.0, n: int = 2, mode: str = "on") -> None:
        if x < 0:
            raise ValueError("x should not be negative")
        self.x, self.n, self.mode = x, n, mode

    def allocate(self, uplink):
        SEEN.append((self.x, float(uplink.gain.sum())))
        if self.mode == "crash":
            raise RuntimeError("as asked")
        return np.array([uplink.budget_mw / (1 + (self.x - 3) ** 2 + (self.n - 2) ** 2)])


class Quitter(netsim.Scheduler):
    """It saves air time by being picky about slots, and past some point misses deadlines for it."""

    def __init__(self, least_mbps: float = 0.0) -> None:
        self.least_mbps = least_mbps

    def priority(self, slot):
        return np.where(slot.rate_bps > 1e6 * self.least_mbps, slot.rate_bps, -np.inf)


@pytest.fixture(autouse=True)
def nothing_seen(no_figures):
    SEEN.clear()


def tune(vary, scenario=ONE_DEVICE, policy=Hill, **options):
    return netsim.tune(scenario, policy, vary, **{"jobs": 1, "search_trials": 2, "budget": 4} | options)


def test_the_search_finds_the_top_of_a_hill_on_worlds_that_no_trial_meets():
    tuned = tune({"x": (0, 10)}, budget=24, overrides={"policies": ["equal-power"]})
    assert tuned.arguments["x"] == pytest.approx(3, abs=0.3)
    assert list(tuned.results.about.links) == ["Hill", "Hill-tuned", "equal-power"]
    assert tuned.results.compare("Hill").query("metric == 'sum_rate_bps'")["difference"].iloc[0] > 0
    searched = {gain for x, gain in SEEN if x not in (9, tuned.arguments["x"])}
    SEEN.clear()
    again = netsim.run(ONE_DEVICE, policies=[tuned.policy], jobs=1)
    assert (len(searched), searched & {gain for _, gain in SEEN}) == (10, set())
    assert again.trials["sum_rate_bps"].tolist() == tuned.results.trials["sum_rate_bps"].tolist()[3:6]


@pytest.mark.parametrize("rank", ["highest", "lowest"])
def test_the_optimiser_is_told_a_loss_that_falls_as_the_ranked_metric_improves(monkeypatch, rank):
    import optuna

    studies, create = [], optuna.create_study
    monkeypatch.setattr(optuna, "create_study", lambda **options: studies.append(create(**options)) or studies[0])
    tune({"x": (0, 10)}, overrides={"uplink.rank": {rank: "sum_rate_bps"}})
    best_first = sorted(studies[0].trials, key=lambda trial: abs(trial.params["x"] - 3), reverse=rank == "lowest")
    assert studies[0].best_params == best_first[0].params


def test_the_search_calls_unsafe_all_that_a_dagger_would_mark():
    """All are within a tenth of the margin, but `steady` is sure to miss more, and `bursts` misses more than that."""
    missed = {"none": [0] * 4, "rare": [0, 0, 0, 4e-4], "steady": [2e-4] * 4, "bursts": [0, 0, 0, 2e-3]}
    trials = {label: pd.DataFrame({"missed": each, "requests": 9}) for label, each in missed.items()}
    group = Group({}, "downlink", trials, {}, Goal("x", safe=("missed",)))
    dangers = search._dangers(group, {"missed": "none"})
    assert dangers == pytest.approx({"none": 0, "rare": 0, "steady": 0.02, "bursts": 0.05})


def test_a_setting_that_wins_by_missing_deadlines_is_not_the_winner():
    users = {"count": 2, "file_mbyte": 0.1, "deadline_s": 0.3, "grace_s": 0}
    scenario = {"trials": 5, "downlink": {"cells": {"count": 1, "antennas": 1}, "users": users}}
    vary = {"least_mbps": [1, 1000]}
    for safe, winner in (([], {"least_mbps": 1000}), (None, None)):
        rank = {
            "metrics": [lambda trial: {"slots": len(trial.grants)}],
            "downlink.rank": {"lowest": "slots", "safe": safe},
        }
        tuned = tune(vary, scenario, Quitter, overrides=rank, budget=6)
        assert tuned.arguments == winner if winner else tuned.arguments != {"least_mbps": 1000}
    assert not tuned.search.query("least_mbps == 1000")["safe"].any()


def test_a_stopped_search_carries_on_to_the_same_end(monkeypatch):
    vary, work, calls = {"x": (0.1, 10, "log"), "n": (1, 4)}, dispatch.work, []
    whole = tune(vary, budget=12)
    uninterrupted = len(SEEN)

    def stopping(*given):
        calls.append(given)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return work(*given)

    monkeypatch.setattr(dispatch, "work", stopping)
    with pytest.raises(KeyboardInterrupt):
        tune(vary, budget=12, out="out")
    SEEN.clear()
    resumed = tune(vary, budget=12, out="out")
    pd.testing.assert_frame_equal(resumed.search, whole.search)
    assert len(SEEN) < uninterrupted
    assert type(resumed.arguments["n"]) is int
    assert len(pd.read_csv("out/search.csv").query("stage == 'search'")) == 12


def test_a_setting_that_fails_is_noted_and_the_default_stays_if_none_beats_it():
    tuned = tune({"mode": ["crash", "on"]}, budget=6)
    assert (tuned.arguments, list(tuned.results.about.links)) == ({}, ["Hill"])
    assert "as asked" in tuned.notes[0]


@pytest.mark.parametrize(
    ("vary", "options", "fault"),
    [
        ({"y": (0, 1)}, {}, "no argument 'y'"),
        ({"x": (-1, 1)}, {}, "with -1.0.*should not be negative"),
        ({"x": (2, 1)}, {}, "low one first"),
        ({"x": (0, 1, "log")}, {}, "above 0"),
        ({"x": 3}, {}, "list of choices"),
        ({"x": (0, 1)}, {"budget": 0}, "budget should be"),
        ({"x": (0, 1)}, {"scenario": ONE_DEVICE | {"sweep": {"uplink.antennas": [2, 4]}}}, "--set uplink.antennas=2"),
    ],
)
def test_a_search_that_cannot_work_is_refused_before_it_starts(vary, options, fault):
    with pytest.raises(netsim.InputError, match=fault):
        tune(vary, **options)
    assert not SEEN


def test_the_command_prints_an_entry_to_paste():
    command = "tune pra --policy proportional-fair --vary forget=0.0001:0.5:log --budget 4 --trials 2 --jobs 1"
    done = CliRunner().invoke(app, [*command.split(), "--set", "policies=[edf]", "--search-trials", "2"])
    assert "{use: proportional-fair, label: proportional-fair-tuned, forget: " in done.output
    assert Path("results/pra-tune-proportional-fair/search.csv").exists()
