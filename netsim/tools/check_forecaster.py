"""Trying a forecaster on awkward cases, and for the faults that would quietly spoil a comparison."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from netsim.arrays import FloatArray, frozen
from netsim.engine.downlink.forecasting.accuracy import forecast_scores
from netsim.engine.downlink.forecasting.training import forecaster_of
from netsim.errors import InputError
from netsim.runtime import plugins
from netsim.scenario.forecasters import CAUSAL
from netsim.scenario.foresight import BY
from netsim.scenario.load import load
from netsim.tools.check_policy import PolicyCheck, lasting_state
from netsim.world.downlink import DownlinkModel
from netsim.world.forecasters import Forecaster, History
from netsim.world.models import built
from netsim.world.predictor import Prediction, Predictor

_SHADOWED: dict[str, Any] = {"channel": {"shadowing": {}}}
_USUAL = "roads with shadowing"
CASES: dict[str, dict[str, Any]] = {
    _USUAL: _SHADOWED,
    "one user": {"users": {"count": 1}},
    "users who stand still": {"users": {"count": 5, "speed_mps": 0}},
    "only the current frame to predict": {"users": {"count": 5, "deadline_s": 0.5}},
    "a cell without bandwidth, so rates of 0": {"cells": {"radius_m": 100, "residual_mhz": [10, 0]}},
    "arrivals and a short horizon": {"users": {"arrivals_per_s": 2, "duration_s": 8}, "forecast": {"horizon_s": 3}},
}


class _WithAnyColumn(Predictor):
    """The cases have no log, so a column that a forecaster reads is all ones."""

    def __call__(self, history: History, cells: int) -> Prediction:
        columns: dict[str, FloatArray] = defaultdict(lambda: frozen(np.ones(history.rate_bps.shape)))
        return super().__call__(replace(history, columns=columns), cells)


def is_forecaster(target: Any) -> bool:
    reference = target.get("use") if isinstance(target, dict) else target
    if not isinstance(reference, str) or ":" not in reference:
        return reference in CAUSAL
    value = plugins.load(reference).value
    return isinstance(value, type) and issubclass(value, Forecaster)


def examine(by: Any) -> PolicyCheck:
    """`by` is a value of `downlink.forecast.by`."""
    usual = _model(by, _SHADOWED)
    predictor = forecaster_of(usual)
    assert isinstance(predictor, Predictor)
    kind = type(predictor.forecaster)
    found, before = PolicyCheck(kind.__name__), lasting_state(kind)
    found.findings += [(name, _fault(_model(by, settings))) for name, settings in CASES.items()]
    if found.findings[0][1]:
        return found
    scores = [forecast_scores(usual.world(trial)) for trial in (0, 1, 0)]
    leaks = [name for name, state in lasting_state(kind).items() if state != before.get(name)]
    leak = f"it changes {', '.join(leaks)}, which the next trial would see. Keep state, and any generator, on self."
    found.findings.append(("no state outlives a trial", leak if leaks else None))
    unsteady = "the same trial gave other forecasts the second time. Seed its generator, and don't read the clock."
    found.findings.append(("repeatable", None if scores[0] == scores[2] else unsteady))
    others = {name: forecast_scores(_model(name, _SHADOWED).world(0))["forecast_error"] for name in CAUSAL}
    rivals = ", ".join(f"{error:.0%} for {name}" for name, error in others.items())
    found.speed = f"Its forecast_error on {_USUAL} is {scores[0]['forecast_error']:.0%}, against {rivals}."
    if "forecast_coverage" in scores[0]:
        found.speed += f" Its forecast_coverage is {scores[0]['forecast_coverage']:.0%}, where 80% is ideal."
    return found


def _model(by: Any, settings: dict[str, Any]) -> DownlinkModel:
    model = built(load({"downlink": settings}, overrides={BY: by}).points[0], "downlink")
    assert isinstance(model, DownlinkModel)
    if isinstance(predictor := model.forecaster, Predictor):
        model.forecaster = _WithAnyColumn(**vars(predictor))
    return model


def _fault(model: DownlinkModel) -> str | None:
    try:
        forecast_scores(model.world(0))
    except InputError as error:
        return str(error)
    return None
