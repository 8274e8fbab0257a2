"""What arrives of each grant, at the true SINRs."""

from typing import TYPE_CHECKING

import numpy as np

from netsim.engine.downlink.state import State, waiting
from netsim.engine.downlink.subbands import harq, interference
from netsim.engine.downlink.subbands.harq import PROCESSES, SLIVER_BITS
from netsim.engine.downlink.subbands.interference import NOW
from netsim.engine.downlink.subbands.sharing import NOBODY
from netsim.link import nr
from netsim.link.blocks import choose_mcs, decode
from netsim.link.shannon import to_rates
from netsim.runtime.jit import jit
from netsim.world.draws import draw
from netsim.world.spectrum import write_gain

if TYPE_CHECKING:
    from netsim.engine.downlink.subbands.link import Subbands


@jit(_nrt=False)
def send(link: Subbands, state: State) -> None:
    users, grants, all_free = waiting(state), state.grants, link.all_free
    _list_parts(link, state)
    _true_sinrs(link, state)
    if link.coded:
        _send_blocks(link, state)
    else:
        _send_at_capacity(link, state)
    column, share, user, group = grants.column, grants.share, users.user, users.group
    bands, is_scored = 0.0, state.accounts.is_scored
    for k in range(grants.count):
        bands += share[k] * is_scored[np.uint64(user[np.uint64(column[k])])]
        share[k] /= all_free[np.uint64(group[np.uint64(column[k])])]
    state.tally.band_hz += bands * link.spectrum.air.full_hz


@jit(_nrt=False)
def _list_parts(link: Subbands, state: State) -> None:
    """A part is a granted subband. Until the end of `send`, a grant's `share` is that of the whole band."""
    users, grants, batch, whom, parts = waiting(state), state.grants, link.batch, link.whom, 0
    column, share, width, prbs, block = grants.column, grants.share, batch.width, batch.prbs, batch.block
    free, owner, part, sizes, subband = link.free, link.owner, link.spectrum.share, link.prbs, whom.place
    for k in range(grants.count):
        width[k], prbs[k], share[k] = 0, 0, 0.0
    for g in range(state.cells.groups):
        total = 1e-300
        for b in range(len(part)):
            band, own = free[g, b] * part[b], np.uint64(owner[g, b])
            total += band
            if owner[g, b] != NOBODY:
                block[np.uint64(parts)], subband[np.uint64(parts)], parts = own, b, parts + 1
                width[own], prbs[own], share[own] = width[own] + 1, prbs[own] + sizes[b], share[own] + band
        link.all_free[g] = total
    batch.blocks, batch.parts = grants.count, parts
    told, seat_of, reported, scale = batch.reported, link.seat_of, link.reported, link.scale
    key, at, when, slot_key, track = whom.key, whom.at, whom.slot, users.slot_key, users.track
    slot, frame = state.slot, state.slot // state.frames.slots
    for e in range(parts):
        i = np.uint64(column[np.uint64(block[e])])
        seat = np.uint64(seat_of[i])
        told[e] = reported[seat, np.uint64(subband[e])] * scale[seat]
        key[e], at[e], when[e] = slot_key[i], track[i] + frame, slot


@jit(_nrt=False)
def _true_sinrs(link: Subbands, state: State) -> None:
    users, column, block, true = waiting(state), state.grants.column, link.batch.block, link.batch.true
    parts, activity, snr = link.batch.parts, link.activity, users.snr
    write_gain(link.spectrum, link.whom, parts, true)
    if link.by_load:
        interference.note(activity, link.spectrum, state.slot, state.cells.cell[: state.cells.groups], link.owner)
    if link.by_load and activity.overall[NOW] < 1:
        noise, alone, at, subband = link.noise, activity.alone, link.whom.at, link.whom.place
        for k in range(state.grants.count):
            interference.write_noise(activity, NOW, users.track[column[k]] + state.slot // state.frames.slots, noise[k])
        for e in range(parts):
            true[e] *= alone[np.uint64(at[e])] / noise[np.uint64(block[e]), np.uint64(subband[e])]
    else:
        for e in range(parts):
            true[e] *= snr[np.uint64(column[np.uint64(block[e])])]


@jit(_nrt=False)
def _send_at_capacity(link: Subbands, state: State) -> None:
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


@jit(_nrt=False, fastmath={"nnan", "nsz"})
def _send_blocks(link: Subbands, state: State) -> None:
    users, grants, own, slot, batch = waiting(state), state.grants, link.harq, state.slot, link.batch
    column, seat_of, is_repeat, blocks, sizes = grants.column, link.seat_of, link.is_repeat, own.blocks, own.codes.bits
    mcs, size_prbs, combined, width, failed = batch.mcs, batch.size_prbs, batch.combined, batch.width, batch.failed
    luck, luck_key, trust, own_trust = batch.luck, link.luck_key, batch.trust, own.trust
    for k in range(grants.count):
        seat = np.uint64(seat_of[np.uint64(column[k])])
        luck[k], trust[k], combined[k] = (draw(luck_key[seat], slot) & (2**52 - 1)) * 2.0**-52, own_trust[seat], 0.0
        if is_repeat[k]:
            at = np.int64(seat) * PROCESSES + own.next_block[seat]
            trust[k], mcs[k], size_prbs[k], combined[k] = 0.0, blocks.mcs[at], blocks.prbs[at], blocks.sinr[at]
    choose_mcs(own.codes, batch)
    decode(own.codes, batch)
    attempts, failures, per_s, scored, listed = 0, 0, 1 / state.slot_s, state.accounts.is_scored, own.listed
    unsent, queued, user, front = link.unsent_bits, users.queued_bits, users.user, own.front_bits
    rate_bps, bits, lessons = grants.rate_bps, grants.bits, harq.lessons_for(own, slot)
    # Bits that fail their only attempt, and are known to by the next slot, simply stay at the front.
    leaves_trace = own.codes.attempts > 1 or own.delay > 1
    for k in range(grants.count):
        i = np.uint64(column[k])
        seat, sent = np.uint64(seat_of[i]), sizes[np.uint64(size_prbs[k]), np.uint64(mcs[k])]
        if not width[k]:
            sent, arrived = 0.0, harq.release(own, seat_of[i])
        elif is_repeat[k]:
            arrived = harq.later_attempt(own, seat_of[i], slot, combined[k], failed[k])
        else:
            carried, is_scored = min(sent, unsent[i]), scored[np.uint64(user[i])]
            arrived, lessons[seat] = carried * (1 - failed[k]), nr.lesson(own.codes, mcs[k], failed[k])
            attempts, failures = attempts + is_scored, failures + is_scored * failed[k]
            if leaves_trace and failed[k] | listed[seat]:
                holder = harq.hold(own, seat_of[i], slot, batch, k) if failed[k] else harq.RECEIVED
                arrived = harq.first_attempt(own, seat_of[i], carried, holder)
        if (queued[i] - arrived < SLIVER_BITS) & (arrived > 0):
            arrived = queued[i]
        front[seat] += arrived
        rate_bps[k], bits[k] = sent * per_s, arrived
    state.tally.first_attempts += attempts
    state.tally.first_failures += failures
