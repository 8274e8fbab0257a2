"""The network in one trial: who is in which cell, each cell's load, and which cells are off."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colors, ticker
from matplotlib.collections import LineCollection

from netsim.arrays import FloatArray
from netsim.report.charts import Canvas, Chart, colour_bar, legend, set_title
from netsim.report.example import example_table
from netsim.report.style import COLOURS, POINTS, WIDE, new_figure
from netsim.report.timeline import SHADES, shade_off

_MOST_POLICIES = 6
_USER_SHADES = colors.LinearSegmentedColormap.from_list("users", ["#FFFFFF", "#FDBE85", "#B34700"], 32)
_LOAD_SCALE = colors.PowerNorm(0.5, 0, 100)
_TIERS = ("macro", "^", COLOURS[1], 30), ("small", "s", COLOURS[2], 10)
"""The name, marker, colour and size of each."""


def network_chart(canvas: Canvas) -> Chart | None:
    loads, places, cells = (example_table(canvas, name) for name in ("loads", "places", "sites"))
    if not (labels := [label for label in canvas.looks if label in set(loads["policy"])][:_MOST_POLICIES]):
        return None
    from netsim.engine.downlink.watch import snapshot  # the engine takes 0.2 s to load, which most reports are spared

    starts_s = np.unique(loads["start_s"])
    time_s = starts_s[snapshot(len(starts_s))]
    tier = cells["tier"].to_numpy()
    scales = {"users": (_USER_SHADES, colors.Normalize(0, max(loads["users"].max(), 1))), "load": (SHADES, _LOAD_SCALE)}
    size = WIDE, 0.5 + 2.3 * len(labels)
    figure, grid = new_figure(len(labels), 3, size, squeeze=False, width_ratios=(1.4, 1, 1))
    for label, (plan, *panels) in zip(labels, grid, strict=True):
        own, users = loads[loads["policy"] == label], places[places["policy"] == label]
        _draw_map(plan, cells, own.loc[own["start_s"] == time_s, "off"].to_numpy() > 0.5, users)
        set_title(plan, [canvas.text(label)])
        for axes, (name, scale) in zip(panels, scales.items(), strict=True):
            _draw_over_time(axes, own, name, scale, tier)
            axes.axvline(time_s, color="black", ls=":", lw=0.6, label="time of the map")
    for panels, title in zip(grid.T[1:], ("users in the cell", "load (%)"), strict=True):
        ticks = ticker.MaxNLocator(4, integer=True)
        colour_bar(figure, panels[0].images[0], panels[-1], title, location="bottom", aspect=15, ticks=ticks)
    legend(figure)
    caption = (
        f"Trial {loads['trial'].iloc[0]}: the network. The map is at {time_s:.3g} s. A line joins each user to its "
        "cell, which with wrap-around may be a copy beyond the edge. A sector is drawn a little way towards where it "
        "faces. Beside the map are each cell's users and load over time."
    )
    data = pd.concat([loads.assign(kind="cell"), places.assign(kind="user"), cells.assign(kind="site", policy="")])
    return Chart("downlink-network", caption, figure, data)


def _drawn_places_m(cells: pd.DataFrame) -> FloatArray:
    """[cell, 2]"""
    place_m = cells[["x_m", "y_m"]].to_numpy()
    bearing = np.radians(cells["bearing_deg"].to_numpy())[:, None]
    offset_m = 0.025 * (np.ptp(place_m, axis=0).max() or 500)
    return np.asarray(place_m + offset_m * np.nan_to_num(np.hstack([np.cos(bearing), np.sin(bearing)])))


def _draw_map(axes: Any, cells: pd.DataFrame, is_off: np.ndarray, users: pd.DataFrame) -> None:
    drawn_m = _drawn_places_m(cells)
    user_m, cell = users[["x_m", "y_m"]].to_numpy(float), users["cell"].to_numpy(np.int64)
    tier = cells["tier"].to_numpy()
    scale = min(1, 8 / np.sqrt(len(cells)))
    cell_m = drawn_m[cell] + users[["shift_x_m", "shift_y_m"]].to_numpy(float)
    for number, (name, marker, colour, size) in enumerate(_TIERS):
        own = tier[cell] == number
        lines = np.stack([user_m, cell_m], axis=1)[own]
        axes.add_collection(LineCollection(list(lines), colors=colour, linewidths=0.3, alpha=0.6), autolim=False)
        label = f"user of a {name} cell" if own.any() else ""
        axes.scatter(*user_m[own].T, 1.5 if len(users) > 100 else 6, colour, linewidths=0, zorder=4, label=label)
        look = {"marker": marker, "linewidths": 0.4, "zorder": 3}
        for is_drawn, face, edge, state in ((~is_off, colour, "black", ""), (is_off, "white", "#888888", ", off")):
            if len(at_m := drawn_m[is_drawn & (tier == number)]):
                axes.scatter(*at_m.T, size * scale, face, edgecolors=edge, label=f"{name} cell{state}", **look)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel="x (m)", ylabel="y (m)")
    axes.tick_params(labelsize=POINTS - 2)
    axes.grid(False)


def _draw_over_time(axes: Any, loads: pd.DataFrame, name: str, scale: tuple[Any, Any], tier: np.ndarray) -> None:
    values, off = (loads[each].to_numpy().reshape(len(tier), -1) for each in (name, "off"))
    extent = loads["start_s"].min(), loads["stop_s"].max(), len(tier) - 0.5, -0.5
    axes.imshow(values * (100 if name == "load" else 1), *scale, aspect="auto", interpolation="none", extent=extent)
    shade_off(axes, off, extent)
    if (np.diff(tier) >= 0).all():
        axes.hlines(np.flatnonzero(np.diff(tier)) + 0.5, *extent[:2], "black", lw=0.6)
    axes.yaxis.set_major_locator(ticker.MaxNLocator(6, integer=True))
    axes.set(xlabel="time (s)", ylabel="cell")
    axes.tick_params(labelsize=POINTS - 2)
    axes.grid(False)
