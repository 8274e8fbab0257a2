"""Showing the open slot to Python code, and closing it with the answer.

This runs in every slot and costs as much as a short rule, so each NumPy call counts.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from netsim.arrays import frozen, packed
from netsim.engine.decisions import dimensions, numbers
from netsim.engine.downlink import slots
from netsim.engine.downlink.state import State
from netsim.engine.downlink.users import Users, memory_of
from netsim.errors import PolicyError
from netsim.policy.views import Slot

_MEANING = "a number for each waiting user, or for each subband and user"
_ARRAY, _FLOAT = np.ndarray, np.dtype(float)
_CHANGING = Users.span("rate_bps", "served_bps", "remaining_bits", "delivered_bits")
_STEADY_FLOATS = Users.span(
    "queued_bits", "buffer_s", "mean_rate_bps", "file_bits", "arrival_s", "deadline_s", "sinr_db"
)
_STEADY_INTEGERS = Users.span("user", "cell", "kind", "user_class")
_new = tuple.__new__  # a third of the time of Slot(...)


class PlainRule:
    def __init__(self, state: State, can_idle: bool, resume: Callable[[], None]) -> None:
        self._state = state
        self._resume = resume
        self._slot_s = state.slot_s
        self._can_idle = can_idle
        self._changes = -1
        self._by_subband = False

    def view(self) -> tuple[Slot]:
        """In copies, so that a rule can keep one slot's arrays for the next."""
        state = self._state
        users = state.gathered if self._can_idle and state.some_idle else state.present
        if users.changes != self._changes:
            self._copy_steady(users)
        user, cell, kind, its_class, queued, buffer, mean, size, arrival, deadline, sinr, memory, rates, out = (
            self._steady
        )
        now = self._changing.copy()
        now.setflags(False)  # type: ignore[call-arg]
        left = now[2]
        slot_s = self._slot_s
        shown = (
            user, cell, now[0], mean, now[1], size, left, arrival, deadline, memory, state.slot * slot_s, slot_s,
            now[3], queued if self._can_idle else left,  # a file's queue is its head. Other traffic is never steady
            buffer, kind, now[:1] if rates is None else frozen(rates.copy()), out, its_class, sinr,
        )  # fmt: skip
        return (_new(Slot, shown),)

    def _copy_steady(self, users: Users) -> None:
        count, bands = users.count, users.subbands
        self._changes = users.changes
        self._changing = users.floats[_CHANGING, :count]
        self._priority = users.priority[:count]
        self._out = packed(users.priority, bands, count)
        self._usual_shape = None if self._by_subband else (count,)
        self._steady: tuple[Any, ...] = (
            *frozen(users.integers[_STEADY_INTEGERS, :count].copy()),
            *frozen(users.floats[_STEADY_FLOATS, :count].copy()),
            memory_of(users),
            packed(users.subband_rate_bps, bands, count) if bands > 1 else None,
            self._out,
        )

    def decide(self, priority: Any) -> None:
        """Close the open slot with this answer, and open the next."""
        if type(priority) is _ARRAY and priority.dtype is _FLOAT and priority.shape == self._usual_shape:
            self._priority[...] = priority
        else:
            self._take(priority)
        self._resume()

    def _take(self, priority: Any) -> None:
        by_subband = dimensions(priority) == 2
        if by_subband != self._by_subband:
            self._by_subband = self._state.present.by_subband = by_subband
            self._usual_shape = None
            if self._can_idle:
                self._state.gathered.by_subband = by_subband
        out = self._out if by_subband else self._priority
        out[...] = numbers(priority, out.shape, "priority", _MEANING)


def fault(status: int, state: State) -> PolicyError:
    what = "NaN" if status == slots.NOT_A_NUMBER else "an array of the wrong shape"
    return PolicyError(f"priority returned {what} at {state.slot * state.slot_s:g} s, and should return {_MEANING}")
