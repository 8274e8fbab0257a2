"""Keeping compiled functions on disk, under the name of all that went into them.

numba's own cache overlooks the functions that one calls, runs damaged code, and lets two machines on one disk swap
their files.
"""

import contextlib
import functools
import hashlib
import inspect
import numbers
import os
import pickle
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize, sigutils
from numba.core.runtime import rtsys

from netsim.runtime import plugins, progress
from netsim.runtime.storage import atomic, cache_folder, digest, file_digest
from netsim.version import VERSION

_UNUSED_S = 30 * 24 * 3600  # after which a file is deleted
_PATIENCE_S = 120  # with another process that is compiling the same function
_CHECKS_INDICES = numba.config.BOUNDSCHECK
# How Python becomes machine code. They are read now, while they are as they were imported.
_TRANSLATOR = [file_digest(Path(__file__).with_name(name)) for name in ("jit.py", "struct.py", "machine_code.py")]


@functools.cache
def _folder() -> Path:
    return cache_folder("compiled") / digest(VERSION, sys.version, numba.__version__, np.__version__, _TRANSLATOR)


def ingredients(value: Any, unnamed: list[Any], names: tuple[str, ...] = ()) -> object:
    """All that numba takes from a function, a constant or a type, as plain data. `names` are those used of a module.

    What can't be named by its content joins `unnamed`, and code that holds it can't be kept on disk.
    """
    if value is None or isinstance(value, numbers.Number | str | np.generic):
        return repr(value)
    if type(value) is tuple:
        return [ingredients(each, unnamed, names) for each in value]
    if inspect.ismodule(value):
        if value.__name__ in ("numpy", "numba", "math"):  # whose versions name the folder
            return value.__name__
        used = {name: getattr(value, name) for name in names if hasattr(value, name)}
        return {name: ingredients(each, unnamed, tuple(n for n in names if n != name)) for name, each in used.items()}
    if isinstance(value, numba.types.Type) or str(getattr(value, "__module__", "")).startswith(plugins.OWN_PACKAGES):
        return _own_ingredients(value)
    unnamed.append(value)
    return plugins.state_digest(value) if isinstance(value, np.ndarray | tuple) else id(value)


def function_ingredients(function: Any, unnamed: list[Any]) -> object:
    """Its bytecode and what it names, since numba freezes globals into the code."""
    outer = (*plugins.outer_values(function).values(), function.__defaults__)
    return [plugins.bytecode(function.__code__), ingredients(outer, unnamed, plugins.names_in(function.__code__))]


@functools.cache
def _own_ingredients(value: Any) -> str:
    """netsim's code doesn't change while it runs."""
    if isinstance(value, numba.types.Type):  # a Struct has `parts`: its methods, and its fields' types
        return digest(repr(value), repr(getattr(value, "fields", ())), ingredients(getattr(value, "parts", ()), []))
    if not hasattr(value, "py_func"):  # a named tuple, or one of the translator's own functions
        return digest(value.__name__, getattr(value, "_fields", ()))
    options = {name: sorted(each) if type(each) is set else each for name, each in value.targetoptions.items()}
    return digest(value.__qualname__, options, function_ingredients(value.py_func, []))


class Cache(caching.NullCache):  # type: ignore[misc]
    """A file for each signature of a function and each kind of CPU, which starts with its checksum."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self.is_on = True

    def path(self, signature: Any) -> Path:
        kinds = tuple(sigutils.normalize_signature(signature)[0])
        cpu = self._function.targetctx.codegen().magic_tuple()
        return _folder() / digest(_own_ingredients(self._function), ingredients(kinds, []), cpu, _CHECKS_INDICES)

    @contextlib.contextmanager
    def claim(self, signature: Any) -> Iterator[None]:
        """Wait while another process compiles this, and keep others waiting meanwhile."""
        with contextlib.ExitStack() as held:
            if self.is_on and not (path := self.path(signature)).exists():
                import filelock

                with contextlib.suppress(OSError):  # without a writable cache, each process compiles
                    _prune()
                    path.parent.mkdir(parents=True, exist_ok=True)
                    progress.say_compiling()
                    held.enter_context(filelock.FileLock(path.with_suffix(".lock"), timeout=_PATIENCE_S))
            yield

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(OSError):
            stored = self.path(signature).read_bytes() if self.is_on else b""
            if stored[:32] == hashlib.sha256(stored[32:]).digest():
                with contextlib.suppress(OSError):
                    os.utime(self.path(signature))  # so that it isn't pruned
                # All of numba's compiler takes 0.3 s to load. Finished code needs only its runtime, unless it hashes.
                context.refresh() if b"_numba_hashsecret" in stored else rtsys.initialize(context)
                return compiler.CompileResult._rebuild(context, *pickle.loads(stored[32:]))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if self.is_on and not result.library.has_dynamic_globals:  # which are addresses in this process
            code = serialize.dumps(result._reduce())
            with contextlib.suppress(OSError), atomic(self.path(signature)) as temporary:
                temporary.write_bytes(hashlib.sha256(code).digest() + code)


@functools.cache
def _prune() -> None:
    """Of other versions, only the one used last stays, so that two installations don't delete each other's code."""
    versions = (each for each in _folder().parent.glob("[0-9a-f]" * 32) if not each.is_symlink())
    used = {file: file.stat().st_mtime for folder in versions for file in folder.iterdir()}
    others = dict.fromkeys(file.parent for file in sorted(used, key=used.__getitem__, reverse=True))
    others.pop(_folder(), None)
    for file in used:
        if used[file] < time.time() - _UNUSED_S:
            file.unlink(missing_ok=True)
    for rank, folder in enumerate(others):
        if rank or not any(folder.iterdir()):
            shutil.rmtree(folder, ignore_errors=True)


@functools.cache
def compile_ahead(function: Any, structs: tuple[Any, ...]) -> None:
    """Have another process compile a function of these Struct classes, while this one compiles what comes first."""
    if numba.config.DISABLE_JIT or (os.process_cpu_count() or 1) < 2:
        return
    if not function._cache.path(tuple(each._numba_type_ for each in structs)).exists():
        names = [f"{each.__module__}:{each.__qualname__}" for each in (function, *structs)]
        code = (
            f"import pkgutil, sys; sys.path[:] = {list(map(str, sys.path))!r}\n"
            f"function, *structs = map(pkgutil.resolve_name, {names!r})\n"
            "function.compile(tuple(each._numba_type_ for each in structs))"
        )
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)  # a fault will show in this process
        threading.Thread(target=subprocess.run, args=([sys.executable, "-c", code],), kwargs=quiet, daemon=True).start()
