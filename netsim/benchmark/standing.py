"""One task's results: who stands where."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from netsim.report.link import links
from netsim.report.results import Results
from netsim.results.ranking import rank
from netsim.results.statistics import UNKNOWN, Estimate


class Standing:
    def __init__(self, results: Results, built_ins: Sequence[str], limits: Mapping[str, float]) -> None:
        (self.link,) = links(results)
        (self.group,) = self.link.groups
        self.built_ins, self.limits = built_ins, limits
        self.metric = self.group.goal.metric
        over = {
            label: [name for name, most in limits.items() if not self.score(label, name).mean <= most]
            for label in self.group.trials
        }
        safe = {label: trials for label, trials in self.group.trials.items() if not over[label]}
        among_safe = rank(replace(self.group, trials=safe, goal=self.group.goal._replace(safe=())))
        self.ranking = replace(among_safe, unsafe={label: names for label, names in over.items() if names})
        self.best_built_in = next((label for label in self.ranking.order if label in built_ins), None)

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
        if label == self.best_built_in:  # the allowance for rare misses would give even this an interval
            return Estimate(0.0, 0.0, 0.0, self.score(label).trials)
        return self.group.difference(label, self.best_built_in, self.metric)

    @property
    def bound(self) -> float:
        """For what the best built-in delivers, so that it doesn't depend on who is entered. NaN where none is known."""
        name = self.group.describe(self.metric).bound
        return self.score(self.best_built_in, name).mean if name and self.best_built_in else math.nan

    @property
    def heading(self) -> str:
        return f"{self.link.heading(self.metric)}, {'higher' if self.group.goal.highest else 'lower'} is better"
