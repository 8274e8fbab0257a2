"""Users' own metrics: functions from one finished trial to named numbers."""

import numbers
from collections.abc import Mapping, Sequence

from netsim.engine.outcome import Outcome
from netsim.engine.trial import Trial
from netsim.errors import PolicyError
from netsim.results.metrics import BUILT_IN, COUNTS, NOT_METRICS
from netsim.runtime.plugins import Code

OWN = "."
"""Before the name of a user's metric in a trial's scores. No class's metric can start so."""


def add_metrics(outcome: Outcome, functions: Sequence[Code], link: str, slot_s: float) -> None:
    taken = {*NOT_METRICS, *COUNTS, "seed"}
    for function in functions:
        values, name = function(Trial(link, slot_s, outcome.tables)), function.name
        if not isinstance(values, Mapping):
            raise PolicyError(f"the metric {name} returned {repr(values)[:60]}, and should return {{name: number}}")
        for key, value in values.items():
            if not isinstance(key, str) or not key.isprintable() or not key or "." in key:
                raise PolicyError(f"the metric {name} returned the name {key!r}, which should be text without a point")
            if key in taken or (key in BUILT_IN and not BUILT_IN[key].added):
                raise PolicyError(f"the metric {name} returned {key!r}, and that name is taken")
            value = value.item() if getattr(value, "shape", None) == () else value
            if not isinstance(value, numbers.Real) or abs(float(value)) == float("inf"):
                raise PolicyError(f"the metric {name} returned {repr(value)[:60]} for {key}, which is no finite number")
            outcome.scores[OWN + key] = float(value)
            taken.add(key)
