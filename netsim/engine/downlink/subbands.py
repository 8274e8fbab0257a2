"""The link on which a cell shares a slot among several users: at Shannon's rate, or in NR's transport blocks."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink import harq, interference
from netsim.engine.downlink.harq import PROCESSES, SLIVER_BITS, Harq
from netsim.engine.downlink.interference import Activity
from netsim.engine.downlink.state import State, Users, waiting
from netsim.link import nr
from netsim.link.shannon import to_rates
from netsim.runtime.jit import jit
from netsim.runtime.struct import Columns, FloatMatrix, FloatRow, IntMatrix, IntRow
from netsim.scenario.traffic import PACKETS
from netsim.world.downlink import DownlinkWorld
from netsim.world.draws import draw
from netsim.world.links import GIVEN_GAIN, Tracks
from netsim.world.spectrum import Spectrum, write_free, write_gains

_NOBODY = -1
_LAST = -np.finfo(float).max  # the priority of a late file that the rule would leave waiting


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

    arrival: IntRow
    luck_key: IntRow
    measurement: IntRow
    measured_frame: IntRow
    measured_snr: FloatRow
    in_reach: FloatRow
    reported: FloatMatrix
    """[seat, subband]: the SINRs of that measurement, at the mean SINR of that frame."""

    member: IntRow
    """Those who wait, cell by cell."""
    unsent_bits: FloatRow
    won_bits: FloatRow
    grant_of: IntRow
    """These three are by column of those who wait."""
    is_repeat: IntRow
    """[grant]"""
    member_stop: IntArray
    """[group]"""
    free: FloatMatrix
    owner: IntMatrix
    """[group, subband]: the part that is free, and the grant that has it."""
    leader: IntArray
    best: FloatArray
    picked: IntArray
    told: FloatArray
    real: FloatArray
    noise: FloatArray
    """Scratch space, [subband]."""

    first_scored: int
    first_attempts: int
    first_failures: int
    band_slots: float
    """Scored users' grants: how many were new blocks, how many of those failed, and their sum of shares of the band."""

    def __init__(self, world: DownlinkWorld) -> None:
        carrier, cells = world.model.carrier, world.model.cells
        assert carrier
        subbands, self._world = carrier.subbands, world
        super().__init__(spectrum=carrier.spectrum(world.air(), world.streams), coded=carrier.coded, prbs=carrier.prbs)
        self.period, self.delay, self.by_load = carrier.period, carrier.delay, carrier.by_load
        self.seat, self.first_scored = np.zeros(len(world.requests), np.int64), world.requests.first_scored
        self.reported, self.member_stop = np.zeros((0, subbands)), np.zeros(cells, np.int64)
        self.free, self.owner = np.zeros((cells, subbands)), np.zeros((cells, subbands), np.int64)
        self.leader, self.picked = np.zeros((2, subbands), np.int64)
        self.best, self.told, self.real, self.noise = np.zeros((4, subbands))
        if carrier.by_load:
            self.activity = Activity.of(cells, subbands, self.delay // self.period + 3)
        if carrier.coded:
            tables = {"blocks": harq.Blocks(), "pieces": harq.Pieces(), "lessons": harq.Lessons()}
            ring = 2 ** carrier.harq_delay.bit_length()
            self.harq = Harq(codes=carrier.codes, delay=carrier.harq_delay, ring=ring, **tables)

    def track(self, tracks: Tracks) -> None:
        self.spectrum.air.given, self.spectrum.course = tracks.given, tracks.course
        if tracks.interferers:
            self.activity.track(tracks.interferers)

    def admit(self, state: State, newcomers: int) -> None:
        """Seat the last of those present."""
        users, world = state.present, self._world
        if users.size > self.size:
            self.reported = np.pad(self.reported, ((0, users.size - self.size), (0, 0)))
            self.resize(users.size)
            state.grants.resize(max(users.size, state.grants.size))
            if self.coded:
                self.harq.reserve(users.size)
        old, new = np.split(users.user[: users.count], [users.count - newcomers])
        vacant = np.ones(self.size, bool)
        vacant[self.seat[old]] = False
        self.seat[new] = seat = np.flatnonzero(vacant)[:newcomers]
        self.arrival[seat], self.measured_frame[seat] = world.requests.arrival[new], -1
        if self.coded:
            self.luck_key[seat] = world.streams.keys("block errors", new)
            self.harq.clear(seat)

    def scores(self, delivered_bits: float) -> dict[str, float]:
        used = self.band_slots * self._world.clock.slot_s * self.spectrum.air.full_hz
        scores = {"spectral_efficiency": delivered_bits / used} if used else {}
        return scores | ({"block_errors": self.first_failures / self.first_attempts} if self.first_attempts else {})

    @jit(_nrt=False)
    def report(self, state: State) -> None:
        users, slot, spectrum = waiting(state), state.slot, self.spectrum
        count, subbands, rate, frame = (
            users.count,
            spectrum.subbands,
            users.subband_rate_bps,
            slot // state.frames.slots,
        )
        for g in range(state.cells.groups):
            write_free(spectrum, state.cells.cell[g], slot, self.free[g])
        measurement, sheet = (slot - self.delay) // self.period, 0
        if self.by_load:  # A slot's own interference isn't known until all cells have chosen, so it is the last one's.
            sheet = measurement % (len(self.activity.slot) - 1)
            if self.activity.slot[sheet] != measurement * self.period - 1:  # nobody waited then
                interference.start_sheet(self.activity, spectrum, sheet, measurement * self.period - 1)
                interference.finish_sheet(self.activity, sheet)
        for i in range(count):
            seat, snr = self.seat[users.user[i]], users.snr[i]
            sinr, free = self.reported[seat], self.free[users.group[i]]
            if (self.measurement[seat], self.measured_frame[seat], self.measured_snr[seat]) != (
                measurement,
                frame,
                snr,
            ):
                self.measurement[seat], self.measured_frame[seat], self.measured_snr[seat] = measurement, frame, snr
                _measure(self, users, i, frame, measurement * self.period, sheet, sinr)
                self.in_reach[seat] = self.coded and nr.in_reach(self.harq.codes, sinr, 1.0)
            if self.coded:
                codes, prbs, trust = self.harq.codes, self.prbs, harq.trust_at(self.harq, seat, slot)
                prb_bits, per_s = codes.prb_bits, codes.success / state.slot_s * self.in_reach[seat]
                for b in range(subbands):
                    rate[np.uint64(b * count + i)] = prb_bits[nr.step_of(sinr[b] * trust)] * (prbs[b] * per_s * free[b])
            else:
                band_hz, subband_hz = users.priority, spectrum.air.full_hz / subbands
                for b in range(subbands):
                    rate[np.uint64(b * count + i)], band_hz[np.uint64(b * count + i)] = sinr[b], free[b] * subband_hz
        if not self.coded:
            to_rates(rate[: subbands * count], users.priority)
        total = users.rate_bps
        for b in range(subbands if subbands > 1 else 0):
            row = rate[b * count : (b + 1) * count]
            for i in range(count):
                total[i] = row[i] + (total[i] if b else 0.0)

    @jit(_nrt=False)
    def grant(self, state: State) -> None:
        users, member, stop, group = waiting(state), self.member, self.member_stop, waiting(state).group
        state.grants.count = first = 0
        for g in range(state.cells.groups):
            stop[g] = 0
        for i in range(users.count):
            stop[group[i]] += 1
        for g in range(state.cells.groups):
            stop[g], first = first, first + stop[g]
        for i in range(users.count):
            member[stop[group[i]]] = i
            stop[group[i]] += 1
        for g in range(state.cells.groups):
            owner = self.owner[g]
            for b in range(len(owner)):
                owner[b] = _NOBODY
            own = member[stop[g - 1] if g else 0 : stop[g]]
            _share_out(self, state, g, own[: _takers(self, state, g, own)])

    @jit(_nrt=False)
    def send(self, state: State) -> None:
        users, grants, slot, share = waiting(state), state.grants, state.slot, self.spectrum.share
        frame, sheet, picked = (
            slot // state.frames.slots,
            _note_activity(self, state) if self.by_load else 0,
            self.picked,
        )
        g, all_free = -1, 0.0
        for k in range(grants.count):
            i = grants.column[k]
            if users.group[i] != g:
                g, all_free = users.group[i], 0.0
                for b in range(len(share)):
                    all_free += self.free[g, b] * share[b]
            count, band, real = _pick(self, g, k), 0.0, self.real
            if count and (self.coded or self.by_load):
                _measure(self, users, i, frame, slot, sheet, real)
            for n in range(count):
                band += self.free[g, picked[n]] * share[picked[n]]
                real[n] = real[picked[n]]
            grants.share[k] = band / all_free if count else 0.0
            self.band_slots += band * (users.user[i] >= self.first_scored)
            if self.coded:
                _send_block(self, state, k, count)
                continue
            sent = 0.0
            if self.by_load:
                for n in range(count):
                    self.told[n] = band / count * self.spectrum.air.full_hz
                to_rates(real[:count], self.told)
            for n in range(count):
                sent += real[n] if self.by_load else users.subband_rate_bps[picked[n] * users.count + i]
            grants.rate_bps[k], grants.bits[k] = sent, sent * state.slot_s


@jit(_nrt=False)
def _measure(link: Subbands, users: Users, i: int, frame: int, slot: int, sheet: int, sinr: FloatArray) -> None:
    """Write a user's SINRs with the fading of this slot, and the interference of this sheet."""
    at, snr = users.track[i] + frame, users.snr[i]
    if link.spectrum.air.source == GIVEN_GAIN:  # which starts at its arrival
        slot = max(slot, link.arrival[link.seat[users.user[i]]])
    write_gains(link.spectrum, users.slot_key[i], at, slot, sinr)
    if link.by_load and snr > 0:
        noise, alone = link.noise, link.activity.alone[at]
        interference.write_noise(link.activity, sheet, at, noise)
        for b in range(len(sinr)):
            sinr[b] *= alone / noise[b]
    else:
        for b in range(len(sinr)):
            sinr[b] *= snr


@jit(_nrt=False)
def _takers(link: Subbands, state: State, g: int, member: IntArray) -> int:
    """Grant a cell's retransmissions. Move the members who can take new bits to the front, and count them."""
    users, slot, count, repeats = waiting(state), state.slot, 0, 0
    for i in member:
        link.grant_of[i], link.won_bits[i], link.unsent_bits[i] = _NOBODY, 0.0, users.queued_bits[i]
        if link.coded:
            own, seat, dropped = link.harq, link.seat[users.user[i]], 0.0
            if users.kind[i] == PACKETS:
                front = state.flows.offered_bits[users.user[i]] - users.queued_bits[i]
                dropped, own.front_bits[seat] = front - own.front_bits[seat], front
            if own.listed[seat] and (dropped or own.next_due[seat] <= slot or own.cell[seat] != users.cell[i]):
                harq.look_over(own, seat, slot, users.cell[i], dropped)
                if harq.holds_bits(own, seat):  # they were behind a packet that has been dropped
                    _grant_for(link, state, i)
            own.cell[seat] = users.cell[i]
            if own.next_due[seat] <= slot and users.snr[i] > 0 and _repeat(link, state, g, i, repeats):
                repeats += 1
                continue
            link.unsent_bits[i] -= own.sent_bits[seat]
            if (link.unsent_bits[i] < SLIVER_BITS and own.listed[seat]) or not harq.can_start(own, seat):
                continue
        if slot >= users.deadline[i]:
            for b in range(users.subbands if users.by_subband else 1):
                users.priority[b * users.count + i] = max(users.priority[b * users.count + i], _LAST)
        member[count], count = i, count + 1
    return count


@jit(_nrt=False)
def _repeat(link: Subbands, state: State, g: int, i: int, earlier: int) -> bool:
    """It takes as many subbands as before, its best. A cell's first makes do with fewer, if no more are free."""
    seat, free, owner = link.seat[waiting(state).user[i]], link.free[g], link.owner[g]
    wanted, sinr, left = (
        link.harq.blocks.subbands[seat * PROCESSES + link.harq.next_block[seat]],
        link.reported[seat],
        0,
    )
    for b in range(len(free)):
        left += free[b] > 0 and owner[b] == _NOBODY
    if not left or (left < wanted and earlier):
        return False
    k = _grant_for(link, state, i)
    link.is_repeat[k] = True
    for _ in range(min(wanted, left)):
        top, top_sinr = 0, -1.0
        for b in range(len(free)):
            if free[b] > 0 and owner[b] == _NOBODY and sinr[b] > top_sinr:
                top, top_sinr = b, sinr[b]
        owner[top] = k
    return True


@jit(_nrt=False, forceinline=True)
def _grant_for(link: Subbands, state: State, i: int) -> int:
    if link.grant_of[i] == _NOBODY:
        k = state.grants.count
        link.grant_of[i], state.grants.column[k], link.is_repeat[k], state.grants.count = k, i, False, k + 1
    return link.grant_of[i]  # type: ignore[no-any-return]


@jit(_nrt=False, forceinline=True)
def _elect(link: Subbands, users: Users, b: int, takers: IntArray) -> None:
    """The subband's leader: the highest priority among those who have a rate on it. Ties go to the lowest user."""
    rate, priority = users.subband_rate_bps[b * users.count :], users.priority[b * users.count * users.by_subband :]
    leader, best = _NOBODY, -np.inf
    for i in takers:
        bid = priority[np.uint64(i)] if rate[np.uint64(i)] > 0 else -np.inf
        leader += (i - leader) & -np.int64(bid > best)  # a branch here would often be guessed wrongly
        best = bid if bid > best else best
    link.leader[b], link.best[b] = leader, best


@jit(_nrt=False)
def _share_out(link: Subbands, state: State, g: int, takers: IntArray) -> None:
    """Each free subband goes to its leader, from the highest priority down. A user whose queue is covered drops out."""
    users, owner, leader, best, won = waiting(state), link.owner[g], link.leader, link.best, link.won_bits
    rate, count, some_covered = users.subband_rate_bps, users.count, False
    to_bits = state.slot_s / link.harq.codes.success if link.coded else state.slot_s
    for b in range(len(owner)):
        leader[b] = _NOBODY
        if link.free[g, b] > 0 and owner[b] == _NOBODY:
            _elect(link, users, b, takers)
        i = leader[b]
        if i != _NOBODY:
            won[i] += rate[b * count + i] * to_bits
            some_covered |= won[i] >= link.unsent_bits[i]
    if not some_covered:  # then the order doesn't matter
        for b in range(len(owner)):
            if leader[b] != _NOBODY:
                owner[b] = _grant_for(link, state, leader[b])
        return
    for i in takers:
        won[i] = 0.0
    while True:
        top, order = _NOBODY, (-np.inf, 0, 0.0)
        for b in range(len(owner)):
            if leader[b] != _NOBODY:
                own = best[b], -leader[b], rate[b * count + leader[b]]
                if own > order:
                    top, order = b, own
        if top == _NOBODY:
            return
        i, leader[top] = leader[top], _NOBODY
        owner[top] = _grant_for(link, state, i)
        won[i] += rate[top * count + i] * to_bits
        if won[i] < link.unsent_bits[i]:
            continue
        if link.coded:  # one block over several subbands carries less than they would apart
            mcs, prbs = _format(link, link.seat[users.user[i]], _pick(link, g, owner[top]))
            if link.harq.codes.bits[prbs, mcs] < link.unsent_bits[i]:
                continue
        kept = 0
        for other in takers:
            takers[kept], kept = other, kept + (other != i)
        takers = takers[:kept]
        for b in range(len(owner)):
            if leader[b] == i:
                _elect(link, users, b, takers)


@jit(_nrt=False, forceinline=True)
def _pick(link: Subbands, g: int, k: int) -> int:
    """List a grant's subbands in `picked`, and count them."""
    owner, picked, count = link.owner[g], link.picked, 0
    for b in range(len(owner)):
        picked[np.uint64(count)] = b
        count += owner[b] == k
    return count


@jit(_nrt=False)
def _format(link: Subbands, seat: int, count: int) -> tuple[int, int]:
    """The MCS and the PRBs of a new block on the subbands in `picked`."""
    prbs = 0
    for n in range(count):
        link.told[n] = link.reported[seat, link.picked[n]]
        prbs += link.prbs[link.picked[n]]
    return nr.choose_mcs(link.harq.codes, link.told, count, prbs, link.harq.trust[seat]), prbs


@jit(_nrt=False)
def _note_activity(link: Subbands, state: State) -> int:
    """Write who sends in this slot, and return the sheet. It is kept if the next slot is measured."""
    activity, ring = link.activity, len(link.activity.slot) - 1
    sheet = ring if (state.slot + 1) % link.period else (state.slot + 1) // link.period % ring
    interference.start_sheet(activity, link.spectrum, sheet, state.slot)
    for g in range(state.cells.groups):
        busy, owner = activity.busy[sheet * activity.cells + state.cells.cell[g]], link.owner[g]
        for b in range(len(owner)):
            busy[b] = busy[b] if owner[b] == _NOBODY else 1.0
    interference.finish_sheet(activity, sheet)
    return sheet


@jit(_nrt=False)
def _send_block(link: Subbands, state: State, k: int, count: int) -> None:
    """On the subbands in `picked`, whose true SINRs are in `real`."""
    users, grants, own, slot = waiting(state), state.grants, link.harq, state.slot
    i, codes, blocks = grants.column[k], own.codes, own.blocks
    seat = link.seat[users.user[i]]
    luck, sent = (draw(link.luck_key[seat], slot) & (2**52 - 1)) * 2.0**-52, 0.0
    if not count:
        arrived = harq.release(own, seat)
    elif link.is_repeat[k]:
        at, prbs = seat * PROCESSES + own.next_block[seat], 0
        for n in range(count):
            prbs += link.prbs[link.picked[n]]
        mcs, size = blocks.mcs[at], blocks.prbs[at]
        blocks.sinr[at] += nr.effective_sinr(link.real, count, codes.beta[mcs]) * prbs / size
        sent = codes.bits[size, mcs]
        arrived = harq.later_attempt(own, seat, slot, nr.fails(codes, size, mcs, blocks.sinr[at], luck))
    else:
        mcs, prbs = _format(link, seat, count)
        sinr, sent = nr.effective_sinr(link.real, count, codes.beta[mcs]), codes.bits[prbs, mcs]
        failed = nr.fails(codes, prbs, mcs, sinr, luck)
        arrived = harq.first_attempt(own, seat, slot, min(sent, link.unsent_bits[i]), mcs, prbs, count, sinr, failed)
        if users.user[i] >= link.first_scored:
            link.first_attempts += 1
            link.first_failures += failed
    if arrived and users.queued_bits[i] - arrived < SLIVER_BITS:
        arrived = users.queued_bits[i]
    own.front_bits[seat] += arrived
    grants.rate_bps[k], grants.bits[k] = sent / state.slot_s, arrived
