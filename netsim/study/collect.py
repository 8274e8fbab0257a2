"""From the store's pieces to a run's results."""

import functools
import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from netsim.arrays import Rows
from netsim.engine.downlink.scoring.scores import user_columns
from netsim.report.results import Results
from netsim.results.metrics import METRICS, describe
from netsim.results.store import Store
from netsim.results.tables import EXAMPLE, About
from netsim.runtime import versions
from netsim.runtime.storage import digest
from netsim.scenario.goals import goal_of
from netsim.scenario.load import Study
from netsim.scenario.merge import label_of
from netsim.scenario.policies import as_entry
from netsim.scenario.source import dump
from netsim.study.entrants import plain_data, written
from netsim.study.layout import Layout, Run
from netsim.study.metrics import OWN
from netsim.study.work import Failure
from netsim.version import VERSION
from netsim.world.downlink import DownlinkModel

_PART_ROWS = 200_000
_LEAK = (
    "The numbers of {} can't be repeated: its first trial gave other results when it was run again after the last. "
    "Its code, or a metric or radio model, keeps state between trials, or draws from a generator of its own. "
    "`netsim check` looks for that in a policy."
)


def collect(layout: Layout, store: Store, failures: dict[str, Failure], out: Path | None) -> Results:
    study, shown = layout.study, _shown_values(layout.study)
    scenario = resolved(study)
    listed = [
        shown(run) | _failure(run, failures, layout, store, out)
        for run in layout.runs
        if run.key in failures or run.bounds_key in failures
    ]
    links = {run.entrant.label: run.entrant.policy.link for run in layout.runs}
    notes = [*layout.notes, *(note for job in layout.jobs for note in job.model.notes)]
    for run in layout.runs:
        stored = (text for rows in store.read(run.key, "notes", layout.trials) for text in rows["text"].tolist())
        notes = list(dict.fromkeys([*notes, *run.entrant.notes, *stored]))
    notes += [_LEAK.format(run.entrant.label) for run in layout.runs if _leaks(run, store)]
    notes = list(dict.fromkeys(notes))
    pieces = [store.names(key, layout.trials) for run in layout.runs for key in (run.key, run.bounds_key) if key]
    trials, own = _trials(layout, store, shown)
    key = digest(study.name, scenario, pieces, listed)
    about = About(
        study.name,
        key,
        scenario,
        list(study.sweep),
        links,
        {"netsim": VERSION} | versions.libraries(),
        notes,
        listed,
        {link: _goals(study, link) for link in dict.fromkeys(links.values())},
        own,
        _cells(layout),
    )

    def parts(table: str) -> Iterator[pd.DataFrame]:
        if table == "trials":
            yield trials
        elif table in EXAMPLE:
            link = "uplink" if table == "example_upload" else "downlink"
            last = [run for run in layout.runs if run.point is study.points[-1] and links[run.entrant.label] == link]
            finished = [run for run in last if run.key not in failures]
            runs = finished[:1] if table == "example_sites" else finished
            if table == "example_paths":  # they are the same for all policies without a controller
                plain = [run for run in finished if not run.entrant.controller]
                runs = [*plain[:1], *(run for run in finished if run.entrant.controller)]
            yield from _details(runs, layout.trials[:1], store, shown, table)
        elif table in ("users", "devices", "delays"):
            runs = [run for run in layout.runs if (links[run.entrant.label] == "downlink") == (table != "devices")]
            models = [job.model for job in layout.jobs if isinstance(job.model, DownlinkModel) and table == "users"]
            names = list(dict.fromkeys(name for model in models for name in user_columns(model)))
            for part in _details(runs, layout.trials, store, shown, table):
                # Every part has the same columns, also when only some sweep points have classes, a trace or video.
                part = part.reindex(columns=[*part.columns.drop(names, errors="ignore"), *names])
                yield part.astype({name: "str" for name in ("class", "name", "traffic") if name in names})

    results = Results(about, parts)
    results.study = study
    return results


def _goals(study: Study, link: str) -> list[dict[str, Any]]:
    goals = [goal_of(point.scenario, link) for point in study.points]
    return [json.loads(json.dumps(each._asdict())) for each in (goals if len(set(goals)) > 1 else goals[:1])]


def _cells(layout: Layout) -> list[int]:
    """The downlink's at each point."""
    cells = {key: job.model.cells for job in layout.jobs if job.model.cells for key in job.entrants}
    return list({id(run.point): cells[run.key] for run in layout.runs if run.key in cells}.values())


def _leaks(run: Run, store: Store) -> bool:
    branch = store.branches.get(run.key)
    return branch is not None and any((rows["conduct"] != branch).any() for rows in store.read(run.key, "repeat"))


def resolved(study: Study) -> dict[str, Any]:
    """The scenario with each default written out that all its points agree on."""
    points = [each.scenario.model_dump(exclude_none=True, exclude={"policies", "metrics"}) for each in study.points]
    scenario = _agreed(points, study.source.data, study.sweep)
    scenario["policies"] = [written(as_entry(entry)) for entry in study.source.data["policies"]]
    if metrics := study.source.data.get("metrics"):
        scenario["metrics"] = [written(entry) for entry in metrics]
    sweep = {key: _nameable(values) for key, values in study.sweep.items()}
    return dict(plain_data(scenario)) | ({"sweep": sweep} if sweep else {})


def _nameable(values: list[Any]) -> list[Any]:
    """A swept key's values as plain data. Objects of one class are numbered, so that tables keep them apart."""
    plain = plain_data(values)
    return [
        f"{each} {plain[: index + 1].count(each)}" if plain.count(each) > 1 else each
        for index, each in enumerate(plain)
    ]


def _agreed(points: list[dict[str, Any]], given: Any, sweep: dict[str, list[Any]], prefix: str = "") -> dict[str, Any]:
    """Of one section. What differs between the points is left as it was given, as a default may follow a swept key."""
    given = given if isinstance(given, dict) else {}
    found: dict[str, Any] = {}
    for name in dict.fromkeys(name for point in points for name in point):
        values, swept = [point.get(name) for point in points], sweep.get(prefix + name, ())
        # A swept mapping or null is merged with what it meets, so there no point may stand in for the base.
        merged = any(isinstance(value, dict | None) for value in swept)
        if not merged and all(isinstance(value, dict) for value in values):
            found[name] = _agreed([point[name] for point in points], given.get(name), sweep, f"{prefix}{name}.")
        elif not merged and (swept or all(value == values[0] for value in values)):
            found[name] = values[0]
        elif name in given:
            found[name] = given[name]
    return found


def _shown_values(study: Study) -> Any:
    """A function that gives a run's swept values for tables: of one type in a column, and YAML text unless simple."""

    def kind(values: list[Any]) -> Any:
        types = {type(value) for value in values}
        if types in ({int}, {bool}, {str}):
            return types.pop()
        return float if types <= {int, float} else functools.partial(dump, inline=True)

    shown = {}
    for key, values in study.sweep.items():
        named = _nameable(values)
        shown[key] = dict(zip(map(id, values), map(kind(named), named), strict=True))
    return lambda run: {key: shown[key][id(value)] for key, value in run.point.values.items()}


def _trials(layout: Layout, store: Store, shown: Any) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """The table, and each link's metrics of the user's own."""
    count, first = len(layout.trials), layout.trials.start
    links = [run.entrant.policy.link for run in layout.runs]
    names = ["decision_time_s", *(name for link in METRICS if link in links for name in METRICS[link])]
    columns = {name: np.full((len(layout.runs), count), np.nan) for name in names}
    returned = set()
    for index, run in enumerate(layout.runs):
        for key in filter(None, (run.key, run.bounds_key)):
            for rows in store.read(key, "trials", layout.trials):
                for name in (rows.dtype.names or ())[1:]:
                    if name not in columns:
                        columns[name] = np.full((len(layout.runs), count), np.nan)
                    columns[name][index, rows["trial"] - first] = rows[name]
                    returned.add((index, name))
    own: dict[str, list[str]] = {}
    for name in [name.removeprefix(OWN) for name in columns if name.startswith(OWN)]:
        values = columns.pop(OWN + name)
        for link in dict.fromkeys(link for index, link in enumerate(links) if (index, OWN + name) in returned):
            own.setdefault(link, []).append(name)
            columns.setdefault(name, values)[np.array(links) == link] = values[np.array(links) == link]
    for name in names:
        if describe(name).added and np.isnan(columns[name]).all():
            del columns[name]
    heads = pd.DataFrame([shown(run) | {"trial": 0, "policy": run.entrant.label} for run in layout.runs])
    table = heads.assign(link=links).take(np.repeat(np.arange(len(heads)), count)).reset_index(drop=True)
    table["trial"] = np.tile(layout.trials, len(heads))
    return pd.concat([table, pd.DataFrame({name: values.ravel() for name, values in columns.items()})], axis=1), own


def _details(runs: list[Run], trials: range, store: Store, shown: Any, table: str) -> Iterator[pd.DataFrame]:
    """Small pieces are joined and large tables streamed, so that the parts are of a size that is cheap to handle."""
    held: list[tuple[Run, Rows]] = []
    count = 0
    for run in runs:
        for rows in store.read(run.key, table, trials):
            if held and rows.dtype.names != held[0][1].dtype.names:
                yield _joined(held, shown)
                held, count = [], 0
            held.append((run, rows))
            if (count := count + len(rows)) >= _PART_ROWS:
                yield _joined(held, shown)
                held, count = [], 0
    if held:
        yield _joined(held, shown)


def _joined(held: list[tuple[Run, Rows]], shown: Any) -> pd.DataFrame:
    heads = pd.DataFrame([shown(run) | {"trial": 0, "policy": run.entrant.label} for run, _ in held])
    table = heads.take(np.repeat(np.arange(len(held)), [len(rows) for _, rows in held])).reset_index(drop=True)
    return table.assign(
        **{name: np.concatenate([rows[name] for _, rows in held]) for name in held[0][1].dtype.names or ()}
    )


def _failure(run: Run, failures: dict[str, Failure], layout: Layout, store: Store, out: Path | None) -> dict[str, Any]:
    failure = failures.get(run.key) or failures[run.bounds_key or ""]
    label = run.entrant.label
    others = [label_of(entry) for entry in layout.study.source.data["policies"] if label_of(entry) != label]
    values = {
        key: value
        for key, value in run.point.values.items()
        if not key.startswith(tuple(f"policies.{o}." for o in others))
    }
    values |= run.entrant.alone | {"first_trial": failure.trial}
    settings = [f"{key}={dump(value, inline=True)}" for key, value in plain_data(values).items()]
    replay = [f"--policy={label}", *(f"--set={each}" for each in settings), "--trials=1", "--jobs=1"]
    return {
        "policy": label,
        "failed_trials": sum(map(len, store.missing(failure.key, layout.trials))),
        "trial": failure.trial,
        "error": failure.error if failure.key == run.key else f"the bounds failed: {failure.error}",
        "traceback": failure.traceback,
        "replay": shlex.join(["netsim", "run", str(out / "scenario.yaml"), *replay, f"--out={out / 'replay'}"])
        if out
        else "",
    }
