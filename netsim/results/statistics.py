"""Means and paired differences with their 95% intervals. Trials are the independent unit."""

from collections.abc import Collection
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


def student(values: FloatArray, weights: FloatArray | None = None) -> Estimate:
    """Over the values that aren't NaN. One value has no interval.

    A weighted mean is a ratio of two sums, so its interval is the delta method's.
    """
    known = ~np.isnan(values)
    if not known.any():
        return UNKNOWN
    values, count = values[known], int(known.sum())
    weights = np.ones(count) if weights is None else weights[known] / weights[known].mean()
    mean = float((values * weights).mean())
    spread = (weights * (values - mean)).std(ddof=1) if count > 1 else np.nan
    half = stdtrit(count - 1, 1 - _TAIL) * spread / np.sqrt(count)
    return Estimate(mean, mean - half, mean + half, count)


def estimate(trials: pd.DataFrame, metric: str, own: Collection[str] = ()) -> Estimate:
    """Of one policy's trials at one point. `own` names the user's metrics, here and below."""
    values, weights, described = trials[metric].to_numpy(float), _weights(trials, metric, own), describe(metric, own)
    mean, low, high, count = student(values, weights)
    if described.bursty and count > 1:
        high = max(high, _highest_share(values, weights), _binomial_high(mean, weights.sum()))
        low = min(low, 1 - _highest_share(1 - values, weights), 1 - _binomial_high(1 - mean, weights.sum()))
    if described.share:
        low, high = np.clip([low, high], 0, 1)
    elif described.added and described.unit and low < 0 <= np.nanmin(values):  # as for a few trials' stalls
        low = 0
    return Estimate(mean, float(low), float(high), count)


def difference(trials: pd.DataFrame, baseline: pd.DataFrame, metric: str, own: Collection[str] = ()) -> Estimate:
    """One policy's metric minus another's, trial by trial. Both have the same trials, in the same order."""
    values, weights = trials[metric].to_numpy(float) - baseline[metric].to_numpy(float), _weights(trials, metric, own)
    mean, low, high, count = student(values, weights)
    if describe(metric, own).bursty and count > 1:  # bursts that weren't seen leave its size in doubt, not its sign
        high = max(high, _highest_share(values, weights)) if mean >= 0 else high
        low = min(low, -_highest_share(-values, weights)) if mean <= 0 else low
    if describe(metric, own).share:
        low, high = np.clip([low, high], -1, 1)
    return Estimate(mean, float(low), float(high), count)


def relative(trials: pd.DataFrame, metric: str, reference: pd.Series, own: Collection[str] = ()) -> Estimate:
    """By what part a metric's mean is above that of a reference: another policy's column, or a bound's."""
    weights = _weights(trials, metric, own)
    return excess(trials[metric].to_numpy(float) * weights, reference.to_numpy(float) * weights)


def excess(values: FloatArray, reference: FloatArray) -> Estimate:
    """mean(values) / mean(reference) - 1, over the trials that have both, with the delta method's interval."""
    both = ~np.isnan(values + reference)
    if not both.any() or (base := reference[both].mean()) == 0:
        return UNKNOWN
    ratio = values[both].mean() / base
    return student(ratio - 1 + (values[both] - ratio * reference[both]) / base)


def _weights(trials: pd.DataFrame, metric: str, own: Collection[str]) -> FloatArray:
    """Each trial's requests, or its class's, for a metric that is a mean over them. Otherwise 1."""
    if not describe(metric, own).per_request:
        return np.ones(len(trials))
    kind, dot, _ = metric.rpartition(".")
    weights = trials[f"{kind}{dot}requests"]
    if not kind and (counts := [name for name in describe(metric).users if name in trials]):
        weights = trials[counts].sum(axis=1, min_count=1).fillna(weights)
    return np.array(weights.fillna(0), float)


def _highest_share(values: FloatArray, weights: FloatArray) -> float:
    """The upper end for a mean of trials' shares, allowing for one more trial that is worse than any seen.

    Misses come in bursts, which a few trials may not meet. The rarer they were, the less is known of their size, so
    the added trial lies between the worst one and 1, by the part of the trials that had none. The end is a quantile of
    the beta distribution with the Bayesian bootstrap's mean and variance. If all values are 0 or 1, that is Clopper
    and Pearson's over the trials.
    """
    known = ~np.isnan(values)
    values, weights = values[known], weights[known]
    least, worst = min(values.min(), 0), max(values.max(), 0)
    shares = (np.append(values, worst + (1 - worst) * np.mean(values == 0)) - least) / (1 - least)
    weights = np.append(weights, weights.mean()) / (weights.sum() + weights.mean())
    mean = weights @ shares
    variance = np.sum((weights * (shares - mean)) ** 2) * len(shares) / (len(shares) + 1)
    if variance > 1e-24:
        size = max(mean * (1 - mean) / variance - 1, 1)
        mean = betaincinv(mean * size, (1 - mean) * size, 1 - _TAIL)
    return float(least + (1 - least) * mean)


def _binomial_high(share: float, requests: float) -> float:
    """Clopper and Pearson's upper end, as if requests were independent. Trials that happen to agree prove no more."""
    return float(betaincinv(share * requests + 1, (1 - share) * requests, 1 - _TAIL)) if share < 1 else 1.0
