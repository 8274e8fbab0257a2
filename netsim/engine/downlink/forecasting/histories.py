"""Users' pasts, for forecasters. Nothing here reads a later frame, or a later slot of a log."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.engine.downlink.radio import serving
from netsim.engine.downlink.radio.tracks import Tracks
from netsim.errors import InputError
from netsim.policy.controls import Controls
from netsim.world.channel.measured import readings
from netsim.world.downlink import DownlinkWorld
from netsim.world.forecasters import History, LogColumns
from netsim.world.movement.mobility import OwnMobility, Roads


def histories_of(world: DownlinkWorld, tracks: Tracks, earlier: Histories | None = None) -> Histories:
    """Tracks that start in the middle of their users' stays are first asked for with the `earlier` histories."""
    return world.shared("histories", lambda: Histories(world, tracks, earlier), of=tracks)


class _Frames(NamedTuple):
    rate_bps: FloatArray
    cell: IntArray
    x_m: FloatArray
    y_m: FloatArray


class Histories:
    """Those of the users in these tracks."""

    def __init__(self, world: DownlinkWorld, tracks: Tracks, earlier: Histories | None) -> None:
        self.world = world
        self.tracks = tracks
        self.frames = world.model.history_frames
        self.arrival = world.requests.arrival[tracks.user]
        self.first_frame = tracks.frames.first[:-1] - tracks.start
        rate_bps = tracks.known_bps if world.model.has_gains else tracks.mean_bps  # without handovers' interruptions
        self.since = _Frames(rate_bps, tracks.links.cell, tracks.x_m, tracks.y_m)
        self.before = self._past(earlier) if world.model.has_gains else self._measured_past()
        """[user, frames before its first in the tracks]"""

    def at(self, user: IntArray, now: IntArray, ahead: int) -> History:
        """Of each user at its own slot."""
        clock = self.world.clock
        tracks = self.tracks
        row = self.tracks.user.searchsorted(user)
        frame = (now // clock.slots_per_frame)[:, None] + np.arange(1 - self.frames, 1)
        rate_bps, cell, x_m, y_m = self._in_frames(row, frame)
        if not self.world.model.has_gains:
            rate_bps[:, -1] = readings(
                tracks.given, tracks.slot_key[row], self.arrival[row], now, clock.slots_per_frame
            )
        known = frozen(rate_bps), frozen(cell), frozen(x_m), frozen(y_m)
        speed = tracks.fading_speed[tracks.start[row] + frame[:, -1]]
        map_at = partial(_map_at, self.world, tracks.controls, speed, self.world.car_loss_db(user))
        now_s = frozen(now.astype(float) * clock.slot_s)
        return History(
            frozen(user.copy()), now_s, *known, ahead, clock.frame_s, map_at, self._columns(user, now, frame)
        )

    def _columns(self, user: IntArray, now: IntArray, frame: IntArray) -> LogColumns:
        """As they stand in each frame's last slot so far."""
        clock = self.world.clock
        requests = self.world.requests
        log = self.world.model.log
        if not (log and log.columns):
            return LogColumns()
        slot = np.minimum((frame + 1) * clock.slots_per_frame - 1, now[:, None])
        time_s = (slot + 0.5) * clock.slot_s + requests.offset_s[user, None]
        found = log.columns_at(requests.source[user, None], time_s)
        return LogColumns({name: frozen(each) for name, each in found.items()})

    def _in_frames(self, row: IntArray, frame: IntArray) -> _Frames:
        """[row, frame]"""
        first = self.first_frame[row, None]
        later, earlier = self.tracks.start[row, None] + np.maximum(frame, first), np.maximum(first - frame, 0)
        return _Frames._make(
            np.where(earlier > 0, before[row[:, None], earlier], since[later])
            for before, since in zip(self.before, self.since, strict=True)
        )

    def _past(self, earlier: Histories | None) -> _Frames:
        user = self.tracks.user
        is_known = np.isin(user, earlier.tracks.user if earlier and self.frames > 1 else ())
        past = _Frames._make(np.zeros((len(user), self.frames), each.dtype) for each in self.since)
        parts = [] if is_known.all() else [(~is_known, self._radio_past(np.flatnonzero(~is_known)))]
        if earlier and is_known.any():
            frame = self.first_frame[is_known, None] - np.arange(self.frames).clip(1)
            parts.append((is_known, earlier._in_frames(earlier.tracks.user.searchsorted(user[is_known]), frame)))
        for rows, part in parts:
            for whole, own in zip(past, part, strict=True):
                whole[rows] = own
        return past

    def _radio_past(self, rows: IntArray) -> _Frames:
        """The same processes, run backwards from the arrival. Users' own models can't be, so their values stand."""
        world = self.world
        model = self.world.model
        controls = self.tracks.controls
        row = np.arange(len(rows)).repeat(self.frames)
        first = np.arange(len(rows) + 1) * self.frames
        frame = (self.first_frame[rows, None] - np.arange(self.frames)).ravel()
        arrives = self.tracks.frames.first[rows][row]
        past = _Frames._make(each[arrives] for each in self.since)
        if not isinstance(model.mobility, OwnMobility):
            paths = serving.Paths.in_frames(world, world.moments(self.tracks.user[rows], first, row, frame, -1))
            past = past._replace(x_m=paths.x_m, y_m=paths.y_m)
            if not model.has_own_loss:
                links = serving.in_best_cells(world, paths, paths.gains(serving.radio_for(world, controls)), controls)
                speed = self.tracks.fading_speed[arrives]
                _, rate_bps = model.carrier.mean_rates(
                    links.cell, frame, links.sinr, links.subband_sinr, links.fluctuation(speed)
                )
                past = past._replace(rate_bps=rate_bps, cell=links.cell)
        return _Frames._make(each.reshape(len(rows), self.frames) for each in past)

    def _measured_past(self) -> _Frames:
        clock = self.world.clock
        trace = self.world.model.trace
        user = self.tracks.user
        assert trace
        source = self.world.requests.source[user]
        per_frame = clock.slots_per_frame
        slot = self.first_frame[:, None] * per_frame + np.arange(per_frame)
        time_s = (slot + 0.5) * clock.slot_s + self.world.requests.offset_s[user, None]
        rate_bps = np.zeros((len(user), self.frames))
        cell = np.zeros((len(user), self.frames), np.int64)
        for back in range(1, self.frames):
            held = trace.held(source.repeat(per_frame), (time_s - back * clock.frame_s).ravel())
            rate_bps[:, back] = np.nan_to_num(held[:, 0]).reshape(-1, per_frame).mean(axis=1)
            cell[:, back] = held[::per_frame, 1]
        nowhere = np.broadcast_to(np.nan, cell.shape)
        return _Frames(rate_bps, cell, nowhere, nowhere)


def _map_at(
    world: DownlinkWorld, controls: Controls, speed: FloatArray, car_db: FloatArray, x_m: ArrayLike, y_m: ArrayLike
) -> tuple[FloatArray, IntArray]:
    model = world.model
    if not model.has_gains:
        raise InputError("measured rates have no map")
    x, y = np.broadcast_arrays(np.asarray(x_m, float), np.asarray(y_m, float))
    if not (np.abs(x) + np.abs(y) < 1e15).all():
        raise InputError("the map needs finite positions, in metres")
    if not x.size:
        return np.zeros(x.shape), np.zeros(x.shape, np.int64)
    along_m = x % model.mobility.length_m if isinstance(model.mobility, Roads) else x
    # Places with a row for each user are taken at that user's speed and in its car, and others at the means.
    speed, car_db = (
        each.repeat(x.size // len(each)) if x.shape[:1] == each.shape else np.full(x.size, each.mean())
        for each in (speed, car_db)
    )
    links = serving.on_the_map(world, along_m.flatten(), y.flatten(), car_db, controls)
    frame = np.full(x.size, 2**40)  # when no band is lent
    _, rate_bps = model.carrier.mean_rates(links.cell, frame, links.sinr, links.subband_sinr, links.fluctuation(speed))
    return rate_bps.reshape(x.shape), links.cell.reshape(x.shape)
