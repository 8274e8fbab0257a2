"""The network during one run, as Python sees it: users coming in, their forecasts, and running slots."""

from functools import cached_property

import numpy as np
import simpy

from netsim.arrays import NEVER, IntArray
from netsim.engine.downlink import slots
from netsim.engine.downlink.cell_time import CellTime
from netsim.engine.downlink.census import Census
from netsim.engine.downlink.forecasts import forecast, with_video
from netsim.engine.downlink.packets import Flows
from netsim.engine.downlink.plain_rules import PlainRule, fault
from netsim.engine.downlink.rules import CompiledRule
from netsim.engine.downlink.stages import Band, Link
from netsim.engine.downlink.state import Accounts, Cells, Frames, Grants, Log, State, Tally, Users, memory_of
from netsim.engine.downlink.video import Viewer
from netsim.policy.forecast import Forecast
from netsim.runtime.jit import direct
from netsim.scenario.traffic import FILE, FULL_BUFFER, PACKETS, VIDEO
from netsim.world.downlink import DownlinkWorld
from netsim.world.forecasters import Predictor
from netsim.world.links import Tracks

_ENDLESS_BITS = 1e15  # finite, so that a rule may divide by it
_LOG_ROWS = 100_000  # that one call of the slot loop may add


class Network:
    def __init__(self, env: simpy.Environment, world: DownlinkWorld, memory: tuple[float, ...], logged: range) -> None:
        self.env, self.world, self._first_memory = env, world, np.array(memory, float, ndmin=1)[:, None]
        self.tracks: Tracks
        self._tracked = 0
        self.census = Census(world)
        self.present = Users(memory_rows=len(self._first_memory), subbands=world.model.subbands)
        self.link = _link(world)
        self.state = State(
            slot_s=world.clock.slot_s,
            present=self.present,
            cells=Cells().resize(world.model.cells),
            grants=Grants().resize(world.model.cells),
            accounts=Accounts().resize(len(world.requests)),
            targets=np.zeros(0),
            cell_time=CellTime.of(world),
            tally=Tally(),
            log=Log(first_user=logged.start, stop_user=logged.stop, rows=np.zeros((0, 6))),
            frames=Frames(slots=world.clock.slots_per_frame, interruption=world.model.interruption_slots),
        )
        self.viewers: dict[int, Viewer] = {}
        self.state.accounts.is_scored[:] = world.requests.is_scored
        kinds = world.model.demand.kinds
        if kinds & {VIDEO, PACKETS}:
            self.state.can_idle, self.state.has_video = True, VIDEO in kinds
            self.state.gathered = Users(memory_rows=self.present.memory_rows, subbands=world.model.subbands)
        if PACKETS in kinds:
            self.state.flows = Flows.of(world)
        self.log_stop = NEVER if logged else 0
        """The slot from which no grant is logged."""
        self._open = direct(slots.open_slot, self.state, self.link)
        plain = PlainRule(self.state, self.link)
        self.view, self.decide = plain.view, plain.decide

    @cached_property
    def _predictor(self) -> Predictor | None:
        """This run's own copy."""
        return self.world.model.predictor and self.world.model.predictor.fresh()

    @property
    def user(self) -> IntArray:
        """Those present."""
        return self.present.user[: self.present.count]

    def admit(self, first: int, stop: int) -> None:
        """Let these users in."""
        requests, users, slot_s = self.world.requests, self.present, self.state.slot_s
        users.reserve(users.count + stop - first)
        if self.state.can_idle and self.state.gathered.size < users.size:
            self.state.gathered.reserve(users.size)
            self.state.place, self.state.served_viewers = np.zeros((2, self.state.gathered.size), np.int64)
        if stop > self._tracked:
            self._track(first)
        user = np.arange(first, stop)
        row, new = user + (len(self.tracks.user) - self._tracked), slice(users.count, users.count + len(user))
        memory = np.concatenate([memory_of(users), self._first_memory.repeat(len(user), axis=1)], axis=1)
        users.floats[:, new], users.integers[:, new], users.wake[new] = 0.0, 0, NEVER
        users.user[new], users.deadline[new], users.end[new] = user, requests.told_deadline[user], requests.end[user]
        users.slot_key[new], users.track[new] = self.tracks.slot_key[row], self.tracks.start[row]
        users.handover[new] = self.tracks.handovers.first[row]
        users.queued_bits[new] = users.remaining_bits[new] = users.file_bits[new] = requests.file_bits[user]
        users.arrival_s[new], users.deadline_s[new] = requests.arrival[first] * slot_s, users.deadline[new] * slot_s
        users.count += len(user)
        memory_of(users)[...] = memory
        self.link.admit(self.state, len(user))
        self.state.frame_stop = 0  # so that the newcomers get their cells
        if not self.world.model.demand.only_files:
            self._start_traffic(np.arange(new.start, new.stop))

    def _start_traffic(self, column: IntArray) -> None:
        users, demand = self.present, self.world.model.demand
        request_class = self.world.requests.request_class[users.user[column]]
        users.kind[column] = kind = demand.kind[request_class]
        full = column[kind == FULL_BUFFER]
        users.queued_bits[full] = users.remaining_bits[full] = users.file_bits[full] = _ENDLESS_BITS
        users.wake[column[kind == PACKETS]], users.deadline[column[kind == PACKETS]] = 0, NEVER
        for i, index in zip(column[kind == VIDEO].tolist(), request_class[kind == VIDEO].tolist(), strict=True):
            user = users.user.item(i)
            ends = users.end.item(i), self.world.requests.told_end.item(user)
            self.viewers[user] = Viewer(self.env, demand.films[index], user, ends, self.state.slot_s, self._queue)

    def _queue(self, user: int, bits: float, due_s: float) -> None:
        state, users, i = self.state, self.present, int(self.user.searchsorted(user))
        if i == users.count or users.user[i] != user:  # its stay is over
            return
        if np.isnan(due_s):
            users.end[i] = state.first_end = int(self.env.now)
            return
        users.queued_bits[i] = users.remaining_bits[i] = users.file_bits[i] = bits
        users.arrival_s[i], users.deadline_s[i] = self.env.now * state.slot_s, due_s
        users.deadline[i] = deadline = int(due_s / state.slot_s + 1e-6)
        state.first_deadline = min(state.first_deadline, deadline)

    def tell_viewers(self) -> None:
        """Of the segments that the last slot finished, when SimPy's clock has got there."""
        state = self.state
        for user in state.served_viewers[: state.served_count].tolist():
            arrived = self.viewers[user].arrived
            self.env.timeout(state.slot - self.env.now).callbacks.append(arrived.trigger)
        state.served_count = 0

    def survey(self, now: int) -> None:
        """Bring all who are present up to this slot, for a policy that looks ahead."""
        self.state.slot = now
        direct(slots.survey, self.state, self.link)(self.state, self.link)

    def open(self, now: int, stop: int) -> None:
        """Open the first slot from `now` in which somebody waits. Slots will run up to `stop` at most."""
        state = self.state
        if now >= self.log_stop:
            state.log.stop_user = 0
        else:
            each_slot = min(self.present.count, state.grants.size)
            stop = min(
                stop, self.log_stop, now + _LOG_ROWS // each_slot + 1, int(self.present.end[: self.present.count].max())
            )
            if (needed := state.log.count + (stop - now) * each_slot) > len(state.log.rows):
                old, state.log.rows = state.log.rows, np.empty((2 * needed, 6))
                state.log.rows[: state.log.count] = old[: state.log.count]
        state.slot, state.stop = now, stop
        self._open(state, self.link)

    def run(self, rule: CompiledRule) -> None:
        arguments = self.state, self.link, rule.boxed, rule.attributes
        if status := direct(slots.run_rule, *arguments)(*arguments):
            raise fault(status, self.state)

    def columns(self, user: IntArray) -> tuple[IntArray, np.ndarray]:
        """The columns of those of these users who are still present, and which they are."""
        column = self.user.searchsorted(user)
        found = (column < self.present.count) & (self.present.user[column] == user)
        return column[found], found

    def foreseen(self, near: IntArray | None = None) -> IntArray:
        """The columns of the users that a forecast covers: all, or those who share a cell with these users."""
        users = self.present
        wanted, kind = users.deadline[: users.count] > self.state.slot, users.kind[: users.count]
        wanted = wanted if self.world.model.demand.only_files else (wanted & (kind == FILE)) | (kind == VIDEO)
        if not self.world.model.predictor:  # the oracle knows who is out of reach, and so can't be planned for
            wanted &= self.census.window_bps[self.user] > 0
        if near is not None:
            cells = np.zeros(self.world.model.cells, bool)
            cells[users.cell[self.columns(near)[0]]] = True
            wanted &= cells[users.cell[: users.count]]
        return np.flatnonzero(wanted)

    def forecast(self, column: IntArray) -> Forecast:
        user, remaining_bits = self.present.user[column], self.present.remaining_bits[column]
        tracks, carrier = self.tracks, self.world.model.carrier
        if carrier and not self._predictor:
            tracks = carrier.expected(tracks, self.present.cell[: self.present.count])
        if self.viewers and (
            viewers := {row: self.viewers[each] for row, each in enumerate(user.tolist()) if each in self.viewers}
        ):
            return with_video(self.world, tracks, user, remaining_bits, self.state.slot, self._predictor, viewers)
        return forecast(self.world, tracks, user, remaining_bits, self.state.slot, self._predictor)

    def _track(self, first: int) -> None:
        self.tracks = tracks = self.world.tracks(self.user, first)
        users, frames, count = self.present, self.state.frames, self.present.count
        self._tracked = tracks.user[-1] + 1
        self.census.add(tracks, count)
        users.handover[:count] = tracks.handovers.first[:count]
        users.track[:count], users.slot_key[:count] = tracks.start[:count], tracks.slot_key[:count]
        frames.cell, frames.snr, frames.mean_bps = tracks.cell, tracks.snr, tracks.known_bps
        frames.handover_slot = tracks.handovers.slot
        self.link.track(tracks)


def _link(world: DownlinkWorld) -> Link:
    if world.model.carrier:
        from netsim.engine.downlink.subbands.link import Subbands  # here, so that the paper's link never loads it

        return Subbands(world)
    return Band(air=world.air()).resize(world.model.cells)
