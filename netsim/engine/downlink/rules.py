"""Compiling a scheduler's `priority` into a function that the slot loop can call."""

import functools
import numbers
import re
import types
from typing import Any

import numba
import numpy as np

from netsim.arrays import FloatArray, frozen, packed
from netsim.engine.downlink.slots import OK, WRONG_SHAPE
from netsim.engine.downlink.state import State, waiting
from netsim.engine.downlink.users import Users
from netsim.errors import PolicyError
from netsim.policy.base import Scheduler
from netsim.policy.views import Slot
from netsim.runtime.jit import DISABLED, CompileError, address_of, jit
from netsim.runtime.machine_code import function_ingredients
from netsim.runtime.plugins import is_built_in
from netsim.runtime.storage import digest
from netsim.runtime.struct import Struct

_priority: Any = None
_rules: dict[str, Any] = {}


def is_compiled(scheduler: Scheduler) -> bool:
    return hasattr(scheduler.priority, "netsim_compiled") and not DISABLED


class CompiledRule:
    """It has the slot loop call the scheduler's rule, which sees the scheduler's numbers as the floats of a Struct."""

    def __init__(self, scheduler: Scheduler, state: State) -> None:
        function: Any = type(scheduler).priority
        self.scheduler = scheduler
        held = (name for name in function.__code__.co_names if hasattr(scheduler, name) and name != "rng")
        self.names = tuple(name for name in held if isinstance(getattr(scheduler, name), numbers.Real | np.bool_))
        state.rule_address = (_compile_once if is_built_in(function) else _compile)(function, self.names)
        state.rule_self = self.numbers = _struct_of(self.names)()
        self.load()

    def load(self) -> None:
        for word, name in enumerate(self.names):
            self.numbers._floats[word] = float(getattr(self.scheduler, name))

    def store(self) -> None:
        """Let plain Python methods see what the rule wrote to `self`."""
        for name, value in zip(self.names, self.numbers._floats, strict=True):
            if value != getattr(self.scheduler, name):
                setattr(self.scheduler, name, value)


@functools.cache
def _struct_of(names: tuple[str, ...]) -> type[Struct]:
    return type(f"self({', '.join(names)})", (Struct,), {"__annotations__": dict.fromkeys(names, float)})


@jit(forceinline=True)
def _first(array: Any, count: int) -> Any:
    """Unlike a slice's, its length is known to be `count`, so a rule's loops need no checks on their indices."""
    return frozen(packed(array, 1, count)[0])


@jit(forceinline=True)
def slot_view(state: State) -> Slot:
    """It shows the engine's own arrays, which go on changing."""
    users = waiting(state)
    n = users.count
    return Slot(
        _first(users.user, n),
        _first(users.cell, n),
        _first(users.rate_bps, n),
        _first(users.mean_rate_bps, n),
        _first(users.served_bps, n),
        _first(users.file_bits, n),
        _first(users.remaining_bits, n),
        _first(users.arrival_s, n),
        _first(users.deadline_s, n),
        packed(users.memory, users.memory_rows, n),
        state.slot * state.slot_s,
        state.slot_s,
        _first(users.delivered_bits, n),
        _first(users.queued_bits, n),
        _first(users.buffer_s, n),
        _first(users.kind, n),
        frozen(packed(users.subband_rate_bps, users.subbands, n)),
        packed(users.priority, users.subbands, n),
        _first(users.user_class, n),
        _first(users.sinr_db, n),
    )


def _template(numbers: Struct, state: State) -> int:
    """Copied for each rule, with its own `_priority`."""
    priority = _priority(numbers, slot_view(state))
    return _keep(np.asarray(priority), waiting(state)) if _length(priority) else WRONG_SHAPE


@jit(forceinline=True)
def _length(answer: Any) -> int:
    """numba types this first, so that it refuses a plain number in plain words."""
    return len(answer)


@jit(forceinline=True)
def _keep(priority: FloatArray, users: Users) -> int:
    """numba compiles only the branch for the answer's dimensions."""
    out = packed(users.priority, users.subbands, users.count)
    count = users.count
    if priority.ndim == 1:
        users.by_subband = False
        if len(priority) != count:
            return WRONG_SHAPE
        for i in range(count):
            out[0, i] = priority[i]
    else:
        users.by_subband = True
        if len(priority) != users.subbands or priority.shape[-1] != count:
            return WRONG_SHAPE
        if priority.ctypes.data != out.ctypes.data or not priority.flags.c_contiguous:  # else it is `slot.out`
            for b in range(len(priority)):
                for i in range(count):
                    out[b, i] = priority[b, i]
    return OK


def _compile(function: Any, names: tuple[str, ...]) -> int:
    unnamed: list[Any] = []
    key = digest(function_ingredients(function, unnamed), names)
    if key not in _rules:
        # numba names machine code after the function, and imports its module to load it, which a plug-in may not allow.
        scope = function.__globals__ | {"__name__": __name__}
        moved = types.FunctionType(function.__code__, scope, None, function.__defaults__, function.__closure__)
        moved.__qualname__ = f"priority_{key}"
        rule: Any = types.FunctionType(_template.__code__, globals() | {"_priority": jit(moved, **_AS_A_RULE)})
        rule.__qualname__ = f"rule_{key}"
        rule = jit(rule)
        rule._cache.is_on = not unnamed
        try:
            address = address_of(rule, _struct_of(names)._numba_type_, State._numba_type_)
        except (CompileError, numba.core.errors.NumbaError) as error:
            text = re.sub(r"\x1b\[[0-9;]*m", "", str(error)).strip()
            if other := re.search(r"(?:Unknown attribute|Cannot resolve setattr: .*?\.) ?'?(\w+)'?.*\bself\(", text):
                raise PolicyError(f"in a compiled rule, self holds only numbers, and {other[1]!r} isn't one") from None
            raise PolicyError(_CANT_COMPILE + text) from None
        _rules[key] = address, rule, unnamed  # which keeps its code, and the objects whose ids are in the key
    return int(_rules[key][0])


_compile_once = functools.cache(_compile)
"""For a rule whose globals can't have changed."""
_AS_A_RULE = {"boundscheck": True, "forceinline": True}
_CANT_COMPILE = (
    "numba can't compile priority, which must return an array with a number for each waiting user, and finds all of "
    "the slot read-only but slot.memory and slot.out. Without @netsim.compiled it runs as plain Python. "
    "numba says:\n"
)
