"""Sharing the cells' free subbands out by the rule's priorities."""

from typing import Protocol

import numpy as np

from netsim.arrays import NOBODY, FloatArray, IntArray, either
from netsim.engine.downlink.link_models.tournament import Tournament
from netsim.engine.downlink.state import State, waiting
from netsim.engine.downlink.users import Users
from netsim.runtime.jit import inlined, kernel
from netsim.runtime.struct import Columns, FloatMatrix, FloatRow, IntMatrix, IntRow

_LAST = -np.finfo(float).max  # the priority of a late file that the rule would leave waiting


class Carrying(Protocol):
    def carries(self, g: int, i: int) -> float:
        """At most how many bits the subbands that user i has won in group g carry together."""


class Sharing(Columns):
    """One slot's, with a column for each user who waits."""

    free: FloatMatrix
    owner: IntMatrix
    """[group, subband]: the part that is free, and the grant that has it."""
    all_free: FloatArray
    muted: FloatArray
    """[group]: its free part of the band, and the part that would be free too if it had any power."""
    unsent_bits: FloatRow
    can_take: IntRow
    """Whether it can be sent any of them."""
    grant: IntRow
    won_bits: FloatRow
    taker: IntRow
    taker_stop: IntArray
    """Those who can take, group by group, and where each group's end."""
    may_cover: IntArray
    """[group]: whether one of them might get all that it has queued."""
    leader: IntArray
    """[subband], in the group that is being shared out."""
    order: Tournament

    def __init__(self, cells: int, subbands: int) -> None:
        super().__init__(free=np.zeros((cells, subbands)), owner=np.zeros((cells, subbands), np.int64))
        self.all_free, self.muted = np.zeros((2, cells))
        self.taker_stop, self.may_cover = np.zeros((2, cells), np.int64)
        self.leader = np.zeros(subbands, np.int64)
        self.order = Tournament(subbands)

    @kernel
    def start(self, state: State) -> None:
        users = waiting(state)
        state.grants.count = 0
        for g in range(state.cells.groups):
            for b in range(len(self.leader)):
                self.owner[g, b] = NOBODY
        for i in range(users.count):
            self.grant[i] = NOBODY
            self.unsent_bits[i] = users.queued_bits[i]
            self.can_take[i] = True
        for i in range(users.count):
            if state.slot >= users.deadline[i]:
                for b in range(users.subbands if users.by_subband else 1):
                    users.priority[b * users.count + i] = max(users.priority[b * users.count + i], _LAST)

    @inlined
    def is_open(self, g: int, b: int) -> bool:
        return bool((self.free[g, b] > 0) & (self.owner[g, b] == NOBODY))

    @inlined
    def grant_of(self, state: State, i: int) -> int:
        """A user gets one when it first needs it."""
        count = state.grants.count
        is_new = self.grant[i] == NOBODY
        state.grants.column[count] = i  # a spare column, unless it is new
        state.grants.count += is_new
        self.grant[i] = either(is_new, count, self.grant[i])
        return int(self.grant[i])

    @kernel
    def share_out(self, state: State, link: Carrying, bits_per_bps: float) -> None:
        """`bits_per_bps` turns a subband's rate into the bits that are sent on it."""
        self._list_takers(waiting(state), state.cells.groups, bits_per_bps)
        for g in range(state.cells.groups):
            takers = self.taker[self.taker_stop[g - 1] if g else 0 : self.taker_stop[g]]
            self._find_leaders(waiting(state), g, takers)
            if self.may_cover[g]:
                self._share_in_order(state, link, g, takers, bits_per_bps)
                continue
            for b in range(len(self.leader)):  # nobody drops out, so the order doesn't matter
                if self.leader[b] != NOBODY:
                    self.owner[g, b] = self.grant_of(state, self.leader[b])

    @kernel
    def _list_takers(self, users: Users, groups: int, bits_per_bps: float) -> None:
        """A counting sort."""
        for g in range(groups):
            self.taker_stop[g] = self.may_cover[g] = 0
        for i in range(users.count):
            self.taker_stop[users.group[i]] += self.can_take[i]
        first = 0
        for g in range(groups):
            self.taker_stop[g], first = first, first + self.taker_stop[g]
        for i in range(users.count):
            if self.can_take[i]:
                g = users.group[i]
                self.taker[self.taker_stop[g]] = i
                self.taker_stop[g] += 1
                if users.rate_bps[i] * bits_per_bps >= self.unsent_bits[i]:
                    self.may_cover[g] = True

    @kernel
    def _find_leaders(self, users: Users, g: int, takers: IntArray) -> None:
        """Find each open subband's leader."""
        highest = NOBODY if users.by_subband else _highest(users, 0, takers)
        for b in range(len(self.leader)):
            self.leader[b] = _leader(users, b, takers, highest) if self.is_open(g, b) else NOBODY

    @kernel
    def _share_in_order(self, state: State, link: Carrying, g: int, takers: IntArray, bits_per_bps: float) -> None:
        """Subbands go to their leaders, from the highest priority down. A user whose queue is covered drops out."""
        users = waiting(state)
        for i in takers:
            self.won_bits[i] = 0.0
        for b in range(len(self.leader)):
            self._enter(users, b)
        while True:
            best = self.order.take_best()
            if best == NOBODY:
                return
            i = self.leader[best]
            self.leader[best] = NOBODY
            self.owner[g, best] = self.grant_of(state, i)
            self.won_bits[i] += users.subband_rate_bps[best * users.count + i] * bits_per_bps
            if self.won_bits[i] < self.unsent_bits[i] or link.carries(g, i) < self.unsent_bits[i]:
                continue
            kept = 0
            for other in takers:
                takers[kept] = other
                kept += other != i
            takers = takers[:kept]
            highest = NOBODY if users.by_subband else _highest(users, 0, takers)
            for b in range(len(self.leader)):
                if self.leader[b] == i:
                    self.leader[b] = _leader(users, b, takers, highest)
                    self._enter(users, b)

    @inlined
    def _enter(self, users: Users, b: int) -> None:
        i = self.leader[b]
        if i == NOBODY:
            self.order.enter(b, -np.inf, i, 0.0)
        else:
            self.order.enter(b, _priority(users, b, i), i, users.subband_rate_bps[b * users.count + i])


@inlined
def _priority(users: Users, b: int, i: int) -> float:
    return float(users.priority[(b * users.count if users.by_subband else 0) + i])


@inlined
def _leader(users: Users, b: int, takers: IntArray, highest: int) -> int:
    """The first by priority of those with a rate on subband b. `highest` is the first of all, if subbands are alike."""
    leader = _highest(users, b, takers) if users.by_subband else highest
    if leader != NOBODY and users.subband_rate_bps[b * users.count + leader] <= 0:
        return _highest_with_a_rate(users, b, takers)
    return leader


@inlined(fastmath={"nnan", "nsz"})
def _highest(users: Users, b: int, takers: IntArray) -> int:
    """Ties go to the lowest user."""
    leader, highest = NOBODY, -np.inf
    for n in range(len(takers)):
        priority = _priority(users, b, takers[n])
        leader = either(priority > highest, takers[n], leader)
        highest = max(priority, highest)
    return leader


@kernel
def _highest_with_a_rate(users: Users, b: int, takers: IntArray) -> int:
    leader, highest = NOBODY, -np.inf
    for i in takers:
        if _priority(users, b, i) > highest and users.subband_rate_bps[b * users.count + i] > 0:
            leader, highest = i, _priority(users, b, i)
    return leader
