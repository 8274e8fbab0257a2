"""Safety margins for tasks whose errors are known only roughly.

Balancing the likeliest errors leaves each task the worst about equally often. But the expected worst error is least
when a task is the worst in proportion to what it costs to improve. So cheap tasks should be kept ahead.
"""

import numpy as np

from netsim.arrays import FloatArray
from netsim.solvers.problem import LearningProblem

_LOGISTIC_SCALE = 0.55  # √3 / π: that of a logistic distribution whose standard deviation is 1
_MOST_ODDS, _MOST_DOUBT = 1000.0, 0.5


def margins(problem: LearningProblem, label_samples: FloatArray, doubt: FloatArray) -> FloatArray:
    """[task]: factors of at least 1 on the weights.

    label_samples[task, label]: where the best powers without margins end.
    doubt[task]: the standard deviation of the log of each error there.
    """
    errors, falls = problem.curves.errors_and_falls(label_samples)
    fall_per_sample = (falls[problem.task] * problem.by_label.share).sum(axis=1)
    speed = np.zeros(len(doubt))  # how far the log of its error falls, if its best device has the band to itself
    np.maximum.at(speed, problem.task, fall_per_sample * problem.samples_alone)
    if not speed.any():
        return np.ones(len(doubt))
    errors = errors * (speed > 0)
    dearest = np.argmin(np.where(errors > 0.99 * errors.max(), speed, np.inf))
    odds = (speed / speed[dearest]).clip(1, _MOST_ODDS)
    factors: FloatArray = odds ** (_LOGISTIC_SCALE * np.hypot(doubt, doubt[dearest]).clip(max=_MOST_DOUBT))
    return factors
