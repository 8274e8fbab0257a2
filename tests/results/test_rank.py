"""`rank`: its defaults, the marks that follow from it, and the tables that follow those."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import netsim
from netsim.report.link import links
from netsim.report.scoreboard import boards
from netsim.report.verdict import verdict
from netsim.results.group import Group
from netsim.results.ranking import rank
from netsim.scenario.goals import Goal, goal_of
from netsim.scenario.load import load

ADAPTIVE, TIMED = {"video": {"bitrate_mbps": [1, 2]}}, {"packets": {"budget_ms": 50}}


def mix(*kinds):
    return {"classes": {f"c{index}": {"share": 1 / len(kinds)} | kind for index, kind in enumerate(kinds)}}


@pytest.mark.parametrize(
    ("users", "given", "goal"),
    [
        ({}, None, ("transmission_time_s", False, ("missed",))),
        ({"video": {}}, None, ("transmission_time_s", False, ("stall_s", "startup_s"))),
        (ADAPTIVE, None, ("qoe", True, ("startup_s",))),
        (TIMED, None, ("missed", False, ())),
        ({"packets": {}}, None, ("delay_s", False, ("missed",))),
        ({"full_buffer": True}, None, ("throughput_bps", True, ("edge_throughput_bps",))),
        (mix({"video": {}}, TIMED), None, ("transmission_time_s", False, ("missed", "stall_s", "startup_s"))),
        (mix({"full_buffer": True}, TIMED), None, ("throughput_bps", True, ("missed",))),
        (ADAPTIVE, {"lowest": "energy_j"}, ("energy_j", False, ("stall_s", "startup_s", "throughput_bps"))),
        (mix({"full_buffer": True}, TIMED), {"lowest": "energy_j"}, ("energy_j", False, ("missed", "throughput_bps"))),
        (mix({"full_buffer": True}, TIMED), {"lowest": "delay_s"}, ("delay_s", False, ("missed",))),
        ({}, {"highest": "fairness", "safe": []}, ("fairness", True, ())),
    ],
)
def test_each_traffic_has_its_default_and_keeps_its_safety_under_another_metric(users, given, goal):
    scenario = load({"downlink": {"users": users, "rank": given}}).points[0].scenario
    assert goal_of(scenario, "downlink")[:3] == goal


def marks(goal, own=(), **columns):
    """For policies a, b and c, whose three trials lie 1% about these means."""
    trials = {
        label: pd.DataFrame({name: [0.99 * v[i], v[i], 1.01 * v[i]] for name, v in columns.items()} | {"requests": 9})
        for i, label in enumerate("abc")
    }
    ranking = rank(Group({}, "downlink", trials, {}, goal, own))
    return "".join(label + ranking.mark(label).strip() for label in "abc")


def test_the_marks_follow_the_direction_of_each_metric():
    assert marks(Goal("qoe", True), qoe=[1, 3, 2]) == "ab*c"
    assert marks(Goal("qoe", False), qoe=[1, 3, 2]) == "a*bc"
    assert marks(Goal("energy_j", safe=("stall_s",)), energy_j=[1, 2, 3], stall_s=[9, 0, 0]) == "a†b*c"
    assert marks(Goal("energy_j", safe=("fairness",)), energy_j=[1, 2, 3], fairness=[0.5, 0.9, 0.9]) == "a†b*c"
    assert marks(Goal("x", safe=("y",)), ("x", "y"), x=[1, 2, 3], y=[1, 1, 5]) == "a*bc†"
    assert marks(Goal("x", False, ("y",), ("y",)), ("x", "y"), x=[1, 2, 3], y=[1, 5, 5]) == "a†b*c"
    assert marks(Goal("x", safe=("y", "z")), x=[1, 2, 3], y=[0, 1, 1], z=[1, 0, 1]) == "a†b†c†"
    assert marks(Goal("x", safe=("misspelt",)), x=[1, 2, 3]) == "abc"


def test_another_rank_moves_the_star_and_recomputes_nothing(run, capsys, no_figures):
    policies = ["edf", "optimal", "max-rate", "lcpa", "sum-rate"]
    first = run("roadside", policies, trials=5, out="out")
    goals = {"downlink.rank.lowest": "completion_time_s", "uplink.rank.highest": "objective"}
    second = run("roadside", policies, trials=5, out="out", overrides=goals)
    assert "Reused 25 of 25" in capsys.readouterr().err
    assert [rank(group).best for group in first.groups] == ["optimal", "lcpa"]
    assert [rank(group).best for group in netsim.load_results("out").groups] == ["max-rate", "sum-rate"]
    assert next(boards(second)).headers[:2] == ["completion time (s)", "vs edf"]
    assert second.plot().axes[0].get_xlabel() == "completion time (s)"
    means = second.trials.groupby("policy")["completion_time_s"].mean()
    text = verdict(links(second)[0], "edf")
    assert text.startswith("On the downlink, max-rate is best, with the lowest completion time")
    assert f"That is {100 * (1 - means['max-rate'] / means['edf']):.1f} ± " in text


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"downlink.rank.lowest": "energy_j"}, r"only with `downlink.cells.energy: \{\}`"),
        ({"downlink.rank.safe": "stall_s"}, "only for users of video"),
        ({"downlink.rank.lowest": "mised"}, "Did you mean 'missed'"),
        ({"downlink.rank.lowest": "big.missed"}, "no class 'big'"),
        ({"uplink.rank.lowest": "measured_error"}, "uplink.measure: true"),
        ({"uplink.rank": {"lowest": "objective", "highest": "objective"}}, "not both"),
    ],
)
def test_a_metric_that_the_run_cannot_have_is_refused_with_the_cure(run, settings, fault):
    with pytest.raises(netsim.InputError, match=fault):
        run("roadside", ["edf", "lcpa"], overrides=settings)


def test_a_users_metric_in_a_built_ins_place_shows_and_counts_as_theirs(run):
    def mine(trial):
        return {"throughput_bps": len(trial.users)}

    settings = {"metrics": [mine], "downlink.users.count": {"uniform": [1, 30]}}
    results = run("pra", ["edf"], trials=4, overrides=settings)
    counts = results.trials["requests"]
    assert results.summary.set_index("metric")["mean"]["throughput_bps"] == pytest.approx(counts.mean())  # unweighted
    assert {board.title: board.headers for board in boards(results)}["Your downlink metrics"] == ["throughput_bps"]
    misspelt = run("pra", ["edf"], overrides=settings | {"downlink.rank.lowest": "troughput_bps"})
    assert "Did you mean 'throughput_bps'" in next(boards(misspelt)).notes[0]


def test_version_1_ranks_as_it_did_and_its_fairness_is_the_users():
    shutil.copy(Path(__file__).parent / "stored" / "version-1.h5", "results.h5")
    with h5py.File("results.h5", "r+") as file:
        file["trials/fairness"] = file["trials/missed"][:] + 7
        file["trials/fairness"].attrs["name"] = "fairness"
    down, up = netsim.load_results(".").groups[:2]
    assert (down.goal, up.goal) == (Goal("transmission_time_s", safe=("missed",)), Goal("classification_error"))
    assert down.describe("fairness").table == "own"


def test_a_sweep_that_changes_the_traffic_ranks_each_point_by_its_own_default(run):
    sweep = {"downlink.users.video.bitrate_mbps": [1, [1, 2]]}
    results = run("video", ["edf"], sweep=sweep, downlink__users__stay_s=6, downlink__users__count=2)
    assert [group.goal.metric for group in results.groups] == ["transmission_time_s", "qoe"]


class Withholding(netsim.Scheduler):
    def __init__(self, until_s: float, first: int = 0) -> None:
        self.until_s, self.first = until_s, first

    def priority(self, slot):
        return np.where((slot.user >= self.first) & (slot.now_s < self.until_s), -np.inf, -slot.delivered_bits)


@pytest.mark.parametrize("bitrate_mbps", [2, [1, 2]])
@pytest.mark.parametrize("given", [None, {"lowest": "utilisation"}])
def test_a_video_that_starts_late_is_unsafe(run, steady, bitrate_mbps, given):
    scenario = steady(count=2, stay_s=30, video={"bitrate_mbps": bitrate_mbps, "buffer_s": 60})
    policies = [{"use": Withholding, "until_s": each, "first": 1, "label": f"after {each}"} for each in (0, 0.3, 3)]
    (group,) = run(scenario, policies, trials=2, overrides={"downlink.rank": given, "bounds": False}).groups
    assert rank(group).unsafe == {"after 3": ["startup_s"]}


KINDS = {
    "files": {"file_mbyte": 0.01, "deadline_s": 0.2},
    "hopeless files": {"file_mbyte": 10, "deadline_s": 0.2},
    "video": {"video": {"segment_s": 0.2}, "stay_s": 1},
    "adaptive": {"video": {"segment_s": 0.2, "bitrate_mbps": [1, 2]}, "stay_s": 1},
    "timed": TIMED | {"stay_s": 0.2},
    "patient": {"packets": {}, "stay_s": 0.2},
    "full": {"full_buffer": True, "stay_s": 0.2},
}


@pytest.mark.parametrize(
    "names", [*KINDS, "full+patient", "full+video", "adaptive+files", "timed+patient", "video+timed"]
)
def test_a_policy_that_serves_nobody_never_leads(run, steady, names):
    scenario = steady(count=4, grace_s=0, **mix(*(KINDS[name] for name in names.split("+")))) | {"bounds": False}
    for given in (None, {"lowest": "utilisation"}):
        policies = [{"use": Withholding, "until_s": 1e9}, "round-robin"]
        (group,) = run(scenario, policies, trials=2, overrides={"downlink.rank": given}).groups
        assert rank(group).order[0] == "round-robin"


def test_the_delays_table_holds_every_packet(run, steady):
    """Two users get a packet every slot, and the cell serves one, so about half are dropped."""
    packets = {"size_byte": 12_500, "interval_ms": 10, "budget_ms": 30}
    results = run(steady(count=2, stay_s=2, packets=packets), ["edf"], trials=2, clock__slot_ms=10)
    delays = results.delays
    assert delays["packets"].sum() == results.users["packets"].sum() == 800
    assert set(delays["delay_s"]) <= {0.01, 0.02, 0.03, float("inf")}
    assert delays.query("delay_s > 1")["packets"].sum() / 800 == pytest.approx(0.5, abs=0.02)
    (line,) = results.plot(y="delay_s", kind="ccdf").axes[0].lines
    assert line.get_xydata()[-1] == pytest.approx([30, 50], abs=2)


def test_nobody_is_best_where_the_safe_metric_is_0_for_all(run):
    users = {"count": 12, "speed_mps": 0, "full_buffer": True, "stay_s": 1}
    results = run({"downlink": {"cells": {"residual_mhz": [10, 0]}, "users": users}}, ["max-rate", "edf"], trials=8)
    assert (rank(results.groups[0]).order[0], rank(results.groups[0]).best) == ("max-rate", None)
    assert "all have 0 edge throughput" in " ".join(next(boards(results)).notes)
