"""Recording a policy as an environment's observations and actions."""

import numpy as np
import pytest

import netsim
from netsim.engine.simulation import simulate
from netsim.envs import as_policy, record
from netsim_policies.controllers.switch_off import SwitchOff
from netsim_policies.downlink.edf import EarliestDeadline
from netsim_policies.downlink.opportunistic import Opportunistic
from netsim_policies.downlink.optimal import Optimal
from netsim_policies.downlink.proportional_fair import ProportionalFair
from netsim_policies.uplink.lcpa import Lcpa

FILES = {"downlink": {"users": {"count": 9, "file_mbyte": 2, "deadline_s": 3, "grace_s": 0.5}}}
ARRIVING = {"downlink": {"users": {"arrivals_per_s": 4, "duration_s": 3, "file_mbyte": 2, "deadline_s": 1.5}}}
SUBBANDS = {"downlink": FILES["downlink"] | {"link": {"subbands": 3}}}
QUIET = {"downlink": ARRIVING["downlink"] | {"cells": {"energy": {}}, "channel": {"interference": True}}}
BLOCKS = {"uplink": {"coherence_s": 1}}


@pytest.mark.parametrize(
    ("name", "scenario", "options", "given", "alone"),
    [
        ("Slots", FILES, {}, "proportional-fair", {"prototype": ProportionalFair()}),
        ("Slots", ARRIVING, {}, "opportunistic", {"prototype": Opportunistic()}),
        ("Slots", ARRIVING, {}, {"use": "optimal", "guard": False}, {"prototype": Optimal(), "guard": False}),
        ("Slots", SUBBANDS, {}, "edf", {"prototype": EarliestDeadline()}),
        ("Uplink", BLOCKS, {}, "lcpa", {"prototype": Lcpa()}),
        (
            "Network",
            QUIET,
            {"control": "awake", "period_s": SwitchOff.period_s},
            "switch-off",
            {"prototype": ProportionalFair(), "controller": SwitchOff()},
        ),
    ],
)
def test_playing_the_actions_again_gives_the_policys_own_scores(make, play, name, scenario, options, given, alone):
    env = make(name, scenario, **options)
    observations, actions = record(env, given, 1, seed=4)
    assert all(map(env.action_space.contains, actions))
    queue = iter(actions)
    seen, _, infos = play(env, lambda _: next(queue, actions[0]), seed=4)  # the last slots may have unscored users only
    assert np.array_equal(seen[: len(actions)], observations)
    expected = simulate(env.unwrapped.setting.training_world(np.random.default_rng(4)), **alone).scores
    names = {"transmission_time_s", "completion_time_s", "energy_j", "objective"} & expected.keys()
    assert names and {key: infos[-1]["scores"][key] for key in names} == pytest.approx({k: expected[k] for k in names})


def test_a_frames_action_is_the_bar_that_the_users_slots_cleared(make):
    """The teacher's bar is known. A user's worst slot lies just above it, unless it had few or was late."""
    users = {"count": 3, "file_mbyte": 500, "deadline_s": 3, "grace_s": 0}
    env = make("Frames", {"downlink": {"users": users}})
    observations, actions = record(env, as_policy(env, lambda rows: np.array([-0.1, 0.05, 1.0])), 2, seed=0)
    assert observations.shape == (6, 3, len(env.unwrapped.features))
    assert (actions >= np.array([-0.1, 0.05, 1.0]) - 1e-6).all()
    assert np.median(actions, axis=0) == pytest.approx([-0.1, 0.05, 1.0], abs=0.03)


def test_a_planner_on_frames_takes_slots_in_just_the_frames_in_which_its_file_shrinks(make):
    env = make("Frames", FILES)
    observations, actions = record(env, "optimal", 1, seed=1)
    left = np.append(observations[..., env.unwrapped.features.index("remaining")], np.zeros((1, 9)), axis=0)
    present = observations[..., 0] > 0
    assert np.array_equal((actions < 1)[present], (np.diff(left, axis=0) < 0)[present])
    assert (actions[present] == 1).any() and not actions[~present].any()


def test_a_bias_is_recorded_in_the_actions_own_scale(make):
    env = make("Network", "hetnet", downlink__users__count=20, downlink__users__stay_s=0.2)
    observations, actions = record(env, {"use": "range-extension", "bias_db": 9}, 1)
    assert np.array_equal(actions, 0.75 * observations[..., env.unwrapped.features.index("small")])


@pytest.mark.parametrize(
    ("name", "scenario", "options", "policy", "message"),
    [
        ("Slots", SUBBANDS, {}, "proportional-fair", "each subband apart"),
        ("Slots", FILES, {"seats": 2}, "edf", "found no seat"),
        ("Frames", "roadside", {}, "lcpa", "runs on the uplink"),
        ("Frames", QUIET, {}, {"use": "edf", "controller": "switch-off"}, "only netsim/Network-v0"),
        ("Network", QUIET, {}, "load-balance", "sets cell"),
        ("Network", QUIET, {}, {"use": "edf", "controller": "switch-off"}, "rule='edf'"),
    ],
)
def test_a_decision_that_no_action_can_say_is_refused(make, name, scenario, options, policy, message):
    with pytest.raises(netsim.InputError, match=message):
        record(make(name, scenario, **options), policy, 2, seed=0)
