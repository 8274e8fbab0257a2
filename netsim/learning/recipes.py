"""What a learned planner trains on, whether that fits the trials, and what the results say of it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from netsim.errors import InputError
from netsim.learning.planner import LearnedPlanner, Record, Size
from netsim.runtime import plugins
from netsim.runtime.storage import digest
from netsim.scenario import distributions
from netsim.scenario.distributions import extremes
from netsim.scenario.load import variant
from netsim.scenario.policies import Train
from netsim.scenario.schema import Scenario
from netsim.world.model import DownlinkModel

NOT_IN_SAMPLES = ("gain_error_db", "bandwidth_error", "correlation_s", "replan_s")
"""Keys of `downlink.forecast`."""
_COUNT = "downlink.users.count"
_PROBES = 8


@dataclass(frozen=True)
class Recipe:
    """All that a training depends on."""

    planner: LearnedPlanner
    planner_key: str
    """Of its code and state."""
    arguments: dict[str, Any]
    scenario: Scenario
    """Its seed is the training seed."""
    model: DownlinkModel
    samples: int
    epochs: int

    @cached_property
    def source_key(self) -> str:
        """Of all that determines the samples."""
        return digest(plugins.package_digest(), self.model.inputs, self.model.seed, self.samples)

    @property
    def training_key(self) -> str:
        """Of all else."""
        return digest(self.planner_key, self.epochs, self.model.seed)


def settings_of(scenario: Scenario) -> dict[str, Any]:
    """The part of a scenario that shapes the downlink's forecasts, as plain data."""
    parts: dict[str, Any] = {"clock": True, "downlink": True}
    if scenario.uplink and scenario.uplink.cell is not None:
        parts["uplink"] = {"cell", "bandwidth_khz", "duration_s"}
    unseen: dict[str, Any] = {"downlink": {"forecast": set(NOT_IN_SAMPLES), "rank": True}}
    data = scenario.model_dump(include=parts, exclude=unseen, exclude_none=True)
    return dict(json.loads(json.dumps(data, default=lambda value: f"<{type(value).__name__} passed from Python>")))


class Recipes:
    """Works out what to train, and finds its faults, without training."""

    def __init__(self, scenarios: Sequence[Scenario]) -> None:
        self._scenarios = scenarios
        self._models: dict[str, DownlinkModel] = {}
        self._probes: dict[tuple[DownlinkModel, int], Size] = {}

    @cached_property
    def _largest(self) -> dict[str, int]:
        """The most users, for each set of points that differ in no other setting."""
        counts = [(_most_users(each) or 0, _apart_from_count(each)) for each in self._scenarios]
        return {others: count for count, others in sorted(counts)}

    def recipe(
        self, planner: LearnedPlanner, planner_key: str, arguments: dict[str, Any], train: Train, trials: Scenario
    ) -> Recipe:
        samples, epochs = train.samples or planner.samples, train.epochs or planner.epochs
        for name, value in (("samples", samples), ("epochs", epochs), ("batch_size", planner.batch_size)):
            if type(value) is not int or value < 1:
                raise InputError(f"{name} should be a whole number above 0, not {value!r}")
        # As in the paper, a network meets the most users in training, and then serves for any fewer.
        largest = {_COUNT: self._largest[_apart_from_count(trials)]} if _most_users(trials) else {}
        scenario = variant(variant(trials, largest | {"seed": train.seed}, "train"), train.set, "train.set")
        if scenario.downlink is None:
            raise InputError("train.set leaves no downlink to train on")
        for key, _ in _flat(train.set):
            if reason := scenario.why_no_effect(key) or _why_not_trained_on(key, scenario):
                raise InputError(f"train.set: {key}: this can have no effect, because {reason}")
        key = plugins.state_digest(scenario.model_dump())
        if key not in self._models:
            self._models[key] = DownlinkModel(scenario)
        return Recipe(planner, planner_key, arguments, scenario, self._models[key], samples, epochs)

    def check_fit(
        self, label: str, planner: LearnedPlanner, recipe: Recipe | None, trials: Scenario, model: DownlinkModel
    ) -> None:
        record = planner.trained and planner.trained.record
        trained_on = record.scenario if record else recipe and settings_of(recipe.scenario)
        if type(planner).limit is LearnedPlanner.limit or trained_on == settings_of(trials):
            return
        met = self._probe(model)
        met = replace(met, users=_most_users(trials) or met.users)
        if recipe:  # a few samples nearly always settle it
            fault = _misfit(planner, self._probe(recipe.model), met)
            fault = fault and _misfit(planner, self._probe(recipe.model, recipe.samples), met)
            advice = "Train it on as many, in train.set"
        else:
            assert record
            fault, advice = _misfit(planner, record.size, met), "Train it on this scenario, with `netsim train`"
        if fault:
            raise InputError(f"{label} {fault}. {advice}, or use price-net, which takes any number.")

    def _probe(self, model: DownlinkModel, count: int = _PROBES) -> Size:
        from netsim.learning.samples import Samples

        if (model, count) not in self._probes:
            self._probes[model, count] = Samples.draw(model, count, "training").size
        return self._probes[model, count]


def describe(label: str, record: Record, trials: Scenario | None = None) -> str:
    size = record.size
    text = (
        f"{label} was trained on {record.samples:,} error-free forecasts of up to {size.users:,} users and "
        f"{size.frames:,} frames, for {record.epochs:,} epoch{'s' * (record.epochs != 1)} from seed {record.seed}"
        f"{' on a GPU' * (record.device != 'cpu')}"
    )
    if trials is None:
        return f"{text}."
    own, met = dict(_flat(record.scenario)), dict(_flat(settings_of(trials)))
    if isinstance(own.get(_COUNT), int) and _COUNT in met:  # said already
        del own[_COUNT], met[_COUNT]
    other = [f"{key} = {_shown(own.get(key))}" for key in own | met if own.get(key) != met.get(key)]
    return f"{text}, with {', '.join(other)}, unlike the trials." if other else f"{text}, otherwise as the trials."


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).replace('"', "")


def _misfit(planner: LearnedPlanner, size: Size, met: Size) -> str | None:
    limit = planner.limit(size)
    for what in ("users", "frames") if limit else ():
        if getattr(met, what) > getattr(limit, what):
            return f"takes at most {getattr(limit, what):,} {what}, and the trials have {getattr(met, what):,}"
    return None


def alone(label: str, recipe: Recipe, trials: Scenario) -> dict[str, Any]:
    """Without the sweep's other points, it would train on this one's number of users."""
    count = recipe.scenario.downlink and recipe.scenario.downlink.users.count
    return (
        {f"policies.{label}.train.set.{_COUNT}": count} if type(count) is int and count != _most_users(trials) else {}
    )


def _most_users(scenario: Scenario) -> int | None:
    count = scenario.downlink.users.count if scenario.downlink else None
    return None if count is None else int(extremes(count)[1])


def _apart_from_count(scenario: Scenario) -> str:
    return digest([item for item in _flat(settings_of(scenario)) if item[0] != _COUNT])


def _why_not_trained_on(key: str, scenario: Scenario) -> str | None:
    if key == "seed":
        return "the samples follow train.seed"
    if key.removeprefix("downlink.forecast.") in NOT_IN_SAMPLES:
        return "each sample is one forecast, without errors"
    if key.startswith(("clock", "downlink")) or key in ("uplink", "uplink.cell", *dict(_flat(settings_of(scenario)))):
        return None
    return "it doesn't shape the downlink's forecasts"


def _flat(data: dict[str, Any], at: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted keys and their values. A distribution is one value."""
    for name, value in data.items():
        if isinstance(value, dict) and not distributions.NAMES & value.keys():
            yield from _flat(value, f"{at}{name}.")
        else:
            yield f"{at}{name}", value
