"""Means and paired differences with their 95% intervals. Trials are the independent unit."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtrit

from netsim.arrays import FloatArray
from netsim.results.metrics import describe

_TAIL = 0.025


class Estimate(NamedTuple):
    mean: float
    ci_low: float
    ci_high: float
    trials: int


UNKNOWN = Estimate(np.nan, np.nan, np.nan, 0)


def student(values: FloatArray) -> Estimate:
    """Over the values that aren't NaN. One value has no interval."""
    values = values[~np.isnan(values)]
    if not len(values):
        return UNKNOWN
    mean, count = float(values.mean()), len(values)
    half = stdtrit(count - 1, 1 - _TAIL) * values.std(ddof=1) / np.sqrt(count) if count > 1 else np.nan
    return Estimate(mean, mean - half, mean + half, count)


def estimate(trials: pd.DataFrame, metric: str) -> Estimate:
    """Of one policy's trials at one point.

    Student's interval is too narrow for rare misses, and empty for none. So for a share of requests it is widened to
    hold the exact binomial interval (Clopper and Pearson) that independent requests would give.
    """
    mean, low, high, count = student(trials[metric].to_numpy(float))
    if requests := _requests(trials, metric):
        exact = _binomial(mean, requests)
        if metric.endswith("missed") or mean == 0:
            low, high = np.minimum(low, exact[0]), np.maximum(high, exact[1])
    if describe(metric).share:
        low, high = np.clip([low, high], 0, 1)
    return Estimate(mean, float(low), float(high), count)


def difference(trials: pd.DataFrame, baseline: pd.DataFrame, metric: str) -> Estimate:
    """One policy's metric minus another's, trial by trial. Both have the same trials, in the same order."""
    mean, low, high, count = student(trials[metric].to_numpy(float) - baseline[metric].to_numpy(float))
    if low == high == 0 and (requests := _requests(trials, metric)):
        high = _binomial(0.0, requests)[1]
        low = -high
    if describe(metric).share:
        low, high = np.clip([low, high], -1, 1)
    return Estimate(mean, float(low), float(high), count)


def excess(values: FloatArray, reference: FloatArray) -> Estimate:
    """mean(values) / mean(reference) - 1, over the trials that have both, with the delta method's interval."""
    both = ~np.isnan(values + reference)
    if not both.any() or (base := reference[both].mean()) == 0:
        return UNKNOWN
    ratio = values[both].mean() / base
    return student(ratio - 1 + (values[both] - ratio * reference[both]) / base)


def _requests(trials: pd.DataFrame, metric: str) -> float:
    """How many requests a metric is a share of, or 0 if it is none of that kind."""
    kind, dot, base = metric.rpartition(".")
    column = f"{kind}{dot}requests"
    return float(trials[column].sum()) if base in ("missed", "undelivered") and column in trials else 0.0


def _binomial(share: float, count: float) -> tuple[float, float]:
    hits = share * count
    low = betaincinv(hits, count - hits + 1, _TAIL) if share > 0 else 0.0
    return low, betaincinv(hits + 1, count - hits, 1 - _TAIL) if share < 1 else 1.0
