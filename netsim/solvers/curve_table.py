"""`Curves` for the compiled solvers, which take one task at a time."""

import numpy as np

from netsim.arrays import FloatArray
from netsim.runtime.jit import inlined
from netsim.solvers.curves import Curves

SCALE, B, FLOOR, CEILING, LABELS = range(5)


def as_table(curves: Curves) -> FloatArray:
    """[5, task], with the rows that are named above."""
    return np.array([curves.scale, curves.b, curves.floor, curves.ceiling, curves.labels], float)


@inlined
def task_height(curves: FloatArray, task: int, samples: FloatArray, falling: FloatArray) -> float:
    """A task's error above its floor, from samples[task, label].

    falling[task, label] becomes each label's part of that, or 0 where its curve is flat.
    """
    most, labels, total = curves[CEILING, task] - curves[FLOOR, task], int(curves[LABELS, task]), 0.0
    for label in range(labels):
        height = curves[SCALE, task] * (labels * samples[task, label]) ** -curves[B, task]
        total += min(height, most) / labels
        falling[task, label] = height / labels if height < most else 0.0
    return total
