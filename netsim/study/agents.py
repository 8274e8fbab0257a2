"""An agent that a scenario names, as in `{use: agent.py:act, env: netsim/Frames-v0}`."""

import inspect
from collections.abc import Callable
from typing import Any

from netsim.errors import InputError, suggest
from netsim.policy.base import Policy
from netsim.runtime import plugins
from netsim.scenario.load import Point
from netsim.scenario.policies import AGENT_CODE


def agent_of(act: Callable[..., Any], arguments: dict[str, Any], point: Point) -> Policy:
    """It observes as the environment `env` does, which is made with the other arguments, by default on this point."""
    from netsim.envs.env import ENVIRONMENTS, Env, agent_policy

    options: dict[str, Any] = {"scenario": point.source.data} | arguments
    if (name := options.pop("env")) not in list(ENVIRONMENTS):
        raise InputError(f"env can't be {name!r}. {suggest(str(name), ENVIRONMENTS)}")
    taken = {key for kind in (Env, ENVIRONMENTS[name]) for key in inspect.signature(kind).parameters}
    taken -= {"prototype", "options"}
    for key, value in options.items():
        if key not in taken:
            raise InputError(f"{name} has no argument {key!r}. {suggest(key, taken)}")
        if key in AGENT_CODE and isinstance(value, str) and ":" in value:
            options[key] = plugins.load(value).value
    return agent_policy(ENVIRONMENTS[name](**options), act, getattr(act, "__name__", "agent"))


def rule_of(controller: Policy) -> Policy | None:
    """The scheduler or planner that an agent of `Network-v0` brings with it."""
    return vars(controller)["rule"] if "agent_spec" in vars(controller) else None
