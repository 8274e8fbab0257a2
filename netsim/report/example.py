"""Figures of one trial, which show why a policy wins: where users went, and when they were served."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.path import Path

from netsim.arrays import FloatArray, IntArray
from netsim.report.charts import Chart, policy_looks
from netsim.report.style import literal, new_figure
from netsim.results.tables import EXAMPLE, Tables

_LEVELS = 32  # with over 50, a colour bar is rasterised, which is slow and blurs in print
_SHADES = LinearSegmentedColormap.from_list("rate", ["#F7F7F7", "#8C8C8C"], _LEVELS)
_TIMELINE_USERS = 16
_MOST_POLICIES = 12


def example_charts(results: Tables) -> Iterator[Chart]:
    parts = [list(results.parts(table)) for table in EXAMPLE[:3]]
    if not all(parts[:2]):
        return
    grants, paths = pd.concat(parts[0]), pd.concat(parts[1]).drop(columns="policy")
    if parts[2] and len(parts[2][0]) and paths["x_m"].notna().any():
        yield _map(paths, pd.concat(parts[2]).drop(columns="policy"))
    yield _timeline(grants, paths, policy_looks(results, "downlink"))


def _map(paths: pd.DataFrame, sites: pd.DataFrame) -> Chart:
    places = pd.concat([paths, sites])[["x_m", "y_m"]]
    width, height = (places.max() - places.min()).clip(lower=1)
    figure, axes = new_figure(size=(9, float(np.clip(1.1 + 7 * height / width, 2, 6))))
    points, rate = paths[["x_m", "y_m"]].to_numpy(), paths["mean_rate_bps"].to_numpy() / 1e6
    steps = np.stack([points[:-1], points[1:]], axis=1)
    length = np.hypot(*np.diff(points, axis=0).T)
    # A user who leaves a ring road at one end and enters at the other didn't drive across the map.
    joined = (np.diff(paths["user"]) == 0) & (length < 0.4 * max(width, height))
    level, shades = _levels(rate)
    broken = np.concatenate([steps, np.full((len(steps), 1, 2), np.nan)], axis=1)
    each = [broken[joined & (level[:-1] == index)].reshape(-1, 2) for index in range(_LEVELS)]
    lines = LineCollection(each, array=shades, norm=Normalize(0, rate.max()), linewidths=2)
    lines.set_cmap(colormaps["viridis"].resampled(_LEVELS))
    axes.add_collection(lines)
    starts = paths.drop_duplicates("user")
    axes.plot(starts["x_m"], starts["y_m"], "o", ms=4, mfc="white", mec="black", mew=0.7, label="request")
    axes.plot(sites["x_m"], sites["y_m"], "^", ms=8 if len(sites) < 100 else 3, color="black", label="site")
    for site in sites.itertuples() if len(sites) <= 20 else ():
        axes.annotate(str(site.cell), (site.x_m, site.y_m), (6, -3), textcoords="offset points", size=8)
    axes.set(xlabel="x (m)", ylabel="y (m)")
    axes.set_aspect("equal", adjustable="datalim")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize=9, borderpad=0)
    figure.colorbar(lines, label="mean rate (Mbit/s)", pad=0.02, aspect=25 if height > 0.3 * width else 10)
    data = pd.concat([paths.assign(kind="path"), sites.assign(kind="site")])
    caption = f"Trial {paths['trial'].iloc[0]}: the sites, and the paths of {len(starts)} users up to their deadlines."
    return Chart("downlink-map", caption, figure, data)


def _timeline(grants: pd.DataFrame, paths: pd.DataFrame, looks: dict[str, Any]) -> Chart:
    users = paths["user"].unique()[:_TIMELINE_USERS]
    grants, paths = grants[grants["user"].isin(users)], paths[paths["user"].isin(users)]
    labels = [label for label in looks if label in set(grants["policy"])][:_MOST_POLICIES] or list(looks)[:1]
    columns = min(len(labels), 2 if len(labels) < 5 else 3)
    rows = -(-len(labels) // columns)
    figure, grid = new_figure(rows, columns, (9, 0.6 + 2.5 * rows), squeeze=False, sharex=True, sharey=True)
    start, stop, user = (paths[name].to_numpy() for name in ("start_s", "stop_s", "user"))
    boxes = np.stack([np.column_stack([start, stop, stop, start]), user[:, None] + [-0.45, -0.45, 0.45, 0.45]], axis=2)
    rate = paths["mean_rate_bps"].to_numpy() / 1e6
    level, shades = _levels(rate)
    shapes = [Path.make_compound_path_from_polys(boxes[level == index]) for index in np.unique(level)]
    for label, axes in zip(labels, grid.flat, strict=False):
        shade = PathCollection(
            shapes, array=shades[np.unique(level)], cmap=_SHADES, norm=Normalize(0, rate.max()), lw=0, antialiased=False
        )
        axes.add_collection(shade)
        own = grants[grants["policy"] == label]
        axes.plot(
            own["time_s"],
            own["user"],
            "|",
            ms=min(110 / len(users), 20),
            mew=1.5,
            color=looks[label]["color"],
            rasterized=len(own) > 5000,
        )
        served = f"served at {own['rate_bps'].mean() / 1e6:.3g} Mbit/s" if len(own) else "never served"
        axes.set_title(literal(f"{label}: {served}"), fontsize=9)
        axes.grid(False)
    for axes in grid.flat[len(labels) :]:
        axes.set_visible(False)
    for axes in grid.flat[max(len(labels) - columns, 0) : len(labels)]:
        axes.set_xlabel("time (s)")
        axes.tick_params(labelbottom=True)
    for axes in grid[:, 0]:
        axes.set(ylabel="user", ylim=(users.max() + 0.6, users.min() - 0.6), yticks=users[:: 1 + len(users) // 6])
    figure.colorbar(shade, ax=grid, label="mean rate (Mbit/s)", pad=0.02, aspect=20 * rows)
    caption = (
        f"Trial {paths['trial'].iloc[0]}: who was served when. A band is one user's mean rate from its request to "
        "its deadline, and a mark a granted slot. The higher the rate at the marks, the less time a file takes."
    )
    return Chart(
        "downlink-timeline", caption, figure, pd.concat([grants.assign(kind="grant"), paths.assign(kind="mean rate")])
    )


def _levels(rate: FloatArray) -> tuple[IntArray, FloatArray]:
    """Each rate's colour, and each colour's rate. One shape a colour is drawn much faster than one a frame."""
    size = max(rate.max(), 1e-9) / _LEVELS
    return np.minimum(rate / size, _LEVELS - 1).astype(np.int64), (np.arange(_LEVELS) + 0.5) * size
