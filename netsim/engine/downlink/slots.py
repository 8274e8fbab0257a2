"""The slot loop. A slot is opened, the rule writes its priorities, and it is closed.

The inner functions are compiled without reference counting, which would cost more than their work.
"""

from typing import Any

import numpy as np

from netsim.arrays import FloatArray
from netsim.engine.downlink.queues import drain, enter_frame, gather, refresh, remove_finished
from netsim.engine.downlink.stages import Link, grant, report, send
from netsim.engine.downlink.state import State, waiting
from netsim.runtime.jit import borrow, jit

OK, NOT_A_NUMBER, WRONG_SHAPE = range(3)


@jit(_nrt=False)
def open_slot(state: State, link: Link) -> None:
    """Report the next slot before `state.stop` in which somebody waits, if there is one."""
    state.is_open = state.some_idle = False
    while True:
        if state.slot >= state.first_end:
            remove_finished(state)
        if state.slot >= state.stop or not state.present.count:
            return
        if state.slot >= state.frame_stop:
            enter_frame(state)
        if not state.can_idle:
            break
        wake = refresh(state)
        gather(state)
        if waiting(state).count:
            break
        state.slot, state.some_idle = min(wake, state.stop, state.first_end), False
    state.is_open = True
    report(link, state)


@jit(_nrt=False)
def survey(state: State, link: Link) -> None:
    """Report this slot for all who are present, for a policy that looks ahead. It isn't opened."""
    state.some_idle = False
    if state.slot >= state.first_end:
        remove_finished(state)
    if state.slot >= state.frame_stop:
        enter_frame(state)
    if state.can_idle:
        refresh(state)
    report(link, state)


@jit(_nrt=False)
def step(state: State, link: Link) -> int:
    """Close the open slot, with the priorities that have been written, and open the next."""
    users, not_a_number = waiting(state), False
    priority = users.priority
    for i in range(users.count * (users.subbands if users.by_subband else 1)):
        not_a_number |= np.isnan(priority[i])
    if not_a_number:
        return NOT_A_NUMBER
    grant(link, state)
    send(link, state)
    drain(state)
    state.slot += 1
    open_slot(state, link)
    return OK


@jit()
def run_rule(state: State, link: Link, boxed: Any, attributes: FloatArray) -> int:
    """Step with a compiled rule until no slot is open, or the rule is at fault."""
    rule, attributes, status = boxed[0], borrow(attributes), OK
    while state.is_open and status == OK:
        status = rule(attributes, waiting(state), state.slot * state.slot_s, state.slot_s) or step(state, link)
    return status
