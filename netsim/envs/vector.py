"""Many worlds at once."""

import copy
from functools import partial
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink.state import State
from netsim.envs.agents import Action, checked
from netsim.envs.env import Env, FramesEnv, Info, NetworkEnv, SlotsEnv, UplinkEnv
from netsim.envs.episodes import SlotEpisode, look, play
from netsim.envs.features import Observation
from netsim.envs.seats import Seats
from netsim.errors import InputError
from netsim.runtime.jit import DISABLED, direct, jit
from netsim.runtime.struct import at_address


def _many(kind: Any, num_envs: int, autoreset_mode: Any = AutoresetMode.NEXT_STEP, **options: Any) -> Any:
    """The worlds share one reading of the scenario and its files."""
    if not (isinstance(num_envs, int | np.integer) and num_envs >= 1):
        raise InputError(f"num_envs should be a whole number from 1 up, not {num_envs!r}")
    env = kind(**options)
    mode = AutoresetMode(autoreset_mode)
    many: Any
    if env.agent_spec.observe or env.own_reward or DISABLED:
        many = SyncVectorEnv([partial(copy.copy, env)] * num_envs, autoreset_mode=mode)
    else:
        many = ManySlots([copy.copy(env) for _ in range(num_envs)], mode)
    for name in ("features", "seats", "reward_unit"):
        setattr(many, name, getattr(env, name))
    return many


many_slots, many_frames, many_network, many_uplink = (
    partial(_many, kind) for kind in (SlotsEnv, FramesEnv, NetworkEnv, UplinkEnv)
)


class ManySlots(VectorEnv[Any, Any, Any]):
    """It returns what a SyncVectorEnv would, from one compiled call. Python sees a world only at its events."""

    def __init__(self, envs: list[Env], mode: AutoresetMode) -> None:
        self.envs = envs
        self.num_envs = len(envs)
        self.metadata = {"render_modes": [], "autoreset_mode": mode}
        self.single_observation_space, self.single_action_space = envs[0].observation_space, envs[0].action_space
        self.observation_space = batch_space(self.single_observation_space, len(envs))
        self.action_space = batch_space(self.single_action_space, len(envs))
        self._addresses = np.zeros((len(envs), 5), np.int64)
        """[world, struct], or 0 where there is no slot to decide."""
        self._examples: tuple[Any, ...] = ()

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Observation, Info]:
        seeds = seed if np.ndim(seed) else [None if seed is None else int(seed) + k for k in range(self.num_envs)]
        options = dict(options or {})
        mask = options.pop("reset_mask", np.ones(self.num_envs, bool))
        if len(seeds) != self.num_envs or np.shape(mask) != (self.num_envs,):
            raise InputError(
                f"a list of seeds, or a reset_mask, should have one entry for each of {self.num_envs} worlds"
            )
        observation = np.zeros((self.num_envs, *self.envs[0].observation_space.shape), np.float32)
        info = Info()
        for k, env in enumerate(self.envs):
            if mask[k]:
                observation[k], own = self._reset(k, seed=seeds[k], options=options)
                self._add_info(info, own, k)
            elif env.episode:
                observation[k] = env.observed(env.episode)[0]
        return observation, info

    def step(self, actions: Any) -> tuple[Observation, FloatArray, Any, Any, Info]:
        worlds = self.num_envs
        seats = self.envs[0].seats
        mode = self.metadata["autoreset_mode"]
        if not self._examples or (mode is AutoresetMode.DISABLED and not all(env.episode for env in self.envs)):
            raise ResetNeeded("a world has no episode running. Call reset first.")
        actions = checked(actions, (worlds, seats))
        observation = np.empty((worlds, *self.envs[0].observation_space.shape), np.float32)
        user = np.empty((worlds, seats), np.int64)
        unseated = np.zeros(worlds, np.int64)
        reward = np.zeros(worlds)
        seat_reward = np.zeros((worlds, seats))
        ended = np.zeros(worlds, bool)
        info = {"user": user, "unseated": unseated, "user_reward": seat_reward}
        info |= {f"_{name}": ~ended for name in info}
        arguments: Any = *self._examples, self._addresses, actions, reward, seat_reward, observation, user, unseated
        for k in direct(_step_all, *arguments)(*arguments).tolist():
            env = self.envs[k]
            episode = env.episode
            restarted = False
            if not isinstance(episode, SlotEpisode):
                restarted = True
                observation[k], own = self._reset(k)
            else:
                reward[k] += (
                    episode.objective.worth(episode.scores) if episode.scores else episode.resume(seat_reward[k])
                )
                observation[k], own = env.observed(episode)
                if episode.scores:
                    ended[k] = True
                    env.episode = None
                    self._addresses[k] = 0
                    last = {"scores": episode.scores}
                    if restarted := mode is AutoresetMode.SAME_STEP:
                        last = own | {"user_reward": seat_reward[k].copy()} | last
                        last = {"final_obs": observation[k].copy(), "final_info": last}
                        seat_reward[k] = 0.0
                        observation[k], own = self._reset(k)
                    self._add_info(info, last, k)
            user[k] = own["user"]
            unseated[k] = own["unseated"]
            info["_user_reward"][k] = not restarted
        return observation, reward, ended, np.zeros(worlds, bool), info

    def __getstate__(self) -> dict[str, Any]:
        """A copy needs a reset, as each of its worlds does."""
        return vars(self) | {"_addresses": np.zeros_like(self._addresses), "_examples": ()}

    def _reset(self, k: int, **arguments: Any) -> tuple[Observation, Info]:
        first = self.envs[k].reset(**arguments)
        episode = self.envs[k].episode
        assert isinstance(episode, SlotEpisode)
        self._examples = episode.structs
        self._addresses[k] = 0 if episode.scores else [each._address for each in self._examples]
        return first


@jit
def _step_all(
    any_state: State,
    any_link: Any,
    any_queues: Any,
    any_seats: Seats,
    any_rewards: Any,
    addresses: IntArray,
    action: Action,
    reward: FloatArray,
    seat_reward: FloatArray,
    observation: Observation,
    user: IntArray,
    unseated: IntArray,
) -> IntArray:
    """The worlds that are left without an open slot, and so without an observation."""
    stopped = np.empty(len(addresses), np.int64)
    count = 0
    for k in range(len(addresses)):
        if addresses[k, 0]:
            state = at_address(any_state, addresses[k, 0])
            link = at_address(any_link, addresses[k, 1])
            queues = at_address(any_queues, addresses[k, 2])
            seats = at_address(any_seats, addresses[k, 3])
            rewards = at_address(any_rewards, addresses[k, 4])
            reward[k] = play(state, link, queues, seats, rewards, action[k], seat_reward[k])
            if state.is_open:
                unseated[k] = look(state, seats, observation[k], user[k])
                continue
        stopped[count] = k
        count += 1
    return stopped[:count]
