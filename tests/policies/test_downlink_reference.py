"""Against an independent prototype's 200 trials, whose standard error is about 0.5%, as is ours."""

import pytest

LITERAL = {"use": "optimal", "guard": False, "label": "literal"}


@pytest.mark.parametrize(
    ("file_mbyte", "plan_bound", "slot_bound", "edf", "optimal", "literal_missed"),
    [
        (1, 102.4, 74.2, 188.4, 109.0, 0.006),
        ({"uniform": [1, 3]}, 204.4, 147.9, 370.0, 212.9, 0.067),
        ({"uniform": [5, 15]}, 1067, 810, 1765, 1094, 0.188),
    ],
)
def test_the_reference_table(run, file_mbyte, plan_bound, slot_bound, edf, optimal, literal_missed):
    trials = run("pra", ["edf", "optimal", LITERAL], trials=200, downlink__users__file_mbyte=file_mbyte).trials
    mean = trials.groupby("policy").mean(numeric_only=True)
    time_s = mean["transmission_time_s"]
    measured = [*mean.loc["edf", ["plan_bound_s", "slot_bound_s"]], time_s["edf"], time_s["optimal"]]
    assert [1000 * each for each in measured] == pytest.approx([plan_bound, slot_bound, edf, optimal], rel=0.02)
    assert mean.loc["literal", "missed"] == pytest.approx(literal_missed, abs=0.005, rel=0.25)
    assert mean.loc["optimal", "missed"] <= 0.001
    assert time_s["optimal"] <= 1.03 * time_s["literal"]
    assert mean.loc["optimal", "planned_time_s"] == pytest.approx(mean.loc["optimal", "plan_bound_s"])


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("pra", {"downlink.users.deadline_s": {"uniform": [5, 30]}}),
        ("pra-busy", {"downlink.users.deadline_s": {"uniform": [15, 30]}}),
        ("pra", {"downlink.cells.antennas": 2}),
        ("pra", {"downlink.cells.antennas": 2, "downlink.users.file_mbyte": {"uniform": [3, 9]}}),
        ("pra", {"downlink.cells.antennas": 1}),
        ("pra", {"downlink.cells.antennas": 1, "downlink.users.file_mbyte": {"uniform": [2, 6]}}),
    ],
)
def test_the_guard_holds_with_mixed_deadlines_and_few_antennas(run, name, change):
    assert run(name, ["optimal"], trials=150, overrides=change | {"bounds": False}).trials["missed"].mean() <= 0.005


def test_the_guard_holds_near_capacity_with_two_antennas(run):
    # Misses here come from the one trial in seventy that saturates a cell, so the mean needs many trials.
    trials = run("pra-busy", ["optimal"], trials=2000, downlink__cells__antennas=2, overrides={"bounds": False}).trials
    assert trials["missed"].mean() <= 0.005
