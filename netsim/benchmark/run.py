"""`netsim.bench`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from netsim.benchmark import suite
from netsim.benchmark.standings import FILES, Standings
from netsim.errors import InputError, PolicyError
from netsim.report.results import Results
from netsim.results.folder import Folder
from netsim.runtime.progress import say
from netsim.scenario.load import load
from netsim.scenario.merge import label_of
from netsim.study.api import run
from netsim.study.layout import check
from netsim.study.search import RETRIAL
from netsim.study.tune import tune

BUDGET = 16
"""The settings that are tried for a policy on a task, whether it is a built-in or a user's."""

Entries = dict[str, list[dict[str, Any]]]
"""The policies of each task."""


def bench(
    policies: Sequence[Any] = (),
    *,
    tasks: Sequence[str] | None = None,
    vary: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    fresh: bool = False,
) -> Standings:
    """Score policies beside the best built-in ones, on each of the benchmark's tasks that suits their kind.

    policies: anything that `netsim.run` takes, and also a controller by itself. Without any, the built-ins run alone.
    tasks: the names of some tasks, in place of all that suit.
    vary: as in `netsim.tune`, for one policy. It is then tuned for each task as the built-ins were, on other worlds.
    out: a folder for the table, the figure and each task's own results.

    The other arguments are those of `netsim.run`, and so are the errors.
    """
    if isinstance(policies, str) or not isinstance(policies, Sequence):
        raise InputError("policies should be a list")
    if vary and len(policies) != 1:
        raise InputError(f"vary tunes one policy, and there are {len(policies)}")
    own = _by_task([suite.entry_of(each) for each in policies], [tasks] if isinstance(tasks, str) else tasks)
    built_ins = {task: suite.leaders(task) for task in own}
    for task in own:  # so that a slip doesn't wait for the tasks before it
        own[task] = [each for each in own[task] if vary or each not in built_ins[task]]
        _check(task, [*own[task], *built_ins[task]])
    options = {"jobs": jobs, "cluster": cluster, "progress": progress, "fresh": fresh}
    folder = None if out is None else Path(out)
    if folder:
        Folder(folder).check(FILES)
    for task, entries in own.items():
        if vary and entries:
            say(f"Tuning for {task}.", progress)
            own[task] = [tuned(task, entries[0], vary, folder, **options) | {"label": label_of(entries[0])}]
    return run_tasks(own, built_ins, folder, **options)


def tuned(
    task: str, entry: dict[str, Any], vary: Mapping[str, Any], out: Path | None, **options: Any
) -> dict[str, Any]:
    """The entry with its best arguments for this task."""
    scenario = suite.scenario_of(task)
    task_scenario = load(scenario).points[0].scenario
    worlds = task_scenario.trials // RETRIAL  # so that the finalists meet as many as the task has
    if "controller" in entry:
        vary = {f"controller.{name.removeprefix('controller.')}": values for name, values in vary.items()}
    # A setting has to be as safe as the baseline. The task's own policies can't say that, as they come from tuning.
    options |= {"overrides": {"policies": [suite.BASELINE] * bool(task_scenario.downlink)}, "trials": 2}
    folder = out and out / "tuning" / task
    return tune(scenario, entry, vary, budget=BUDGET, search_trials=worlds, out=folder, **options).policy


def run_tasks(own: Entries, built_ins: Entries, out: Path | None, **options: Any) -> Standings:
    results: dict[str, Results] = {}
    failures = []
    for number, task in enumerate(built_ins, start=1):
        say(f"Task {number} of {len(built_ins)}: {task}", options["progress"])
        policies = [*built_ins[task], *own.get(task, ())]
        try:
            results[task] = run(
                suite.scenario_of(task), policies=policies, seed=suite.SEED, out=out and out / task, **options
            )
        except PolicyError as error:
            results[task] = error.results
            failures.append(f"On {task}, {error}")
    standings = Standings(results, {task: list(map(label_of, entries)) for task, entries in built_ins.items()})
    if out:
        standings.save(out)
    if failures:
        failure = PolicyError("\n".join(failures))
        failure.results = standings
        raise failure
    return standings


def _by_task(entries: list[dict[str, Any]], tasks: Sequence[str] | None) -> Entries:
    suite.check_tasks(tasks or ())
    suited = [suite.tasks_for(entry) for entry in entries]
    found: Entries = {task: [] for task in suite.TASKS if task in (tasks or suite.TASKS)}
    for entry, its_tasks in zip(entries, suited, strict=True):
        if not found.keys() & its_tasks:
            raise InputError(f"{label_of(entry)} suits none of these tasks. Its own are {', '.join(its_tasks)}.")
        for task in found.keys() & its_tasks:
            found[task].append(entry)
    return {task: its_entries for task, its_entries in found.items() if its_entries or tasks or not entries}


def _check(task: str, entries: list[dict[str, Any]]) -> None:
    try:
        check(load(suite.scenario_of(task), policies=entries))
    except InputError as error:
        raise InputError(f"on the task {task}: {error}") from error.__cause__
