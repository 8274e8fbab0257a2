import copy
import types

import numba
import numpy as np
import pandas as pd
import pytest

import netsim
from netsim.policy.registry import reference
from netsim.runtime import plugins


class ProportionalFair(netsim.Scheduler):
    memory = (1.0,)

    def __init__(self, forget=0.02):
        self.forget = forget

    @netsim.compiled
    def priority(self, slot):
        average = slot.memory[0]
        average += self.forget * (slot.served_bps - average)
        return slot.rate_bps / average


class Counting(netsim.Scheduler):
    """Uses an integer attribute, writes to self, and has two numbers of memory and on_frame."""

    memory = (0.0, 2.0)

    def __init__(self):
        self.calls = 0

    def on_frame(self, slot, forecast):
        slot.memory[0][np.searchsorted(slot.user, forecast.user)] = forecast.rate_bps.mean(axis=1)
        self.calls = self.calls % 7

    @netsim.compiled
    def priority(self, slot):
        self.calls += 0.5
        slot.memory[1] += slot.served_bps > 0
        return slot.rate_bps / (1 + slot.memory[0]) + (slot.user + self.calls) % 3 - slot.memory[1] / 50


def uncompiled(policy):
    rule = type(policy).priority
    plain = copy.copy(policy)
    plain.__class__ = type("Plain", (type(policy),), {"priority": lambda self, slot: rule(self, slot)})
    return plain


def scores(results, label):
    return results.users[results.users["policy"] == label].drop(columns="policy").reset_index(drop=True)


def built_in(name):
    return plugins.load(reference(name)).value()


@pytest.mark.parametrize("make", [ProportionalFair, Counting, "edf", "round-robin", "max-rate", "proportional-fair"])
def test_compiling_changes_no_result(run, make):
    policy = built_in(make) if isinstance(make, str) else make()
    mixed = {"downlink__users__deadline_s": {"uniform": [0.5, 4]}, "downlink__users__grace_s": 1}
    results = run("pra", [{"use": policy, "label": "compiled"}, uncompiled(policy)], trials=3, **mixed)
    assert results.users["missed"].any()
    pd.testing.assert_frame_equal(scores(results, "compiled"), scores(results, "Plain"), check_exact=True)


def test_a_compiled_rule_follows_its_globals(run, write):
    source = """
import netsim
SIGN = {}
class Mine(netsim.Scheduler):
    @netsim.compiled
    def priority(self, slot):
        return SIGN * slot.rate_bps
"""
    times = []
    for sign in (1, -1):
        write("mine.py", source.format(sign))
        times.append(run("pra", ["mine.py:Mine", "max-rate"]).trials["transmission_time_s"].tolist())
    assert times[0][0] == times[0][1] < times[1][0]


def test_a_compiled_rule_follows_a_constant_of_a_module(run):
    settings = types.ModuleType("settings")
    settings.inner = types.ModuleType("settings.inner")

    class Mine(netsim.Scheduler):
        @netsim.compiled
        def priority(self, slot):
            return settings.inner.SIGN * slot.rate_bps

    times = []
    for settings.inner.SIGN in (1.0, -1.0):
        times.append(run("pra", [Mine, uncompiled(Mine())]).trials["transmission_time_s"].tolist())
    assert times[0][0] == times[0][1] < times[1][0] == times[1][1]


def test_each_trial_starts_a_policy_afresh_with_its_own_random_numbers(run):
    class Drifting(netsim.PowerAllocator):
        def __init__(self):
            self.calls = []

        def allocate(self, uplink):
            self.calls.append(1)
            return [len(self.calls), self.rng.uniform()]

    policy = Drifting()
    first, second = (run("lcpa", [policy], trials=4).devices["power_mw"].to_numpy().reshape(4, 2) for _ in range(2))
    assert first[:, 0].tolist() == [1] * 4
    assert len(set(first[:, 1])) == 4
    assert np.array_equal(first, second)
    assert policy.calls == []


def test_a_slot_that_a_rule_keeps_does_not_change(run):
    class Keeps(netsim.Scheduler):
        last = None

        def priority(self, slot):
            if self.last:
                assert np.array_equal(self.last[0].rate_bps, self.last[1])
            self.last = slot, slot.rate_bps.copy()
            return slot.rate_bps

    assert run("pra", [Keeps()]).trials.loc[0, "missed"] == 0


def broken(base, method, body):
    return type("Broken", (base,), {method: body})()


def overwrite(array):
    array[0] = 0


class Picky(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def _raises(self, uplink):
    raise Picky(1, 2)


def _writes(self, slot):
    slot.remaining_bits[0] = 0
    return slot.rate_bps


@numba.njit
def _inverse(rate_bps):
    return 1 / (rate_bps + 1)


def _chatty(self, slot):
    """With a helper of its own it is compiled in each process."""
    if slot.now_s == 0:
        print("users", len(slot.user))
    if slot.now_s > 0.5:
        raise ValueError(f"{len(slot.user)} still wait")
    return [_inverse(each) for each in slot.rate_bps]


def test_a_compiled_rule_may_print_return_a_list_and_raise_with_a_value(run, steady, capsys):
    with pytest.raises(netsim.PolicyError, match="2 still wait"):
        run(steady(count=2, file_mbyte=10), [broken(netsim.Scheduler, "priority", netsim.compiled(_chatty))])
    assert "users 2" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("policy", "fault"),
    [
        (broken(netsim.Scheduler, "priority", lambda self, slot: slot.rate_bps * np.nan), "NaN"),
        (broken(netsim.Scheduler, "priority", lambda self, slot: 1.0), "shape"),
        (broken(netsim.Scheduler, "priority", lambda self, slot: None), "returned None"),
        (broken(netsim.Scheduler, "priority", lambda self, slot: overwrite(slot.remaining_bits)), "read-only"),
        (broken(netsim.Scheduler, "priority", lambda self, slot: 1 / 0), r"ZeroDivisionError.*test_plugins.py, line"),
        (broken(netsim.Scheduler, "priority", netsim.compiled(lambda self, slot: slot.rate_bps * np.nan)), "NaN"),
        (broken(netsim.Scheduler, "priority", netsim.compiled(lambda self, slot: slot.rate_bps[1:])), "wrong shape"),
        (
            broken(netsim.Scheduler, "priority", netsim.compiled(lambda self, slot: 1.0)),
            r"(?s:says.*len\(float64)",
        ),
        (broken(netsim.Scheduler, "priority", netsim.compiled(lambda self, slot: slot.memory[3])), "IndexError"),
        (
            broken(netsim.Scheduler, "priority", netsim.compiled(lambda self, slot: self.rng.random(3))),
            "'rng' isn't one",
        ),
        (broken(netsim.Scheduler, "priority", netsim.compiled(_writes)), r"(?s:says.*remaining_bits\[0\])"),
        (broken(netsim.Planner, "plan", lambda self, forecast: -forecast.usable), "negative"),
        (broken(netsim.Planner, "plan", lambda self, forecast: forecast.usable.T), r"shape \(30, 40\)"),
        (broken(netsim.Planner, "plan", lambda self, forecast: overwrite(forecast.rate_bps)), "read-only"),
        (broken(netsim.PowerAllocator, "allocate", lambda self, uplink: [10, 10.001]), "over the budget"),
        (broken(netsim.PowerAllocator, "allocate", _raises), "Picky: 1 and 2"),
        (broken(netsim.PowerAllocator, "allocate", lambda self, uplink: [16, 1]), "over its cap"),
        (broken(netsim.PowerAllocator, "allocate", lambda self, uplink: [1, np.nan]), "NaN"),
        (broken(netsim.PowerAllocator, "allocate", lambda self, uplink: overwrite(uplink.gain)), "read-only"),
    ],
)
def test_a_bad_decision_names_the_policy_the_trial_and_the_fault(run, policy, fault):
    scenario = {"downlink": {}, "uplink": {"devices": [{"task": "cnn", "max_power_mw": 15}, {"task": "svm"}]}}
    with pytest.raises(netsim.PolicyError, match=f"Broken failed in trial 0: .*{fault}"):
        run(scenario, [policy])


@pytest.mark.parametrize("other", [netsim.PowerAllocator, netsim.Planner])
def test_a_class_of_two_kinds_is_refused(run, other):
    both = type("Both", (netsim.Scheduler, other), dict.fromkeys(("priority", "allocate", "plan"), lambda *_: None))
    with pytest.raises(netsim.InputError, match=f"Both is both a Scheduler and a {other.__name__}"):
        run("roadside", [both])


def test_annotations_may_name_what_does_not_exist_yet(run):
    class Early(netsim.PowerAllocator):
        spare: Later

        def __init__(self, mw: float, helper: Later | None = None, other: Unknown = 0):  # noqa: F821
            self.mw = mw

        def allocate(self, uplink):
            return [self.mw, 1]

    assert run("lcpa", [{"use": Early, "mw": 2, "helper": None, "other": "x"}]).devices["power_mw"].tolist() == [2, 1]
    assert run("lcpa", [Early(3)]).devices["power_mw"].tolist() == [3, 1]
    with pytest.raises(netsim.InputError, match="mw should be a number"):
        run("lcpa", [{"use": Early, "mw": "2"}])

    class Later: ...


def test_arguments_are_checked_by_their_annotations_and_passed_as_they_are(run):
    class Typed(netsim.PowerAllocator):
        def __init__(self, mw: tuple[float, float], table: np.ndarray | None = None, later: "Unknown" = 0):  # noqa: F821, UP037
            self.mw = mw

        def allocate(self, uplink):
            return self.mw

    given = {"use": Typed, "mw": [2, np.float64(3)], "table": [1], "later": "x"}
    assert run("lcpa", [given]).devices["power_mw"].tolist() == [2, 3]
    with pytest.raises(netsim.InputError, match=r"mw should be a number, not \[2, '3'\]"):
        run("lcpa", [given | {"mw": [2, "3"]}])
