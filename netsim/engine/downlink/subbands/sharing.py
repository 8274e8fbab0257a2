"""Sharing a cell's subbands out: to retransmissions first, and then by the rule's priorities."""

from typing import TYPE_CHECKING

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink.state import State, Users, waiting
from netsim.engine.downlink.subbands import harq
from netsim.engine.downlink.subbands.harq import PROCESSES, SLIVER_BITS
from netsim.link.blocks import add_part, choose_mcs
from netsim.runtime.jit import jit
from netsim.scenario.traffic import PACKETS

if TYPE_CHECKING:
    from netsim.engine.downlink.subbands.link import Subbands

NOBODY = -1
_LAST = -np.finfo(float).max  # the priority of a late file that the rule would leave waiting


@jit(_nrt=False)
def grant(link: Subbands, state: State) -> None:
    users, member, stop, groups, owner = waiting(state), link.member, link.member_stop, state.cells.groups, link.owner
    count, priority, deadline, slot = users.count, users.priority, users.deadline, state.slot
    takes_in, unsent, rate_bps, may_cover = link.takes_in, link.unsent_bits, users.rate_bps, link.may_cover
    state.grants.count = first = 0
    for g in range(groups):
        for b in range(owner.shape[1]):
            owner[g, b] = NOBODY
    grant_of, queued, group = link.grant_of, users.queued_bits, users.group
    for i in range(count):
        grant_of[i], unsent[i], takes_in[i] = NOBODY, queued[i], group[i]
    for i in range(count):
        if slot >= deadline[i]:
            for b in range(users.subbands if users.by_subband else 1):
                priority[b * count + i] = max(priority[b * count + i], _LAST)
    if link.coded:
        _see_to_harq(link, state)
    to_bits = state.slot_s / link.harq.codes.success if link.coded else state.slot_s
    for g in range(groups + 1):
        stop[g] = may_cover[g] = 0
    for i in range(count):
        stop[np.uint64(takes_in[i])] += 1
        if rate_bps[i] * to_bits >= unsent[i]:
            may_cover[takes_in[i]] = True
    for g in range(groups + 1):
        stop[g], first = first, first + stop[g]
    for i in range(count):
        member[np.uint64(stop[np.uint64(takes_in[i])])] = i
        stop[np.uint64(takes_in[i])] += 1
    for g in range(groups):
        takers = member[stop[g - 1] if g else 0 : stop[g]]
        if may_cover[g]:
            _share_in_order(link, state, g, takers, to_bits)
        else:
            _share_at_once(link, state, g, takers)


@jit(_nrt=False)
def _see_to_harq(link: Subbands, state: State) -> None:
    """Grant retransmissions, and put those who can take no new block in a group past the last."""
    users, own, slot, no_group = waiting(state), link.harq, state.slot, state.cells.groups
    unsent, takes_in, seat_of, kind, cell = link.unsent_bits, link.takes_in, link.seat_of, users.kind, users.cell
    next_due, last_cell, sent, listed, busy = own.next_due, own.cell, own.sent_bits, own.listed, own.busy
    for i in range(users.count):
        seat, dropped, repeats = np.uint64(seat_of[i]), 0.0, False
        if kind[i] == PACKETS:
            front = state.flows.offered_bits[users.user[i]] - unsent[i]
            dropped, own.front_bits[seat] = front - own.front_bits[seat], front
        if (dropped > 0) | (next_due[seat] <= slot) | (last_cell[seat] != cell[i]):
            harq.look_over(own, seat_of[i], slot, cell[i], dropped)
            last_cell[seat] = cell[i]
            if harq.holds_bits(own, seat_of[i]):  # they were behind a packet that has been dropped
                _grant_for(link, state, i)
            repeats = next_due[seat] <= slot and users.snr[i] > 0 and _repeat(link, state, i)
        unsent[i] -= sent[seat]
        has_bits = (unsent[i] >= SLIVER_BITS) | (listed[seat] == 0)
        takes_in[i] = takes_in[i] if has_bits & harq.can_start(busy[seat], listed[seat]) & (not repeats) else no_group


@jit(_nrt=False)
def _repeat(link: Subbands, state: State, i: int) -> bool:
    """It takes as many subbands as before, its best. A cell's first makes do with fewer, if no more are free."""
    seat, g, offer, left, is_first = link.seat_of[i], waiting(state).group[i], link.scratch_row, 0, True
    wanted = link.harq.blocks.subbands[seat * PROCESSES + link.harq.next_block[seat]]
    sinr, free, owner = link.reported[seat], link.free[g], link.owner[g]
    for b in range(len(free)):
        is_free = (free[b] > 0) & (owner[b] == NOBODY)
        offer[b], left, is_first = (sinr[b] + 1) * is_free, left + is_free, is_first & (owner[b] == NOBODY)
    if not left or (left < wanted and not is_first):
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
    count, is_new = grants.count, link.grant_of[own] == NOBODY
    grants.column[np.uint64(count)], link.is_repeat[np.uint64(count)], grants.count = i, False, count + is_new
    link.grant_of[own] += (count - NOBODY) * is_new
    return link.grant_of[own]  # type: ignore[no-any-return]


@jit(_nrt=False, forceinline=True, fastmath={"nnan", "nsz"})
def _highest(bids: FloatArray, rows: tuple[int, int, int], takers: IntArray) -> tuple[int, int, int]:
    """In three rows at once, which the processor overlaps. Ties go to the lowest user."""
    one = two = three = (NOBODY, -np.inf)
    for n in range(len(takers)):
        i = takers[n]
        one = _better(one, i, bids[np.uint64(rows[0] + i)])
        two = _better(two, i, bids[np.uint64(rows[1] + i)])
        three = _better(three, i, bids[np.uint64(rows[2] + i)])
    return one[0], two[0], three[0]


@jit(_nrt=False, forceinline=True, fastmath={"nnan", "nsz"})
def _better(leading: tuple[int, float], i: int, bid: float) -> tuple[int, float]:
    """Without a branch, which would often be guessed wrongly."""
    return leading[0] + (i - leading[0]) * (bid > leading[1]), max(bid, leading[1])


@jit(_nrt=False)
def _elect(users: Users, b: int, takers: IntArray) -> int:
    """The subband's highest bidder among those who have a rate on it."""
    bids, rate = users.priority[b * users.count * users.by_subband :], users.subband_rate_bps[b * users.count :]
    leader, best = NOBODY, -np.inf
    for i in takers:
        if bids[i] > best and rate[i] > 0:
            leader, best = i, bids[i]
    return leader


@jit(_nrt=False)
def _share_at_once(link: Subbands, state: State, g: int, takers: IntArray) -> None:
    """No queue can be covered, so each free subband just goes to its highest."""
    users, owner, free, leader = waiting(state), link.owner[g], link.free[g], link.leader
    priority, rate, count, stride = users.priority, users.subband_rate_bps, users.count, users.count * users.by_subband
    for b in range(0, len(owner) if stride else 1, 3):
        one, two = min(b + 1, len(owner) - 1), min(b + 2, len(owner) - 1)
        leader[b], leader[one], leader[two] = _highest(priority, (b * stride, one * stride, two * stride), takers)
    column, is_repeat, grant_of, granted = state.grants.column, link.is_repeat, link.grant_of, state.grants.count
    for b in range(len(owner)):
        i = leader[b if stride else 0] if free[b] > 0 and owner[b] == NOBODY else NOBODY
        if i != NOBODY and rate[np.uint64(b * count + i)] <= 0:
            i = _elect(users, b, takers)
        if i != NOBODY:  # as in _grant_for, but with the count at hand
            held = grant_of[np.uint64(i)]
            column[np.uint64(granted)], is_repeat[np.uint64(granted)] = i, False
            owner[b] = grant_of[np.uint64(i)] = held + (granted - NOBODY) * (held == NOBODY)
            granted += held == NOBODY
    state.grants.count = granted


@jit(_nrt=False)
def _share_in_order(link: Subbands, state: State, g: int, takers: IntArray, to_bits: float) -> None:
    """Each free subband goes to its leader, from the highest priority down. A user whose queue is covered drops out."""
    users, owner, leader, won, unsent = waiting(state), link.owner[g], link.leader, link.won_bits, link.unsent_bits
    priority, rate, count, stride = users.priority, users.subband_rate_bps, users.count, users.count * users.by_subband
    for b in range(len(owner)):
        leader[b] = _elect(users, b, takers) if link.free[g, b] > 0 and owner[b] == NOBODY else NOBODY
    for i in takers:
        won[i] = 0.0
    while True:
        top, order = NOBODY, (-np.inf, 0, 0.0)
        for b in range(len(owner)):
            if leader[b] != NOBODY:
                own = priority[b * stride + leader[b]], -leader[b], rate[b * count + leader[b]]
                if own > order:
                    top, order = b, own
        if top == NOBODY:
            return
        i, leader[top] = leader[top], NOBODY
        owner[top] = _grant_for(link, state, i)
        won[i] += rate[top * count + i] * to_bits
        if won[i] < unsent[i] or (link.coded and _block_bits(link, g, i) < unsent[i]):
            continue
        kept = 0
        for other in takers:
            takers[kept], kept = other, kept + (other != i)
        takers = takers[:kept]
        for b in range(len(owner)):
            if leader[b] == i:
                leader[b] = _elect(users, b, takers)


@jit(_nrt=False)
def _block_bits(link: Subbands, g: int, i: int) -> float:
    """Of one block over the user's subbands so far, which is less than they would carry apart."""
    batch, seat, owner = link.batch, link.seat_of[i], link.owner[g]
    batch.blocks, batch.parts, batch.width[0], batch.prbs[0], batch.trust[0] = 1, 0, 0, 0, link.harq.trust[seat]
    for b in range(len(owner)):
        if owner[b] == link.grant_of[i]:
            add_part(batch, 0, link.prbs[b], link.reported[seat, b] * link.scale[seat])
    choose_mcs(link.harq.codes, batch)
    return float(link.harq.codes.bits[batch.prbs[0], batch.mcs[0]])
