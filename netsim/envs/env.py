"""The environments, one world at a time, and the way back from an agent to a policy."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from netsim.arrays import NOBODY, FloatArray
from netsim.engine.downlink.control.settings import check_has_gains, check_period
from netsim.envs.agents import Action, AgentSpec, Choosy, FrameAgent, SlotAgent, UplinkAgent, checked, columns
from netsim.envs.episodes import Episode, FrameEpisode, SlotEpisode, UplinkEpisode
from netsim.envs.features import LIMIT, QUEUE_FEATURES, SLOT_FEATURES, Observation, frame_features, uplink_features
from netsim.envs.network import ACTIONS, NetworkAgent, NetworkEpisode, network_features
from netsim.envs.setting import Setting
from netsim.errors import InputError, PolicyError, suggest
from netsim.policy import registry
from netsim.policy.base import Planner, Policy, Scheduler
from netsim.runtime import plugins
from netsim.scenario.load import ScenarioLike
from netsim.scenario.users import MAX_USERS
from netsim.world.base import World
from netsim.world.downlink import DownlinkModel

Info = dict[str, Any]


class Env(gymnasium.Env[Observation, Any]):
    link: ClassVar[str] = "downlink"
    row_noun: ClassVar[str] = "seat"
    _episodes: ClassVar[Callable[..., Episode]]

    def __init__(
        self,
        prototype: Policy,
        scenario: ScenarioLike,
        *,
        overrides: Mapping[str, Any] | None = None,
        seats: int | None = None,
        miss_cost: float = 10.0,
        observe: Callable[..., Any] | None = None,
        reward: Callable[[Any], Any] | None = None,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:  # on a TypeError, Stable-Baselines3 tries again without it
            raise TypeError(f"netsim's environments draw nothing, so render_mode should be None, not {render_mode!r}")
        if seats is not None and not (isinstance(seats, int | np.integer) and 1 <= seats <= MAX_USERS):
            raise InputError(f"seats should be a whole number from 1 to {MAX_USERS:,}, not {seats!r}")
        for name, function in (("observe", observe), ("reward", reward)):
            if not (function is None or callable(function)):
                raise InputError(f"{name} should be a function, not {function!r}")
        self.metadata = {"render_modes": []}  # a vector of environments writes to it
        self.setting = Setting(self.link, scenario, overrides, miss_cost)
        self.reward_unit = self.setting.objective.unit
        """How much of the ranked metric a reward of 1 stands for."""
        self.seats = int(seats or self._usual_seats())
        slot_features = SLOT_FEATURES + QUEUE_FEATURES if self.setting.model.has_queues else SLOT_FEATURES
        self.agent_spec = AgentSpec(
            self.seats, observe or self._default_observe(), len(slot_features), grows=seats is None
        )
        self.prototype = prototype
        self.own_reward = reward
        vars(prototype)["agent_spec"] = replace(self.agent_spec, grows=False)
        self.episode: Episode | None = None
        self.features = ("present", *self._names()) if self.agent_spec.observe else slot_features
        """The names of an observation's columns."""
        limit = float(np.finfo(np.float32).max) if observe else LIMIT
        self.observation_space: Any = Box(-limit, limit, (self.seats, len(self.features)), np.float32)
        self.action_space = Box(-1.0, 1.0, (self.seats,), np.float32)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        for key in set(options or ()) - {"trial"}:
            raise InputError(f"reset has no option {key!r}. {suggest(key, ['trial'])}")
        setting = self.setting
        return self.start(setting.trial(options["trial"]) if options else setting.training_world(self.np_random))

    def start(self, world: World) -> tuple[Observation, Info]:
        self.episode = type(self)._episodes(self.setting.objective, world, self.prototype)
        return self.observed(self.episode)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        if not (episode := self.episode):
            raise gymnasium.error.ResetNeeded("no episode is running. Call reset first.")
        action = checked(action, (self.seats,))
        seat_reward = np.zeros(self.seats)
        if episode.scores is not None:  # a world in which there is nothing to decide
            reward = 0.0 if self.own_reward else episode.objective.worth(episode.scores)
        elif self.own_reward:
            reward = self._own_step(episode, self.own_reward, action, seat_reward)
        else:
            reward = episode.step(action, seat_reward)
        observation, info = self.observed(episode)
        info["user_reward"] = seat_reward
        if episode.scores is not None:
            info["scores"] = episode.scores
            self.episode = None
        return observation, reward, self.episode is None, False, info

    def observed(self, episode: Episode) -> tuple[Observation, Info]:
        if episode.scores is not None:
            empty = np.zeros(self.observation_space.shape, np.float32)
            return empty, {"user": np.full(self.seats, NOBODY), "unseated": 0}
        observation, user, unseated = episode.observation()
        if observation.shape[1] != len(self.features):
            raise PolicyError(
                f"observe returned {observation.shape[1] - 1} features, and {len(self.features) - 1} before"
            )
        return observation, {"user": user, "unseated": unseated}

    def __getstate__(self) -> dict[str, Any]:
        """A copy needs a reset. An agent that is sent to a worker often holds its environment."""
        return vars(self) | {"episode": None}

    def _own_step(self, episode: Episode, own: Callable[..., Any], action: Action, seat_reward: FloatArray) -> float:
        step = episode.described_step(action, np.zeros(self.seats))
        step.scores = episode.scores
        users = len(step.user)
        given = own(step)
        try:
            earned = np.asarray(given, float)
            earned = earned if earned.ndim else np.full(users, earned / users)
        except TypeError, ValueError:
            earned = np.zeros(0)
        if earned.shape != (users,) or not np.isfinite(earned).all():
            raise PolicyError(f"reward returned {repr(given)[:60]}, and should return a finite number, or one a user")
        seat = episode.seats.of[step.user]
        np.add.at(seat_reward, seat[seat != NOBODY], earned[seat != NOBODY])
        return float(earned.sum())

    def _usual_seats(self) -> int:
        return self.setting.seats

    def _default_observe(self) -> Callable[..., Any] | None:
        return None

    def _names(self) -> tuple[str, ...]:
        assert self.agent_spec.observe
        rng = np.random.default_rng(0)
        for _ in range(1000):
            episode = type(self)._episodes(self.setting.objective, self.setting.training_world(rng), self.prototype)
            if episode.scores is None:
                user, views = episode.views()
                return columns(self.agent_spec.observe(*views), len(user))[0]
        raise InputError("in 1,000 of the scenario's worlds, no user had a request and a rate")


class SlotsEnv(Env):
    _episodes = SlotEpisode

    def __init__(self, scenario: ScenarioLike = "pra", **options: Any) -> None:
        super().__init__(SlotAgent(), scenario, **options)


class FramesEnv(Env):
    _episodes = FrameEpisode

    def __init__(self, scenario: ScenarioLike = "pra", *, rule: Any = Choosy, **options: Any) -> None:
        rule = rule() if isinstance(rule, type) and issubclass(rule, Scheduler) else rule
        if not isinstance(rule, Scheduler):
            raise InputError(f"rule should be a netsim.Scheduler, as a class or an instance, not {rule!r}")
        if not np.size(rule.memory):
            raise InputError("the action goes to slot.memory[0], so the rule needs a memory, such as `memory = (0.0,)`")
        super().__init__(_recast(rule, "FrameAgent", FrameAgent), scenario, **options)

    def _default_observe(self) -> Callable[..., Any]:
        return partial(frame_features, queues=self.setting.model.has_queues)


class NetworkEnv(Env):
    row_noun = "cell"
    _episodes = NetworkEpisode

    def __init__(
        self,
        scenario: ScenarioLike = "hetnet",
        *,
        control: str = "bias_db",
        period_s: float = 0.0,
        rule: Any = "proportional-fair",
        **options: Any,
    ) -> None:
        if control not in ACTIONS:
            raise InputError(f"control can't be {control!r}. {suggest(str(control), ACTIONS)}")
        if "seats" in options:
            raise InputError("this environment has a row for each cell, so it takes no seats")
        rule = plugins.load(registry.reference(rule)).value if isinstance(rule, str) else rule
        rule = rule() if isinstance(rule, type) and issubclass(rule, Policy) else rule
        if not isinstance(rule, Scheduler | Planner):
            raise InputError(f"rule should be a scheduler or planner, as a name, a class or an instance, not {rule!r}")
        agent = NetworkAgent(control, period_s, rule)
        check_period(agent)
        super().__init__(agent, scenario, **options)

    def _usual_seats(self) -> int:
        assert isinstance(self.setting.model, DownlinkModel)
        check_has_gains(self.setting.model.config)
        return self.setting.model.cells

    def _default_observe(self) -> Callable[..., Any]:
        return network_features


class UplinkEnv(Env):
    link = "uplink"
    _episodes = UplinkEpisode

    def __init__(self, scenario: ScenarioLike = "lcpa", **options: Any) -> None:
        super().__init__(UplinkAgent(), scenario, **options)

    def _default_observe(self) -> Callable[..., Any]:
        return uplink_features


ENVIRONMENTS: dict[str, type[Env]] = {
    "netsim/Slots-v0": SlotsEnv,
    "netsim/Frames-v0": FramesEnv,
    "netsim/Network-v0": NetworkEnv,
    "netsim/Uplink-v0": UplinkEnv,
}


def as_policy(env: Any, act: Callable[[Observation], Any], label: str = "agent") -> Policy | dict[str, Any]:
    """A policy that observes as `env` does, and takes the action `act(observation)`.

    In trial n it gets the scores of the episode that `env.reset(options={"trial": n})` starts. An agent that
    controls the network comes as an entry for `policies`, with the rule beside it.

    env: from `gymnasium.make`, `gymnasium.make_vec` or `parallel`.
    """
    if not callable(act):
        raise InputError(f"act should be a function from an observation to an action, not {act!r}")
    policy = agent_policy(bare(env, "a policy runs without wrappers. Make that change in `act`"), act, label)
    return {"use": policy.rule, "controller": policy, "label": label} if isinstance(policy, NetworkAgent) else policy


def agent_policy(env: Env, act: Callable[[Observation], Any], name: str) -> Policy:
    policy = _recast(env.prototype, name)
    vars(policy)["agent_spec"] = replace(env.agent_spec, act=act, names=env.features[1:])
    return policy


def bare(env: Any, why_not_wrapped: str) -> Env:
    """The environment inside a vector, a PettingZoo view, or wrappers that change no observation or action."""
    env = vars(env).get("viewed", env) if hasattr(env, "possible_agents") else env
    while isinstance(env, gymnasium.Wrapper | gymnasium.vector.VectorWrapper):
        spaces = [(each.observation_space, each.action_space) for each in (env, env.env)]
        if spaces[0] != spaces[1] or any(hasattr(type(env), name) for name in _CHANGES):
            raise InputError(
                f"{type(env).__name__} changes observations or actions, and {why_not_wrapped}, and pass env.unwrapped."
            )
        env = env.env
    if isinstance(env, gymnasium.vector.VectorEnv) and hasattr(env, "envs"):
        return bare(env.envs[0], why_not_wrapped)
    if not isinstance(env, Env):
        raise InputError(f"env should be one of netsim's environments, from gymnasium.make or make_vec, not {env!r}")
    return env


_CHANGES = ("observation", "observations", "action", "actions")


class _Recast:
    """A class that was made at run time has no name to be imported by, so a pickle makes it again."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank, (type(self).__name__, type(self).__bases__[1:]), vars(self)


def _recast(policy: Policy, name: str, *mixed_in: type) -> Policy:
    """A copy, of a subclass with this name."""
    bases = type(policy).__bases__[1:] if isinstance(policy, _Recast) else (type(policy),)
    recast = _blank(name, (*mixed_in, *bases))
    vars(recast).update(copy.deepcopy(vars(policy)))
    return recast


def _blank(name: str, bases: tuple[type, ...]) -> Policy:
    blank: Policy = object.__new__(_subclass(name, bases))
    return blank


@lru_cache(maxsize=256)
def _subclass(name: str, bases: tuple[type, ...]) -> type:
    """Each trial's copy has the same class, so that its rule is compiled once."""
    return type(name, (_Recast, *bases), {"__module__": __name__})
