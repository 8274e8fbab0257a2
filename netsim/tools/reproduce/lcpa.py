"""The figures and the table of "Learning Centric Power Allocation for Edge Intelligence" (Wang et al.)."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from netsim.report.results import Results
from netsim.report.style import looks, new_figure
from netsim.results import statistics
from netsim.study.api import run
from netsim.tools.reproduce import Reproduction
from netsim.tools.reproduce import lcpa_published as published
from netsim.tools.reproduce.lcpa_curves import fig2

__all__ = ["fig2", "fig3b", "fig3c", "table1"]
_TRIALS = 10
_Published = dict[str, dict[int, float]]


def fig3b(
    work: Path,
    trials: int = _TRIALS,
    seed: int = 1,
    channels: Path | None = None,
    mnist: Path | None = None,
    schedule: str = "quick",
    jobs: int | None = None,
) -> Reproduction:
    settings = {"channels": channels, "mnist": mnist, "schedule": schedule}
    results = _measured(work, published.FIG3B, "duration_s", settings, trials, seed, jobs)
    done = _against_published(results, published.FIG3B, "fig3b", "upload time (s)")
    devices = results.devices[(results.devices["uplink.duration_s"] == 20) & (results.devices["task"] == "cnn")]
    initial = results.about.scenario["uplink"]["tasks"]["cnn"]["initial_samples"]
    rows = [
        (label, *statistics.student(initial + each["samples"].to_numpy(float))[:3], published.IMAGES_AT_20_S[label])
        for label, each in devices.groupby("policy", sort=False)
    ]
    columns = ["policy", "images", "ci_low", "ci_high", "published"]
    images = pd.DataFrame(rows, columns=columns).round(1)
    done.tables["images-at-20-s"] = images.assign(ci_low=images["ci_low"].clip(lower=initial))
    done.notes.append(
        "Image counts include the initial ones. The published counts leave out interference, which the paper's "
        "equation (1) and netsim include."
    )
    return done


def fig3c(
    work: Path,
    trials: int = _TRIALS,
    seed: int = 1,
    channels: Path | None = None,
    mnist: Path | None = None,
    schedule: str = "quick",
    jobs: int | None = None,
) -> Reproduction:
    settings = {"channels": channels, "mnist": mnist, "schedule": schedule}
    results = _measured(work, published.FIG3C, "antennas", settings, trials, seed, jobs)
    return _against_published(results, published.FIG3C, "fig3c", "antennas")


def table1(
    work: Path, trials: int = _TRIALS, seed: int = 1, channels: Path | None = None, jobs: int | None = None
) -> Reproduction:
    results = _run(work, [*published.TABLE1, "lcpa"], {"antennas": 10, "channels": channels}, {}, trials, seed, jobs)
    rows = [
        (label, task, *statistics.student(each["power_mw"].to_numpy())[:3], published.TABLE1.get(label, {}).get(task))
        for (label, task), each in results.devices.groupby(["policy", "task"], sort=False)
    ]
    table = pd.DataFrame(rows, columns=["policy", "task", "power_mw", "ci_low", "ci_high", "published"])
    notes = [
        f"Mean transmit powers with 10 antennas, and 95% intervals, over {_draws(results)}.",
        "lcpa-asymptotic is the paper's analytical LCPA. lcpa, the optimum with interference, is not in its table.",
    ]
    return Reproduction({"table1": table.round(4)}, notes=notes)


def _run(
    work: Path,
    policies: Iterable[str],
    settings: dict[str, Any],
    sweep: dict[str, list[int]],
    trials: int,
    seed: int,
    jobs: int | None,
) -> Results:
    overrides = {f"uplink.{key}": value for key, value in settings.items() if value is not None}
    return run(
        "lcpa", policies=list(policies), overrides=overrides, sweep=sweep, trials=trials, seed=seed, jobs=jobs, out=work
    )


def _measured(
    work: Path, theirs: _Published, key: str, settings: dict[str, Any], trials: int, seed: int, jobs: int | None
) -> Results:
    sweep = {f"uplink.{key}": list(next(iter(theirs.values())))}
    return _run(work, theirs, {"measure": True} | settings, sweep, trials, seed, jobs)


def _draws(results: Results) -> str:
    scenario = results.about.scenario
    file = scenario["uplink"].get("channels")
    source = f"from {Path(file).name}" if file else f"made afresh with seed {scenario['seed']}"
    return f"{scenario['trials']} channel draw{'s' * (scenario['trials'] > 1)} {source} (the paper has {_TRIALS})"


def _against_published(results: Results, theirs: _Published, stem: str, x_title: str) -> Reproduction:
    (key,), proposed = results.about.swept, next(iter(theirs))
    x = key.removeprefix("uplink.")
    rows = [
        (label, at, *statistics.estimate(each, "measured_error")[:3], theirs[label][at], formula)
        for group in results.groups
        for label, each in group.trials.items()
        for at, formula in [(group.point[key], each["classification_error"].mean())]
    ]
    errors = pd.DataFrame(rows, columns=["policy", x, "measured_error", "ci_low", "ci_high", "published", "formula"])
    gaps = results.compare(proposed).query("metric == 'measured_error'").rename(columns={key: x})
    gaps = gaps[["policy", x, "difference", "ci_low", "ci_high"]]
    gaps["published"] = [
        theirs[label][at] - theirs[proposed][at] for label, at in zip(gaps["policy"], gaps[x], strict=True)
    ]
    notes = [
        f"The worst test error of the two classifiers, really trained (the CNN with the "
        f"{results.about.scenario['uplink']['schedule']} schedule), over {_draws(results)}. Intervals are 95%. "
        "formula is classification_error.",
        *(_verdict(proposed, label, x, each) for label, each in gaps.groupby("policy", sort=False)),
        *results.about.notes,
    ]
    tables = {"errors": errors.round(4), f"excess-over-{proposed}": gaps.round(4)}
    return Reproduction(tables, {stem: (_draw(errors, x, x_title), errors)}, notes)


def _verdict(proposed: str, other: str, x: str, gaps: pd.DataFrame) -> str:
    better, worse = gaps["ci_low"] > 0, gaps["ci_high"] < 0
    kinds = {"is better": better, "is worse": worse, "can't be told apart": ~(better | worse)}
    parts = [f"{text} at {x} = {', '.join(map(str, gaps[x][where]))}" for text, where in kinds.items() if where.any()]
    return f"Against {other}, by paired intervals, {proposed} {'; it '.join(parts)}."


def _draw(errors: pd.DataFrame, x: str, x_title: str) -> Figure:
    figure, axes = new_figure()
    handles = []
    for label, look in looks(errors["policy"].unique()).items():
        own = errors[errors["policy"] == label]
        handles += axes.plot(
            own[x], own["measured_error"], label=label, **look | {"linestyle": "-", "markerfacecolor": look["color"]}
        )
        axes.fill_between(own[x], own["ci_low"], own["ci_high"], color=look["color"], alpha=0.12, linewidth=0)
        axes.plot(own[x], own["published"], **look | {"linestyle": ":"})
    handles += axes.plot([], [], "o:", color="#555555", fillstyle="none", label="published")
    axes.set(xlabel=x_title, ylabel="worst test error", xticks=errors[x].unique())
    figure.legend(handles=handles, frameon=False, loc="outside upper center", ncols=len(handles))
    return figure
