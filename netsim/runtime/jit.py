"""Compiling with numba, with a disk cache that can't go stale."""

import contextlib
import functools
import hashlib
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numba.extending
import numpy as np
from numba.core import caching, cgutils, compiler, serialize
from numba.core.imputils import impl_ret_borrowed
from numba.core.runtime import rtsys
from numba.np.arrayobj import populate_array

from netsim.arrays import frozen, packed
from netsim.runtime.storage import atomic, cache_folder, digest, file_digest

DISABLED: bool = bool(numba.config.DISABLE_JIT)
"""With NUMBA_DISABLE_JIT=1 all code runs as plain Python, for a debugger."""
_entry_points: dict[Any, Any] = {}


@functools.cache
def _folder() -> Path:
    """Machine code holds the functions that it calls, their constants and their types, so all of netsim names it."""
    sources = [path.read_text("utf-8") for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    versions = sys.version, numba.__version__, np.__version__
    return cache_folder("compiled") / digest(versions, sources)


class _Cache(caching.NullCache):  # type: ignore[misc]
    """A file for each function, signature and kind of CPU, which starts with its checksum.

    numba's own cache runs damaged code, and numbers its files, so that two machines on one disk can swap theirs.
    """

    def __init__(self, function: Any) -> None:
        self._function, self._source = function, file_digest(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(OSError):
            stored = self._path(signature, context).read_bytes()
            if stored[:32] == hashlib.sha256(stored[32:]).digest():
                # All of numba's compiler takes 0.3 s to load. Finished code needs only its runtime, unless it hashes.
                context.refresh() if b"_numba_hashsecret" in stored else rtsys.initialize(context)
                return compiler.CompileResult._rebuild(context, *pickle.loads(stored[32:]))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # which are addresses in this process
            code = serialize.dumps(result._reduce())
            # Without a writable cache, each process compiles.
            with contextlib.suppress(OSError), atomic(self._path(signature, result.target_context)) as temporary:
                temporary.write_bytes(hashlib.sha256(code).digest() + code)

    def _path(self, signature: Any, context: Any) -> Path:
        function, cpu = self._function, context.codegen().magic_tuple()
        closure = serialize.dumps([cell.cell_contents for cell in function.__closure__ or ()])
        place = self._source, function.__module__, function.__qualname__, function.__code__.co_firstlineno
        return _folder() / digest(place, closure.hex(), repr(signature), cpu)


def jit[F: Callable[..., Any]](signature: Any = None, *, cache: bool = True, **options: Any) -> Callable[[F], F]:
    """`numba.njit` with NumPy's division. With a signature it compiles at once, and for nothing else."""

    def decorate(function: F) -> F:
        if DISABLED:
            return np.errstate(all="ignore")(function)  # as quiet as machine code, where hashes wrap
        function.__annotations__ = {}  # numba would evaluate them, and some name what only mypy imports
        dispatcher = numba.njit(error_model="numpy", **options)(function)
        if cache:
            _folder()  # now, while the files are as they were imported
            dispatcher._cache = _Cache(function)
        if signature is not None:
            dispatcher.compile(signature)
            dispatcher.disable_compile()
        return cast(F, dispatcher)

    return decorate


def direct[F: Callable[..., Any]](function: F, *examples: Any) -> F:
    """A compiled function without numba's look at its arguments' types, which can take longer than a slot.

    It is compiled once for the examples' classes. Nothing checks an array's dtype, or the arguments of the call.
    """
    if DISABLED:
        return function
    dispatcher: Any = function
    if (key := (dispatcher, *map(type, examples))) not in _entry_points:
        _entry_points[key] = dispatcher.compile(tuple(numba.typeof(example) for example in examples))
    return cast(F, _entry_points[key])


def _borrow(_typing: Any, array: Any) -> Any:
    """In compiled code: the same array without its reference count. The caller must keep the original alive.

    Each view of a counted array costs two atomic operations, and a rule gets a dozen views a slot.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array(array), generate


borrow = np.asarray if DISABLED else numba.extending.intrinsic(_borrow)


def _retype(_typing: Any, array: Any) -> Any:
    """`frozen`, for compiled code."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return impl_ret_borrowed(context, builder, signature.return_type, arguments[0])

    return array.copy(readonly=True)(array), generate


_retyped = numba.extending.intrinsic(_retype)
numba.extending.overload(frozen, inline="always")(lambda view: lambda view: _retyped(view))


def _fold(_typing: Any, array: Any, rows: Any, columns: Any) -> Any:
    """`packed`, for compiled code, uncounted as by `borrow`. numba's `reshape` is a call, even where it isn't used."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flat, shape = context.make_array(array)(context, builder, arguments[0]), arguments[1:]
        view = context.make_array(signature.return_type)(context, builder)
        size = cgutils.intp_t(array.dtype.bitwidth // 8)
        return populate_array(view, flat.data, shape, [builder.mul(shape[1], size), size], size, None)._getvalue()

    return array.copy(ndim=2)(array, numba.intp, numba.intp), generate


_folded = numba.extending.intrinsic(_fold)
numba.extending.overload(packed, inline="always")(
    lambda array, rows, columns: lambda array, rows, columns: _folded(array, rows, columns)
)
