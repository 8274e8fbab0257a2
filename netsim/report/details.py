"""Figures of one sweep point: users' distributions, what each task got, and decision times."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from netsim.report.charts import Chart, at_point, axis_for, legend, policy_looks
from netsim.report.style import literal, new_figure
from netsim.results.tables import Tables

_MOST_ROWS = 200_000  # of each policy, which is plenty for a distribution
_MOST_TASKS = 12


def user_chart(results: Tables, point: dict[str, Any]) -> Iterator[Chart]:
    metrics, share = ("transmission_time_s", "completion_time_s"), np.linspace(0, 1, 201)
    if not (users := _first_rows(results, "users", point)):
        return
    data = pd.concat(
        pd.DataFrame(
            {"policy": label, "share_of_users": share, **{name: np.quantile(own[name], share) for name in metrics}}
        )
        for label, own in users.items()
    )
    figure, panels = new_figure(1, 2, (9, 3.2), sharey=True)
    looks = policy_looks(results, "downlink")
    for metric, axes in zip(metrics, panels, strict=True):
        unit, label = axis_for(metric, data[metric])
        for policy, own in data.groupby("policy", sort=False):
            axes.plot(
                own[metric] / unit, 100 * share, label=literal(policy), markevery=25, markersize=4, **looks[policy]
            )
        axes.set_xlabel(label)
    panels[0].set_ylabel("users with at most this (%)")
    legend(figure)
    yield Chart("downlink-users", "The distribution over users.", figure, data)


def task_chart(results: Tables, point: dict[str, Any]) -> Iterator[Chart]:
    if not (devices := _first_rows(results, "devices", point)):
        return
    if not any(own["samples"].any() or (own["task"] != "pairs").any() for own in devices.values()):
        return
    sums = pd.concat(devices.values()).groupby(["policy", "task", "trial"], sort=False)[["power_mw", "samples"]].sum()
    data = sums.groupby(["policy", "task"], sort=False).mean().reset_index()
    tasks, looks = list(data["task"].unique()), policy_looks(results, "uplink")
    shown, width = tasks[:_MOST_TASKS], 0.8 / len(devices)
    figure, panels = new_figure(1, 2, (9, 3.2))
    for axes, column, label in zip(panels, ("power_mw", "samples"), ("power (mW)", "samples uploaded"), strict=True):
        for index, (policy, own) in enumerate(data[data["task"].isin(shown)].groupby("policy", sort=False)):
            places = np.arange(len(shown)) - 0.4 + (index + 0.5) * width
            axes.bar(places, own[column], 0.9 * width, color=looks[policy]["color"], label=literal(policy))
        axes.set_xticks(range(len(shown)), [literal(task) for task in shown], rotation=45 * (len(shown) > 4))
        axes.set(xlabel="task", ylabel=label)
    legend(figure)
    more = f" The first {len(shown)} of {len(tasks)} tasks are drawn." if len(shown) < len(tasks) else ""
    yield Chart("uplink-tasks", f"Mean power and samples, over all of each task's devices.{more}", figure, data)


def time_chart(results: Tables, point: dict[str, Any]) -> Iterator[Chart]:
    times = (
        at_point(results.trials, point)
        .dropna(subset="decision_time_s")
        .groupby("policy", sort=False)["decision_time_s"]
    )
    data = pd.DataFrame({"median_s": times.median(), "p10_s": times.quantile(0.1), "p90_s": times.quantile(0.9)})
    if not data["median_s"].any():
        return
    looks = policy_looks(results, "downlink") | policy_looks(results, "uplink")
    figure, axes = new_figure(size=(7.2, 0.9 + 0.28 * len(data)))
    for place, (label, (median, low, high)) in enumerate((1000 * data).iterrows()):
        axes.barh(place, median, 0.6, color=looks[label]["color"])
        axes.plot([low, high], [place, place], color="black", lw=0.8)
        axes.annotate(f"{median:.3g}", (high, place), (4, 0), textcoords="offset points", va="center", size=8)
    axes.set_yticks(range(len(data)), [literal(label) for label in data.index])
    axes.set(xlabel="decision time in a trial (ms)", ylim=(len(data) - 0.5, -0.5), xmargin=0.1)
    caption = "Median wall-clock time, with the 10th to 90th percentiles. A scheduler's includes the whole slot loop."
    yield Chart("decision-time", caption, figure, data.reset_index())


def _first_rows(results: Tables, table: str, point: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """For each policy that finished: the rows of its first trials, so that a huge table is never held whole."""
    finished = {label for group in results.groups if group.point == point for label in group.trials}
    found: dict[str, list[pd.DataFrame]] = {}
    for part in results.parts(table):
        for label, own in at_point(part, point).groupby("policy", sort=False):
            if label in finished and sum(map(len, found.setdefault(label, []))) < _MOST_ROWS:
                found[label].append(own)
    joined = {label: pd.concat(parts) for label, parts in found.items()}
    return {label: _whole_trials(own) for label, own in joined.items()}


def _whole_trials(rows: pd.DataFrame) -> pd.DataFrame:
    """The same rows however the table was cut into parts."""
    if len(rows) < _MOST_ROWS:
        return rows
    earlier = rows[rows["trial"] < rows["trial"].iloc[_MOST_ROWS - 1]]
    return earlier if len(earlier) else rows.iloc[:_MOST_ROWS]
