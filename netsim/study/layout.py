"""What a study has to compute, with each thing in it once, and where each row of its tables comes from."""

import time
from dataclasses import dataclass

from netsim.engine.trial import links_of
from netsim.learning.trainer import Trainer
from netsim.runtime import plugins
from netsim.runtime.storage import digest
from netsim.scenario.load import Point, Study
from netsim.study.entrants import Checked, Entrant, Resolver
from netsim.study.goals import check_goals
from netsim.study.idle import idle_notes, why_unused
from netsim.study.learned import ready, with_recipes
from netsim.study.recipes import Recipes
from netsim.study.work import Job
from netsim.world.draws import Purpose
from netsim.world.models import built


@dataclass(frozen=True)
class Run:
    """One policy at one point. Runs that can't differ have the same key, and are computed once."""

    point: Point
    entrant: Entrant
    key: str
    bounds_key: str | None


@dataclass(frozen=True)
class Layout:
    study: Study
    trials: range
    runs: list[Run]
    jobs: list[Job]
    notes: list[str]
    """On the keys that had no effect."""


def check(study: Study) -> list[Checked]:
    """Find every fault in the input, at every point, before anything is computed."""
    resolver, recipes, checked = Resolver(), Recipes([point.scenario for point in study.points]), []
    for point in study.points:
        entrants = resolver.entrants(point)
        models = {link: built(point, link) for link in dict.fromkeys(each.policy.link for each in entrants)}
        entrants = list(with_recipes(entrants, point, models, recipes))
        checked.append(Checked(point, entrants, resolver.metrics(point), models))
    for link in checked[0].models:
        check_goals(checked, link)
    study.refuse_idle(lambda key, index: why_unused(key, checked[index]))
    return checked


def lay_out(
    study: Study,
    checked: list[Checked],
    shown: bool,
    fresh: bool = False,
    trials: range | None = None,
    purpose: Purpose = "evaluation",
) -> Layout:
    """`trials` and `purpose` choose other worlds than the scenario's own."""
    first = study.points[0].scenario
    trials = trials or range(first.first_trial, first.first_trial + first.trials)
    runs, jobs, trainer = [], dict[str, Job](), Trainer(shown, fresh)
    placed: set[str] = set()
    repeated: set[str] = set()
    installed, kept_since = digest(plugins.package_digest(), purpose), time.time() if fresh else 0.0
    for each in checked:
        for model in each.models.values():
            model.prepare(shown, kept_since)
        keys = {link: digest(installed, model.seed, model.inputs()) for link, model in each.models.items()}
        for entrant in (ready(entrant, each.point, trainer) for entrant in each.entrants):
            link = entrant.policy.link
            own = [code for code in each.metrics if link in links_of(code.value, each.point.scenario)]
            metrics = [code.digest for code in own]
            job = Job(each.models[link], trials, own, purpose)
            job = jobs.setdefault(digest(keys[link], metrics), job)
            # Whether bounds hold under a controller depends on what it does, so its run has its own.
            bounds_key = digest(keys[link], "bounds") if each.point.scenario.bounds and not entrant.controller else None
            world_key = digest(installed, job.model.seed, job.model.inputs(entrant.policy.uses_forecast()))
            runs.append(Run(each.point, entrant, digest(world_key, entrant.key, metrics), bounds_key))
            for key, runner in ((runs[-1].key, entrant), (bounds_key, None)):
                if key and key not in placed:
                    placed.add(key)
                    job.entrants[key] = runner
                    if runner and runner.label not in repeated and job.runs_users_code(key):
                        repeated.add(runner.label)  # at one point, which shows a leak as well as all would
                        job.repeated.add(key)
    return Layout(study, trials, runs, list(jobs.values()), idle_notes(study, checked))
