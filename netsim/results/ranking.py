"""What the trials allow to be said about who is best."""

from dataclasses import dataclass

import pandas as pd

from netsim.results import statistics
from netsim.results.metrics import MAIN, SOLVER_NOISE
from netsim.results.tables import Group

_CLEARLY_MORE_MISSED = 0.01


@dataclass(frozen=True)
class Ranking:
    misses_more: set[str]
    """Time alone can reward missing deadlines, so these are neither called best nor compared with a bound."""
    best: str | None
    """The policy that beats each of the rest on the link's main metric, by the paired interval."""


def ranked_by(group: Group) -> str:
    """An error that was really measured outranks the formula's. Pairs have neither."""
    held = {name for each in group.trials.values() for name in each.dropna(axis=1, how="all")}
    return next((name for name in ("measured_error", MAIN[group.link]) if name in held), "sum_rate_bps")


def rank(group: Group) -> Ranking:
    trials, metric = group.trials, ranked_by(group)
    misses_more: set[str] = set()
    if group.link == "downlink" and trials:
        safest = min(trials.values(), key=lambda each: statistics.estimate(each, "missed").mean)
        more = {label: statistics.difference(each, safest, "missed") for label, each in trials.items()}
        misses_more = {label for label, by in more.items() if by.ci_low > 0 or by.mean > _CLEARLY_MORE_MISSED}
    if metric == "sum_rate_bps":  # the only one of which more is better
        trials = {label: each.assign(sum_rate_bps=-each[metric]) for label, each in trials.items()}
    rest = {label: each for label, each in trials.items() if label not in misses_more}
    if len(trials) < 2 or group.failed:
        return Ranking(misses_more, None)
    leader = min(rest, key=lambda label: statistics.estimate(rest[label], metric).mean)
    # A leader that is left alone has to beat those who miss more as well, or nothing has been shown.
    rivals = [each for label, each in (rest if len(rest) > 1 else trials).items() if label != leader]
    return Ranking(misses_more, leader if all(_beats(rest[leader], each, metric) for each in rivals) else None)


def _beats(trials: pd.DataFrame, other: pd.DataFrame, metric: str) -> bool:
    """The charge for undelivered bits is an estimate, so a lead in time has to hold without it too."""
    pairs = [(trials, other)]
    charged = any("charged_time_s" in each and each["charged_time_s"].any() for each in (trials, other))
    if metric == "transmission_time_s" and charged:
        pairs.append((_uncharged(trials), _uncharged(other)))
    return all(
        statistics.difference(*pair, metric).ci_high < -SOLVER_NOISE * abs(other[metric].mean()) for pair in pairs
    )


def _uncharged(trials: pd.DataFrame) -> pd.DataFrame:
    return trials.assign(transmission_time_s=trials["transmission_time_s"] - trials["charged_time_s"])
