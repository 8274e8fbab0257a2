"""The comparison as tables of text, which the terminal, the HTML report and LaTeX all show.

No metric is known here by name: each goes where its `Metric` says, and those that `rank` names go first.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from netsim.errors import suggest
from netsim.report.link import MOST_POINTS, Link, links
from netsim.report.words import listed, percent, show, value_text
from netsim.results.capacity import LOAD_KEYS, SATISFIED, Capacity, capacities
from netsim.results.group import Group
from netsim.results.metrics import MAIN, OWN, PLANS, REPORT_ONLY, SOLVER_NOISE
from netsim.results.ranking import blind
from netsim.results.statistics import Estimate
from netsim.results.tables import Tables

LEGEND = "Means with 95% intervals. Comparisons are paired: every policy met the same users and channels."
_MOST_COLUMNS = 6


class Row(NamedTuple):
    label: str
    mark: str
    cells: list[str]


@dataclass
class Section:
    """The rows of one sweep point. In a board without `keys`, `point` is empty or holds a heading."""

    point: list[str]
    rows: list[Row]


@dataclass
class Board:
    title: str
    headers: list[str]
    """Of the cells."""
    sections: list[Section]
    keys: list[str] = field(default_factory=list)
    """The titles of the swept keys."""
    notes: list[str] = field(default_factory=list)
    corner: str = "policy"


_Columns = dict[str, Callable[[Group, str], str]]


def boards(
    results: Tables, chosen: Sequence[str] = (), most_points: int = MOST_POINTS, whole: bool = False
) -> Iterator[Board]:
    """`whole` adds the tables that a first look does without."""
    for link in links(results):
        yield from link_boards(link, results.baselines(chosen)[link.name], most_points, whole)


def link_boards(link: Link, baseline: str, most_points: int, whole: bool) -> Iterator[Board]:
    maker, name = _Maker(link, baseline, link.groups[:most_points]), link.name.capitalize()
    tables = {metric: link.describe(metric).table for metric in link.held if "." not in metric}
    joining = {tables.get(metric) for metric in link.ranked} - {MAIN, OWN, PLANS, ""}
    main = [*link.deciding, *(each for kinds in (joining, {MAIN}) for each in tables if tables[each] in kinds)]
    main = list(dict.fromkeys(main))
    yield maker.board(name, maker.scores(main, compared=link.ranked), ranked=True)
    for title in dict.fromkeys(tables.values()):
        metrics = [each for each in tables if tables[each] == title and each not in main]
        if title == OWN:
            for some in _cut(metrics, _MOST_COLUMNS // 2):
                yield maker.board(f"Your {link.name} metrics", maker.scores(some, compared=some))
        elif title and (whole or title not in REPORT_ONLY):
            yield from (maker.board(title, maker.scores(some)) for some in _cut(metrics, _MOST_COLUMNS))
    for metric in dict.fromkeys([*link.deciding, *(each for each in tables if link.describe(each).by_class)]):
        for some in _cut(link.parts_of(metric), _MOST_COLUMNS):
            title = f"{link.heading(metric)}, by {'class' if link.name == 'downlink' else 'task'}"
            columns = {each.rpartition(".")[0]: maker.mean(each, link.unit(metric)[0]) for each in some}
            yield maker.board(title[0].upper() + title[1:], columns)
    yield from _capacity_boards(link, most_points)
    paired = [each for each in main if each in link.deciding or link.describe(each).drawn]
    for some in _cut(paired * (whole and len(link.labels) > 1), _MOST_COLUMNS):
        yield maker.board(f"{name}, paired differences", dict(maker.difference(each) for each in some))


def _capacity_boards(link: Link, most_points: int) -> Iterator[Board]:
    keys, sections = [key for key in link.keys if key not in LOAD_KEYS], []
    for point, found in list(capacities(link.groups))[:most_points]:
        rows = [Row(label, "", [_capacity_text(each)]) for label, each in found.items()]
        sections.append(Section([value_text(point[key]) for key in keys], rows))
    if sections:
        note = f"The most users a cell with {SATISFIED:.0%} of them satisfied, interpolated between the sweep's points."
        yield Board("Capacity", ["users a cell"], sections, [link.titles[key] for key in keys], [note])


def _capacity_text(found: Capacity) -> str:
    if not any(map(math.isinf, found)):
        return show(Estimate(found.capacity, found.ci_low, found.ci_high, 0))
    beyond = {-math.inf: f"under {found.swept_from:.3g}", math.inf: f"over {found.swept_to:.3g}"}
    value, low, high = (beyond.get(each, f"{each:.3g}") for each in found[:3])
    return value if low == high else f"{value} ({low} to {high})"


def compares_by_ratio(link: Link, metric: str) -> bool:
    """A ratio means little where values can be zero or negative."""
    trials = link.results.trials
    return not link.describe(metric).bursty and trials.loc[trials["link"] == link.name, metric].min() > 0


def _cut(names: list[str], size: int) -> list[list[str]]:
    return [names[first : first + size] for first in range(0, len(names), size)]


class _Maker:
    def __init__(self, link: Link, baseline: str, groups: list[Group]) -> None:
        self.link, self.baseline, self.groups = link, baseline, groups

    def scores(self, metrics: Sequence[str], compared: Sequence[str] = ()) -> _Columns:
        """Each one's mean, then perhaps how it differs from the baseline's, and then from its bound."""
        link, columns = self.link, _Columns()
        for metric in metrics:
            columns[link.heading(metric)] = self.mean(metric, link.unit(metric)[0])
            if metric in compared and len(link.labels) > 1:
                header, cell = self._ratio(metric) if compares_by_ratio(link, metric) else self.difference(metric)
                columns[f"{link.describe(metric).title} {header}" if header in columns else header] = cell
            if (bound := link.describe(metric).bound) in link.held:
                columns[f"above {link.describe(bound).title}"] = self._gap(metric)
        return columns

    def mean(self, metric: str, size: float) -> Callable[[Group, str], str]:
        return lambda group, label: show(group.estimate(label, metric), size)

    def difference(self, metric: str) -> tuple[str, Callable[[Group, str], str]]:
        size, unit = self.link.unit(metric)
        unit = f" ({'points' if unit == '%' else unit})" if unit else ""
        return (
            f"{self.link.describe(metric).title} − {self.baseline}{unit}",
            lambda group, label: (
                show(group.difference(label, self.baseline, metric), size, "+") if self._differs(group, label) else ""
            ),
        )

    def _ratio(self, metric: str) -> tuple[str, Callable[[Group, str], str]]:
        return (
            f"vs {self.baseline}",
            lambda group, label: (
                percent(group.relative(label, self.baseline, metric)) if self._differs(group, label) else ""
            ),
        )

    def _differs(self, group: Group, label: str) -> bool:
        return label != self.baseline and self.baseline in group.trials

    def _gap(self, metric: str) -> Callable[[Group, str], str]:
        def cell(group: Group, label: str) -> str:
            gap = self.link.gap(group, label, metric)
            return "" if gap.mean < -SOLVER_NOISE else percent(gap)

        return cell

    def board(self, title: str, columns: _Columns, ranked: bool = False) -> Board:
        link, columns = self.link, columns or {"": lambda *_: ""}
        board = Board(title, list(columns), [], [link.titles[key] for key in link.keys])
        for group in self.groups:
            marks = {label: link.ranking(group).mark(label) for label in group.trials}
            rows = [
                Row(
                    label, mark if ranked else mark.replace(" *", ""), [cell(group, label) for cell in columns.values()]
                )
                for label, mark in marks.items()
            ]
            rows = [row for row in rows if ranked or any(row.cells)]
            rows += [Row(label, "", ["failed", *[""] * (len(columns) - 1)]) for label in group.failed if ranked]
            board.sections.append(Section([value_text(group.point[key]) for key in link.keys], rows))
        board.notes = list(self._main_notes() if ranked else self._plan_notes() if title == PLANS else ())
        return board

    def _main_notes(self) -> Iterator[str]:
        link, rankings = self.link, [(group, self.link.ranking(group)) for group in self.groups]
        won = (f"{extreme(group)} {link.describe(group.goal.metric).title}" for group, each in rankings if each.best)
        harms = [link.describe(name).title for name in link.harms(self.groups)]
        if ends := list(dict.fromkeys(won)):
            among = " of the policies without †" * bool(harms)
            yield f"* Best: it has the {listed(ends, 'or')}{among}, by a lead too large to be chance (95% confidence)."
        if harms:
            yield (
                f"† Unsafe: it does worse than another policy on {listed(harms, 'or')}. "
                "Its other scores may come at that cost, so it is not ranked or compared with a bound."
            )
        if titles := list(dict.fromkeys(link.describe(name).title for each in self.groups for name in blind(each))):
            yield f"No policy is called best where all have 0 {listed(titles, 'or')}, as that can't show who is safe."
        worlds = self._worlds()
        if is_empty := link.name == "downlink" and len(worlds) and not worlds["requests"].any():
            yield "No request arrived in the time that is scored."
        if link.results.outdated:
            yield "An earlier netsim stored this run, and summary.csv keeps that one's percentiles and intervals."
        for name in (*link.ranked, *link.safe) if link.held and not is_empty else ():
            if name not in link.held:
                needs = link.describe(name).needs
                hint = f"It needs `{needs}`." if needs else suggest(name, link.held)
                yield f"No policy is called best, as {link.name}.rank names {name!r}, and no trial has that. {hint}"
        if "charged_time_s" in link.held:
            yield "Charged time is the part of the transmission time that stands in for undelivered bits."
        if "unreachable" in link.held and len(worlds):
            lost, scored = worlds["unreachable"].sum(), worlds["requests"].sum()
            if link.results.outdated:
                yield f"{lost:,.0f} more requests were out of reach. The netsim that stored this run left them out."
            else:
                yield f"{lost:,.0f} of {scored:,.0f} requests were out of reach, and score as users who got nothing."

    def _plan_notes(self) -> Iterator[str]:
        gaps = (self.link.gap(group, label, "planned_time_s").mean for group in self.groups for label in group.trials)
        if any(gap < -SOLVER_NOISE for gap in gaps):
            yield "A plan that undercuts the bound has no gap: it overloads cells, or doesn't carry the whole files."
        trials = self._worlds()
        if len(trials) and (lacking := (trials["slot_bound_s"].notna() & trials["plan_bound_s"].isna()).sum()):
            yield f"In {lacking:,} of {len(trials):,} trials no plan carries every file. They have no plan bound."

    def _worlds(self) -> pd.DataFrame:
        """A row for each trial at each point, from any one policy."""
        return pd.concat(
            [next(iter(group.trials.values())) for group in self.groups if group.trials] or [pd.DataFrame()]
        )


def extreme(group: Group) -> str:
    return "highest" if group.goal.highest else "lowest"
