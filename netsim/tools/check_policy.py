"""Trying a policy on awkward cases, and for the faults that would quietly spoil a comparison."""

import copy
import inspect
import pickle
import random
import sys
import types
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from netsim.engine.downlink.rules import is_compiled
from netsim.engine.outcome import Outcome
from netsim.errors import PolicyError
from netsim.policy.base import Controller, Policy, Scheduler
from netsim.policy.registry import registered
from netsim.runtime import plugins
from netsim.scenario.load import load
from netsim.scenario.merge import label_of
from netsim.scenario.policies import as_entry
from netsim.study.entrants import Entrant
from netsim.study.layout import check
from netsim.study.learned import briefly_trained
from netsim.world.models import model_of

_TASK = {"a": 5, "b": 0.7, "sample_bits": 1000}
_USUAL = "the papers' setting"
_HETNET = "a network of sectors and small cells"
_SUBBANDS = {"subbands": 6}
_SMALL = {
    "cells": {"layout": "hex", "count": 3, "sectors": 3, "small": {"per_cell": 2}, "energy": {}},
    "channel": {"path_loss": {"model": "uma"}, "interference": True},
    "link": _SUBBANDS,
    "users": {"count": 60, "full_buffer": True, "stay_s": 3, "hotspots": {}},
}
CASES: dict[str, dict[str, dict[str, Any]]] = {
    "downlink": {
        _USUAL: {},
        "one user": {"users": {"count": 1}},
        "one cell with one antenna": {"cells": {"count": 1, "antennas": 1}, "users": {"count": 5}},
        "a deadline of one slot": {"users": {"count": 5, "deadline_s": 0.01, "grace_s": 1}},
        "mixed deadlines inside frames": {"users": {"count": 10, "deadline_s": {"uniform": [0.1, 6]}}},
        "files of one byte": {"users": {"count": 5, "file_mbyte": 1e-6, "deadline_s": 3}},
        "more than the cells can carry": {"users": {"file_mbyte": 50, "deadline_s": 2, "grace_s": 2}},
        "slots and a cell without bandwidth": {
            "cells": {"radius_m": 40, "residual_mhz": [10, 0], "residual_sd": 1.5},
            "users": {"count": 10, "deadline_s": 8, "grace_s": 2},
        },
        "equal rates for all": {
            "cells": {"residual_mhz": 10, "residual_sd": 0},
            "channel": {"fading": "none", "path_loss": {"slope_db": 0}},
            "users": {"count": 10, "deadline_s": 5},
        },
        "arrivals, a short horizon and wrong forecasts": {
            "users": {"arrivals_per_s": 2, "duration_s": 8, "deadline_s": 6},
            "forecast": {"horizon_s": 3, "gain_error_db": 6, "bandwidth_error": 1},
        },
    },
    "controller": {
        _HETNET: _SMALL,
        "one user": _SMALL | {"users": {"count": 1, "deadline_s": 3}},
        "one cell": {"cells": {"count": 1}, "link": _SUBBANDS, "users": {"count": 5, "deadline_s": 3}},
        "no small cells": {"link": _SUBBANDS, "users": {"count": 10, "deadline_s": 3}},
        "times when nobody is there": _SMALL | {"users": {"arrivals_per_s": 0.5, "duration_s": 8, "grace_s": 2}},
        "more than the cells can carry": _SMALL | {"users": {"file_mbyte": 500, "deadline_s": 3, "grace_s": 1}},
        "a cell without bandwidth": {"cells": {"residual_mhz": [10, 0]}, "link": _SUBBANDS, "users": {"deadline_s": 3}},
        "fast users who are handed over": _SMALL | {"handover": {}, "users": {"speed_mps": 50, "deadline_s": 3}},
    },
    "uplink": {
        _USUAL: {},
        "one device": {"tasks": {"only": _TASK}, "devices": [{"task": "only"}]},
        "one antenna": {"antennas": 1},
        "several devices a task": {"devices": [{"task": "cnn", "count": 4}, {"task": "svm", "count": 3}]},
        "no initial samples": {"tasks": {"x": _TASK, "y": _TASK}, "devices": [{"task": "x"}, {"task": "y"}]},
        "a near and a far device": {
            "devices": [{"task": "cnn", "path_loss_db": 150}, {"task": "svm", "path_loss_db": 60}]
        },
        "caps on power": {"devices": [{"task": "cnn", "max_power_mw": 2}, {"task": "svm", "max_power_mw": 5}]},
        "data that runs out over several blocks": {
            "coherence_s": 1,
            "devices": [{"task": "cnn", "max_samples": 20}, {"task": "svm", "max_samples": 0}],
        },
        "feedback, and devices with different labels": {
            "feedback": {"every_s": 2},
            "devices": [{"task": "cnn"}, {"task": "svm", "labels": [0, 1]}, {"task": "svm", "labels": [1, 2]}],
        },
        "zero forcing, with turns on too few antennas": {"receiver": "zf", "antennas": 1, "allocate_s": 2},
        "old channels, and a highest SINR": {
            "fading": "doppler",
            "coherence_s": 2,
            "csi_delay_s": 0.01,
            "max_sinr_db": 3,
        },
        "MMSE from estimates, and a battery": {
            "receiver": "mmse",
            "csi_error": 0.2,
            "coherence_s": 2,
            "devices": [{"task": "cnn", "energy_mj": 5}, {"task": "svm"}],
        },
    },
}


@dataclass
class PolicyCheck:
    label: str
    findings: list[tuple[str, str | None]] = field(default_factory=list)
    """Each thing that was tried, with its fault if it has one."""
    speed: str = ""

    @property
    def passed(self) -> bool:
        return not any(fault for _, fault in self.findings)

    def __str__(self) -> str:
        lines = [f"  FAIL  {what}: {fault}" if fault else f"  ok    {what}" for what, fault in self.findings]
        return "\n".join([f"{self.label} {'passes' if self.passed else 'fails'}.", *lines, *filter(None, [self.speed])])


def check_policy(policy: Any) -> PolicyCheck:
    """Raise PolicyError, with the reasons, unless the policy passes. It is anything that `netsim.run` takes as one."""
    found = examine(policy)
    if not found.passed:
        raise PolicyError(str(found))
    return found


def examine(policy: Any) -> PolicyCheck:
    if _is_controller(policy):
        policy = {"use": "proportional-fair", "controller": policy, "label": label_of(policy)}
    # A network of fixed shape is trained on the most devices that it will meet.
    study = load({"downlink": {}, "uplink": CASES["uplink"]["several devices a task"]}, policies=[policy])
    entrant = briefly_trained(check(study)[0].entrants[0], study.points[0])
    tried = entrant.controller or entrant.policy
    found, cases = PolicyCheck(entrant.label), CASES["controller" if entrant.controller else tried.link]
    usual = next(iter(cases))
    before = lasting_state(type(tried))
    for name, settings in cases.items():
        found.findings.append((name, _fault(entrant, settings)))
    if found.findings[0][1]:
        return found
    after = lasting_state(type(tried))
    leaks = [name for name in after if after[name] != before.get(name)]
    leak = f"it changes {', '.join(leaks)}, which the next trial would see. Keep state on self, and draw from self.rng."
    found.findings.append(("no state outlives a trial", leak if leaks else None))
    runs = [_run(entrant, cases[usual], trial) for trial in (0, 1, 0, 2, 0)]
    unsteady = "the same trial gave other results the second time. Draw from self.rng, and don't read the clock."
    found.findings.append(("repeatable", None if all(_same(runs[0], run) for run in runs[2::2]) else unsteady))
    if isinstance(tried, Scheduler) and is_compiled(tried):
        found.findings.append(
            ("the same when not compiled", _compiling_fault(entrant, cases["mixed deadlines inside frames"]))
        )
    milliseconds = 1000 * np.median([run.scores["decision_time_s"] for run in runs])
    whole = ", with the slot loop" if isinstance(entrant.policy, Scheduler) else ""
    found.speed = f"Its decisions take {milliseconds:.3g} ms a trial in {usual}{whole}."
    return found


def _is_controller(target: Any) -> bool:
    use = as_entry(target).get("use")
    if isinstance(use, str):
        if ":" not in use:
            return use in registered("controller")
        use = plugins.load(use).value
    return issubclass(use if isinstance(use, type) else type(use), Controller)


def _run(entrant: Entrant, settings: dict[str, Any], trial: int, policy: Policy | None = None) -> Outcome:
    link = entrant.policy.link
    world = model_of(load({link: settings}).points[0].scenario, link).world(trial)
    return replace(entrant, policy=policy or entrant.policy).simulate(world)


def _fault(entrant: Entrant, settings: dict[str, Any]) -> str | None:
    try:
        for trial in range(2):
            _run(entrant, settings, trial)
    except PolicyError as error:
        return str(error)
    except Exception as error:
        return plugins.describe(error)
    return None


def _compiling_fault(entrant: Entrant, settings: dict[str, Any]) -> str | None:
    plain: Any = copy.deepcopy(entrant.policy)
    rule = type(plain).priority
    plain.priority = types.MethodType(lambda self, slot: rule(self, slot), plain)
    try:
        same = _same(_run(entrant, settings, 0), _run(entrant, settings, 0, plain))
    except Exception as error:
        return f"as plain Python it fails: {plugins.describe(error)}"
    return None if same else "plain Python schedules otherwise. Does the rule rely on an attribute being an integer?"


def _same(first: Outcome, second: Outcome) -> bool:
    return all(table.tobytes() == second.tables[name].tobytes() for name, table in first.tables.items())


def lasting_state(kind: type) -> dict[str, str]:
    """All that a trial could leave behind: a digest of each class attribute, global and global random generator."""
    state = {
        "NumPy's global random generator": np.random.get_state(),  # noqa: NPY002
        "Python's global random generator": random.getstate(),
        **dict(_shared_values(kind)),
    }
    if torch := sys.modules.get("torch"):
        state["torch's global random generator"] = pickle.dumps(torch.get_rng_state().numpy())
    return {name: plugins.state_digest(value) for name, value in state.items()}


def _shared_values(kind: type) -> Iterator[tuple[str, Any]]:
    def is_data(name: str, value: Any) -> bool:
        return not (
            name.startswith(("__", "_abc")) or callable(value) or inspect.ismodule(value) or hasattr(value, "__get__")
        )

    for owner in (
        each for each in kind.__mro__ if each.__module__.partition(".")[0] not in ("netsim", "abc", "builtins")
    ):
        for name, value in vars(owner).items():
            if is_data(name, value):
                yield f"the class attribute {name}", value
            elif inspect.isfunction(value):
                outer = plugins.outer_values(value).items()
                yield from ((f"the global {key}", each) for key, each in outer if is_data(key, each))
                yield f"a default argument of {name}", value.__defaults__
