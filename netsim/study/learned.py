"""Learned planners in a study: giving each its recipe, and then its weights."""

import bdb
import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import NoReturn

from netsim.errors import InputError, PolicyError
from netsim.learning.planner import LearnedPlanner
from netsim.learning.recipes import Recipes, alone, describe
from netsim.learning.trainer import Trainer
from netsim.learning.weights import digest_of
from netsim.policy.base import Planner
from netsim.runtime import plugins
from netsim.runtime.storage import digest
from netsim.scenario.load import Point
from netsim.scenario.policies import Train
from netsim.study.entrants import Entrant, plain_arguments
from netsim.world.model import DownlinkModel

_FEW_SAMPLES = 32


def with_recipes(entrants: list[Entrant], point: Point, model: object, recipes: Recipes) -> Iterator[Entrant]:
    """The entrants, with a recipe for each that needs training. `model` is the point's downlink."""
    for index, entrant in enumerate(entrants):
        if isinstance(planner := entrant.policy, LearnedPlanner):
            assert isinstance(model, DownlinkModel)
            try:
                if planner.trained is None:
                    train = point.scenario.policies[index].train or Train()
                    recipe = recipes.recipe(
                        planner, entrant.policy_key, plain_arguments(planner), train, point.scenario
                    )
                    entrant = replace(entrant, recipe=recipe, alone=alone(entrant.label, recipe, point.scenario))
                recipes.check_fit(entrant.label, planner, entrant.recipe, point.scenario, model)
            except InputError as error:
                raise point.source.fault(f"policies.{index}", str(error)) from error.__cause__
        yield entrant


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


def briefly_trained(entrant: Entrant, point: Point) -> Entrant:
    """For checks: faults and speed show as well after a little training as after a lot."""
    if not (recipe := entrant.recipe):
        return entrant
    brief = replace(recipe, samples=min(recipe.samples, _FEW_SAMPLES), epochs=1)
    return ready(replace(entrant, recipe=brief), point, Trainer())


def trained(entrant: Entrant, trainer: Trainer) -> Entrant:
    assert entrant.recipe
    planner = copy.copy(entrant.recipe.planner)
    try:
        planner.trained = trainer.trained(entrant.recipe, entrant.label)
    except InputError as error:
        raise InputError(f"{entrant.label} can't be trained: {error}") from error
    except bdb.BdbQuit:
        raise
    except Exception as error:
        reason = str(error) if isinstance(error, PolicyError) else plugins.describe(error)
        raise PolicyError(f"its training failed: {reason}") from error
    return replace(entrant, policy=planner, key=digest(entrant.key, digest_of(planner.trained)), recipe=None)
