"""How a scenario names the user's own code: `file.py:name`, or `{use: file.py:name, argument: value}`."""

from typing import Any, Self

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, core_schema

from netsim.scenario.fields import KeyedError


class Reference(str):
    """`file.py:name`, with arguments for it. It is text, so that only the code that loads it tells the forms apart."""

    arguments: dict[str, Any]

    @classmethod
    def of(cls, entry: dict[str, Any]) -> Self:
        reference = cls(entry["use"])
        reference.arguments = {name: value for name, value in entry.items() if name != "use"}
        return reference

    def __eq__(self, other: object) -> bool:
        return str.__eq__(self, other) is True and self.arguments == arguments_of(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def arguments_of(reference: object) -> dict[str, Any]:
    return reference.arguments if isinstance(reference, Reference) else {}


class TakesArguments:
    """In `Annotated[..., TakesArguments]`, it lets a key that may be `file.py:name` take the longer form too.

    The key's pattern belongs in its link's CODE, and `world.own.load_code` loads its value.
    """

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        inner = handler(source)
        written = core_schema.wrap_serializer_function_ser_schema(_write, schema=inner)
        return core_schema.no_info_wrap_validator_function(_read, inner, serialization=written)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"anyOf": [handler(schema), {"type": "object", "properties": {"use": {"type": "string"}}}]}


def _read(value: Any, otherwise: Any) -> Any:
    if not isinstance(value, dict) or "use" not in value:
        return otherwise(value)
    if not isinstance(value["use"], str) or ":" not in value["use"]:
        raise KeyedError("use", f"should be your own file.py:name, not {value['use']!r}")
    return Reference.of(value) if len(value) > 1 else value["use"]


def _write(value: Any, otherwise: Any) -> Any:
    return {"use": str(value), **value.arguments} if isinstance(value, Reference) else otherwise(value)
