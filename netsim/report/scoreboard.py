"""The comparison as tables of text, which the terminal, the HTML report and LaTeX all show."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import pandas as pd

from netsim.results import statistics
from netsim.results.metrics import BOUND_OF, BOUNDS, BUILT_IN, MAIN, SOLVER_NOISE, describe
from netsim.results.ranking import Ranking, rank, ranked_by
from netsim.results.statistics import Estimate
from netsim.results.tables import Group, Tables

_PREFIXES = {"s": [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")], "bit/s": [(1e6, "Mbit/s"), (1e3, "kbit/s"), (1.0, "bit/s")]}
_PAIRED = ("transmission_time_s", "missed", "completion_time_s", "classification_error", "measured_error", "objective")
_BY_KIND = (".transmission_time_s", ".missed", ".measured_error")
LEGEND = "Means with 95% intervals. Comparisons are paired: every policy met the same users and channels."


@dataclass
class Board:
    title: str
    headers: list[str]
    text_columns: int
    """How many columns at the start hold names, not numbers."""
    sections: list[list[list[str]]] = field(default_factory=list)
    """The rows of each sweep point."""
    notes: list[str] = field(default_factory=list)


_Cell = Callable[[Group, str, Ranking], str]


def boards(
    results: Tables, chosen: Sequence[str] = (), groups: Sequence[Group] | None = None, differences: bool = False
) -> Iterator[Board]:
    for link, baseline in sorted(results.baselines(chosen).items()):
        own = [group for group in (results.groups if groups is None else groups) if group.link == link]
        maker = _Maker(results, own)
        main = MAIN[link] if link == "downlink" or MAIN[link] in maker.held else "sum_rate_bps"
        versus = (
            {f"vs {baseline}": _versus(baseline, main)} if list(results.about.links.values()).count(link) > 1 else {}
        )
        if link == "downlink":
            scores = maker.means(main, *maker.if_any("charged_time_s"), "missed", *maker.if_any("undelivered"))
            scores |= maker.means("completion_time_s") | versus | maker.gap("above slot bound", main)
            yield maker.board("Downlink", scores | maker.means("utilisation", "offered_load"), True)
            if plans := maker.means("planned_time_s"):
                plans |= maker.gap("above plan bound", "planned_time_s")
                plans |= maker.means("plan_overload", "plan_shortfall")
                yield maker.board("Plans", plans, needs="planned_time_s")
        else:
            scores = maker.means(main) | versus | maker.means("measured_error")
            if versus and "measured_error" in maker.held:
                scores[f"measured, vs {baseline}"] = _versus(baseline, "measured_error")
            scores |= maker.means("objective")
            scores |= maker.gap("objective above bound", "objective") | maker.means("sum_rate_bps")
            yield maker.board("Uplink", scores, True)
        by_class = [name for name in maker.held if name.endswith(_BY_KIND)]
        for first in range(0, len(by_class), 4):
            yield maker.board(
                "By class" if link == "downlink" else "By task", maker.means(*by_class[first : first + 4])
            )
        others = [name for name in maker.held if name not in BUILT_IN and "." not in name]
        for first in range(0, len(others), 2):
            columns: dict[str, _Cell] = {}
            for name in others[first : first + 2]:
                columns |= maker.means(name) | (maker.differences(baseline, name) if versus else {})
            yield maker.board(f"Your {link} metrics", columns)
        if differences and versus:
            paired = [name for name in maker.held if name in (*_PAIRED, main)]
            yield maker.board(f"{link.capitalize()}, paired differences", maker.differences(baseline, *paired))


def unit_for(metric: str, typical: float) -> tuple[float, str]:
    """The size and name of the unit in which a metric of this magnitude reads best."""
    described = describe(metric)
    if described.share or described.unit == "%":
        return 0.01, "%"
    units = _PREFIXES.get(described.unit, [(1.0, described.unit)])
    return next((each for each in units if typical >= each[0] or not typical), units[-1])


def heading(metric: str, unit: str) -> str:
    return f"{describe(metric).title} ({unit})" if unit else describe(metric).title


def show(estimate: Estimate, unit: float = 1.0, sign: str = "", least_half: float = 0.0) -> str:
    """With as many digits as the interval supports. One that is far from symmetric is given by its ends."""
    mean, low, high = (value / unit for value in estimate[:3])
    if math.isnan(mean):
        return ""
    half = (high - low) / 2
    if not half > max(1e-9 * abs(mean), least_half):
        return f"{mean:{sign}.4g}" if abs(mean) > least_half else "0"
    digits = max(0, 1 - math.floor(math.log10(half)))
    if digits > 8 or abs(mean) > 1e9:
        return f"{mean:{sign}.3e} ± {half:.1e}"
    if abs(low + high - 2 * mean) > 0.3 * half:
        return "{} ({}–{})".format(*(f"{value:.{digits}f}" if value else "0" for value in (mean, low, high)))
    return f"{mean:{sign if mean else ''}.{digits}f} ± {half:.{digits}f}"


def value_text(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _percent(estimate: Estimate) -> str:
    text = show(estimate, 0.01, "+", least_half=5e-4)
    return text and f"{text}%"


def _versus(baseline: str, metric: str) -> _Cell:
    def cell(group: Group, label: str, _: Ranking) -> str:
        if label == baseline or baseline not in group.trials:
            return ""
        return _percent(statistics.relative(group.trials[label], metric, group.trials[baseline][metric]))

    return cell


def _gap(trials: pd.DataFrame, metric: str) -> Estimate:
    return statistics.relative(trials, metric, trials[BOUND_OF[metric]])


class _Maker:
    def __init__(self, results: Tables, groups: list[Group]) -> None:
        self.groups, self.swept = groups, results.about.swept
        self.rankings = [rank(group) for group in groups]
        labels = {label for group in groups for label in group.trials}
        means = results.summary[results.summary["policy"].isin(labels)].dropna(subset="mean")
        self.held = means.groupby("metric", sort=False)["mean"].agg(lambda values: values.abs().median()).to_dict()
        self.nonzero = set(means.loc[means["mean"] != 0, "metric"])
        if "charged_time_s" in self.held:  # in the unit of the time that it is part of
            self.held["charged_time_s"] = self.held["transmission_time_s"]

    def if_any(self, metric: str) -> list[str]:
        return [metric] * (metric in self.nonzero)

    def means(self, *metrics: str) -> dict[str, _Cell]:
        def column(metric: str) -> tuple[str, _Cell]:
            size, unit = unit_for(metric, self.held[metric])
            return heading(metric, unit), lambda group, label, _: show(
                statistics.estimate(group.trials[label], metric), size
            )

        return dict(column(metric) for metric in metrics if metric in self.held)

    def differences(self, baseline: str, *metrics: str) -> dict[str, _Cell]:
        def column(metric: str) -> tuple[str, _Cell]:
            size, unit = unit_for(metric, self.held[metric])

            def cell(group: Group, label: str, _: Ranking) -> str:
                if label == baseline or baseline not in group.trials:
                    return ""
                return show(statistics.difference(group.trials[label], group.trials[baseline], metric), size, "+")

            return f"{describe(metric).title} − {baseline}" + (
                f" ({'points' if unit == '%' else unit})" if unit else ""
            ), cell

        return dict(column(metric) for metric in metrics)

    def gap(self, header: str, metric: str) -> dict[str, _Cell]:
        def cell(group: Group, label: str, ranking: Ranking) -> str:
            gap = _gap(group.trials[label], metric)
            return "" if label in ranking.misses_more or gap.mean < -SOLVER_NOISE else _percent(gap)

        return {header: cell} if BOUND_OF[metric] in self.held else {}

    def board(self, title: str, columns: dict[str, _Cell], ranked: bool = False, needs: str | None = None) -> Board:
        columns = columns or {"": lambda *_: ""}
        board = Board(title, [*self.swept, "policy", *columns], len(self.swept) + 1)
        for group, ranking in zip(self.groups, self.rankings, strict=True):
            point, rows = [value_text(value) for value in group.point.values()], []
            for label, trials in group.trials.items():
                if needs is None or trials[needs].notna().any():
                    mark = " †" if label in ranking.misses_more else " *" if ranked and label == ranking.best else ""
                    rows.append([*point, label + mark, *(cell(group, label, ranking) for cell in columns.values())])
            rows += [[*point, label, "failed", *[""] * (len(columns) - 1)] for label in group.failed if ranked]
            board.sections.append(rows)
        board.notes = list(self._notes(ranked, needs))
        return board

    def _notes(self, ranked: bool, needs: str | None) -> Iterator[str]:
        some = [next(iter(group.trials.values())) for group in self.groups if group.trials]
        trials = pd.concat(some) if some else pd.DataFrame(columns=[*BOUNDS, "unreachable"])
        won = {ranked_by(group) for group, ranking in zip(self.groups, self.rankings, strict=True) if ranking.best}
        if ranked and won:
            end = "highest" if max(won) == "sum_rate_bps" else "lowest"
            yield f"* Best: the {end} {describe(max(won)).title}, by every paired interval."
        if ranked and any(ranking.misses_more for ranking in self.rankings):
            yield "† Misses more deadlines than another policy, so it is neither ranked nor compared with a bound."
        if ranked and "charged_time_s" in self.nonzero:
            yield "Charged time is the part of the transmission time that stands in for undelivered bits."
        everyone = (each for group in self.groups for each in group.trials.values())
        if needs and any(_gap(each, needs).mean < -SOLVER_NOISE for each in everyone):
            yield "A plan that undercuts the bound has no gap: it overloads cells, or doesn't carry the whole files."
        if ranked and "unreachable" in self.held:
            lost, scored = trials["unreachable"].sum(), trials["requests"].sum()
            yield f"{lost:,.0f} of {lost + scored:,.0f} requests had no rate before their deadline, and are not scored."
        if needs and trials["slot_bound_s"].notna().any() and (lacking := trials["plan_bound_s"].isna().sum()):
            yield f"In {lacking:,} of {len(trials):,} trials no plan carries every file. They have no plan bound."
