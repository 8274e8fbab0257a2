"""Packet queues. A packet's size and time are draws, so a queue is just two places in its user's sequence."""

from typing import TYPE_CHECKING

import numpy as np

from netsim.arrays import IntArray
from netsim.runtime.jit import jit
from netsim.runtime.struct import Columns, FloatMatrix, FloatRow, IntMatrix, IntRow
from netsim.world import quantiles
from netsim.world.downlink import DownlinkWorld
from netsim.world.draws import draw
from netsim.world.traffic import INTERVAL, JITTER, SIZE

if TYPE_CHECKING:
    from netsim.engine.downlink.state import Users

NEVER = 2**62


class Flows(Columns):
    """A column for each of the trial's users. The head is its oldest queued packet, and the tail the next to come."""

    key: IntRow
    request_class: IntRow
    budget: IntRow
    """In slots."""
    last: IntRow
    """Packets come before this slot."""
    told_end: IntRow
    head: IntRow
    tail: IntRow
    """Their numbers. The queue is empty when they are equal."""
    head_at: IntRow
    tail_at: IntRow
    """The slots in which they arrive."""
    head_time: FloatRow
    tail_time: FloatRow
    """Their times without jitter, in slots."""
    behind_bits: FloatRow
    """Of the packets after the head."""
    offered_bits: FloatRow
    delivered: IntRow
    """Packets. All others that have come are missed, or still queued."""
    whole_bits: FloatRow
    delay_slots: FloatRow
    """Sums over those delivered."""
    tables: FloatMatrix
    choices: IntArray
    """As in `Demand`."""
    slots_per_ms: float
    first_scored: int
    delays: IntMatrix
    """[class, slots]: the scored users' packets that were delivered with that delay."""
    longest: int

    @classmethod
    def of(cls, world: DownlinkWorld) -> "Flows":
        requests, demand, clock = world.requests, world.model.demand, world.clock
        budgets_ms = (each.packets.budget_ms if each.packets else 0.0 for each in demand.classes)
        budget = np.array([NEVER if each is None else clock.slots(each / 1000) for each in budgets_ms])
        flows = cls(tables=demand.tables, choices=demand.choices, slots_per_ms=1 / clock.slot_ms).resize(len(requests))
        flows.first_scored = requests.first_scored
        flows.key[:] = world.streams.keys("packets", np.arange(len(requests)))
        flows.request_class[:], flows.budget[:] = requests.request_class, budget[requests.request_class]
        # No packet's budget is cut short by the end of a trace, if that is known in advance.
        flows.last[:] = np.minimum(
            requests.told_deadline, requests.told_end + 1 - np.where(flows.budget == NEVER, 0, flows.budget)
        )
        flows.told_end[:] = requests.told_end
        longest = np.minimum(flows.budget, requests.end - requests.arrival).max(initial=0)
        flows.delays = np.zeros((len(budget), longest + 1), np.int64)
        _start(flows, requests.arrival)
        return flows


@jit(_nrt=False, forceinline=True)
def _uniform(bits: int) -> float:
    return (bits & (2**52 - 1)) * 2.0**-52


@jit(_nrt=False, forceinline=True)
def _sample(flows: Flows, user: int, packet: int, what: int) -> float:
    row, bits = 3 * flows.request_class[user] + what, draw(flows.key[user], 3 * packet + what)
    if flows.choices[row]:
        return float(flows.tables[row, int(_uniform(bits) * flows.choices[row])])
    return quantiles.lookup(flows.tables[row], quantiles.position(bits))


@jit(_nrt=False, forceinline=True)
def _bits(flows: Flows, user: int, packet: int) -> float:
    return 8 * max(float(np.rint(_sample(flows, user, packet, SIZE))), 1.0)


@jit(_nrt=False)
def _times(flows: Flows, user: int, packet: int, time: float, at: int) -> tuple[float, int]:
    """A packet's time and slot, from those of the one before, which it never overtakes."""
    interval = _sample(flows, user, packet, INTERVAL) * flows.slots_per_ms
    time += interval if packet else interval * _uniform(draw(flows.key[user], -1))
    at = max(at, int(np.floor(time + _sample(flows, user, packet, JITTER) * flows.slots_per_ms)))
    return time, at if at < flows.last[user] else NEVER


@jit()
def _start(flows: Flows, arrival: IntArray) -> None:
    for user in range(len(arrival)):
        flows.tail_time[user], flows.tail_at[user] = _times(
            flows, user, flows.tail[user], float(arrival[user]), arrival[user]
        )
        flows.head_time[user], flows.head_at[user] = flows.tail_time[user], flows.tail_at[user]


@jit(_nrt=False)
def _show_head(flows: Flows, users: "Users", i: int, slot_s: float) -> None:
    user = users.user[i]
    users.remaining_bits[i] = users.file_bits[i] = _bits(flows, user, flows.head[user])
    flows.behind_bits[user] -= users.file_bits[i]
    users.deadline[i] = min(flows.head_at[user] + flows.budget[user], flows.told_end[user])
    users.arrival_s[i], users.deadline_s[i] = flows.head_at[user] * slot_s, users.deadline[i] * slot_s


@jit(_nrt=False)
def _pop(flows: Flows, users: "Users", i: int, slot_s: float) -> None:
    user = users.user[i]
    flows.head[user] += 1
    if flows.head[user] < flows.tail[user]:
        time, at = _times(flows, user, flows.head[user], flows.head_time[user], flows.head_at[user])
        flows.head_time[user], flows.head_at[user] = time, at
        _show_head(flows, users, i, slot_s)
    else:
        flows.head_time[user], flows.head_at[user] = flows.tail_time[user], flows.tail_at[user]
        users.remaining_bits[i], users.deadline[i] = 0.0, NEVER


@jit(_nrt=False, forceinline=True)
def _settle(flows: Flows, users: "Users", i: int) -> None:
    user = users.user[i]
    users.queued_bits[i] = users.remaining_bits[i] + flows.behind_bits[user]
    users.wake[i] = min(flows.tail_at[user], users.deadline[i])
    if users.wake[i] == NEVER:  # it has had its last packet
        users.wake[i] = -1


@jit(_nrt=False)
def refill(flows: Flows, users: "Users", i: int, slot: int, slot_s: float) -> None:
    """Queue the packets that have come by this slot, and drop those past their budget."""
    user = users.user[i]
    while flows.tail_at[user] <= slot:
        bits = _bits(flows, user, flows.tail[user])
        flows.behind_bits[user] += bits
        flows.offered_bits[user] += bits
        if flows.head[user] == flows.tail[user]:
            _show_head(flows, users, i, slot_s)
        flows.tail[user] += 1
        time, at = _times(flows, user, flows.tail[user], flows.tail_time[user], flows.tail_at[user])
        flows.tail_time[user], flows.tail_at[user] = time, at
    while flows.head[user] < flows.tail[user] and users.deadline[i] <= slot:
        _pop(flows, users, i, slot_s)
    _settle(flows, users, i)


@jit(_nrt=False)
def deliver(flows: Flows, users: "Users", i: int, bits: float, slot: int, slot_s: float) -> None:
    """These bits, which are at most the queue's, have arrived in this slot."""
    user, everything = users.user[i], bits >= users.queued_bits[i]
    while flows.head[user] < flows.tail[user] and (everything or bits >= users.remaining_bits[i]):
        bits -= users.remaining_bits[i]
        delay = slot + 1 - flows.head_at[user]
        flows.delivered[user] += 1
        flows.whole_bits[user] += users.file_bits[i]
        flows.delay_slots[user] += delay
        if user >= flows.first_scored:
            flows.delays[flows.request_class[user], delay] += 1
            flows.longest = max(flows.longest, delay)
        _pop(flows, users, i, slot_s)
    if flows.head[user] < flows.tail[user]:
        users.remaining_bits[i] -= bits
    _settle(flows, users, i)
