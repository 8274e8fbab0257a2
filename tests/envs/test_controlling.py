import gymnasium.utils.env_checker
import numpy as np
import pytest

import netsim
from netsim.envs import as_policy

ONE_SITE = {"downlink__cells__wrap_around": False, "downlink__cells__count": 1}
HETNET = ONE_SITE | {"downlink__users__count": 30, "downlink__users__stay_s": 0.5}
NIGHT = ONE_SITE | {"downlink__users__duration_s": 3, "downlink__users__warmup_s": 1}


def act(observation):
    return np.sin(5 * observation.sum(axis=-1) + np.arange(observation.shape[-2]))


@pytest.mark.parametrize("control", ["bias_db", "power", "awake"])
@pytest.mark.parametrize(
    ("scenario", "changes", "rule"), [("hetnet", HETNET, "round-robin"), ("night", NIGHT, "optimal")]
)
def test_an_episode_is_the_paired_trial_and_its_rewards_add_up_to_the_score(
    make, play, run, control, scenario, changes, rule
):
    env = make("Network", scenario, control=control, rule=rule, **changes)
    _, rewards, infos = play(env, act, options={"trial": 1})
    scores = infos[-1]["scores"]
    trial = run(scenario, [as_policy(env, act)], trials=2, **changes).trials.iloc[1]
    names = [name for name in scores if name in trial and name != "decision_time_s" and scores[name] == scores[name]]
    assert {name: scores[name] for name in names} == trial[names].to_dict()
    unit = env.unwrapped.reward_unit
    worth = scores["utility"] / unit if scenario == "hetnet" else -scores["energy_j"] / unit - 10 * scores["missed"]
    assert rewards.sum() == pytest.approx(worth)
    assert [info["user_reward"].sum() for info in infos[1:]] == pytest.approx(rewards)
    assert abs(rewards[-1]) <= 0.6 * np.abs(rewards).sum()  # it is paid as it is earned


@pytest.mark.parametrize(
    ("control", "action", "controls"),
    [("bias_db", [-2, 0.5], [-12, 6]), ("power", [-0.5, 1], [0.25, 1]), ("awake", [-0.1, 0], [False, True])],
)
def test_what_an_action_sets(make, control, action, controls):
    def observe(network):
        return {"set": getattr(network.controls, control), "now": np.full(2, network.now_s)}

    env = make("Network", {"downlink": {"cells": {"count": 2}}}, control=control, observe=observe, period_s=1.5)
    env.reset(seed=1)
    assert env.step(action)[0].tolist() == [[1, each, 2] for each in controls]


def test_each_cell_pays_for_its_own_energy(make):
    energy = {"awake_w": 50, "sleep_w": 50, "slope": 0, "off_w": 2}
    downlink = {"cells": {"count": 2, "energy": energy}, "rank": {"lowest": "energy_j", "safe": []}}
    env = make("Network", {"downlink": downlink}, control="awake")
    env.reset(seed=1)
    assert env.step([1, -1])[4]["user_reward"] * env.unwrapped.reward_unit == pytest.approx([-50, -2])


def test_it_passes_gymnasiums_checks_and_runs_as_a_vector(make):
    gymnasium.utils.env_checker.check_env(make("Network", "hetnet", **HETNET).unwrapped)
    many = make("Network", "hetnet", worlds=2, **HETNET)
    assert many.step(act(many.reset(seed=1)[0]))[0].shape == (2, 15, 9)


def test_a_metric_of_ones_own_that_is_called_utility_keeps_its_scale(make, play):
    def made(name):
        downlink = {"users": {"count": 2, "deadline_s": 1}, "rank": {"highest": "utility", "safe": []}}
        return make("Network", {"downlink": downlink, "metrics": [lambda trial: {name: 3.0}]})

    assert made("other").unwrapped.reward_unit == 1e7
    assert play(made("utility"), act)[1].sum() == 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"control": "bias"}, "bias_db"),
        ({"seats": 3}, "a row for each cell"),
        ({"rule": "lcpa"}, "scheduler or planner"),
    ],
)
def test_wrong_arguments_are_refused(make, options, cause):
    with pytest.raises(netsim.InputError, match=cause):
        make("Network", "hetnet", **options)
