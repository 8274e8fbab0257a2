"""The errors that a scenario gives the oracle. They are those of predicting a Gauss-Markov process."""

import functools

import numpy as np

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.engine.downlink.forecasting.outlook import Outlook
from netsim.link.shannon import from_db
from netsim.runtime.jit import jit
from netsim.world import quantiles
from netsim.world.downlink import DownlinkWorld

_DRAWS = 20


def with_errors(world: DownlinkWorld, true: Outlook, user: IntArray, frame: IntArray) -> Outlook:
    if not world.model.config.forecast.has_errors:
        return true
    return _doubted(world, _blurred(world, true, user, frame), user)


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
        scale = np.maximum(1 + foresight.bandwidth_error * error, 0)
        true = true._replace(band_hz=true.band_hz * scale, mean_bps=true.mean_bps * scale)
    return true


def _doubted(world: DownlinkWorld, told: Outlook, user: IntArray) -> Outlook:
    """The oracle knows the law of its errors. Its futures are what it was told, less other errors by that law."""
    foresight = world.model.config.forecast
    frames = told.cell.shape[1]
    gain_error, band_error = _typical_errors(_kept(world), frames)
    draw = np.arange(len(gain_error))[:, None]
    draws_bps = told.mean_bps
    if foresight.gain_error_db:
        gain = from_db(-foresight.gain_error_db * gain_error)[(draw + user) % len(draw)]
        draws_bps = draws_bps * world.model.fading.rate_ratio(told.sinr * gain, told.sinr)
    if foresight.bandwidth_error:
        scale = np.maximum(1 - foresight.bandwidth_error * band_error, 0)
        draws_bps = draws_bps * scale[(draw[..., None] + told.cell) % len(draw), np.arange(frames)]
    return told._replace(draws_bps=draws_bps)


def _kept(world: DownlinkWorld) -> float:
    """The correlation from one frame to the next."""
    return float(np.exp(-world.clock.frame_s / world.model.config.forecast.correlation_s))


def _errors(world: DownlinkWorld, component: str, entity: IntArray, frame: IntArray) -> FloatArray:
    """[entity, frame]: the errors in predicting a unit process from the first of these frames.

    Each later frame adds its own innovation, so the error starts at 0, grows towards 1 with the lead time, and changes
    little from one forecast to the next.
    """
    return _accumulate(world.streams.normal(component, entity, frame), _kept(world))


@functools.lru_cache(maxsize=64)
def _typical_errors(kept: float, frames: int) -> FloatArray:
    """[2, draw, frame]: such errors for gains and for bandwidths, stratified so that a few have the right spread."""
    innovations = np.random.default_rng(0).normal(size=(frames, 2 * _DRAWS)).T.copy()
    rank = _accumulate(innovations, kept).reshape(2, _DRAWS, frames).argsort(axis=1).argsort(axis=1)
    sd = np.sqrt(1 - kept ** (2 * np.arange(frames)))
    return frozen(quantiles.strata(quantiles.normal(), _DRAWS)[rank] * sd)


@jit
def _accumulate(normal: FloatArray, kept: float) -> FloatArray:
    for row in normal:
        row[0] = 0.0
        for frame in range(1, len(row)):
            row[frame] = np.sqrt(1 - kept**2) * row[frame] + kept * row[frame - 1]
    return normal
