"""What the scores need of users' tracks. A long run holds only a batch of those at a time."""

import numpy as np

from netsim.arrays import FloatArray, IntArray, ragged
from netsim.engine.downlink.radio.tracks import Tracks
from netsim.world.downlink import DownlinkWorld


class Census:
    def __init__(self, world: DownlinkWorld) -> None:
        self._world = world
        self.window_bps, self.reach = np.zeros((2, len(world.requests)))
        """[user], as in `Tracks`."""
        self.gain_db, self.sinr = np.zeros((2, len(world.requests)))
        """[user], at its arrival."""
        self._handovers = [np.zeros((2, 0), np.int64)]
        self._in_network = np.full(world.model.cells, world.model.has_gains)

    def add(self, tracks: Tracks, known: int) -> None:
        """The first `known` of their users have been added before."""
        world = self._world
        user = tracks.user
        first_frame = world.requests.arrival[user] // world.clock.slots_per_frame
        self.window_bps[user] = tracks.window_bps
        self.reach[user] = tracks.reach
        self.gain_db[user] = tracks.links.gain_db[tracks.start + first_frame]
        self.sinr[user] = tracks.links.sinr[tracks.start + first_frame]
        self._handovers.append(
            np.array([user[tracks.handovers.row], tracks.handovers.slot])[:, tracks.handovers.first[known] :]
        )
        if not self._in_network.all():
            row, later = ragged(np.diff(tracks.start + first_frame, append=len(tracks.links.cell)))
            first = np.maximum(world.requests.arrival[user], world.window.start)[row]
            stop = np.minimum(world.requests.deadline[user], world.window.stop)[row]
            self._in_network[tracks.links.cell[world.clock.overlap(first_frame[row] + later, first, stop) > 0]] = True

    def handovers(self, left_at: IntArray) -> IntArray:
        """[user]: those before it left."""
        user, slot = np.concatenate(self._handovers, axis=1)
        return np.bincount(user[slot < left_at[user]], minlength=len(left_at))

    def window_slots(self) -> FloatArray:
        """[cell]. A log names cells far and wide, and only those that somebody is in before its deadline have any."""
        return np.where(self._in_network, float(len(self._world.window)), 0.0)
