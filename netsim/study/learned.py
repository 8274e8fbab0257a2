"""Learned policies in a study: giving each its recipe, and then its weights."""

import bdb
import copy
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NoReturn, cast

from netsim.errors import InputError, PolicyError
from netsim.learning.aims import aim_of, rank_for
from netsim.learning.base import AnyLearned, Learned
from netsim.learning.recipes import Recipe
from netsim.learning.trainer import Trainer
from netsim.learning.weights import digest_of
from netsim.policy.base import Planner, Policy, PowerAllocator
from netsim.runtime import plugins
from netsim.runtime.storage import digest
from netsim.scenario.load import Point
from netsim.scenario.policies import Train
from netsim.scenario.schema import Scenario
from netsim.study.entrants import Entrant, plain_arguments
from netsim.study.recipes import Recipes, alone, describe
from netsim.world.base import Model

_FEW_SAMPLES = 32


def with_recipes(
    entrants: list[Entrant], point: Point, models: Mapping[str, Model], recipes: Recipes
) -> Iterator[Entrant]:
    """The entrants, with a recipe for each that needs training."""
    for index, entrant in enumerate(entrants):
        if isinstance(policy := entrant.policy, Learned):
            try:
                if policy.trained is None:
                    train = point.scenario.policies[index].train or Train()
                    recipe = recipes.recipe(policy, entrant.policy_key, plain_arguments(policy), train, point.scenario)
                    entrant = replace(entrant, recipe=recipe, alone=alone(entrant.label, recipe, point.scenario))
                recipes.check_fit(entrant.label, policy, entrant.recipe, point.scenario, models[policy.link])
            except InputError as error:
                raise point.source.fault(f"policies.{index}", str(error)) from error.__cause__
            entrant = replace(
                entrant, notes=(*_other_aim(entrant, point.scenario), *_shared_data(entrant, point.scenario))
            )
        yield entrant


def _other_aim(entrant: Entrant, trials: Scenario) -> Iterator[str]:
    rank = trials.uplink and trials.uplink.rank
    if entrant.policy.link != "uplink" or not rank:
        return
    trained = cast(AnyLearned, entrant.policy).trained
    aim = aim_of(trained.record.scenario if trained else cast(Recipe, entrant.recipe).settings)
    asked = rank.model_dump(include={"lowest", "highest"}, exclude_none=True)
    if asked and asked != rank_for(aim):
        wanted, given = ("the {} {}".format(*next(iter(each.items()))) for each in (asked, rank_for(aim)))
        yield f"{entrant.label} is trained for {given}, although uplink.rank asks for {wanted}."


def _shared_data(entrant: Entrant, trials: Scenario) -> Iterator[str]:
    if entrant.recipe and (overlap := entrant.recipe.model.training_overlap(trials)):
        yield f"{entrant.label} trains on {overlap}"


class _Untrainable(Policy):
    """Fails each trial with the reason, so that the other policies' results are finished and kept."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


class _UntrainablePlanner(_Untrainable, Planner):
    def plan(self, forecast: object) -> NoReturn:
        raise PolicyError(self.reason)


class _UntrainableAllocator(_Untrainable, PowerAllocator):
    def allocate(self, uplink: object) -> NoReturn:
        raise PolicyError(self.reason)


def ready(entrant: Entrant, point: Point, trainer: Trainer) -> Entrant:
    """The entrant as it runs: trained if it needs to be, and with a note on its training."""
    if entrant.recipe:
        try:
            entrant = trained(entrant, trainer)
        except PolicyError as error:
            key = digest(entrant.key, "failed", str(error))
            kind = {"downlink": _UntrainablePlanner, "uplink": _UntrainableAllocator}[entrant.policy.link]
            return replace(entrant, policy=kind(str(error)), key=key, recipe=None)
    if not isinstance(entrant.policy, Learned) or not entrant.policy.trained:
        return entrant
    training = describe(entrant.label, entrant.policy.trained.record, point.scenario)
    return replace(entrant, notes=(training, *entrant.notes))


def briefly_trained(entrant: Entrant, point: Point) -> Entrant:
    """For checks: faults and speed show as well after a little training as after a lot."""
    if not (recipe := entrant.recipe):
        return entrant
    brief = replace(recipe, samples=min(recipe.samples, _FEW_SAMPLES), epochs=1)
    return ready(replace(entrant, recipe=brief), point, Trainer())


def trained(entrant: Entrant, trainer: Trainer) -> Entrant:
    assert entrant.recipe
    policy = copy.copy(entrant.recipe.policy)
    try:
        policy.trained = trainer.trained(entrant.recipe, entrant.label)
    except InputError as error:
        raise InputError(f"{entrant.label} can't be trained: {error}") from error
    except bdb.BdbQuit:
        raise
    except Exception as error:
        reason = str(error) if isinstance(error, PolicyError) else plugins.describe(error)
        raise PolicyError(f"its training failed: {reason}") from error
    return replace(entrant, policy=policy, key=digest(entrant.key, digest_of(policy.trained)), recipe=None)
