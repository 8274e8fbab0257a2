"""`netsim.envs.record`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netsim.envs.env import Env, bare
from netsim.envs.imitation import steps
from netsim.envs.network import NetworkAgent
from netsim.errors import InputError
from netsim.learning.trainer import Trainer
from netsim.scenario.load import load
from netsim.scenario.policies import as_entry
from netsim.study.entrants import Entrant
from netsim.study.layout import check
from netsim.study.learned import ready


class Recording(NamedTuple):
    """The steps of all episodes, one after another."""

    observations: NDArray[np.float32]
    """[step, seat, feature]"""
    actions: NDArray[np.float32]
    """[step, seat]. An empty seat has 0."""


def record(env: Any, policy: Any, episodes: int, *, seed: int | None = None) -> Recording:
    """What `env` shows, and the actions that stand for a policy's decisions, in so many training worlds.

    policy: anything that `policies` takes. For `Network-v0` it is a controller.
    seed: as in `env.reset`. Without it, the worlds are the next ones that `env.reset()` would start.
    """
    if not (isinstance(episodes, int | np.integer) and episodes >= 1):
        raise InputError(f"episodes should be a whole number from 1 up, not {episodes!r}")
    env = bare(env, "a recording is made without wrappers. Make that change to its arrays")
    entrant = _entrant(env, policy)
    worlds = env.np_random if seed is None else np.random.default_rng(seed)
    teacher = entrant.controller or entrant.policy
    found = [
        step for _ in range(episodes) for step in steps(env, env.setting.training_world(worlds), teacher, entrant.guard)
    ]
    env.episode = None
    observations = np.array([observation for observation, _ in found], np.float32)
    actions = np.array([action for _, action in found], np.float32)
    return Recording(observations.reshape(-1, *env.observation_space.shape), actions.reshape(-1, env.seats))


def _entrant(env: Env, policy: Any) -> Entrant:
    """Constructed, and trained if it learns, as in a run of the environment's scenario."""
    rule = env.prototype.rule if isinstance(env.prototype, NetworkAgent) else None
    if rule and "controller" not in as_entry(policy):
        policy = {"use": rule, "controller": policy}
    (checked,) = check(load(env.setting.scenario_data, policies=[policy]))
    (entrant,) = checked.entrants
    if entrant.policy.link != env.link:
        raise InputError(f"{entrant.label} runs on the {entrant.policy.link}, and this environment on the {env.link}")
    if entrant.controller and not rule:
        raise InputError(f"{entrant.label} has a controller, and only netsim/Network-v0 has actions for one")
    if rule and type(entrant.policy) is not type(rule):
        raise InputError(f"the environment's own rule works within the controls. Make it with rule={policy['use']!r}.")
    return ready(entrant, checked.point, Trainer(True))
