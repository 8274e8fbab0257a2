"""Figures of the means: by policy, against a swept key, and against each other."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from netsim.errors import InputError, suggest
from netsim.report.charts import Chart, at_point, axis_for, legend, point_text, policy_looks
from netsim.report.scoreboard import value_text
from netsim.report.style import literal, new_figure
from netsim.results.metrics import BOUND_OF, BUILT_IN, MAIN, SOLVER_NOISE, describe
from netsim.results.tables import Tables

_PANELS = {
    "downlink": ("transmission_time_s", "missed"),
    "uplink": ("classification_error", "objective", "measured_error"),
}
_BOUND_LOOK: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1}
_MOST_ROWS = 6
_MOST_OTHER_FIGURES = 6


def score_charts(results: Tables, link: str) -> Iterator[Chart]:
    means = _means(results, link)
    held = list(means["metric"].unique())
    others = [name for name in held if name not in BUILT_IN]
    panels = [name for name in _PANELS[link] if name in held] or ["sum_rate_bps"] * ("sum_rate_bps" in held)
    sets = [panels, *(others[i : i + 3] for i in range(0, len(others), 3))]
    for index, metrics in enumerate(filter(None, sets[: 1 + _MOST_OTHER_FIGURES])):
        figure, caption = _scores(results, link, metrics, None)
        shown = [*metrics, *(BOUND_OF[name] for name in metrics if name in BOUND_OF)]
        name = f"{link}-scores" + (f"-{index + 1}" if index else "")
        yield Chart(name, caption, figure, means[means["metric"].isin(shown)])
    if link == "downlink" and means.loc[means["metric"] == "missed", "mean"].any():
        caption = "Time against missed deadlines, with 95% intervals. Lines join each policy's sweep points."
        pair = ("missed", MAIN[link])
        yield Chart("downlink-trade-off", caption, _trade_off(results, link, *pair), means[means["metric"].isin(pair)])


def plot(results: Tables, x: str | None, y: str | None) -> Figure:
    summary, links = results.summary.dropna(subset="mean"), results.about.links
    main, metrics = MAIN[min(links.values())], set(summary["metric"])
    y = y or ("sum_rate_bps" if main not in metrics and "sum_rate_bps" in metrics else main)
    if y not in metrics:
        raise InputError(f"y: these results have no metric {y!r}. {suggest(y, metrics)}")
    link = links[summary.loc[summary["metric"] == y, "policy"].iloc[0]]
    if x is None or x in results.about.swept:
        return _scores(results, link, [y], x)[0]
    if x not in (metrics := set(_means(results, link)["metric"])):
        raise InputError(
            f"x: {x!r} is neither swept nor a metric of the {link}. {suggest(x, [*metrics, *results.about.swept])}"
        )
    return _trade_off(results, link, x, y)


def _means(results: Tables, link: str) -> pd.DataFrame:
    summary = results.summary
    return summary[summary["policy"].isin(policy_looks(results, link))].dropna(subset="mean")


def _live_keys(results: Tables, means: pd.DataFrame) -> list[str]:
    """The swept keys that change some mean, longest first. One of the other link's doesn't."""
    swept = results.about.swept

    def matters(key: str) -> bool:
        rest = [*(each for each in swept if each != key), "policy", "metric"]
        return bool((means.groupby(rest)["mean"].nunique() > 1).any())

    return sorted(filter(matters, swept), key=lambda key: -means[key].nunique())


def _scores(results: Tables, link: str, metrics: Sequence[str], x: str | None) -> tuple[Figure, str]:
    """A column for each metric, and a row for each combination of the swept keys that aren't on the x axis."""
    means = _means(results, link)
    live = _live_keys(results, means)
    x = x or next(iter(live), None)
    means = at_point(means, {key: means[key].iloc[0] for key in results.about.swept if key not in (*live, x)})
    rest = [key for key in live if key != x]
    points = [dict(zip(rest, each, strict=True)) for each in itertools.product(*(means[key].unique() for key in rest))]
    looks, rows = policy_looks(results, link), min(len(points), _MOST_ROWS)
    size = (3.6 * len(metrics) + 1.8, 3.2 * rows if x else 1.1 + 0.3 * len(looks))
    figure, grid = new_figure(rows, len(metrics), size, squeeze=False, sharey="col" if x else True)
    for point, row in zip(points, grid, strict=False):
        for metric, axes in zip(metrics, row, strict=True):
            own = at_point(means, point)
            unit, label = axis_for(metric, means.loc[means["metric"] == metric, "mean"])
            if x:
                _lines(axes, own, x, metric, unit, looks)
                axes.set(xlabel=literal(x), ylabel=label)
            else:
                _dots(axes, own, metric, unit, looks)
                axes.set_xlabel(label)
            if point:
                axes.set_title(literal(point_text(point).replace(", ", "\n", len(point) - 1)), fontsize=9)
    if x:
        legend(figure)
    caption = f"Means with 95% {'bands' if x else 'intervals'}. A dashed line is a bound."
    return figure, caption + (
        f" The first {rows} of {len(points)} combinations are drawn." if rows < len(points) else ""
    )


def _dots(axes: Any, means: pd.DataFrame, metric: str, unit: float, looks: dict[str, Any]) -> None:
    for row in means[means["metric"] == metric].itertuples():
        place, look = list(looks).index(row.policy), looks[row.policy]
        axes.plot([row.ci_low / unit, row.ci_high / unit], [place, place], color=look["color"])
        axes.plot(row.mean / unit, place, clip_on=False, **look)
    if not np.isnan(bound := _bound(means, metric)):
        axes.axvline(bound / unit, **_BOUND_LOOK)
        title = describe(BOUND_OF[metric]).title
        axes.text(bound / unit, 1.02, title, transform=axes.get_xaxis_transform(), ha="center", size=8)
    axes.set_yticks(range(len(looks)), [literal(label) for label in looks])
    axes.set_ylim(len(looks) - 0.5, -0.5)
    if describe(metric).share and axes.get_xlim()[0] < 0:
        axes.set_xlim(left=0)


def _lines(axes: Any, means: pd.DataFrame, x: str, metric: str, unit: float, looks: dict[str, Any]) -> None:
    values = means[x].unique()
    if means[x].dtype.kind not in "if":
        axes.set_xticks(range(len(values)), [literal(value_text(each)[-24:]) for each in values], size=8)
        if sum(len(str(each)) for each in values) > 36:
            axes.tick_params("x", rotation=25)
        means = means.assign(**{x: pd.factorize(means[x])[0]})
    elif values.min() > 0 and values.max() >= 50 * values.min() and np.median(values) < values.max() / 5:
        axes.set_xscale("log")
    elif means[x].dtype.kind == "i":
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    means = means.sort_values(x, kind="stable")
    for label, look in looks.items():
        own = means[(means["policy"] == label) & (means["metric"] == metric)]
        if len(own):
            # A point at which the policy failed is a gap in its line.
            own = own.set_index(x).reindex(means[x].unique())
            axes.fill_between(
                own.index, own["ci_low"] / unit, own["ci_high"] / unit, color=look["color"], alpha=0.18, lw=0
            )
            axes.plot(own.index, own["mean"] / unit, label=literal(label), markersize=4, **look)
    bounds = pd.Series({at: _bound(own, metric) for at, own in means.groupby(x)})
    if bounds.notna().any():
        axes.plot(bounds / unit, label=describe(BOUND_OF[metric]).title, **_BOUND_LOOK)


def _bound(means: pd.DataFrame, metric: str) -> float:
    """The lowest of the policies' bounds at one point. NaN if there is none, or a plan undercuts it by cheating."""
    bound, lowest = (means.loc[means["metric"] == name, "mean"].min() for name in (BOUND_OF.get(metric), metric))
    return float(bound) if bound * (1 - SOLVER_NOISE) <= lowest else np.nan


def _trade_off(results: Tables, link: str, x: str, y: str) -> Figure:
    means, swept = _means(results, link), results.about.swept
    live = _live_keys(results, means)
    along = next((key for key in live if key.startswith("policies.")), next(iter(live), None))
    both = means[means["metric"] == x].merge(means[means["metric"] == y], on=[*swept, "policy"], suffixes=("_x", "_y"))
    (x_unit, x_label), (y_unit, y_label) = axis_for(x, both["mean_x"]), axis_for(y, both["mean_y"])
    figure, axes = new_figure(size=(7.2, 4))
    for label, look in policy_looks(results, link).items():
        own, rest = both[both["policy"] == label], [key for key in swept if key != along]
        lines = [line for _, line in own.groupby(rest, sort=False)] if rest else [own]
        for left, line in enumerate(reversed(lines)):
            line = line.drop_duplicates(["mean_x", "mean_y"])
            at_x, at_y = line["mean_x"] / x_unit, line["mean_y"] / y_unit
            axes.hlines(at_y, line["ci_low_x"] / x_unit, line["ci_high_x"] / x_unit, color=look["color"], lw=0.8)
            axes.vlines(at_x, line["ci_low_y"] / y_unit, line["ci_high_y"] / y_unit, color=look["color"], lw=0.8)
            axes.plot(at_x, at_y, label=literal(label), markersize=5, **look)
            for at in (0, -1) if along and len(line) > 1 and not left else ():
                text = literal(value_text(line[along].iloc[at])[-24:])
                axes.annotate(text, (at_x.iloc[at], at_y.iloc[at]), (4, 4), textcoords="offset points", size=8)
    axes.set(xlabel=x_label, ylabel=y_label)
    if along:
        axes.set_title(literal(f"traced by {along}"), fontsize=9)
    legend(figure)
    return figure
