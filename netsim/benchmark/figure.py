"""The benchmark as a figure: a panel for each task, with a row for each policy."""

import math
from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from netsim.benchmark.standing import Standing
from netsim.report.style import COLOURS, POINTS, WIDE, fitted, literal, new_figure

_COLUMNS = 2
_ROW_IN, _PANEL_IN, _LEGEND_IN, _GAP_IN = 0.16, 0.9, 0.3, 0.08
_LABEL_IN = 1.7
_LOOKS: dict[str, dict[str, Any]] = {
    "your policy": {"marker": "D", "color": COLOURS[1], "linestyle": "none"},
    "built-in": {"marker": "o", "color": COLOURS[0], "markerfacecolor": "white", "linestyle": "none"},
    "† unsafe": {"marker": "x", "color": COLOURS[-1], "linestyle": "none"},
    "bound": {"color": "black", "linestyle": "--", "linewidth": 0.8},
}


def draw(tasks: Mapping[str, Standing]) -> Figure:
    standings, columns = list(tasks.values()), min(len(tasks), _COLUMNS)
    lines = [max(len(each.labels) for each in standings[at : at + columns]) for at in range(0, len(tasks), columns)]
    size = WIDE * columns / _COLUMNS, sum(lines) * _ROW_IN + len(lines) * _PANEL_IN + _LEGEND_IN
    figure, grid = new_figure(len(lines), columns, size, squeeze=False, height_ratios=lines)
    figure.set_layout_engine("constrained", h_pad=_GAP_IN)
    shown = set[str]()
    for axes, (name, task) in zip(grid.flat, tasks.items(), strict=False):
        axes.set_title(name, fontsize=POINTS, fontweight="bold")
        shown |= _panel(axes, task)
    for axes in grid.flat[len(tasks) :]:
        axes.remove()
    handles = [Line2D([], [], label=name, markersize=4, **look) for name, look in _LOOKS.items() if name in shown]
    figure.legend(
        handles=handles, loc="outside lower center", ncols=2 * columns, frameon=False, fontsize=POINTS, columnspacing=1
    )
    return figure


def _panel(axes: Any, task: Standing) -> set[str]:
    """Returns the looks that it has used."""
    size, labels, used = task.link.unit(task.metric)[0], task.labels, set[str]()
    for row, label in enumerate(labels):
        mean, low, high = (value / size for value in task.score(label)[:3])
        look = "† unsafe" if label in task.ranking.unsafe else "built-in" if label in task.built_ins else "your policy"
        axes.errorbar(mean, row, xerr=[[mean - low], [high - mean]], markersize=4, elinewidth=0.8, **_LOOKS[look])
        used.add(look)
    if not math.isnan(task.bound):
        axes.axvline(task.bound / size, **_LOOKS["bound"])
        used.add("bound")
    marks = [task.ranking.mark(label) if label in task.group.trials else " (failed)" for label in labels]
    texts = [fitted(literal(label + mark), _LABEL_IN) for label, mark in zip(labels, marks, strict=True)]
    axes.set_yticks(range(len(labels)), texts)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.set_xlabel(task.heading.replace(", ", ",\n"), fontsize=POINTS)
    return used
