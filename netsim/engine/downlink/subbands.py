"""The link on which a cell shares a slot among several users: at Shannon's rate, or in NR's transport blocks."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink import harq, interference
from netsim.engine.downlink.harq import PROCESSES, SLIVER_BITS, Harq
from netsim.engine.downlink.interference import NOW, Activity
from netsim.engine.downlink.state import NEVER, State, Users, waiting
from netsim.link import nr
from netsim.link.blocks import Batch, add_part, choose_mcs, decode
from netsim.link.shannon import to_rates
from netsim.runtime.jit import jit
from netsim.runtime.struct import Columns, FloatMatrix, FloatRow, IntMatrix, IntRow
from netsim.scenario.traffic import PACKETS
from netsim.world.downlink import DownlinkWorld
from netsim.world.draws import draw
from netsim.world.links import Tracks
from netsim.world.spectrum import Spectrum, Whom, write_free, write_gain, write_gains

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
    """These four are by column of those who wait."""
    member: IntRow
    """Those columns, cell by cell."""
    is_repeat: IntRow
    """[grant]"""
    noise: FloatMatrix
    """[grant, subband], with interference by load."""
    member_stop: IntArray
    all_free: FloatArray
    """[group]"""
    free: FloatMatrix
    full: FloatMatrix
    owner: IntMatrix
    """[group, subband]: the part that is free, the bit/s of one bit a PRB on it, and the grant that has it."""
    leader: IntArray
    best: FloatArray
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
        self.member_stop, self.all_free = np.zeros(cells, np.int64), np.zeros(cells)
        (self.free, self.full), self.owner = np.zeros((2, cells, subbands)), np.zeros((cells, subbands), np.int64)
        self.leader, (self.best, self.scratch_row) = np.zeros(subbands, np.int64), np.zeros((2, subbands))
        if carrier.by_load:
            self.activity = Activity(carrier)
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

    @jit(_nrt=False)
    def report(self, state: State) -> None:
        users, slot, spectrum, free = waiting(state), state.slot, self.spectrum, self.free
        count, subbands, rate, group = users.count, spectrum.subbands, users.subband_rate_bps, users.group
        for g in range(state.cells.groups):
            write_free(spectrum, state.cells.cell[g], slot, free[g])
        _measure(self, state)
        seat_of, reported, full, most = self.seat_of, self.reported, self.full, self.scratch_row
        if self.coded:
            own, prb_bits, prbs = self.harq, self.harq.codes.prb_bits, self.prbs
            for b in range(subbands):
                most[b] = prbs[b] * own.codes.success / state.slot_s
            for g in range(state.cells.groups):
                for b in range(subbands):
                    full[g, b] = free[g, b] * most[b]
            scale, least = self.scale, own.codes.reach * subbands
            for i in range(count):
                seat, at, to, heard = np.uint64(seat_of[i]), np.uint64(group[i]), np.uint64(i), 0.0
                trust = harq.trust_at(own, seat_of[i], slot) * scale[seat]
                for b in range(subbands):
                    sinr = reported[seat, b]
                    rate[to] = prb_bits[nr.step_of(sinr * trust)] * full[at, b]
                    to, heard = to + np.uint64(count), heard + sinr
                for b in range(subbands if heard * scale[seat] < least else 0):
                    rate[b * count + i] = 0.0
        else:
            band_hz, subband_hz = users.priority, spectrum.air.full_hz / subbands
            for i in range(count):
                seat, at, snr = np.uint64(seat_of[i]), np.uint64(group[i]), self.scale[seat_of[i]]
                for b in range(subbands):
                    rate[np.uint64(b * count + i)] = reported[seat, b] * snr
                    band_hz[np.uint64(b * count + i)] = free[at, b] * subband_hz
            to_rates(rate[: subbands * count], band_hz)
        total = users.rate_bps
        for b in range(subbands if subbands > 1 else 0):
            row = rate[b * count : (b + 1) * count]
            for i in range(count):
                total[i] = row[i] + (total[i] if b else 0.0)

    @jit(_nrt=False)
    def grant(self, state: State) -> None:
        users, member, stop, group = waiting(state), self.member, self.member_stop, waiting(state).group
        count, priority, rate, deadline = users.count, users.priority, users.subband_rate_bps, users.deadline
        for i in range(count):
            for b in range((users.subbands if users.by_subband else 1) if state.slot >= deadline[i] else 0):
                priority[b * count + i] = max(priority[b * count + i], _LAST)
        for b in range(users.subbands - 1, -1, -1):  # now it is [subband, user] in any case
            bid, own_rate = priority[b * count : (b + 1) * count], rate[b * count : (b + 1) * count]
            for i in range(count if b and not users.by_subband else 0):
                bid[i] = priority[i]
            for i in range(count):
                bid[i] = bid[i] if own_rate[i] > 0 else -np.inf
        state.grants.count = first = 0
        for g in range(state.cells.groups):
            stop[g] = 0
        for i in range(count):
            stop[np.uint64(group[i])] += 1
        for g in range(state.cells.groups):
            stop[g], first = first, first + stop[g]
        for i in range(count):
            member[np.uint64(stop[np.uint64(group[i])])] = i
            stop[np.uint64(group[i])] += 1
        for g in range(state.cells.groups):
            owner = self.owner[g]
            for b in range(len(owner)):
                owner[b] = _NOBODY
            own = member[stop[g - 1] if g else 0 : stop[g]]
            _share_out(self, state, g, own[: _takers(self, state, g, own)])

    @jit(_nrt=False)
    def send(self, state: State) -> None:
        users, grants, batch, whom, slot = waiting(state), state.grants, self.batch, self.whom, state.slot
        column, share, width, prbs, block, true = (
            grants.column,
            grants.share,
            batch.width,
            batch.prbs,
            batch.block,
            batch.true,
        )
        free, owner, part, seat_of, reported, scale = (
            self.free,
            self.owner,
            self.spectrum.share,
            self.seat_of,
            self.reported,
            self.scale,
        )
        key, at, when, subband, slot_key, track = whom.key, whom.at, whom.slot, whom.place, users.slot_key, users.track
        frame, all_free, sizes, told, parts = slot // state.frames.slots, self.all_free, self.prbs, batch.reported, 0
        for k in range(grants.count):
            width[k], prbs[k], share[k] = 0, 0, 0.0
        for g in range(state.cells.groups):
            total = 1e-300
            for b in range(len(part)):
                total += free[g, b] * part[b]
                if owner[g, b] != _NOBODY:
                    own, e = np.uint64(owner[g, b]), np.uint64(parts)
                    i = np.uint64(column[own])
                    seat = np.uint64(seat_of[i])
                    block[e], told[e] = own, reported[seat, b] * scale[seat]
                    key[e], at[e], when[e], subband[e] = slot_key[i], track[i] + frame, slot, b
                    width[own], prbs[own], share[own] = (
                        width[own] + 1,
                        prbs[own] + sizes[b],
                        share[own] + free[g, b] * part[b],
                    )
                    parts += 1
            all_free[g] = total
        batch.blocks, batch.parts = grants.count, parts
        write_gain(self.spectrum, whom, parts, true)
        if self.by_load:
            interference.note(self.activity, self.spectrum, slot, state.cells.cell[: state.cells.groups], owner)
        if self.by_load and self.activity.overall[NOW] < 1:
            noise, alone = self.noise, self.activity.alone
            for k in range(grants.count):
                interference.write_noise(self.activity, NOW, track[column[k]] + frame, noise[k])
            for n in range(parts):
                true[n] *= alone[np.uint64(at[n])] / noise[np.uint64(block[n]), np.uint64(subband[n])]
        else:
            snr = users.snr
            for n in range(parts):
                true[n] *= snr[np.uint64(column[np.uint64(block[n])])]
        if self.coded:
            _send_blocks(self, state)
        else:
            _send_at_capacity(self, state)
        user, group, band_slots, first_scored = users.user, users.group, 0.0, state.tally.first_scored
        for k in range(grants.count):
            band_slots += share[k] * (user[np.uint64(column[k])] >= first_scored)
            share[k] /= all_free[np.uint64(group[np.uint64(column[k])])]
        state.tally.band_hz += band_slots * self.spectrum.air.full_hz


@jit(_nrt=False)
def _measure(link: Subbands, state: State) -> None:
    """Bring the reports of those who wait up to date."""
    users, whom, activity, reported, seat_of = waiting(state), link.whom, link.activity, link.reported, link.seat_of
    measurement, frame, stale = (state.slot - link.delay) // link.period, state.slot // state.frames.slots, 0
    stamp, stamps, scale, measured_snr = measurement * 2**30 + frame, link.stamp, link.scale, link.measured_snr
    key, at, when, place, snr, seats, user = whom.key, whom.at, whom.slot, whom.place, users.snr, link.seat, users.user
    slot, slot_key, track, earliest = measurement * link.period, users.slot_key, users.track, link.earliest
    for i in range(users.count):
        seat_of[i] = seats[np.uint64(user[i])]
        seat, n = np.uint64(seat_of[i]), np.uint64(stale)
        key[n], at[n], when[n], place[n] = slot_key[i], track[i] + frame, max(slot, earliest[seat]), seat
        stale += (stamps[seat] != stamp) | (measured_snr[seat] != snr[i])
        stamps[seat], measured_snr[seat] = stamp, snr[i]
    write_gains(link.spectrum, whom, stale, users.priority, reported)
    sheet, subbands, noise = 0, reported.shape[1], link.scratch_row
    if link.by_load:
        interference.catch_up(activity, state.slot)
        sheet = interference.sheet_of(activity, measurement)
    for j in range(stale):
        scale[np.uint64(place[j])] = measured_snr[np.uint64(place[j])]
    for j in range(stale if link.by_load and activity.overall[sheet] < 1 else 0):  # the tracks are at full load
        if scale[place[j]] > 0:
            scale[place[j]], own = activity.alone[at[j]], reported[place[j]]
            interference.write_noise(activity, sheet, at[j], noise)
            for b in range(subbands):
                own[b] /= noise[b]


@jit(_nrt=False)
def _takers(link: Subbands, state: State, g: int, member: IntArray) -> int:
    """Grant a cell's retransmissions. Move the members who can take new bits to the front, and count them."""
    users, slot, count, repeats, own, coded = waiting(state), state.slot, 0, 0, link.harq, link.coded
    grant_of, won, unsent, queued, seat_of = (
        link.grant_of,
        link.won_bits,
        link.unsent_bits,
        users.queued_bits,
        link.seat_of,
    )
    for each in member:
        i, takes = np.uint64(each), True
        grant_of[i], won[i], unsent[i] = _NOBODY, 0.0, queued[i]
        if coded:
            seat, dropped = np.uint64(seat_of[i]), 0.0
            if users.kind[i] == PACKETS:
                front = state.flows.offered_bits[users.user[i]] - queued[i]
                dropped, own.front_bits[seat] = front - own.front_bits[seat], front
            if (dropped > 0) | (own.next_due[seat] <= slot) | (own.cell[seat] != users.cell[i]):
                harq.look_over(own, seat_of[i], slot, users.cell[i], dropped)
                own.cell[seat] = users.cell[i]
                if harq.holds_bits(own, seat_of[i]):  # they were behind a packet that has been dropped
                    _grant_for(link, state, each)
                if own.next_due[seat] <= slot and users.snr[i] > 0 and _repeat(link, state, g, each, repeats):
                    repeats += 1
                    continue
            unsent[i] -= own.sent_bits[seat]
            takes = ((unsent[i] >= SLIVER_BITS) | (own.listed[seat] == 0)) & harq.can_start(own, seat_of[i])
        member[np.uint64(count)] = each
        count += takes
    return count


@jit(_nrt=False)
def _repeat(link: Subbands, state: State, g: int, i: int, earlier: int) -> bool:
    """It takes as many subbands as before, its best. A cell's first makes do with fewer, if no more are free."""
    seat, free, owner, offer, left = link.seat_of[i], link.free[g], link.owner[g], link.scratch_row, 0
    wanted, sinr = link.harq.blocks.subbands[seat * PROCESSES + link.harq.next_block[seat]], link.reported[seat]
    for b in range(len(free)):
        is_free = (free[b] > 0) & (owner[b] == _NOBODY)
        offer[b], left = (sinr[b] + 1) * is_free, left + is_free
    if not left or (left < wanted and earlier):
        return False
    k = _grant_for(link, state, i)
    link.is_repeat[k] = True
    for _ in range(min(wanted, left)):
        top, best = 0, 0.0
        for b in range(len(free)):
            top, best = top + (b - top) * (offer[b] > best), max(offer[b], best)
        owner[top], offer[top] = k, 0.0
    return True


@jit(_nrt=False, forceinline=True)
def _grant_for(link: Subbands, state: State, i: int) -> int:
    grants, own = state.grants, np.uint64(i)
    count, is_new = grants.count, link.grant_of[own] == _NOBODY
    grants.column[np.uint64(count)], link.is_repeat[np.uint64(count)], grants.count = i, False, count + is_new
    link.grant_of[own] += (count - _NOBODY) * is_new
    return link.grant_of[own]  # type: ignore[no-any-return]


@jit(_nrt=False, forceinline=True, fastmath={"nnan", "nsz"})
def _elect(link: Subbands, users: Users, b: int, takers: IntArray) -> None:
    """The subband's leader is its highest bidder. Ties go to the lowest user."""
    bids, leader, best = users.priority[b * users.count :], _NOBODY, -np.inf
    for n in range(len(takers)):
        bid = bids[np.uint64(takers[n])]
        leader += (takers[n] - leader) & -np.int64(bid > best)  # a branch here would often be guessed wrongly
        best = max(bid, best)
    link.leader[b], link.best[b] = leader, best


@jit(_nrt=False)
def _share_out(link: Subbands, state: State, g: int, takers: IntArray) -> None:
    """Each free subband goes to its leader, from the highest priority down. A user whose queue is covered drops out."""
    users, owner, leader, best, won = waiting(state), link.owner[g], link.leader, link.best, link.won_bits
    rate, count, unsent, batch, some_covered = users.subband_rate_bps, users.count, link.unsent_bits, link.batch, False
    to_bits = state.slot_s / link.harq.codes.success if link.coded else state.slot_s
    for b in range(len(owner)):
        _elect(link, users, b, takers)
    for b in range(len(owner)):
        leader[b] |= -np.int64(owner[b] != _NOBODY)
        if leader[b] != _NOBODY:
            won[np.uint64(leader[b])] += rate[np.uint64(b * count + leader[b])] * to_bits
            some_covered |= won[np.uint64(leader[b])] >= unsent[np.uint64(leader[b])]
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
        if won[i] < unsent[i]:
            continue
        if link.coded:  # one block over several subbands carries less than they would apart
            seat, batch.blocks, batch.parts, batch.width[0], batch.prbs[0] = link.seat_of[i], 1, 0, 0, 0
            batch.trust[0] = link.harq.trust[seat]
            for b in range(len(owner)):
                if owner[b] == owner[top]:
                    add_part(batch, 0, link.prbs[b], link.reported[seat, b] * link.scale[seat])
            choose_mcs(link.harq.codes, batch)
            if link.harq.codes.bits[batch.prbs[0], batch.mcs[0]] < unsent[i]:
                continue
        kept = 0
        for other in takers:
            takers[kept], kept = other, kept + (other != i)
        takers = takers[:kept]
        for b in range(len(owner)):
            if leader[b] == i:
                _elect(link, users, b, takers)


@jit(_nrt=False)
def _send_at_capacity(link: Subbands, state: State) -> None:
    """Shannon's rate at the true SINRs. A grant's `share` is still that of the whole band."""
    grants, batch = state.grants, link.batch
    block, rate, band_hz, sent = batch.block, batch.true, batch.factor, grants.rate_bps
    for e in range(batch.parts):
        band_hz[e] = grants.share[block[e]] / batch.width[block[e]] * link.spectrum.air.full_hz
    to_rates(rate[: batch.parts], band_hz)
    for k in range(grants.count):
        sent[k] = 0.0
    for e in range(batch.parts):
        sent[block[e]] += rate[e]
    for k in range(grants.count):
        grants.bits[k] = sent[k] * state.slot_s


@jit(_nrt=False)
def _send_blocks(link: Subbands, state: State) -> None:
    users, grants, own, slot, batch = waiting(state), state.grants, link.harq, state.slot, link.batch
    column, seat_of, is_repeat, blocks, sizes = grants.column, link.seat_of, link.is_repeat, own.blocks, own.codes.bits
    mcs, size_prbs, combined, trust, width, failed = (
        batch.mcs,
        batch.size_prbs,
        batch.combined,
        batch.trust,
        batch.width,
        batch.failed,
    )
    for k in range(grants.count):
        seat = np.uint64(seat_of[np.uint64(column[k])])
        batch.luck[k] = (draw(link.luck_key[seat], slot) & (2**52 - 1)) * 2.0**-52
        trust[k], combined[k] = own.trust[seat], 0.0
        if is_repeat[k]:
            at = np.int64(seat) * PROCESSES + own.next_block[seat]
            trust[k], mcs[k], size_prbs[k], combined[k] = 0.0, blocks.mcs[at], blocks.prbs[at], blocks.sinr[at]
    choose_mcs(own.codes, batch)
    decode(own.codes, batch)
    attempts, failures, per_s = 0, 0, 1 / state.slot_s
    for k in range(grants.count):
        i = np.uint64(column[k])
        place, sent, queued = seat_of[i], sizes[np.uint64(size_prbs[k]), np.uint64(mcs[k])], users.queued_bits[i]
        if not width[k]:
            sent, arrived = 0.0, harq.release(own, place)
        elif is_repeat[k]:
            arrived = harq.later_attempt(own, place, slot, combined[k], failed[k])
        else:
            bits, is_scored = min(sent, link.unsent_bits[i]), users.user[i] >= state.tally.first_scored
            arrived = harq.first_attempt(own, place, slot, bits, mcs[k], size_prbs[k], width[k], combined[k], failed[k])
            attempts, failures = attempts + is_scored, failures + is_scored * failed[k]
        if (queued - arrived < SLIVER_BITS) & (arrived > 0):
            arrived = queued
        own.front_bits[np.uint64(place)] += arrived
        grants.rate_bps[k], grants.bits[k] = sent * per_s, arrived
    state.tally.first_attempts += attempts
    state.tally.first_failures += failures
