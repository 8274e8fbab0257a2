"""Means and paired differences with their 95% intervals. Trials are the independent unit."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtri, stdtrit

from netsim.arrays import FloatArray
from netsim.results.metrics import describe

TAIL = 0.025
_BURST = 0.1  # the share by which a trial that wasn't met may be worse than the worst that was


class Estimate(NamedTuple):
    mean: float
    ci_low: float
    ci_high: float
    trials: int


UNKNOWN = Estimate(np.nan, np.nan, np.nan, 0)


def student(values: FloatArray) -> Estimate:
    """Over the values that aren't NaN. One value has no interval."""
    values = values[~np.isnan(values)]
    if not (count := len(values)):
        return UNKNOWN
    mean = float(values.mean())
    spread = values.std(ddof=1) if count > 1 else np.nan
    half = stdtrit(count - 1, 1 - TAIL) * spread / np.sqrt(count)
    return Estimate(mean, mean - half, mean + half, count)


def estimate(trials: pd.DataFrame, metric: str, own: Collection[str] = ()) -> Estimate:
    """Of one policy's trials at one point. `own` names the user's metrics, here and below."""
    described = describe(metric, own)
    ((values, weights),) = _shared((trials, metric), own=own)
    mean, low, high, count = student(_linearised(values, weights))
    if described.bursty and count > 1:
        high = max(_highest_share(values, weights), _binomial_high(mean, weights.sum()))
        low = 1 - max(_highest_share(1 - values, weights), _binomial_high(1 - mean, weights.sum()))
    if described.share:
        low, high = np.clip([low, high], 0, 1)
    elif described.added and described.unit and low < 0 <= values.min():  # as for a few trials' stalls
        low = 0
    return Estimate(mean, float(low), float(high), count)


def difference(trials: pd.DataFrame, baseline: pd.DataFrame, metric: str, own: Collection[str] = ()) -> Estimate:
    """One policy's metric minus another's, trial by trial. Both have the same trials, in the same order."""
    (values, weights), (others, other_weights) = _shared((trials, metric), (baseline, metric), own=own)
    mean, low, high, count = student(_linearised(values, weights) - _linearised(others, other_weights))
    if describe(metric, own).bursty and count > 1:  # bursts that weren't seen leave its size in doubt, not its sign
        high = max(high, _highest_share(values - others, weights)) if mean >= 0 else high
        low = min(low, -_highest_share(others - values, weights)) if mean <= 0 else low
    if describe(metric, own).share:
        low, high = np.clip([low, high], -1, 1)
    return Estimate(mean, float(low), float(high), count)


def relative(
    trials: pd.DataFrame, metric: str, others: pd.DataFrame, reference: str, own: Collection[str] = ()
) -> Estimate:
    """By what part a metric's mean is above that of a `reference` in `others`: the same metric, or its bound."""
    return excess(*(_linearised(*each) for each in _shared((trials, metric), (others, reference), own=own)))


def excess(values: FloatArray, reference: FloatArray) -> Estimate:
    """mean(values) / mean(reference) - 1, over the trials that have both, with the delta method's interval."""
    both = ~np.isnan(values + reference)
    if not both.any() or (base := reference[both].mean()) == 0:
        return UNKNOWN
    ratio = values[both].mean() / base
    return student(ratio - 1 + (values[both] - ratio * reference[both]) / base)


def _shared(*columns: tuple[pd.DataFrame, str], own: Collection[str]) -> list[tuple[FloatArray, FloatArray]]:
    """Each metric's values and weights, in the trials that have them all."""
    found = [(trials[metric].to_numpy(float), _weights(trials, metric, own)) for trials, metric in columns]
    known = np.all([~np.isnan(values) & (weights > 0) for values, weights in found], axis=0)
    return [(values[known], weights[known]) for values, weights in found]


def _weights(trials: pd.DataFrame, metric: str, own: Collection[str]) -> FloatArray:
    """What each trial's value is a mean over: its requests, its class's, or a ratio's denominator. Otherwise 1."""
    described = describe(metric, own)
    if not described.per_request:
        factors = [trials[name].to_numpy(float) for name in described.over if name in trials]  # old results lack some
        return np.array(np.prod([np.ones(len(trials)), *factors], axis=0))
    kind, dot, _ = metric.rpartition(".")
    weights = np.array(trials[f"{kind}{dot}requests"], float)
    if not kind and (counts := [trials[name].to_numpy(float) for name in described.users if name in trials]):
        weights = np.where(np.isnan(counts).all(axis=0), weights, np.nansum(counts, axis=0))
    return weights


def _linearised(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Numbers whose plain mean is the weighted one, and whose spread is the delta method's for that ratio of sums."""
    if not len(values) or not np.ptp(weights):
        return values
    mean = np.average(values, weights=weights)
    return np.array(mean + (values - mean) * weights / weights.mean())


def _highest_share(values: FloatArray, weights: FloatArray) -> float:
    """The upper end for a mean of trials' shares, allowing for one more trial that is worse than any seen.

    It is the highest mean that any likely chances of these trials give: Owen's empirical likelihood. Which chances
    are likely doesn't depend on the shares, so no further miss can lower it, as it can Student's end.
    """
    worst = max(values.max(), 0)
    values = np.append(values, min(worst + _BURST + min(worst, _BURST), 1))
    weights = np.append(weights, weights.mean())
    high = 0.0
    for _ in range(4 if np.ptp(weights) else 1):  # Dinkelbach's steps to the highest ratio
        high = np.average(values, weights=weights * _likely_chances(weights * (values - high)))
    return float(high)


def _likely_chances(gains: FloatArray) -> FloatArray:
    """In proportion, the chances with the highest mean gain among those that a likelihood-ratio test accepts.

    They are 1 / (1 + tilt × the gap to the highest gain). Newton's method finds the tilt, on logarithms.
    """
    gap = gains.max() - gains
    if gap.max() < 1e-12:
        return np.ones(len(gains))
    allowed = ndtri(TAIL) ** 2 / 2 / len(gap)
    tilt = np.sqrt(2 * allowed) / gap.std()
    for _ in range(100):
        chances = 1 / (1 + tilt * gap)
        mean = chances.mean()
        lost = np.log(mean) - np.log(chances).mean()
        step = np.log(allowed / lost) * lost * mean / chances.var()
        if abs(step) < 1e-7:
            break
        tilt *= np.exp(np.clip(step, -1, 2))
    return np.array(chances)


def _binomial_high(share: float, requests: float) -> float:
    """Clopper and Pearson's upper end, as if requests were independent. Trials that happen to agree prove no more."""
    return float(betaincinv(share * requests + 1, (1 - share) * requests, 1 - TAIL)) if share < 1 else 1.0
