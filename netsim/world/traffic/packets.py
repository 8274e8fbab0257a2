"""When each user's packets come, and how large they are.

Their nominal times are a renewal process that was already running when the user arrived. Each packet's own time is its
nominal time plus its jitter, so packets can overtake each other. They are numbered in the order in which they come.
"""

import numpy as np

from netsim.arrays import NEVER, IntArray
from netsim.runtime.jit import inlined, kernel
from netsim.runtime.struct import Columns, FloatMatrix, FloatRow, IntRow
from netsim.scenario.schema import Clock
from netsim.world import quantiles
from netsim.world.draws import Streams, draw, unit
from netsim.world.traffic.demand import INTERVAL, JITTER, SIZE, Demand
from netsim.world.traffic.requests import Requests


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
    tables: FloatMatrix
    choices: IntArray
    """As in `Demand`."""
    slots_per_ms: float

    @classmethod
    def of(cls, requests: Requests, demand: Demand, clock: Clock, streams: Streams) -> Sources:
        user = np.arange(len(requests))
        request_class = requests.request_class
        own = cls(tables=demand.tables, choices=demand.choices, slots_per_ms=1 / clock.slot_ms).resize(len(user))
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
        return own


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
