"""Packet queues. A packet's size and time are draws, so a queue is just two places in its user's sequence."""

from typing import TYPE_CHECKING

import numpy as np

from netsim.arrays import NEVER
from netsim.runtime.jit import jit
from netsim.runtime.struct import Columns, FloatRow, IntMatrix, IntRow
from netsim.world.downlink import DownlinkWorld
from netsim.world.packets import Cursor, Sources, advance, packet_bits

if TYPE_CHECKING:
    from netsim.engine.downlink.state import Users


class Flows(Columns):
    """A column for each of the trial's users. The head is its oldest queued packet, and the tail the next to come."""

    sources: Sources
    head_cursor: Cursor
    tail_cursor: Cursor
    head: IntRow
    tail: IntRow
    """Their numbers. The queue is empty when they are equal."""
    told_end: IntRow
    longest_stay: int
    """In slots. A packet without a budget is due this long after it comes, so that the oldest is due first."""
    behind_bits: FloatRow
    """Of the packets after the head."""
    offered_bits: FloatRow
    delivered: IntRow
    """Packets. All others that have come are missed, or still queued."""
    whole_bits: FloatRow
    delay_slots: FloatRow
    """Sums over those delivered."""
    is_scored: IntRow
    delays: IntMatrix
    """[class, slots]: the scored users' packets that were delivered with that delay."""
    longest: int

    @classmethod
    def of(cls, world: DownlinkWorld) -> Flows:
        requests, sources = world.requests, world.sources
        flows = cls(sources=sources, head_cursor=Cursor.at_first(sources), tail_cursor=Cursor.at_first(sources))
        flows.resize(len(requests))
        flows.is_scored[:] = requests.is_scored
        flows.told_end[:] = requests.told_end
        flows.longest_stay = world.clock.slots(world.model.stay_s)
        longest = np.minimum(sources.budget, requests.end - requests.arrival).max(initial=0)
        flows.delays = np.zeros((len(world.model.demand.classes), longest + 1), np.int64)
        return flows


@jit(_nrt=False)
def _show_head(flows: Flows, users: Users, i: int, slot_s: float) -> None:
    user = users.user[i]
    came, budget = flows.head_cursor.slot[user], flows.sources.budget[user]
    users.remaining_bits[i] = users.file_bits[i] = packet_bits(flows.sources, user, flows.head[user])
    flows.behind_bits[user] -= users.file_bits[i]
    users.deadline[i] = min(came + budget, flows.told_end[user])
    users.arrival_s[i] = came * slot_s
    users.deadline_s[i] = (came + flows.longest_stay if budget == NEVER else users.deadline[i]) * slot_s


@jit(_nrt=False)
def _pop(flows: Flows, users: Users, i: int, slot_s: float) -> None:
    user = users.user[i]
    flows.head[user] += 1
    advance(flows.sources, flows.head_cursor, user)
    if flows.head[user] < flows.tail[user]:
        _show_head(flows, users, i, slot_s)
    else:
        users.remaining_bits[i], users.deadline[i] = 0.0, NEVER


@jit(_nrt=False, forceinline=True)
def _settle(flows: Flows, users: Users, i: int) -> None:
    user = users.user[i]
    users.queued_bits[i] = users.remaining_bits[i] + flows.behind_bits[user]
    users.wake[i] = min(flows.tail_cursor.slot[user], users.deadline[i])
    if users.wake[i] == NEVER:  # it has had its last packet
        users.wake[i] = -1


@jit(_nrt=False)
def refill(flows: Flows, users: Users, i: int, slot: int, slot_s: float) -> None:
    """Queue the packets that have come by this slot, and drop those past their budget."""
    user = users.user[i]
    while flows.tail_cursor.slot[user] <= slot:
        bits = packet_bits(flows.sources, user, flows.tail[user])
        flows.behind_bits[user] += bits
        flows.offered_bits[user] += bits
        if flows.head[user] == flows.tail[user]:
            _show_head(flows, users, i, slot_s)
        flows.tail[user] += 1
        advance(flows.sources, flows.tail_cursor, user)
    while flows.head[user] < flows.tail[user] and users.deadline[i] <= slot:
        _pop(flows, users, i, slot_s)
    _settle(flows, users, i)


@jit(_nrt=False)
def deliver(flows: Flows, users: Users, i: int, bits: float, slot: int, slot_s: float) -> None:
    """These bits, which are at most the queue's, have arrived in this slot."""
    user, everything = users.user[i], bits >= users.queued_bits[i]
    while flows.head[user] < flows.tail[user] and (everything or bits >= users.remaining_bits[i]):
        bits -= users.remaining_bits[i]
        delay = slot + 1 - flows.head_cursor.slot[user]
        flows.delivered[user] += 1
        flows.whole_bits[user] += users.file_bits[i]
        flows.delay_slots[user] += delay
        if flows.is_scored[user]:
            flows.delays[flows.sources.request_class[user], delay] += 1
            flows.longest = max(flows.longest, delay)
        _pop(flows, users, i, slot_s)
    if flows.head[user] < flows.tail[user]:
        users.remaining_bits[i] -= bits
    _settle(flows, users, i)
