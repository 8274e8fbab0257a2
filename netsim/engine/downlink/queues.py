"""Who waits in a slot, and the last stage of one: taking what has arrived off the queues."""

import numpy as np

from netsim.arrays import NEVER, IntArray
from netsim.engine.downlink.state import State
from netsim.runtime.jit import inlined, kernel
from netsim.runtime.struct import Struct
from netsim.scenario.traffic import FILE, PACKETS, VIDEO


class Backlogs(Struct):
    """Files and full buffers. Whoever is present waits, so there is nothing to look for."""

    def reserve(self, state: State) -> None:
        pass

    @inlined
    def refill(self, state: State) -> None:
        pass

    @inlined
    def refresh(self, state: State) -> int:
        return NEVER

    @inlined
    def gather(self, state: State) -> None:
        pass

    @inlined
    def drain(self, state: State) -> None:
        for i in range(state.present.count):
            state.present.served_bps[i] = 0.0
        for k in range(state.grants.count):
            _receive(state, k, state.grants.column[k])
            _shorten(state, k, state.grants.column[k])


class Bursts(Struct):
    """Any mix of traffic with video or packets, whose queues can be empty while their users stay."""

    has_video: int
    column: IntArray
    """[user who waits]: its column among those present."""
    finished_segments: int
    viewer: IntArray
    """How many the last slot finished, and whose they were."""

    def reserve(self, state: State) -> None:
        if state.gathered.size < state.present.size:
            state.gathered.reserve(state.present.size)
            self.column, self.viewer = np.zeros((2, state.gathered.size), np.int64)

    @kernel
    def refill(self, state: State) -> None:
        """Only queue and drop packets, so that a flow still ends when it would without a look at its queue."""
        for i in range(state.present.count):
            if state.present.wake[i] <= state.slot:
                state.flows.refill(state.present, i, state.slot)

    @kernel
    def refresh(self, state: State) -> int:
        """Bring the queues up to this slot. Returns the next one in which a packet comes or is dropped."""
        users = state.present
        slot = state.slot
        next_change = NEVER
        for i in range(users.count):
            if users.wake[i] <= slot:
                state.flows.refill(users, i, slot)
                if users.wake[i] < 0:  # it has had its last packet
                    users.end[i] = state.first_end = slot
            next_change = min(next_change, users.wake[i])
        if self.has_video:
            now_s = slot * state.slot_s
            for i in range(users.count):
                users.buffer_s[i] = max(users.deadline_s[i] - now_s, 0.0) if users.kind[i] == VIDEO else 0.0
        users.changes += 1
        return max(next_change, slot)

    @kernel
    def gather(self, state: State) -> None:
        """If some of those present have nothing queued, copy the others' columns, which are then the ones who wait."""
        present, gathered = state.present, state.gathered
        count = 0
        for i in range(present.count):
            self.column[count] = i
            count += present.queued_bits[i] > 0
        state.some_idle = count < present.count
        if not state.some_idle:
            return
        gathered.count = count
        gathered.changes = present.changes
        for k in range(count):
            i = self.column[k]
            gathered.copy_column(k, present, i)
            for row in range(present.memory_rows):
                gathered.memory[row * count + k] = present.memory[row * present.count + i]

    @kernel
    def drain(self, state: State) -> None:
        users = state.present
        gathered = state.gathered
        if state.some_idle:
            for k in range(gathered.count):
                users.served_bps[self.column[k]] = 0.0
                for row in range(users.memory_rows):
                    users.memory[row * users.count + self.column[k]] = gathered.memory[row * gathered.count + k]
        else:
            for i in range(users.count):
                users.served_bps[i] = 0.0
        for k in range(state.grants.count):
            i = self.column[state.grants.column[k]]
            _receive(state, k, i)
            if users.kind[i] == PACKETS:
                state.grants.queued_at[k] = state.flows.head_cursor.slot[users.user[i]]
                state.flows.deliver(users, i, state.grants.bits[k], state.slot)
                continue
            _shorten(state, k, i)
            if users.kind[i] == VIDEO and users.queued_bits[i] <= 0:  # the loop stops, as its player has to hear
                self.viewer[self.finished_segments] = users.user[i]
                self.finished_segments += 1
                state.stop = state.slot + 1


type Queues = Backlogs | Bursts


@inlined
def _receive(state: State, k: int, i: int) -> None:
    """Grant k reaches the user in column i."""
    users = state.present
    grants = state.grants
    grants.bits[k] = min(grants.bits[k], users.queued_bits[i])
    grants.queued_at[k] = state.slot
    users.served_bps[i] = grants.rate_bps[k]
    users.delivered_bits[i] += grants.bits[k]


@inlined
def _shorten(state: State, k: int, i: int) -> None:
    """A queue of one file or segment. A file that is whole leaves."""
    users = state.present
    users.queued_bits[i] = users.remaining_bits[i] = users.queued_bits[i] - state.grants.bits[k]
    if users.queued_bits[i] <= 0 and users.kind[i] == FILE:
        users.end[i] = state.first_end = state.slot + 1
