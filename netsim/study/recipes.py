"""Working out what a learned policy trains on, whether that fits the trials, and what the results say of it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

from netsim.errors import InputError
from netsim.learning.aims import aim_of, rank_for
from netsim.learning.base import AnyLearned, Learned, Record, Size, UplinkSize
from netsim.learning.recipes import Recipe, draw_samples
from netsim.runtime import plugins
from netsim.runtime.storage import digest
from netsim.scenario import distributions
from netsim.scenario.distributions import extremes
from netsim.scenario.idle import why_no_effect
from netsim.scenario.load import variant
from netsim.scenario.policies import Train
from netsim.scenario.schema import Scenario
from netsim.world.base import Model
from netsim.world.models import model_of
from netsim.world.uplink import UplinkModel

NOT_IN_SAMPLES = ("gain_error_db", "bandwidth_error", "correlation_s", "replan_s")
"""Keys of `downlink.forecast`."""
_NOT_IN_BLOCKS = {"cell", "measure", "mnist", "schedule"}
_PROBES = 8


class _Forecasts:
    """How a scenario shapes the downlink's samples. `_Blocks` has the same for the uplink's."""

    count_key = "downlink.users.count"
    flexible = "price-net"
    changes: ClassVar[dict[str, Any]] = {}

    def count(self, scenario: Scenario) -> Any:
        return scenario.downlink and scenario.downlink.users.count

    def replayed(self, scenario: Scenario) -> str | None:
        return None

    def settings(self, scenario: Scenario) -> dict[str, Any]:
        parts: Any = {"clock": True, "downlink": True}
        if scenario.uplink and scenario.uplink.cell is not None:
            parts["uplink"] = {"cell", "bandwidth_khz", "duration_s"}
        unseen: Any = {"downlink": {"forecast": set(NOT_IN_SAMPLES), "rank": True}}
        return scenario.model_dump(include=parts, exclude=unseen, exclude_none=True)

    def why_unused(self, key: str, scenario: Scenario) -> str | None:
        if key.removeprefix("downlink.forecast.") in NOT_IN_SAMPLES:
            return "each sample is one forecast, without errors"
        lent = ("uplink", "uplink.cell", *dict(_flat(self.settings(scenario))))
        return (
            None
            if key.startswith(("clock", "downlink")) or key in lent
            else "it doesn't shape the downlink's forecasts"
        )


class _Blocks:
    count_key = "uplink.pairs.count"
    flexible = "power-net"
    changes: ClassVar[dict[str, Any]] = {"uplink.measure": False}  # it trains no classifier

    def count(self, scenario: Scenario) -> Any:
        return scenario.uplink and scenario.uplink.pairs and scenario.uplink.pairs.count

    def replayed(self, scenario: Scenario) -> object:
        return scenario.uplink and scenario.uplink.replay

    def settings(self, scenario: Scenario) -> dict[str, Any]:
        parts = {"clock", "uplink"}
        data = scenario.model_dump(include=parts, exclude={"uplink": _NOT_IN_BLOCKS | {"rank"}}, exclude_none=True)
        if (aim := aim_of(scenario.model_dump(include=parts, exclude_none=True))) != aim_of(data):
            data["uplink"]["rank"] = rank_for(aim)
        return data

    def why_unused(self, key: str, scenario: Scenario) -> str | None:
        if key in ("first_trial", "trials") and self.replayed(scenario):
            return None  # they say which of the file's trials are kept out
        shapes = key.startswith(("clock", "uplink")) and key.removeprefix("uplink.") not in _NOT_IN_BLOCKS
        return None if shapes else "it doesn't shape the uplink's blocks"


_SAMPLES: dict[str, _Forecasts | _Blocks] = {"downlink": _Forecasts(), "uplink": _Blocks()}


def settings_of(scenario: Scenario, link: str) -> dict[str, Any]:
    """The part of a scenario that shapes a link's samples, as plain data."""
    data = _SAMPLES[link].settings(scenario)
    return dict(json.loads(json.dumps(data, default=lambda value: f"<{type(value).__name__} passed from Python>")))


class Recipes:
    """Works out what to train, and finds its faults, without training."""

    def __init__(self, scenarios: Sequence[Scenario]) -> None:
        self._scenarios = scenarios
        self._models: dict[str, Model] = {}
        self._probes: dict[tuple[Model, int], Size | UplinkSize] = {}

    @cached_property
    def _largest(self) -> dict[str, int]:
        """The most users or pairs, for each set of points that differ in no other setting."""
        counts = [
            (_most(each, link) or 0, _apart_from_count(each, link)) for each in self._scenarios for link in _SAMPLES
        ]
        return {others: count for count, others in sorted(counts)}

    def recipe(
        self, policy: AnyLearned, policy_key: str, arguments: dict[str, Any], train: Train, trials: Scenario
    ) -> Recipe:
        samples, epochs = train.samples or policy.samples, train.epochs or policy.epochs
        for name, value in (("samples", samples), ("epochs", epochs), ("batch_size", policy.batch_size)):
            if type(value) is not int or value < 1:
                raise InputError(f"{name} should be a whole number above 0, not {value!r}")
        # As in the paper, a network meets the most users in training, and then serves for any fewer.
        link, largest = policy.link, dict[str, Any]()
        if _most(trials, link):
            largest[_SAMPLES[link].count_key] = self._largest[_apart_from_count(trials, link)]
        if largest and trials.uplink and not trials.uplink.gains and (most := getattr(policy, "most_pairs", None)):
            largest[_SAMPLES[link].count_key] = min(largest[_SAMPLES[link].count_key], most)
        largest |= _SAMPLES[link].changes
        scenario = variant(variant(trials, largest | {"seed": train.seed}, "train"), train.set, "train.set")
        if getattr(scenario, link) is None:
            raise InputError(f"train.set leaves no {link} to train on")
        for key, _ in _flat(train.set):
            unused = "the samples follow train.seed" if key == "seed" else _SAMPLES[link].why_unused(key, scenario)
            if reason := why_no_effect(scenario, key) or unused:
                raise InputError(f"train.set: {key}: this can have no effect, because {reason}")
        scored = None
        if _SAMPLES[link].replayed(scenario) != _SAMPLES[link].replayed(trials):
            # Another file needn't hold the trials, and none of its own is scored.
            scenario, scored = variant(scenario, {"trials": 1, "first_trial": 0}, "train"), range(0)
        key = plugins.state_digest((link, scenario.model_dump(), scored))
        if key not in self._models:
            self._models[key] = model_of(scenario, link) if scored is None else UplinkModel(scenario, scored)
        settings = settings_of(scenario, link)
        return Recipe(policy, policy_key, arguments, scenario, settings, self._models[key], samples, epochs)

    def check_fit(self, label: str, policy: AnyLearned, recipe: Recipe | None, trials: Scenario, model: Model) -> None:
        record = policy.trained and policy.trained.record
        trained_on = record.scenario if record else recipe and recipe.settings
        if type(policy).limit is Learned.limit or trained_on == settings_of(trials, policy.link):
            return
        met = self._probe(model)
        if isinstance(met, Size):
            met = replace(met, users=_most(trials, "downlink") or met.users)
        if recipe:  # a few samples nearly always settle it
            fault = _misfit(policy, self._probe(recipe.model), met)
            fault = fault and _misfit(policy, self._probe(recipe.model, recipe.samples), met)
            advice = "Train it on as many, in train.set"
        else:
            assert record
            fault, advice = _misfit(policy, record.size, met), "Train it on this scenario, with `netsim train`"
        if fault:
            flexible = _SAMPLES[policy.link].flexible
            raise InputError(f"{label} {fault}. {advice}, or use {flexible}, which takes any number.")

    def _probe(self, model: Model, count: int = _PROBES) -> Size | UplinkSize:
        if (model, count) not in self._probes:
            self._probes[model, count] = draw_samples(model, count, "training").size
        return self._probes[model, count]


def describe(label: str, record: Record, trials: Scenario | None = None) -> str:
    if isinstance(size := record.size, Size):
        link, samples = "downlink", f"error-free forecasts of up to {size.users:,} users and {size.frames:,} frames"
    else:
        link, samples = (
            "uplink",
            f"blocks of {size.devices:,} {'device' if size.tasks else 'pair'}{'s' * (size.devices != 1)}",
        )
    text = (
        f"{label} was trained on {record.samples:,} {samples}, "
        f"for {record.epochs:,} epoch{'s' * (record.epochs != 1)} from seed {record.seed}"
        f"{' on a GPU' * (record.device != 'cpu')}"
    )
    if trials is None:
        return f"{text}."
    own, met = dict(_flat(record.scenario)), dict(_flat(settings_of(trials, link)))
    if isinstance(own.get(count := _SAMPLES[link].count_key), int) and count in met:  # said already
        del own[count], met[count]
    other = [f"{key} = {_shown(own.get(key))}" for key in own | met if own.get(key) != met.get(key)]
    return f"{text}, with {', '.join(other)}, unlike the trials." if other else f"{text}, otherwise as the trials."


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).replace('"', "")


def _misfit(policy: AnyLearned, size: Size | UplinkSize, met: Size | UplinkSize) -> str | None:
    limit = policy.limit(size)
    for what in ("users", "frames", "devices") if limit else ():
        if getattr(met, what, 0) > getattr(limit, what, 0):
            return f"takes at most {getattr(limit, what):,} {what}, and the trials have {getattr(met, what):,}"
    return None


def alone(label: str, recipe: Recipe, trials: Scenario) -> dict[str, Any]:
    """What keeps the training as it is when one trial of one point is run.

    That would train on its own number of users, and on the other trials of a replayed file.
    """
    link, kept = recipe.policy.link, dict[str, Any]()
    count = dict(_flat(recipe.settings)).get(_SAMPLES[link].count_key)
    if type(count) is int and count != _most(trials, link):
        kept[_SAMPLES[link].count_key] = count
    if (file := _SAMPLES[link].replayed(trials)) and _SAMPLES[link].replayed(recipe.scenario) == file:
        kept |= {"first_trial": recipe.scenario.first_trial, "trials": recipe.scenario.trials}
    return {f"policies.{label}.train.set.{key}": value for key, value in kept.items()}


def _most(scenario: Scenario, link: str) -> int | None:
    """Users, or pairs."""
    count = _SAMPLES[link].count(scenario)
    return None if count is None else int(extremes(count)[1])


def _apart_from_count(scenario: Scenario, link: str) -> str:
    return digest(link, [item for item in _flat(settings_of(scenario, link)) if item[0] != _SAMPLES[link].count_key])


def _flat(data: dict[str, Any], at: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted keys and their values. A distribution is one value."""
    for name, value in data.items():
        if isinstance(value, dict) and not distributions.NAMES & value.keys():
            yield from _flat(value, f"{at}{name}.")
        else:
            yield f"{at}{name}", value
