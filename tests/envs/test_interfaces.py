import pickle
import subprocess
import sys

import numpy as np
import pytest

from netsim.envs import as_policy

SMALL = {"downlink": {"users": {"count": 2, "deadline_s": 1}}, "uplink": {}}


def act(observation):
    return np.full(observation.shape[:-1], 0.1)


@pytest.mark.parametrize("name", ["Slots", "Frames", "Uplink"])
def test_an_environment_its_vector_and_its_policy_can_be_pickled(make, play, run, name):
    env, many = make(name, SMALL, render_mode=None), make(name, SMALL, worlds=2, render_mode=None)
    rewards = play(env, act)[1]
    assert play(pickle.loads(pickle.dumps(env)), act)[1].tolist() == rewards.tolist()
    first = many.reset(seed=1)[0]
    assert (pickle.loads(pickle.dumps(many)).reset(seed=1)[0] == first).all()
    scores = run(SMALL, [pickle.loads(pickle.dumps(as_policy(env, act)))]).trials.iloc[0]
    cost = scores["classification_error"] if name == "Uplink" else scores["transmission_time_s"] + 10 * scores["missed"]
    assert rewards.sum() == pytest.approx(-cost)


def test_the_reward_of_pairs_is_in_bits_a_second_and_hertz(make, play):
    env = make("Uplink", "pairs")
    _, rewards, infos = play(env, act)
    assert rewards.sum() == pytest.approx(infos[-1]["scores"]["sum_rate_bps"] / 1e6)
    assert env.unwrapped.reward_unit == 1e6


def test_a_subprocess_knows_the_environments_by_their_ids(write):
    script = """
import multiprocessing

import gymnasium

if __name__ == "__main__":
    import netsim.envs

    with multiprocessing.get_context("forkserver").Pool(1) as pool:  # as SubprocVecEnv starts them
        print(pool.apply(gymnasium.spec, ["netsim/Frames-v0"]).name)
"""
    done = subprocess.run([sys.executable, write("ids.py", script)], capture_output=True, text=True, timeout=120)
    assert done.stdout == "Frames\n", done.stderr
