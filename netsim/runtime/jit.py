"""Compiling with numba, with a disk cache that can't go stale."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.extending

from netsim.runtime.storage import cache_folder, digest

_Function = TypeVar("_Function", bound=Callable[..., Any])
_entry_points: dict[Any, Any] = {}


@functools.cache
def _folder() -> str:
    """numba checks only a function's own file, not those of the functions it calls, so all of them name the folder."""
    sources = (path.read_text("utf-8") for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return str(
        cache_folder("compiled") / digest(numba.__version__, [text for text in sources if "netsim.runtime.jit" in text])
    )


def jit(signature: Any = None, *, cache: bool = True, **options: Any) -> Callable[[_Function], _Function]:
    """`numba.njit` with NumPy's division. With a signature it compiles at once, and for nothing else."""

    def decorate(function: _Function) -> _Function:
        dispatcher = numba.njit(error_model="numpy", **options)(function)
        if cache:
            config = numba.config
            previous = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
            # Only in our folder: numba would fall back on others, where code outlives a change to what it calls.
            config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = _folder(), "UserProvidedCacheLocator"
            with contextlib.suppress(RuntimeError):  # raised when it isn't writable: compile in each process
                dispatcher.enable_caching()
            config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = previous
        if signature is not None:
            dispatcher.compile(signature)
            dispatcher.disable_compile()
        return cast(_Function, dispatcher)

    return decorate


def direct(function: _Function, *examples: Any) -> _Function:
    """A compiled function without numba's look at its arguments' types, which can take longer than a slot.

    Nothing checks that later arguments have the examples' types.
    """
    dispatcher: Any = function
    if dispatcher not in _entry_points:
        _entry_points[dispatcher] = dispatcher.compile(tuple(numba.typeof(example) for example in examples))
    return cast(_Function, _entry_points[dispatcher])


def _borrow(_typing: Any, array: Any) -> Any:
    """In compiled code: the same array without its reference count. The caller must keep the original alive.

    Each view of a counted array costs two atomic operations, and a rule gets a dozen views a slot.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array(array), generate


borrow = numba.extending.intrinsic(_borrow)
