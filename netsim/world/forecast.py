"""What a policy is told about the future."""

from dataclasses import dataclass

import numpy as np

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.radio import shannon_bps
from netsim.world.downlink import DownlinkWorld, overlap
from netsim.world.links import Tracks


@dataclass(frozen=True)
class Forecast:
    """The waiting users who aren't late, over the frames from the current one on. Its arrays are read-only."""

    user: IntArray
    """[user], ascending."""
    remaining_bits: FloatArray
    """[user]"""
    deadline_s: FloatArray
    """[user], absolute."""
    rate_bps: FloatArray
    """[user, frame]: the rate at the mean gain and bandwidth (Guo and Yang's equation 5). 0 past the deadline."""
    expected_rate_bps: FloatArray
    """[user, frame]: the mean of the slot rates, which `rate_bps` overstates. 0 past the deadline."""
    cell: IntArray
    """[user, frame]"""
    usable: FloatArray
    """[user, frame]: the fraction of the frame that is still to come and lies before the deadline."""
    capacity: FloatArray
    """[frame]: the fraction of the frame that is still to come."""
    cells: int
    now_s: float
    frame_s: float

    @property
    def normalised_rate(self) -> FloatArray:
        """[user, frame]: the part of the remaining bits that the whole frame would carry."""
        return self.rate_bps * (self.frame_s / self.remaining_bits[:, None])

    def load(self, share: FloatArray) -> FloatArray:
        """[cell, frame]: the sum of a plan's shares."""
        frames = share.shape[1]
        load = np.bincount((self.cell * frames + np.arange(frames)).ravel(), share.ravel(), self.cells * frames)
        return load.reshape(self.cells, frames).astype(float, copy=False)


def forecast(world: DownlinkWorld, tracks: Tracks, user: IntArray, remaining_bits: FloatArray, now: int) -> Forecast:
    """For these users, at the start of the slot `now`."""
    clock, per_frame = world.clock, world.clock.slots_per_frame
    deadline = world.requests.deadline[user]
    last = (deadline - 1) // per_frame
    frame = np.arange(now // per_frame, last.max(initial=now // per_frame) + 1)
    at = tracks.start[np.searchsorted(tracks.user, user), None] + np.minimum(frame, last[:, None])
    usable = overlap(frame, now, deadline[:, None], per_frame) / per_frame
    in_time = usable > 0
    return Forecast(
        user=frozen(user.copy()),
        remaining_bits=frozen(remaining_bits.copy()),
        deadline_s=frozen(deadline.astype(float) * clock.slot_s),
        rate_bps=frozen(shannon_bps(tracks.band_hz[at], tracks.snr[at] * world.model.fading.mean_gain) * in_time),
        expected_rate_bps=frozen(tracks.mean_bps[at] * in_time),
        cell=frozen(tracks.cell[at]),
        usable=frozen(usable),
        capacity=frozen(np.minimum(frame + 1 - now / per_frame, 1.0)),
        cells=world.model.cells,
        now_s=now * clock.slot_s,
        frame_s=clock.frame_s,
    )


def whole_forecast(world: DownlinkWorld) -> Forecast | None:
    """The error-free forecast of all requests at time 0, which is P1's input. None if the trial isn't like that."""
    tracks = world.tracks(np.arange(0), 0)
    user = tracks.user[tracks.window_bps > 0]
    return forecast(world, tracks, user, world.requests.file_bits[user], 0) if len(user) else None
