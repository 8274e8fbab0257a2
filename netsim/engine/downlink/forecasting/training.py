"""Histories with their true futures, from training worlds, and the forecaster that learns from them."""

import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from netsim.arrays import FloatArray, frozen
from netsim.engine.downlink.forecasting.histories import histories_of
from netsim.engine.downlink.radio.tracks import track
from netsim.errors import InputError
from netsim.world.analogues import Analogues, samples_to_hold
from netsim.world.downlink import DownlinkModel, DownlinkWorld
from netsim.world.forecasters import History, LogColumns
from netsim.world.predictor import Oracle, Predictor, Untrained

_EACH_USER = 4
_EACH_WORLD = 256  # users
_EMPTY_WORLDS = 200  # in a row


class ForecastSamples(NamedTuple):
    history: History
    """With a row for each sample."""
    future_bps: FloatArray
    """[sample, frame]: what `predict` should return for it."""


def forecaster_of(model: DownlinkModel) -> Oracle | Predictor:
    """A run's own copy."""
    if isinstance(untrained := model.forecaster, Untrained):
        # Users' mean rates don't depend on each other, so a crowd is the quickest way to many samples.
        crowded = copy.copy(model)
        crowd: dict[str, Any] = dict.fromkeys(("per_cell", "arrivals_per_s", "duration_s"))
        crowd |= {"count": _EACH_WORLD // _EACH_USER, "warmup_s": 0.0}
        crowded.config = model.config.model_copy(update={"users": model.config.users.model_copy(update=crowd)})
        history, future_bps = draw_samples(crowded, samples_to_hold(model.history_frames + model.most_ahead))
        analogues = Analogues(history.rate_bps, future_bps, history.frame_s, untrained.draws)
        model.forecaster = Predictor(analogues, untrained.digest)
    assert not isinstance(model.forecaster, Untrained)
    return model.forecaster.fresh()


def draw_samples(model: DownlinkModel, count: int) -> ForecastSamples:
    parts, found, empty, trial = list[ForecastSamples](), 0, 0, 0
    while found < count:
        part, trial = _samples(model.world(trial, "training")), trial + 1
        if part:
            parts, found, empty = [*parts, part], found + len(part.future_bps), 0
        elif (empty := empty + 1) == _EMPTY_WORLDS:
            ahead_s = model.most_ahead * model.clock.frame_s
            raise InputError(f"hardly any user stays for a whole forecast of {ahead_s:g} s. Set a shorter horizon_s.")

    def joined(arrays: list[Any]) -> Any:
        return np.concatenate(arrays)[:count]

    histories = [each.history for each in parts]
    names = ("user", "now_s", "rate_bps", "cell", "x_m", "y_m")
    arrays = {name: frozen(joined([getattr(each, name) for each in histories])) for name in names}
    columns = {name: frozen(joined([each.columns[name] for each in histories])) for name in histories[0].columns}
    history = replace(histories[0], **arrays, columns=LogColumns(columns))
    return ForecastSamples(history, joined([each.future_bps for each in parts]))


def _samples(world: DownlinkWorld) -> ForecastSamples | None:
    requests, model, per_frame = world.requests, world.model, world.clock.slots_per_frame
    every = np.arange(len(requests))
    user = np.sort(np.argsort(world.streams.uniform("sampled users", every))[:_EACH_WORLD])
    # A future may reach past the deadline, but not past the end of a drive.
    end = requests.deadline + (model.most_ahead + 1) * per_frame
    if model.trace:
        end = np.minimum(end, world.clock.each_slots(model.trace.leaves_s[requests.source] - requests.offset_s))
    first = requests.arrival // per_frame
    frames = np.minimum((requests.deadline - 1) // per_frame, end // per_frame - model.most_ahead) + 1 - first
    if not len(user := user[frames[user] > 0]):
        return None
    world.requests = replace(requests, deadline=end, end=end)
    tracks, row = track(world, user), np.tile(np.arange(len(user)), _EACH_USER)
    part = world.streams.uniform("sampled frames", user, np.arange(_EACH_USER)).T.ravel()
    frame = first[user[row]] + (part * frames[user[row]]).astype(np.int64)
    now = np.maximum(frame * per_frame, requests.arrival[user[row]])
    future_bps = tracks.mean_bps[(tracks.start[row] + frame)[:, None] + np.arange(model.most_ahead)]
    return ForecastSamples(histories_of(world, tracks).at(user[row], now, model.most_ahead), future_bps)
