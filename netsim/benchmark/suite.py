"""The tasks, and which policies each of them takes.

A task is the bundled scenario `bench-NAME` under the suite's seed. Its `policies` are the best built-ins, as
benchmarks/leaderboard.py has found them. Any change to a task's worlds or scoring needs a new `VERSION`.
"""

import inspect
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from netsim.errors import InputError, suggest
from netsim.policy import registry
from netsim.policy.base import Controller, Planner, Policy, PowerAllocator, Scheduler
from netsim.runtime import plugins
from netsim.scenario.load import load
from netsim.scenario.merge import label_of
from netsim.scenario.policies import as_entry

VERSION = 1
SEED = 7_310_001
"""No scenario has it by default, so work on a task's scenario never meets the worlds that are scored."""


class Task(NamedTuple):
    kinds: tuple[type[Policy], ...]
    """Of the policies that it takes."""
    limits: Mapping[str, float] = MappingProxyType({})
    """The highest safe mean of each metric. They are fixed, so that who else is entered can't make a policy unsafe."""


_LOOKING_AHEAD = (Scheduler, Planner)
_IN_TIME = {"missed": 0.001}
TASKS = {
    "files": Task(_LOOKING_AHEAD, _IN_TIME),
    "no-oracle": Task(_LOOKING_AHEAD, _IN_TIME),
    "video": Task(_LOOKING_AHEAD, {"stall_s": 0.02, "startup_s": 1.25}),
    "packets": Task((Scheduler,)),
    "xr": Task((Scheduler,)),
    "small-cells": Task((Controller,)),
    "sleep": Task((Controller,), _IN_TIME),
    "feedback": Task((PowerAllocator,)),
    "labels": Task((PowerAllocator,)),
    "cell-pairs": Task((PowerAllocator,)),
}
_AGENTS = {"netsim/Network-v0": Controller, "netsim/Uplink-v0": PowerAllocator}
BASELINE = "proportional-fair"
"""It is safe on all the downlink's tasks, and is the scheduler under a controller."""


def scenario_of(task: str) -> str:
    return f"bench-{task}"


def leaders(task: str) -> list[dict[str, Any]]:
    return [as_entry(entry) for entry in load(scenario_of(task)).source.data["policies"]]


def entry_of(policy: Any) -> dict[str, Any]:
    """As `policies` takes it. A bare controller gets the baseline as its scheduler."""
    entry: dict[str, Any] = as_entry(policy)
    if "use" not in entry:
        raise InputError(f"a policy needs `use`, as in {{use: file.py:Class}}, and {policy!r} has none")
    if "controller" in entry or "env" in entry or not issubclass(_class_of(entry), Controller):
        return entry
    controller = {key: value for key, value in entry.items() if key != "label"}
    return {"use": BASELINE, "controller": controller, "label": label_of(entry)}


def tasks_for(entry: dict[str, Any]) -> list[str]:
    kind = _class_of(entry)
    if entry.get("controller") is not None:
        kind = Controller
    suited = [name for name, task in TASKS.items() if issubclass(kind, task.kinds)]
    return [task for task in suited if task != "cell-pairs" or not getattr(kind, "needs_tasks", False)]


def check_tasks(tasks: Sequence[str]) -> None:
    for task in tasks:
        if task not in TASKS:
            raise InputError(f"no task is called {task!r}. {suggest(str(task), TASKS)}")


def _class_of(entry: dict[str, Any]) -> type[Policy]:
    """Or for an agent, the base class that its environment makes of it."""
    use = entry["use"]
    if isinstance(use, str):
        noun = "controller" if use in registry.registered("controller") else "policy"
        use = plugins.load(registry.reference(use, noun)).value
    kind = use if inspect.isclass(use) else type(use)
    # Whatever else it is, the run says what is wrong with it.
    return kind if issubclass(kind, Policy) else _AGENTS.get(str(entry.get("env")), Scheduler)
