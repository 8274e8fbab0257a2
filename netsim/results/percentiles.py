"""Percentiles over the users or packets of all trials. Trials are the independent unit.

The mean of each trial's own percentile is another number: of four users, the 5th percentile is nearly the least.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtr, ndtri, stdtrit

from netsim.arrays import FloatArray, IntArray
from netsim.results.statistics import TAIL, UNKNOWN, Estimate

_EDGE, _DELAY = 0.05, 0.99
_INWARDS = 5
_STEPS = 100
_CHANCES = (np.arange(_STEPS) + 0.5) / _STEPS  # the two ends of an interval are among them
_NORMAL = ndtri(_CHANCES)


class Percentile(NamedTuple):
    value: float
    plausible: FloatArray
    """Equally likely values of the true percentile, ascending. NaN where the sample is too small to say."""
    surplus: FloatArray
    """[trial]: how many more of its users or packets are at or below `value` than the share of all trials gives."""

    def estimate(self) -> Estimate:
        return _around(self.value, self.plausible, len(self.surplus))

    def difference(self, other: Percentile) -> Estimate:
        own, others = self._paired(other)
        return _around(self.value - other.value, own - others, len(self.surplus))

    def relative(self, other: Percentile) -> Estimate:
        if not other.value:
            return UNKNOWN
        own, others = self._paired(other)
        ratios = np.divide(own, others, out=np.full(others.shape, np.inf), where=others > 0)
        return _around(self.value / other.value - 1, ratios - 1, len(self.surplus))

    def _paired(self, other: Percentile) -> tuple[FloatArray, FloatArray]:
        """Equally likely pairs of true values, whose ranks are correlated as the trials' surpluses are."""
        scale = np.linalg.norm(self.surplus) * np.linalg.norm(other.surplus)
        correlation = np.clip(self.surplus @ other.surplus / scale, -1, 1) if scale else 0.0
        normal = correlation * _NORMAL[:, None] + np.sqrt(1 - correlation**2) * _NORMAL
        step = np.minimum(ndtr(normal) * _STEPS, _STEPS - 1).astype(np.int64)
        return self.plausible[:, None], other.plausible[step]


Key = tuple[Any, ...]
"""The swept values, the policy and the metric."""


def percentile(level: float, trial: IntArray, values: FloatArray, counts: FloatArray | None = None) -> Percentile:
    """Of values that can't be negative. `trial` counts from 0. With `counts`, the values are a histogram's steps.

    The interval is Woodruff's: one for the share below the percentile, put through the sample's own quantiles. That
    share is given a beta distribution with the variance seen between trials, but no less than independence gives.
    """
    order = np.argsort(values)
    ascending = values[order]
    weights = np.ones(len(values)) if counts is None else counts
    ranks = np.cumsum(weights[order])
    total = ranks[-1]
    value = np.quantile(ascending, level) if counts is None else ascending[ranks.searchsorted(level * total)]
    surplus, inflation = _between_trials(trial, weights, values <= value)
    if (trials := np.count_nonzero(np.bincount(trial))) < 2:
        return Percentile(value, np.full(_STEPS, np.nan), surplus)
    # Few trials reach far into a tail, so how they differ is also read nearer the middle.
    inner = ascending[ranks.searchsorted(total * (_INWARDS * level if level < 0.5 else 1 - _INWARDS * (1 - level)))]
    inflation = max(inflation, _between_trials(trial, weights, values <= inner)[1])
    inflation *= trials / (trials - 1) * (stdtrit(trials - 1, TAIL) / ndtri(TAIL)) ** 2
    independent = total / max(inflation, 1)
    rank = total * betaincinv(level * independent, (1 - level) * independent, _CHANCES)
    rank = np.where(_CHANCES < 0.5, np.floor(rank), np.ceil(rank + 0.5))  # outwards, to values that were seen
    plausible = ascending[ranks.searchsorted(np.minimum(rank, total))]
    plausible[(1 - level) ** total > _CHANCES] = 0  # the chance that all of the sample is above the percentile
    return Percentile(value, plausible if level**total < TAIL else np.full(_STEPS, np.nan), surplus)


def of_run(
    parts: Callable[[str], Iterator[pd.DataFrame]], swept: Sequence[str], trials: pd.DataFrame
) -> dict[Key, Percentile]:
    """As stored, or else from the users and delays tables, holding one policy's rows at one point at a time."""
    if stored := list(parts("percentiles")):
        return _from_table(pd.concat(stored), swept)
    found, numbers = {}, np.unique(trials["trial"])

    def add(key: Key, level: float, rows: pd.DataFrame, column: str, counts: FloatArray | None = None) -> None:
        pooled = percentile(level, numbers.searchsorted(rows["trial"]), rows[column].to_numpy(float), counts)
        found[key] = pooled._replace(surplus=np.append(pooled.surplus, np.zeros(len(numbers) - len(pooled.surplus))))

    if "edge_throughput_bps" in trials:
        for key, users in _by_run((_throughputs(part, swept) for part in parts("users")), swept):
            add((*key, "edge_throughput_bps"), _EDGE, users, "throughput_bps")
    if "edge_file_throughput_bps" in trials:
        for key, users in _by_run((_perceived(part, swept) for part in parts("users")), swept):
            add((*key, "edge_file_throughput_bps"), _EDGE, users, "file_throughput_bps")
    for key, delays in _by_run((part[np.isfinite(part["delay_s"])] for part in parts("delays")), swept):
        classes = {f"{name}.": rows for name, rows in delays.groupby("class") if name}
        for prefix, rows in ({"": delays} | classes).items():
            add((*key, f"{prefix}delay_p99_s"), _DELAY, rows, "delay_s", rows["packets"].to_numpy(float))
    return found


def as_table(found: dict[Key, Percentile], swept: Sequence[str]) -> Iterator[pd.DataFrame]:
    """Each one's fields end to end, in the column `number`."""
    if found:
        numbers = [np.hstack(each) for each in found.values()]
        heads = pd.DataFrame(list(found), columns=[*swept, "policy", "metric"])
        yield heads.take(np.repeat(heads.index, [len(each) for each in numbers])).assign(number=np.hstack(numbers))


def _from_table(table: pd.DataFrame, swept: Sequence[str]) -> dict[Key, Percentile]:
    found = {key: rows.to_numpy() for key, rows in table.groupby([*swept, "policy", "metric"], sort=False)["number"]}
    return {key: Percentile(each[0], each[1 : 1 + _STEPS], each[1 + _STEPS :]) for key, each in found.items()}


def _between_trials(trial: IntArray, weights: FloatArray, below: NDArray[np.bool_]) -> tuple[FloatArray, float]:
    """Each trial's surplus of those `below`, and its variance over what independence would give."""
    share = np.average(below, weights=weights)
    surplus = np.array(np.bincount(trial, weights * (below - share)), float)
    return surplus, float(surplus @ surplus / (weights.sum() * share * (1 - share))) if share < 1 else 0.0


def _around(value: float, plausible: FloatArray, trials: int) -> Estimate:
    ends = np.quantile(plausible, [TAIL, 1 - TAIL], method="inverted_cdf")
    if not np.isfinite(ends).all():
        return Estimate(float(value), np.nan, np.nan, trials)
    return Estimate(float(value), float(min(ends[0], value)), float(max(ends[1], value)), trials)


def _throughputs(users: pd.DataFrame, swept: Sequence[str]) -> pd.DataFrame:
    """The table has no such column where all traffic is files."""
    of_files = (users["delivered_bits"] / users["completion_time_s"]).fillna(0)
    throughput_bps = users["throughput_bps"].fillna(of_files) if "throughput_bps" in users else of_files
    return users[[*swept, "policy", "trial"]].assign(throughput_bps=throughput_bps)


def _perceived(users: pd.DataFrame, swept: Sequence[str]) -> pd.DataFrame:
    """Only users of files and packets have such a throughput, and a part may hold none of those."""
    return users.reindex(columns=[*swept, "policy", "trial", "file_throughput_bps"]).dropna(
        subset="file_throughput_bps"
    )


def _by_run(parts: Iterable[pd.DataFrame], swept: Sequence[str]) -> Iterator[tuple[Key, pd.DataFrame]]:
    """The rows of each policy at each point, which follow one another through the parts."""
    keys = [*swept, "policy"]
    pieces = ((key, rows.drop(columns=keys)) for part in parts for key, rows in part.groupby(keys, sort=False))
    for key, own in itertools.groupby(pieces, lambda piece: piece[0]):
        yield key, pd.concat([rows for _, rows in own], ignore_index=True)
