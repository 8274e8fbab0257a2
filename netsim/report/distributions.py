"""Figures of distributions: over users, devices or trials, and of the delays of packets."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from netsim.errors import InputError
from netsim.report.charts import Canvas, at_point, log_axis, set_axis_titles, set_title
from netsim.report.style import literal
from netsim.report.titles import name_and_unit
from netsim.report.words import heading, unit_for
from netsim.results.metrics import BUILT_IN, OWN, Metric

MOST_ROWS = 200_000  # of each policy at each point, which is plenty for a distribution
_MOST_PANELS = 12
_LINE: dict[str, Any] = {"linewidth": 1.1, "markersize": 4, "markeredgewidth": 0.8}
_COLUMNS = {"missed_share": Metric("deadlines missed", share=True), "delay_s": Metric("mean delay", "s")}


def first_rows(canvas: Canvas, table: str) -> pd.DataFrame:
    """For each policy that finished: the rows of its first trials, so that a huge table is never held whole."""
    link, keys = canvas.link, [*canvas.link.keys, "policy"]
    finished = {(*(each.point[key] for key in link.keys), label) for each in link.groups for label in each.trials}
    found: dict[Any, list[pd.DataFrame]] = {}
    for part in link.results.parts(table):
        for at, own in canvas.rows_of(part).groupby(keys, sort=False):
            if at in finished and sum(map(len, found.setdefault(at, []))) < MOST_ROWS:
                found[at].append(own)
    return pd.concat([_whole_trials(pd.concat(parts)) for parts in found.values()] or [pd.DataFrame(columns=keys)])


def _whole_trials(rows: pd.DataFrame) -> pd.DataFrame:
    """The same rows however the table was cut into parts."""
    if len(rows) < MOST_ROWS:
        return rows
    earlier = rows[rows["trial"] < rows["trial"].iloc[MOST_ROWS - 1]]
    return earlier if len(earlier) else rows.iloc[:MOST_ROWS]


def distributions(
    canvas: Canvas, rows: pd.DataFrame, of: str, columns: Sequence[str], tail: bool = False
) -> tuple[Figure, pd.DataFrame]:
    """A panel for each column at each sweep point. `of` says what the rows are, and `tail` draws the complement."""
    found, points = [], _points(canvas, len(columns))
    figure, panels = canvas.grid(len(points) * len(columns), sharey=True)
    for (point, column), axes in zip(itertools.product(points, columns), panels, strict=True):
        described = canvas.link.describe(column) if of == "trials" else _describe(column)
        if described.table == OWN:
            described = Metric(*name_and_unit(column))
        size, unit = unit_for(described, rows[column].abs().median() or rows[column].abs().max())
        for label, own in at_point(rows, point).dropna(subset=column).groupby("policy", sort=False):
            values, counts = np.unique(own[column].to_numpy(float), return_counts=True)
            drawn = _steps(canvas, axes, label, values / size, np.cumsum(counts) / len(own), tail)
            found.append(
                pd.DataFrame(point | {"policy": label, "column": column, "value": drawn[0] * size, "share": drawn[1]})
            )
        _finish(canvas, axes, rows[column] / size, canvas.text(column, heading(described, unit)), of, tail)
        set_title(axes, canvas.point_text(point)) if point else None
    canvas.legend(figure)
    return figure, pd.concat(found)


def packet_delays(canvas: Canvas, tail: bool = True) -> tuple[Figure, pd.DataFrame] | None:
    """Over the packets of all trials, with a panel for each class. A dropped packet is later than any delay."""
    keys = [*canvas.link.keys, "policy", "class", "delay_s"]
    parts = [canvas.rows_of(part).groupby(keys)["packets"].sum() for part in canvas.link.results.parts("delays")]
    if not sum(map(len, parts)):
        return None
    data = pd.concat(parts).groupby(keys).sum().reset_index()
    classes = list(data["class"].unique())[:_MOST_PANELS]
    points, finite = _points(canvas, len(classes)), data.loc[np.isfinite(data["delay_s"]), "delay_s"]
    size, unit = unit_for(BUILT_IN["delay_s"], finite.median() if len(finite) else 0)
    figure, panels = canvas.grid(len(points) * len(classes), sharey=True)
    for (point, name), axes in zip(itertools.product(points, classes), panels, strict=True):
        rows = at_point(data, point | {"class": name})
        finished = [
            label
            for group in canvas.link.groups
            if (point | dict(canvas.at)).items() <= group.point.items()
            for label in group.trials
        ]
        delays = rows.loc[np.isfinite(rows["delay_s"]), "delay_s"] / size
        for label in (each for each in canvas.looks if each in finished and each in set(rows["policy"])):
            own = rows[rows["policy"] == label]
            came = np.isfinite(own["delay_s"].to_numpy())
            shares = (own["packets"].cumsum() / own["packets"].sum()).to_numpy()[came]
            # Each line runs on to the longest delay of any policy, at the share that it dropped.
            values = np.append(own["delay_s"][came] / size, delays.max() if len(delays) else 0)
            _steps(canvas, axes, label, values, np.append(shares, shares[-1] if len(shares) else 0), tail)
        _finish(
            canvas,
            axes,
            delays if len(delays) else finite / size,
            canvas.text("delay_s", f"delay ({unit})"),
            "packets",
            tail,
        )
        set_title(axes, [*[literal(name)] * bool(name), *canvas.point_text(point)])
    canvas.legend(figure)
    return figure, data


def _points(canvas: Canvas, each: int) -> list[dict[str, Any]]:
    points = canvas.points()
    if len(points) > 1 and len(points) * each > _MOST_PANELS:
        raise InputError(f"this would be {len(points) * each} panels. Choose a value of {canvas.keys[0]} with `at`.")
    return points


def _steps(canvas: Canvas, axes: Any, label: str, values: Any, shares: Any, tail: bool) -> tuple[Any, Any]:
    """`shares` are of the rows with at most each value. Many steps are thinned, but not in the tails."""
    if len(values) > 400:
        rare = np.geomspace(1e-6, 0.02, 50)
        wanted = np.concatenate([rare, np.linspace(0, 1, 301), 1 - rare])
        kept = np.unique(shares.searchsorted(wanted).clip(max=len(values) - 1))
        values, shares = values[kept], shares[kept]
    heights = 100 * np.append(0, shares)
    heights = np.maximum(100 - heights, 0) if tail else heights
    # Markers are spread along the line, and start at another place on each.
    every = 0.22 * (0.2 + list(canvas.looks).index(label) * 0.382 % 1), 0.22
    style = _LINE | canvas.looks[label] | {"drawstyle": "steps-post", "markevery": every}
    axes.plot(
        np.append(values[0], values),
        np.where(tail & (heights < 1e-10), np.nan, heights) if _log_y(canvas, tail) else heights,
        label=canvas.text(label),
        **style,
    )
    return values, shares


def _log_y(canvas: Canvas, tail: bool) -> bool:
    return tail if canvas.logy is None else canvas.logy


def _finish(canvas: Canvas, axes: Any, values: pd.Series, label: str, of: str, tail: bool) -> None:
    first = canvas.ax is not None or axes.get_subplotspec().is_first_col()
    set_axis_titles(axes, label, f"{of} {'above this' if tail else 'at or below this'} (%)" if first else "")
    low, high = values.quantile([0.02, 0.98]) if len(values) else (0, 0)
    if canvas.logx or (canvas.logx is None and values.min() > 0 and high > 200 * low):
        log_axis(axes.xaxis, axes.set_xscale, values)
    if _log_y(canvas, tail):
        drawn = [
            line.get_ydata() for each in (axes, *axes.get_shared_y_axes().get_siblings(axes)) for line in each.lines
        ]
        log_axis(axes.yaxis, axes.set_yscale, np.concatenate([[100], *drawn]))


def _describe(column: str) -> Metric:
    return _COLUMNS.get(column) or BUILT_IN.get(column) or Metric(*name_and_unit(column))
