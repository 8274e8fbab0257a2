"""`netsim.forecast_samples`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from netsim.engine.downlink.forecasting.training import ForecastSamples, draw_samples
from netsim.errors import InputError
from netsim.scenario.load import ScenarioLike, load
from netsim.world.downlink import DownlinkModel
from netsim.world.forecasters import Persistence
from netsim.world.models import built

MAX_VALUES = 50_000_000  # samples × frames


def forecast_samples(
    scenario: ScenarioLike, count: int, *, overrides: Mapping[str, Any] | None = None, seed: int | None = None
) -> ForecastSamples:
    """Histories with their true futures, to train a forecaster on. They come from worlds that no trial meets.

    Each is one user at a random frame before its deadline. Its future is as long as the longest forecast: `horizon_s`,
    or else the longest deadline. Logs and paths are the scenario's own, so give it others than those to be tested on.
    """
    if not isinstance(count, int | np.integer) or isinstance(count, bool) or count < 1:
        raise InputError(f"count should be a whole number from 1, not {count!r}")
    point = load(scenario, overrides=overrides, seed=seed).points[0]
    if not (downlink := point.scenario.downlink):
        raise InputError("the scenario has no downlink to forecast")
    # The scenario's own forecaster may be the one that is still to be trained. An instance is shown the logs' columns.
    untrained = downlink.model_copy(update={"forecast": downlink.forecast.model_copy(update={"by": Persistence()})})
    model = built(replace(point, scenario=point.scenario.model_copy(update={"downlink": untrained})), "downlink")
    assert isinstance(model, DownlinkModel)
    if count > (most := MAX_VALUES // (model.history_frames + model.most_ahead)):
        raise InputError(f"{count:,} samples of this length pass the limit of {most:,}")
    return draw_samples(model, count)
