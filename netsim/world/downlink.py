"""One trial's draw of the downlink's world."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from netsim.arrays import FloatArray, IntArray, ragged
from netsim.runtime.jit import direct, jit
from netsim.world import cell_changes, links, quantiles
from netsim.world.draws import Streams
from netsim.world.histories import Histories
from netsim.world.links import Air, Interferers, Tracks
from netsim.world.mobility import Moments
from netsim.world.packets import Cursor, Sources, listed
from netsim.world.requests import draw_requests

if TYPE_CHECKING:
    from netsim.world.model import DownlinkModel

_BATCH_USERS = 1024
_BATCH_VALUES = 2_000_000
_NO_COURSE = np.zeros((0, 2))


class DownlinkWorld:
    def __init__(self, model: DownlinkModel, streams: Streams) -> None:
        self.model, self.clock, self.streams = model, model.clock, streams
        users, kinds = model.config.users, model.demand.classes
        self.requests = draw_requests(users, kinds, model.clock, streams, model.trace, not model.predictor)
        self._cell_key = streams.keys("bandwidth", np.arange(model.cells))
        self._source = links.GIVEN_RATE if not model.coverage else links.GIVEN_GAIN if model.own_fading else links.DRAWN
        self.shared: dict[str, Any] = {}
        """What every policy's run would otherwise work out again."""
        self._histories: Histories | None = None

    @cached_property
    def window(self) -> range:
        """The slots over which cells are scored, for every policy alike."""
        users = self.model.config.users
        first = self.clock.slots(users.warmup_s)
        stop = self.clock.slots(users.duration_s) if users.duration_s else self.requests.deadline.max(initial=0)
        return range(first, max(stop, first + 1))

    @cached_property
    def sources(self) -> Sources:
        return Sources.of(self)

    def packets(self, user: int) -> tuple[IntArray, FloatArray]:
        """The slot and the bits of each of this user's packets, in order."""
        return listed(self.sources, Cursor.at_first(self.sources), user)

    def air(self) -> Air:
        """A new one, as each run sets its `given`."""
        air = _shared_air(self.model, self._source).copy()
        air.cell_key = self._cell_key
        return air

    def tracks(self, present: IntArray, first: int) -> Tracks:
        """The links of the users present, and of a batch of those to come, from user `first` on.

        A long run holds one batch at a time, so its memory follows the users present.
        """
        return self._first_tracks if first == 0 else self.track(np.concatenate([present, self._batch(first, present)]))

    def tracks_of(self, user: IntArray) -> Tracks:
        """Some that hold these users."""
        return self._first_tracks if user[-1] <= self._first_tracks.user[-1] else self.track(user)

    def histories(self, tracks: Tracks) -> Histories:
        if not self._histories or self._histories.tracks is not tracks:
            self._histories = Histories(self, tracks)
        return self._histories

    def foreseen_until(self, user: IntArray, now: int, deadline: IntArray) -> IntArray:
        """Their deadlines, but a video is foreseen only for twice its buffer, up to the end of a frame."""
        if not (films := self.model.demand.films):
            return deadline
        ahead_s = np.full(len(self.model.demand.classes), np.inf)
        ahead_s[list(films)] = [2 * film.config.buffer_s for film in films.values()]
        frames = np.ceil(
            (now * self.clock.slot_s + ahead_s[self.requests.request_class[user]]) / self.clock.frame_s - 1e-9
        )
        return np.array(np.minimum(deadline, frames * self.clock.slots_per_frame), np.int64)

    def frames_ahead(self, now: int, deadline: IntArray) -> IntArray:
        """Those of a forecast in this slot."""
        until, horizon_s = int(deadline.max(initial=now + 1)), self.model.config.forecast.horizon_s
        if horizon_s:
            until = min(until, now + max(self.clock.slots(horizon_s), 1))
        return np.arange(now // self.clock.slots_per_frame, (until - 1) // self.clock.slots_per_frame + 1)

    def all_tracks(self) -> Iterator[Tracks]:
        first = 0
        while first < len(self.requests):
            yield (tracks := self.tracks(np.arange(0), first))
            first = tracks.user[-1] + 1

    def each_track(self, user: IntArray) -> Iterator[tuple[Tracks, int]]:
        """The tracks that hold each of these users, and its row there."""
        if len(user) and user[-1] <= self._first_tracks.user[-1]:
            yield from ((self._first_tracks, each) for each in user.tolist())
            return
        for first in range(0, len(user), size := self._batch_size(0)):
            tracks = self.track(user[first : first + size])
            yield from ((tracks, row) for row in range(len(tracks.user)))

    def rates(self, tracks: Tracks, row: int, stop: int | None = None) -> FloatArray:
        """The rate of `tracks.user[row]` in each slot from its arrival up to `stop`, by default its deadline."""
        if self.model.carrier:
            return np.asarray(self.model.carrier.pieces(self, tracks, row, stop)[0].sum(axis=1))
        user, per_frame, air = tracks.user[row], self.clock.slots_per_frame, self._bounds_air
        first, air.given = self.requests.arrival[user], tracks.given
        at = slice(tracks.start[row] + first // per_frame, None)
        stop = stop or self.requests.deadline[user]
        arguments = air, tracks.slot_key[row], tracks.cell[at], tracks.snr[at], first, stop, per_frame
        return self.interrupted(direct(links.user_rates, *arguments)(*arguments), tracks, row)

    def interrupted(self, rate_bps: FloatArray, tracks: Tracks, row: int) -> FloatArray:
        """The same rates, by slot from the user's arrival, but 0 during its handovers."""
        if lost := self.model.interruption_slots:
            for slot in tracks.handover_slots(row) - self.requests.arrival[tracks.user[row]]:
                rate_bps[slot : slot + lost] = 0.0
        return rate_bps

    @cached_property
    def _bounds_air(self) -> Air:
        return self.air()

    def track(self, user: IntArray) -> Tracks:
        """The links of these users, for as long as each may stay."""
        model, requests, per_frame = self.model, self.requests, self.clock.slots_per_frame
        arrival, deadline = requests.arrival[user], requests.deadline[user]
        row, frame, first, start, opens, in_time = _frames(arrival, deadline, requests.end[user], per_frame)
        source, offset_s = requests.source[user], requests.offset_s[user]
        time_s = (frame + 0.5) * self.clock.frame_s
        at = Moments(
            self.streams, user, first, row, time_s, arrival.astype(float) * self.clock.slot_s, source, offset_s
        )
        handovers = None
        if model.coverage:
            if model.config.handover:
                stay = arrival, requests.end[user]
                x_m, y_m, served, handovers = cell_changes.by_a3(model.coverage, model.mobility, self.clock, at, *stay)
            else:
                x_m, y_m = model.mobility.positions(at)
                served = model.coverage.serve(at, x_m, y_m)
            cell, snr, gain_db = served.cell, served.snr, served.gain_db
            interferers = Interferers(*served[-4:]) if model.coverage.near_cells else None
            course = model.carrier.course(at, frame, cell, x_m, y_m) if model.carrier else _NO_COURSE
            stated_hz, mean_bps = model.mean_rates(cell, frame, snr, course[:, 1])
            slot_key, given = (
                self._own_gains(user) if model.own_fading else (self.streams.keys("fading", user), np.zeros(0))
            )
        else:
            slot_key, given, mean_bps, cell = self._measured(at, start, opens)
            # At an SNR of 1 without fading, the rate is the bandwidth.
            snr, stated_hz, x_m = np.ones(len(row)), mean_bps, np.full(len(row), np.nan)
            y_m, gain_db, interferers, course = x_m, x_m, None, _NO_COURSE
        handovers = handovers or cell_changes.between_seconds(self.clock, at, frame, opens, cell)
        known_bps = mean_bps
        if model.predictor and not model.coverage:
            known_bps = links.readings(given, slot_key[row], arrival[row], opens, per_frame)
        if model.interruption_slots:
            live = cell_changes.live_share(handovers, model.interruption_slots, self.clock, start, first)
            stated_hz, mean_bps = stated_hz * live, mean_bps * live
            known_bps = known_bps if model.predictor else mean_bps
        in_reach = at_best = has_rate = (in_time > 0) & (mean_bps > 0)
        if model.carrier and model.carrier.coded:
            in_reach = at_best = has_rate & model.carrier.reaches(snr, cell, course[:, 1])
            if interferers and not in_reach.all():  # who is out of reach at full load may be served at a lighter one
                at_best = has_rate & model.carrier.reaches(interferers.alone, cell, course[:, 1])
        return Tracks(
            user=user,
            start=start,
            slot_key=slot_key,
            given=given,
            window_bps=(np.bincount(row, at_best) > 0) * np.bincount(row, in_time * mean_bps) / (deadline - arrival),
            reach=np.bincount(row, in_time * in_reach) / (deadline - arrival),
            handovers=handovers,
            cell=np.ascontiguousarray(cell),
            snr=snr,
            band_hz=stated_hz,
            mean_bps=mean_bps,
            x_m=x_m,
            y_m=y_m,
            gain_db=gain_db,
            known_bps=known_bps,
            interferers=interferers,
            course=course,
        )

    @cached_property
    def _first_tracks(self) -> Tracks:
        """Often all of them, and then every policy of the trial shares the work."""
        return self.track(self._batch(0, np.arange(0)))

    def _batch(self, first: int, present: IntArray) -> IntArray:
        arrival, size = self.requests.arrival, self._batch_size(len(present))
        return np.arange(first, np.searchsorted(arrival, arrival[min(first + size, len(arrival)) - 1], side="right"))

    def _batch_size(self, present: int) -> int:
        values = self.model.stay_s / (self.clock.frame_s if self._source == links.DRAWN else self.clock.slot_s)
        values *= 1 + (self.model.coverage.near_cells // 4 if self.model.coverage else 0)
        values *= self.model.coverage.steps if self.model.coverage else 1
        # Those present are tracked again with each batch, so it is several times their number.
        return max(min(max(_BATCH_USERS, 8 * present), int(_BATCH_VALUES / values)), present, 1)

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

    def _measured(
        self, at: Moments, start: IntArray, opens: IntArray
    ) -> tuple[IntArray, FloatArray, FloatArray, IntArray]:
        """The slots' rates and where each user's start, and the mean rate and cell of each frame, which `opens`."""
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
        # A frame's cell is that of its middle, if that can be known at its start.
        time_s = (opens + 0.5) * self.clock.slot_s if self.model.predictor else at.time_s
        cell = trace.held(at.source[at.row], time_s + at.offset_s[at.row])[:, 1].astype(np.int64)
        return np.cumsum(slots) - requests.end[user], rate, mean_bps.astype(float), cell


@lru_cache(maxsize=1)
def _shared_air(model: DownlinkModel, source: int) -> Air:
    band = model.bandwidth
    return Air(
        fading=model.fading.table,
        normal=quantiles.normal(),
        mean_hz=band.mean_hz,
        sd=band.sd,
        full_hz=band.full_hz,
        lent_cell=band.lent_cell,
        lent_hz=band.lent_hz,
        lent_slots=band.lent_slots,
        source=source,
    )


@jit()
def _frames(arrival: IntArray, deadline: IntArray, end: IntArray, per_frame: int) -> tuple[IntArray, ...]:
    """Users' frames laid end to end. For each: its user's row, its number, its first slot, and its slots in time.

    Between those, for each user: where its frames start, and where its frame 0 would.
    """
    first = np.zeros(len(arrival) + 1, np.int64)
    for u in range(len(arrival)):
        first[u + 1] = first[u] + (end[u] - 1) // per_frame + 1 - arrival[u] // per_frame
    start, each = np.empty(len(arrival), np.int64), np.empty((4, first[-1]), np.int64)
    row, frame, opens, in_time = each[0], each[1], each[2], each[3]
    for u in range(len(arrival)):
        start[u] = first[u] - arrival[u] // per_frame
        for at in range(first[u], first[u + 1]):
            row[at], frame[at] = u, at - start[u]
            opens[at] = max(frame[at] * per_frame, arrival[u])
            in_time[at] = max(min((frame[at] + 1) * per_frame, deadline[u]) - opens[at], 0)
    return row, frame, first, start, opens, in_time
