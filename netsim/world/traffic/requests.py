"""Who asks for what, and by when."""

from dataclasses import dataclass

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.readers.trace import Trace
from netsim.scenario.schema import Clock
from netsim.scenario.traffic import FILE, RequestClass
from netsim.scenario.users import Users
from netsim.world.draws import Streams, weighted_pick

_MOST_TRAILING = 500_000  # requests after duration_s. A deadline that only means "never" would make millions


@dataclass(frozen=True)
class Requests:
    """One for each user, in order of arrival. Times are slots: a file is on time if it ends before `deadline`."""

    arrival: IntArray
    deadline: IntArray
    """For other traffic than a file, the end of its stay."""
    end: IntArray
    """When it leaves the network at the latest."""
    file_bits: FloatArray
    """0 for other traffic."""
    request_class: IntArray
    source: IntArray
    """Its drive in the trace, if there is one."""
    offset_s: FloatArray
    """The trace's time minus the trial's."""
    told_deadline: IntArray
    told_end: IntArray
    """As policies and players know them. The end of a drive cuts them short only if the forecaster is the oracle."""
    scored: range
    """Those before them arrive in the warm-up, and those after them so that the last don't meet an emptying network."""
    scored_from: int
    """Where the warm-up is a part of users' stays, the slot at which it ends. Otherwise 0."""

    def __len__(self) -> int:
        return len(self.arrival)

    @property
    def is_scored(self) -> np.ndarray:
        user = np.arange(len(self))
        return (self.scored.start <= user) & (user < self.scored.stop)


def draw_requests(
    users: Users, kinds: list[RequestClass], clock: Clock, streams: Streams, trace: Trace | None, oracle: bool
) -> Requests:
    arrival, in_time = _arrivals(users, clock, streams, trace)
    user = np.arange(len(arrival))
    request_class = np.zeros(len(user), np.int64)
    file_bits, allowed_s = np.zeros((2, len(user)))
    if users.classes:
        request_class = weighted_pick([each.share for each in kinds], streams.uniform("class", user))
    for index, each in enumerate(kinds):
        own = user[request_class == index]
        if each.kind == FILE and each.file_mbyte:
            file_bits[own] = np.maximum(np.round(streams.sample(each.file_mbyte, "file", own) * 8e6), 1)
        allowed_s[own] = streams.sample(each.allowed_s, "deadline", own)
    scored_from = clock.slots(users.scored_from_s)
    deadline = arrival + np.maximum(clock.each_slots(allowed_s), scored_from + 1)
    linger = clock.each_slots(np.array([each.linger_s(users.grace_s) for each in kinds]))
    end = deadline + linger[request_class]
    source = user
    offset_s = np.zeros(len(user))
    asked = deadline, end
    if trace:
        if users.count or users.arrivals_per_s:
            source, start_s = _windows(trace, streams, allowed_s, clock)
            offset_s = start_s - arrival * clock.slot_s
        else:
            source = trace.first_drives
        leaves = clock.each_slots(trace.leaves_s[source] - offset_s)
        deadline, end = np.minimum(deadline, leaves), np.minimum(end, leaves)
    # A user who leaves its trace within a slot asks for nothing, and one who comes after the trial isn't needed.
    kept = (deadline > arrival + scored_from) & (arrival < end[:in_time].max(initial=0))
    is_early = arrival + scored_from < clock.slots(users.warmup_s)
    scored = range(np.count_nonzero(kept & is_early), np.count_nonzero(kept[:in_time]))
    told = (deadline, end) if oracle else asked
    columns = (column[kept] for column in (arrival, deadline, end, file_bits, request_class, source, offset_s, *told))
    return Requests(*columns, scored, scored_from)  # type: ignore[call-arg, arg-type]


def _arrivals(users: Users, clock: Clock, streams: Streams, trace: Trace | None) -> tuple[IntArray, int]:
    """Their slots, and how many come before the end of `duration_s`."""
    if users.count:
        count = max(round(streams.sample(users.count, "count", np.zeros(1, np.int64))[0]), 1)
        return np.zeros(count, np.int64), count
    if users.arrivals_per_s and users.duration_s:
        until_s = users.duration_s + min(users.longest_stay_s, _MOST_TRAILING / users.arrivals_per_s)
        mean = users.arrivals_per_s * until_s
        gaps = -np.log(streams.uniform("arrival", np.arange(int(mean + 10 * np.sqrt(mean) + 30))))
        time_s = np.cumsum(gaps) / users.arrivals_per_s
        return clock.each_slots(time_s[time_s < until_s]), int(time_s.searchsorted(users.duration_s))
    assert trace
    return np.ceil(trace.appears_s[trace.first_drives] / clock.slot_s - 1e-6).astype(np.int64), len(trace.first_drives)


def _windows(trace: Trace, streams: Streams, allowed_s: FloatArray, clock: Clock) -> tuple[IntArray, FloatArray]:
    """A drive, in proportion to its time, and a start that leaves it its whole deadline if any does."""
    stays_s = trace.leaves_s - trace.appears_s
    who, when = streams.uniform("window", np.arange(len(allowed_s)), [0, 1]).T
    source = weighted_pick(stays_s, who)
    late_slots = clock.each_slots(when * np.maximum(stays_s[source] - allowed_s, 0))
    return source, trace.appears_s[source] + late_slots * clock.slot_s
