"""The network in one trial: who is in which cell, each cell's load, and which cells are off."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colors, ticker
from matplotlib.collections import LineCollection

from netsim.arrays import FloatArray
from netsim.engine.downlink.watch import snapshots
from netsim.report.charts import Canvas, Chart, colour_bar, legend, set_title
from netsim.report.example import example_table
from netsim.report.style import COLOURS, POINTS, WIDE, new_figure
from netsim.report.timeline import SHADES, shade_off

_MOST_POLICIES = 6
_TIERS = ("macro", "^", COLOURS[1], 30), ("small", "s", COLOURS[2], 10)
"""The name, marker, colour and size of each."""


def network_chart(canvas: Canvas) -> Chart | None:
    loads, places, cells = (example_table(canvas, name) for name in ("loads", "places", "sites"))
    if not (labels := [label for label in canvas.looks if label in set(loads["policy"])][:_MOST_POLICIES]):
        return None
    starts_s = np.unique(loads["start_s"])
    times_s = starts_s[snapshots(len(starts_s))]
    drawn_m = _drawn_places_m(cells)
    figure, grid = new_figure(len(labels), len(times_s) + 1, (WIDE, 0.3 + 2.15 * len(labels)), squeeze=False)
    for label, (*maps, over_time) in zip(labels, grid, strict=True):
        own = loads[loads["policy"] == label]
        for axes, time_s in zip(maps, times_s, strict=True):
            users = places[(places["policy"] == label) & np.isclose(places["time_s"], time_s)]
            _draw_map(axes, cells, drawn_m, own.loc[own["start_s"] == time_s, "off"].to_numpy() > 0.5, users)
            set_title(axes, [canvas.text(label) * (axes is maps[0]), f"at {time_s:.3g} s"])
        shaded = _draw_loads(over_time, own, cells["tier"].to_numpy())
    colour_bar(figure, shaded, grid[:, -1], "load (%)", aspect=15 * len(labels))
    legend(figure)
    caption = (
        f"Trial {loads['trial'].iloc[0]}: the network. On the maps, a line joins each user to its cell, and a sector "
        "is drawn a little way towards where it faces. On the right is each cell's load over time."
    )
    data = pd.concat([loads.assign(kind="cell"), places.assign(kind="user"), cells.assign(kind="site", policy="")])
    return Chart("downlink-network", caption, figure, data)


def _drawn_places_m(cells: pd.DataFrame) -> FloatArray:
    """[cell, 2]"""
    place_m = cells[["x_m", "y_m"]].to_numpy()
    bearing = np.radians(cells["bearing_deg"].to_numpy())[:, None]
    offset_m = 0.025 * (np.ptp(place_m, axis=0).max() or 500)
    return np.asarray(place_m + offset_m * np.nan_to_num(np.hstack([np.cos(bearing), np.sin(bearing)])))


def _draw_map(axes: Any, cells: pd.DataFrame, drawn_m: FloatArray, is_off: np.ndarray, users: pd.DataFrame) -> None:
    user_m, cell = users[["x_m", "y_m"]].to_numpy(float), users["cell"].to_numpy(np.int64)
    tier = cells["tier"].to_numpy()
    scale = min(1, 12 / np.sqrt(len(cells)))
    # With wrap-around, a user's cell may be drawn at the far side of the map.
    length_m = np.hypot(*(user_m - drawn_m[cell]).T)
    is_joined = (length_m < 0.45 * np.ptp(np.vstack([drawn_m, user_m]), axis=0).max()) | (len(cells) < 7)
    for number, (name, marker, colour, size) in enumerate(_TIERS):
        own = tier[cell] == number
        lines = np.stack([user_m, drawn_m[cell]], axis=1)[own & is_joined]
        axes.add_collection(LineCollection(list(lines), colors=colour, linewidths=0.3, alpha=0.6))
        axes.scatter(*user_m[own].T, 1.5 if len(users) > 100 else 6, colour, linewidths=0)
        look = {"marker": marker, "linewidths": 0.4, "zorder": 3}
        for is_drawn, face, edge, state in ((~is_off, colour, "black", ""), (is_off, "white", "#888888", ", off")):
            if len(at_m := drawn_m[is_drawn & (tier == number)]):
                axes.scatter(*at_m.T, size * scale, face, edgecolors=edge, label=f"{name} cell{state}", **look)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel="x (m)", ylabel="y (m)" * axes.get_subplotspec().is_first_col())
    axes.tick_params(labelsize=POINTS - 2, labelleft=axes.get_subplotspec().is_first_col())
    axes.grid(False)


def _draw_loads(axes: Any, loads: pd.DataFrame, tier: np.ndarray) -> Any:
    load, off = (loads[name].to_numpy().reshape(len(tier), -1) for name in ("load", "off"))
    extent = loads["start_s"].min(), loads["stop_s"].max(), len(tier) - 0.5, -0.5
    shaded = axes.imshow(
        100 * load, SHADES, colors.PowerNorm(0.5, 0, 100), aspect="auto", interpolation="none", extent=extent
    )
    shade_off(axes, off, extent)
    axes.hlines(np.flatnonzero(np.diff(tier))[:1] + 0.5, *extent[:2], "black", lw=0.6)
    axes.yaxis.set_major_locator(ticker.MaxNLocator(6, integer=True))
    axes.set(xlabel="time (s)", ylabel="cell")
    axes.tick_params(labelsize=POINTS - 2)
    axes.grid(False)
    return shaded
