"""An environment as PettingZoo has them: each row of its observation is an agent."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from pettingzoo import ParallelEnv

from netsim.envs.env import Env, Info
from netsim.envs.features import Observation
from netsim.errors import InputError, PolicyError

_OF_ALL = ("unseated", "scores")
_HARMLESS = OrderEnforcing, PassiveEnvChecker, TimeLimit
"""The wrappers that `gymnasium.make` adds."""


class Parallel(ParallelEnv):  # type: ignore[misc]
    """All seats are agents for the whole episode, empty ones too, as learners that batch them need a fixed number."""

    metadata: ClassVar[dict[str, Any]] = {"name": "netsim", "render_modes": []}
    render_mode = None

    def __init__(self, env: Any) -> None:
        self.viewed = env
        self.features = env.unwrapped.features
        rows, actions = env.observation_space, env.action_space
        self.possible_agents = [f"{env.unwrapped.row_noun}_{row}" for row in range(env.unwrapped.seats)]
        self.agents: list[str] = []
        self.observation_spaces = {
            agent: Box(rows.low[row], rows.high[row], dtype=rows.dtype)
            for row, agent in enumerate(self.possible_agents)
        }
        self.action_spaces = {
            agent: Box(actions.low[row], actions.high[row], (1,), actions.dtype)
            for row, agent in enumerate(self.possible_agents)
        }
        self.state_space = rows

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Box:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Info | None = None) -> tuple[Info, Info]:
        # PettingZoo's own test passes an option called "options". Any other that is unknown is a slip, and is refused.
        known = {key: value for key, value in (options or {}).items() if key != "options"}
        observation, info = self.viewed.reset(seed=seed, options=known)
        self.agents = self.possible_agents.copy()
        return self._by_agent(observation, info)

    def step(self, actions: Mapping[str, Any]) -> tuple[Info, Info, Info, Info, Info]:
        if not (agents := self.agents):
            raise gymnasium.error.ResetNeeded("no episode is running. Call reset first.")
        if missing := [agent for agent in agents if agent not in actions]:
            raise PolicyError(f"there is no action for {missing[0]}. Every agent needs one, even an empty seat.")
        observation, reward, ended, cut_short, info = self.viewed.step([actions[agent] for agent in agents])
        if ended or cut_short:
            self.agents = []
        observations, infos = self._by_agent(observation, info)
        own = info["user_reward"]
        unclaimed = 0.0 if math.isclose(reward, own.sum(), abs_tol=1e-9) else reward - own.sum()  # by unseated users
        rewards = dict(zip(agents, (own + unclaimed / len(agents)).tolist(), strict=True))
        return observations, rewards, dict.fromkeys(agents, ended), dict.fromkeys(agents, cut_short), infos

    def state(self) -> Observation:
        """All rows together, for a centralised critic."""
        return self._state

    def close(self) -> None:
        self.viewed.close()

    def _by_agent(self, observation: Observation, info: Info) -> tuple[Info, Info]:
        self._state = np.array(observation)
        shared = {key: info[key] for key in _OF_ALL if key in info}
        agents = self.possible_agents
        infos = {agent: {"user": user} | shared for agent, user in zip(agents, info["user"].tolist(), strict=True)}
        return dict(zip(agents, observation, strict=True)), infos


def parallel(env: Any) -> Parallel:
    """`env` as a PettingZoo `ParallelEnv`, in which each row is an agent.

    An agent observes its own row, gives one number as its action, and gets its own part of the reward.

    env: one of netsim's environments, from `gymnasium.make`.
    """
    if not isinstance(getattr(env, "unwrapped", None), Env):
        raise InputError(f"env should be one of netsim's environments, from gymnasium.make, not {env!r}")
    inner = env
    while inner is not env.unwrapped:
        if not isinstance(inner, _HARMLESS):
            raise InputError(f"{type(inner).__name__} doesn't know of agents. Leave it out, and wrap the view.")
        inner = inner.env
    return Parallel(env)
