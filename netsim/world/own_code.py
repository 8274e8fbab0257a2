"""Users' own models and metrics: giving them the scenario's arguments, calling them, and checking what they return."""

import inspect
import json
import math
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter, ValidationError

from netsim.errors import InputError, blaming, suggest
from netsim.runtime import plugins
from netsim.runtime.storage import digest
from netsim.scenario.messages import expectation
from netsim.scenario.own import arguments_of


def load_code(reference: str) -> plugins.Code:
    """A function or class that a scenario names. Calling the result passes the scenario's arguments too."""
    return with_arguments(plugins.load(str(reference)), arguments_of(reference))


def with_arguments(code: plugins.Code, arguments: dict[str, Any]) -> plugins.Code:
    if not arguments or not callable(code.value):
        return code
    check_arguments(code.name, parameters_of(code.value), arguments)
    return plugins.Code(code.value, digest(code.digest, plugins.state_digest(sorted(arguments.items()))), arguments)


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """An annotation may name what only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def check_arguments(
    name: str, parameters: Mapping[str, inspect.Parameter], arguments: dict[str, Any], others: Sequence[str] = ()
) -> None:
    """`others` are keys that may have been meant."""
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    for key, value in arguments.items():
        if key in parameters:
            _check_type(key, value, parameters[key])
        elif not takes_any:
            raise InputError(f"{name} has no argument {key!r}. {suggest(key, [*parameters, *others])}")


def _check_type(key: str, value: Any, parameter: inspect.Parameter) -> None:
    """By its annotation, as JSON, so that a list passes for a tuple. The constructor still gets the value as it is."""
    if isinstance(value, float) and math.isnan(value):
        raise InputError(f"{key} should be a number, not NaN")
    wanted = parameter.annotation
    if wanted is parameter.empty:
        wanted = float if type(parameter.default) in (int, float) and isinstance(value, bool | str) else Any
    try:
        TypeAdapter(wanted).validate_json(json.dumps(value), strict=True)
    except ValidationError as error:
        raise InputError(f"{key} {expectation(error.errors()[0])}, not {value!r}") from None
    except TypeError, PydanticUserError, PydanticUndefinedAnnotation:
        pass  # a value or a type that no scenario file can hold


@dataclass(frozen=True)
class OwnModel:
    key: str
    code: plugins.Code
    form: str
    """How it is called and what it returns, for messages."""

    @classmethod
    def load(cls, key: str, reference: str, form: str) -> OwnModel:
        with blaming(key):
            return cls(key, load_code(reference), form)

    def __call__(
        self, shape: tuple[int, ...], *arguments: Any, least: float = -np.inf, kind: type = float
    ) -> NDArray[Any]:
        name = self.code.name
        try:
            values = np.asarray(self.code(*arguments))
        except Exception as error:
            raise InputError(
                f"{name} failed: {plugins.describe(error)}. It is used as {self.form}.", self.key
            ) from error
        if values.shape != shape or not np.can_cast(values.dtype, kind, "same_kind"):
            found = f"{values.dtype} of the shape {values.shape}"
            wanted = "real numbers" if kind is float else "numbers"
            raise InputError(f"{name} returned {found}, not {wanted} of the shape {shape}: {self.form}", self.key)
        if (bad := ~(np.isfinite(values) & (values.real >= least))).any():
            raise InputError(f"{name} returned the value {values[bad][0]:g}: {self.form}", self.key)
        return values.astype(kind)
