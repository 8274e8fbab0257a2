"""The stages of a slot that depend on the link model. Each link is a Struct with a compiled method for each.

A slot is report → rule → grant → send → drain. The rule is the policy's, and `queues.drain` serves every link.
"""

from typing import TYPE_CHECKING

import numpy as np

from netsim.engine.downlink.state import State, waiting
from netsim.runtime.jit import jit
from netsim.runtime.struct import Columns, FloatRow, IntRow, method
from netsim.world.links import Air, Tracks, slot_band_hz, slot_rates

if TYPE_CHECKING:
    from netsim.engine.downlink.subbands.link import Subbands

type Link = Band | Subbands


@method
def report(link: Link, state: State) -> None:
    """Write what the cells believe of this slot: the rate of each user who waits."""


@method
def grant(link: Link, state: State) -> None:
    """Turn the rule's priorities into `state.grants`."""


@method
def send(link: Link, state: State) -> None:
    """Write the bits that arrive from each grant."""


class Band(Columns):
    """The paper's link: a cell gives its whole slot to one user, at Shannon's rate, which it knows."""

    air: Air
    band_hz: FloatRow
    best: FloatRow
    winner: IntRow
    """Each is [group], in this slot."""

    def track(self, tracks: Tracks) -> None:
        self.air.given = tracks.given

    def admit(self, state: State, newcomers: int) -> None:
        """It keeps nothing for a user."""

    @jit(_nrt=False, forceinline=True)
    def report(self, state: State) -> None:
        users, slot, air, cell_hz = waiting(state), state.slot, self.air, self.band_hz
        count, group, band_hz = users.count, users.group, users.priority
        for g in range(state.cells.groups):
            cell_hz[g] = slot_band_hz(air, state.cells.cell[g], slot)
        for i in range(count):
            band_hz[i] = cell_hz[np.uint64(group[i])]
        slot_rates(air, users.slot_key, slot, 0, users.snr, band_hz, users.rate_bps[:count])

    @jit(_nrt=False, forceinline=True)
    def grant(self, state: State) -> None:
        users, grants, groups, best, winner = waiting(state), state.grants, state.cells.groups, self.best, self.winner
        count, rate, group, priority = users.count, users.rate_bps, users.group, users.priority
        for g in range(groups):
            best[g], winner[g] = -np.inf, -1
        for i in range(count):
            priority[i] = priority[i] if rate[i] > 0 else -np.inf
        for i in range(count):  # maxima, as LLVM makes a branch of any choice here, which is often guessed wrongly
            at, own = np.uint64(group[i]), priority[i]
            winner[at] = max(winner[at], (i + 1) * (own > best[at]) - 1)
            best[at] = np.fmax(own, best[at])
        if state.slot >= state.first_deadline:
            slot, deadline = state.slot, users.deadline
            for i in range(count):  # an idle slot goes to the late file that has been there longest
                if winner[group[i]] < 0 and slot >= deadline[i] and rate[i] > 0:
                    winner[group[i]] = i
        granted, column = 0, grants.column
        for g in range(groups):
            column[granted] = winner[g]
            granted += winner[g] >= 0
        grants.count = granted

    @jit(_nrt=False, forceinline=True)
    def send(self, state: State) -> None:
        grants, rate, slot_s = state.grants, waiting(state).rate_bps, state.slot_s
        column, share, sent, bits = grants.column, grants.share, grants.rate_bps, grants.bits
        user, group, band_hz, used_hz = waiting(state).user, waiting(state).group, self.band_hz, 0.0
        for k in range(grants.count):
            i = np.uint64(column[k])
            share[k], sent[k], bits[k] = 1.0, rate[i], rate[i] * slot_s
            used_hz += band_hz[np.uint64(group[i])] * state.accounts.is_scored[np.uint64(user[i])]
        state.tally.band_hz += used_hz
