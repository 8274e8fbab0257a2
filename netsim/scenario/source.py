"""Reading YAML into plain data, and remembering where each key stood."""

import io
import os
import warnings
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import TaggedScalar
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.scalarbool import ScalarBoolean

from netsim.errors import InputError, suggest

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000


@dataclass
class Source:
    """Scenario data, and for each dotted key the place that set it, such as "mine.yaml, line 7"."""

    data: dict[str, Any] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)

    def fault(self, key: str, text: str) -> InputError:
        """An error at the place of this key, or of the nearest key around it."""
        near = key
        while near and near not in self.places:
            near = near.rpartition(".")[0]
        return InputError(": ".join(part for part in (self.places.get(near), key, text) if part))


def bundled() -> dict[str, Path]:
    spec = find_spec("netsim_scenarios")
    assert spec and spec.origin
    return {path.stem: path for path in sorted(Path(spec.origin).parent.glob("*.yaml"))}


def locate(name: str, folder: Path) -> Path:
    """The file that a bundled name, or a path relative to `folder`, stands for."""
    path = folder / Path(name).expanduser()
    if name in bundled():
        return bundled()[name]
    if path.is_file():
        return path
    if path.suffix or len(Path(name).parts) > 1:
        raise InputError(f"there is no scenario file {path}")
    raise InputError(f"no scenario is called {name!r}. {suggest(name, [*bundled(), *map(str, folder.glob('*.y*ml'))])}")


def read(path: Path) -> Source:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than a scenario's limit of {MAX_BYTES:,} bytes")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}") from None
    source = Source(places={"": str(path)})
    source.data = plain(_parse(content, str(path)), str(path), source.places)
    if not isinstance(source.data, dict):
        raise InputError(f"{path} should hold keys and values, such as `extends: pra`")
    return source


def parse_value(text: str, place: str) -> Any:
    """A value typed on the command line."""
    return plain(_parse(text, place), place, {})


def dump(data: Any, *, inline: bool = False) -> str:
    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.default_flow_style = inline or None
    writer.width = 10**6 if inline else 120
    writer.representer.sort_base_mapping_type_on_output = False
    writer.representer.ignore_aliases = lambda _: True
    writer.dump([data] if inline else data, text)
    return text.getvalue().strip()[1:-1] if inline else text.getvalue()


def plain(document: Any, place: str, places: dict[str, str]) -> Any:
    """A copy made of built-in types, within the limits on nesting and on what aliases expand to."""
    count = 0

    def copy(node: Any, key: str, depth: int) -> Any:
        nonlocal count
        count += 1
        if depth > MAX_DEPTH:
            raise InputError(f"{place}: values are nested deeper than the limit of {MAX_DEPTH}")
        if count > MAX_VALUES:
            raise InputError(f"{place}: with its aliases expanded, it passes the limit of {MAX_VALUES:,} values")
        if type(node).__module__ == "numpy":
            node = node.tolist()
        if not isinstance(node, dict | list | tuple | range):
            return _scalar(node, places.get(key, place))
        lines = getattr(getattr(node, "lc", None), "data", None) or {}
        copied = {}
        for name, value in node.items() if isinstance(node, dict) else enumerate(node):
            inner = f"{key}.{name}" if key else str(name)
            places[inner] = f"{place}, line {lines[name][0] + 1}" if name in lines else places.get(key, place)
            copied[str(name)] = copy(value, inner, depth + 1)
        return copied if isinstance(node, dict) else list(copied.values())

    return copy(document, "", 0)


def _scalar(node: Any, place: str) -> Any:
    if isinstance(node, TaggedScalar):
        raise InputError(f"{place}: YAML tags such as {node.tag} are not supported")
    if isinstance(node, bool | ScalarBoolean):
        return bool(node)
    if isinstance(node, os.PathLike):
        return os.fspath(node)
    return next((kind(node) for kind in (int, float, str) if isinstance(node, kind)), node)


def _parse(content: bytes | str, place: str) -> Any:
    reader = YAML()
    reader.max_depth = MAX_DEPTH
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return reader.load(content)
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark and isinstance(content, bytes) else ""
        problem = str(error.problem).partition(" with value")[0]
        if "'\\t'" in problem:
            problem = "YAML is indented with spaces, not tabs"
        elif "depth" in problem:
            problem = f"values are nested deeper than the limit of {MAX_DEPTH}"
        raise InputError(f"{place}{line}: {problem}") from None
    except (YAMLError, ValueError, TypeError) as error:
        raise InputError(f"{place} is not YAML in UTF-8: {str(error).splitlines()[0]}") from None
