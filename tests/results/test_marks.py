"""The marks, the bound and the capacity, from trials that are written by hand."""

from pathlib import Path

import numpy as np
import pytest

import netsim
from netsim.report.figures import drawings
from netsim.report.latex import latex
from netsim.report.link import links
from netsim.report.scoreboard import boards
from netsim.results import hdf
from netsim.results.ranking import rank
from netsim.scenario.goals import Goal

TIME, NOISE = "transmission_time_s", np.array([-1.0, 1, -1, 1])
COUNT = "downlink.users.count"


def unsafe(by_hand, metric, **policies):
    trials = [{"policy": label, metric: np.zeros(4) + values} for label, values in policies.items()]
    return set(rank(by_hand(trials, goal=Goal(TIME, safe=(metric,))).groups[0]).unsafe)


@pytest.mark.parametrize(("metric", "safest", "sign"), [("missed", 0, 1), ("satisfied", 1, -1), ("delay_s", 1, 1)])
def test_who_does_worse_is_never_the_safer(by_hand, metric, safest, sign):
    harm = {"none": 0, "rare": [0, 0, 0, 0.016], "steady": 0.005, "bursts": [0, 0, 0, 0.024]}
    policies = {label: safest + sign * np.array(each) for label, each in harm.items()}
    assert unsafe(by_hand, metric, **policies) == {"steady", "bursts"}
    del policies["steady"]
    assert not unsafe(by_hand, metric, **policies)


@pytest.mark.parametrize(
    ("metric", "safest", "margin"),
    [("missed", 0.5, 0.01), ("stall_s", 0.5, 0.1), ("stall_s", 5, 0.5), ("qoe", -5, -0.5), ("startup_s", 1, 0.5)],
)
def test_a_clear_margin_marks_where_the_trials_cannot_tell(by_hand, metric, safest, margin):
    policies = {
        "safest": safest,
        "near": safest + margin * (0.95 + 2 * NOISE),
        "far": safest + margin * (1.05 + 2 * NOISE),
    }
    assert unsafe(by_hand, metric, **policies) == {"far"}


def test_a_sure_difference_marks_unless_it_is_rounding_or_a_moment_of_startup(by_hand):
    assert unsafe(by_hand, "stall_s", a=100, b=100.00001, c=100.001) == {"c"}
    assert unsafe(by_hand, "qoe", a=100, b=99.99999, c=99.999) == {"c"}
    assert unsafe(by_hand, "startup_s", a=10, b=10.4, c=10.6) == {"c"}


@pytest.mark.parametrize("shares", [(0.3, 0.309, 0.311), (0.99, 0.9909, 0.9911)])
def test_where_all_miss_everything_giving_up_is_unsafe(by_hand, shares):
    left = dict(zip(["tries", "nearly", "idle"], shares, strict=True))
    trials = [{"policy": label, "missed": [1, 1], "undelivered": each} for label, each in left.items()]
    assert rank(by_hand(trials).groups[0]).unsafe == {"idle": ["undelivered"]}
    assert not rank(by_hand(trials, goal=Goal(TIME)).groups[0]).unsafe


@pytest.mark.parametrize(
    ("changes", "best", "unbeaten"),
    [
        ({}, "a", []),
        ({"b": {TIME: 2 + NOISE}}, None, ["b"]),
        ({"b": {TIME: 1 + 1e-7}}, None, ["b"]),
        ({"b": {TIME: np.nan}}, None, []),
        ({"b": {TIME: np.nan, "missed": [1] * 4}}, "a", []),
        ({"b": {"decision_time_s": np.nan}}, None, []),
        ({"c": {TIME: 0.5, "missed": [1] * 4}}, "a", []),
        ({"b": {"missed": [1] * 4}, "c": {TIME: 0.5, "missed": [1] * 4}}, None, ["c"]),
        ({"b": {"charged_time_s": 1.9, "file_users": 1, "requests": 2}}, "a", []),
        ({"b": {"charged_time_s": 2.1, "file_users": 1, "requests": 2}}, None, ["b"]),
    ],
)
def test_the_best_beats_every_rival_and_none_is_unaccounted_for(by_hand, changes, best, unbeaten):
    usual = {"missed": [0] * 4, "charged_time_s": 0}
    trials = [{"policy": label, TIME: 1 + index} | usual | changes.get(label, {}) for index, label in enumerate("abc")]
    ranking = rank(by_hand(trials).groups[0])
    assert (ranking.best, ranking.unbeaten) == (best, unbeaten)


@pytest.fixture
def bounded(by_hand):
    """Where x is 2, `idle` misses everything, and takes less time than the bound of the others."""
    policies = {"slow": (10, 5), "fast": (6, 4), "idle": (2, 1)}
    trials = [
        {"x": x, "y": y, "policy": label, TIME: [time, time], "slot_bound_s": bound, "missed": float(x == bound + 1)}
        for x in (1, 2)
        for y in (1, 2)
        for label, (time, bound) in policies.items()
    ]
    return by_hand(trials, ["x", "y"])


def test_tables_and_figures_share_the_lowest_bound_of_the_safe_policies(bounded):
    board = next(boards(bounded))
    gaps = [[row.cells[board.headers.index("above slot bound")] for row in each.rows] for each in board.sections[::2]]
    assert gaps == [["+900%", "+500%", "+100%"], ["+150%", "+50%", ""]]
    for policies in (None, ["slow"]):
        assert bounded.plot(at={"y": 1}, policies=policies).axes[0].lines[-1].get_ydata().tolist() == [1, 4]
    assert bounded.plot(at={"x": 2, "y": 1}).axes[0].lines[-1].get_xdata() == [4, 4]


def test_every_figure_of_means_sets_unsafe_points_apart(bounded):
    for options, place in [({"x": "x"}, [2, 2]), ({"x": "missed"}, [100, 2]), ({"at": {"x": 2, "y": 1}}, [2, 2])]:
        figure = bounded.plot(**{"at": {"y": 1}} | options)
        (crosses,) = (each for each in figure.axes[0].collections if "†" in each.get_label())
        assert crosses.get_offsets().tolist() == [place]
        assert "unsafe" in figure.legends[0].texts[-1].get_text()
    hatched = [[each.get_xy() for each in axes.patches] for axes in bounded.plot(kind="heatmap").axes[:3]]
    assert hatched == [[], [], [(0.5, -0.5), (0.5, 0.5)]]
    chart = next(drawings(links(bounded)))()
    assert "crossed point is unsafe" in chart.caption
    assert set(chart.data.query("unsafe")[["x", "policy"]].itertuples(index=False)) == {(2, "idle")}


def test_the_capacity_is_weighted_and_has_an_interval_and_a_policy_that_failed_has_none(by_hand):
    """With 20 and 40 users in two cells, `a` satisfies 100% and (0.9 + 3 × 0.7) / 4 = 75%: 90% at 14 users a cell."""
    shares = {
        "a": ([1, 1], [0.9, 0.7]),
        "good": ([1, 1],) * 2,
        "bad": ([0.1, 0.1],) * 2,
        "fails": ([1, 1], [1, np.nan]),
    }
    trials = [
        {COUNT: count, "policy": label, "satisfied": each[at] * 10, "packets_users": [100, 300] * 10}
        | {"decision_time_s": each[at] * 10}
        for at, count in ((1, 40), (0, 20))
        for label, each in shares.items()
    ]
    hdf.write(by_hand(trials, [COUNT], Goal("satisfied", True), cells=[2, 2]), Path("results.h5"))
    results = netsim.load_results(".")
    found = results.capacity.set_index("policy")
    assert found["capacity"].to_dict() == pytest.approx({"a": 14, "good": np.inf, "bad": -np.inf})
    for end in ("ci_low", "ci_high"):
        busy, quiet = results.summary.query("policy == 'a' and metric == 'satisfied'")[end]
        assert found.loc["a", end] == pytest.approx(10 + 10 * (quiet - 0.9) / (quiet - busy))
    (board,) = (each for each in boards(results) if each.title == "Capacity")
    first, *rest = (row.cells[0] for row in board.sections[0].rows)
    assert (first[:4], rest) == ("14.0", ["over 20", "under 10"])
    assert "good & over 20" in latex([board])
    assert by_hand(trials, [COUNT]).capacity.empty


def test_each_other_swept_value_has_its_own_capacity_and_one_trial_no_interval(by_hand):
    trials = [{"x": x, COUNT: n, "policy": "a", "satisfied": [1.0 - (n == 22)]} for x in (1, 2) for n in (2, 12, 22)]
    found = by_hand(trials, ["x", COUNT], cells=[1, 1, 1, 2, 2, 2]).capacity
    assert found[["x", "capacity", "swept_from", "swept_to"]].to_numpy() == pytest.approx(
        np.array([[1, 13, 2, 22], [2, 6.5, 1, 11]])
    )
    assert found["ci_low"].isna().all()
