"""Making the forecasts that policies are shown."""

from dataclasses import replace

import numpy as np

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.engine.downlink.forecasting import outlooks
from netsim.engine.downlink.forecasting.fades import present_fades
from netsim.engine.downlink.forecasting.training import forecaster_of
from netsim.engine.downlink.radio.tracks import Tracks, at_expected_load, first_batch, track
from netsim.engine.downlink.video import Viewer
from netsim.link.shannon import shannon_bps
from netsim.policy.forecast import Forecast, SlotStatistics
from netsim.scenario.traffic import FILE, VIDEO
from netsim.world.channel.fluctuation import Kind, nearest_kinds
from netsim.world.downlink import DownlinkWorld
from netsim.world.predictor import Oracle, Predictor


def forecast(
    world: DownlinkWorld,
    tracks: Tracks,
    user: IntArray,
    remaining_bits: FloatArray,
    now: int,
    forecaster: Oracle | Predictor | None = None,
    exact: bool = False,
) -> Forecast:
    """For these users, at the start of the slot `now`. By default it is the oracle's, `exact` or with its errors."""
    model = world.model
    clock = world.clock
    carrier = world.model.carrier
    per_frame = clock.slots_per_frame
    forecaster = forecaster or Oracle()
    deadline = (world.requests.deadline if forecaster.foresees else world.requests.told_deadline)[user]
    deadline = outlooks.foreseen_until(world, user, now, deadline)
    frame = outlooks.frames_ahead(world, now, deadline)
    usable = clock.overlap(frame, now, deadline[:, None]) / per_frame
    outlook = outlooks.shown(world, tracks, user, frame, now, deadline, forecaster, exact)
    cell = outlook.cell
    snr = outlook.sinr
    band_hz = outlook.band_hz * (usable > 0)
    fades = None if exact else present_fades(world, tracks, user, now, cell)
    scale = (usable > 0) * (1 + fades.lasting * (fades.rate_ratio[:, None] - 1) if fades else 1.0)
    mean_bps = frozen(outlook.mean_bps * scale)
    draws_bps = None if outlook.draws_bps is None else frozen(outlook.draws_bps * scale)
    kinds, kind = nearest_kinds(tracks.fluctuation.take(outlook.fades_as)) if carrier.has_kinds else ([], 0)
    spread = (
        [carrier.wideband_fading(each) for each in kinds or [Kind()]],
        kind,
        model.bandwidth.sd,
        model.bandwidth.full_hz,
    )
    varying = SlotStatistics(
        frozen(snr), frozen(band_hz), mean_bps, *spread, not model.config.one_band, fades and fades.lasting
    )
    return Forecast(
        user=frozen(user.copy()),
        remaining_bits=frozen(remaining_bits.copy()),
        deadline_s=frozen(deadline.astype(float) * clock.slot_s),
        rate_bps=frozen(shannon_bps(band_hz, snr * model.fading.mean_gain)),
        expected_rate_bps=mean_bps if draws_bps is None else frozen(draws_bps.mean(axis=0)),
        cell=frozen(cell),
        usable=frozen(usable),
        capacity=frozen(np.minimum(frame + 1 - now / per_frame, 1.0)),
        cells=model.cells,
        now_s=now * clock.slot_s,
        frame_s=clock.frame_s,
        slot_s=clock.slot_s,
        slot_statistics=varying if model.has_gains else None,
        retry_s=carrier.retry_s,
        fade_s=frozen(fades.length_s) if fades else 0.0,
        draws_bps=draws_bps,
    )


def with_video(files: Forecast, viewers: dict[int, Viewer]) -> Forecast:
    """With these viewers in these rows."""
    due, room, total = files.due_bits.copy(), files.room_bits.copy(), files.remaining_bits.copy()
    edges_s = files.now_s + np.cumsum(files.capacity) * files.frame_s
    emptiness = np.zeros(len(total))
    for row, viewer in viewers.items():
        emptiness[row] = viewer.emptiness(files.now_s)
        own_s = np.minimum(edges_s, files.deadline_s[row])
        due[row], room[row], total[row] = viewer.corridor(own_s, files.now_s, files.remaining_bits[row])
    return replace(
        files, remaining_bits=frozen(total), corridor=(frozen(due), frozen(room)), emptiness=frozen(emptiness)
    )


def whole_forecast(world: DownlinkWorld) -> Forecast | None:
    """The error-free forecast of all requests at time 0, the plan problem's input. None for any other trial."""
    requests = world.requests
    config = world.model.config
    horizon = world.clock.slots(config.forecast.horizon_s) if config.forecast.horizon_s else np.inf
    if not world.model.demand.only_files or config.users.arrivals_per_s:
        return None
    if not len(requests) or requests.arrival[-1] or requests.deadline.max() > horizon:
        return None
    tracks = first_batch(world)
    user = tracks.user[tracks.window_bps > 0]
    if world.model.forecaster.foresees and len(user):
        tracks = at_expected_load(world.model, tracks, tracks.links.cell[tracks.start[user]])
    return forecast(world, tracks, user, requests.file_bits[user], 0, exact=True) if len(user) else None


def typical_forecast(world: DownlinkWorld) -> Forecast | None:
    """A forecast such as a planner meets in this world, for training. None if nobody has a rate.

    It is the forecaster's, or else the truth. With arrivals it is taken at a random one, as if every earlier file had
    been sent at an even pace.
    """
    forecaster = forecaster_of(world.model)
    if forecaster.foresees and (whole := whole_forecast(world)):
        return whole
    requests = world.requests
    if not requests.scored:
        return None
    arrivals = requests.arrival[requests.is_scored]
    now = int(arrivals[world.streams.pick(len(arrivals), "moment", np.zeros(1, np.int64))[0]])
    tracks = track(world, np.flatnonzero((requests.arrival <= now) & (now < requests.deadline)))
    demand = world.model.demand
    request_class = requests.request_class
    user = tracks.user[(tracks.window_bps > 0) & np.isin(demand.kind[request_class[tracks.user]], (FILE, VIDEO))]
    left = outlooks.foreseen_until(world, user, now, requests.deadline[user]) - now
    bits = requests.file_bits[user] * (left / (requests.deadline[user] - requests.arrival[user]))
    bits += demand.video_bps[request_class[user]] * left * world.clock.slot_s  # a video, as one file
    return forecast(world, tracks, user, bits, now, forecaster, exact=True) if len(user) else None
