"""Figures of one sweep point: the distributions over users and packets, what each task got, and decision times."""

import numpy as np
import pandas as pd

from netsim.report import distributions
from netsim.report.charts import Canvas, Chart, at_point, legend
from netsim.report.link import Link
from netsim.report.style import HATCHES, POINTS, WIDE, literal, looks, new_figure

_MOST_TASKS = 12
_OF_USERS = ("transmission_time_s", "completion_time_s", "delay_s", "throughput_bps")


def user_chart(canvas: Canvas) -> Chart | None:
    """Of what is ranked, where users have it, and then of the first that they have of the usual."""
    users, link = distributions.first_rows(canvas, "users"), canvas.link
    own = link.results.about.own_metrics.get(link.name, ())
    deciding = [name.replace("missed", "missed_share") for name in link.deciding if name not in own]
    held = [name for name in dict.fromkeys([*deciding, *_OF_USERS]) if name in users and users[name].nunique() > 1]
    if not (columns := held[: min(max(len(set(deciding) & set(held)), 2), 3)]):
        return None
    return Chart(
        "downlink-users", "The distribution over users.", *distributions.distributions(canvas, users, "users", columns)
    )


def delay_chart(canvas: Canvas) -> Chart | None:
    drawn = distributions.packet_delays(canvas)
    caption = (
        "The share of all trials' packets that took longer than each delay. A dropped packet counts as later than any, "
        "so a line levels off at the share that its policy dropped."
    )
    return Chart("downlink-delays", caption, *drawn) if drawn else None


def task_chart(canvas: Canvas) -> Chart | None:
    devices = distributions.first_rows(canvas, "devices")
    if not len(devices) or not (devices["samples"].any() or (devices["task"] != "pairs").any()):
        return None
    sums = devices.groupby(["policy", "task", "trial"], sort=False)[["power_mw", "samples"]].sum()
    data = sums.groupby(["policy", "task"], sort=False).mean().reset_index()
    tasks, styles = list(data["task"].unique()), canvas.looks
    shown, width = tasks[:_MOST_TASKS], 0.8 / data["policy"].nunique()
    figure, panels = canvas.grid(2, height=2.1)
    for axes, column, label in zip(panels, ("power_mw", "samples"), ("power (mW)", "samples uploaded"), strict=True):
        for index, (policy, own) in enumerate(data[data["task"].isin(shown)].groupby("policy", sort=False)):
            places, hatch = np.arange(len(shown)) - 0.4 + (index + 0.5) * width, HATCHES[index % len(HATCHES)]
            style = {"color": styles[policy]["color"], "hatch": hatch, "edgecolor": "white", "lw": 0}
            axes.bar(places, own[column], 0.9 * width, label=literal(policy), **style)
        axes.set_xticks(range(len(shown)), [literal(task) for task in shown], rotation=45 * (len(shown) > 4))
        axes.set(xlabel="task", ylabel=label)
    legend(figure)
    more = f" The first {len(shown)} of {len(tasks)} tasks are drawn." if len(shown) < len(tasks) else ""
    return Chart("uplink-tasks", f"Mean power and samples, over all of each task's devices.{more}", figure, data)


def time_chart(links: list[Link]) -> Chart | None:
    results = links[0].results
    point = results.groups[-1].point
    times = (
        at_point(results.trials, point)
        .dropna(subset="decision_time_s")
        .groupby("policy", sort=False)["decision_time_s"]
    )
    data = pd.DataFrame({"median_s": times.median(), "p10_s": times.quantile(0.1), "p90_s": times.quantile(0.9)})
    if not data["median_s"].any():
        return None
    colours = {label: look["color"] for link in links for label, look in looks(link.labels).items()}
    figure, axes = new_figure(size=(0.75 * WIDE, 0.6 + 0.19 * len(data)))
    places, (median, low, high) = np.arange(len(data)), 1000 * data.to_numpy().T
    axes.barh(places, median, 0.6, color=[colours[label] for label in data.index])
    axes.hlines(places, low, high, "black", lw=0.8)
    for place in places:
        axes.annotate(
            f"{median[place]:.3g}", (high[place], place), (4, 0), textcoords="offset points", va="center", size=POINTS
        )
    axes.set_yticks(places, [literal(label) for label in data.index])
    axes.set(xlabel="decision time in a trial (ms)", ylim=(len(data) - 0.5, -0.5), xmargin=0.1)
    caption = "Median wall-clock time, with the 10th to 90th percentiles. A scheduler's includes the whole slot loop."
    return Chart("decision-time", caption + " At the last sweep point." * bool(point), figure, data.reset_index())
