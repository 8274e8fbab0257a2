"""The downlink's world: a model that all trials of a scenario share, and each trial's draw from it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from netsim.arrays import FloatArray, IntArray, frozen, ragged
from netsim.scenario.schema import Scenario
from netsim.world import fading, quantiles
from netsim.world.bandwidth import Bandwidth
from netsim.world.coverage import Coverage
from netsim.world.draws import Purpose, Streams
from netsim.world.links import Air, Tracks, user_rates
from netsim.world.mobility import Roads
from netsim.world.requests import draw_requests

BATCH_USERS = 1024


class DownlinkModel:
    link = "downlink"
    notes: tuple[str, ...] = ()
    """What a reader of the results should know."""

    def __init__(self, scenario: Scenario) -> None:
        assert scenario.downlink
        self.config, self.clock, self.seed = scenario.downlink, scenario.clock, scenario.seed
        cells, channel = self.config.cells, self.config.channel
        self.cells = cells.count
        self.coverage = Coverage(self.config)
        self.mobility = Roads(self.config.users, 2 * cells.radius_m * self.cells)
        self.fading = fading.built_in(channel.fading, cells.antennas)
        self.bandwidth = Bandwidth.of(cells, self.cells, self.clock, scenario.uplink)
        lent = self.bandwidth.lent_cell, self.bandwidth.lent_hz, self.bandwidth.lent_slots
        self.inputs: list[Any] = [self.clock.model_dump(), self.config.model_dump(), lent]
        """All that determines its trials, but for the seed."""

    def world(self, trial: int, purpose: Purpose = "evaluation") -> "DownlinkWorld":
        return DownlinkWorld(self, Streams(self.seed, trial, purpose))


class DownlinkWorld:
    def __init__(self, model: DownlinkModel, streams: Streams) -> None:
        self.model, self.clock, self.streams = model, model.clock, streams
        self.requests = draw_requests(model.config.users, model.clock, streams)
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
        at = tracks.start[row] + first // per_frame
        return user_rates(self.air, tracks.fading_key[row], tracks.cell[at:], tracks.snr[at:], first, stop, per_frame)

    @cached_property
    def _first_tracks(self) -> Tracks:
        """Often all of them, and then every policy of the trial shares the work."""
        return self.track(self._batch(0, np.arange(0)))

    def _batch(self, first: int, present: IntArray) -> IntArray:
        arrival = self.requests.arrival
        last = min(first + max(BATCH_USERS, 4 * len(present)), len(arrival)) - 1
        return np.arange(first, np.searchsorted(arrival, arrival[last], side="right"))

    def track(self, user: IntArray) -> Tracks:
        """The links of these users, for as long as each may stay."""
        model, per_frame = self.model, self.clock.slots_per_frame
        arrival, deadline = self.requests.arrival[user], self.requests.deadline[user]
        first = arrival // per_frame
        frames = (self.requests.end[user] - 1) // per_frame + 1 - first
        row, step = ragged(frames)
        frame = first[row] + step
        x_m, y_m = model.mobility.positions(self.streams, user, row, (frame + 0.5) * self.clock.frame_s)
        cell, snr = model.coverage.serve(x_m, y_m)
        stated_hz, true_hz = model.bandwidth.in_frames(cell, frame)
        mean_bps = true_hz * model.fading.efficiency(snr)
        slots = overlap(frame, arrival[row], deadline[row], per_frame)
        window_bps = np.bincount(row, slots * mean_bps) / (deadline - arrival)
        start = np.cumsum(frames) - frames - first
        return Tracks(user, start, self.streams.keys("fading", user), window_bps, cell, snr, stated_hz, mean_bps)


def overlap(frame: IntArray, first: IntArray | int, stop: IntArray, per_frame: int) -> IntArray:
    """How many of each frame's slots lie from `first` up to `stop`."""
    slots: IntArray = np.minimum((frame + 1) * per_frame, stop) - np.maximum(frame * per_frame, first)
    return np.maximum(slots, 0)
