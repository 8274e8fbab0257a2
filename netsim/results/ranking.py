"""What the trials allow to be said about who is best, by the scenario's `rank`."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from netsim.results import statistics
from netsim.results.group import Group
from netsim.results.metrics import SOLVER_NOISE
from netsim.results.statistics import Estimate

_CLEARLY_WORSE = 0.1  # of the safest policy's mean, for a metric that is no share


@dataclass(frozen=True)
class Ranking:
    unsafe: dict[str, list[str]] = field(default_factory=dict)
    """The policies marked †, each with the `safe` metrics on which it does worse than another.

    Air time alone can reward missing deadlines, so these are neither called best nor compared with a bound.
    """
    order: list[str] = field(default_factory=list)
    """The other policies that have the ranked metric, from the best mean to the worst."""
    unbeaten: list[str] = field(default_factory=list)
    """The rivals that the first of those doesn't beat by the paired interval."""
    best: str | None = None

    def mark(self, label: str) -> str:
        return " †" if label in self.unsafe else " *" if label == self.best else ""


def rank(group: Group) -> Ranking:
    unsafe: dict[str, list[str]] = {}
    for name in group.goal.safe:
        for safest in ordered(group, name)[:1]:
            for label in worse(group, safest, name):
                unsafe.setdefault(label, []).append(name)
    for label in giving_up(group, [label for label in group.trials if label not in unsafe]):
        unsafe[label] = ["undelivered"]
    everyone = ordered(group, group.goal.metric)
    order = [label for label in everyone if label not in unsafe]
    if not order:
        return Ranking(unsafe)
    # A leader that is left alone has to beat the unsafe as well, or nothing has been shown.
    rivals = [label for label in (order if len(order) > 1 else everyone) if label != order[0]]
    unbeaten = [label for label in rivals if not _beats(group, order[0], label)]
    # A policy without the metric may have been the best, and one without a safe metric's value may be unsafe.
    whole = not group.failed and {*everyone, *unsafe} == set(group.trials) and all(map(group.holders, group.goal.safe))
    whole = whole and not blind(group)
    return Ranking(unsafe, order, unbeaten, order[0] if rivals and whole and not unbeaten else None)


def blind(group: Group) -> list[str]:
    """The safe metrics that can't tell who starves users, as more is safer and every policy has 0."""
    high = [name for name in group.goal.safe if group.sign(name) < 0 and group.holders(name)]
    return [name for name in high if not any(group.estimate(label, name).mean for label in group.holders(name))]


def ordered(group: Group, metric: str) -> list[str]:
    """The policies that have this metric, from the best mean to the worst."""
    return sorted(group.holders(metric), key=lambda label: group.sign(metric) * group.estimate(label, metric).mean)


def allowance(group: Group, metric: str, safest_mean: float) -> float:
    """By how much a mean may be worse than the safest one, where the trials are too few to tell."""
    described = group.describe(metric)
    return 0.01 if described.share else max(described.slack, described.negligible, _CLEARLY_WORSE * abs(safest_mean))


def worse(group: Group, safest: str, metric: str) -> list[str]:
    """The policy with the best mean among those that are shown to be less safe than this one, and all after it."""
    sign, least = group.sign(metric), group.estimate(safest, metric).mean
    negligible = max(group.describe(metric).negligible, SOLVER_NOISE * abs(least))
    means = {label: sign * group.estimate(label, metric).mean for label in ordered(group, metric)}
    for label in (each for each in means if means[each] > sign * least):
        by = group.difference(label, safest, metric)
        surely = (by.ci_low if sign > 0 else -by.ci_high) > negligible
        if surely or means[label] - sign * least > allowance(group, metric, least):
            return [each for each in means if means[each] >= means[label]]
    return []


def giving_up(group: Group, labels: list[str]) -> list[str]:
    """Those of these policies that leave clearly more undelivered than another.

    Where nearly every deadline is missed anyway, `missed` can't tell a policy that tries from one that serves nobody.
    """
    name = "undelivered"
    means = {label: group.estimate(label, name).mean for label in group.holders(name) if label in labels}
    if "missed" not in group.goal.safe or not means:
        return []
    least = min(means.values())
    margin = min(allowance(group, name, least), _CLEARLY_WORSE * (1 - least))
    return [label for label, mean in means.items() if mean - least > margin]


def bounding(group: Group, ranking: Ranking, metric: str) -> str | None:
    """The policy whose bound on this metric stands for all.

    A bound depends on what was delivered, and by when. The lowest of the safe policies' holds for each of them.
    """
    bound = group.describe(metric).bound
    return next((each for each in ordered(group, bound) if _is_bounded(group, ranking, each, bound)), None)


def gap(group: Group, ranking: Ranking, label: str, metric: str) -> Estimate:
    """By what part a safe policy's mean is above that bound."""
    bound = group.describe(metric).bound
    if (lowest := bounding(group, ranking, metric)) is None or not _is_bounded(group, ranking, label, bound):
        return statistics.UNKNOWN
    return statistics.relative(group.trials[label], metric, group.trials[lowest], bound)


def _is_bounded(group: Group, ranking: Ranking, label: str, bound: str) -> bool:
    """A trial in which a controller has changed the network has no bound, and no other policy's holds for it."""
    most = max(each[bound].count() for each in group.trials.values())
    return label not in ranking.unsafe and group.trials[label][bound].count() == most


def _beats(group: Group, label: str, other: str) -> bool:
    """The charge for undelivered bits is an estimate, so a lead in time has to hold without it too."""
    metric, views = group.goal.metric, [group]
    pair = {each: group.trials[each] for each in (label, other)}
    if metric == "transmission_time_s" and any(
        "charged_time_s" in t and t["charged_time_s"].any() for t in pair.values()
    ):
        uncharged = {each: t.assign(**{metric: t[metric] - _charge(t)}) for each, t in pair.items()}
        views.append(replace(group, trials=uncharged))
    noise = SOLVER_NOISE * abs(pair[other][metric].mean())
    leads = (view.difference(label, other, metric) for view in views)
    return all((-by.ci_high if group.sign(metric) > 0 else by.ci_low) > noise for by in leads)


def _charge(trials: pd.DataFrame) -> pd.Series:
    """It is a mean over the users of files, and the time is one over all."""
    files = trials["file_users"] / trials["requests"] if "file_users" in trials else np.nan
    return (trials["charged_time_s"] * pd.Series(files, trials.index).fillna(1)).fillna(0)
