"""`netsim.explain`."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from netsim.arrays import Rows
from netsim.engine.outcome import Outcome
from netsim.errors import InputError, PolicyError, suggest
from netsim.learning.trainer import Trainer
from netsim.report.explanation import Explanation
from netsim.report.replayed import worst_first
from netsim.report.results import Results, load_results
from netsim.results.group import Group
from netsim.runtime import plugins
from netsim.scenario.load import Point, Study, load
from netsim.scenario.merge import label_of
from netsim.study.entrants import Resolver
from netsim.study.example import paths
from netsim.study.learned import ready, with_recipes
from netsim.study.recipes import Recipes
from netsim.world.base import World
from netsim.world.downlink import DownlinkWorld
from netsim.world.models import model_of

MAX_GRANTS = 20_000_000
MAX_DRAWN = 2_000


def explain(
    results: Results | str | os.PathLike[str],
    policy: str,
    trial: int | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    users: int = 120,
    out: str | os.PathLike[str] | None = None,
) -> Explanation:
    """Replay one trial of one policy, with every grant. This runs the code that the results' scenario names.

    results: what `netsim.run` returned, or its folder.
    trial: by default the policy's worst, by the scenario's `rank`.
    at: a value for each swept key.
    users: how many of the worst the timelines show.
    out: a folder for the tables as CSV, and the figures.
    """
    results = results if isinstance(results, Results) else load_results(results)
    if policy not in results.about.links:
        raise InputError(f"no policy is labelled {policy!r}. {suggest(str(policy), results.about.links)}")
    if type(users) is not int or not 1 <= users <= MAX_DRAWN:
        raise InputError(f"users should be a whole number from 1 to {MAX_DRAWN:,}, not {users!r}")
    study = results.study or _stored_study(results, policy)
    index = _point(study, dict(at or {}))
    group = [each for each in results.groups if each.link == results.about.links[policy]][index]
    stored = _row(group, policy, trial)
    world, outcome = _replay(study, study.points[index], policy, stored)
    tables = {name.removeprefix("example_"): pd.DataFrame(rows) for name, rows in outcome.tables.items()}
    if isinstance(world, DownlinkWorld):
        tables["users"] = worst_first(tables["users"], group)
        tables["paths"] = _paths(world, tables["users"].head(users), outcome.tables.get("links"))
    scores = {name: float(value) for name, value in outcome.scores.items() if not math.isnan(value)}
    cells = world.model.cells
    found = Explanation(
        policy,
        int(stored["trial"]),
        group,
        scores,
        tables,
        world.model.clock.slot_s,
        cells,
        _notes(scores, stored, group),
    )
    if out is not None:
        found.save(Path(out))
    return found


def _stored_study(results: Results, label: str) -> Study:
    """Without the metrics, whose code isn't needed."""
    data = {key: value for key, value in results.about.scenario.items() if key != "metrics"}
    if "passed from Python" in str([entry for entry in data["policies"] if label_of(entry) == label]):
        raise InputError(
            f"{label} was passed from Python and has no file. Explain the results that netsim.run returns."
        )
    sweep = data.get("sweep", {})
    if any(key.startswith("metrics.") for key in sweep):
        data["metrics"] = results.about.scenario["metrics"]
    return load(data)


def _point(study: Study, at: dict[str, Any]) -> int:
    for key, value in at.items():
        if key not in study.sweep:
            raise InputError(f"at: {key!r} is not swept. {suggest(key, study.sweep)}")
        if value not in study.sweep[key]:
            raise InputError(f"at: {key} is never {value!r}. Choose from: {', '.join(map(str, study.sweep[key]))}.")
    for key, values in study.sweep.items():
        if key not in at and len(values) > 1:
            raise InputError(f"{key} is swept, so choose a point, as in --at {key}={values[-1]}")
    return next(index for index, point in enumerate(study.points) if all(point.values[key] == at[key] for key in at))


def _row(group: Group, label: str, trial: int | None) -> pd.Series:
    """Of the trials table."""
    rows = (group.trials | group.failed)[label]
    if trial is None:
        names = [name for name in (*group.goal.safe, group.goal.metric) if name in rows]
        if label in group.failed:
            return rows[rows["decision_time_s"].isna()].iloc[0]
        return rows.sort_values(names, ascending=[group.sign(name) < 0 for name in names], kind="stable").iloc[0]
    if not (found := rows["trial"] == trial).any():
        raise InputError(f"these results hold trials {rows['trial'].min()} to {rows['trial'].max()}, not {trial!r}")
    return rows[found].iloc[0]


def _replay(study: Study, point: Point, label: str, stored: pd.Series) -> tuple[World, Outcome]:
    scenario, trial = point.scenario, int(stored["trial"])
    if (slots := stored.get("transmission_time_s", 0) * stored.get("requests", 0) / scenario.clock.slot_s) > MAX_GRANTS:
        raise InputError(f"this trial has {slots:,.0f} grants, past the limit of {MAX_GRANTS:,}. Run a shorter one.")
    own = [entry for entry in scenario.policies if label_of(dict(entry)) == label]
    alone = Point(point.values, scenario.model_copy(update={"policies": own}), point.source)
    entrants = Resolver().entrants(alone)
    model = model_of(scenario, entrants[0].policy.link)
    (entrant,) = with_recipes(entrants, alone, {model.link: model}, Recipes([each.scenario for each in study.points]))
    entrant, world = ready(entrant, point, Trainer(True)), model.world(trial)
    try:
        return world, entrant.simulate(world, logged=world.loggable, watched=True)
    except InputError:
        raise
    except Exception as error:
        text = str(error) if isinstance(error, PolicyError) else plugins.describe(error)
        raise PolicyError(f"{label} failed in trial {trial}: {text}\n{plugins.own_traceback(error)}".strip()) from error


def _paths(world: DownlinkWorld, users: pd.DataFrame, links: Rows | None) -> pd.DataFrame:
    """Up to each user's deadline, or for a late file until it left."""
    users, requests = users.sort_values("user"), world.requests
    user = users["user"].to_numpy(np.int64, copy=True)
    if not len(user):
        raise InputError("no user is scored in this trial, so there is nothing to explain")
    stayed = np.round(users["completion_time_s"].fillna(0).to_numpy() / world.clock.slot_s).astype(np.int64)
    stop = np.maximum(requests.deadline[user], requests.arrival[user] + stayed)
    return pd.DataFrame(paths(world, user, stop, links))


def _notes(scores: dict[str, float], stored: pd.Series, group: Group) -> list[str]:
    for name, value in scores.items():
        was = np.nan if name == "decision_time_s" or name in group.own else stored.get(name, np.nan)
        if not (math.isnan(was) or math.isclose(value, was, rel_tol=1e-6, abs_tol=1e-12)):
            cause = "The policy, a file that it reads, or netsim has changed since."
            return [f"This is not the stored trial: {name} is now {value:.6g}, and was {was:.6g}. {cause}"]
    return []
