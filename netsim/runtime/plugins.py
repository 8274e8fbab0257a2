"""Loading users' code by `file.py:name` or `package.module:name`, and naming it by its content."""

import contextlib
import functools
import importlib
import inspect
import io
import sys
import traceback
import types
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle

from netsim.errors import InputError, suggest
from netsim.runtime import versions
from netsim.runtime.sources import PACKAGE, imported_digests, is_library
from netsim.runtime.storage import bytes_digest, digest, file_digest


@dataclass(frozen=True)
class Code:
    """A user's class or function. `digest` changes with its source, the files beside it, and their own imports."""

    value: Any
    digest: str
    arguments: dict[str, Any] = field(default_factory=dict)
    """From the scenario. They count in the digest."""

    def __call__(self, *given: Any) -> Any:
        return self.value(*given, **self.arguments)

    @property
    def name(self) -> str:
        return str(getattr(self.value, "__name__", "function"))


def load(reference: str) -> Code:
    source, _, name = reference.rpartition(":")
    if not source or not name.isidentifier():
        raise InputError(f"{reference!r} should be file.py:name or package.module:name")
    if source.endswith(".py") and not Path(source).is_file():
        raise InputError(f"there is no file {source}")
    try:
        if source.endswith(".py"):
            module, files = _run_file(Path(source))
        else:
            module = importlib.import_module(source)
            files = None
    except Exception as error:
        raise InputError(f"{source} can't be imported: {describe(error)}") from error
    if not hasattr(module, name):
        known = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise InputError(f"{source} has no {name!r}. {suggest(name, known)}")
    value = getattr(module, name)
    if files is None:
        return of(value)
    counted = [*files, *sorted({*files[0].resolve().parent.glob("*.py")} - {*files})]
    return Code(value, digest(name, [file_digest(file) for file in counted], imported_digests(files, (), counted)))


def of(value: Any) -> Code:
    """A class or function that is already imported.

    Its files may have been edited since, so the code that really runs counts as well as the code on disk.
    """
    if not inspect.isclass(value) and not inspect.isfunction(getattr(value, "py_func", value)):
        return Code(value, state_digest(value))  # a partial, a bound method or an object that can be called
    owners = value.__mro__[:-1] if inspect.isclass(value) else [value]
    return Code(value, digest([_fingerprint(owner) for owner in owners]))


def describe(error: BaseException) -> str:
    """An exception in one line, with the innermost place in the user's own code."""
    text = f"{type(error).__name__}: {error}"
    places = [place for place in traceback.extract_tb(error.__traceback__) if not is_library(place.filename)]
    return f"{text} ({Path(places[-1].filename).name}, line {places[-1].lineno})" if places else text


def own_traceback(error: BaseException) -> str:
    """The traceback from where netsim called the user's code. Empty if it never did."""
    frames = error.__traceback__
    while frames and PACKAGE in Path(frames.tb_frame.f_code.co_filename).parents:
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)) if frames else ""


def bytecode(code: types.CodeType) -> list[object]:
    """What a function does, as plain data, without its line numbers."""
    constants = [
        bytecode(each) if inspect.iscode(each) else repr(sorted(map(repr, each)) if type(each) is frozenset else each)
        for each in code.co_consts
    ]
    return [code.co_code.hex(), code.co_names, constants]


def package_digest() -> str:
    """Of netsim as it is installed, with its libraries."""
    return digest(versions.installation())


OWN_PACKAGES = ("netsim.", "netsim_policies.")


def is_built_in(code: Any) -> bool:
    """Whether a class or function ships with netsim, and so depends on nothing but what it is given."""
    return str(code.__module__).startswith(("netsim_policies.", "netsim.tasks."))


def _fingerprint(owner: Any) -> object:
    module = sys.modules.get(owner.__module__)
    package = sys.modules.get(owner.__module__.partition(".")[0])
    if hasattr(package, "__path__") and (root := getattr(package, "__file__", None)):
        if owner.__module__.startswith("netsim") or is_library(root):
            return owner.__qualname__, versions.source_digest(owner.__module__.partition(".")[0])
        files = used = sorted(Path(root).parent.rglob("*.py"))
    elif (file := getattr(module, "__file__", None)) and Path(file).is_file():
        if is_library(file):
            return owner.__qualname__, file_digest(Path(file))
        files, used = sorted(Path(file).parent.glob("*.py")), [Path(file)]
    else:
        files = used = []
    # A notebook has no file to read the imports from, so its functions' globals stand in.
    members = vars(owner).values() if inspect.isclass(owner) else [owner]
    values = [value for each in members if inspect.isfunction(each) for value in outer_values(each).values()]
    homes = [inspect.getmodule(each) for each in values if inspect.ismodule(each) or callable(each)]
    names = {home.__name__.partition(".")[0] for home in homes if home} - {"__main__"}
    return [file_digest(file) for file in files], imported_digests(used, names, files), _live(owner, set())


def _live(value: Any, seen: set[int]) -> object:
    """A user's code as it is in memory now, with the functions and plain constants that it names.

    Other data may be huge, or in a file. It is covered by running the code again, wherever its results are stored.
    """
    value = getattr(value, "py_func", getattr(value, "__func__", getattr(value, "fget", value)))
    if inspect.ismodule(value):
        return value.__name__
    if not (inspect.isfunction(value) or inspect.isclass(value)):
        return repr(value) if isinstance(value, int | float | str) else None
    home = getattr(sys.modules.get(value.__module__), "__file__", None)
    if id(value) in seen or value.__module__ == "builtins" or (home and is_library(home)):
        return value.__qualname__
    seen.add(id(value))
    if inspect.isclass(value):
        skipped = ("_abc_impl", "__slotnames__")
        members = {key: each for key, each in vars(value).items() if inspect.isfunction(each) or key[:2] != "__"}
        return value.__qualname__, [(key, _live(each, seen)) for key, each in members.items() if key not in skipped]
    used = [*outer_values(value).values(), *(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
    return bytecode(value.__code__), [_live(each, seen) for each in used]


def outer_values(function: Any) -> dict[str, Any]:
    """The globals and closure variables that a function, or one nested in it, names."""
    used = {name: function.__globals__[name] for name in names_in(function.__code__) if name in function.__globals__}
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    unassigned = types.CellType()
    return used | {name: cell.cell_contents for name, cell in cells if cell != unassigned}


@functools.lru_cache(maxsize=1024)
def names_in(code: types.CodeType) -> tuple[str, ...]:
    """The globals and attributes that this code, or any nested in it, names."""
    nested = (name for constant in code.co_consts if inspect.iscode(constant) for name in names_in(constant))
    return *code.co_names, *nested


def state_digest(value: Any) -> str:
    """Of what a copy of any object would hold, code included. One that can't be read gets a new digest each time."""
    for kind in (_Canonical, _Cyclic):
        with contextlib.suppress(Exception):
            content = io.BytesIO()
            kind(content).dump(value)
            return bytes_digest(content.getvalue())
    return uuid.uuid4().hex


class _Cyclic(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickle holds a function or class by its name, which an edit leaves as it is. This one holds what it does.

    It is only ever digested, never loaded.
    """

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=4)
        self._met: set[int] = set()
        self._reduced: dict[Any, Any] = {}

    def reducer_override(self, value: Any) -> Any:
        if inspect.ismodule(value):
            return str, ((value.__name__, imported_digests((), [value.__name__.partition(".")[0]], ())),)
        if not (callable(value) and _is_users(value)):
            if not inspect.isfunction(value):
                return super().reducer_override(value)
            # For a library's closure cloudpickle searches all modules, and a cycle meets it thousands of times.
            if value not in self._reduced:
                self._reduced[value] = super().reducer_override(value)
            return self._reduced[value]
        if id(value) in self._met:
            return str, (value.__qualname__,)
        self._met.add(id(value))
        if inspect.isclass(value):
            return str, (of(value).digest,)
        if inspect.isfunction(value):
            held = outer_values(value), value.__defaults__, value.__kwdefaults__, vars(value)
            return str, ((of(value).digest, held),)
        return str, (value.__wrapped__,)


class _Canonical(_Cyclic):
    """It doesn't depend on which of a value's equal parts are one object, and fails on cycles."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.fast = True


def _is_users(code: Any) -> bool:
    """Whether it is a function or class of the user's own, or wraps one as `functools.cache` and numba do."""
    if not (inspect.isclass(code) or inspect.isfunction(code) or "__wrapped__" in getattr(code, "__dict__", ())):
        return False
    name = str(code.__module__)
    if name.partition(".")[0] in ("netsim", "netsim_policies", *sys.builtin_module_names):
        return False
    file = getattr(sys.modules.get(name), "__file__", None)
    return not (file and is_library(file))


def _run_file(path: Path) -> tuple[types.ModuleType, list[Path]]:
    """Run a file as a module that may import its neighbours, and list it and those that it did.

    Neither it nor they stay in `sys.modules`. So the next load sees any edit, two plug-ins can each have their own
    `helpers.py`, and cloudpickle sends them to workers by value.
    """
    folder = path.resolve().parent

    def take_neighbours() -> dict[str, types.ModuleType]:
        tops = {entry.stem for entry in folder.iterdir()} - {"__main__", "netsim", "netsim_policies"}
        found = {
            name: module
            for name, module in list(sys.modules.items())
            if (top := name.partition(".")[0]) in tops
            and (getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")).startswith(
                str(folder / top)
            )
        }
        for name in found:
            del sys.modules[name]
        return found

    module = types.ModuleType(f"netsim_plugin_{path.stem}")
    module.__file__ = str(path)
    hidden = take_neighbours()
    writes_bytecode = sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.modules[module.__name__] = module
    sys.dont_write_bytecode = True  # a .pyc is trusted for an edit of the same size in the same second
    importlib.invalidate_caches()
    try:
        exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    finally:
        sys.dont_write_bytecode = writes_bytecode
        sys.path.remove(str(folder))
        del sys.modules[module.__name__]
        imported = take_neighbours()
        sys.modules.update(hidden)
    files = {Path(file) for each in imported.values() if (file := getattr(each, "__file__", None))}
    return module, [path, *sorted(files)]
