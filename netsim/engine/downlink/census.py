"""What the scores need of users' tracks. A long run holds only a batch of those at a time."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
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

    def add_links(self, tracks: Tracks, is_new: np.ndarray, handovers: np.ndarray) -> None:
        """Of the users who arrive in these tracks, and those of their handovers that are still to be counted."""
        at = tracks.frames.first[:-1][is_new]
        self.gain_db[tracks.user[is_new]] = tracks.links.gain_db[at]
        self.sinr[tracks.user[is_new]] = tracks.links.sinr[at]
        if len(row := tracks.handovers.row[handovers]):
            self._handovers.append(np.array([tracks.user[row], tracks.handovers.slot[handovers]]))

    def add_demand(self, tracks: Tracks) -> None:
        """From tracks without a controller, so that no policy can change what a user is taken to need."""
        world = self._world
        user = tracks.user
        self.window_bps[user] = tracks.window_bps
        self.reach[user] = tracks.reach
        if not self._in_network.all():
            row = tracks.frames.row
            first = np.maximum(world.requests.arrival[user], world.window.start)[row]
            stop = np.minimum(world.requests.deadline[user], world.window.stop)[row]
            self._in_network[tracks.links.cell[world.clock.overlap(tracks.frames.frame, first, stop) > 0]] = True

    def handovers(self, left_at: IntArray) -> IntArray:
        """[user]: those after any warm-up, and before it left."""
        user, slot = np.concatenate(self._handovers, axis=1)
        counts = (self._world.requests.scored_from <= slot) & (slot < left_at[user])
        return np.bincount(user[counts], minlength=len(left_at))

    def window_slots(self) -> FloatArray:
        """[cell]. A log names cells far and wide, and only those that somebody is in before its deadline have any."""
        return np.where(self._in_network, float(len(self._world.window)), 0.0)
