"""The method of analogues: what followed similar pasts may follow this one."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netsim.arrays import FloatArray
from netsim.errors import InputError
from netsim.readers.trace import Trace
from netsim.scenario.foresight import DRAWS
from netsim.world.forecasters import Forecaster, History

_MOST_SAMPLES = 4096  # more were no better on real drives, as neighbours are then near copies of each other
_MOST_VALUES = 20_000_000  # samples × frames
_LEAST_APART_S = 1.0
_SPANS = 4
_LEVEL_WEIGHT = 0.5
_DEEPEST, _LEAST_BPS = 0.03, 1e3  # dips below this share of a past's mean rate, or below this rate, all look alike


class Analogues(Forecaster):
    """Its futures are those that followed the nearest of some pasts, such as `netsim.forecast_samples` gives.

    A past is known by the logs of its mean rates over four spans, from the current frame to the whole history. Their
    mean is its level, and the rest its shape. Each future is scaled to the user's own level, so shape counts for more.
    """

    def __init__(self, past_bps: ArrayLike, future_bps: ArrayLike, frame_s: float, draws: int = DRAWS) -> None:
        """Both are [sample, frame]. The past ends with the current frame, and the future starts with it."""
        from scipy.spatial import KDTree

        past_bps, self._future_bps = np.asarray(past_bps, float), np.array(future_bps, float)
        if not (past_bps.ndim == self._future_bps.ndim == 2 and len(past_bps) == len(self._future_bps) and draws >= 1):
            raise ValueError("past_bps and future_bps should both be [sample, frame], and draws at least 1")
        spans = np.geomspace(1, past_bps.shape[1], _SPANS).round()
        self._means = (np.arange(past_bps.shape[1], 0, -1)[:, None] <= spans) / spans
        self._frame_s = frame_s
        self._level, features = self._described(past_bps)
        self._pasts = KDTree(features)
        self._draws = min(draws, len(past_bps))

    def predict(self, history: History) -> FloatArray:
        is_alike = history.rate_bps.shape[1] == len(self._means) and math.isclose(history.frame_s, self._frame_s)
        if not is_alike or history.ahead > self._future_bps.shape[1]:
            raise ValueError("its samples have other frames. Draw them with this clock, history_s and horizon_s")
        level, features = self._described(history.rate_bps)
        nearest = np.reshape(self._pasts.query(features, self._draws)[1], (len(level), -1)).T
        futures_bps: FloatArray = self._future_bps[nearest, : history.ahead]
        futures_bps *= np.exp(level - self._level[nearest])[:, :, None]
        futures_bps[:, :, 0] = history.rate_bps[:, -1]
        return futures_bps

    def _described(self, past_bps: FloatArray) -> tuple[FloatArray, FloatArray]:
        """level[sample], and what pasts are compared by: [sample, feature]."""
        means_bps = past_bps @ self._means
        logs = np.log(means_bps + _DEEPEST * means_bps[:, -1:] + _LEAST_BPS)
        level = logs.mean(axis=1)
        return level, np.column_stack([logs - level[:, None], _LEVEL_WEIGHT * level])

    def __deepcopy__(self, _: Any) -> Analogues:
        return self  # it never changes, and each run would copy megabytes


def samples_to_hold(frames: int) -> int:
    """Of this length, past and future together."""
    if (most := _MOST_VALUES // frames) < DRAWS:
        text = f"analogues can't hold samples of {frames:,} frames: the limit is {_MOST_VALUES // DRAWS:,}"
        raise InputError(f"{text}. Set a shorter horizon_s, or use longer frames.")
    return min(most, _MOST_SAMPLES)


def windows_of(logs: Trace, frame_s: float, past: int, ahead: int) -> tuple[FloatArray, FloatArray]:
    """The mean rates in so many frames up to, and from, moments that are spread over the drives.

    Before a drive its first rate stands, as in a history. After its end it runs backwards, so that short drives serve.
    """
    lasts_s = logs.leaves_s - logs.appears_s
    count = min(samples_to_hold(past + ahead), int(lasts_s.sum() / max(frame_s, _LEAST_APART_S)))
    if count < DRAWS:
        needed_s = DRAWS * max(frame_s, _LEAST_APART_S)
        raise InputError(f"these logs have {logs}. That is too little to learn from, which takes {needed_s:g} s")
    step = np.arange(count)
    moment_s = (step + step * 0.618034 % 1) * lasts_s.sum() / count  # uneven, so as to meet no rhythm of the logs
    drive = np.cumsum(lasts_s).searchsorted(moment_s, "right")
    moment_s -= (np.cumsum(lasts_s) - lasts_s)[drive]
    edges_s = (moment_s // frame_s)[:, None] * frame_s + np.arange(1 - past, ahead + 1) * frame_s
    rate_bps = np.empty((count, past + ahead - 1))
    for each in np.unique(drive):
        rate_bps[drive == each] = np.diff(_bits_by(logs, each, edges_s[drive == each])).clip(0) / frame_s
    return rate_bps[:, :past], rate_bps[:, past - 1 :]


def _bits_by(logs: Trace, drive: int, time_s: FloatArray) -> FloatArray:
    """All that the drive carries from its start to these times, going there and back again."""
    rows = slice(logs.first_row[drive], logs.first_row[drive + 1] - 1)
    rate_bps, step_s = (np.append(each, each[::-1]) for each in (logs.values[rows, 0], logs.step_s[rows]))
    ends_s, bits = np.cumsum(np.append(0, step_s)), np.cumsum(np.append(0, rate_bps * step_s))
    rounds, into_s = np.divmod(time_s, ends_s[-1])
    since_start = rounds * bits[-1] + np.interp(into_s, ends_s, bits)
    return np.asarray(np.where(time_s < 0, rate_bps[0] * time_s, since_start))
