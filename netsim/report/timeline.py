"""One trial over time: who was served when, and how full the video buffers were."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colors, ticker
from matplotlib.figure import Figure

from netsim.arrays import FloatArray
from netsim.report.charts import Canvas, colour_bar, legend, set_title
from netsim.report.shares import granted_share
from netsim.report.style import POINTS, WIDE, new_figure

SHADES = colors.LinearSegmentedColormap.from_list("granted", ["#FFFFFF", "#9ECAE1", "#3F8CC4"], 32)
OFF: dict[str, Any] = {"color": "#555555", "linewidth": 0, "label": "off"}
_ALARM = "#B2182B"
MISSED: dict[str, Any] = {
    "marker": "x",
    "ls": "",
    "color": _ALARM,
    "ms": 5,
    "mew": 1.3,
    "clip_on": False,
    "label": "missed",
}


def draw_timeline(
    axes: Any,
    users: Sequence[int],
    tables: dict[str, pd.DataFrame],
    edges: FloatArray,
    slot_s: float,
    top: float,
    numbered: bool = False,
) -> Any:
    """A row for each user, from one policy's `grants`, `users` and `segments`, and the `paths`. Returns the shading.

    `top` is the share of slots that gets the darkest shade, and `numbered` writes each serving cell's number.
    """
    share, place = granted_share(tables["grants"], "user", users, edges), pd.Index(users)
    extent = edges[0] * slot_s, edges[-1] * slot_s, len(users) - 0.5, -0.5
    norm = colors.PowerNorm(0.5, 0, 100 * top)
    shaded = axes.imshow(100 * share, SHADES, norm, aspect="auto", interpolation="none", extent=extent)
    paths = tables["paths"][tables["paths"]["user"].isin(users)]
    row, (start, stop, rate) = (
        place.get_indexer(paths["user"]),
        paths[["start_s", "stop_s", "mean_rate_bps"]].to_numpy().T,
    )
    peak = paths.groupby("user")["mean_rate_bps"].transform("max").clip(lower=1).to_numpy()
    first, height = np.diff(row, prepend=-1) != 0, row + 0.42 - 0.84 * rate / peak
    line = np.column_stack([start, height, stop, height]).reshape(-1, 2)
    axes.plot(*np.insert(line, 2 * np.flatnonzero(first), np.nan, axis=0).T, color="black", lw=0.5, label="mean rate")
    axes.hlines(np.arange(len(users) - 1) + 0.5, *extent[:2], "#D8D8D8", lw=0.4)
    cell = paths["cell"].to_numpy()
    entered = first | (np.diff(cell, prepend=-1) != 0)
    if (moved := entered & ~first).any():
        axes.vlines(
            start[moved],
            row[moved] - 0.5,
            row[moved] + 0.5,
            "black",
            ":",
            lw=0.8,
            label="new cell" + ", by number" * numbered,
        )
    written = -1, -np.inf
    for at in np.flatnonzero(entered) if numbered else ():
        if row[at] != written[0] or start[at] > written[1]:
            axes.annotate(cell[at], (start[at], row[at] - 0.45), (1.5, 0), textcoords="offset points", size=7, va="top")
            written = row[at], start[at] + 0.013 * (extent[1] - extent[0]) * len(str(cell[at]))
    _mark_harm(axes, place, tables)
    axes.set_yticks(range(len(users)), [str(user) for user in users])
    axes.tick_params("y", length=0, labelsize=POINTS - 1)
    axes.set(xlim=extent[:2], ylim=extent[2:])
    axes.grid(False)
    return shaded


def shade_off(axes: Any, off: FloatArray, extent: Sequence[float]) -> None:
    """Over an image of [cell, time]: where cells are off for most of the time."""
    if (off > 0.5).any():
        shade = colors.ListedColormap([OFF["color"]])
        axes.imshow(np.ma.masked_where(~(off > 0.5), off), shade, aspect="auto", interpolation="none", extent=extent)
        axes.fill_between([], [], **OFF)


def _mark_harm(axes: Any, place: pd.Index, tables: dict[str, pd.DataFrame]) -> None:
    users = tables["users"][tables["users"]["user"].isin(place)]
    if len(late := users[users["missed"].astype(bool)]):
        at_s = late["deadline_s"].clip(upper=axes.images[0].get_extent()[1])
        axes.plot(at_s, place.get_indexer(late["user"]), **MISSED)
    if len(found := stalls(tables.get("segments"), users)):
        at = place.get_indexer(found["user"]) + 0.36
        axes.hlines(at, found["start_s"], found["stop_s"], _ALARM, lw=2.2, label="stalled")


def stalls(segments: pd.DataFrame | None, users: pd.DataFrame) -> pd.DataFrame:
    """When each of these users stalled. What its segments don't account for is a stall that lasts until it leaves."""
    if segments is None or "stall_s" not in users:
        return pd.DataFrame(columns=["user", "start_s", "stop_s"])
    late = segments[segments["user"].isin(users["user"]) & (segments["segment"] > 0)]
    late = late[late["arrived_s"] > late["due_s"] + 1e-9]
    found = pd.DataFrame({"user": late["user"], "start_s": late["due_s"], "stop_s": late["arrived_s"]})
    counted_s = (found["stop_s"] - found["start_s"]).groupby(found["user"]).sum()
    rest_s = users["stall_s"] - users["user"].map(counted_s).fillna(0)
    last = pd.DataFrame({"user": users["user"], "start_s": users["deadline_s"] - rest_s, "stop_s": users["deadline_s"]})
    return pd.concat([found, last[rest_s > 1e-6]])


def share_bar(figure: Figure, shaded: Any, panels: Any, **options: Any) -> None:
    top = shaded.norm.vmax
    steps = [0, *(each for each in (0.1, 0.5, 2, 5, 10, 25, 50, 75, 100) if shaded.norm(each) > 0.12 and each <= top)]
    colour_bar(
        figure, shaded, panels, "slots granted (%)", ticks=steps, format=ticker.StrMethodFormatter("{x:g}"), **options
    )


def buffer_s(segments: pd.DataFrame, start_s: float, stop_s: float) -> tuple[FloatArray, FloatArray]:
    """The corners of one user's buffer over time: it rises as each segment arrives, and drains as they play."""
    arrived, played = segments["arrived_s"].to_numpy(), (segments["play_s"] + segments["length_s"]).to_numpy()
    before, until = np.append(start_s, played), np.append(arrived, stop_s)
    since = np.append(start_s, arrived)
    time_s = np.column_stack([since, np.clip(before, since, until), until])
    return time_s.ravel(), np.maximum(before[:, None] - time_s, 0).ravel()


def buffers(
    canvas: Canvas, users: Sequence[int], paths: pd.DataFrame, segments: pd.DataFrame
) -> tuple[Figure, pd.DataFrame]:
    """A column for each user: its mean rate, and under it each policy's buffer."""
    labels, found = list(canvas.looks), []
    size = WIDE, 0.9 + 0.72 * (1 + len(labels))
    figure, grid = new_figure(1 + len(labels), len(users), size, squeeze=False, sharex="col")
    for user, (rates, *panels) in zip(users, grid.T, strict=True):
        path = paths[paths["user"] == user]
        edges_s = np.append(path["start_s"], path["stop_s"].iloc[-1])
        rates.stairs(path["mean_rate_bps"] / 1e6, edges_s, fill=True, color="#BBBBBB")
        rates.set(xmargin=0, ylim=(0, 1.05 * paths.loc[paths["user"].isin(users), "mean_rate_bps"].max() / 1e6 or 1))
        set_title(rates, [f"user {user}"])
        for label, axes in zip(labels, panels, strict=True):
            own = segments[(segments["policy"] == label) & (segments["user"] == user)]
            time_s, held_s = buffer_s(own[own["arrived_s"] <= edges_s[-1]], edges_s[0], edges_s[-1])
            axes.plot(time_s, held_s, color=canvas.looks[label]["color"], lw=0.7)
            empty = (held_s[:-1] == 0) & (held_s[1:] == 0) & (np.diff(time_s) > 1e-9) & (np.arange(len(held_s) - 1) > 2)
            if empty.any():
                axes.hlines(
                    0 * time_s[1:][empty],
                    time_s[:-1][empty],
                    time_s[1:][empty],
                    _ALARM,
                    lw=4,
                    label="buffer empty",
                    capstyle="projecting",
                )
            found.append(pd.DataFrame({"policy": label, "user": user, "time_s": time_s, "buffer_s": held_s}))
        panels[-1].set_xlabel("time (s)")
    data = pd.concat(found).drop_duplicates()
    grid[0, 0].set_ylabel("mean rate\n(Mbit/s)")
    for label, panels in zip(labels, grid[1:], strict=True):
        panels[0].set_ylabel("buffer (s)")
        panels[0].set_title(canvas.text(label), fontsize=POINTS, loc="left", y=1, pad=2)
        for axes in panels:
            axes.set_ylim(0, 1.05 * data["buffer_s"].max() or 1)
    for axes in grid.flat:
        axes.locator_params("y", nbins=3)
        axes.tick_params(labelleft=axes.get_subplotspec().is_first_col())
    legend(figure)
    return figure, data
