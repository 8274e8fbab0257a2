"""Turning the schema's complaints into one message with the file, line and key."""

import re
import typing
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from netsim.errors import InputError, suggest
from netsim.scenario.distributions import Distribution
from netsim.scenario.schema import Scenario
from netsim.scenario.source import Source, dump

_EXPECTED = {
    "model_type": "should hold keys and values",
    "dict_type": "should hold keys and values",
    "list_type": "should be a list",
    "float_type": "should be a number",
    "int_type": "should be a whole number",
    "string_type": "should be text",
    "bool_type": "should be true or false",
}


def validate(source: Source) -> Scenario:
    try:
        return Scenario.model_validate(source.data)
    except ValidationError as error:
        # A misspelt key also makes the right one look missing, so it goes first.
        raise _explain(min(error.errors(), key=lambda each: each["type"] != "extra_forbidden"), source) from None


def expectation(error: Mapping[str, Any]) -> str:
    """What one of pydantic's errors asks for, such as "should be a number"."""
    return _EXPECTED.get(error["type"]) or str(error["msg"]).removeprefix("Input ").replace(" after validation", "")


def _explain(error: Mapping[str, Any], source: Source) -> InputError:
    path = [str(part) for part in error["loc"] if not str(part).startswith("<")]
    key, kind, given = ".".join(path), error["type"], error["input"]
    if kind == "extra_forbidden":
        return source.fault(key, f"unknown key. {_suggest_key(path)}")
    if kind == "missing":
        return source.fault(key, "this key is needed")
    if kind == "value_error":
        cause = error["ctx"]["error"]
        return source.fault(".".join([*path, cause.key]) if hasattr(cause, "key") else key, str(cause))
    text = expectation(error)
    if kind == "literal_error" and isinstance(given, str):
        known = re.findall(r"'(.*?)'", error["ctx"]["expected"])
        return source.fault(key, f"it can't be {given[:80]!r}. {suggest(given, known)}")
    if kind in ("too_short", "too_long"):
        return source.fault(key, text[0].lower() + text[1:])
    if kind in ("less_than_equal", "greater_than_equal"):
        limit = next(iter(error["ctx"].values()))
        text = f"should be at {'most' if kind.startswith('less') else 'least'} {limit:,.15g}"
    shown = dump(given, inline=True) if isinstance(given, bool | float | int | None) else repr(given)
    hint = ". For a random one, write {uniform: [low, high]}" if "<number>" in error["loc"] and shown[0] == "[" else ""
    if kind in ("float_type", "int_type") and isinstance(given, str):
        hint = ". Write it without quotes or a unit, and with a decimal point"
    return source.fault(key, f"{text}, not {shown[:80]}{hint}")


def _suggest_key(path: list[str]) -> str:
    sections: list[type[BaseModel]] = [Scenario]
    for part in path[:-1]:
        fields = [section.model_fields[part] for section in sections if part in section.model_fields]
        sections = [found for field in fields for found in sections_in(field.annotation)] or sections
    known = {name for section in sections for name in section.model_fields}
    link = path[0] if path[0] in ("downlink", "uplink") else ""  # a key of the other link is no help
    homes = [key for key in _all_keys(Scenario, "") if key.startswith(link) and key.endswith(f".{path[-1]}")]
    if homes and path[-1] not in known:
        return f"Did you mean {max(homes, key=lambda home: home.startswith(path[0]))}?"
    return suggest(path[-1], known - {path[-1]} | ({"extends", "sweep"} if len(path) == 1 else set()))


def sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The sections that a field of this type can hold."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from sections_in(argument)


def _all_keys(section: type[BaseModel], prefix: str) -> Iterator[str]:
    for name, field in section.model_fields.items():
        yield prefix + name
        for inner in sections_in(field.annotation):
            if not issubclass(inner, Distribution):
                yield from _all_keys(inner, f"{prefix}{name}.")
