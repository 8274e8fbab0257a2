"""Where users are."""

from dataclasses import dataclass

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.scenario.downlink import Users
from netsim.world.draws import Streams


@dataclass(frozen=True)
class Roads:
    """Straight roads beside the line of sites. Each is a ring: who leaves at one end enters at the other."""

    users: Users
    length_m: float

    def positions(
        self, streams: Streams, user: IntArray, row: IntArray, time_s: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """x and y of `user[row]` at each time."""
        start_m = streams.uniform("start", user) * self.length_m
        road_m = np.array(self.users.roads_m)[streams.pick(len(self.users.roads_m), "road", user)]
        velocity = streams.sample(self.users.speed_mps, "speed", user) * (2 * streams.pick(2, "direction", user) - 1)
        x_m = start_m[row] + velocity[row] * time_s
        return x_m - np.floor(x_m / self.length_m) * self.length_m, road_m[row]
