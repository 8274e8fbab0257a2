"""From a scenario's entries to policies and metrics that are ready to run."""

import copy
import inspect
import sys
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from netsim.engine.downlink.control.settings import check_has_gains, check_period
from netsim.engine.outcome import Outcome
from netsim.engine.simulation import simulate
from netsim.errors import InputError
from netsim.learning import weights
from netsim.learning.base import Learned, Trained
from netsim.learning.recipes import Recipe
from netsim.policy import registry
from netsim.policy.base import Controller, Planner, Policy, PowerAllocator, Scheduler
from netsim.runtime import plugins
from netsim.runtime.storage import digest
from netsim.scenario.load import Point
from netsim.scenario.merge import label_of
from netsim.scenario.policies import PolicyEntry, as_entry
from netsim.scenario.source import dump
from netsim.study.agents import agent_of, rule_of
from netsim.world.base import Model, World
from netsim.world.own_code import check_arguments, parameters_of, with_arguments

_KINDS = (Scheduler, Planner, Controller, PowerAllocator)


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
    policy_key: str = ""
    """As `key`, without what only the engine uses."""
    recipe: Recipe | None = None
    """For a learned policy that is still to be trained."""
    alone: dict[str, Any] = field(default_factory=dict)
    """The overrides with which it is the same policy when its point is run without the rest of the sweep."""
    controller: Controller | None = None

    def simulate(self, world: World, **options: Any) -> Outcome:
        return simulate(world, self.policy, guard=self.guard, controller=self.controller, **options)


@dataclass(frozen=True)
class Checked:
    """A point whose code has been loaded and whose files have been read."""

    point: Point
    entrants: list[Entrant]
    metrics: list[plugins.Code]
    models: dict[str, Model]


class Resolver:
    """Loads each piece of code, and constructs each policy, once for all the points of a run."""

    def __init__(self) -> None:
        self._code: dict[object, plugins.Code] = {}
        self._policies: dict[str, Policy] = {}
        self._weights: dict[str, Trained] = {}

    def entrants(self, point: Point) -> list[Entrant]:
        if not point.scenario.policies:
            raise point.source.fault("policies", "there is no policy to run. `netsim list` shows the built-in ones.")
        found: dict[str, Entrant] = {}
        for index, entry in enumerate(point.scenario.policies):
            try:
                entrant = self.entrant(entry, point)
                if getattr(point.scenario, entrant.policy.link) is None:
                    link = entrant.policy.link
                    raise InputError(
                        f"{entrant.label} runs on the {link}, and the scenario has none. Add `{link}: {{}}`."
                    )
                if (
                    getattr(entrant.policy, "needs_tasks", False)
                    and point.scenario.uplink
                    and point.scenario.uplink.pairs
                ):
                    raise InputError(f"{entrant.label} allocates for learning tasks, and pairs have none")
                if entrant.controller and point.scenario.downlink:
                    check_has_gains(point.scenario.downlink)
                if entrant.label in found:
                    raise InputError(f"two policies are labelled {entrant.label!r}. Give one a `label` of its own.")
            except InputError as error:
                raise point.source.fault(f"policies.{index}", str(error)) from error.__cause__
            found[entrant.label] = entrant
        return list(found.values())

    def entrant(self, entry: PolicyEntry, point: Point) -> Entrant:
        policy, key = self._constructed(entry.use, entry.arguments, "policy", point)
        if isinstance(policy, Controller) and (rule := rule_of(policy)):
            if entry.controller is not None:
                raise InputError("this agent is a controller itself, so it can't have another")
            agent = {"use": entry.use, **entry.arguments}
            label = label_of(dict(entry))
            both = PolicyEntry(use=rule, controller=agent, label=label, guard=entry.guard, train=entry.train)
            return self.entrant(both, point)
        if isinstance(policy, Controller):
            raise InputError(registry.NEEDS_A_POLICY.format(label_of(entry.use)))
        if entry.guard is not None and not isinstance(policy, Planner):
            raise InputError("guard has no effect here: only a planner has a deadline guard")
        if entry.train is not None and (not isinstance(policy, Learned) or policy.trained):
            reason = "it has its weights already" if isinstance(policy, Learned) else "only a learned policy is trained"
            raise InputError(f"train has no effect here: {reason}")
        guard = entry.guard is not False
        label = label_of(dict(entry))
        if not label.isprintable():
            raise InputError(f"the label {label!r} has a character that can't be printed")
        if entry.controller is None:
            return Entrant(label, policy, guard, digest(key, guard), policy_key=key)
        controller, controller_key = self._controller(entry.controller, policy, point)
        return Entrant(label, policy, guard, digest(key, guard, controller_key), policy_key=key, controller=controller)

    def _controller(self, given: Any, policy: Policy, point: Point) -> tuple[Controller, str]:
        arguments = dict(as_entry(given))
        if policy.link != "downlink":
            raise InputError("a controller sets up the downlink's network, and this policy runs on the uplink")
        if "use" not in arguments:
            raise InputError("its controller needs `use`, as in {use: range-extension, bias_db: 6}")
        controller, key = self._constructed(arguments.pop("use"), arguments, "controller", point)
        if not isinstance(controller, Controller):
            raise InputError(f"its controller, {type(controller).__name__}, should be a subclass of netsim.Controller")
        check_period(controller)
        return controller, key

    def _constructed(self, use: Any, arguments: dict[str, Any], noun: str, point: Point) -> tuple[Policy, str]:
        """With the key of its code, its arguments and its state, as a constructor may have read a file."""
        code = self._load(
            type(use) if isinstance(use, Policy) else registry.reference(use, noun) if isinstance(use, str) else use
        )
        if "env" in arguments and not (inspect.isclass(code.value) and issubclass(code.value, Policy)):
            agent = agent_of(code.value, arguments, point)
            return agent, digest(code.digest, _state(_copy(agent)), plugins.of(type(agent)).digest)
        learns = inspect.isclass(code.value) and issubclass(code.value, Learned)
        file = arguments.pop("weights", None) if learns else None
        trained = None if file is None else self._read(file)
        if isinstance(use, Policy):
            if arguments:
                raise InputError(f"{next(iter(arguments))} can't be passed to a policy that is already constructed")
            key = digest(code.digest, _state(use), file)
            if key not in self._policies:
                self._policies[key] = _fitted(_copy(use), trained, file)
        else:
            if trained and trained.record.policy == code.value.__name__:
                arguments = _adoptable(trained.record.arguments) | arguments
            key = digest(code.digest, plugins.state_digest(sorted(arguments.items())), file)
            if key not in self._policies:
                self._policies[key] = _fitted(_copy(construct(code.value, arguments)), trained, file)
        policy = self._policies[key]
        if len(kinds := [each.__name__ for each in _KINDS if isinstance(policy, each)]) > 1:
            raise InputError(f"{type(policy).__name__} is both a {' and a '.join(kinds)}. Write a class for each.")
        return policy, digest(key, _state(policy))

    def metrics(self, point: Point) -> list[plugins.Code]:
        found = []
        for index, entry in enumerate(point.scenario.metrics):
            try:
                arguments = dict(as_entry(entry))
                if "use" not in arguments:
                    raise InputError("`use` is needed, as in {use: file.py:function, argument: value}")
                found.append(with_arguments(self._load(arguments.pop("use")), arguments))
            except InputError as error:
                raise point.source.fault(f"metrics.{index}", str(error)) from error.__cause__
        return found

    def _read(self, file: object) -> Trained:
        if not isinstance(file, str):
            raise InputError(f"weights should be the path of a file from `netsim train`, not {file!r}")
        if file not in self._weights:
            self._weights[file] = weights.read(Path(file))
        return self._weights[file]

    def _load(self, reference: object) -> plugins.Code:
        if not isinstance(reference, str) and not callable(reference):
            raise InputError(f"{reference!r} should be a name, or file.py:name")
        if reference not in self._code:
            code = plugins.load(reference) if isinstance(reference, str) else plugins.of(reference)
            # The same source can hold other data, as when a function makes classes, or a folder has been copied.
            while any(each.digest == code.digest and each.value is not code.value for each in self._code.values()):
                code = replace(code, digest=digest(code.digest))
            self._code[reference] = code
        if not callable(self._code[reference].value):
            raise InputError(f"{reference} is neither a class nor a function")
        return self._code[reference]


def construct(kind: Any, arguments: dict[str, Any]) -> Policy:
    name = getattr(kind, "__name__", repr(kind))
    if not (inspect.isclass(kind) and issubclass(kind, Policy)):
        hint = ". An agent's function needs `env` beside it, as in env: netsim/Frames-v0" * inspect.isfunction(kind)
        raise InputError(
            f"{name} should be a subclass of netsim.Scheduler, Planner, Controller or PowerAllocator{hint}"
        )
    if inspect.isabstract(kind):
        raise InputError(f"{name} needs a method called {' and '.join(sorted(kind.__abstractmethods__))}")
    others = ["label", "guard", "controller", *(("train", "weights") if issubclass(kind, Learned) else ())]
    arguments, attributes = copy.deepcopy(arguments), {}
    if issubclass(kind, Controller):  # any controller's period can be set
        others = ["period_s"]
        attributes = {key: arguments.pop(key) for key in others if key in arguments and key not in _parameters(kind)}
    check_arguments(name, _parameters(kind), arguments, others)
    try:
        policy = kind(**arguments)
        vars(policy).update(attributes)
        return policy
    except Exception as error:
        raise InputError(f"{name} can't be constructed: {plugins.describe(error)}") from error


def plain_arguments(policy: Policy) -> dict[str, Any]:
    """All of its constructor's arguments, defaults included, so that a weights file outlives a change of default."""
    parameters = _parameters(type(policy))
    positional, named = policy._constructed_with
    defaults = {name: each.default for name, each in parameters.items() if each.default is not each.empty}
    given = dict(zip(parameters, positional, strict=False)) | named
    return {name: plain_data(value) for name, value in (defaults | given).items()}


def _adoptable(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if "passed from Python>" not in str(value)}


def _fitted(policy: Policy, trained: Trained | None, file: str | None) -> Policy:
    """The policy with these weights in it, if they are its own."""
    if trained is None or not isinstance(policy, Learned):
        return policy
    record, name, given = trained.record, type(policy).__name__, plain_arguments(policy)
    if record.policy != name:
        raise InputError(
            f"{file} holds the weights of {record.policy}, not {name}. Use that policy, or train this one."
        )
    for key, value in record.arguments.items():
        if given.get(key, value) != value:
            raise InputError(
                f"{file} was trained with {key}: {dump(value, inline=True)}. Leave {key} out, or train again."
            )
    policy.trained = replace(trained, module=None)
    try:
        policy.trained_network()
    except Exception as error:
        reason = textwrap.shorten(plugins.describe(error), 300)
        raise InputError(f"{file} doesn't fit the network of {name} as it is now ({reason}). Train again.") from error
    return policy


def written(entry: Any) -> Any:
    """An entry of `policies` or `metrics` as a scenario file would give it, as far as one can."""
    if isinstance(entry, dict):
        use = written(entry["use"])
        rest = {key: plain_data(value) for key, value in entry.items() if key != "use"}
        if (controller := entry.get("controller")) is not None:
            rest["controller"] = own = written(as_entry(controller))
            if isinstance(own, dict) and own.pop("label", None):  # a class's name may not be its registered one
                rest["label"] = label_of(entry)
        if isinstance(entry["use"], str) or inspect.isfunction(entry["use"]):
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
            if name != "_constructed_with"
            and value is not fresh.get(name)  # an argument that is kept as it came may be large
            and plugins.state_digest(value) != plugins.state_digest(fresh.get(name))
        }
    except Exception:
        changed = set()
    # A changed attribute that is no argument is written all the same, so that a rerun refuses it.
    return {
        name: plain_data(value)
        for name, value in (arguments | {name: getattr(use, name) for name in sorted(changed)}).items()
    }


def plain_data(value: Any) -> Any:
    """As a scenario file could hold it, with a name in place of any other object."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): plain_data(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(each) for each in value]
    return value if isinstance(value, str | int | float | None) else f"<{type(value).__name__} passed from Python>"


def _parameters(kind: type[Policy]) -> dict[str, inspect.Parameter]:
    constructor: Callable[..., None] = kind.__init__
    return {} if constructor is object.__init__ else dict(list(parameters_of(constructor).items())[1:])


def _state(policy: Policy) -> str:
    state = {name: value for name, value in vars(policy).items() if name != "_constructed_with"}
    if isinstance(policy, Learned) and policy.trained:
        state["trained"] = weights.digest_of(policy.trained)
    return plugins.state_digest(state)


def _copy(policy: Policy) -> Policy:
    try:
        return copy.deepcopy(policy)
    except Exception as error:
        raise InputError(f"each trial gets a copy of the policy, and it can't be copied: {error}") from error
