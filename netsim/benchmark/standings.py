"""The benchmark's results: each policy's score beside the best built-in's and the bound."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from netsim.benchmark import suite
from netsim.benchmark.standing import Standing
from netsim.report.latex import latex
from netsim.report.results import Results
from netsim.report.scoreboard import Board, Row, Section
from netsim.report.words import listed, show
from netsim.results.folder import Folder, write_csv
from netsim.scenario.merge import label_of
from netsim.scenario.source import dump
from netsim.version import VERSION as NETSIM_VERSION

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILES = ("bench.csv", "bench.tex", "bench.pdf", "bench.png")


class Standings:
    """What `netsim.bench` found."""

    def __init__(self, results: Mapping[str, Results], built_ins: Mapping[str, Sequence[str]]) -> None:
        self.results = dict(results)
        """Each task's own results, by its name."""
        self.tasks = {task: Standing(each, built_ins[task], suite.TASKS[task].limits) for task, each in results.items()}

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each task and policy, as in `bench.csv`."""
        rows = [
            {"task": task, **_record(each, label), "suite": suite.VERSION, "netsim": NETSIM_VERSION}
            for task, each in self.tasks.items()
            for label in each.labels
        ]
        table = pd.DataFrame(rows)
        last = ["entry", "suite", "netsim"]
        return table[[*table.columns.drop(last), *last]]

    def plot(self) -> Figure:
        """A matplotlib figure with a panel for each task."""
        from netsim.benchmark.figure import draw

        return draw(self.tasks)

    def save(self, folder: str | Path) -> None:
        """Write the table as CSV and LaTeX, and the figure as PDF and PNG."""
        from netsim.report.style import save

        with Folder(Path(folder)).publish("bench") as stage:
            write_csv(self.table, stage / "bench.csv")
            (stage / "bench.tex").write_text(latex([board_of(self)]), "utf-8")
            save(self.plot(), None, stage / "bench")

    def __repr__(self) -> str:
        return f"<Standings on {', '.join(self.results)}>"


def board_of(standings: Standings) -> Board:
    tasks = standings.tasks
    sections = [Section([_heading(task, each)], list(_rows(each))) for task, each in tasks.items()]
    marks = {row.mark for section in sections for row in section.rows}
    notes = {
        " *": "* Best: it beats the others without † by a lead too large to be chance (95% confidence).",
        " †": "† Unsafe: it is over one of the task's limits, so its score doesn't count.",
    }
    shown = [note for mark, note in notes.items() if mark in marks]
    if unbounded := [task for task, each in tasks.items() if math.isnan(each.bound)]:
        shown.append(f"No bound is known for {listed(unbounded)}.")
    headers = ["score", "minus the best built-in", "bound", "must stay safe"]
    return Board(f"netsim's benchmark, version {suite.VERSION}", headers, sections, notes=shown)


def _rows(task: Standing) -> Iterator[Row]:
    size = task.link.unit(task.metric)[0]
    bound = "" if math.isnan(task.bound) else f"{task.bound / size:.4g}"
    for label in task.labels:
        if label not in task.group.trials:
            yield Row(label, "", ["failed", "", "", ""])
            continue
        difference = "best built-in" if label == task.best_built_in else show(task.difference(label), size, "+")
        safety = ", ".join(_amount(task, name, task.score(label, name).mean) for name in task.limits)
        yield Row(label, task.ranking.mark(label), [show(task.score(label), size), difference, bound, safety])


def _heading(name: str, task: Standing) -> str:
    limits = [f"{task.group.describe(each).title} {_amount(task, each, most)}" for each, most in task.limits.items()]
    return f"{name}: {task.heading}" + f". Limit{'s' * (len(limits) > 1)}: {', '.join(limits)}" * bool(limits)


def _amount(task: Standing, metric: str, value: float) -> str:
    described = task.group.describe(metric)
    return f"{value:.2%}" if described.share else f"{value:.3f} {described.unit}"


def _record(task: Standing, label: str) -> dict[str, Any]:
    score, difference = task.score(label), task.difference(label)
    (entry,) = (each for each in task.link.results.about.scenario["policies"] if label_of(each) == label)
    return {
        "policy": label,
        "built_in": label in task.built_ins,
        "metric": task.metric,
        "score": score.mean,
        "score_low": score.ci_low,
        "score_high": score.ci_high,
        "best_built_in": task.best_built_in,
        "difference": difference.mean,
        "difference_low": difference.ci_low,
        "difference_high": difference.ci_high,
        "bound": task.bound,
        "safe": label in task.ranking.order,
        "trials": score.trials,
        **{name: task.score(label, name).mean for name in task.limits},
        "entry": dump(entry, inline=True),
    }
