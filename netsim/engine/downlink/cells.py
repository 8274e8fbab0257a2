"""The cells during one run: the users waiting in them, and the slots that they grant."""

import numpy as np

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.engine.decisions import numbers
from netsim.engine.downlink import stages as slots
from netsim.engine.downlink import state as w
from netsim.engine.downlink.forecasts import forecast
from netsim.engine.downlink.rules import CompiledRule, is_compiled, slot_view
from netsim.errors import PolicyError
from netsim.policy.base import Scheduler
from netsim.policy.forecast import Forecast
from netsim.policy.views import Slot
from netsim.runtime.jit import direct
from netsim.world.downlink import DownlinkWorld
from netsim.world.links import Tracks

_MEANING = "a number for each waiting user"


class Cells:
    def __init__(self, world: DownlinkWorld, scheduler: Scheduler, logged: range) -> None:
        self.world, self.scheduler = world, scheduler
        self.rule = CompiledRule(scheduler) if is_compiled(scheduler) else None
        self.first_memory = np.array(scheduler.memory, float, ndmin=1)[:, None]
        self.tracks: Tracks
        self.air = world.air
        self.tracked = 0
        users, cells = len(world.requests), world.model.cells
        self.window_bps = np.zeros(users)
        self.state = w.State(
            real=np.zeros((w.REAL_ROWS, 0)),
            whole=np.zeros((w.WHOLE_ROWS, 0), np.int64),
            memory=np.zeros(0),
            tally=np.zeros(w.COUNTS, np.int64),
            cell_whole=np.full((w.CELL_WHOLE_ROWS, cells), -1),
            cell_real=np.zeros((w.CELL_REAL_ROWS, cells)),
            priority=np.zeros(0),
            outcome=np.zeros((w.OUTCOME_ROWS, users)),
            log=np.zeros((0, 5)),
            slot_s=world.clock.slot_s,
        )
        self.state.tally[w.MEMORY_ROWS] = len(self.first_memory)
        self.state.tally[w.LOG_FIRST], self.state.tally[w.LOG_STOP] = logged.start, logged.stop
        self.logged = logged
        self._enter_frame = direct(slots.enter_frame, self.state, 0, np.arange(0), np.zeros(0), np.zeros(0))
        if self.rule:
            self._run_compiled = direct(slots.run_compiled, self.state, self.air, self.rule.boxed, np.zeros(0), 0, 0)
        else:
            self._step = direct(slots.grant_and_draw, self.state, self.air, 0, 0)

    @property
    def waiting(self) -> int:
        return self.state.tally.item(w.WAITING)

    @property
    def grants(self) -> int:
        return int(self.state.tally[w.GRANTS])

    @property
    def user(self) -> IntArray:
        return self.state.whole[w.USER, : self.waiting]

    @property
    def memory(self) -> FloatArray:
        shape = len(self.first_memory), self.waiting
        return self.state.memory[: shape[0] * shape[1]].reshape(shape)

    def admit(self, first: int, stop: int) -> None:
        """Let these users in, but for any who would have no rate at all."""
        requests, n = self.world.requests, self.waiting
        if stop > self.tracked:
            self.tracks = self.world.tracks(self.user, first)
            self.tracked = self.tracks.user[-1] + 1
            self.window_bps[self.tracks.user] = self.tracks.window_bps
            self.state.whole[w.TRACK, :n], self.state.whole[w.SLOT_KEY, :n] = (
                self.tracks.start[:n],
                self.tracks.slot_key[:n],
            )
            self.air = self.air._replace(given=self.tracks.given)
        user = first + np.flatnonzero(self.window_bps[first:stop])
        row = user + (len(self.tracks.user) - self.tracked)
        memory = np.hstack([self.memory, self.first_memory.repeat(len(user), axis=1)])
        self._make_room(n + len(user))
        real, whole = self.state.real[:, n : n + len(user)], self.state.whole[:, n : n + len(user)]
        whole[w.USER], whole[w.DEADLINE], whole[w.END] = user, requests.deadline[user], requests.end[user]
        whole[w.SLOT_KEY], whole[w.TRACK] = self.tracks.slot_key[row], self.tracks.start[row]
        real[w.REMAINING] = real[w.FILE] = requests.file_bits[user]
        real[w.ARRIVAL_S] = requests.arrival[first] * self.state.slot_s
        real[w.DEADLINE_S] = whole[w.DEADLINE] * self.state.slot_s
        real[w.SERVED] = 0.0
        self.state.tally[w.WAITING] += len(user)
        self.memory[...] = memory

    def enter_frame(self, frame: int) -> None:
        self._enter_frame(self.state, frame, self.tracks.cell, self.tracks.snr, self.tracks.mean_bps)

    def forecast(self, now: int) -> Forecast:
        in_time = self.state.whole[w.DEADLINE, : self.waiting] > now
        remaining_bits = self.state.real[w.REMAINING, : self.waiting]
        return forecast(self.world, self.tracks, self.user[in_time], remaining_bits[in_time], now)

    def view(self, slot: int) -> Slot:
        slots.draw_rates(self.state, self.air, slot)
        return self._view(slot, self.waiting)

    def run(self, first: int, stop: int) -> None:
        """Run these slots, which lie in one frame and have no arrival among them."""
        if self.logged:
            self._make_log_room((stop - first) * min(self.waiting, self.world.model.cells))
        if self.rule:
            rule = self.rule
            status, slot = self._run_compiled(self.state, self.air, rule.boxed, rule.attributes, first, stop)
        else:
            status, slot = self._run_plain(first, stop)
        if status != slots.OK:
            fault = "NaN" if status == slots.NOT_A_NUMBER else "an array of the wrong length"
            raise PolicyError(
                f"priority returned {fault} at {slot * self.state.slot_s:g} s, and should return {_MEANING}"
            )

    def _run_plain(self, first: int, stop: int) -> tuple[int, int]:
        state, air, priority = self.state, self.air, self.scheduler.priority
        slots.draw_rates(state, air, first)
        step, tally, n = self._step, state.tally, 0
        for slot in range(first, stop):
            if tally[w.WAITING] != n:
                n = self.waiting
                user, cell, _, mean, _, size, _, arrival, deadline, memory, _, slot_s = self._view(slot, n)
                changing, out = state.real[: w.MEAN_RATE, :n], state.priority[:n]
            if not n:
                break
            now = frozen(changing.copy())  # a copy, so that a rule can keep one slot's array for the next
            rate, served, left = now[w.RATE], now[w.SERVED], now[w.REMAINING]
            view = Slot(user, cell, rate, mean, served, size, left, arrival, deadline, memory, slot * slot_s, slot_s)
            out[...] = numbers(priority(view), (n,), "priority", _MEANING)
            if status := step(state, air, slot, stop):
                return status, slot
        return slots.OK, stop

    def _view(self, slot: int, n: int) -> Slot:
        state = self.state
        real, whole = frozen(state.real[: w.SNR, :n].copy()), frozen(state.whole[: w.GROUP, :n].copy())
        return slot_view(real, whole, self.memory, n, slot * state.slot_s, state.slot_s)

    def _make_room(self, users: int) -> None:
        state = self.state
        if users > len(state.priority):
            size = 2 * users + 9
            real, whole = np.zeros((len(state.real), size)), np.zeros((len(state.whole), size), np.int64)
            real[:, : len(state.priority)], whole[:, : len(state.priority)] = state.real, state.whole
            memory = np.zeros(size * len(self.first_memory))
            self.state = state._replace(real=real, whole=whole, memory=memory, priority=np.zeros(size))

    def _make_log_room(self, grants: int) -> None:
        needed = self.state.tally[w.LOGGED] + grants
        if needed > len(self.state.log):
            self.state = self.state._replace(log=np.resize(self.state.log, (2 * needed, 5)))
