"""Which figures a report has. Each is a function to call, so that they can be drawn side by side."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from netsim.report import details, example, network, scores
from netsim.report.charts import Canvas, Chart
from netsim.report.link import Link
from netsim.report.upload import upload_chart
from netsim.report.words import listed
from netsim.results.metrics import OWN

Drawing = Callable[[], Chart | None]
_MOST_SCORE_FIGURES = 7
_PANELS = 3


def drawings(links: list[Link]) -> Iterator[Drawing]:
    for link in (each for each in links if each.held):
        canvas = Canvas(link)
        yield from _score_drawings(canvas)
        last = replace(canvas, at={key: link.groups[-1].point[key] for key in link.keys})
        makers: list[Callable[[Canvas], Chart | None]] = [details.task_chart, upload_chart]
        if link.name == "downlink":
            makers = [
                details.delay_chart,
                example.buffer_chart,
                example.timeline_chart,
                example.map_chart,
                network.network_chart,
                details.user_chart,
            ]
        yield from (partial(_at_last_point, make, last) for make in makers)
    yield partial(details.time_chart, links)


def _at_last_point(make: Callable[[Canvas], Chart | None], canvas: Canvas) -> Chart | None:
    chart = make(canvas)
    return (
        replace(chart, caption=f"{chart.caption} At {canvas.link.point_text(dict(canvas.at))}.")
        if chart and canvas.at
        else chart
    )


def _score_drawings(canvas: Canvas) -> Iterator[Drawing]:
    link, means = canvas.link, canvas.means
    varies = means.groupby("metric")["mean"].nunique().to_dict()
    deciding = [name for name in link.deciding if name in varies]
    drawn = [name for name in varies if "." not in name and link.describe(name).drawn and link.describe(name).table]
    own = [name for name in link.held if name in drawn and link.describe(name).table == OWN and name not in deciding]
    built_in = [name for name in link.held if name in drawn and name not in own and (varies[name] > 1 or not deciding)]
    sets = [
        names[first : first + _PANELS]
        for names in (list(dict.fromkeys([*deciding, *built_in])), own)
        for first in range(0, len(names), _PANELS)
    ]
    for index, metrics in enumerate(sets[:_MOST_SCORE_FIGURES]):
        yield partial(_scores, canvas, f"{link.name}-scores" + f"-{index + 1}" * (index > 0), metrics)
    if parts := [part for name in deciding for part in link.parts_of(name)][: _PANELS * (1 if canvas.keys else 2)]:
        yield partial(_scores, canvas, f"{link.name}-{'classes' if link.name == 'downlink' else 'task-scores'}", parts)
    if len(canvas.keys) == 2 and deciding:
        yield partial(_heat_map, canvas, deciding[0])
    risky = [name for name in deciding[1:] if name in link.safe and means.loc[means["metric"] == name, "mean"].any()]
    if risky:
        yield partial(_trade_off, canvas, risky[0], deciding[0])


def _scores(canvas: Canvas, name: str, metrics: list[str]) -> Chart:
    """A sweep has no panel for a metric that is 0 throughout, as all its lines would be one."""
    means = canvas.means[canvas.means["metric"].isin(metrics)]
    zeros = [each for each in metrics[1:] if canvas.keys and not means.loc[means["metric"] == each, "mean"].any()]
    figure, caption = scores.scores(canvas, [each for each in metrics if each not in zeros])
    if zeros:
        titles = listed([canvas.link.describe(each).title for each in zeros])
        caption += f" Not drawn, as it is 0 for every policy at every point: {titles}."
    data = pd.concat([means, *map(canvas.bounds, metrics)])
    return Chart(name, caption, figure, data)


def _heat_map(canvas: Canvas, metric: str) -> Chart | None:
    if min(len(canvas.values(key)) for key in canvas.keys) < 3:
        return None
    canvas = replace(canvas, policies=canvas.link.labels[:12])
    figure, data = scores.heat_map(canvas, metric, *canvas.keys), canvas.means[canvas.means["metric"] == metric]
    caption = "Each policy's means, on one scale." + scores.unsafe_caption(data, "A hatched cell")
    return Chart(f"{canvas.link.name}-heat-map", caption, figure, data)


def _trade_off(canvas: Canvas, x: str, y: str) -> Chart:
    caption = "What is ranked against what has to be safe, with 95% intervals."
    caption += " Lines join each policy's sweep points." * bool(canvas.keys)
    data = canvas.means[canvas.means["metric"].isin([x, y])]
    caption += scores.unsafe_caption(data)
    return Chart(f"{canvas.link.name}-trade-off", caption, scores.trade_off(canvas, x, y), data)
