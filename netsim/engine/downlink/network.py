"""The network during one run, as Python sees it: users coming in, their forecasts, and running slots."""

from functools import cached_property
from typing import Any

import numpy as np
import simpy

from netsim.arrays import NEVER, IntArray
from netsim.engine.downlink import slots
from netsim.engine.downlink.cell_time import CellTime
from netsim.engine.downlink.census import Census
from netsim.engine.downlink.forecasting.forecasts import forecast, with_video
from netsim.engine.downlink.forecasting.training import forecaster_of
from netsim.engine.downlink.link_models.band import Band
from netsim.engine.downlink.packets import Flows
from netsim.engine.downlink.plain_rules import fault
from netsim.engine.downlink.queues import Backlogs, Bursts, Queues
from netsim.engine.downlink.radio.tracks import Tracks, at_expected_load, next_batch
from netsim.engine.downlink.state import Accounts, Cells, Frames, Grants, Log, State
from netsim.engine.downlink.users import Users, memory_of
from netsim.engine.downlink.video import Playback, Viewer
from netsim.policy.forecast import Forecast
from netsim.runtime.jit import direct
from netsim.runtime.machine_code import compile_ahead
from netsim.scenario.traffic import FILE, FULL_BUFFER, PACKETS, VIDEO
from netsim.world.downlink import DownlinkWorld
from netsim.world.predictor import Oracle, Predictor

_ENDLESS_BITS = 1e15  # finite, so that a rule may divide by it
_LOG_ROWS = 100_000  # that one call of the slot loop may add


class Network:
    """`memory` is the scheduler's for a new user. Grants to the `logged` users are logged, up to `log_stop`."""

    is_usual = True
    """Whether its links have all been those that it would have without a controller."""

    def __init__(
        self, env: simpy.Environment, world: DownlinkWorld, memory: tuple[float, ...], logged: range, log_stop: int
    ) -> None:
        model = world.model
        self.env = env
        self.world = world
        self.tracks: Tracks
        self.census = Census(world)
        self.viewers: dict[int, Viewer] = {}
        self.playback = Playback().resize(len(world.requests)) if model.demand.films else Playback()
        self._first_memory = np.array(memory, float, ndmin=1)[:, None]
        self._log_stop = log_stop if logged else 0
        self.packets_logged = world.loggable[logged.start : logged.stop] if log_stop == NEVER else range(0)
        self._tracked = 0
        self.present = Users(memory_rows=len(self._first_memory), subbands=model.carrier.subbands)
        self.state = State(
            slot_s=world.clock.slot_s,
            present=self.present,
            cells=Cells().resize(model.cells),
            grants=Grants().resize(model.cells),
            accounts=Accounts(scored_from=world.requests.scored_from).resize(len(world.requests)),
            cell_time=CellTime.of(world),
            log=Log(first_user=logged.start, stop_user=logged.stop).resize(0),
            frames=Frames(slots=world.clock.slots_per_frame, interruption=model.interruption_slots),
        )
        self.queues: Queues = Backlogs()
        if model.demand.kinds & {VIDEO, PACKETS}:
            self.queues = Bursts(has_video=VIDEO in model.demand.kinds)
            self.state.gathered = Users(memory_rows=self.present.memory_rows, subbands=model.carrier.subbands)
        link_model = _link_model(world)
        structs: Any = State, link_model, type(self.queues)
        compile_ahead(slots.run_slots, structs)
        self.link: slots.LinkModel = link_model(world)
        if PACKETS in model.demand.kinds:
            self.state.flows = Flows.of(world, self.packets_logged)

    @cached_property
    def _run_slots(self) -> Any:
        return direct(slots.run_slots, self.state, self.link, self.queues)

    @cached_property
    def forecaster(self) -> Oracle | Predictor:
        return forecaster_of(self.world.model)

    @property
    def user(self) -> IntArray:
        """Those present."""
        return self.present.user[: self.present.count]

    def admit(self, first: int, stop: int) -> None:
        """Let these users in. They arrive in the same slot."""
        requests = self.world.requests
        users = self.present
        users.reserve(users.count + stop - first)
        self.queues.reserve(self.state)
        own = slice(first, stop)
        new = slice(users.count, users.count + stop - first)
        memory = np.concatenate([memory_of(users), self._first_memory.repeat(stop - first, axis=1)], axis=1)
        users.count = new.stop
        memory_of(users)[...] = memory
        users.floats[:, new] = users.integers[:, new] = 0
        users.user[new] = np.arange(first, stop)
        users.user_class[new] = requests.request_class[own]
        users.wake[new] = NEVER
        users.deadline[new] = requests.told_deadline[own]
        users.end[new] = requests.end[own]
        users.queued_bits[new] = users.remaining_bits[new] = users.file_bits[new] = requests.file_bits[own]
        users.arrival_s[new] = requests.arrival[first] * self.state.slot_s
        users.deadline_s[new] = requests.told_deadline[own] * self.state.slot_s
        self._locate(first, stop)
        self.link.admit(self.state, stop - first)
        if not self.world.model.demand.only_files:
            self._start_traffic(np.arange(new.start, new.stop))

    def tell_viewers(self) -> None:
        """Of the segments that the last slot finished, when SimPy's clock has got there."""
        if isinstance(self.queues, Bursts) and self.queues.finished_segments:
            for user in self.queues.viewer[: self.queues.finished_segments].tolist():
                self.env.timeout(self.state.slot - self.env.now).callbacks.append(self.viewers[user].arrived.trigger)
            self.queues.finished_segments = 0

    def survey(self, now: int) -> None:
        """Bring all who are present up to this slot, for a policy that looks ahead."""
        self.state.slot = now
        direct(slots.survey, self.state, self.link, self.queues)(self.state, self.link, self.queues)

    def run(self, now: int, stop: int) -> None:
        """Run slots from `now` until one waits for a plain rule's answer, or up to `stop` at most."""
        log = self.state.log
        if now >= self._log_stop:
            log.stop_user = 0
        else:
            each_slot = min(self.present.count, self.state.grants.size)
            last_end = int(self.present.end[: self.present.count].max())
            stop = min(stop, self._log_stop, now + _LOG_ROWS // each_slot + 1, last_end)
            if (needed := log.count + (stop - now) * each_slot) > log.size:
                log.resize(2 * needed)
        self.state.slot = now
        self.state.stop = stop
        self.resume()

    def resume(self) -> None:
        """Go on from the open slot, with the priorities that have been written."""
        if status := self._run_slots(self.state, self.link, self.queues):
            raise fault(status, self.state)

    def foreseen(self, near: IntArray | None = None) -> IntArray:
        """The columns of the users that a forecast covers: all, or those who share a cell with these users."""
        users = self.present
        model = self.world.model
        wanted = users.deadline[: users.count] > self.state.slot
        if not model.demand.only_files:
            wanted = (wanted & (users.kind[: users.count] == FILE)) | (users.kind[: users.count] == VIDEO)
        if model.forecaster.foresees:  # who is out of reach, and so can't be planned for
            wanted &= self._in_reach()
        if near is not None:
            column = self.user.searchsorted(near)
            cells = np.zeros(model.cells, bool)
            cells[users.cell[column[(column < users.count) & (users.user[column] == near)]]] = True
            wanted &= cells[users.cell[: users.count]]
        return np.flatnonzero(wanted)

    def forecast(self, column: IntArray) -> Forecast:
        user = self.present.user[column]
        tracks = self.tracks
        if self.forecaster.foresees:
            tracks = at_expected_load(self.world.model, self._future(), self.present.cell[: self.present.count])
        remaining_bits = self.present.remaining_bits[column]
        files = forecast(self.world, tracks, user, remaining_bits, self.state.slot, self.forecaster)
        if not self.viewers:
            return files
        viewers = {row: self.viewers[each] for row, each in enumerate(user.tolist()) if each in self.viewers}
        return with_video(files, viewers) if viewers else files

    def _future(self) -> Tracks:
        """For the oracle: those of all who are present, as far as a forecast goes."""
        return self.tracks

    def _in_reach(self) -> np.ndarray:
        """[user who is present], at some time before its deadline."""
        return self.census.window_bps[self.user] > 0

    def _start_traffic(self, column: IntArray) -> None:
        users = self.present
        demand = self.world.model.demand
        users.kind[column] = kind = demand.kind[self.world.requests.request_class[users.user[column]]]
        full = column[kind == FULL_BUFFER]
        users.queued_bits[full] = users.remaining_bits[full] = users.file_bits[full] = _ENDLESS_BITS
        users.wake[column[kind == PACKETS]] = 0
        users.deadline[column[kind == PACKETS]] = NEVER
        for user in users.user[column[kind == VIDEO]].tolist():
            self.viewers[user] = Viewer(self.env, self.world, user, self.playback, self._queue_segment)

    def _queue_segment(self, user: int, bits: float, due_s: float) -> None:
        state = self.state
        users = self.present
        i = int(self.user.searchsorted(user))
        if i == users.count or users.user[i] != user:  # its stay is over
            return
        if due_s == np.inf:
            users.end[i] = state.first_end = int(self.env.now)
            return
        users.queued_bits[i] = users.remaining_bits[i] = users.file_bits[i] = bits
        users.arrival_s[i] = self.env.now * state.slot_s
        users.deadline_s[i] = due_s
        users.deadline[i] = deadline = int(due_s / state.slot_s + 1e-6)
        state.first_deadline = min(state.first_deadline, deadline)

    def _locate(self, first: int, stop: int) -> None:
        """Find the tracks of these users, who have just come."""
        if stop <= self._tracked:
            self._point_at_tracks(stop - first)
            return
        tracks = next_batch(self.world, self.user[: first - stop], first)
        self._tracked = int(tracks.user[-1]) + 1
        is_new = tracks.user >= first
        self.census.add_demand(tracks)
        self.census.add_links(tracks, is_new, is_new[tracks.handovers.row])
        self._use(tracks)

    def _use(self, tracks: Tracks) -> None:
        self.tracks = tracks
        frames = self.state.frames
        frames.cell = tracks.links.cell
        frames.sinr = tracks.links.sinr
        frames.sinr_db = tracks.sinr_db
        frames.mean_bps = tracks.known_bps
        frames.handover_slot = tracks.handovers.slot
        self.link.track(tracks)
        self._point_at_tracks(self.present.count)

    def _point_at_tracks(self, count: int) -> None:
        """The last so many of those present."""
        users = self.present
        column = slice(users.count - count, users.count)
        row = self.tracks.user.searchsorted(users.user[column])
        users.track[column] = self.tracks.start[row]
        users.slot_key[column] = self.tracks.slot_key[row]
        users.handover[column] = self.tracks.handovers.first[row]
        self.state.frame_stop = 0  # so that they get their cells


def _link_model(world: DownlinkWorld) -> Any:
    """The others are imported here, so that the paper's link never loads them."""
    if world.model.config.one_band:
        return Band
    if world.model.carrier.is_nr:
        from netsim.engine.downlink.link_models.nr import Nr

        return Nr
    from netsim.engine.downlink.link_models.shannon import Shannon

    return Shannon
