"""The suite is frozen, and what is published of it agrees with it."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import netsim
from netsim.benchmark import suite
from netsim.policy import registry
from netsim.scenario.load import load
from netsim.scenario.merge import label_of
from netsim.scenario.source import bundled, dump

ROOT = Path(__file__).parents[2]


class Probe(netsim.Scheduler):
    """Its scores follow the channels, the deadlines and the forecasts. Unlike a built-in, it is never improved."""

    memory = (1.0,)

    def on_frame(self, slot, forecast):
        slot.memory[0, slot.user.searchsorted(forecast.user)] = 1 + forecast.expected_rate_bps.mean(axis=1)

    @netsim.compiled
    def priority(self, slot):
        return slot.rate_bps / slot.memory[0] / (1 + np.minimum(np.abs(slot.deadline_s - slot.now_s), 100))


class UplinkProbe(netsim.PowerAllocator):
    def allocate(self, uplink):
        told = sum(task.a * task.b + task.measured[-1][1] if task.measured else task.a for task in uplink.tasks)
        weight = np.diagonal(uplink.expected_gain) ** (1 / (2 + told))
        return np.minimum(uplink.max_power_mw, weight / weight.sum() * min(uplink.budget_mw, 1e4))


def fingerprint(task):
    scenario = load(suite.scenario_of(task), seed=suite.SEED).points[0].scenario
    probe = Probe if scenario.downlink else UplinkProbe
    results = netsim.run(suite.scenario_of(task), policies=[probe], seed=suite.SEED, trials=1, jobs=1)
    goal, scores = results.groups[0].goal, results.trials.iloc[0]
    names = (goal.metric, *goal.safe, "throughput_bps", "delay_s", "slot_bound_s", "sum_rate_bps", "objective_bound")
    return {
        "settings": dump(scenario.model_dump(exclude_defaults=True, exclude={"policies"}), inline=True),
        "goal": [goal.metric, goal.highest, *goal.safe],
        "limits": dict(suite.TASKS[task].limits),
        "scores": {name: float(scores[name]) for name in names if pd.notna(scores.get(name))},
    }


@pytest.mark.parametrize("task", suite.TASKS)
def test_a_task_is_as_its_version_froze_it(task):
    """If this fails, raise the suite's VERSION and add a file of the new fingerprints. Never edit an old one."""
    frozen = json.loads(Path(__file__).with_name(f"version-{suite.VERSION}.json").read_text("utf-8"))
    assert list(frozen) == list(suite.TASKS)
    assert fingerprint(task) == frozen[task] | {"scores": pytest.approx(frozen[task]["scores"], rel=1e-4)}


@pytest.mark.parametrize(
    ("policy", "tasks"),
    [
        ("edf", "files no-oracle video packets xr"),
        ("optimal", "files no-oracle video"),
        ("switch-off", "small-cells sleep"),
        ({"use": "edf", "controller": "soft-reuse"}, "small-cells sleep"),
        ("max-min", "feedback labels cell-pairs"),
        ("lcpa", "feedback labels"),
        ({"use": np.sum, "env": "netsim/Frames-v0"}, "files no-oracle video packets xr"),
        ({"use": np.sum, "env": "netsim/Network-v0"}, "small-cells sleep"),
        ({"use": np.sum, "env": "netsim/Uplink-v0"}, "feedback labels cell-pairs"),
    ],
)
def test_a_policy_meets_the_tasks_of_its_kind(policy, tasks):
    assert suite.tasks_for(suite.entry_of(policy)) == tasks.split()


def test_no_bundled_scenario_has_the_suites_seed():
    assert suite.SEED not in {load(name).points[0].scenario.seed for name in bundled()}


def test_the_leaderboard_has_every_built_in_and_each_task_starts_with_its_winner():
    board = pd.read_csv(ROOT / "results/reference/leaderboard/bench.csv")
    assert set(board["suite"]) == {suite.VERSION}
    assert set(board["policy"]) >= {*registry.registered(), *registry.registered("controller")}
    for task in suite.TASKS:
        rows = board[board["task"] == task].set_index("policy")
        assert label_of(suite.leaders(task)[0]) == rows["best_built_in"].iloc[0] == rows.index[0]
        assert set(map(label_of, suite.leaders(task))) <= set(rows.index)


def test_make_results_has_a_recipe_for_each_published_folder():
    recipes = runpy.run_path(str(ROOT / "benchmarks/results.py"))["RECIPES"]
    assert {path.name for path in (ROOT / "results/reference").iterdir()} == set(recipes)
