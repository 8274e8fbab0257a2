"""Making the forecasts that policies are shown."""

from dataclasses import replace

import numpy as np

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.engine.downlink.video import Viewer
from netsim.link.shannon import from_db, shannon_bps
from netsim.policy.forecast import Forecast, SlotStatistics
from netsim.runtime.jit import jit
from netsim.scenario.traffic import FILE, VIDEO
from netsim.world.downlink import DownlinkWorld, overlap
from netsim.world.links import Tracks


def forecast(
    world: DownlinkWorld,
    tracks: Tracks,
    user: IntArray,
    remaining_bits: FloatArray,
    now: int,
    exact: bool = False,
    deadline: IntArray | None = None,
) -> Forecast:
    """For these users, at the start of the slot `now`. An `exact` one has no errors."""
    model, clock, per_frame = world.model, world.clock, world.clock.slots_per_frame
    foresight, deadline = model.config.forecast, world.requests.deadline[user] if deadline is None else deadline
    last, until = (deadline - 1) // per_frame, deadline.max(initial=now + 1)
    if foresight.horizon_s:
        until = min(until, now + max(clock.slots(foresight.horizon_s), 1))
    frame = np.arange(now // per_frame, (until - 1) // per_frame + 1)
    at = tracks.start[np.searchsorted(tracks.user, user), None] + np.minimum(frame, last[:, None])
    usable = overlap(frame, now, deadline[:, None], per_frame) / per_frame
    cell, snr, scale, mean_bps = tracks.cell[at], tracks.snr[at], (usable > 0).astype(float), tracks.mean_bps[at]
    if foresight.gain_error_db and not exact:
        true_efficiency = model.fading.efficiency(snr)
        snr *= from_db(foresight.gain_error_db * _errors(world, "gain error", user, frame))
        mean_bps *= model.fading.efficiency(snr) / np.maximum(true_efficiency, 1e-300)
    if foresight.bandwidth_error and not exact:
        cells, row = np.unique(cell, return_inverse=True)
        error = _errors(world, "bandwidth error", cells, frame)[row.reshape(cell.shape), frame - frame[0]]
        scale *= np.maximum(1 + foresight.bandwidth_error * error, 0)
    band_hz, band = tracks.band_hz[at] * scale, model.bandwidth
    fading = model.carrier.wideband_fading if model.carrier else model.fading.table
    varying = SlotStatistics(frozen(snr), frozen(band_hz), fading, band.sd, band.full_hz, bool(model.carrier))
    return Forecast(
        user=frozen(user.copy()),
        remaining_bits=frozen(remaining_bits.copy()),
        deadline_s=frozen(deadline.astype(float) * clock.slot_s),
        rate_bps=frozen(shannon_bps(band_hz, snr * model.fading.mean_gain)),
        expected_rate_bps=frozen(mean_bps * scale),
        cell=frozen(cell),
        usable=frozen(usable),
        capacity=frozen(np.minimum(frame + 1 - now / per_frame, 1.0)),
        cells=model.cells,
        now_s=now * clock.slot_s,
        frame_s=clock.frame_s,
        slot_s=clock.slot_s,
        slot_statistics=varying if model.coverage else None,
    )


def with_video(
    world: DownlinkWorld,
    tracks: Tracks,
    user: IntArray,
    remaining_bits: FloatArray,
    now: int,
    viewers: dict[int, Viewer],
) -> Forecast:
    """As `forecast`, with these viewers in these rows. Each is foreseen for twice its buffer."""
    clock, deadline, rows = world.clock, world.requests.deadline[user], list(viewers)
    frames = np.ceil(
        (now * clock.slot_s + np.array([2 * each.film.config.buffer_s for each in viewers.values()])) / clock.frame_s
    )
    deadline[rows] = np.minimum(deadline[rows], frames * clock.slots_per_frame)
    files = forecast(world, tracks, user, remaining_bits, now, deadline=deadline)
    due, room, total = files.due_bits.copy(), files.room_bits.copy(), remaining_bits.copy()
    edges_s = files.now_s + np.cumsum(files.capacity) * clock.frame_s
    for row, viewer in viewers.items():
        own_s = np.minimum(edges_s, files.deadline_s[row])
        due[row], room[row], total[row] = viewer.corridor(own_s, files.now_s, remaining_bits[row])
    return replace(files, remaining_bits=frozen(total), corridor=(frozen(due), frozen(room)))


def whole_forecast(world: DownlinkWorld) -> Forecast | None:
    """The error-free forecast of all requests at time 0, the plan problem's input. None for any other trial."""
    requests, config = world.requests, world.model.config
    horizon = world.clock.slots(config.forecast.horizon_s) if config.forecast.horizon_s else np.inf
    if not world.model.demand.only_files or config.users.arrivals_per_s:
        return None
    if not len(requests) or requests.arrival[-1] or requests.deadline.max() > horizon:
        return None
    tracks = world.tracks(np.arange(0), 0)
    user = tracks.user[tracks.window_bps > 0]
    return forecast(world, tracks, user, requests.file_bits[user], 0, exact=True) if len(user) else None


def typical_forecast(world: DownlinkWorld) -> Forecast | None:
    """An error-free forecast such as a planner meets in this world, for training. None if nobody has a rate.

    With arrivals it is taken at a random one, as if every earlier file had been sent at an even pace.
    """
    if whole := whole_forecast(world):
        return whole
    requests = world.requests
    if requests.first_scored == len(requests):
        return None
    arrivals = requests.arrival[requests.first_scored :]
    now = int(arrivals[world.streams.pick(len(arrivals), "moment", np.zeros(1, np.int64))[0]])
    tracks = world.track(np.flatnonzero((requests.arrival <= now) & (now < requests.deadline)))
    demand, request_class = world.model.demand, requests.request_class
    user = tracks.user[(tracks.window_bps > 0) & np.isin(demand.kind[request_class[tracks.user]], (FILE, VIDEO))]
    left = requests.deadline[user] - now
    bits = requests.file_bits[user] * (left / (requests.deadline[user] - requests.arrival[user]))
    bits += demand.mean_bps[request_class[user]] * left * world.clock.slot_s  # a video, as one file
    return forecast(world, tracks, user, bits, now, exact=True) if len(user) else None


def _errors(world: DownlinkWorld, component: str, entity: IntArray, frame: IntArray) -> FloatArray:
    """[entity, frame]: the errors in predicting a unit Gauss-Markov process from the first of these frames.

    Each later frame adds its own innovation, so the error starts at 0, grows towards 1 with the lead time, and changes
    little from one forecast to the next.
    """
    kept = np.exp(-world.clock.frame_s / world.model.config.forecast.correlation_s)
    return _accumulate(world.streams.normal(component, entity, frame) * np.sqrt(1 - kept**2), kept)


@jit()
def _accumulate(errors: FloatArray, kept: float) -> FloatArray:
    for row in errors:
        row[0] = 0.0
        for frame in range(1, len(row)):
            row[frame] += kept * row[frame - 1]
    return errors
