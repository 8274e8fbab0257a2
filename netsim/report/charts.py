"""What figures have in common: whom they show and by what names, their size, and their legend."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.figure import Figure

from netsim.errors import InputError
from netsim.report.link import Link
from netsim.report.style import POINTS, TALLEST_IN, WIDE, WIDTHS_IN, fitted, literal, looks, new_figure, width_in
from netsim.report.titles import name_and_unit, setting_text, titled
from netsim.results.metrics import OWN

_FEW = 6  # policies, whose lines can be told apart in one column
_LEGEND_POINTS = POINTS - 1
_HANDLE_IN = 0.5  # a legend's sample of a line, with the space on both sides of it
_LEGEND_IN = 0.9  # of a page's height, kept for it
_MARGIN_IN = 0.6  # of a panel's width or height, for its ticks and titles


@dataclass(frozen=True)
class Chart:
    name: str
    """Of its files."""
    caption: str
    figure: Figure
    data: pd.DataFrame


@dataclass(frozen=True)
class Canvas:
    """How to draw a link's results. The fields after the first are the options of `Results.plot`."""

    link: Link
    policies: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    logx: bool | None = None
    logy: bool | None = None
    ax: Any = None
    width: int | None = None
    at: Mapping[str, Any] = field(default_factory=dict)

    @property
    def looks(self) -> dict[str, dict[str, Any]]:
        """Of the policies shown. Each has the same in every figure of a run, whoever else is shown."""
        everyone = looks(self.link.labels)
        return {label: everyone[label] for label in self.policies or everyone}

    @property
    def keys(self) -> list[str]:
        """The swept keys that are still free, longest first."""
        return sorted((key for key in self.link.keys if key not in self.at), key=lambda key: -len(self.values(key)))

    @property
    def means(self) -> pd.DataFrame:
        return self.rows_of(self.link.marked_means)

    def bounds(self, metric: str) -> pd.DataFrame:
        """A row for each point that is shown, whichever policies are."""
        means = replace(self, policies=()).means
        return means[means["metric"] == self.link.describe(metric).bound]

    def rows_of(self, table: pd.DataFrame) -> pd.DataFrame:
        """Those of the policies and points that are shown."""
        idle = {key: value for key, value in self.link.groups[0].point.items() if key not in self.link.keys}
        return at_point(table[table["policy"].isin(self.looks)], idle | dict(self.at))

    def values(self, key: str) -> list[Any]:
        return list(dict.fromkeys(group.point[key] for group in self.link.results.groups))

    def points(self, but: str | None = None) -> list[dict[str, Any]]:
        """Every combination of the free keys, or of all but one."""
        keys = [key for key in self.keys if key != but]
        return [dict(zip(keys, each, strict=True)) for each in itertools.product(*map(self.values, keys))]

    def text(self, name: str, default: str | None = None) -> str:
        """What the user wants a policy, metric or key called, which may hold mathematics. Or else the default."""
        return self.labels.get(name) or literal(name if default is None else default)

    def axis(self, name: str) -> tuple[float, str]:
        """The unit to divide a metric or swept key by, and the label of its axis."""
        if name in self.link.titles:
            return 1.0, self.text(name, self.link.titles[name])
        if self.link.describe(name).table == OWN:
            return 1.0, self.text(name, titled(*name_and_unit(name)))
        return self.link.unit(name)[0], self.text(name, self.link.heading(name).replace("_", " "))

    def point_text(self, point: Mapping[str, Any]) -> list[str]:
        return [
            setting_text(self.labels[key], value) if key in self.labels else literal(self.link.point_text({key: value}))
            for key, value in point.items()
        ]

    def grid(self, count: int, across: int = 3, height: float | None = None, **shared: Any) -> tuple[Figure, list[Any]]:
        """So many panels, in rows of at most `across`, each `height` inches tall. One column takes two at most."""
        if self.ax is not None:
            if count > 1:
                raise InputError(f"ax: this figure has {count} panels. Fix the other swept keys with `at`.")
            return self.ax.figure, [self.ax]
        width = WIDTHS_IN[self.width] if self.width else WIDTHS_IN[1 if count == 1 and len(self.looks) <= _FEW else 2]
        if width < WIDE:
            across = min(across, 1 if count <= 3 else 2)
        rows = math.ceil(count / across)
        columns = math.ceil(count / rows) if across <= 3 and count % across else min(count, across)
        height = height or min(max(0.72 * width / columns, 1.9), 3.0, max((TALLEST_IN - _LEGEND_IN) / rows, 1.2))
        figure, grid = new_figure(rows, columns, (width, rows * height), squeeze=False, **shared)
        for axes in grid.flat[count:]:
            axes.set_visible(False)
        for axes in grid.flat[:count]:
            axes.tick_params(labelbottom=True)
        return figure, list(grid.flat[:count])

    def legend(self, figure: Figure, entries: Mapping[str, Any] | None = None) -> None:
        if self.ax is None:
            legend(figure, entries)
        else:
            found = entries or _entries([self.ax])
            self.ax.legend(
                found.values(), found, frameon=False, fontsize=self.ax.xaxis.label.get_size(), handlelength=3
            )


def legend(figure: Figure, entries: Mapping[str, Any] | None = None) -> None:
    """Above the panels, where it hides nothing. The figure grows to hold it.

    `entries` has a handle for each label. By default they are the panels' own.
    """
    found = entries or _entries(figure.axes)
    if not found:
        return
    width, height = figure.get_size_inches()
    labels = [fitted(label, width - _HANDLE_IN, _LEGEND_POINTS) for label in found]
    columns = _legend_columns(labels, width)
    lines = max(sum(label.count("\n") + 1 for label in column) for column in columns)
    figure.set_size_inches(width, height + 0.08 + 0.145 * lines)
    figure.legend(
        list(found.values()),
        labels,
        loc="outside upper center",
        ncols=len(columns),
        frameon=False,
        fontsize=_LEGEND_POINTS,
        handlelength=3,
        columnspacing=0.9,
        handletextpad=0.5,
        labelspacing=0.3,
        borderpad=0,
    )


def _legend_columns(labels: list[str], width: float) -> list[list[str]]:
    """As few rows as fit, with the labels dealt into columns as matplotlib deals them."""
    widths = {label: _HANDLE_IN + width_in(label, _LEGEND_POINTS) for label in labels}
    for rows in range(1, len(labels)):
        columns = [each.tolist() for each in np.array_split(np.array(labels, object), math.ceil(len(labels) / rows))]
        if sum(max(widths[label] for label in column) for column in columns) <= width:
            return columns
    return [labels]


def _entries(panels: Sequence[Any]) -> dict[str, Any]:
    """A handle for each label, once, with the mark † last."""
    found = {label: handle for axes in panels for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    return dict(sorted(found.items(), key=lambda entry: entry[0].startswith("†")))


def set_title(axes: Any, lines: Sequence[str]) -> None:
    size = axes.xaxis.label.get_size()
    axes.set_title("\n".join(fitted(line, room_in(axes)[0], size) for line in lines), fontsize=size, y=1)


def set_axis_titles(axes: Any, x: str, y: str = "") -> None:
    size, (width, height) = axes.xaxis.label.get_size(), room_in(axes)
    axes.set(xlabel=fitted(x, width, size), ylabel=fitted(y, height, size))


def room_in(axes: Any) -> tuple[float, float]:
    """About how wide and tall a panel will be, once the figure is laid out."""
    place = axes.get_subplotspec()
    rows, columns = place.get_geometry()[:2] if place else (1, 1)
    width, height = axes.figure.bbox.size / axes.figure.dpi
    return max(width / columns - _MARGIN_IN, 0.8), max(height / rows - _MARGIN_IN, 0.8)


def log_axis(axis: Any, set_scale: Callable[[str], None], values: Any) -> None:
    """With plain numbers at its ticks, unless these values span many decades."""
    set_scale("log")
    positive = np.asarray(values, float)[np.asarray(values, float) > 0]
    decades = np.log10(positive.max() / positive.min()) if len(positive) else 0
    if decades < 0.6:
        axis.set_major_locator(ticker.MaxNLocator(5))
    elif decades < 2.3:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    if not len(positive) or (positive.min() >= 1e-4 and positive.max() < 1e6):
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(ticker.NullLocator())


def colour_bar(figure: Figure, shaded: Any, panels: Any, label: str, **options: Any) -> None:
    bar = figure.colorbar(shaded, ax=panels, pad=0.015, **options)
    bar.set_label(fitted(label, figure.get_figheight() - _MARGIN_IN / 2), size=POINTS)
    bar.ax.tick_params(labelsize=POINTS, width=0.6)
    bar.minorticks_off()
    bar.outline.set_linewidth(0.6)


def at_point(table: pd.DataFrame, point: Mapping[str, Any]) -> pd.DataFrame:
    for key, value in point.items():
        table = table[table[key] == value]
    return table
