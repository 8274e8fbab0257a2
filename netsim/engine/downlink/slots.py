"""The slot loop. A slot is open from its report until its grant, while the rule writes its priorities."""

from typing import Protocol

import numpy as np

from netsim.engine.downlink.queues import Queues
from netsim.engine.downlink.radio.tracks import Tracks
from netsim.engine.downlink.state import State, waiting
from netsim.engine.downlink.stays import enter_frame, remove_finished
from netsim.runtime.jit import call_at, inlined, kernel

OK, NOT_A_NUMBER, WRONG_SHAPE = range(3)


class LinkModel(Protocol):
    """A Struct, whose three stages are compiled into the loop, so that no model pays for another."""

    def track(self, tracks: Tracks) -> None:
        """From now on, users' links are these."""

    def admit(self, state: State, newcomers: int) -> None:
        """The last of those present have just come."""

    def report(self, state: State) -> None:
        """Write what the cells believe of this slot: the rates of each user who waits."""

    def grant(self, state: State) -> None:
        """Turn the rule's priorities into `state.grants`."""

    def send(self, state: State) -> None:
        """Write what each grant takes, and the bits that arrive."""


@kernel
def run_slots(state: State, link: LinkModel, queues: Queues) -> int:
    """Close the open slot, if there is one, and open the next. A compiled rule then answers it, and so on."""
    while True:
        if state.is_open:
            if _has_nan(state):
                return NOT_A_NUMBER
            link.grant(state)
            link.send(state)
            queues.drain(state)
            _count(state)
            state.slot += 1
        state.is_open = _find_slot(state, queues)
        if not state.is_open:
            return OK
        link.report(state)
        if not state.rule_address:
            return OK
        status: int = call_at(state.rule_address, state.rule_self, state)
        if status != OK:
            return status


@kernel
def survey(state: State, link: LinkModel, queues: Queues) -> None:
    """Report this slot for all who are present, for a policy that looks ahead. It isn't opened."""
    state.some_idle = False
    if state.slot >= state.first_end:
        remove_finished(state)
    if state.slot >= state.frame_stop:
        enter_frame(state)
    queues.refresh(state)
    link.report(state)


@kernel
def catch_up(state: State, queues: Queues) -> None:
    """Bring queues and cells' time up to this slot, for a controller. Links aren't known until it has decided."""
    if state.slot >= state.first_end:
        remove_finished(state)
    queues.refill(state)
    state.cell_time.pass_time(state.slot)


@inlined
def _find_slot(state: State, queues: Queues) -> bool:
    """Go to the first slot before `state.stop` in which somebody waits, and say whether there is one."""
    while True:
        state.some_idle = False
        if state.slot >= state.first_end:
            remove_finished(state)
        if state.slot >= state.stop or not state.present.count:
            return False
        if state.slot >= state.frame_stop:
            enter_frame(state)
        next_change = queues.refresh(state)
        queues.gather(state)
        if waiting(state).count:
            return True
        state.slot = min(next_change, state.stop, state.first_end)


@inlined
def _has_nan(state: State) -> bool:
    users = waiting(state)
    found = False
    for i in range(users.count * (users.subbands if users.by_subband else 1)):
        found |= np.isnan(users.priority[i])
    return found


@inlined
def _count(state: State) -> None:
    users = waiting(state)
    grants = state.grants
    accounts = state.accounts
    log = state.log
    for k in range(grants.count):
        user, cell = users.user[grants.column[k]], users.cell[grants.column[k]]
        if grants.queued_at[k] >= accounts.scored_from:
            accounts.slots[user] += grants.share[k]
            accounts.band_hz[user] += grants.band_hz[k]
            accounts.delivered_bits[user] += grants.bits[k]
        if grants.share[k]:  # or else these bits were received earlier, and have waited their turn
            state.cell_time.count_grant(cell, user, state.slot, grants.queued_at[k], grants.share[k], grants.output[k])
        if log.first_user <= user < log.stop_user:
            log.slot[log.count] = state.slot
            log.user[log.count] = user
            log.cell[log.count] = cell
            log.queued_at[log.count] = grants.queued_at[k]
            log.rate_bps[log.count] = grants.rate_bps[k]
            log.bits[log.count] = grants.bits[k]
            log.share[log.count] = grants.share[k]
            log.count += 1
