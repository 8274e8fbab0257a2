"""`netsim.run`."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from netsim.errors import PolicyError
from netsim.report.page import REPORT, publish_report
from netsim.report.results import Results
from netsim.results.folder import ROWS, TABLES, Folder, publish_rows, write_tables
from netsim.results.store import Store
from netsim.results.tables import check_baselines
from netsim.runtime.progress import say, telling_of_compiling
from netsim.scenario.load import ScenarioLike, Study, load
from netsim.study.collect import collect
from netsim.study.dispatch import Crew, run_missing
from netsim.study.layout import check, lay_out


def run(
    scenario: ScenarioLike,
    *,
    policies: Sequence[Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    trials: int | None = None,
    seed: int | None = None,
    baseline: str | Sequence[str] = (),
    jobs: int | None = None,
    cluster: str | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    fresh: bool = False,
) -> Results:
    """Run a scenario, given as a bundled name, a path or a dict.

    policies: replaces the scenario's list. An entry is anything that the YAML takes, a class or an instance.
    overrides, sweep: dotted keys, each with a value or with a list of values.
    baseline: the label that the report compares with, or one for each link.
    jobs: worker processes. By default all cores, once the run has proved long enough. 1 runs in this process.
    cluster: the address of a Dask scheduler, whose workers are used instead.
    out: a folder for the results, where finished work is also found again. Without it nothing is written.
    fresh: reuse no stored trial, cached weights or classifier training, and replace them.

    Raises InputError for bad input, before any trial runs. If a policy fails, the rest is finished and stored, and
    then PolicyError is raised, with the results as its `results`.
    """
    study = load(scenario, policies=policies, overrides=overrides, sweep=sweep, trials=trials, seed=seed)
    folder, chosen = None if out is None else Path(out), [baseline] if isinstance(baseline, str) else baseline
    with telling_of_compiling(progress):
        results = run_study(study, Crew(jobs, cluster), out=folder, shown=progress, baselines=chosen, fresh=fresh)
    raise_failures(results)
    return results


def raise_failures(results: Results) -> None:
    if results.about.failures:
        from netsim.report.terminal import describe_failures

        error = PolicyError(describe_failures(results))
        error.results = results
        raise error


def run_study(
    study: Study,
    crew: Crew,
    *,
    out: Path | None,
    shown: bool,
    baselines: Sequence[str] = (),
    fresh: bool = False,
    painter: Executor | None = None,
) -> Results:
    """It closes the crew."""
    checked = check(study)
    check_baselines(baselines, {entrant.label: entrant.policy.link for each in checked for entrant in each.entrants})
    if out:
        Folder(out).check((*TABLES, *REPORT))
    layout = lay_out(study, checked, shown, fresh)
    store = Store(out.absolute() / "pieces" if out else None)
    for key in (key for job in layout.jobs for key in job.entrants if fresh):
        store.forget(key)
    with contextlib.closing(crew):
        failures = run_missing(layout.jobs, store, crew, shown)
    results = collect(layout, store, failures, out)
    if not out:
        return results
    with Folder(out).alone():
        if not Folder(out).holds(results.about.key):
            with Folder(out).publish(results.about.key, clear=(*REPORT, *ROWS, "search.csv")) as stage:
                write_tables(results, stage)
        publish_report(results, out, baselines, painter)
        for note in publish_rows(results, out):
            say(note, shown)
    return results
