import gymnasium
import numpy as np
import pytest

import netsim.envs  # noqa: F401


@pytest.fixture
def make():
    """Keyword arguments with `__` for the dots are overrides."""

    def make(name, scenario, worlds=None, **options):
        overrides = {key.replace("__", "."): options.pop(key) for key in list(options) if "__" in key}
        options |= {"scenario": scenario, "overrides": overrides}
        name = f"netsim/{name}-v0"
        return gymnasium.make(name, **options) if worlds is None else gymnasium.make_vec(name, worlds, **options)

    return make


@pytest.fixture
def play():
    """An episode's observations, rewards and infos. The first observation and info are reset's."""

    def play(env, act, **start):
        observation, info = env.reset(**(start or {"options": {"trial": 0}}))
        observations, rewards, infos, ended = [observation], [], [info], False
        while not ended:
            observation, reward, ended, truncated, info = env.step(act(observation))
            assert not truncated
            observations.append(observation), rewards.append(reward), infos.append(info)
        return np.array(observations), np.array(rewards), infos

    return play
