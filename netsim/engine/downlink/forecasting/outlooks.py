"""What is expected of users' links: the truth, with the oracle's errors, or else a forecaster's prediction."""

from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink.forecasting.histories import histories_of
from netsim.engine.downlink.radio.tracks import Tracks, tracks_of
from netsim.link.shannon import from_db
from netsim.runtime.jit import jit
from netsim.world.downlink import DownlinkWorld
from netsim.world.forecasters import Oracle, Predictor

_MOMENTS = 16  # of a trial, at which forecasts are scored
_SCORED_USERS = 200  # at each


class Outlook(NamedTuple):
    """Each is [user, frame], and means what it does in `Tracks`."""

    cell: IntArray
    sinr: FloatArray
    band_hz: FloatArray
    mean_bps: FloatArray
    scale: FloatArray | float = 1.0
    """The factor by which the last two are wrong about the bandwidth."""


def foreseen_until(world: DownlinkWorld, user: IntArray, now: int, deadline: IntArray) -> IntArray:
    """Their deadlines, but a video is foreseen only for twice its buffer, up to the end of a frame."""
    clock = world.clock
    if not (films := world.model.demand.films):
        return deadline
    ahead_s = np.full(len(world.model.demand.classes), np.inf)
    ahead_s[list(films)] = [2 * film.config.buffer_s for film in films.values()]
    frames = np.ceil((now * clock.slot_s + ahead_s[world.requests.request_class[user]]) / clock.frame_s - 1e-9)
    return np.array(np.minimum(deadline, frames * clock.slots_per_frame), np.int64)


def frames_ahead(world: DownlinkWorld, now: int, deadline: IntArray) -> IntArray:
    """Those of a forecast in this slot."""
    until = int(deadline.max(initial=now + 1))
    if horizon_s := world.model.config.forecast.horizon_s:
        until = min(until, now + max(world.clock.slots(horizon_s), 1))
    return np.arange(now // world.clock.slots_per_frame, (until - 1) // world.clock.slots_per_frame + 1)


def shown(
    world: DownlinkWorld,
    tracks: Tracks,
    user: IntArray,
    frame: IntArray,
    now: int,
    deadline: IntArray,
    forecaster: Oracle | Predictor,
    exact: bool = False,
) -> Outlook:
    if isinstance(forecaster, Predictor):
        return _predicted(world, tracks, user, frame, now, forecaster)
    true = truth(world, tracks, user, frame, deadline)
    return true if exact else _blurred(world, true, user, frame)


def truth(world: DownlinkWorld, tracks: Tracks, user: IntArray, frame: IntArray, deadline: IntArray) -> Outlook:
    """The frame of a user's deadline stands for all later ones."""
    last = (deadline - 1) // world.clock.slots_per_frame
    at = tracks.start[np.searchsorted(tracks.user, user), None] + np.minimum(frame, last[:, None])
    return Outlook(tracks.links.cell[at], tracks.links.sinr[at], tracks.band_hz[at], tracks.mean_bps[at])


def _blurred(world: DownlinkWorld, true: Outlook, user: IntArray, frame: IntArray) -> Outlook:
    model = world.model
    foresight = world.model.config.forecast
    if foresight.gain_error_db:
        sinr = true.sinr * from_db(foresight.gain_error_db * _errors(world, "gain error", user, frame))
        change = model.fading.rate_ratio(sinr, true.sinr)
        true = true._replace(sinr=sinr, mean_bps=true.mean_bps * change)
    if foresight.bandwidth_error:
        cells, row = np.unique(true.cell, return_inverse=True)
        error = _errors(world, "bandwidth error", cells, frame)[row.reshape(true.cell.shape), frame - frame[0]]
        true = true._replace(scale=np.maximum(1 + foresight.bandwidth_error * error, 0))
    return true


def _predicted(
    world: DownlinkWorld, tracks: Tracks, user: IntArray, frame: IntArray, now: int, predictor: Predictor
) -> Outlook:
    """The SINR is the one that gives the predicted rate in the predicted cell's band, by Shannon's formula."""
    model = world.model
    shape = (len(user), len(frame))
    if not len(user):
        return Outlook(np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape), np.zeros(shape))
    mean_bps, cell = predictor(histories_of(world, tracks).at(user, np.full(len(user), now), len(frame)), model.cells)
    if not model.has_gains:
        return Outlook(cell, np.ones(shape), mean_bps, mean_bps)
    stated_hz, true_hz = model.bandwidth.in_frames(cell, frame)
    mean_bps = mean_bps * (true_hz > 0)
    return Outlook(cell, model.fading.snr_for(mean_bps / np.maximum(true_hz, 1e-30)), stated_hz, mean_bps)


def forecast_error(world: DownlinkWorld) -> float:
    """The mean absolute error in the mean rates of the frames ahead, as a share of their true mean.

    It is measured apart from any policy: at evenly spread moments, for all who are between arrival and deadline.
    """
    foresight = world.model.config.forecast
    if world.model.forecaster.foresees and not (foresight.gain_error_db or foresight.bandwidth_error):
        return 0.0
    return world.shared("forecast error", lambda: _measure_error(world))


def _measure_error(world: DownlinkWorld) -> float:
    requests = world.requests
    per_frame = world.clock.slots_per_frame
    scored = np.array(requests.scored, np.int64)
    forecaster = world.model.forecaster.fresh()
    wrong = total = 0.0
    for now in _moments(requests.arrival[scored], requests.deadline[scored]):
        user = scored[(requests.arrival[scored] <= now) & (now < requests.deadline[scored])]
        user = user[:: 1 + len(user) // _SCORED_USERS]
        tracks = tracks_of(world, user)
        deadline = foreseen_until(world, user, now, requests.deadline[user])
        frame = frames_ahead(world, now, foreseen_until(world, user, now, requests.told_deadline[user]))
        true = truth(world, tracks, user, frame, deadline)
        told = shown(world, tracks, user, frame, now, deadline, forecaster)
        counts = (frame > frame[0]) & (frame * per_frame < deadline[:, None])
        wrong += np.abs(told.mean_bps * told.scale - true.mean_bps)[counts].sum()
        total += true.mean_bps[counts].sum()
    return float(wrong / total) if total else np.nan


def _moments(arrival: IntArray, deadline: IntArray) -> list[int]:
    """Slots that are evenly spread over all the time for which users wait."""
    waited = np.cumsum(deadline - arrival)
    if not len(waited):
        return []
    user = waited.searchsorted((np.arange(_MOMENTS) + 0.5) / _MOMENTS * waited[-1])
    part = np.arange(_MOMENTS) * 0.618034 % 1
    return sorted({*(arrival[user] + (part * (deadline - arrival)[user]).astype(np.int64)).tolist()})


def _errors(world: DownlinkWorld, component: str, entity: IntArray, frame: IntArray) -> FloatArray:
    """[entity, frame]: the errors in predicting a unit Gauss-Markov process from the first of these frames.

    Each later frame adds its own innovation, so the error starts at 0, grows towards 1 with the lead time, and changes
    little from one forecast to the next.
    """
    kept = np.exp(-world.clock.frame_s / world.model.config.forecast.correlation_s)
    return _accumulate(world.streams.normal(component, entity, frame) * np.sqrt(1 - kept**2), kept)


@jit
def _accumulate(errors: FloatArray, kept: float) -> FloatArray:
    for row in errors:
        row[0] = 0.0
        for frame in range(1, len(row)):
            row[frame] += kept * row[frame - 1]
    return errors
