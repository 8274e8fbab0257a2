"""Learned planners in a study: what each one trains on, whether it fits the trials, and what the results say of it."""

import copy
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NoReturn

from netsim.errors import InputError, PolicyError
from netsim.learning.planner import LearnedPlanner, Record, Size
from netsim.learning.trainer import NOT_IN_SAMPLES, Recipe, Trainer, settings_of
from netsim.learning.weights import digest_of
from netsim.policy.base import Planner
from netsim.runtime import plugins
from netsim.runtime.storage import digest
from netsim.scenario.fields import extremes
from netsim.scenario.load import Point, Study, variant
from netsim.scenario.policies import Train
from netsim.scenario.schema import Scenario
from netsim.study.entrants import Entrant, plain_arguments
from netsim.world.model import DownlinkModel

_COUNT = "downlink.users.count"
_PROBES = 8


class Recipes:
    """Works out what to train, and finds its faults, without training."""

    def __init__(self, study: Study) -> None:
        self._points = study.points
        self._models: dict[str, DownlinkModel] = {}
        self._probes: dict[DownlinkModel, Size] = {}

    def attach(self, point: Point, entrants: list[Entrant], model: object) -> list[Entrant]:
        """The entrants, with a recipe for each that needs training. `model` is the point's downlink."""
        found = []
        for index, entrant in enumerate(entrants):
            if isinstance(planner := entrant.policy, LearnedPlanner):
                assert isinstance(model, DownlinkModel)
                try:
                    if planner.trained is None:
                        train = point.scenario.policies[index].train or Train()
                        recipe = self._recipe(planner, entrant, train, point.scenario)
                        entrant = replace(entrant, recipe=recipe, alone=_alone(entrant.label, recipe, point.scenario))
                    self._check_fit(planner, entrant, point.scenario, model)
                except InputError as error:
                    raise point.source.fault(f"policies.{index}", str(error)) from error.__cause__
            found.append(entrant)
        return found

    @cached_property
    def _largest(self) -> dict[str, int]:
        """The most users, for each set of points that differ in no other setting."""
        counts = [(_most_users(point.scenario) or 0, _apart_from_count(point.scenario)) for point in self._points]
        return {others: count for count, others in sorted(counts)}

    def _recipe(self, planner: LearnedPlanner, entrant: Entrant, train: Train, trials: Scenario) -> Recipe:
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
        return Recipe(
            planner, entrant.policy_key, plain_arguments(planner), scenario, self._models[key], samples, epochs
        )

    def _check_fit(self, planner: LearnedPlanner, entrant: Entrant, trials: Scenario, model: DownlinkModel) -> None:
        recipe, record = entrant.recipe, planner.trained and planner.trained.record
        trained_on = record.scenario if record else recipe and settings_of(recipe.scenario)
        if type(planner).limit is LearnedPlanner.limit or trained_on == settings_of(trials):
            return
        met = self._probe(model)
        met = replace(met, users=_most_users(trials) or met.users)
        if recipe:  # a few samples nearly always settle it
            fault = _misfit(planner, self._probe(recipe.model), met)
            fault = fault and _misfit(planner, Trainer().samples(recipe).size, met)
            advice = "Train it on as many, in train.set"
        else:
            assert record
            fault, advice = _misfit(planner, record.size, met), "Train it on this scenario, with `netsim train`"
        if fault:
            raise InputError(f"{entrant.label} {fault}. {advice}, or use price-net, which takes any number.")

    def _probe(self, model: DownlinkModel) -> Size:
        from netsim.learning.samples import Samples

        if model not in self._probes:
            self._probes[model] = Samples.draw(model, _PROBES, "training").size
        return self._probes[model]


class _Untrainable(Planner):
    """Fails each trial with the reason, so that the other policies' results are finished and kept."""

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def plan(self, forecast: object) -> NoReturn:
        raise PolicyError(self.reason)


def ready(entrant: Entrant, point: Point, trainer: Trainer) -> Entrant:
    """The entrant as it runs: trained if it needs to be, and with a note on its training."""
    if entrant.recipe:
        try:
            entrant = trained(entrant, trainer)
        except PolicyError as error:
            key = digest(entrant.key, "failed", str(error))
            return replace(entrant, policy=_Untrainable(str(error)), key=key, recipe=None)
    if not isinstance(entrant.policy, LearnedPlanner) or not entrant.policy.trained:
        return entrant
    return replace(entrant, notes=(describe(entrant.label, entrant.policy.trained.record, point.scenario),))


def trained(entrant: Entrant, trainer: Trainer) -> Entrant:
    assert entrant.recipe
    planner = copy.copy(entrant.recipe.planner)
    try:
        planner.trained = trainer.trained(entrant.recipe, entrant.label)
    except InputError as error:
        raise InputError(f"{entrant.label} can't be trained: {error}") from error
    except Exception as error:
        if type(error).__name__ == "BdbQuit":
            raise
        reason = str(error) if isinstance(error, PolicyError) else plugins.describe(error)
        raise PolicyError(f"its training failed: {reason}") from error
    return replace(entrant, policy=planner, key=digest(entrant.key, digest_of(planner.trained)), recipe=None)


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


def _alone(label: str, recipe: Recipe, trials: Scenario) -> dict[str, Any]:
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
        if isinstance(value, dict) and not {"uniform", "choice"} & value.keys():
            yield from _flat(value, f"{at}{name}.")
        else:
            yield f"{at}{name}", value
