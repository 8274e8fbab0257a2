"""How good a trial's forecasts are, apart from any policy."""

import numpy as np

from netsim.arrays import IntArray
from netsim.engine.downlink.forecasting.outlooks import foreseen_until, frames_ahead, shown, truth
from netsim.engine.downlink.forecasting.training import forecaster_of
from netsim.engine.downlink.radio.tracks import tracks_of
from netsim.world.downlink import DownlinkWorld

_MOMENTS = 16  # of a trial, at which forecasts are scored
_SCORED_USERS = 200  # at each
_CENTRAL = 0.8
_ROUNDING = 1e-9


def forecast_scores(world: DownlinkWorld) -> dict[str, float]:
    """Of the mean rates in the frames ahead, at evenly spread moments, for all who are between arrival and deadline.

    `forecast_error` is the mean absolute error, as a share of the true mean. With several futures, `forecast_coverage`
    is the share of the true rates that lie in their central 80%.
    """
    if world.model.forecaster.foresees and not world.model.config.forecast.has_errors:
        return {"forecast_error": 0.0}
    return world.shared("forecast scores", lambda: _measured(world))


def _measured(world: DownlinkWorld) -> dict[str, float]:
    requests = world.requests
    per_frame = world.clock.slots_per_frame
    scored = np.array(requests.scored, np.int64)
    forecaster = forecaster_of(world.model)
    wrong = total = covered = doubted = 0.0
    for now in _moments(requests.arrival[scored], requests.deadline[scored]):
        user = scored[(requests.arrival[scored] <= now) & (now < requests.deadline[scored])]
        user = user[:: 1 + len(user) // _SCORED_USERS]
        tracks = tracks_of(world, user)
        deadline = foreseen_until(world, user, now, requests.deadline[user])
        frame = frames_ahead(world, now, foreseen_until(world, user, now, requests.told_deadline[user]))
        counts = (frame > frame[0]) & (frame * per_frame < deadline[:, None])
        true_bps = truth(world, tracks, user, frame, deadline).mean_bps[counts]
        told = shown(world, tracks, user, frame, now, deadline, forecaster)
        told_bps = told.mean_bps[counts]
        if told.draws_bps is not None and counts.any():
            draws_bps = told.draws_bps[:, counts]
            told_bps = draws_bps.mean(axis=0)
            # By this method each draw stands for an equal share, with its own value in the middle of that.
            low, high = np.quantile(draws_bps, [(1 - _CENTRAL) / 2, (1 + _CENTRAL) / 2], axis=0, method="hazen")
            covered += np.count_nonzero((low * (1 - _ROUNDING) <= true_bps) & (true_bps <= high * (1 + _ROUNDING)))
            doubted += len(true_bps)
        wrong += np.abs(told_bps - true_bps).sum()
        total += true_bps.sum()
    scores = {"forecast_error": float(wrong / total), "foreseen_bits": total * world.clock.frame_s} if total else {}
    return scores | ({"forecast_coverage": covered / doubted} if doubted else {})


def _moments(arrival: IntArray, deadline: IntArray) -> list[int]:
    """Slots that are evenly spread over all the time for which users wait."""
    waited = np.cumsum(deadline - arrival)
    if not len(waited):
        return []
    user = waited.searchsorted((np.arange(_MOMENTS) + 0.5) / _MOMENTS * waited[-1])
    part = np.arange(_MOMENTS) * 0.618034 % 1
    return sorted({*(arrival[user] + (part * (deadline - arrival)[user]).astype(np.int64)).tolist()})
