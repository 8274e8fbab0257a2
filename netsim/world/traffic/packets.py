"""When each user's packets come, and how large they are.

Their nominal times are a renewal process, or a trace that repeats, which was already running when the user arrived.
Each packet's own time is its nominal time plus its jitter, so packets can overtake each other. They are numbered in the
order in which they come.
"""

from typing import NamedTuple

import numpy as np

from netsim.arrays import NEVER, FloatArray, IntArray
from netsim.runtime.jit import inlined, jit, kernel
from netsim.runtime.struct import Columns, FloatMatrix, FloatRow, IntRow
from netsim.scenario.schema import Clock
from netsim.world import quantiles
from netsim.world.draws import Streams, draw, unit, weighted_pick
from netsim.world.traffic.demand import INTERVAL, JITTER, SIZE, Demand
from netsim.world.traffic.requests import Requests

_EXACT = 1e-6  # slots, so that rounding doesn't put a packet that comes on a slot's edge into the slot before


class Sources(Columns):
    """A column for each of the trial's users. Times are in slots."""

    key: IntRow
    request_class: IntRow
    budget: IntRow
    """NEVER if it has none."""
    first: IntRow
    stop: IntRow
    """Its packets come from the one slot up to the other."""
    least_jitter: FloatRow
    start: FloatRow
    """The first nominal time."""
    trace_first: IntRow
    trace_rows: IntRow
    """Where its trace lies in `traced`. Without one it has no rows."""
    start_row: IntRow
    """Of its first packet, within that."""
    tables: FloatMatrix
    choices: IntArray
    traced: FloatMatrix
    """As in `Demand`."""
    slots_per_ms: float

    @classmethod
    def of(cls, requests: Requests, demand: Demand, clock: Clock, streams: Streams) -> Sources:
        user = np.arange(len(requests))
        request_class = requests.request_class
        own = cls(tables=demand.tables, choices=demand.choices, traced=demand.traced, slots_per_ms=1 / clock.slot_ms)
        own.resize(len(user))
        own.key[:] = streams.keys("packets", user)
        own.request_class[:] = request_class
        budgets_ms = (each.packets.budget_ms if each.packets else 0.0 for each in demand.classes)
        budget = np.array([NEVER if each is None else clock.slots(each / 1000) for each in budgets_ms])
        own.budget[:] = budget[request_class]
        own.first[:] = requests.arrival
        # No packet's budget is cut short by the end of a trace, if that is known in advance.
        whole_budget = requests.told_end + 1 - np.where(own.budget == NEVER, 0, own.budget)
        own.stop[:] = np.minimum(requests.told_deadline, whole_budget)
        least_ms, most_ms = demand.jitter_range_ms[request_class].T
        own.least_jitter[:] = least_ms * own.slots_per_ms
        which, phase = streams.uniform("first packet", user, [0, 1]).T
        wait_ms = phase * demand.interval_under_way_ms(request_class, which)
        own.start[:] = requests.arrival + (wait_ms - most_ms) * own.slots_per_ms
        first = 0
        for index, trace in demand.traces.items():
            own._enter_trace(user[request_class == index], first, trace.gap_ms, which, phase)
            first += len(trace.gap_ms)
        return own

    def _enter_trace(
        self, users: IntArray, first: int, gap_ms: FloatArray, which: FloatArray, phase: FloatArray
    ) -> None:
        """The first user comes with the first packet, and the others at random moments, so as not to be in step."""
        under_way = weighted_pick(gap_ms, which[users])
        wait_ms = phase[users] * gap_ms[under_way]
        under_way[:1] = -1
        wait_ms[:1] = 0
        self.trace_first[users] = first
        self.trace_rows[users] = len(gap_ms)
        self.start_row[users] = (under_way + 1) % len(gap_ms)
        # Sizes go by the order in which packets come, so jitter may move none to before the user's arrival.
        self.start[users] = self.first[users] + wait_ms * self.slots_per_ms - self.least_jitter[users] + _EXACT


class Cursor(Columns):
    """Each user's place in its packets. It stands for a list of them, which would grow with the trial's length."""

    slot: IntRow
    """In which the present packet comes, or NEVER after the last."""
    time: FloatRow
    index: IntRow
    """Its own time, and its place among the nominal times."""
    oldest_index: IntRow
    oldest_nominal: FloatRow
    """The first of those whose packet may still be to come."""

    @classmethod
    def at_first(cls, sources: Sources) -> Cursor:
        cursor = cls().resize(sources.size)
        _rewind(sources, cursor)
        return cursor


@inlined
def _sample(sources: Sources, user: int, index: int, what: int) -> float:
    if what != JITTER and sources.trace_rows[user]:
        place = (sources.start_row[user] + index) % sources.trace_rows[user]
        return float(sources.traced[what, sources.trace_first[user] + place])
    row = 3 * sources.request_class[user] + what
    if sources.choices[row] == 1:  # a constant needs no draw
        return float(sources.tables[row, 0])
    bits = draw(sources.key[user], 3 * index + what)
    if sources.choices[row]:
        return float(sources.tables[row, int(unit(bits) * sources.choices[row])])
    return quantiles.sample(sources.tables[row], bits)


@inlined
def packet_bits(sources: Sources, user: int, number: int) -> float:
    return 8 * max(float(np.rint(_sample(sources, user, number, SIZE))), 1.0)


@kernel
def advance(sources: Sources, cursor: Cursor, user: int) -> None:
    """Go to the packet that comes next."""
    present = (cursor.time[user], cursor.index[user])
    soonest = (np.inf, -1)
    index = cursor.oldest_index[user]
    nominal = cursor.oldest_nominal[user]
    while nominal + sources.least_jitter[user] < soonest[0]:
        packet = nominal + _sample(sources, user, index, JITTER) * sources.slots_per_ms, index
        nominal += _sample(sources, user, index, INTERVAL) * sources.slots_per_ms
        if present < packet < soonest:
            soonest = packet
        # It is done with if it has come, or if it comes now as no later one can overtake it.
        if index == cursor.oldest_index[user] and (
            packet <= present or packet[0] <= nominal + sources.least_jitter[user]
        ):
            cursor.oldest_index[user] += 1
            cursor.oldest_nominal[user] = nominal
        index += 1
    cursor.time[user], cursor.index[user] = soonest
    cursor.slot[user] = int(soonest[0]) if soonest[0] < sources.stop[user] else NEVER


@kernel
def _rewind(sources: Sources, cursor: Cursor) -> None:
    for user in range(sources.size):
        cursor.time[user] = sources.first[user]
        cursor.index[user] = -1
        cursor.oldest_nominal[user] = sources.start[user]
        advance(sources, cursor, user)


class Listed(NamedTuple):
    """Packets, user by user, in the order in which they come."""

    user: IntArray
    slot: IntArray
    bits: FloatArray


def listed(sources: Sources, users: IntArray, end: IntArray) -> Listed:
    """Those that come to these users before `end[user]`."""
    return Listed(*_list(sources, Cursor.at_first(sources), users, end))


@jit
def _list(sources: Sources, cursor: Cursor, users: IntArray, end: IntArray) -> tuple[IntArray, IntArray, FloatArray]:
    whose, slot, bits = [], [], []
    for user in users:
        number = 0
        while cursor.slot[user] < end[user]:
            whose.append(user)
            slot.append(cursor.slot[user])
            bits.append(packet_bits(sources, user, number))
            number += 1
            advance(sources, cursor, user)
    return np.array(whose), np.array(slot), np.array(bits)
