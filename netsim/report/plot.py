"""`Results.plot`: from its arguments to the figure that they ask for."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from netsim.errors import InputError, suggest
from netsim.report import distributions, scores
from netsim.report.charts import Canvas
from netsim.report.link import Link, links
from netsim.report.style import WIDTHS_IN
from netsim.results.tables import Tables

_KINDS = ("means", "heatmap", "cdf", "ccdf")
_ROWS = {"downlink": "users", "uplink": "devices"}


def plot(results: Tables, x: str | None, y: str | None, kind: str, **options: Any) -> Figure:
    if kind not in _KINDS:
        raise InputError(f"kind: it can't be {kind!r}. {suggest(str(kind), _KINDS)}")
    if options["width"] is not None and (options["width"] not in WIDTHS_IN or options["ax"] is not None):
        raise InputError("width should be 1 or 2, for so many of IEEE's columns, and has no effect with ax")
    policies = [options["policies"]] if isinstance(options["policies"], str) else list(options["policies"] or ())
    link = _link(results, y or (x if kind.endswith("cdf") else None), policies)
    labels, at = dict(options["labels"] or {}), _point(link, options["at"] or {})
    options.update(policies=policies, labels=labels, at=at)
    canvas = Canvas(link, **options)
    if kind.endswith("cdf"):
        if x and y:
            raise InputError("a distribution is of one quantity: give y alone")
        return _distribution(canvas, y or x or link.ranked[-1], kind == "ccdf")
    y, held = y or link.ranked[-1], set(canvas.means["metric"])
    _check_labels(canvas, ())
    if y not in held:
        raise InputError(f"y: these results have no metric {y!r}. {suggest(y, held)}")
    if x in at:
        raise InputError(f"at: {x} is on the x axis")
    if x is not None and x not in results.about.swept and (kind == "heatmap" or x not in held):
        known = [*held, *results.about.swept]
        raise InputError(f"x: {x!r} is neither swept nor a metric of the {link.name}. {suggest(x, known)}")
    if kind == "heatmap":
        keys = list(dict.fromkeys([x, *canvas.keys] if x else canvas.keys))
        if len(keys) != 2:
            raise InputError(f"a heat map needs two swept keys, and there are {len(keys)}. `at` fixes any others.")
        return scores.heat_map(canvas, y, *keys)
    if x in results.about.swept and x not in link.keys:
        link.keys.append(x)
    return scores.trade_off(canvas, x, y) if x and x in held else scores.scores(canvas, [y], x)[0]


def _link(results: Tables, name: str | None, policies: Sequence[str]) -> Link:
    known, each = results.about.links, links(results)
    for label in policies:
        if label not in known:
            raise InputError(f"policies: none is labelled {label!r}. {suggest(str(label), known)}")
    if len({known[label] for label in policies}) > 1:
        raise InputError("policies: a figure shows those of one link")
    each = [link for link in each if not policies or policies[0] in link.labels]
    if len(each) > 1 and name and name in next(results.parts("devices"), ()):
        return each[-1]
    return next((link for link in each if name in link.held), each[0])


def _point(link: Link, at: Mapping[str, Any]) -> dict[str, Any]:
    swept = link.results.about.swept
    for key, value in at.items():
        if key not in swept:
            raise InputError(f"at: {key!r} is not swept. {suggest(key, swept)}")
        if value not in (values := Canvas(link).values(key)):
            raise InputError(f"at: {key} is never {value!r}. Choose from: {', '.join(map(str, values))}.")
    return {key: value for key, value in at.items() if key in link.keys}


def _check_labels(canvas: Canvas, columns: Sequence[str]) -> None:
    results = canvas.link.results
    known = {*results.about.links, *results.trials.columns, *columns}
    for name in canvas.labels:
        if name not in known:
            raise InputError(f"labels: {name!r} is no policy, metric or swept key. {suggest(str(name), known)}")


def _distribution(canvas: Canvas, name: str, tail: bool) -> Figure:
    """Over the finest rows that have it: packets, then users or devices, then trials."""
    link, of = canvas.link, _ROWS[canvas.link.name]
    rows = distributions.first_rows(canvas, of)
    columns = [each for each in rows.select_dtypes("number").dropna(axis=1, how="all") if each not in link.titles]
    _check_labels(canvas, columns)
    own = name in link.results.about.own_metrics.get(link.name, ())
    if name == "delay_s" and not own and (drawn := distributions.packet_delays(canvas, tail)):
        return drawn[0]
    if own or name not in columns:
        of, rows = "trials", canvas.rows_of(link.results.trials)
        if name not in (metrics := [*canvas.means["metric"].unique(), "decision_time_s"]):
            raise InputError(f"y: these results have no {name!r}. {suggest(name, {*metrics, *columns})}")
    return distributions.distributions(canvas, rows, of, [name], tail)[0]
