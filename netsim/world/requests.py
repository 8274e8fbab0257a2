"""Who asks for what, and by when."""

from dataclasses import dataclass

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.scenario.downlink import Users
from netsim.scenario.schema import Clock
from netsim.world.draws import Streams


@dataclass(frozen=True)
class Requests:
    """One for each user, in order of arrival. Times are slots: a file is on time if it ends before `deadline`."""

    arrival: IntArray
    deadline: IntArray
    end: IntArray
    """When an unfinished file leaves the network."""
    file_bits: FloatArray

    def __len__(self) -> int:
        return len(self.arrival)


def draw_requests(users: Users, clock: Clock, streams: Streams) -> Requests:
    user = np.arange(int(streams.sample(users.count, "count", np.zeros(1, np.int64))[0]))
    arrival = np.zeros(len(user), np.int64)
    deadline = arrival + clock.each_slots(streams.sample(users.deadline_s, "deadline", user))
    file_bits = np.round(streams.sample(users.file_mbyte, "file", user) * 8e6)
    return Requests(arrival, deadline, deadline + clock.slots(users.grace_s), file_bits)
