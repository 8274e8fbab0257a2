"""One trial's draw of the downlink's world."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from netsim.arrays import FloatArray, IntArray, frozen, ragged
from netsim.world import links, quantiles
from netsim.world.draws import Streams
from netsim.world.links import Air, Tracks
from netsim.world.mobility import Moments
from netsim.world.requests import draw_requests

if TYPE_CHECKING:
    from netsim.world.model import DownlinkModel

_BATCH_USERS = 1024
_BATCH_VALUES = 2_000_000


class DownlinkWorld:
    def __init__(self, model: "DownlinkModel", streams: Streams) -> None:
        self.model, self.clock, self.streams = model, model.clock, streams
        self.requests = draw_requests(model.config.users, model.clock, streams, model.trace)
        band = model.bandwidth
        self.air = Air(
            frozen(model.fading.table),  # as one numba type, whether or not the model came through a pickle
            quantiles.normal(),
            streams.keys("bandwidth", np.arange(model.cells)),
            frozen(band.mean_hz),
            band.sd,
            band.full_hz,
            band.lent_cell,
            band.lent_hz,
            band.lent_slots,
            links.GIVEN_RATE if not model.coverage else links.GIVEN_GAIN if model.own_fading else links.DRAWN,
            np.zeros(0),
        )

    def tracks(self, present: IntArray, first: int) -> Tracks:
        """The links of the users present, and of a batch of those to come, from user `first` on.

        A long run holds one batch at a time, so its memory follows the users present.
        """
        return self._first_tracks if first == 0 else self.track(np.concatenate([present, self._batch(first, present)]))

    def all_tracks(self) -> Iterator[Tracks]:
        first = 0
        while first < len(self.requests):
            yield (tracks := self.tracks(np.arange(0), first))
            first = tracks.user[-1] + 1

    def rates(self, tracks: Tracks, row: int) -> FloatArray:
        """The rate of `tracks.user[row]` in each slot from its arrival to its deadline."""
        user, per_frame = tracks.user[row], self.clock.slots_per_frame
        first, stop = self.requests.arrival[user], self.requests.deadline[user]
        at, air = tracks.start[row] + first // per_frame, self.air._replace(given=tracks.given)
        return links.user_rates(air, tracks.slot_key[row], tracks.cell[at:], tracks.snr[at:], first, stop, per_frame)

    def track(self, user: IntArray) -> Tracks:
        """The links of these users, for as long as each may stay."""
        model, requests, per_frame = self.model, self.requests, self.clock.slots_per_frame
        arrival, deadline = requests.arrival[user], requests.deadline[user]
        first_frame = arrival // per_frame
        frames = (requests.end[user] - 1) // per_frame + 1 - first_frame
        row, step = ragged(frames)
        frame, first = first_frame[row] + step, np.concatenate([[0], np.cumsum(frames)])
        start, in_time = first[:-1] - first_frame, overlap(frame, arrival[row], deadline[row], per_frame)
        source, offset_s = requests.source[user], requests.offset_s[user]
        time_s = (frame + 0.5) * self.clock.frame_s
        at = Moments(
            self.streams, user, first, row, time_s, arrival.astype(float) * self.clock.slot_s, source, offset_s
        )
        if model.coverage:
            x_m, y_m = model.mobility.positions(at)
            cell, snr = model.coverage.serve(at, x_m, y_m)
            stated_hz, true_hz = model.bandwidth.in_frames(cell, frame)
            mean_bps = true_hz * model.fading.efficiency(snr)
            slot_key, given = (
                self._own_gains(user) if model.own_fading else (self.streams.keys("fading", user), np.zeros(0))
            )
        else:
            slot_key, given, mean_bps, cell = self._measured(at, start)
            # At an SNR of 1 without fading, the rate is the bandwidth.
            snr, stated_hz, x_m = np.ones(len(row)), mean_bps, np.full(len(row), np.nan)
            y_m = x_m
        window_bps = np.bincount(row, in_time * mean_bps) / (deadline - arrival)
        return Tracks(user, start, slot_key, given, window_bps, cell, snr, stated_hz, mean_bps, x_m, y_m)

    @cached_property
    def _first_tracks(self) -> Tracks:
        """Often all of them, and then every policy of the trial shares the work."""
        return self.track(self._batch(0, np.arange(0)))

    def _batch(self, first: int, present: IntArray) -> IntArray:
        arrival = self.requests.arrival
        values = self.model.stay_s / (self.clock.frame_s if self.air.source == links.DRAWN else self.clock.slot_s)
        # Those present are tracked again with each batch, so it is several times their number.
        size = max(min(max(_BATCH_USERS, 8 * len(present)), int(_BATCH_VALUES / values)), len(present), 1)
        return np.arange(first, np.searchsorted(arrival, arrival[min(first + size, len(arrival)) - 1], side="right"))

    def _own_gains(self, user: IntArray) -> tuple[IntArray, FloatArray]:
        own, antennas = self.model.own_fading, self.model.config.cells.antennas
        assert own
        slots = self.requests.end[user] - self.requests.arrival[user]
        gains = [
            own(
                (count,),
                np.arange(count) * self.clock.slot_s,
                antennas,
                self.streams.generator("fading", each),
                least=0,
            )
            for each, count in zip(user.tolist(), slots.tolist(), strict=True)
        ]
        return np.cumsum(slots) - self.requests.end[user], np.concatenate(gains)

    def _measured(self, at: Moments, start: IntArray) -> tuple[IntArray, FloatArray, FloatArray, IntArray]:
        """The slots' rates and where each user's start, and each frame's mean rate and cell."""
        trace, requests, user = self.model.trace, self.requests, at.user
        assert trace
        slots = requests.end[user] - requests.arrival[user]
        row, step = ragged(slots)
        slot = requests.arrival[user][row] + step
        rate = np.nan_to_num(trace.held(at.source[row], (slot + 0.5) * self.clock.slot_s + at.offset_s[row])[:, 0])
        # In the frame of a deadline, the mean is that of the slots before it.
        frame, deadline = slot // self.clock.slots_per_frame, requests.deadline[user][row]
        counts = (slot < deadline) | (frame > (deadline - 1) // self.clock.slots_per_frame)
        mean_bps = np.bincount(start[row] + frame, rate * counts) / np.bincount(start[row] + frame, counts)
        cell = trace.held(at.source[at.row], at.time_s + at.offset_s[at.row])[:, 1].astype(np.int64)
        return np.cumsum(slots) - requests.end[user], rate, mean_bps.astype(float), cell


def overlap(frame: IntArray, first: IntArray | int, stop: IntArray, per_frame: int) -> IntArray:
    """How many of each frame's slots lie from `first` up to `stop`."""
    slots: IntArray = np.minimum((frame + 1) * per_frame, stop) - np.maximum(frame * per_frame, first)
    return np.maximum(slots, 0)
