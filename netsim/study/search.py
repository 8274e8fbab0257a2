"""Searching a policy's arguments on worlds that no trial meets.

The search keeps no state of its own. Its sampler is seeded and asks in batches of a fixed size, so a second run asks
for the same settings, and finds their trials in the store.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from netsim.errors import InputError, PolicyError, suggest
from netsim.results.group import Group
from netsim.results.metrics import BOUNDS
from netsim.results.ranking import allowance, giving_up, ordered, worse
from netsim.results.store import Store
from netsim.runtime import progress
from netsim.scenario.goals import goal_of
from netsim.scenario.load import Study, load
from netsim.scenario.merge import assign, label_of
from netsim.scenario.schema import MAX_TRIALS
from netsim.study.collect import collect
from netsim.study.dispatch import Crew, run_missing
from netsim.study.layout import check, lay_out
from netsim.study.space import Choice, Span

RETRIAL = 5
"""The finalists meet this many times as many worlds."""
_BATCH = 4
_FINALISTS = (0, 1, 2, 4, 8, 16)  # by place. The very best tend to lie together on the edge of what is safe
_STRICTNESS = 0.1  # of what † allows, so that a setting which passes here has room on other worlds
_FIRST_WORLD = 2 * MAX_TRIALS  # past any trial's number, which also seeds the classifiers' data


@dataclass(frozen=True)
class Score:
    arguments: dict[str, Any]
    """Empty for the default."""
    means: dict[str, float]
    """Of the ranked and safe metrics."""
    loss: float = np.nan
    """The ranked metric, with the sign that makes less better. NaN if the policy failed."""
    danger: float = np.inf
    """Above 0 where it is less safe than the safest of the scenario's policies, and the more the worse."""
    error: str = ""

    @property
    def place(self) -> tuple[float, float]:
        return max(self.danger, 0), self.loss


@dataclass
class Search:
    study: Study
    entry: dict[str, Any]
    """The policy as the scenario has it."""
    baselines: list[Any]
    link: str
    store: Store
    crew: Crew
    shown: bool
    fresh: bool

    def __post_init__(self) -> None:
        self.goal = goal_of(self.study.points[0].scenario, self.link)
        self._met: set[str] = set()

    def with_arguments(self, arguments: Mapping[str, Any], label: str) -> dict[str, Any]:
        data = {"policies": [self.entry | {"label": label}]}
        for name, value in arguments.items():
            data = assign(data, f"policies.{label}.{name}", value)
        return data["policies"][0]

    def study_of(self, entries: Sequence[Any], **changes: Any) -> Study:
        """The scenario with these policies."""
        return replace(load(self.study.source.data | changes, policies=entries), name=self.study.name)

    def run(self, space: dict[str, Span | Choice], budget: int, worlds: int) -> tuple[list[Score], list[Score]]:
        """All settings on the search's worlds, and then the default and the finalists on more of them."""
        import optuna

        verbosity, tried = optuna.logging.get_verbosity(), list[Score]()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        try:
            seed = self.study.points[0].scenario.seed % 2**32
            search = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=2 * _BATCH))
            with progress.bar("Searching", budget, self.shown) as advance:
                while left := budget - len(tried):
                    self.crew.rounds_left = left / _BATCH + RETRIAL
                    asked = [search.ask() for _ in range(min(_BATCH, left))]
                    settings = [{name: each.suggest(trial, name) for name, each in space.items()} for trial in asked]
                    for trial, score in zip(asked, self._scores(settings, worlds)[1:], strict=True):
                        tried.append(score)
                        if np.isnan(score.loss):
                            search.tell(trial, state=optuna.trial.TrialState.FAIL)
                        else:
                            trial.set_constraint("danger", score.danger)
                            search.tell(trial, score.loss)
                    advance(len(asked))
        finally:
            optuna.logging.set_verbosity(verbosity)
        self.crew.rounds_left = 1
        distinct = {repr(each.arguments): each for each in tried if not np.isnan(each.loss)}
        if not (best := sorted(distinct.values(), key=lambda each: each.place)):
            raise PolicyError(f"every setting failed. With {tried[0].arguments}: {tried[0].error}")
        finalists = [best[place].arguments for place in _FINALISTS if place < len(best)]
        progress.say(f"Trying {len(finalists)} finalists and the default on {RETRIAL * worlds:,} worlds.", self.shown)
        return tried, self._scores(finalists, RETRIAL * worlds, self.shown)

    def _scores(self, settings: list[dict[str, Any]], worlds: int, shown: bool = False) -> list[Score]:
        """The default's first. The baselines run too, to show how safe a policy can be."""
        goal, default = self.goal, label_of(self.entry)
        labels = [f"{default} #{index}" for index in range(len(settings))]
        known = [self.entry, *(self.baselines if goal.safe else ())]
        candidates = map(self.with_arguments, settings, labels, strict=True)
        study = self.study_of([*known, *candidates], bounds=goal.metric in BOUNDS)
        trials = range(_FIRST_WORLD, _FIRST_WORLD + worlds)
        layout = lay_out(study, check(study), self.shown, self.fresh and not self._met, trials, "validation")
        for key in {key for job in layout.jobs for key in job.entrants} - self._met:
            self.store.forget(key) if self.fresh else None
            self._met.add(key)
        results = collect(layout, self.store, run_missing(layout.jobs, self.store, self.crew, shown, False), None)
        errors, (group,) = {each["policy"]: each["error"] for each in results.about.failures}, results.groups
        if default in errors:
            raise PolicyError(f"{default} failed with the scenario's own arguments: {errors[default]}")
        for name in (goal.metric, *goal.safe):
            if default not in group.holders(name):
                raise InputError(
                    f"{self.link}.rank: {default} has no {name!r}. {suggest(name, set(results.summary['metric']))}"
                )
        others = replace(group, trials={label: each for label, each in group.trials.items() if label not in labels})
        safest = {name: ordered(others, name)[0] for name in goal.safe}
        dangers = _dangers(group, safest)
        return [
            Score(arguments, {}, error=errors[label])
            if label in errors
            else _score(group, label, arguments, dangers[label])
            for label, arguments in zip([default, *labels], [{}, *settings], strict=True)
        ]


def _score(group: Group, label: str, arguments: dict[str, Any], danger: float) -> Score:
    means = {name: group.estimate(label, name).mean for name in (group.goal.metric, *group.goal.safe)}
    return Score(arguments, means, group.sign(group.goal.metric) * means[group.goal.metric], danger)


def _dangers(group: Group, safest: dict[str, str]) -> dict[str, float]:
    """Of each policy, beside the safest on each metric: 0 if it is safe, or else its excess over what † allows."""
    dangers = dict.fromkeys(group.trials, 0.0)
    for name, other in safest.items():
        least, marked = group.estimate(other, name).mean, worse(group, other, name)
        room = allowance(group, name, least)
        passing = max(_STRICTNESS * room, group.describe(name).negligible / 2)
        for label in dangers:
            excess = group.sign(name) * (group.estimate(label, name).mean - least)
            if label in marked or not excess <= passing:
                dangers[label] = max(dangers[label], excess / (room or 1) if excess > 0 else np.inf)
    return dangers | dict.fromkeys(giving_up(group, [label for label in dangers if not dangers[label]]), 1.0)


def table(stages: Mapping[str, tuple[int, list[Score]]], names: Sequence[str]) -> pd.DataFrame:
    """A row for each score of each stage, which has so many worlds."""
    rows = [
        {"stage": stage, "worlds": worlds, "default": not score.arguments}
        | {name: score.arguments.get(name) for name in names}
        | {f"{name} (metric)" if name in names else name: mean for name, mean in score.means.items()}
        | {"safe": score.danger <= 0, "error": score.error}
        for stage, (worlds, scores) in stages.items()
        for score in scores
    ]
    return pd.DataFrame(rows)
