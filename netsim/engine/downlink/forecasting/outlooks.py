"""What is expected of users' links: the truth, with the oracle's errors, or else a forecaster's prediction."""

import numpy as np

from netsim.arrays import IntArray
from netsim.engine.downlink.forecasting.histories import histories_of
from netsim.engine.downlink.forecasting.oracle_errors import with_errors
from netsim.engine.downlink.forecasting.outlook import Outlook
from netsim.engine.downlink.radio.tracks import Tracks
from netsim.world.downlink import DownlinkWorld
from netsim.world.predictor import Oracle, Predictor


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
    return true if exact else with_errors(world, true, user, frame)


def truth(world: DownlinkWorld, tracks: Tracks, user: IntArray, frame: IntArray, deadline: IntArray) -> Outlook:
    """The frame of a user's deadline stands for all later ones."""
    last = (deadline - 1) // world.clock.slots_per_frame
    at = tracks.start[np.searchsorted(tracks.user, user), None] + np.minimum(frame, last[:, None])
    return Outlook(tracks.links.cell[at], tracks.links.sinr[at], tracks.band_hz[at], tracks.mean_bps[at], at)


def _predicted(
    world: DownlinkWorld, tracks: Tracks, user: IntArray, frame: IntArray, now: int, predictor: Predictor
) -> Outlook:
    """The SINR is the one that gives the predicted rate in the predicted cell's band, by Shannon's formula."""
    model = world.model
    shape = (len(user), len(frame))
    if not len(user):
        no_rows = np.zeros(shape, np.int64)
        return Outlook(no_rows, np.zeros(shape), np.zeros(shape), np.zeros(shape), no_rows)
    present = np.broadcast_to(tracks.start[tracks.user.searchsorted(user), None] + frame[0], shape)
    history = histories_of(world, tracks).at(user, np.full(len(user), now), len(frame))
    futures_bps, cell = predictor(history, model.cells)
    if model.has_gains:
        band_hz, true_hz = model.bandwidth.in_frames(cell, frame)
        futures_bps *= true_hz > 0
        mean_bps = futures_bps.mean(axis=0)
        sinr = model.carrier.sinr_for(mean_bps / np.maximum(true_hz, 1e-30), tracks.fluctuation.take(present))
    else:
        band_hz = mean_bps = futures_bps.mean(axis=0)
        sinr = np.ones(shape)
    return Outlook(cell, sinr, band_hz, mean_bps, present, futures_bps if len(futures_bps) > 1 else None)
