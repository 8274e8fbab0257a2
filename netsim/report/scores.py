"""Figures of the means: by policy, against one or two swept keys, and against each other."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps, colors, ticker, transforms
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from netsim.report.charts import Canvas, at_point, colour_bar, log_axis, room_in, set_axis_titles, set_title
from netsim.report.style import fitted, lay_out, literal, width_in
from netsim.report.titles import value_words
from netsim.report.words import listed
from netsim.results.metrics import SOLVER_NOISE

_BOUND_LOOK: dict[str, Any] = {"color": "#BDBDBD", "linewidth": 2.8, "zorder": 1.5}
"""A band, which shows behind a line that meets it."""
_LINE: dict[str, Any] = {"linewidth": 1.1, "markersize": 4.5, "markeredgewidth": 0.9}
_CROSS: dict[str, Any] = {"marker": "x", "s": 48, "color": "black", "linewidths": 0.7, "zorder": 3}
_HATCH: dict[str, Any] = {"hatch": "///", "fill": False, "linewidth": 0}
_MOST_PANELS = 12
_MOST_ACROSS = 4
_NAME_IN = 1.3  # the room for a name beside an axis
_SPREAD = 8  # means that differ by more than this factor go on a logarithmic axis, or the best would be one band
_APART_PT = 0.9
_BAR_IN = 0.15  # about the width of a heat map's colour bar


def scores(canvas: Canvas, metrics: Sequence[str], x: str | None = None) -> tuple[Figure, str]:
    """A panel for each metric at each combination of the swept keys that aren't on the x axis. And the caption."""
    means, x = canvas.means, x or next(iter(canvas.keys), None)
    points = canvas.points(x)
    shown = points[: max(_MOST_PANELS // len(metrics), 1)]
    cells = list(itertools.product(shown, metrics))
    across = len(metrics) if len(shown) > 1 and len(metrics) > 1 else 3
    if len(metrics) > 1 and 2 <= len(shown) <= _MOST_ACROSS:  # a row for each metric, so that points compare by eye
        cells = [(point, metric) for metric in metrics for point in shown]
        across = len(shown)
    more_lines = max(_policy_name(canvas, each).count("\n") for each in canvas.looks)
    height = None if x else 0.65 + (0.19 + 0.14 * more_lines) * len(canvas.looks)
    figure, panels = canvas.grid(len(cells), across, height, sharey=not x)
    first: dict[str, Any] = {}
    for (point, metric), axes in zip(cells, panels, strict=True):
        own = means[means["metric"] == metric]
        everywhere = own["mean"] / canvas.axis(metric)[0]
        if x:
            if first.setdefault(metric, axes) is not axes:
                axes.sharey(first[metric])
            _lines(canvas, axes, at_point(means, point), at_point(canvas.bounds(metric), point), x, metric)
            if _is_log(canvas.logy, everywhere, own["ci_low"]):
                log_axis(axes.yaxis, axes.set_yscale, everywhere)
        else:
            _dots(canvas, axes, means, metric)
            if _is_log(canvas.logy if canvas.logx is None else canvas.logx, everywhere, own["ci_low"]):
                log_axis(axes.xaxis, axes.set_xscale, everywhere)
        set_title(axes, canvas.point_text(point)) if point else None
    if x or means["unsafe"].any():
        canvas.legend(figure)
    caption = "Means with 95% intervals." + unsafe_caption(means)
    caption += " Policies are set slightly apart along the x axis." * bool(x and len(canvas.looks) > 3)
    return figure, caption + f" The first {len(shown)} of {len(points)} combinations are drawn." * (shown != points)


def unsafe_caption(means: pd.DataFrame, marked: str = "A crossed point") -> str:
    text = f" {marked} is unsafe (†): that policy is not ranked there, and no bound holds for it."
    return text if means["unsafe"].any() else ""


def _unsafe_label(canvas: Canvas) -> str:
    harms = [canvas.axis(name)[1].rsplit(" (", 1)[0] for name in canvas.link.harms(canvas.link.groups)]
    return f"† unsafe: worse on {listed(harms, 'or')}"


def _policy_name(canvas: Canvas, policy: str) -> str:
    return fitted(canvas.text(policy), _NAME_IN)


def _cross_out(canvas: Canvas, axes: Any, x: Any, y: Any, unsafe: Any, **options: Any) -> None:
    if unsafe.any():
        axes.scatter(np.asarray(x)[unsafe], np.asarray(y)[unsafe], label=_unsafe_label(canvas), **_CROSS, **options)


def _is_log(asked: bool | None, values: pd.Series, lowest: pd.Series) -> bool:
    return (
        bool(values.min() > 0 and not lowest.min() <= 0 and values.max() > _SPREAD * values.min())
        if asked is None
        else asked
    )


def _dots(canvas: Canvas, axes: Any, means: pd.DataFrame, metric: str) -> None:
    looks, (unit, label) = canvas.looks, canvas.axis(metric)
    own = means[means["metric"] == metric]
    places = [list(looks).index(each) for each in own["policy"]]
    colours = [looks[each]["color"] for each in own["policy"]]
    axes.hlines(places, own["ci_low"] / unit, own["ci_high"] / unit, colours, lw=1.1)
    for place, policy, mean in zip(places, own["policy"], own["mean"], strict=True):
        axes.plot(mean / unit, place, clip_on=False, **_LINE, **looks[policy])
    _cross_out(canvas, axes, own["mean"] / unit, places, own["unsafe"], clip_on=False)
    for bound in _holding(canvas.bounds(metric), own, None):
        axes.axvline(bound / unit, **_BOUND_LOOK)
        title, size = _bound_title(canvas, metric), axes.xaxis.label.get_size()
        axes.text(bound / unit, 1.02, title, transform=axes.get_xaxis_transform(), ha="center", size=size)
    unsafe = set(means.loc[means["unsafe"], "policy"])
    axes.set_yticks(range(len(looks)), [_policy_name(canvas, each) + " †" * (each in unsafe) for each in looks])
    axes.set_ylim(len(looks) - 0.5, -0.5)
    set_axis_titles(axes, label)


def _lines(canvas: Canvas, axes: Any, means: pd.DataFrame, bounds: pd.DataFrame, x: str, metric: str) -> None:
    looks, (unit, label), values = canvas.looks, canvas.axis(metric), canvas.values(x)
    numeric = means[x].dtype.kind in "if"
    values = sorted(values) if numeric else values
    places = np.array(values, float) if numeric else np.arange(len(values))
    set_axis_titles(axes, canvas.axis(x)[1], label)
    if not numeric:
        _name_ticks(axes, values, room_in(axes)[0], canvas.ax is None)
    elif canvas.logx or (canvas.logx is None and 0 < 50 * places[0] <= places[-1] > 5 * np.median(places)):
        log_axis(axes.xaxis, axes.set_xscale, places)
    elif means[x].dtype.kind == "i":
        axes.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    of_metric, drawn_top = means[means["metric"] == metric], axes.dataLim.y1
    for index, (policy, look) in enumerate(looks.items()):
        if not len(own := of_metric[of_metric["policy"] == policy]):
            continue
        # A point at which the policy failed is a gap in its line.
        mean, low, high = own.set_index(x).reindex(values)[["mean", "ci_low", "ci_high"]].to_numpy().T / unit
        every = max(len(places) // 12, 1)
        (line,) = axes.plot(places, mean, label=canvas.text(policy), markevery=(index % every, every), **_LINE, **look)
        unsafe = pd.Index(values).isin(own.loc[own["unsafe"], x])
        _cross_out(canvas, axes, places, mean, unsafe)
        crosses = axes.collections[-1:] if unsafe.any() else []
        at, mean, low, high = (each[index % every :: every] for each in (places, mean, low, high))
        if (none := mean == 0).any():  # where nothing was missed, all have the same long interval
            axes.vlines(at[none], 0, high[none], "#C8C8C8", lw=0.6, zorder=1)
        bars = axes.vlines(at[~none], low[~none], high[~none], look["color"], lw=0.6, alpha=0.7)
        if len(looks) > 3:
            shift_in = (index - (len(looks) - 1) / 2) * min(_APART_PT, 9 / len(looks)) / 72
            moved = axes.transData + transforms.ScaledTranslation(shift_in, 0, axes.figure.dpi_scale_trans)
            line.set_transform(moved)
            bars.set_transform(moved)
            for each in crosses:
                each.set_offset_transform(moved)
    if canvas.link.describe(metric).share and (top := 1.5 * of_metric["mean"].max() / unit) > 0:
        # The long intervals of rare misses run off the top, as they would flatten every line.
        axes.dataLim.y1 = min(axes.dataLim.y1, max(top, drawn_top))
    bound = _holding(bounds, of_metric, x).reindex(values).to_numpy(float)
    if not np.isnan(bound).all():
        axes.plot(
            places,
            bound / unit,
            label=_bound_title(canvas, metric),
            marker="_" * int(np.isnan(bound).any()),
            **_BOUND_LOOK,
        )


def _name_ticks(axes: Any, values: list[Any], room: float, grows: bool) -> None:
    """Names lie flat if they fit in `room` inches. Otherwise they slant, so that none overprints its neighbour."""
    step = 1 + len(values) // 14
    each_in = room / len(values[::step]) - 0.05
    texts = [_tick_name(each, each_in) for each in values[::step]]
    flat = max(map(width_in, texts)) <= each_in
    if not flat:
        texts = [_tick_name(each, _NAME_IN) for each in values[::step]]
    slant = {} if flat else {"rotation": 40 if each_in > 0.2 else 90, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(0, len(values), step), texts, **slant)
    axes.set_xlim(-0.4, len(values) - 0.6)
    if grows and axes.get_subplotspec().is_first_col():  # or the names would take the panel's height
        more = 0.14 * max(text.count("\n") for text in texts) if flat else 0.7 * max(map(width_in, texts))
        axes.figure.set_figheight(axes.figure.get_figheight() + more)


def _tick_name(value: Any, room: float) -> str:
    text = value_words(value)[-60:]
    return fitted(literal(text.replace("-", "−", 1) if re.match(r"-\d", text) else text), room)


def _holding(bounds: pd.DataFrame, means: pd.DataFrame, x: str | None) -> pd.Series:
    """The bound at each value of x, but for those where a safe policy's plan undercuts it by cheating."""
    bound, lowest = (
        rows["mean"].groupby(rows[x] if x else np.zeros(len(rows))).min() for rows in (bounds, means[~means["unsafe"]])
    )
    return bound[~(bound * (1 - SOLVER_NOISE) > lowest.reindex(bound.index))]


def _bound_title(canvas: Canvas, metric: str) -> str:
    name = canvas.link.describe(metric).bound
    return canvas.text(name, canvas.link.describe(name).title)


def heat_map(canvas: Canvas, metric: str, x: str, y: str) -> Figure:
    """A panel for each policy, on one scale."""
    (unit, label), means = canvas.axis(metric), canvas.means
    means = means[means["metric"] == metric]
    across, up = (sorted(canvas.values(key)) if means[key].dtype.kind in "if" else canvas.values(key) for key in (x, y))
    labels, values = [each for each in canvas.looks if each in set(means["policy"])], means["mean"] / unit
    norm = (colors.LogNorm if _is_log(canvas.logy, values, values) else colors.Normalize)(
        values[values > 0].min() if canvas.logy else values.min(), values.max()
    )
    figure, panels = canvas.grid(len(labels), sharey=True)
    columns = panels[0].get_subplotspec().get_geometry()[1] if canvas.ax is None else 1
    names = [_tick_name(each, _NAME_IN) for each in up]
    room = (figure.get_figwidth() - 1.1 - max(map(width_in, names))) / columns
    legible = len(across) * 0.27 < room and len(up) * 0.13 < room_in(panels[0])[1]
    for index, (policy, axes) in enumerate(zip(labels, panels, strict=True)):
        own = means[means["policy"] == policy].pivot(index=y, columns=x, values="mean")
        grid = own.reindex(index=up, columns=across).to_numpy() / unit
        edges = (np.arange(len(each) + 1) - 0.5 for each in (across, up))
        shaded = axes.pcolormesh(*edges, grid, cmap=colormaps["viridis"].resampled(48), norm=norm)
        for _, cell in means[(means["policy"] == policy) & means["unsafe"]].iterrows():
            corner = across.index(cell[x]) - 0.5, up.index(cell[y]) - 0.5
            axes.add_patch(Rectangle(corner, 1, 1, edgecolor=_ink(norm, cell["mean"] / unit), **_HATCH))
        for row, column in np.argwhere(np.isfinite(grid)) if legible else ():
            value = grid[row, column]
            text = f"{value:.3g}" if abs(value) < 1000 else f"{value:.0f}"
            clear = {"facecolor": shaded.to_rgba(value), "linewidth": 0, "pad": 0.5}  # of any hatching
            axes.text(column, row, text, ha="center", va="center", size=7.5, color=_ink(norm, value), bbox=clear)
        set_axis_titles(axes, canvas.axis(x)[1], canvas.axis(y)[1] if index % columns == 0 else "")
        _name_ticks(axes, across, room, canvas.ax is None)
        step = 1 + len(up) // 12
        axes.set_yticks(range(0, len(up), step), names[::step])
        axes.set_xlim(-0.5, len(across) - 0.5)
        axes.grid(False)
        set_title(axes, [canvas.text(policy)])
    plain = ticker.StrMethodFormatter("{x:g}")
    steps = ticker.LogLocator(subs=(1, 2, 5)) if isinstance(norm, colors.LogNorm) else None
    colour_bar(figure, shaded, panels, label, format=plain, ticks=steps, aspect=figure.get_figheight() / _BAR_IN)
    if means["unsafe"].any():
        canvas.legend(figure, {_unsafe_label(canvas): Patch(edgecolor="black", **_HATCH)})
    return figure


def _ink(norm: colors.Normalize, value: float) -> str:
    """What shows on a heat map's cell."""
    return "black" if norm(value) > 0.55 else "white"


def trade_off(canvas: Canvas, x: str, y: str) -> Figure:
    """Each policy traced over one swept key, by preference its own. The others make panels."""
    means, keys = canvas.means, canvas.keys
    along = next((key for key in keys if key.startswith("policies.")), next(iter(keys), None))
    both = means[means["metric"] == x].merge(means[means["metric"] == y], on=[*keys, "policy"], suffixes=("_x", "_y"))
    for axis, name in (("x", x), ("y", y)):
        both[[f"{each}_{axis}" for each in ("mean", "ci_low", "ci_high")]] /= canvas.axis(name)[0]
    points = canvas.points(along)[:_MOST_PANELS]
    figure, panels = canvas.grid(len(points), height=2.6 if len(points) > 1 else None, sharex=True, sharey=True)
    notes = [_trace(canvas, axes, at_point(both, point), along) for point, axes in zip(points, panels, strict=True)]
    for point, axes in zip(points, panels, strict=True):
        set_axis_titles(axes, canvas.axis(x)[1], canvas.axis(y)[1])
        if canvas.logx:
            log_axis(axes.xaxis, axes.set_xscale, both["mean_x"])
        if _is_log(canvas.logy, both["mean_y"], both["ci_low_y"]):
            log_axis(axes.yaxis, axes.set_yscale, both["mean_y"])
        set_title(axes, [*canvas.point_text(point), *([f"labels: {canvas.axis(along)[1]}"] if along else ())])
    canvas.legend(figure)
    if any(notes):
        lay_out(figure)
    for point, axes, own in zip(points, panels, notes, strict=True):
        _annotate(axes, own, at_point(both, point)[["mean_x", "mean_y"]].to_numpy())
    return figure


def _trace(canvas: Canvas, axes: Any, both: pd.DataFrame, along: str | None) -> list[tuple[float, float, str, str]]:
    """Returns a note for each end of each line. The intervals of many points are faint, or they would hide them."""
    notes, bars = [], {"lw": 0.5, "alpha": 1 if len(both) <= 12 else 0.25}
    for label, look in canvas.looks.items():
        if len(line := both[both["policy"] == label].drop_duplicates(["mean_x", "mean_y"])):
            axes.hlines(line["mean_y"], line["ci_low_x"], line["ci_high_x"], look["color"], **bars)
            axes.vlines(line["mean_x"], line["ci_low_y"], line["ci_high_y"], look["color"], **bars)
            style = _LINE | look | ({} if along else {"linestyle": ""})
            axes.plot(line["mean_x"], line["mean_y"], label=canvas.text(label), **style)
            own = both[both["policy"] == label]
            _cross_out(canvas, axes, own["mean_x"], own["mean_y"], own["unsafe_x"])
        for end in (line.iloc[-1], line.iloc[0]) if along and len(line) > 1 else ():
            notes.append((end["mean_x"], end["mean_y"], value_words(end[along])[-24:], look["color"]))
    return notes


def _annotate(axes: Any, notes: list[tuple[float, float, str, str]], markers: Any) -> None:
    """Each note at a corner of its point where it covers no other note or marker. One that has no room is left out."""
    if not notes:
        return
    axes.autoscale_view()
    scale, size = 72 / axes.figure.dpi, axes.xaxis.label.get_size() - 1
    taken = [transforms.Bbox([each - 2.5, each + 2.5]) for each in axes.transData.transform(markers) * scale]
    inside = transforms.Bbox(axes.bbox.get_points() * scale)
    for x, y, text, colour in notes:
        width, at = 0.58 * size * len(text), axes.transData.transform((x, y)) * scale
        for offset in itertools.product((3.5, -3.5 - width), (3, -3 - size)):
            box = transforms.Bbox([at + offset, at + offset + (width, size)])
            if not box.count_overlaps(taken) and inside.contains(*box.p0) and box.x1 < inside.x1 + 6:
                axes.annotate(
                    literal(text), (x, y), offset, textcoords="offset points", size=size, color=colour, va="bottom"
                )
                taken.append(box)
                break
