"""report.html, with its figures and the LaTeX tables."""

from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from netsim.report.latex import latex
from netsim.report.link import MOST_POINTS, Link, links
from netsim.report.painter import draw_figures
from netsim.report.scoreboard import LEGEND, link_boards
from netsim.report.verdict import verdict
from netsim.results.folder import Folder
from netsim.results.tables import Tables
from netsim.runtime.storage import digest
from netsim.scenario.source import dump

REPORT = ("report.html", "summary.tex", "figures/*")


def publish_report(results: Tables, folder: Path, baselines: Sequence[str], painter: Executor | None = None) -> None:
    from netsim.runtime.plugins import package_digest

    key = digest(results.about.key, results.baselines(baselines), package_digest())
    if Folder(folder).holds(key):
        return
    shown = links(results)
    text = _text(results, shown, baselines, whole=True)
    Folder(folder).check(REPORT)
    with Folder(folder).publish(key, clear=REPORT) as stage:
        figures = draw_figures(shown, (stage / "figures").absolute(), folder.absolute(), painter)
        page = _render("report.html", figures=figures, scenario=dump(results.about.scenario), **text)
        (stage / "report.html").write_text(page, "utf-8")
        (stage / "summary.tex").write_text(latex(text["tables"], text["cut"]), "utf-8")


def tables_html(results: Tables) -> str:
    return _render("tables.html", **_text(results, links(results), (), whole=False))


def _text(results: Tables, shown: list[Link], baselines: Sequence[str], whole: bool) -> dict[str, Any]:
    chosen, cut = results.baselines(baselines), any(len(link.groups) > MOST_POINTS for link in shown)
    return {
        "about": results.about,
        "verdicts": [verdict(link, chosen[link.name]) for link in shown],
        "tables": [board for link in shown for board in link_boards(link, chosen[link.name], MOST_POINTS, whole)],
        "legend": LEGEND,
        "cut": "Only the first sweep points are shown. The summary table has them all." * cut,
    }


def _render(template: str, **values: Any) -> str:
    import jinja2

    loader = jinja2.PackageLoader("netsim.report", "")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.get_template(template).render(**values)
