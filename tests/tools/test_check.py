import random
import re
import time
from typing import ClassVar

import numpy as np
import pytest

import netsim
from netsim.policy.registry import registered
from netsim.scenario.load import load
from netsim.tools.check_scenario import describe_scenario

CALLS = []


@pytest.mark.parametrize(
    "name", [name for name, (target, *_) in registered().items() if target.startswith("netsim_policies")]
)
def test_every_built_in_policy_passes(name):
    assert "ms a trial" in str(netsim.check_policy(name))


class NeedsTwoUsers(netsim.Planner):
    def plan(self, forecast):
        return forecast.usable / (1 + forecast.remaining_bits[1])


class DividesByTheRate(netsim.Scheduler):
    def priority(self, slot):
        with np.errstate(invalid="ignore"):
            return slot.rate_bps / slot.mean_rate_bps


class IgnoresCaps(netsim.PowerAllocator):
    def allocate(self, uplink):
        return np.full(len(uplink.task), uplink.budget_mw / len(uplink.task))


class Writes(netsim.Planner):
    def plan(self, forecast):
        forecast.rate_bps[:, 0] = 0


class RemembersTheFirstTrial(netsim.Planner):
    seen: ClassVar = {}

    def plan(self, forecast):
        return forecast.usable * self.seen.setdefault("share", 1 / len(forecast.user))


class CountsGlobally(netsim.PowerAllocator):
    def allocate(self, uplink):
        CALLS.append(1)
        return np.zeros(len(uplink.task))


class DrawsGlobally(netsim.PowerAllocator):
    def allocate(self, uplink):
        return np.full(len(uplink.task), random.random())


class ReadsTheClock(netsim.PowerAllocator):
    def allocate(self, uplink):
        return np.full(len(uplink.task), time.perf_counter() % 1)


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        (NeedsTwoUsers, "one user: IndexError"),
        (DividesByTheRate, "without bandwidth: priority returned NaN"),
        (IgnoresCaps, "caps on power: .*over its cap"),
        (Writes, r"read-only \(test_check.py, line"),
        (RemembersTheFirstTrial, "changes the class attribute seen"),
        (CountsGlobally, "changes the global CALLS"),
        (DrawsGlobally, "changes Python's global random generator"),
        (ReadsTheClock, "repeatable: the same trial gave other results"),
    ],
)
def test_a_broken_policy_fails_with_the_reason(policy, reason):
    with pytest.raises(netsim.PolicyError, match=f"FAIL .*{reason}"):
        netsim.check_policy(policy)


def test_a_scenario_is_described_by_its_size_and_load(steady):
    # 8 Mbit takes 0.8 s, so 5 and 10 users need 40% and 80% of 10 s.
    study = load(steady(deadline_s=10), policies=["edf"], sweep={"downlink.users.count": [5, 10]}, trials=7)
    text = " ".join(" ".join(describe_scenario(study)).split())
    assert "2 sweep points, 7 trials, 14 policy runs" in text
    assert "requests a trial 5 to 10 slots a trial, at most 4,000 offered load 40% to 80%" in text


def test_a_runs_time_is_scaled_up_from_short_trials(steady, monkeypatch):
    now_s, users = [0.0], []

    class Slow(netsim.Scheduler):
        """On a clock of its own, each request takes 0.01 s."""

        newest = -1

        def priority(self, slot):
            now_s[0] += 0.01 * max(slot.user[-1] - self.newest, 0)
            self.newest = max(slot.user[-1], self.newest)
            users.append(self.newest)
            return slot.rate_bps

    monkeypatch.setattr("netsim.tools.estimate_time.process_time", lambda: now_s[0])
    scenario = steady(arrivals_per_s=2, duration_s=3000, file_mbyte=0.001, deadline_s=1, grace_s=0)
    last = list(describe_scenario(load(scenario, policies=[Slow], trials=60)))[-1]
    minutes = re.fullmatch(r"The trials take about (\d+) minutes on one core, 100% of it for Slow.", last)
    assert int(minutes[1]) == pytest.approx(60, rel=0.4)  # 60 trials of 6,000 requests, from a Poisson count of 50
    assert max(users) < 200


def test_checking_a_scenario_loads_no_data_set(monkeypatch):
    monkeypatch.delattr("netsim.tasks.examiner.Named.load")
    assert list(describe_scenario(load("lcpa-measured")))[-1].startswith("The uplink isn't timed")
