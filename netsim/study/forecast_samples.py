"""`netsim.forecast_samples`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from netsim.arrays import FloatArray, frozen
from netsim.engine.downlink.forecasting.histories import histories_of
from netsim.engine.downlink.radio.tracks import track
from netsim.errors import InputError
from netsim.scenario.load import ScenarioLike, load
from netsim.world.downlink import DownlinkModel, DownlinkWorld
from netsim.world.forecasters import History
from netsim.world.models import built

MAX_VALUES = 50_000_000  # samples × frames
_EACH_USER = 4
_EACH_WORLD = 256  # users
_EMPTY_WORLDS = 200  # in a row


class ForecastSamples(NamedTuple):
    history: History
    """With a row for each sample."""
    future_bps: FloatArray
    """[sample, frame]: what `predict` should return for it."""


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
    # The scenario's own forecaster may be the one that is still to be trained.
    untrained = downlink.model_copy(update={"forecast": downlink.forecast.model_copy(update={"by": "persistence"})})
    model = built(replace(point, scenario=point.scenario.model_copy(update={"downlink": untrained})), "downlink")
    assert isinstance(model, DownlinkModel)
    if count > (most := MAX_VALUES // (model.history_frames + model.most_ahead)):
        raise InputError(f"{count:,} samples of this length pass the limit of {most:,}")
    parts, found, empty, trial = list[ForecastSamples](), 0, 0, 0
    while found < count:
        part, trial = _samples(model.world(trial, "training")), trial + 1
        if part:
            parts, found, empty = [*parts, part], found + len(part.future_bps), 0
        elif (empty := empty + 1) == _EMPTY_WORLDS:
            ahead_s = model.most_ahead * model.clock.frame_s
            raise InputError(f"hardly any user stays for a whole forecast of {ahead_s:g} s. Set a shorter horizon_s.")
    names = ("user", "now_s", "rate_bps", "cell", "x_m", "y_m")
    joined: dict[str, Any] = {
        name: frozen(np.concatenate([getattr(each.history, name) for each in parts])[:count]) for name in names
    }
    return ForecastSamples(
        replace(parts[0].history, **joined), np.concatenate([each.future_bps for each in parts])[:count]
    )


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
