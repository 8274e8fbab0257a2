"""Path loss by ground distance."""

from collections.abc import Callable
from functools import partial

import numpy as np

from netsim.arrays import FloatArray
from netsim.scenario.propagation import LogDistance, PathLoss

LossDb = Callable[[FloatArray], FloatArray]


def model(config: PathLoss) -> LossDb:
    return partial(log_distance, config)


def log_distance(config: LogDistance, distance_m: FloatArray) -> FloatArray:
    loss: FloatArray = config.intercept_db + config.slope_db * np.log10(np.maximum(distance_m, 1.0))
    return loss
