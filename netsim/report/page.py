"""report.html, with its figures and the LaTeX tables."""

import base64
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netsim.report.latex import latex
from netsim.report.scoreboard import LEGEND, boards
from netsim.results.folder import Folder
from netsim.results.tables import Tables
from netsim.runtime.storage import digest
from netsim.scenario.source import dump

if TYPE_CHECKING:
    from netsim.report.charts import Chart

REPORT = ("report.html", "summary.tex", "figures/*")
_MOST_GROUPS = 200


def publish_report(results: Tables, folder: Path, baselines: Sequence[str]) -> None:
    from netsim.runtime.plugins import package_digest

    key = digest(results.about.key, results.baselines(baselines), package_digest())
    if Folder(folder).holds(key):
        return
    from netsim.report.style import save

    tables = list(boards(results, baselines, results.groups[:_MOST_GROUPS], differences=True))
    Folder(folder).check(REPORT)
    with Folder(folder).publish(key, clear=REPORT) as stage, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|constrained_layout not applied")  # very long or rare text in a label
        figures = []
        for chart in _charts(results):
            save(chart.figure, chart.data, stage / "figures" / chart.name)
            image = base64.b64encode((stage / "figures" / f"{chart.name}.png").read_bytes()).decode()
            figures.append({"name": chart.name, "caption": chart.caption, "image": image})
        page = _render("report.html", results, tables=tables, figures=figures, scenario=dump(results.about.scenario))
        (stage / "report.html").write_text(page, "utf-8")
        (stage / "summary.tex").write_text(latex(tables, _remark(results)), "utf-8")


def tables_html(results: Tables) -> str:
    return _render("tables.html", results, tables=boards(results, groups=results.groups[:_MOST_GROUPS]))


def _render(template: str, results: Tables, **values: Any) -> str:
    import jinja2

    loader = jinja2.PackageLoader("netsim.report", "")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.get_template(template).render(about=results.about, legend=LEGEND, cut=_remark(results), **values)


def _remark(results: Tables) -> str:
    return "Only the first sweep points are shown. The summary table has them all." * (
        len(results.groups) > _MOST_GROUPS
    )


def _charts(results: Tables) -> Iterator["Chart"]:
    from netsim.report import details
    from netsim.report.charts import point_text
    from netsim.report.example import example_charts
    from netsim.report.scores import score_charts
    from netsim.report.upload import upload_chart

    point = results.groups[-1].point

    def at_last_point(*charts: "Chart") -> list["Chart"]:
        return [replace(each, caption=f"{each.caption} At {point_text(point)}.") if point else each for each in charts]

    yield from score_charts(results, "downlink")
    yield from at_last_point(*example_charts(results), *details.user_chart(results, point))
    yield from score_charts(results, "uplink")
    yield from at_last_point(*details.task_chart(results, point), *upload_chart(results))
    yield from at_last_point(*details.time_chart(results, point))
