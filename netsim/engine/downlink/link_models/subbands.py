"""What the link models with subbands have in common: channel reports, and the true SINRs of what is granted."""

import numpy as np

from netsim.arrays import NEVER, NOBODY, FloatArray, IntArray
from netsim.engine.downlink.link_models.sharing import Sharing
from netsim.engine.downlink.radio.activity import NOW, Activity
from netsim.engine.downlink.radio.serve import Sending
from netsim.engine.downlink.radio.slot_sinr import write_sinrs
from netsim.engine.downlink.radio.tracks import Tracks
from netsim.engine.downlink.state import State, waiting
from netsim.link.blocks import Batch
from netsim.runtime.jit import inlined, kernel
from netsim.runtime.struct import Columns, FloatMatrix, FloatRow, IntRow
from netsim.world.channel.air import Air, Wanted, prefetch_fading, write_free
from netsim.world.downlink import DownlinkWorld

_AHEAD = 2  # users


class _Listed(Columns):
    """For each part of the batch: what its true SINR is worked out from."""

    key: IntRow
    at: IntRow
    subband: IntRow
    mean_sinr: FloatRow


class Subbands(Columns):
    """Each user who is present has a seat. Unlike its column in `Users`, that stays the same while others leave."""

    air: Air
    activity: Activity
    sharing: Sharing
    batch: Batch
    """The slot's grants, as blocks."""
    prbs: IntArray
    """[subband]"""
    csi_period: int
    csi_delay: int
    """In slots. Measurement m is of the slot m × period."""
    seat_of_user: IntArray

    reported_sinr: FloatMatrix
    """[seat, subband]. The next rows are [seat]."""
    measurement: IntRow
    measured_frame: IntRow
    measured_mean_sinr: FloatRow
    """What its report was made from. It holds until one of these changes."""
    first_faded: IntRow
    """The first slot that has its fading."""

    seat: IntRow
    """[user who waits]"""
    listed: _Listed

    def __init__(self, world: DownlinkWorld) -> None:
        self._world = world
        carrier = world.model.carrier
        super().__init__(
            air=carrier.air(world.streams),
            activity=Activity(carrier),
            sharing=Sharing(world.model.cells, carrier.subbands),
            batch=Batch(),
            prbs=carrier.prbs,
            csi_period=carrier.csi_period,
            csi_delay=carrier.csi_delay,
            seat_of_user=np.zeros(len(world.requests), np.int64),
            reported_sinr=np.zeros((0, carrier.subbands)),
            listed=_Listed(),
        )

    def track(self, tracks: Tracks) -> None:
        tracks.set_fading(self.air)
        power_w = self._world.model.channel.cells.power_w
        self.activity.track(tracks.links, Sending.of(tracks.controls, power_w))
        if self.size:  # controls may change within a frame
            self.measurement[:] = NEVER

    def admit(self, state: State, newcomers: int) -> None:
        users = state.present
        if users.size > self.size:
            self.reserve(users.size)
            state.grants.resize(max(users.size, state.grants.size))
        old, new = np.split(users.user[: users.count], [users.count - newcomers])
        vacant = np.ones(self.size, bool)
        vacant[self.seat_of_user[old]] = False
        self.seat_of_user[new] = np.flatnonzero(vacant)[:newcomers]
        self.clear(new, self.seat_of_user[new])

    def reserve(self, seats: int) -> None:
        self.reported_sinr = np.pad(self.reported_sinr, ((0, seats - self.size), (0, 0)))
        parts = max(seats, min(seats, self._world.model.cells) * len(self.prbs))
        for table, size in ((self, seats), (self.sharing, seats), (self.batch, parts), (self.listed, parts)):
            table.resize(size)

    def clear(self, user: IntArray, seat: IntArray) -> None:
        """Make these seats ready for these users."""
        self.first_faded[seat] = self._world.requests.arrival[user] if self._world.model.fading.own else -NEVER
        self.measurement[seat] = NEVER

    @kernel
    def measure(self, state: State) -> None:
        """Find the free subbands, and bring the reports of those who wait up to date."""
        users = waiting(state)
        for g in range(state.cells.groups):
            write_free(self.air, state.cells.cell[g], state.slot, self.sharing.free[g])
        if self.activity.is_uneven:
            self._mute(state)
        self.activity.catch_up(state.slot)
        measurement = (state.slot - self.csi_delay) // self.csi_period
        snapshot = self.activity.snapshot_of(measurement)
        for i in range(users.count):
            seat = self.seat[i] = self.seat_of_user[users.user[i]]
            is_same = self.measurement[seat] == measurement and self.measured_frame[seat] == state.frame
            if is_same and self.measured_mean_sinr[seat] == users.sinr[i]:
                continue
            self.measurement[seat] = measurement
            self.measured_frame[seat] = state.frame
            self.measured_mean_sinr[seat] = users.sinr[i]
            slot = max(measurement * self.csi_period, self.first_faded[seat])
            if i + _AHEAD < users.count:
                prefetch_fading(self.air, users.track[i + _AHEAD] + state.frame, slot)
            wanted = Wanted(1, users.slot_key[i], users.track[i] + state.frame, slot, 0, users.subbands)
            write_sinrs(self.air, wanted, users.sinr[i], self.activity, snapshot, self.reported_sinr[seat])
            self.quantise(self.reported_sinr[seat], users.cell[i])

    @inlined
    def quantise(self, sinr: FloatArray, cell: int) -> None:
        """Replace a user's measured SINRs, [subband], by what its cell makes of its report."""

    @kernel
    def transmit(self, state: State) -> None:
        """Fill the batch with a block for each grant, and a part for each of its subbands, with its SINRs."""
        users = waiting(state)
        grants = state.grants
        batch = self.batch
        listed = self.listed
        free, owner = self.sharing.free, self.sharing.owner
        for k in range(grants.count):
            batch.subbands[k] = batch.prbs[k] = 0
            grants.share[k] = 0.0
        parts = 0
        for g in range(state.cells.groups):
            all_free = 1e-300
            for b in range(len(self.prbs)):
                all_free += free[g, b] * self.air.share[b]
                k = owner[g, b]
                if k != NOBODY:
                    batch.block[parts] = k
                    listed.subband[parts] = b
                    parts += 1
                    batch.subbands[k] += 1
                    batch.prbs[k] += self.prbs[b]
                    grants.share[k] += free[g, b] * self.air.share[b]
            self.sharing.all_free[g] = all_free
        for k in range(grants.count):
            grants.band_hz[k] = grants.share[k] * self.air.full_hz
            grants.share[k] /= self.sharing.all_free[users.group[grants.column[k]]]
            grants.output[k] = grants.share[k]
        batch.blocks = grants.count
        batch.parts = parts
        for part in range(parts):
            i = grants.column[batch.block[part]]
            batch.reported_sinr[part] = self.reported_sinr[self.seat[i], listed.subband[part]]
            listed.key[part] = users.slot_key[i]
            listed.at[part] = users.track[i] + state.frame
            listed.mean_sinr[part] = users.sinr[i]
        self.activity.note(self.air, state.slot, state.cells.cell[: state.cells.groups], owner)
        wanted = Wanted(parts, listed.key, listed.at, state.slot, listed.subband, 1)
        write_sinrs(self.air, wanted, listed.mean_sinr, self.activity, NOW, batch.true_sinr)

    @kernel
    def _mute(self, state: State) -> None:
        """A subband without power isn't free, so that not even a retransmission takes it."""
        for g in range(state.cells.groups):
            self.sharing.muted[g] = 0.0
            for b in range(len(self.prbs)):
                if self.activity.shape[state.cells.cell[g], b] == 0:
                    self.sharing.muted[g] += self.sharing.free[g, b] * self.air.share[b]
                    self.sharing.free[g, b] = 0.0

    @kernel
    def count_power(self, state: State) -> None:
        """Once grants have been sent at uneven powers: their outputs, and their part of the band that is muted."""
        sharing = self.sharing
        for k in range(state.grants.count):
            muted = sharing.muted[waiting(state).group[state.grants.column[k]]]
            state.grants.band_hz[k] += state.grants.share[k] * muted * self.air.full_hz
            state.grants.output[k] = 0.0
        for g in range(state.cells.groups):
            for b in range(len(self.prbs)):
                if sharing.owner[g, b] != NOBODY:
                    part = sharing.free[g, b] * self.air.share[b] / (sharing.all_free[g] + sharing.muted[g])
                    state.grants.output[sharing.owner[g, b]] += part * self.activity.shape[state.cells.cell[g], b]
