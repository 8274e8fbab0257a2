"""Packet queues. A packet's size and time are draws, so a queue is just two places in its user's sequence."""

import numpy as np

from netsim.arrays import NEVER, IntArray
from netsim.engine.downlink.users import Users
from netsim.runtime.jit import inlined, kernel
from netsim.runtime.struct import Columns, FloatRow, IntMatrix, IntRow
from netsim.scenario.traffic import PACKETS
from netsim.world.downlink import DownlinkWorld
from netsim.world.traffic.packets import Cursor, Listed, Sources, advance, listed, packet_bits


class Flows(Columns):
    """A column for each of the trial's users. The head is its oldest queued packet, and the tail the next to come."""

    slot_s: float
    sources: Sources
    head_cursor: Cursor
    tail_cursor: Cursor
    head: IntRow
    tail: IntRow
    """Their numbers. The queue is empty when they are equal."""
    told_end: IntRow
    """The end of its stay, as policies know it. No packet is due later."""
    longest_stay: int
    """In slots. A packet without a budget is due this long after it comes, so that the oldest is due first."""
    behind_bits: FloatRow
    """Of the packets after the head."""
    offered_bits: FloatRow
    scored_from: int
    early: IntRow
    early_bits: FloatRow
    """The packets that came before that slot. They count in nothing below."""
    delivered: IntRow
    """Packets. All others that have come are missed, or still queued."""
    whole_bits: FloatRow
    delay_slots: FloatRow
    bits_a_slot: FloatRow
    """Sums over those delivered."""
    is_scored: IntRow
    delays: IntMatrix
    """[class, slots]: the scored users' packets that were delivered with that delay."""
    longest_delay: int
    first_logged: IntRow
    logged_delay: IntArray
    """The delay of a logged user's packet n is element `first_logged + n`, or 0. Other users have NEVER."""

    @classmethod
    def of(cls, world: DownlinkWorld, logged: range) -> Flows:
        requests = world.requests
        sources = world.sources
        flows = cls(sources=sources, head_cursor=Cursor.at_first(sources), tail_cursor=Cursor.at_first(sources))
        flows.slot_s = world.clock.slot_s
        flows.scored_from = requests.scored_from
        flows.resize(len(requests))
        flows.first_logged[:] = NEVER
        if logged:
            user = listed_packets(world, logged).user
            flows.first_logged[logged] = user.searchsorted(logged)
            flows.logged_delay = np.zeros(len(user), np.int64)
        flows.is_scored[:] = requests.is_scored
        flows.told_end[:] = requests.told_end
        flows.longest_stay = world.clock.slots(world.model.stay_s)
        longest = np.minimum(sources.budget, requests.end - requests.arrival).max(initial=0)
        flows.delays = np.zeros((len(world.model.demand.classes), longest + 1), np.int64)
        return flows

    @kernel
    def _show_head(self, users: Users, i: int) -> None:
        user = users.user[i]
        came = self.head_cursor.slot[user]
        budget = self.sources.budget[user]
        users.remaining_bits[i] = users.file_bits[i] = packet_bits(self.sources, user, self.head[user])
        self.behind_bits[user] -= users.file_bits[i]
        users.deadline[i] = min(came + budget, self.told_end[user])
        users.arrival_s[i] = came * self.slot_s
        users.deadline_s[i] = (came + self.longest_stay if budget == NEVER else users.deadline[i]) * self.slot_s

    @kernel
    def _pop(self, users: Users, i: int) -> None:
        user = users.user[i]
        self.head[user] += 1
        if self.head[user] < self.tail[user]:
            advance(self.sources, self.head_cursor, user)
            self._show_head(users, i)
        else:
            users.remaining_bits[i] = 0.0
            users.deadline[i] = NEVER

    @inlined
    def _sum_up(self, users: Users, i: int) -> None:
        user = users.user[i]
        users.queued_bits[i] = users.remaining_bits[i] + self.behind_bits[user]
        users.wake[i] = min(self.tail_cursor.slot[user], users.deadline[i])
        if users.wake[i] == NEVER:
            users.wake[i] = -1

    @kernel
    def refill(self, users: Users, i: int, slot: int) -> None:
        """Queue the packets that have come by this slot, and drop those past their budget."""
        user = users.user[i]
        while self.tail_cursor.slot[user] <= slot:
            bits = packet_bits(self.sources, user, self.tail[user])
            self.behind_bits[user] += bits
            self.offered_bits[user] += bits
            if self.tail_cursor.slot[user] < self.scored_from:
                self.early[user] += 1
                self.early_bits[user] += bits
            if self.head[user] == self.tail[user]:
                self.head_cursor.copy_column(user, self.tail_cursor, user)
                self._show_head(users, i)
            self.tail[user] += 1
            advance(self.sources, self.tail_cursor, user)
        while self.head[user] < self.tail[user] and users.deadline[i] <= slot:
            self._pop(users, i)
        self._sum_up(users, i)

    @kernel
    def deliver(self, users: Users, i: int, bits: float, slot: int) -> None:
        """These bits, which are at most the queue's, have arrived in this slot."""
        user = users.user[i]
        everything = bits >= users.queued_bits[i]
        while self.head[user] < self.tail[user] and (everything or bits >= users.remaining_bits[i]):
            bits -= users.remaining_bits[i]
            if self.head[user] >= self.early[user]:
                self._count_head(user, users.file_bits[i], slot + 1 - self.head_cursor.slot[user])
            self._pop(users, i)
        if self.head[user] < self.tail[user]:
            users.remaining_bits[i] -= bits
        self._sum_up(users, i)

    @inlined
    def _count_head(self, user: int, bits: float, delay: int) -> None:
        self.delivered[user] += 1
        self.whole_bits[user] += bits
        self.delay_slots[user] += delay
        self.bits_a_slot[user] += bits / delay
        if self.is_scored[user]:
            self.delays[self.sources.request_class[user], delay] += 1
            self.longest_delay = max(self.longest_delay, delay)
        if self.first_logged[user] != NEVER:
            self.logged_delay[self.first_logged[user] + self.head[user]] = delay


def listed_packets(world: DownlinkWorld, users: range) -> Listed:
    """All those of these users. A trial's policies share the list."""
    requests = world.requests

    def make() -> Listed:
        user = np.array(users, np.int64)
        has_packets = world.model.demand.kind[requests.request_class[user]] == PACKETS
        return listed(world.sources, user[has_packets], requests.end)

    return world.shared(f"packets of {users}", make)
