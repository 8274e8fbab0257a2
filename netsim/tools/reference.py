"""The scenario's JSON Schema and its reference page, both made from the schema that validates it."""

import copy
import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from netsim.scenario import distributions
from netsim.scenario.distributions import Distribution, Uniform
from netsim.scenario.messages import sections_in
from netsim.scenario.schema import Scenario
from netsim.scenario.source import dump

_OUTSIDE_A_POINT: dict[str, dict[str, Any]] = {
    "extends": {"type": "string", "description": "A bundled name or a path: the scenario that this one changes."},
    "sweep": {
        "type": "object",
        "additionalProperties": {"type": ["array", "null"]},
        "description": "Dotted keys, each with a list of values. Every combination is run.",
    },
}


def json_schema() -> str:
    schema = Scenario.model_json_schema()
    schema["properties"] = copy.deepcopy(_OUTSIDE_A_POINT) | schema["properties"]
    for section in (schema, *schema["$defs"].values()):
        if not distributions.NAMES & section["properties"].keys():
            # A file may inherit a key that is needed, and may unset any.
            section.pop("required", None)
            for name, key in section["properties"].items():
                shown = {word: key.pop(word) for word in ("description", "default") if key.get(word) is not None}
                section["properties"][name] = shown | {"anyOf": [key, {"type": "null"}]}
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "netsim scenario"}
    # pydantic leaves its own words for limits that follow a validator, and a number can match two forms of a union.
    words = {"ge": "minimum", "le": "maximum", "oneOf": "anyOf"}
    return re.sub(r'"(ge|le|oneOf)":', lambda word: f'"{words[word[1]]}":', json.dumps(schema | head, indent=1))


def reference_page() -> str:
    lines = [
        "# Scenario reference",
        "",
        "Every key of a [scenario](scenarios.md). A key marked ~ may be random. This page is the output of",
        "`netsim schema --markdown`.",
    ]
    homes: dict[type[BaseModel], str] = {}
    for prefix, section in _sections(Scenario, ""):
        if section in homes:
            lines += ["", f"`{prefix}` takes the same keys as `{homes[section]}`."]
            continue
        homes[section] = prefix
        lines += ["", f"## {prefix or 'The top level'}", ""]
        lines += [" ".join(section.__doc__.split()), ""] if section.__doc__ else []
        lines += ["| key | default | meaning |", "|---|---|---|"]
        lines += [f"| `{name}` | | {key['description']} |" for name, key in _OUTSIDE_A_POINT.items() if not prefix]
        lines += [_row(name, key) for name, key in section.model_fields.items() if key.description]
    return "\n".join(lines) + "\n"


def _sections(section: type[BaseModel], prefix: str) -> Iterator[tuple[str, type[BaseModel]]]:
    if any(key.description for key in section.model_fields.values()):
        yield prefix, section
    for name, key in section.model_fields.items():
        inner = [each for each in sections_in(key.annotation) if not issubclass(each, Distribution)]
        text = str(key.annotation)
        path = f"{prefix}.{name}".lstrip(".") + (".NAME" if "dict[" in text else "[]" * text.startswith("list["))
        for each in inner:
            yield from _sections(each, f"{path} ({each.__name__})" if len(inner) > 1 else path)


def _row(name: str, key: FieldInfo) -> str:
    random = " ~" * any(issubclass(each, Uniform) for each in sections_in(key.annotation))
    default = "needed" if key.is_required() else _shown(key.default)
    return f"| `{name}`{random} | {default} | {' '.join((key.description or '').split())} |"


def _shown(default: Any) -> str:
    def data(value: Any) -> Any:
        if isinstance(value, BaseModel):
            return data(value.model_dump(exclude_none=True, exclude_unset=bool(value.model_fields_set)))
        if isinstance(value, dict):
            return {name: data(each) for name, each in value.items()}
        if isinstance(value, list):
            return [data(each) for each in value]
        return int(value) if isinstance(value, float) and value.is_integer() else value

    return "" if default is None or default in ([], {}) else f"`{dump(data(default), inline=True)}`"
