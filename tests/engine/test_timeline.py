"""Cases worked by hand, in a cell that carries 100,000 bits a slot."""

from types import SimpleNamespace

import numpy as np
import pytest

import netsim
from netsim.engine.downlink.following import Follower
from netsim.engine.simulation import simulate
from netsim.scenario.schema import Clock
from netsim_policies.downlink.edf import EarliestDeadline
from netsim_policies.downlink.round_robin import RoundRobin


class Never(netsim.Scheduler):
    def priority(self, slot):
        return np.full(len(slot.user), -np.inf)


class Ties(netsim.Scheduler):
    def priority(self, slot):
        return np.zeros(len(slot.user))


class InFrame(netsim.Planner):
    def __init__(self, frame=-1, part=1.0):
        self.frame, self.part = frame, part

    def plan(self, forecast):
        share = np.zeros(forecast.rate_bps.shape)
        share[:, self.frame] = self.part / forecast.normalised_rate[:, self.frame]
        return share


def grants(model, scenario, policy, **options):
    return simulate(model(scenario).world(0), policy, logged=range(1000), **options).tables["grants"]


def test_a_slot_is_held_even_if_the_file_ends_inside_it(run, steady):
    results = run(steady(count=2, file_mbyte=0.03, deadline_s=1), [Ties()])
    assert results.users["transmission_time_s"].tolist() == pytest.approx([0.03, 0.03])
    assert results.users["completion_time_s"].tolist() == pytest.approx([0.03, 0.06])
    assert results.trials.loc[0, ["utilisation", "slot_bound_s", "plan_bound_s"]].tolist() == pytest.approx(
        [0.06, 0.03, 0.024]
    )


def test_a_file_that_ends_in_the_last_slot_is_on_time(run, steady):
    users = run(steady(count=2, file_mbyte=0.03, deadline_s=0.03), [Ties()]).users
    assert users["missed"].tolist() == [False, True]


def test_round_robin_takes_turns(model, steady):
    assert grants(model, steady(count=3, file_mbyte=0.03), RoundRobin())["user"].tolist() == [0, 1, 2] * 3


def test_edf_serves_the_earliest_deadline_then_the_most_bits_left(model, steady):
    scenario = steady(count=8, file_mbyte={"uniform": [0.02, 0.1]}, deadline_s={"choice": [1, 2]})
    requests = model(scenario).world(0).requests
    left = requests.file_bits.copy()
    for user in grants(model, scenario, EarliestDeadline())["user"]:
        assert user == min(np.flatnonzero(left > 0), key=lambda u: (requests.deadline[u], -left[u]))
        left[user] -= 1e5
    assert (left <= 0).all()


def test_late_files_get_idle_slots_in_order_of_arrival(model, steady):
    granted = grants(model, steady(count=2, file_mbyte=0.02, deadline_s=0.5), Never())
    assert granted[["slot", "user"]].tolist() == [(50, 0), (51, 0), (52, 1), (53, 1)]


@pytest.mark.parametrize(
    ("file_mbyte", "time_s", "charged_s"),
    [(1, 0.8, 0.6), (0.2501, 0.21, 0.01), (1000, 1.2, 1.0)],
    ids=["at the mean rate", "in whole slots", "within the stay"],
)
def test_bits_left_after_the_grace_are_charged(run, steady, file_mbyte, time_s, charged_s):
    results = run(steady(count=1, file_mbyte=file_mbyte, deadline_s=1, grace_s=0.2), [Never()])
    scores = results.trials.loc[0, ["transmission_time_s", "charged_time_s", "completion_time_s", "undelivered"]]
    assert scores.tolist() == pytest.approx([time_s, charged_s, 1.2, 1 - 0.25 / file_mbyte], rel=1e-6)


def test_a_dropped_packet_costs_what_a_delivered_one_does(run):
    scenario = {"downlink": {"users": {"file_mbyte": 0.0015, "deadline_s": 0.05, "grace_s": 0}}}
    trials = run(scenario, ["edf", "max-rate"], sweep={"downlink.users.count": [10, 160]}).trials
    assert trials["undelivered"].max() > 0.8
    assert trials["transmission_time_s"].tolist() == pytest.approx([0.01] * 4)


def test_a_missed_request_is_bounded_over_its_whole_stay(run, write):
    # Its 8 Mbit take 80 slots at the 10 Mbit/s before the deadline, and 40 at the 20 Mbit/s after it.
    write("log.csv", "time_s,rate_mbps\n0,10\n1,20\n5,20\n")
    trials = run({"downlink": {"users": {"rates": "log.csv", "deadline_s": 1}}}, ["edf", Never()]).trials
    assert trials["missed"].tolist() == [0, 1]
    assert trials["slot_bound_s"].tolist() == pytest.approx([0.8, 0.4])
    assert trials["transmission_time_s"].tolist() == pytest.approx([0.8, 0.4])


def test_a_literal_plan_is_followed_to_the_frame(model, steady):
    granted = grants(model, steady(count=1, file_mbyte=0.99, deadline_s=3), InFrame(), guard=False)
    assert granted["slot"].tolist() == list(range(200, 280))


@pytest.mark.parametrize(
    ("parts", "slots"),
    [((1e-7, 0, 1 - 2e-6), [0, 0, 11]), ((1e-4, 0, 1), [1, 0, 10]), ((0, 0, 1 - 1e-4), [0, 0, 10, 1])],
    ids=["rounding", "a little early", "a little short"],
)
def test_a_solvers_rounding_costs_no_slot_and_no_deadline(model, steady, parts, slots):
    class Given(netsim.Planner):
        def plan(self, forecast):
            return parts / forecast.normalised_rate

    scenario = steady(count=1, file_mbyte=1_000_001 / 8e6, deadline_s=3)  # ten slots and one bit
    assert np.bincount(grants(model, scenario, Given(), guard=False)["slot"] // 100).tolist() == slots


def test_a_new_plan_counts_from_what_has_been_delivered(model, steady):
    class Halving(netsim.Planner):
        def plan(self, forecast):
            return 0.5 / forecast.normalised_rate * (np.arange(len(forecast.capacity)) == 0)

    scenario = steady(count=1, file_mbyte=0.999, deadline_s=3, grace_s=0)
    scenario["downlink"]["forecast"] = {"replan_s": 1}
    assert np.bincount(grants(model, scenario, Halving(), guard=False)["slot"] // 100).tolist() == [40, 20, 10]


@pytest.mark.parametrize("guard", [True, False])
def test_a_plan_is_followed_in_the_order_that_the_manual_gives(guard):
    file, video, packets, full = netsim.FILE, netsim.VIDEO, netsim.PACKETS, netsim.FULL_BUFFER
    # Its kind, the seconds to its deadline, the bits that it lacks of the plan, its head's size, and its rate.
    served = [
        (packets, 0.01, 0, 1e3, 1),
        (file, 0.02, 9e8, 1e9, 1),
        (file, 0.02, 1e3, 1e9, 1),
        (packets, 0.03, 0, 1e3, 1),
        (video, 0.04, 1e3, 1e3, 1),
        (file, 50, 0.5, 1e9, 1),
    ]
    starting = [(video, 0, 1e5, 1e5, 2e5), (video, 0, 1e3, 1e3, 1e3)]
    stalling = [(video, 0.2, 0, 1e3, 1), (video, 1, 0, 1e3, 1)]
    spare = [(file, 0, 1e3, 1e3, 1), (full, 9, 0, 1e15, 3e6), (full, 9, 0, 1e15, 2e6)]
    waiting = [(file, 0.01, 0, 1e3, 1), (video, 1.01, 0, 1e3, 1)]
    users = [*served[:5], *starting, served[5], *stalling] if guard else [*starting, *served]
    kind, left_s, behind, bits, rate_bps = np.transpose([*users, *spare, *waiting, *([] if guard else stalling)])
    delivered = np.where(left_s == 0, 0, 1e3)
    slot = SimpleNamespace(kind=kind, now_s=2, slot_s=0.01, deadline_s=2 + left_s, buffer_s=left_s, rate_bps=rate_bps)
    slot.file_bits = slot.remaining_bits = bits
    slot.delivered_bits, slot.memory, slot.out = delivered, (delivered + behind)[None], np.zeros((1, len(kind)))
    slot.mean_rate_bps = np.full(len(kind), 1e6)
    priority, count = Follower(guard, Clock(slot_ms=10, slots_per_frame=10)).priority(slot), len(users) + len(spare)
    assert (np.diff(priority[:count]) < 0).all() and priority[count - 1] > -np.inf
    assert (priority[count:] == -np.inf).all()


def test_the_guard_fills_the_last_frames_to_70_90_and_100_percent(model, steady):
    granted = grants(model, steady(count=1, file_mbyte=3.49, deadline_s=5), InFrame())
    assert np.bincount(granted["slot"] // 100).tolist() == pytest.approx([0, 20, 100, 90, 70], abs=1)


def test_the_guard_counts_in_slots_when_frames_are_short(model, steady):
    scenario = steady(count=1, file_mbyte=3.49, deadline_s=5) | {"clock": {"slots_per_frame": 10}}
    granted = grants(model, scenario, InFrame())
    assert np.bincount(granted["slot"] // 100).tolist() == pytest.approx([0, 20, 100, 90, 70], abs=1)


def test_the_guard_knows_that_each_small_file_takes_a_slot(run, steady):
    assert run(steady(count=250, file_mbyte=0.0001, deadline_s=4), [InFrame()]).trials.loc[0, "missed"] == 0


def test_the_guard_leaves_slack_before_a_deadline_inside_a_frame(model, steady):
    granted = grants(model, steady(count=1, file_mbyte=0.62, deadline_s=2.5), InFrame())
    assert np.bincount(granted["slot"] // 100).tolist() == pytest.approx([0, 15, 35], abs=1)


def test_plan_scores_see_overload_and_shortfall(run, steady):
    trials = run(steady(count=4, file_mbyte=1, deadline_s=4), [InFrame(0, part=0.5)]).trials
    scores = trials.loc[0, ["planned_time_s", "plan_overload", "plan_shortfall", "plan_bound_s", "missed"]]
    assert scores.tolist() == pytest.approx([0.4, 0.6 / 1.6, 0.5, 0.8, 1])


def test_an_infeasible_trial_counts_and_has_no_plan_bound(run, steady):
    trials = run(steady(count=4, file_mbyte=1, deadline_s=2), [{"use": "optimal", "rates": "paper"}]).trials
    assert np.isnan(trials.loc[0, "plan_bound_s"])
    assert trials.loc[0, "plan_shortfall"] == pytest.approx(1 - 20 / 32)
    assert trials.loc[0, "undelivered"] == 0


def test_a_request_without_any_rate_is_scored_as_one_that_got_nothing(run):
    still = {"downlink__cells__residual_mhz": [10, 0], "downlink__users__speed_mps": 0}
    results = run("pra", ["edf", "optimal", "opportunistic"], **still)
    trials, lost = results.trials, results.users[results.users["delivered_bits"] == 0]
    assert (trials["requests"] == 40).all() and (trials["unreachable"] > 5).all()
    assert (trials["missed"] == trials["unreachable"] / 40).all()
    assert len(lost) == trials["unreachable"].sum()
    assert (lost["transmission_time_s"] == 0).all()
    assert trials.loc[1, "transmission_time_s"] == pytest.approx(trials.loc[1, "planned_time_s"], rel=0.15)
