"""Writes api.md from the docstrings: `python docs/api_page.py`."""

import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import griffe

PAGE = Path(__file__).with_name("api.md")
_MODULES = ("netsim", "netsim.envs", "netsim.tasks")
_TOPICS = {
    "Running and training": ("study", "tools", "report", "errors"),
    "Policies and what they see": ("policy", "scenario"),
    "Forecasters": ("world",),
    "Learned policies": ("learning",),
}
"""For the names in `netsim` itself, by the package that defines them. Any other package's go under the first."""
_OTHERS = {"netsim.envs": "Environments", "netsim.tasks": "Learning tasks"}
_RETURNED = "What the functions return"
_LINE_LETTERS = 100
_HEAD = """# Python API

Every public name, with its arguments and fields. In Python, `help(netsim.run)` shows the same text. A shape such as
\\[user, frame] names an array's axes.

<!-- Made from the docstrings by `python docs/api_page.py`. Edit those, not this page. -->"""


def api_page() -> str:
    topics = {title: names for title, names in _topics().items() if names}
    index = [f"- **{title}:** {', '.join(map(_link, names))}" for title, names in topics.items()]
    blocks = [_HEAD, "\n".join(index)]
    for title, names in topics.items():
        blocks.append(f"## {title}")
        for name, found in names.items():
            blocks += [f"### `{name}`", *_entry(name, found, made_by_users=title != _RETURNED)]
    return "\n\n".join(blocks) + "\n"


def _topics() -> dict[str, dict[str, Any]]:
    """Each module's `__all__`, and then the classes that users get only from those functions."""
    package = griffe.load("netsim", search_paths=[PAGE.parents[1]], allow_inspection=False)
    topics: dict[str, dict[str, Any]] = {title: {} for title in (*_TOPICS, *_OTHERS.values(), _RETURNED)}
    names = [f"{module}.{name}" for module in _MODULES for name in import_module(module).__all__]
    public = {name: _defined(package.modules_collection[name]) for name in names}
    layers = [layer for each in _TOPICS.values() for layer in each]
    for name, found in sorted(public.items(), key=lambda item: _place(item[1], layers)):
        layer = found.path.split(".")[1]
        own = next((title for title in _TOPICS if layer in _TOPICS[title]), next(iter(_TOPICS)))
        topics[_OTHERS.get(name.rpartition(".")[0], own)][name] = found
    bases = [base for found in public.values() if found.is_class for base in found.mro()]
    listed = {found.path for found in (*public.values(), *bases)}
    for function in (found for each in list(topics.values()) for found in list(each.values()) if found.is_function):
        path = getattr(function.returns, "canonical_path", "")
        if re.fullmatch(r"netsim[\w.]+", path) and (found := _target(package.modules_collection[path])).is_class:
            topics[_RETURNED] |= {} if found.path in listed else {found.name: found}
    return topics


def _defined(exported: Any) -> Any:
    try:
        return _target(exported)
    except griffe.AliasResolutionError:  # griffe doesn't see constants that are assigned together, as `A, B = range(2)`
        home, _, name = exported.target_path.rpartition(".")
        text = griffe.Docstring(f"The constant `{getattr(import_module(home), name)!r}`.")
        return griffe.Attribute(name, parent=exported.modules_collection[home], docstring=text)


def _target(found: Any) -> Any:
    return found.final_target if found.is_alias else found


def _place(found: Any, layers: list[str]) -> tuple[int, str, int]:
    """In the source's order, which keeps together what belongs together."""
    layer = found.path.split(".")[1]
    return layers.index(layer) if layer in layers else len(layers), found.module.path, found.lineno or 0


def _link(name: str) -> str:
    return f"[`{name.rpartition('.')[2]}`](#{name.replace('.', '').lower()})"


def _entry(name: str, found: Any, made_by_users: bool) -> Iterator[str]:
    if not found.is_class:
        yield from [_signature(name, found)] if found.is_function else []
        yield from _docstring(found)
        return
    members = [_target(each) for each in (*found.members.values(), *found.inherited_members.values())]
    # A dataclass's constructor has no line of its own, and would only repeat the fields.
    if made_by_users and (init := next((each for each in members if each.name == "__init__" and each.lineno), None)):
        yield _signature(name, init)
    yield from _docstring(found)
    shown = [each for each in members if not each.name.startswith("_") and (each.docstring or _is_field(each))]
    if fields := [_field(each) for each in shown if each.is_attribute]:
        yield "\n".join(fields)
    for method in (each for each in shown if each.is_function):
        yield f"#### `{found.name}.{method.name}`"
        yield _signature(method.name, method)
        yield from _docstring(method)


def _is_field(member: Any) -> bool:
    """One that the class's body declares, for users to read or set. A `ClassVar` is netsim's own business."""
    is_declared = member.is_attribute and "instance-attribute" in member.labels and member.annotation
    return bool(is_declared and not any(_within(member, each) for each in member.parent.functions.values()))


def _within(member: Any, function: Any) -> bool:
    return bool(function.lineno and function.lineno <= member.lineno <= function.endlineno)


def _field(member: Any) -> str:
    value = str(member.value or "")
    default = f" = {value}" if _is_field(member) and value and not re.search(r"\w\(", value) else ""
    code = f"{member.name}{f': {member.annotation}' if member.annotation else ''}{default}"
    return f"- `{code}`" + (f": {_prose(member.docstring.value)}" if member.docstring else "")


def _signature(name: str, function: Any) -> str:
    """In a block of `py`, since the tests run every block of `python`."""
    parts, kinds = [], griffe.ParameterKind
    for each in (each for each in function.parameters if each.name not in ("self", "cls")):
        if each.kind is kinds.keyword_only and not any(part.startswith("*") for part in parts):
            parts.append("*")
        stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(each.kind, "")
        annotation = f": {each.annotation}" if each.annotation else ""
        default = f" = {each.default}" if each.default is not None and not stars else ""
        parts.append(f"{stars}{each.name}{annotation}{default}")
    returns = f" -> {function.returns}" if function.returns and function.name != "__init__" else ""
    code = f"{name}({', '.join(parts)}){returns}"
    if len(code) > _LINE_LETTERS:
        code = f"{name}(\n{''.join(f'    {part},\n' for part in parts)}){returns}"
    return f"```py\n{code}\n```"


def _docstring(found: Any) -> Iterator[str]:
    """A paragraph of lines such as `name: meaning` becomes a list, and one that is indented a block of code."""
    for paragraph in found.docstring.value.split("\n\n") if found.docstring else ():
        items = [re.fullmatch(r"(\w+(?:, \w+)*): (.*)", each, re.DOTALL) for each in re.split(r"\n(?! )", paragraph)]
        if paragraph.startswith("    "):
            yield paragraph
        elif all(items) and paragraph[0].islower():
            yield "\n".join(f"- `{item[1].replace(', ', '`, `')}`: {_prose(item[2])}" for item in items if item)
        else:
            yield _prose(paragraph)


def _prose(text: str) -> str:
    """On one line, and safe from what Markdown would take for emphasis, a link's definition, a tag or mathematics."""
    pieces = re.sub(r"\$\w+\$", r"`\g<0>`", " ".join(text.split())).split("`")
    pieces[::2] = [re.sub(r"\*|^\[|(?<!\w)_", r"\\\g<0>", each).replace("<", "&lt;") for each in pieces[::2]]
    return "`".join(pieces)


if __name__ == "__main__":
    PAGE.write_text(api_page(), "utf-8", newline="\n")
