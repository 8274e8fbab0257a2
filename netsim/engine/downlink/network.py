"""The network during one run, as Python sees it: users coming in, the views of them, and running slots."""

from typing import Any

import numpy as np

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.engine.decisions import numbers
from netsim.engine.downlink import slots
from netsim.engine.downlink.forecasts import forecast
from netsim.engine.downlink.rules import CompiledRule, slot_view
from netsim.engine.downlink.stages import Band
from netsim.engine.downlink.state import Accounts, Cells, Frames, Grants, Log, State, Users, memory_of
from netsim.errors import PolicyError
from netsim.policy.forecast import Forecast
from netsim.policy.views import Slot
from netsim.runtime.jit import direct
from netsim.world.downlink import DownlinkWorld
from netsim.world.links import Tracks

_MEANING = "a number for each waiting user"
_LOG_ROWS = 100_000  # that one call of the slot loop may add


class Network:
    def __init__(self, world: DownlinkWorld, memory: tuple[float, ...], logged: range) -> None:
        self.world, self._first_memory = world, np.array(memory, float, ndmin=1)[:, None]
        self.tracks: Tracks
        self._tracked = 0
        self.window_bps = np.zeros(len(world.requests))
        """[user]: as in `Tracks`, from its arrival on."""
        self.present = Users(memory_rows=len(self._first_memory))
        self.link = Band(air=world.air()).resize(world.model.cells)
        self.state = State(
            slot_s=world.clock.slot_s,
            present=self.present,
            cells=Cells().resize(world.model.cells),
            grants=Grants().resize(world.model.cells),
            accounts=Accounts().resize(len(world.requests)),
            log=Log(first_user=logged.start, stop_user=logged.stop, rows=np.zeros((0, 5))),
            frames=Frames(slots=world.clock.slots_per_frame),
        )
        self._logs, self._shown_changes = bool(logged), -1
        self._open, self._step = (direct(each, self.state, self.link) for each in (slots.open_slot, slots.step))

    @property
    def user(self) -> IntArray:
        """Those present."""
        return self.present.user[: self.present.count]

    def admit(self, first: int, stop: int) -> None:
        """Let these users in, but for any who would have no rate at all."""
        requests, users, slot_s = self.world.requests, self.present, self.state.slot_s
        users.reserve(users.count + stop - first)
        if stop > self._tracked:
            self._track(first)
        user = first + np.flatnonzero(self.window_bps[first:stop])
        row, new = user + (len(self.tracks.user) - self._tracked), slice(users.count, users.count + len(user))
        memory = np.concatenate([memory_of(users), self._first_memory.repeat(len(user), axis=1)], axis=1)
        users.user[new], users.deadline[new], users.end[new] = user, requests.deadline[user], requests.end[user]
        users.slot_key[new], users.track[new] = self.tracks.slot_key[row], self.tracks.start[row]
        users.remaining_bits[new] = users.file_bits[new] = requests.file_bits[user]
        users.arrival_s[new], users.deadline_s[new] = requests.arrival[first] * slot_s, users.deadline[new] * slot_s
        users.served_bps[new] = users.delivered_bits[new] = 0.0
        users.count += len(user)
        memory_of(users)[...] = memory
        self.state.frame_stop = 0  # so that the newcomers get their cells

    def open(self, now: int, stop: int) -> None:
        """Open the first slot from `now` in which somebody waits. Slots will run up to `stop` at most."""
        state = self.state
        if self._logs:
            each_slot = min(self.present.count, state.grants.size)
            stop = min(stop, now + _LOG_ROWS // each_slot + 1, int(self.present.end[: self.present.count].max()))
            if (needed := state.log.count + (stop - now) * each_slot) > len(state.log.rows):
                old, state.log.rows = state.log.rows, np.empty((2 * needed, 5))
                state.log.rows[: state.log.count] = old[: state.log.count]
        state.slot, state.stop = now, stop
        self._open(state, self.link)

    def run(self, rule: CompiledRule) -> None:
        arguments = self.state, self.link, rule.boxed, rule.attributes
        if status := direct(slots.run_rule, *arguments)(*arguments):
            raise self.fault(status)

    def decide(self, priority: Any) -> None:
        """Close the open slot with a plain rule's answer, and open the next."""
        self._priority[...] = numbers(priority, self._priority.shape, "priority", _MEANING)
        if status := self._step(self.state, self.link):
            raise self.fault(status)

    def fault(self, status: int) -> PolicyError:
        what = "NaN" if status == slots.NOT_A_NUMBER else "an array of the wrong length"
        at_s = self.state.slot * self.state.slot_s
        return PolicyError(f"priority returned {what} at {at_s:g} s, and should return {_MEANING}")

    def view(self) -> tuple[Slot]:
        """The open slot, in copies, so that a rule can keep one slot's arrays for the next."""
        state, users = self.state, self.present
        if users.changes != self._shown_changes:
            self._shown_changes, count = users.changes, users.count
            self._steady = _copied(slot_view(users, 0.0, state.slot_s))
            self._changing, self._priority = users.floats[:4, :count], users.priority[:count]
        user, cell, _, mean, _, size, _, arrival, deadline, memory, _, slot_s, _ = self._steady
        now: FloatArray = frozen(self._changing.copy())
        now_s = state.slot * slot_s
        return (Slot(user, cell, now[0], mean, now[1], size, now[2], arrival, deadline, memory, now_s, slot_s, now[3]),)

    def columns(self, user: IntArray) -> tuple[IntArray, np.ndarray]:
        """The columns of those of these users who are still present, and which they are."""
        column = np.minimum(self.user.searchsorted(user), self.present.count - 1)
        found = self.user[column] == user
        return column[found], found

    def foreseen(self, near: IntArray | None = None) -> IntArray:
        """The columns of the users that a forecast covers: all, or those who share a cell with these users."""
        users = self.present
        wanted = users.deadline[: users.count] > self.state.slot
        if near is not None:
            cells = np.zeros(self.world.model.cells, bool)
            cells[users.cell[self.columns(near)[0]]] = True
            wanted &= cells[users.cell[: users.count]]
        return np.flatnonzero(wanted)

    def forecast(self, column: IntArray) -> Forecast:
        users = self.present
        return forecast(self.world, self.tracks, users.user[column], users.remaining_bits[column], self.state.slot)

    def _track(self, first: int) -> None:
        self.tracks = tracks = self.world.tracks(self.user, first)
        users, frames, count = self.present, self.state.frames, self.present.count
        self._tracked = tracks.user[-1] + 1
        self.window_bps[tracks.user] = tracks.window_bps
        users.track[:count], users.slot_key[:count] = tracks.start[:count], tracks.slot_key[:count]
        frames.cell, frames.snr, frames.mean_bps = tracks.cell, tracks.snr, tracks.mean_bps
        self.link.air.given = tracks.given


def _copied(slot: Slot) -> Slot:
    """But for the memory, which the rule writes to."""
    return Slot._make(frozen(np.array(each)) if np.ndim(each) == 1 else each for each in slot)
