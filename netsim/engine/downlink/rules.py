"""Compiling a scheduler's `priority` into a function that the slot loop can call."""

import functools
import inspect
import numbers
import re
import types
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from netsim.arrays import FloatArray, frozen, packed
from netsim.engine.downlink.slots import OK, WRONG_SHAPE
from netsim.engine.downlink.state import Users
from netsim.errors import PolicyError
from netsim.policy.base import Scheduler
from netsim.policy.views import Slot
from netsim.runtime import plugins
from netsim.runtime.jit import DISABLED, jit
from netsim.runtime.storage import digest

_SIGNATURE = numba.int64(numba.float64[::1], Users._numba_type_, numba.float64, numba.float64)
_RULE = numba.types.FunctionType(_SIGNATURE)
_priority: Any = None
_RECORD: Any = None
_rules: dict[str, Any] = {}


def is_compiled(scheduler: Scheduler) -> bool:
    return hasattr(scheduler.priority, "netsim_compiled") and not DISABLED


class CompiledRule:
    """The scheduler's rule, and its numeric attributes as the record of floats that the rule sees as `self`."""

    def __init__(self, scheduler: Scheduler) -> None:
        function: Any = type(scheduler).priority
        self.scheduler = scheduler
        held = (name for name in function.__code__.co_names if hasattr(scheduler, name) and name != "rng")
        self.names = tuple(name for name in held if isinstance(getattr(scheduler, name), numbers.Real | np.bool_))
        self.boxed = _compile(function, self.names)
        self.attributes = np.zeros(len(self.names) + 1)
        self.load()

    def load(self) -> None:
        self.attributes[:-1] = [getattr(self.scheduler, name) for name in self.names]

    def store(self) -> None:
        """Let plain Python methods see what the rule wrote to `self`."""
        for name, value in zip(self.names, self.attributes.tolist(), strict=False):
            if value != getattr(self.scheduler, name):
                setattr(self.scheduler, name, value)


@jit(cache=False, inline="always")
def _first(array: Any, count: int) -> Any:
    """Unlike a slice's, its length is known to be `count`, so a rule's loops need no checks on their indices."""
    return frozen(packed(array, 1, count)[0])


@jit(cache=False, inline="always")
def slot_view(users: Users, now_s: float, slot_s: float) -> Slot:
    """It shows the engine's own arrays, which go on changing."""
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
        now_s,
        slot_s,
        _first(users.delivered_bits, n),
        _first(users.queued_bits, n),
        _first(users.buffer_s, n),
        _first(users.kind, n),
        frozen(packed(users.subband_rate_bps, users.subbands, n)),
        packed(users.priority, users.subbands, n),
    )


def _template(attributes: FloatArray, users: Users, now_s: float, slot_s: float) -> int:
    """Copied for each rule, with its own `_priority` and `_RECORD`."""
    priority = _priority(attributes.view(_RECORD)[0], slot_view(users, now_s, slot_s))
    return _keep(np.asarray(priority), users) if len(priority) else WRONG_SHAPE


@jit(cache=False, forceinline=True)
def _keep(priority: FloatArray, users: Users) -> int:
    """numba compiles only the branch for the answer's dimensions."""
    out, count = users.priority, users.count
    if priority.ndim == 1:
        users.by_subband = False
        if len(priority) != count:
            return WRONG_SHAPE
        for i in range(count):
            out[i] = priority[i]
    else:
        users.by_subband = True
        if len(priority) != users.subbands or priority.shape[-1] != count:
            return WRONG_SHAPE
        if priority.ctypes.data != out.ctypes.data or not priority.flags.c_contiguous:  # else it is `slot.out`
            for b in range(len(priority)):
                row = out[b * count : (b + 1) * count]
                for i in range(count):
                    row[i] = priority[b, i]
    return OK


@functools.cache
def _boxer() -> Callable[[Any], Any]:
    """Passing a function into compiled code costs 0.1 ms a call, unless it is in a typed list already."""
    return jit(numba.types.ListType(_RULE)(_RULE))(_box)


def _box(rule: Any) -> Any:
    boxed = numba.typed.List.empty_list(_RULE)
    boxed.append(rule)
    return boxed


def _compile(function: Any, names: tuple[str, ...]) -> Any:
    # numba freezes globals into the code. Only a rule whose globals are all named by content can be kept on disk.
    alive: list[Any] = []
    outer = (*plugins.outer_values(function).values(), function.__defaults__)
    constants = [_frozen(value, plugins.names_in(function.__code__), alive) for value in outer]
    key, keep = _code_key(function.__code__, repr((names, constants))), not alive
    if key not in _rules:
        # numba names machine code after the function, and imports its module to load it, which a plug-in may not allow.
        scope = function.__globals__ | {"__name__": __name__}
        moved = types.FunctionType(function.__code__, scope, None, function.__defaults__, function.__closure__)
        moved.__qualname__ = f"priority_{key[:32]}"
        own = {
            "_priority": jit(cache=False, boundscheck=True, forceinline=True)(moved),
            "_RECORD": np.dtype([(name, float) for name in (*names, " ")]),
        }
        wrapper = types.FunctionType(_template.__code__, globals() | own)
        wrapper.__qualname__ = f"rule_{key[:32]}"  # names the cache file
        try:
            rule = jit(_SIGNATURE, cache=keep)(wrapper)
        except KeyError as error:
            raise PolicyError(f"in a compiled rule, self holds only numbers, and {error} isn't one") from None
        except numba.core.errors.NumbaError as error:
            raise PolicyError(_CANT_COMPILE + re.sub(r"\x1b\[[0-9;]*m", "", str(error)).strip()) from None
        _rules[key] = _boxer()(rule), rule, function, alive  # for its code, and for the ids in the key
    return _rules[key][0]


@functools.lru_cache(maxsize=256)
def _code_key(code: types.CodeType, context: str) -> str:
    return digest(plugins.bytecode(code), context, np.__version__)


def _frozen(value: Any, names: tuple[str, ...], alive: list[Any]) -> object:
    """What numba takes from a global, given the names that the rule uses. What has no lasting name joins `alive`."""
    if value is None or isinstance(value, numbers.Number | str | np.generic):
        return repr(value)
    if type(value) is tuple:
        return [_frozen(each, names, alive) for each in value]
    if inspect.ismodule(value):
        if value.__name__ in ("numpy", "math"):
            return value.__name__
        used = (name for name in names if hasattr(value, name))
        return {name: _frozen(getattr(value, name), tuple(n for n in names if n != name), alive) for name in used}
    if (helper := getattr(value, "py_func", None)) and plugins.is_built_in(helper):  # any process can import it
        inner = plugins.outer_values(helper).values()
        return plugins.bytecode(helper.__code__), [
            _frozen(each, plugins.names_in(helper.__code__), alive) for each in inner
        ]
    alive.append(value)
    return plugins.state_digest(value) if isinstance(value, np.ndarray | tuple) else id(value)


_CANT_COMPILE = (
    "numba can't compile priority, which must return an array with a number for each waiting user, and finds all of "
    "the slot read-only but slot.memory and slot.out. Without @netsim.compiled it runs as plain Python. "
    "numba says:\n"
)
