"""The policies that can be compared with each other, and the estimates by which they are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from netsim.results import statistics
from netsim.results.metrics import Metric, describe
from netsim.results.percentiles import Percentile
from netsim.results.statistics import Estimate
from netsim.scenario.goals import Goal


@dataclass(frozen=True)
class Group:
    """The policies of one link at one sweep point."""

    point: dict[str, Any]
    link: str
    trials: dict[str, pd.DataFrame]
    """By label, for policies that finished every trial."""
    failed: dict[str, pd.DataFrame]
    goal: Goal
    own: Sequence[str] = ()
    """The user's metrics."""
    cells: int = 0
    """Of the downlink, if that is known."""
    percentile: Callable[[str, str], Percentile | None] | None = None
    """Gives a label's metric over all trials. It is asked only for percentiles, as it may have to read every user."""

    def describe(self, metric: str) -> Metric:
        return describe(metric, self.own)

    def sign(self, metric: str) -> int:
        """1 if less is better, and -1 if more is."""
        goal = self.goal
        high = goal.highest if metric == goal.metric else metric in goal.safer_high or self.describe(metric).high
        return -1 if high else 1

    def holders(self, metric: str) -> list[str]:
        """The policies that finished and have this metric."""
        return [label for label, each in self.trials.items() if metric in each and each[metric].notna().any()]

    def estimate(self, label: str, metric: str) -> Estimate:
        if (key := (label, metric)) not in self._estimates:
            pooled, trials = self._pooled(label, metric), self.trials[label]
            self._estimates[key] = pooled.estimate() if pooled else statistics.estimate(trials, metric, self.own)
        return self._estimates[key]

    def difference(self, label: str, other: str, metric: str) -> Estimate:
        if (own := self._pooled(label, metric)) and (others := self._pooled(other, metric)):
            return own.difference(others)
        return statistics.difference(self.trials[label], self.trials[other], metric, self.own)

    def relative(self, label: str, other: str, metric: str) -> Estimate:
        """By what part one policy's mean is above another's."""
        if (own := self._pooled(label, metric)) and (others := self._pooled(other, metric)):
            return own.relative(others)
        return statistics.relative(self.trials[label], metric, self.trials[other], metric, self.own)

    @cached_property
    def _estimates(self) -> dict[tuple[str, str], Estimate]:
        return {}

    def _pooled(self, label: str, metric: str) -> Percentile | None:
        return self.percentile(label, metric) if self.percentile and self.describe(metric).percentile else None
