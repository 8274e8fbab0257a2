"""The PettingZoo view."""

import gymnasium
import numpy as np
import pytest

import netsim
from netsim.envs import as_policy, parallel

FILES = {"downlink": {"users": {"count": 5, "file_mbyte": 2, "deadline_s": 2, "grace_s": 0.5}}}
CELLS = {"downlink": FILES["downlink"] | {"channel": {"interference": True}}}
SCENARIOS = {"Slots": FILES, "Frames": FILES, "Network": CELLS, "Uplink": {"uplink": {"coherence_s": 1}}}


def act(observation):
    return np.sin(3 * observation.sum(axis=-1)) / 2 + 0.3


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.filterwarnings("ignore:The old environment creation API")  # its tests import its own games so
def test_it_passes_pettingzoos_tests(make, name):
    from pettingzoo.test import parallel_api_test, parallel_seed_test

    parallel_api_test(parallel(make(name, SCENARIOS[name])), num_cycles=300)
    parallel_seed_test(lambda: parallel(make(name, SCENARIOS[name])), num_cycles=20)


@pytest.mark.parametrize("name", SCENARIOS)
def test_each_agent_has_its_own_row_and_reward(make, play, name):
    rows, rewards, infos = play(make(name, SCENARIOS[name]), act, options={"trial": 2})
    agents = parallel(make(name, SCENARIOS[name]))
    seen, _ = agents.reset(options={"trial": 2})
    for step, reward in enumerate(rewards):
        assert np.array_equal([seen[agent] for agent in agents.agents], rows[step])
        assert np.array_equal(agents.state(), rows[step])
        assert all(agents.observation_space(agent).contains(row) for agent, row in seen.items())
        backwards = {agent: act(row[None]) for agent, row in reversed(seen.items())}
        seen, earned, ended, _, told = agents.step(backwards)
        assert list(earned.values()) == infos[step + 1]["user_reward"].tolist()
        assert sum(earned.values()) == pytest.approx(reward, abs=1e-12)
        assert [each["user"] for each in told.values()] == infos[step + 1]["user"].tolist()
    assert all(ended.values()) and not agents.agents
    np.testing.assert_equal(told[agents.possible_agents[0]]["scores"], infos[-1]["scores"])


def test_an_agent_with_one_output_for_each_row_becomes_a_policy(make, play):
    env = make("Frames", FILES)
    policy = as_policy(parallel(env), lambda observation: act(observation)[:, None])
    trials = netsim.run(FILES, policies=[policy], trials=1).trials
    assert trials["transmission_time_s"][0] == play(env, act)[2][-1]["scores"]["transmission_time_s"]


def test_the_agents_share_what_users_without_a_seat_earn(make):
    agents, total = parallel(make("Frames", FILES, seats=2, miss_cost=3)), 0.0
    agents.reset(seed=0)
    while agents.agents:
        _, earned, _, _, told = agents.step(dict.fromkeys(agents.agents, 0.0))
        total += sum(earned.values())
    scores = told["seat_0"]["scores"]
    assert total == pytest.approx(-scores["transmission_time_s"] - 3 * scores["missed"])


def test_slips_are_refused_by_name(make):
    agents = parallel(make("Frames", FILES))
    with pytest.raises(gymnasium.error.ResetNeeded):
        agents.step({})
    with pytest.raises(netsim.InputError, match="no option 'trail'"):
        agents.reset(options={"trail": 1})
    agents.reset()
    with pytest.raises(netsim.PolicyError, match="no action for seat_1"):
        agents.step({"seat_0": [0.0]})
    with pytest.raises(netsim.InputError, match=r"from gymnasium\.make"):
        parallel(make("Frames", FILES, worlds=2))
    with pytest.raises(netsim.InputError, match="TransformReward"):
        parallel(gymnasium.wrappers.TransformReward(make("Frames", FILES), abs))
