"""The kinds of value that a scenario holds."""

import math
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class Section(BaseModel):
    """Strict, because pydantic would otherwise take `true` for 1 and NaN for a number."""

    model_config = ConfigDict(
        strict=True, extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


class KeyedError(ValueError):
    """A check on a whole section that blames one key, given relative to the section."""

    def __init__(self, key: str, text: str) -> None:
        super().__init__(text)
        self.key = key


def _whole(value: Any) -> Any:
    """YAML reads 1e3 as a float."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


Whole = Annotated[int, BeforeValidator(_whole)]
ONE_OR_MORE = BeforeValidator(
    lambda value: value if isinstance(value, list) else [value], json_schema_input_type=float | list[float]
)


def between(low: float, high: float) -> Any:
    return Field(ge=low, le=high)


def positive(high: float) -> Any:
    return Field(gt=0, le=high)


def is_multiple(value: float, step: float) -> bool:
    return value >= step * (1 - 1e-9) and math.isclose(value / step, round(value / step), rel_tol=1e-9)


def either(data: Any, default_key: str, default: Any, *others: str) -> Any:
    """For a section with alternatives: refuse two of them, and fill in the default if there is none."""
    if not isinstance(data, dict):
        return data
    given = [key for key in (default_key, *others) if data.get(key) is not None]
    if len(given) > 1:
        raise KeyedError(given[1], f"give either {given[0]} or {given[1]}, not both")
    return data if given else {**data, default_key: default}
