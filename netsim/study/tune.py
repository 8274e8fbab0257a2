"""`netsim.tune`."""

import contextlib
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from netsim.errors import InputError
from netsim.report.page import REPORT
from netsim.report.results import Results
from netsim.results.folder import TABLES, Folder, write_csv
from netsim.results.store import Store
from netsim.runtime.progress import telling_of_compiling
from netsim.scenario.load import ScenarioLike, Study, load
from netsim.scenario.merge import label_of
from netsim.scenario.policies import as_entry
from netsim.study import search
from netsim.study.api import raise_failures, run_study
from netsim.study.dispatch import Crew
from netsim.study.entrants import Resolver, plain_arguments
from netsim.study.layout import check
from netsim.study.space import space_of

MAX_BUDGET = 10_000
MAX_WORLDS = 100_000


@dataclass(frozen=True, repr=False)
class Tuned:
    """What `netsim.tune` found."""

    arguments: dict[str, Any]
    """The winner's. Empty if no setting beat the default."""
    policy: dict[str, Any]
    """The winner as an entry for `policies`."""
    search: pd.DataFrame
    """A row for each setting that was tried, and then for the default and each finalist."""
    results: Results
    """The default, the winner and the baselines, on the scenario's own trials."""
    notes: list[str]

    def __repr__(self) -> str:
        return f"<Tuned {label_of(self.policy)}: {self.arguments or 'the default'}>"


def tune(
    scenario: ScenarioLike,
    policy: Any,
    vary: Mapping[str, Any],
    *,
    budget: int = 32,
    search_trials: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    trials: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    fresh: bool = False,
) -> Tuned:
    """Search a policy's arguments by the scenario's `rank`, and score the winner on trials that the search never met.

    policy: a label from the scenario, or anything that `policies` takes but an instance.
    vary: for each argument, `(low, high)`, `(low, high, "log")` or a list of choices. A controller's argument
        is `controller.NAME`.
    budget: how many settings to try.
    search_trials: the worlds that each meets. By default the scenario's trials, but at least 10 and at most 50.
    out: a folder for the results. With it, a search that was stopped carries on, and a larger budget adds to it.

    The other arguments are those of `netsim.run`.
    """
    for name, value, most in (("budget", budget, MAX_BUDGET), ("search_trials", search_trials, MAX_WORLDS)):
        if (name == "budget" or value is not None) and (type(value) is not int or not 1 <= value <= most):
            raise InputError(f"{name} should be a whole number from 1 to {most:,}, not {value!r}")
    study, label = _study_with(scenario, policy, dict(overrides or {}), trials, seed), label_of(policy)
    with telling_of_compiling(progress):
        (checked,) = check(study)
    folder = None if out is None else Path(out)
    entries = {label_of(entry): as_entry(entry) for entry in study.source.data["policies"]}
    if label not in entries:
        raise InputError(f"the overrides change the label {label!r}. Name the policy as they leave it.")
    own, controller = next((each.policy, each.controller) for each in checked.entrants if each.label == label)
    defaults = plain_arguments(own)
    if controller:
        given = {"period_s": float(controller.period_s)} | plain_arguments(controller)
        defaults |= {f"controller.{name}": value for name, value in given.items()}
    baselines = [
        entries[each.label] for each in checked.entrants if each.policy.link == own.link and each.label != label
    ]
    tuned_label = next(name for n in range(1, len(entries) + 2) if (name := label + "-tuned" * n) not in entries)
    space, worlds = (
        space_of(vary, defaults),
        search_trials or min(max(checked.point.scenario.trials, 10), 50),
    )
    if folder:
        Folder(folder).check((*TABLES, *REPORT, "search.csv"))
    with telling_of_compiling(progress), contextlib.closing(Crew(jobs, cluster)) as crew:
        store = Store(folder and folder.absolute() / "pieces")
        searching = search.Search(study, entries[label], baselines, own.link, store, crew, progress, fresh)
        for name, value in ((name, value) for name, each in space.items() for value in each.corners):
            try:
                Resolver().entrants(searching.study_of([searching.with_arguments({name: value}, label)]).points[0])
            except InputError as error:
                raise InputError(f"vary {name}: with {value!r}, {str(error).removeprefix('policies.0: ')}") from None
        tried, finalists = searching.run(space, budget, worlds)
        winner = min((each for each in finalists if not math.isnan(each.loss)), key=lambda each: each.place)
        entry = searching.with_arguments(winner.arguments, tuned_label) if winner.arguments else entries[label]
        final = searching.study_of([entries[label], *[entry] * bool(winner.arguments), *baselines])
        results = run_study(final, crew, out=folder, shown=progress, fresh=fresh)
    table = search.table({"search": (worlds, tried), "final": (search.RETRIAL * worlds, finalists)}, list(space))
    if folder:
        with Folder(folder).publish(f"search {results.about.key}") as stage:
            write_csv(table, stage / "search.csv")
    raise_failures(results)
    notes = (
        [f"{len(failed)} settings failed. With {failed[0].arguments}: {failed[0].error}"]
        if (failed := [each for each in tried if each.error])
        else []
    )
    if winner.danger > 0:
        notes.append(
            "No setting was as safe as the scenario's safest policy, so the winner is the one that came nearest."
        )
    if getattr(model := checked.models[own.link], "trace", None) or getattr(model, "replayed", None) is not None:
        notes.append("The search drew on the same file as the trials. For a fair score, run the winner on another.")
    return Tuned(winner.arguments, entry, table, results, notes)


def _study_with(
    scenario: ScenarioLike, policy: Any, overrides: dict[str, Any], trials: int | None, seed: int | None
) -> Study:
    """The scenario at one point, with this policy among its own."""
    general = {key: value for key, value in overrides.items() if not key.startswith("policies.")}
    entries = list(load(scenario, overrides=general).source.data.get("policies", ()))
    label, labels = label_of(policy), [label_of(entry) for entry in entries]
    if policy != label or label not in labels:
        entries = [policy, *(entry for entry in entries if label_of(entry) != label)]
    overrides = {key: value for key, value in overrides.items() if key != "policies"}
    study = load(scenario, policies=entries, overrides=overrides, trials=trials, seed=seed)
    for key, values in study.sweep.items():
        raise InputError(f"a policy is tuned at one point, and {key} is swept. Set it, as in --set {key}={values[0]}")
    return study
