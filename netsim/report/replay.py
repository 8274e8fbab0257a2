"""The figures of an explanation: every user's timeline and every cell's load, or every device's power."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib import colors, ticker
from matplotlib.figure import Figure

from netsim.report import timeline
from netsim.report.charts import legend, set_title
from netsim.report.replayed import Replayed
from netsim.report.shares import granted_share, slot_edges
from netsim.report.style import COLOURS, POINTS, WIDE, literal, new_figure
from netsim.report.upload import upload_figure

_PAGE_USERS = 40
_MOST_CELL_PANELS = 8


def figures(trial: Replayed) -> Iterator[tuple[str, Figure]]:
    title = literal(f"{trial.policy}, trial {trial.trial}")
    if trial.cell_count:
        drawn = trial.users[trial.users["user"].isin(trial.tables["paths"]["user"])]
        for page, first in enumerate(range(0, len(drawn), _PAGE_USERS), 1):
            users = drawn.iloc[first : first + _PAGE_USERS]
            which = f"{first + 1} to {first + len(users)} of {len(trial.users):,} users, worst first"
            yield "timeline" + f"-{page}" * (page > 1), _timeline(trial, users, f"{title}: {which}")
        yield "cells", _cells(trial, title)
    else:
        yield "devices", _devices(trial.devices, title)
        if len(trial.upload):
            yield "upload", upload_figure(trial.upload.assign(policy=f"{trial.policy}, trial {trial.trial}"))


def _timeline(trial: Replayed, users: pd.DataFrame, title: str) -> Figure:
    shown, slot_s = list(users["user"]), trial.slot_s
    tables = {name: table[table["user"].isin(shown)] for name, table in trial.tables.items() if "user" in table}
    stays = tables["paths"].groupby("user").agg(start_s=("start_s", "min"), stop_s=("stop_s", "max"))
    # Users who came far apart would each fill a sliver of the run's time.
    aligned = stays["stop_s"].max() - stays["start_s"].min() > 3 * (stays["stop_s"] - stays["start_s"]).max()
    if aligned:
        tables = {name: _shifted(table, table["user"].map(stays["start_s"]), slot_s) for name, table in tables.items()}
    last_s = (tables["grants"]["slot"].to_numpy().max(initial=0) + 1) * slot_s
    edges = slot_edges(tables["paths"]["start_s"].min(), max(tables["paths"]["stop_s"].max(), last_s), slot_s)
    top = granted_share(tables["grants"], "user", shown, edges).max() or 1
    figure, axes = new_figure(size=(WIDE, 0.8 + 0.2 * max(len(shown), 4)))
    shaded = timeline.draw_timeline(axes, shown, tables, edges, slot_s, top, numbered=True)
    if aligned:
        axes.set_yticks(range(len(shown)), [f"{user} at {stays['start_s'][user]:.5g} s" for user in shown])
    unharmed = ~users["missed"] & ~(users.get("stall_s", users["missed"]) > 0)
    for row, text in enumerate([trial.measure.replace(" ", "\n") * int(unharmed.any()), *trial.outcomes(users)], -1):
        axes.text(
            1.012,
            row,
            text,
            transform=axes.get_yaxis_transform(),
            va="center" if row >= 0 else "bottom",
            size=POINTS - 1,
        )
    axes.set(xlabel="time since its arrival (s)" if aligned else "time (s)", ylabel="user")
    set_title(axes, [title])
    timeline.share_bar(figure, shaded, axes, aspect=6 + len(shown))
    legend(figure)
    return figure


def _shifted(table: pd.DataFrame, by_s: pd.Series, slot_s: float) -> pd.DataFrame:
    times = ("start_s", "stop_s", "deadline_s", "due_s", "arrived_s")
    table = table.assign(**{name: table[name] - by_s for name in times if name in table})
    return table.assign(slot=table["slot"] - (by_s / slot_s).round()) if "slot" in table else table


def _cells(trial: Replayed, title: str) -> Figure:
    count, paths = trial.cell_count, trial.tables["paths"]
    load = 100 * trial.cells["load"].to_numpy().reshape(count, -1)
    edges_s = np.append(trial.cells["start_s"][: load.shape[1]], trial.cells["stop_s"].max())
    late = trial.users.loc[trial.users["missed"] & trial.users["completion_time_s"].notna(), ["user", "deadline_s"]]
    late = late.merge(paths, on="user").query("start_s < deadline_s - 1e-9").drop_duplicates("user", keep="last")
    off = trial.cells.get("off", 0 * trial.cells["load"]).to_numpy().reshape(count, -1)
    if count > _MOST_CELL_PANELS:
        figure, axes = new_figure(size=(WIDE, min(1.5 + 0.08 * count, 8)))
        extent = edges_s[0], edges_s[-1], count - 0.5, -0.5
        shaded = axes.imshow(
            load, timeline.SHADES, colors.Normalize(0, 100), aspect="auto", interpolation="none", extent=extent
        )
        timeline.shade_off(axes, off, extent)
        axes.plot(late["deadline_s"], late["cell"], **timeline.MISSED) if len(late) else None
        axes.yaxis.set_major_locator(ticker.MaxNLocator(12, integer=True))
        axes.set(ylabel="cell")
        axes.grid(False)
        timeline.share_bar(figure, shaded, axes, aspect=6 * figure.get_figheight())
    else:
        figure, grid = new_figure(count, 1, (WIDE, 0.7 + 0.75 * count), squeeze=False, sharex=True, sharey=True)
        for cell, (axes,) in enumerate(grid):
            axes.stairs(load[cell], edges_s, fill=True, color="#9ECAE1")
            if (is_off := off[cell] > 0.5).any():
                axes.stairs(100 * is_off, edges_s, fill=True, **timeline.OFF)
            if len(own := late[late["cell"] == cell]):
                axes.plot(own["deadline_s"], np.full(len(own), 100), **timeline.MISSED)
            axes.set(ylabel=f"cell {cell}\nload (%)", ylim=(0, 100), yticks=[0, 50, 100], xlim=edges_s[[0, -1]])
    axes.set_xlabel("time (s)")
    set_title(figure.axes[0], [f"{title}: the share of each cell's slots that it granted"])
    legend(figure)
    return figure


def _devices(devices: pd.DataFrame, title: str) -> Figure:
    figure, panels = new_figure(2, 1, (WIDE, 3.2), sharex=True)
    shown = (devices["power_mw"], "mean power (mW)"), (devices["rate_bps"] / 1e3, "mean rate (kbit/s)")
    for axes, (values, label) in zip(panels, shown, strict=True):
        axes.bar(devices["device"], values, color=COLOURS[0])
        axes.set_ylabel(label)
    axes.set_xlabel("device")
    axes.xaxis.set_major_locator(ticker.MaxNLocator(20, integer=True))
    if len(devices) <= 8:
        axes.set_xticks(devices["device"], [literal(f"{row.device}: {row.task}") for row in devices.itertuples()])
    set_title(panels[0], [title])
    return figure
