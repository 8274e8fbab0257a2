"""The values that a search may give a policy's arguments."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from netsim.errors import InputError

_FORMS = '(low, high), (low, high, "log") or a list of choices'


@dataclass(frozen=True)
class Span:
    low: float
    high: float
    log: bool
    whole: bool

    @property
    def corners(self) -> list[Any]:
        """The values that show whether the policy takes all."""
        return [int(each) if self.whole else each for each in (self.low, self.high)]

    def suggest(self, trial: Any, name: str) -> Any:
        if self.whole:
            return trial.suggest_int(name, int(self.low), int(self.high), log=self.log)
        # Rounded, so that the value that is printed is the one that was tried.
        digits = 3 + max(math.floor(math.log10(max(abs(self.low), abs(self.high)) / (self.high - self.low))), 0)
        value = float(f"{trial.suggest_float(name, self.low, self.high, log=self.log):.{digits}g}")
        return min(max(value, self.low), self.high)


@dataclass(frozen=True)
class Choice:
    corners: list[Any]

    def suggest(self, trial: Any, name: str) -> Any:
        return self.corners[trial.suggest_categorical(name, range(len(self.corners)))]


def space_of(vary: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Span | Choice]:
    """An argument is whole if both ends are, unless its default is a float."""
    if not isinstance(vary, Mapping) or not vary:
        raise InputError(f"vary should map at least one of the policy's arguments to {_FORMS}")
    return {name: _values(name, given, defaults.get(name)) for name, given in vary.items()}


def _values(name: str, given: Any, default: Any) -> Span | Choice:
    if name in ("use", "label"):
        raise InputError(f"vary {name}: this is no argument of the policy")
    if isinstance(given, list) and len(given) > 1:
        return Choice(given)
    ends = given[:2] if isinstance(given, tuple) and given[2:] in ((), ("log",)) else ()
    if len(ends) != 2 or not all(isinstance(each, numbers.Real) and not isinstance(each, bool) for each in ends):
        raise InputError(f"vary {name}: it should be {_FORMS}, not {given!r}")
    if not -math.inf < ends[0] < ends[1] < math.inf:
        raise InputError(f"vary {name}: the ends should be finite, with the low one first")
    if given[2:] and ends[0] <= 0:
        raise InputError(f"vary {name}: a logarithmic range has to lie above 0")
    whole = all(isinstance(each, numbers.Integral) for each in ends) and not isinstance(default, float)
    return Span(float(ends[0]), float(ends[1]), bool(given[2:]), whole)
