"""What figures have in common: whom they show and by what names, their size, and their legend."""

import itertools
import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.figure import Figure

from netsim.errors import InputError
from netsim.report.link import Link
from netsim.report.style import POINTS, WIDE, WIDTHS_IN, literal, looks, new_figure
from netsim.report.words import setting_text

_LETTER_IN = 0.046  # the mean width of a legend's letter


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
        return self.link.unit(name)[0], self.text(name, self.link.heading(name))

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
        width = WIDTHS_IN[self.width] if self.width else WIDE if count > 1 else 5.2
        across = min(across, 1 if width < WIDE else across)
        rows = math.ceil(count / across)
        columns = math.ceil(count / rows) if across <= 3 and count % across else min(count, across)
        height = height or min(max(0.68 * width / columns, 1.8), 3.0)
        figure, grid = new_figure(rows, columns, (width, rows * height), squeeze=False, **shared)
        for axes in grid.flat[count:]:
            axes.set_visible(False)
        for axes in grid.flat[:count]:
            axes.tick_params(labelbottom=True)
        return figure, list(grid.flat[:count])

    def legend(self, figure: Figure) -> None:
        if self.ax is None:
            legend(figure)
        else:
            found = _entries([self.ax])
            self.ax.legend(
                found.values(), found, frameon=False, fontsize=self.ax.xaxis.label.get_size(), handlelength=3
            )


def legend(figure: Figure) -> None:
    """Above the panels, where it hides nothing. The figure grows to hold it."""
    found = _entries(figure.axes)
    if not found:
        return
    width, height = figure.get_size_inches()
    entries = [0.47 + _LETTER_IN * len(label) for label in found]
    fits = (n for n in range(1, len(found)) if sum(max(entries[i : i + n]) for i in range(0, len(found), n)) < width)
    rows = next(fits, len(found))
    figure.set_size_inches(width, height + 0.08 + 0.145 * rows)
    figure.legend(
        list(found.values()),
        list(found),
        loc="outside upper center",
        ncols=math.ceil(len(found) / rows),
        frameon=False,
        fontsize=POINTS - 1,
        handlelength=3,
        columnspacing=0.9,
        handletextpad=0.5,
        labelspacing=0.3,
        borderpad=0,
    )


def _entries(panels: Sequence[Any]) -> dict[str, Any]:
    """A handle for each label, once, with the mark † last."""
    found = {label: handle for axes in panels for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    return dict(sorted(found.items(), key=lambda entry: entry[0].startswith("†")))


def set_title(axes: Any, lines: Sequence[str]) -> None:
    axes.set_title("\n".join(lines), fontsize=axes.xaxis.label.get_size(), y=1)


def wrapped(text: str, letters: int = 30) -> str:
    """For an axis that is shorter than its label. Mathematics is left whole."""
    return text if "$" in text else textwrap.fill(text, letters, break_long_words=False)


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
    bar.set_label(label, size=POINTS)
    bar.ax.tick_params(labelsize=POINTS, width=0.6)
    bar.outline.set_linewidth(0.6)


def at_point(table: pd.DataFrame, point: Mapping[str, Any]) -> pd.DataFrame:
    for key, value in point.items():
        table = table[table[key] == value]
    return table
