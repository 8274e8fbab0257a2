"""The state of the link with subbands. Its stages are in the files beside this one."""

import numpy as np

from netsim.arrays import NEVER, FloatArray, IntArray
from netsim.engine.downlink.state import State
from netsim.engine.downlink.subbands import harq, reporting, sending, sharing
from netsim.engine.downlink.subbands.harq import Harq
from netsim.engine.downlink.subbands.interference import Activity
from netsim.link.blocks import Batch
from netsim.runtime.struct import Columns, FloatMatrix, FloatRow, IntMatrix, IntRow
from netsim.world.downlink import DownlinkWorld
from netsim.world.links import Tracks
from netsim.world.spectrum import Spectrum, Whom


class Subbands(Columns):
    """Each user who is present has a seat, which is its column in the first rows here and in `harq`."""

    spectrum: Spectrum
    coded: int
    """Whether it is NR."""
    harq: Harq
    prbs: IntArray
    """[subband]"""
    period: int
    delay: int
    """Of the reports, in slots. Measurement m is of the slot m × period."""
    by_load: int
    activity: Activity
    seat: IntArray
    """[user]"""

    earliest: IntRow
    """The first slot that has its fading."""
    luck_key: IntRow
    stamp: IntRow
    measured_snr: FloatRow
    """Which measurement its report is, in which frame, and at which mean SINR."""
    scale: FloatRow
    reported: FloatMatrix
    """[seat, subband]: times `scale`, the report's SINRs."""

    seat_of: IntRow
    unsent_bits: FloatRow
    won_bits: FloatRow
    grant_of: IntRow
    takes_in: IntRow
    """These five are by column of those who wait. The last is its group, if it can take new bits."""
    member: IntRow
    """Those columns, cell by cell."""
    is_repeat: IntRow
    """[grant]"""
    noise: FloatMatrix
    """[grant, subband], with interference by load."""
    member_stop: IntArray
    may_cover: IntArray
    all_free: FloatArray
    """[group]"""
    free: FloatMatrix
    full: FloatMatrix
    owner: IntMatrix
    """[group, subband]: the part that is free, the bit/s of one bit a PRB on it, and the grant that has it."""
    leader: IntArray
    scratch_row: FloatArray
    """[subband]"""
    batch: Batch
    whom: Whom

    def __init__(self, world: DownlinkWorld) -> None:
        carrier, cells = world.model.carrier, world.model.cells
        assert carrier
        subbands, self._world = carrier.subbands, world
        super().__init__(spectrum=carrier.spectrum(world.air(), world.streams), coded=carrier.coded, prbs=carrier.prbs)
        self.period, self.delay, self.by_load = carrier.period, carrier.delay, carrier.by_load
        self.seat = np.zeros(len(world.requests), np.int64)
        self.reported, self.batch, self.whom = np.zeros((0, subbands)), Batch(), Whom()
        (self.member_stop, self.may_cover), self.all_free = np.zeros((2, cells + 1), np.int64), np.zeros(cells)
        (self.free, self.full), self.owner = np.zeros((2, cells, subbands)), np.zeros((cells, subbands), np.int64)
        self.leader, self.scratch_row = np.zeros(subbands, np.int64), np.zeros(subbands)
        if carrier.by_load:
            self.activity = Activity(carrier)
        if carrier.coded:
            tables = {"blocks": harq.Blocks(), "pieces": harq.Pieces()}
            lessons = np.zeros((2 ** carrier.harq_delay.bit_length(), 0))
            self.harq = Harq(codes=carrier.codes, delay=carrier.harq_delay, lessons=lessons, **tables)

    def track(self, tracks: Tracks) -> None:
        self.spectrum.air.given, self.spectrum.course = tracks.given, tracks.course
        if tracks.interferers:
            self.activity.track(tracks.interferers)

    def admit(self, state: State, newcomers: int) -> None:
        """Seat the last of those present."""
        users, world = state.present, self._world
        if users.size > self.size:
            self.reported = np.pad(self.reported, ((0, users.size - self.size), (0, 0)))
            self.noise = np.zeros((users.size * self.by_load, users.subbands))
            self.resize(users.size)
            for each in (self.batch, self.whom):
                each.resize(max(users.size, min(users.size, world.model.cells) * users.subbands))
            state.grants.resize(max(users.size, state.grants.size))
            if self.coded:
                self.harq.reserve(users.size)
        old, new = np.split(users.user[: users.count], [users.count - newcomers])
        vacant = np.ones(self.size, bool)
        vacant[self.seat[old]] = False
        self.seat[new] = seat = np.flatnonzero(vacant)[:newcomers]
        self.earliest[seat] = world.requests.arrival[new] if world.model.own_fading else -NEVER
        self.stamp[seat] = NEVER
        if self.coded:
            self.luck_key[seat] = world.streams.keys("block errors", new)
            self.harq.clear(seat)

    report, grant, send = reporting.report, sharing.grant, sending.send
