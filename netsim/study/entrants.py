"""From a scenario's entries to policies and metrics that are ready to run."""

import copy
import inspect
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from netsim import plugins
from netsim.errors import InputError, suggest
from netsim.policy import registry
from netsim.policy.base import Planner, Policy
from netsim.scenario.load import Point
from netsim.scenario.merge import label_of
from netsim.scenario.policies import PolicyEntry
from netsim.storage import digest

_TYPE_WORDS = {"float": "a number", "int": "a whole number", "bool": "true or false", "str": "text"}


@dataclass(frozen=True)
class Entrant:
    """A policy as one entry sets it up."""

    label: str
    policy: Policy
    guard: bool
    key: str
    """Of its code and arguments."""
    notes: tuple[str, ...] = ()
    """What a reader of the results should know about it."""


class Resolver:
    """Loads each piece of code, and constructs each policy, once for all the points of a run."""

    def __init__(self) -> None:
        self._code: dict[object, plugins.Code] = {}
        self._policies: dict[str, Policy] = {}

    def entrants(self, point: Point) -> list[Entrant]:
        if not point.scenario.policies:
            raise point.source.fault("policies", "there is no policy to run. `netsim list` shows the built-in ones.")
        found: dict[str, Entrant] = {}
        for index, entry in enumerate(point.scenario.policies):
            try:
                entrant = self.entrant(entry)
                if getattr(point.scenario, entrant.policy.link) is None:
                    link = entrant.policy.link
                    raise InputError(
                        f"{entrant.label} runs on the {link}, and the scenario has none. Add `{link}: {{}}`."
                    )
                if entrant.label in found:
                    raise InputError(f"two policies are labelled {entrant.label!r}. Give one a `label` of its own.")
            except InputError as error:
                raise point.source.fault(f"policies.{index}", str(error)) from error.__cause__
            found[entrant.label] = entrant
        return list(found.values())

    def entrant(self, entry: PolicyEntry) -> Entrant:
        use, arguments = entry.use, entry.arguments
        if isinstance(use, Policy):
            if arguments:
                raise InputError(f"{next(iter(arguments))} can't be passed to a policy that is already constructed")
            key = digest(self._load(type(use)).digest, _state(use))
            if key not in self._policies:
                self._policies[key] = _copy(use)
        else:
            code = self._load(registry.reference(use) if isinstance(use, str) else use)
            key = digest(code.digest, plugins.state_digest(arguments))
            if key not in self._policies:
                self._policies[key] = _copy(construct(code.value, arguments))
        policy = self._policies[key]
        if entry.guard is not None and not isinstance(policy, Planner):
            raise InputError("guard has no effect here: only a planner has a deadline guard")
        guard = entry.guard is not False
        label = entry.label or label_of(use)
        if not label.isprintable():
            raise InputError(f"the label {label!r} has a character that can't be printed")
        # The state counts too, since a constructor may have read a file.
        return Entrant(label, policy, guard, digest(key, _state(policy), guard))

    def metrics(self, point: Point) -> list[plugins.Code]:
        found = []
        for index, entry in enumerate(point.scenario.metrics):
            try:
                found.append(self._load(entry))
            except InputError as error:
                raise point.source.fault(f"metrics.{index}", str(error)) from error.__cause__
        return found

    def _load(self, reference: object) -> plugins.Code:
        if not isinstance(reference, str) and not callable(reference):
            raise InputError(f"{reference!r} should be a name, or file.py:name")
        if reference not in self._code:
            self._code[reference] = plugins.load(reference) if isinstance(reference, str) else plugins.of(reference)
        if not callable(self._code[reference].value):
            raise InputError(f"{reference} is neither a class nor a function")
        return self._code[reference]


def construct(kind: Any, arguments: dict[str, Any]) -> Policy:
    name = getattr(kind, "__name__", repr(kind))
    if not (inspect.isclass(kind) and issubclass(kind, Policy)):
        raise InputError(f"{name} should be a subclass of netsim.Scheduler, netsim.Planner or netsim.PowerAllocator")
    if inspect.isabstract(kind):
        raise InputError(f"{name} needs a method called {' and '.join(sorted(kind.__abstractmethods__))}")
    parameters = _parameters(kind)
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    for key, value in arguments.items():
        if key in parameters:
            _check_type(key, value, parameters[key])
        elif not takes_any:
            raise InputError(f"{name} has no argument {key!r}. {suggest(key, [*parameters, 'label', 'guard'])}")
    try:
        return kind(**copy.deepcopy(arguments))
    except Exception as error:
        raise InputError(f"{name} can't be constructed: {plugins.describe(error)}") from error


def written(entry: Any) -> Any:
    """An entry of `policies` or `metrics` as a scenario file would give it, as far as one can."""
    if isinstance(entry, dict):
        use = written(entry["use"])
        rest = {key: _data(value) for key, value in entry.items() if key != "use"}
        if isinstance(entry["use"], str):
            return {"use": use} | rest if rest else use
        return {"use": use, "label": label_of(entry)} | _arguments(entry["use"]) | rest
    if isinstance(entry, str):
        return entry
    code: Any = type(entry) if isinstance(entry, Policy) else entry
    name, module = getattr(code, "__qualname__", "?"), sys.modules.get(code.__module__)
    if id(getattr(module, name, None)) != id(code) or not (file := getattr(module, "__file__", None)):
        return f"<{name}, which was passed from Python and has no file>"
    packaged = "." in code.__module__ or hasattr(module, "__path__")
    return registry.name_of(code) or f"{code.__module__ if packaged else file}:{name}"


def _arguments(use: Any) -> dict[str, Any]:
    """What an instance was constructed with, or what its attributes of the same names have been set to since."""
    if not isinstance(use, Policy):
        return {}
    positional, named = use._constructed_with
    names = _parameters(type(use))
    arguments = dict(zip(names, positional, strict=False)) | named
    try:
        fresh = vars(type(use)(**arguments))
        changed = {
            name
            for name, value in vars(use).items()
            if name != "_constructed_with" and plugins.state_digest(value) != plugins.state_digest(fresh.get(name))
        }
    except Exception:
        changed = set()
    # A changed attribute that is no argument is written all the same, so that a rerun refuses it.
    return {
        name: _data(value)
        for name, value in (arguments | {name: getattr(use, name) for name in sorted(changed)}).items()
    }


def _data(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): _data(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_data(each) for each in value]
    return value if isinstance(value, str | int | float | None) else f"<{type(value).__name__} passed from Python>"


def _parameters(kind: type[Policy]) -> dict[str, inspect.Parameter]:
    constructor: Callable[..., None] = kind.__init__
    return {} if constructor is object.__init__ else dict(list(inspect.signature(constructor).parameters.items())[1:])


def _check_type(key: str, value: Any, parameter: inspect.Parameter) -> None:
    """By the annotation, or else the default, where that is a plain type."""
    if isinstance(value, float) and math.isnan(value):
        raise InputError(f"{key} should be a number, not NaN")
    if parameter.annotation is not parameter.empty:
        wanted = getattr(parameter.annotation, "__name__", parameter.annotation)
    else:
        wanted = "float" if type(parameter.default) in (int, float) and isinstance(value, bool | str) else None
    given = type(value).__name__
    if isinstance(wanted, str) and wanted in _TYPE_WORDS and given != wanted and (wanted, given) != ("float", "int"):
        raise InputError(f"{key} should be {_TYPE_WORDS[wanted]}, not {value!r}")


def _state(policy: Policy) -> str:
    return plugins.state_digest({name: value for name, value in vars(policy).items() if name != "_constructed_with"})


def _copy(policy: Policy) -> Policy:
    try:
        return copy.deepcopy(policy)
    except Exception as error:
        raise InputError(f"each trial gets a copy of the policy, and it can't be copied: {error}") from error
