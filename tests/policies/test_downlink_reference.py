"""Against an independent prototype's 200 trials, whose standard error is about 0.5%, as is ours."""

import pytest

from netsim.engine.simulation import simulate
from netsim_policies.downlink.opportunistic import Opportunistic
from netsim_policies.downlink.optimal import Optimal

LITERAL = {"use": "optimal", "guard": False, "rates": "paper", "label": "literal"}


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
    assert mean.loc["literal", "planned_time_s"] == pytest.approx(mean.loc["literal", "plan_bound_s"])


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


@pytest.mark.parametrize(
    ("change", "trials"),
    [
        ({"downlink.users.count": 90}, 300),
        ({"downlink.cells.antennas": 2}, 300),
        ({"downlink.cells.antennas": 1, "downlink.users.count": 30}, 300),
        ({"clock": {"slot_ms": 1, "slots_per_frame": 10}, "downlink.users.deadline_s": 20}, 1),
        ({"clock.slots_per_frame": 10}, 15),
        ({"downlink.users.count": 4000, "downlink.users.file_mbyte": 0.0015}, 1),
    ],
)
def test_optimal_keeps_deadlines_under_load_with_short_frames_and_with_small_files(run, change, trials):
    assert run("pra-busy", ["optimal"], trials, overrides=change | {"bounds": False}).trials["missed"].mean() <= 0.005


@pytest.mark.parametrize("kind", [Optimal, Opportunistic])
def test_a_local_policy_meets_an_arrival_with_that_cells_users_and_loses_nothing(model, kind):
    sizes = []

    def watched(self, *views):
        sizes.append(len(views[-1].user))
        return getattr(kind, method)(self, *views)

    method = "plan" if kind is Optimal else "on_frame"
    policy = type("Watched", (kind,), {method: watched})()
    users = {"arrivals_per_s": 5, "duration_s": 20, "warmup_s": 0}
    world, found = model("city", downlink__cells__count=19, downlink__users=users).world(0), []
    for policy.local in (True, False):
        found.append((simulate(world, policy).scores, sum(sizes)))
        sizes.clear()
    (local, few), (whole, many) = found
    assert few < 0.6 * many
    assert local["missed"] == 0
    assert local["transmission_time_s"] <= 1.01 * whole["transmission_time_s"]


def test_of_equal_frames_optimal_takes_the_first(run, steady):
    """A file of 1 Mbyte takes 0.8 s at a steady 10 Mbit/s, whenever it is sent."""
    users = run(steady(count=1, file_mbyte=1, deadline_s=20), ["optimal"]).users
    assert users["completion_time_s"].tolist() == pytest.approx([0.8])
