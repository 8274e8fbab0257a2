"""What installed packages register under the entry-point groups `netsim.policies` and `netsim.controllers`."""

import ast
import functools
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from netsim.errors import InputError, suggest

_GROUPS = {"policy": "netsim.policies", "controller": "netsim.controllers"}
NEEDS_A_POLICY = "{0} is a controller, which needs a scheduler or planner beside it: {{use: NAME, controller: {0}}}"


@functools.cache
def registered(noun: str = "policy") -> dict[str, list[str]]:
    """Each name's `module:Class`: more than one if packages clash."""
    found: dict[str, list[str]] = {}
    for entry in entry_points(group=_GROUPS[noun]):
        if entry.value not in found.setdefault(entry.name, []):
            found[entry.name].append(entry.value)
    return found


def reference(name: str, noun: str = "policy") -> str:
    """The `module:Class` or `file.py:Class` that a scenario's `use` stands for."""
    if ":" in name:
        return name
    if name.endswith(".py"):
        raise InputError(f"name the class too: {name}:ClassName")
    if name not in registered(noun):
        if name in registered("controller"):
            raise InputError(NEEDS_A_POLICY.format(name))
        raise InputError(f"no {noun} is called {name!r}. {suggest(name, registered(noun))}")
    if len(targets := registered(noun)[name]) > 1:
        raise InputError(f"two packages register {name!r}. Use one of {' or '.join(targets)} in its place.")
    return targets[0]


def name_of(kind: type) -> str | None:
    """The name that a class is registered under."""
    target = f"{kind.__module__}:{kind.__qualname__}"
    return next((name for noun in _GROUPS for name, each in registered(noun).items() if each == [target]), None)


def summary(target: str) -> str:
    """The first line of a policy's docstring, read from its source: importing it might load torch."""
    module, _, name = target.partition(":")
    try:
        spec = find_spec(module)
        nodes = ast.parse(Path(spec.origin).read_bytes()).body if spec and spec.origin else []
    except (ImportError, OSError, SyntaxError, ValueError) as error:
        return f"can't be read: {error}"
    texts = (ast.get_docstring(node) for node in nodes if isinstance(node, ast.ClassDef) and node.name == name)
    return (next(texts, None) or target).partition("\n")[0]
