"""One link's part of the results, as tables and figures need it: which metrics and swept keys there are to show."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from netsim.report.titles import key_titles, setting_text
from netsim.report.words import heading, unit_for
from netsim.results.group import Group
from netsim.results.metrics import BOUNDS, Metric, describe
from netsim.results.ranking import Ranking, bounding, gap, rank
from netsim.results.statistics import Estimate
from netsim.results.tables import Tables

MOST_POINTS = 200


class Link:
    def __init__(self, results: Tables, name: str) -> None:
        self.results, self.name = results, name
        self.labels = [label for label, link in results.about.links.items() if link == name]
        self.titles = key_titles(results.about.swept, results.about.links)
        self._rankings: dict[int, Ranking] = {}

    @cached_property
    def means(self) -> pd.DataFrame:
        """Its rows of the summary."""
        summary = self.results.summarise() if self.results.outdated else self.results.summary
        return summary[summary["policy"].isin(self.labels)].dropna(subset="mean")

    @cached_property
    def marked_means(self) -> pd.DataFrame:
        """As figures show them: with a column `unsafe`, and at each point just the one bound that the tables use."""
        unsafe, bounds = set[tuple[Any, ...]](), set[tuple[Any, ...]]()
        for group in self.groups:
            point, ranking = [group.point[key] for key in self.keys], self.ranking(group)
            unsafe |= {(*point, label) for label in ranking.unsafe}
            for metric in self.held:
                if bound := self.describe(metric).bound:
                    bounds.add((*point, bounding(group, ranking, metric), bound))
        rows = list(self.means[[*self.keys, "policy", "metric"]].itertuples(index=False, name=None))
        means = self.means.assign(unsafe=np.array([row[:-1] in unsafe for row in rows], bool))
        return means.loc[[row[-1] not in BOUNDS or row in bounds for row in rows]]

    @cached_property
    def keys(self) -> list[str]:
        """The swept keys, but for those of the other link that change nothing here."""
        swept, others = self.results.about.swept, set(self.results.about.links.items())
        foreign = tuple(
            start for label, link in others if link != self.name for start in (f"{link}.", f"policies.{label}.")
        )

        def matters(key: str) -> bool:
            rest = [*(each for each in swept if each != key), "policy", "metric"]
            return bool((self.means.groupby(rest)["mean"].nunique() > 1).any())

        return [key for key in swept if not key.startswith(foreign) or matters(key)]

    @cached_property
    def groups(self) -> list[Group]:
        """One for each combination of `keys`."""
        found: dict[tuple[Any, ...], Group] = {}
        for group in self.results.groups:
            if group.link == self.name:
                found.setdefault(tuple(group.point[key] for key in self.keys), group)
        return list(found.values())

    @cached_property
    def held(self) -> dict[str, float]:
        """Each metric that has something to show, with the size of a typical mean."""
        sizes = self.means["mean"].abs().groupby(self.means["metric"], sort=False)
        typical, largest = sizes.median().to_dict(), sizes.max().to_dict()
        if "charged_time_s" in typical:  # in the unit of the time that it is part of
            typical["charged_time_s"] = typical["transmission_time_s"]
        if "decision_time_s" in (*self.ranked, *self.safe):
            typical["decision_time_s"] = largest["decision_time_s"] = self.results.trials["decision_time_s"].median()
        wanted = {*self.ranked, *self.safe}
        return {
            name: size or largest[name]
            for name, size in typical.items()
            if largest[name] or name in wanted or not self.describe(name).if_any
        }

    @cached_property
    def ranked(self) -> list[str]:
        """What it is ranked by: one metric, unless a sweep changes the default."""
        return list(dict.fromkeys(group.goal.metric for group in self.groups))

    @cached_property
    def safe(self) -> list[str]:
        return list(dict.fromkeys(name for group in self.groups for name in group.goal.safe))

    @property
    def deciding(self) -> list[str]:
        """Those of the ranked and safe metrics that have values."""
        return [name for name in dict.fromkeys([*self.ranked, *self.safe]) if name in self.held]

    def ranking(self, group: Group) -> Ranking:
        if id(group) not in self._rankings:
            self._rankings[id(group)] = rank(group)
        return self._rankings[id(group)]

    def harms(self, groups: list[Group]) -> list[str]:
        """The metrics for which some policy is marked † at these points."""
        marked = (names for group in groups for names in self.ranking(group).unsafe.values())
        return list(dict.fromkeys(name for names in marked for name in names))

    def gap(self, group: Group, label: str, metric: str) -> Estimate:
        return gap(group, self.ranking(group), label, metric)

    def describe(self, metric: str) -> Metric:
        return describe(metric, self.results.about.own_metrics.get(self.name, ()))

    def unit(self, metric: str) -> tuple[float, str]:
        """Its size and name, the same in every table and figure."""
        return unit_for(self.describe(metric), self.held.get(metric, 0.0))

    def heading(self, metric: str) -> str:
        return heading(self.describe(metric), self.unit(metric)[1])

    def parts_of(self, metric: str) -> list[str]:
        """The same metric for each class or task, if there are several."""
        parts = [name for name in self.held if name.endswith(f".{metric}")]
        return parts if len(parts) > 1 and self.describe(metric) == describe(metric) else []

    def point_text(self, point: dict[str, Any], between: str = ", ") -> str:
        return between.join(setting_text(self.titles[key], value) for key, value in point.items() if key in self.keys)


def links(results: Tables) -> list[Link]:
    return [Link(results, name) for name in sorted(set(results.about.links.values()))]
