"""Agents in comparisons, and the environments in the libraries that train them."""

import cloudpickle
import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

import netsim
from netsim.envs import as_policy

SHORT = {"count": 6, "file_mbyte": 2, "deadline_s": 2, "grace_s": 0.5}
ARRIVING = {"arrivals_per_s": 4, "duration_s": 4, "warmup_s": 1, "file_mbyte": 2, "deadline_s": 1.5, "grace_s": 0.5}
RATES = "time_s,user,rate_mbps\n" + "".join(f"{t + u},{u},{5 + 3 * t + u}\n" for u in range(3) for t in range(4))
MIXED = {
    "download": {"share": 0.3, "file_mbyte": 2, "deadline_s": 1},
    "film": {"share": 0.3, "stay_s": 3, "video": {"bitrate_mbps": [4, 9], "segment_s": 0.3, "buffer_s": 1}},
    "voice": {"share": 0.3, "stay_s": 1, "packets": {"interval_ms": {"exponential": 50}, "budget_ms": 30}},
    "greedy": {"share": 0.1, "stay_s": 0.3, "full_buffer": True},
}
DOWNLINKS = {
    "mixed": {"users": {"arrivals_per_s": 6, "duration_s": 4, "warmup_s": 1, "grace_s": 0.5, "classes": MIXED}},
    "video": {"users": {"count": 3, "stay_s": 4, "video": {"segment_s": 0.5, "buffer_s": 1}}},
    "files": {"users": SHORT},
    "arrivals": {"users": ARRIVING, "forecast": {"horizon_s": 1, "gain_error_db": 3}},
    "trace": {"users": {"rates": "rates.csv", "file_mbyte": {"uniform": [1, 2]}, "deadline_s": 2}},
}
UPLINKS = {
    "blocks": {"coherence_s": 1},
    "batteries": {"allocate_s": 1, "receiver": "mmse", "devices": [{"task": "cnn", "energy_mj": 9}, {"task": "svm"}]},
    "learning": {"feedback": {"every_s": 2}, "devices": [{"task": "cnn"}, {"task": "svm", "labels": [0, 1]}]},
    "pairs": {"coherence_s": 1, "pairs": {"count": 3, "max_power_mw": 5}, "power_budget_mw": "unlimited"},
}
CASES = [
    *(pytest.param(n, {"downlink": v}, id=f"{n}-{k}") for n in ("Slots", "Frames") for k, v in DOWNLINKS.items()),
    *(pytest.param("Uplink", {"uplink": v}, id=f"Uplink-{k}") for k, v in UPLINKS.items()),
]


@pytest.fixture(autouse=True)
def files(write):
    write("rates.csv", RATES)


def act(observation):
    """It depends on every feature and on the seats."""
    return np.sin(observation @ np.arange(observation.shape[1]) + np.arange(len(observation)))


def assert_same_scores(scores, row):
    assert scores
    np.testing.assert_equal(scores, {name: row[name] for name in scores})


@pytest.mark.parametrize(("name", "scenario"), CASES)
def test_an_environment_is_sound_and_its_agent_gets_the_episode_s_scores(make, play, run, name, scenario):
    env = make(name, scenario)
    check_env(env.unwrapped)
    observations, rewards, infos = play(env, act, options={"trial": 1})
    assert all(each in env.observation_space for each in observations)
    assert not any(each["unseated"] for each in infos)
    assert rewards.sum() == pytest.approx(env.unwrapped.setting.objective.worth(infos[-1]["scores"]))
    assert_same_scores(infos[-1]["scores"], run(scenario, [as_policy(env, act)], trials=2).trials.iloc[1])


@pytest.mark.parametrize("name", ["Slots", "Frames"])
@pytest.mark.parametrize("traffic", ["arrivals", "mixed"])
def test_with_too_few_seats_too(make, play, run, name, traffic):
    env = make(name, {"downlink": DOWNLINKS[traffic]}, seats=2)
    infos = play(env, act)[2]
    assert any(each["unseated"] for each in infos)
    trials = run({"downlink": DOWNLINKS[traffic]}, [as_policy(env, act)]).trials
    assert_same_scores(infos[-1]["scores"], trials.iloc[0])


@pytest.mark.parametrize("name", ["Slots", "Frames"])
def test_an_agent_decides_for_all_users_of_a_larger_scenario(make, play, run, name):
    def each_alone(observation):
        return np.sin(observation.sum(axis=1))

    scenario = {"downlink": DOWNLINKS["files"]}
    agent = as_policy(make(name, scenario, downlink__users__count=4), each_alone)
    assert_same_scores(play(make(name, scenario), each_alone)[2][-1]["scores"], run(scenario, [agent]).trials.iloc[0])


def test_stored_results_are_not_taken_for_those_of_other_weights(make, run):
    scenario, weights = {"downlink": DOWNLINKS["files"]}, np.array([-1.0])
    agent = as_policy(make("Frames", scenario), lambda observation: observation[:, 0] * weights)
    eager = run(scenario, [agent], out="out").trials["missed"][0]
    weights[0] = 1.0
    assert eager < run(scenario, [agent], out="out").trials["missed"][0] == 1


def test_ppo_trains_on_each_environment_and_its_agents_can_be_sent(make, play, run):
    from stable_baselines3 import PPO

    scenario, agents, scores = {"downlink": DOWNLINKS["files"], "uplink": UPLINKS["blocks"]}, [], {}
    for name in ("Slots", "Frames", "Uplink"):
        env = make(name, scenario)
        model = PPO("MlpPolicy", env, n_steps=32, batch_size=32, n_epochs=2, seed=0, device="cpu")
        before = model.policy.parameters_to_vector()
        assert (model.learn(64).policy.parameters_to_vector() != before).any()
        predict = lambda observation, model=model: model.predict(observation, deterministic=True)[0]  # noqa: E731
        scores[name] = play(env, predict, options={"trial": 1})[2][-1]["scores"]
        agents.append(cloudpickle.loads(cloudpickle.dumps(as_policy(env, predict, label=name))))
    trials = run(scenario, agents, trials=2).trials.set_index(["policy", "trial"])
    for name, expected in scores.items():
        assert_same_scores(expected, trials.loc[name, 1])


def test_workers_give_the_same_scores(make, run):
    scenario = {"downlink": DOWNLINKS["files"]}
    agents = [as_policy(make(name, scenario), lambda seen: np.sin(seen.sum(1)), name) for name in ("Slots", "Frames")]
    here, there = (run(scenario, agents, trials=4, jobs=jobs).trials for jobs in (1, 2))
    assert here.drop(columns="decision_time_s").equals(there.drop(columns="decision_time_s"))


def test_a_wrapper_that_the_policy_would_lack_is_refused(make):
    env = make("Frames", "pra")
    as_policy(gymnasium.wrappers.NormalizeReward(env), act)
    with pytest.raises(netsim.InputError, match="NormalizeObservation changes"):
        as_policy(gymnasium.wrappers.NormalizeObservation(env), act)
    with pytest.raises(netsim.InputError, match="one of netsim's"):
        as_policy(gymnasium.make("CartPole-v1"), act)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_many_worlds_step_as_gymnasium_s_own_vector_does(make, mode):
    users = {"arrivals_per_s": 5, "duration_s": 0.5, "file_mbyte": 0.3, "deadline_s": 0.2, "grace_s": 0.1}
    scenario = {"clock": {"slots_per_frame": 10}, "downlink": {"users": users}}
    ours = make("Slots", scenario, 4, seats=2, autoreset_mode=mode)
    theirs = make("Slots", scenario, 4, seats=2, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode})
    assert not isinstance(ours, type(theirs))
    assert data_equivalence(ours.reset(seed=5), theirs.reset(seed=5), exact=True)
    ours.action_space.seed(0)
    episodes = empty = 0
    for _ in range(300):
        action = ours.action_space.sample()
        mine, expected = ours.step(action), theirs.step(action)
        np.testing.assert_equal(*(list(each[4].pop("final_obs", ())) for each in (mine, expected)))
        np.testing.assert_equal(mine, expected)
        ended = mine[2]
        episodes, empty = episodes + ended.sum(), empty + (~mine[0].any(axis=(1, 2)) & ~ended).sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            np.testing.assert_equal(*(each.reset(options={"reset_mask": ended}) for each in (ours, theirs)))
    assert episodes > 20
    assert empty or mode is AutoresetMode.DISABLED


@pytest.mark.parametrize(("name", "scenario"), [("Frames", "pra"), ("Uplink", "lcpa")])
def test_the_worlds_of_a_vector_are_those_of_consecutive_seeds(make, name, scenario):
    many, one = make(name, scenario, 2), make(name, scenario)
    many.reset(seed=3), one.reset(seed=4)
    action = np.zeros(many.action_space.shape, np.float32)
    for of_many, of_one in zip(many.step(action)[:3], one.step(action[1])[:3], strict=True):
        np.testing.assert_equal(of_many[1], of_one)
