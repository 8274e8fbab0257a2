"""The figure of one upload: each task's error and power over time."""

import pandas as pd
from matplotlib.figure import Figure

from netsim.report.charts import Canvas, Chart, legend, log_axis
from netsim.report.style import COLOURS, HATCHES, LINES, POINTS, WIDE, literal, new_figure

_MOST_POLICIES = 8


def upload_chart(canvas: Canvas) -> Chart | None:
    if not (parts := list(canvas.link.results.parts("example_upload"))):
        return None
    caption = "The first trial: the error of each of the first tasks, and the power of its devices, stacked."
    return Chart("uplink-timeline", caption, upload_figure(data := pd.concat(parts)), data)


def upload_figure(data: pd.DataFrame) -> Figure:
    policies = list(data.groupby("policy", sort=False))[:_MOST_POLICIES]
    size = WIDE, 0.4 + 1.05 * len(policies)
    figure, grid = new_figure(len(policies), 2, size, squeeze=False, sharex=True, sharey="col")
    for (label, own), (errors, powers) in zip(policies, grid, strict=True):
        below = 0.0
        for colour, line, hatch, (task, each) in zip(
            COLOURS, LINES, HATCHES, own.groupby("task", sort=False), strict=False
        ):
            errors.plot(each["time_s"], 100 * each["error"], color=colour, ls=line, lw=1.1, label=literal(task))
            above = below + each["power_mw"].to_numpy()
            powers.fill_between(each["time_s"], below, above, step="pre", fc=colour, ec="white", hatch=hatch, lw=0)
            below = above
        errors.set_title(literal(label), loc="left", fontsize=POINTS, y=1)
        errors.set_ylabel("error (%)")
        log_axis(errors.yaxis, errors.set_yscale, 100 * data["error"])
        powers.set(ylabel="power (mW)", xmargin=0)
    grid[0, 1].set_ylim(bottom=0)
    for axes in grid[-1]:
        axes.set_xlabel("time (s)")
    legend(figure)
    return figure
