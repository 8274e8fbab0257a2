"""Figures of one trial, which show why a policy wins: where users went, and when they were served."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize

from netsim.arrays import FloatArray, IntArray
from netsim.report import timeline
from netsim.report.charts import Canvas, Chart, at_point, colour_bar, legend, set_title
from netsim.report.shares import granted_share, slot_edges
from netsim.report.style import POINTS, WIDE, new_figure
from netsim.results.tables import TIMELINE_USERS

_LEVELS = 32  # with over 50, a colour bar is rasterised, which is slow and blurs in print
_BUFFER_USERS = 3
_MOST_POLICIES = 12
_LONG_LABEL = 20


def example_table(canvas: Canvas, name: str) -> pd.DataFrame:
    return pd.concat(list(canvas.link.results.parts(f"example_{name}")) or [pd.DataFrame(columns=["policy", "user"])])


def _paths(paths: pd.DataFrame, label: str | None = None) -> pd.DataFrame:
    """A policy with a controller has its own, and all others share the first."""
    own = paths[paths["policy"] == label]
    return (own if len(own) else paths[paths["policy"].isin(paths["policy"][:1])]).drop(columns="policy")


def _users(canvas: Canvas, trial: int) -> pd.DataFrame:
    """The example trial's rows of the users table."""
    point = canvas.link.results.groups[-1].point | {"trial": trial}
    return pd.concat([at_point(part, point) for part in canvas.link.results.parts("users")])


def map_chart(canvas: Canvas) -> Chart | None:
    paths, sites = _paths(example_table(canvas, "paths")), example_table(canvas, "sites").drop(columns="policy")
    if not (len(paths) and len(sites) and paths["x_m"].notna().any()):
        return None
    places = pd.concat([paths, sites])[["x_m", "y_m"]]
    width, height = (places.max() - places.min()).clip(lower=1)
    figure, axes = new_figure(size=(WIDE, float(np.clip(0.8 + 5.8 * height / width, 1.6, 5))))
    points, rate = paths[["x_m", "y_m"]].to_numpy(), paths["mean_rate_bps"].to_numpy() / 1e6
    steps = np.stack([points[:-1], points[1:]], axis=1)
    length = np.hypot(*np.diff(points, axis=0).T)
    longest_m = max(20 * np.median(length), 100) if len(length) else 0
    # A user who leaves the network at one end and enters at the other didn't drive across the map.
    joined = (np.diff(paths["user"]) == 0) & (length < min(0.4 * max(width, height), longest_m))
    level, shades = _levels(rate)
    broken = np.concatenate([steps, np.full((len(steps), 1, 2), np.nan)], axis=1)
    each = [broken[joined & (level[:-1] == index)].reshape(-1, 2) for index in range(_LEVELS)]
    lines = LineCollection(each, array=shades, norm=Normalize(0, rate.max()), linewidths=1.6)
    lines.set_cmap(colormaps["viridis"].resampled(_LEVELS))
    axes.add_collection(lines)
    starts = paths.drop_duplicates("user")
    axes.plot(starts["x_m"], starts["y_m"], "o", ms=3.5, mfc="white", mec="black", mew=0.7, label="request")
    axes.plot(sites["x_m"], sites["y_m"], "^", ms=7 if len(sites) < 100 else 3, color="black", label="site")
    cells = sites.groupby(["x_m", "y_m"])["cell"].agg(["min", "max"])
    for place, (first, last) in cells.iterrows() if len(cells) <= 20 else ():
        axes.annotate(
            first if first == last else f"{first}–{last}", place, (6, -3), textcoords="offset points", size=POINTS
        )
    axes.set(xlabel="x (m)", ylabel="y (m)")
    axes.set_aspect("equal", adjustable="datalim")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize=POINTS, borderpad=0)
    colour_bar(figure, lines, axes, "mean rate (Mbit/s)", aspect=25 if height > 0.3 * width else 10)
    data = pd.concat([paths.assign(kind="path"), sites.assign(kind="site")])
    caption = f"Trial {paths['trial'].iloc[0]}: the sites, and the paths of {len(starts)} users."
    return Chart("downlink-map", caption, figure, data)


def timeline_chart(canvas: Canvas) -> Chart | None:
    grants, paths, segments = (example_table(canvas, name) for name in ("grants", "paths", "segments"))
    if not len(paths) or not len(grants):
        return None
    users, trial = list(paths["user"].unique()[:TIMELINE_USERS]), paths["trial"].iloc[0]
    paths, outcomes = paths[paths["user"].isin(users)], _users(canvas, trial)
    about = canvas.link.results.about
    slot_s = (
        grants["time_s"].max() / grants["slot"].max()
        if grants["slot"].any()
        else about.scenario["clock"].get("slot_ms", 1) / 1000  # a sweep can change its default
    )
    grants = grants[grants["user"].isin(users)]
    stop_s = max(paths["stop_s"].max(), grants["time_s"].max() + slot_s if len(grants) else 0)
    edges = slot_edges(paths["start_s"].min(), stop_s, slot_s)
    labels = [label for label in canvas.looks if label in canvas.link.groups[-1].trials][:_MOST_POLICIES]
    own = {label: grants[grants["policy"] == label] for label in labels}
    shares = {label: granted_share(own[label], "user", users, edges) for label in labels}
    top = max(share.max() for share in shares.values()) or 1
    figure, panels = replace(canvas, width=2).grid(
        len(labels), 2 if len(labels) in (2, 4) else 3, 0.65 + 0.13 * len(users), sharey=True
    )
    for label, axes in zip(labels, panels, strict=True):
        tables = {"grants": own[label], "paths": _paths(paths, label), "users": outcomes[outcomes["policy"] == label]}
        tables |= {"segments": segments[segments["policy"] == label]} if len(segments) else {}
        shaded = timeline.draw_timeline(axes, users, tables, edges, slot_s, top)
        served = (
            f"at {np.average(own[label]['rate_bps'], weights=own[label].get('share')) / 1e6:.3g} Mbit/s"
            if len(own[label])
            else "never served"
        )
        title = [canvas.text(label), served]
        set_title(axes, title if len(label) > _LONG_LABEL else [": ".join(title)])
        axes.set(xlabel="time (s)", ylabel="user" * axes.get_subplotspec().is_first_col())
    timeline.share_bar(figure, shaded, panels, aspect=12 * figure.get_figheight() / 1.5)
    legend(figure)
    caption = (
        f"Trial {trial}: who was served when. In each user's row, the line is its mean rate, from 0 to its own peak, "
        "and the shade its share of the slots. "
        "A title gives the mean rate in the granted slots: the higher, the less air time is needed."
    )
    row, at = np.indices(shares[labels[0]].shape).reshape(2, -1)
    found = [
        pd.DataFrame(
            {
                "policy": label,
                "user": np.array(users)[row],
                "start_s": edges[at] * slot_s,
                "stop_s": edges[at + 1] * slot_s,
                "share": share.ravel(),
            }
        ).query("share > 0")
        for label, share in shares.items()
    ]
    return Chart(
        "downlink-timeline",
        caption,
        figure,
        pd.concat([pd.concat(found).assign(kind="granted"), paths.assign(kind="mean rate")]),
    )


def buffer_chart(canvas: Canvas) -> Chart | None:
    if not len(segments := example_table(canvas, "segments")) or not len(paths := example_table(canvas, "paths")):
        return None
    outcomes = _users(canvas, trial := paths["trial"].iloc[0]).dropna(subset="stall_s")
    stalled = outcomes[outcomes["user"].isin(paths["user"])].groupby("user")["stall_s"].sum()
    users = list(stalled.sort_values(ascending=False, kind="stable").index[:_BUFFER_USERS])
    labels = [label for label in canvas.looks if label in canvas.link.groups[-1].trials][:_MOST_POLICIES]
    caption = (
        f"Trial {trial}: the buffers of {'the users who stalled most' if stalled.any() else 'the first users'}, under "
        "their mean rate. Air time is saved by filling a buffer while the rate is high, and coasting while it is low."
    )
    return (
        Chart(
            "downlink-buffers",
            caption,
            *timeline.buffers(replace(canvas, policies=labels), users, _paths(paths), segments),
        )
        if users
        else None
    )


def _levels(rate: FloatArray) -> tuple[IntArray, FloatArray]:
    """Each rate's colour, and each colour's rate. One shape a colour is drawn much faster than one a frame."""
    size = max(rate.max(), 1e-9) / _LEVELS
    return np.minimum(rate / size, _LEVELS - 1).astype(np.int64), (np.arange(_LEVELS) + 0.5) * size
