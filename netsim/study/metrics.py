"""Users' own metrics: functions from one finished trial to named numbers."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from netsim.arrays import Rows
from netsim.engine.outcome import Outcome
from netsim.errors import PolicyError
from netsim.results.metrics import BUILT_IN, COUNTS, NOT_METRICS
from netsim.runtime.plugins import Code
from netsim.scenario.schema import Scenario


class Trial:
    """One policy's run in one world."""

    def __init__(self, link: str, slot_s: float, tables: dict[str, Rows]) -> None:
        self.link, self.slot_s = link, slot_s
        self._tables = tables

    @cached_property
    def users(self) -> pd.DataFrame:
        return self._table("users", "downlink")

    @cached_property
    def devices(self) -> pd.DataFrame:
        return self._table("devices", "uplink")

    @cached_property
    def grants(self) -> pd.DataFrame:
        """A row for each granted slot: slot, time_s, user, cell, rate_bps and the bits sent."""
        return self._table("grants", "downlink")

    @cached_property
    def segments(self) -> pd.DataFrame:
        """With video, a row for each segment that arrived."""
        return self._table("segments", "downlink")

    def _table(self, name: str, link: str) -> pd.DataFrame:
        if link != self.link:
            raise PolicyError(
                f'a metric read trial.{name} on the {self.link}, which has none. Mark it @netsim.metric("{link}").'
            )
        return pd.DataFrame(self._tables.get(name))


def links_of(function: Callable[[Trial], Any], scenario: Scenario) -> tuple[str, ...]:
    """Those that `netsim.metric` names, or else the downlink if the scenario has one."""
    return getattr(function, "netsim_links", ("downlink" if scenario.downlink else "uplink",))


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
            outcome.scores[key] = float(value)
            taken.add(key)
