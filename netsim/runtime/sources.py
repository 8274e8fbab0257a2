"""Telling users' own source from libraries, and following its imports, so that an edit anywhere in it is noticed."""

import ast
import functools
import sys
from collections.abc import Collection, Iterable
from importlib.util import find_spec
from pathlib import Path

from netsim.runtime.storage import file_digest

PACKAGE = Path(__file__).parents[1]
_STANDARD_LIBRARY = Path(ast.__file__).parent
_first_seen: dict[Path, tuple[object, str]] = {}
"""For each file: its module's spec, which a reload replaces, and its digest then."""


@functools.cache
def is_library(filename: str) -> bool:
    path = Path(filename)
    installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    if installed or filename.startswith("<frozen") or not {PACKAGE, _STANDARD_LIBRARY}.isdisjoint(path.parents):
        return True
    return any(each.name in _installed_in(each.parent) for each in (path, *path.parents))


@functools.cache
def _installed_in(folder: Path) -> frozenset[str]:
    """What an installer has put there, as `pip install --target` does. Parsing it as a user's would take minutes."""
    lines = (line for record in folder.glob("*.dist-info/RECORD") for line in record.read_text("utf-8").splitlines())
    return frozenset(line.partition(",")[0].partition("/")[0] for line in lines)


def imported_digests(files: Iterable[Path], names: Iterable[str], counted: Collection[Path]) -> list[tuple[str, str]]:
    """Of the user's own modules among these names, and those that the files import, directly or not.

    Each file but the `counted` has two: a process keeps running what it imported, whatever is on disk now.
    """
    wanted = {*names, *(name for file in files for name in _imports(file))}
    found = dict[str, list[Path]]()
    while left := wanted - found.keys():
        found |= {name: _own_files(name) for name in left}
        wanted |= {inner for name in left for file in found[name] for inner in _imports(file)}
    modules = [module for name, module in list(sys.modules.items()) if found.get(name.partition(".")[0])]
    specs = {Path(file).resolve(): each.__spec__ for each in modules if (file := getattr(each, "__file__", None))}
    own = {file.resolve() for each in found.values() for file in each} - {file.resolve() for file in counted}
    return sorted(_digests(file, specs.get(file)) for file in own)


def _digests(file: Path, spec: object) -> tuple[str, str]:
    now = file_digest(file)
    earlier, first = _first_seen.get(file, (None, now))
    _first_seen[file] = spec, first if earlier is None or earlier is spec else now
    return _first_seen[file][1], now


def _own_files(name: str) -> list[Path]:
    """Of a top-level module or package, which is not run to find them."""
    try:
        spec = find_spec(name)
    except ImportError, ValueError:
        return []
    if spec and spec.submodule_search_locations:
        folders = [each for each in spec.submodule_search_locations if not is_library(str(Path(each, "__init__.py")))]
        return [file for folder in folders for file in Path(folder).rglob("*.py") if file.is_file()]
    return [Path(spec.origin)] if spec and spec.has_location and spec.origin and not is_library(spec.origin) else []


def _imports(file: Path) -> frozenset[str]:
    return _names_in(file.read_bytes()) if file.suffix == ".py" else frozenset()


@functools.lru_cache(maxsize=1024)
def _names_in(source: bytes) -> frozenset[str]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError, ValueError:  # a file of the package that nothing can have imported
        return frozenset()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level]
    return frozenset(name.partition(".")[0] for name in names)
