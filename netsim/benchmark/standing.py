"""One task's results: who stands where."""

import math
from collections.abc import Sequence
from dataclasses import replace

from netsim.report.link import links
from netsim.report.results import Results
from netsim.results.ranking import bounding, rank
from netsim.results.statistics import UNKNOWN, Estimate


class Standing:
    def __init__(self, results: Results, built_ins: Sequence[str]) -> None:
        (self.link,) = links(results)
        self.built_ins = built_ins
        (self.group,) = self.link.groups
        self.metric = self.group.goal.metric
        self.ranking = self.link.ranking(self.group)
        finished = {label: trials for label, trials in self.group.trials.items() if label in built_ins}
        among_themselves = rank(replace(self.group, trials=finished)).order
        self.best_built_in = next(iter(among_themselves), None)
        """It doesn't depend on the user's policies, although one that is safer can earn it a †."""

    @property
    def labels(self) -> list[str]:
        """The safe policies from the best to the worst, then the unsafe ones likewise, and then those that failed."""
        sign = self.group.sign(self.metric)
        unsafe = sorted(self.ranking.unsafe, key=lambda label: sign * self.score(label).mean)
        return list(dict.fromkeys([*self.ranking.order, *unsafe, *self.link.labels]))

    def score(self, label: str, metric: str | None = None) -> Estimate:
        return self.group.estimate(label, metric or self.metric) if label in self.group.trials else UNKNOWN

    def difference(self, label: str) -> Estimate:
        if self.best_built_in is None or label not in self.group.trials:
            return UNKNOWN
        return self.group.difference(label, self.best_built_in, self.metric)

    @property
    def bound(self) -> float:
        """No safe policy's mean can be better. NaN where none is known."""
        name = self.group.describe(self.metric).bound
        holder = bounding(self.group, self.ranking, self.metric) if name else None
        return self.score(holder, name).mean if holder else math.nan

    @property
    def heading(self) -> str:
        return f"{self.link.heading(self.metric)}, {'higher' if self.group.goal.highest else 'lower'} is better"
