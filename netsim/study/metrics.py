"""Users' own metrics: functions from one finished trial to named numbers."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from netsim.arrays import Rows
from netsim.engine.outcome import Outcome
from netsim.errors import PolicyError
from netsim.results.metrics import BUILT_IN, NOT_METRICS
from netsim.results.tables import EMPTY

_COLUMNS = EMPTY | {"grants": "slot time_s user cell rate_bps bits"}


class Trial:
    """One policy's run in one world. The tables of the other link are empty."""

    def __init__(self, link: str, slot_s: float, tables: dict[str, Rows]) -> None:
        self.link, self.slot_s = link, slot_s
        self._tables = tables
        self._read: dict[str, pd.DataFrame] = {}

    @property
    def users(self) -> pd.DataFrame:
        return self._table("users")

    @property
    def devices(self) -> pd.DataFrame:
        return self._table("devices")

    @property
    def grants(self) -> pd.DataFrame:
        """A row for each granted slot: slot, time_s, user, cell, rate_bps and the bits sent."""
        return self._table("grants")

    @property
    def only_read_the_other_link(self) -> bool:
        return bool(self._read) and not self._read.keys() & self._tables.keys()

    def _table(self, name: str) -> pd.DataFrame:
        if name not in self._read:
            held = name in self._tables
            self._read[name] = (
                pd.DataFrame(self._tables[name]) if held else pd.DataFrame(columns=_COLUMNS[name].split(), dtype=float)
            )
        return self._read[name]


def add_metrics(outcome: Outcome, functions: Sequence[Callable[[Trial], Any]], link: str, slot_s: float) -> None:
    """A function that reads only the other link's tables isn't meant for this one, so its result is dropped."""
    for function in functions:
        trial, name = Trial(link, slot_s, outcome.tables), getattr(function, "__name__", "function")
        try:
            values = function(trial)
        except Exception:
            if not trial.only_read_the_other_link:
                raise
        if trial.only_read_the_other_link:
            continue
        if not isinstance(values, Mapping):
            raise PolicyError(f"the metric {name} returned {repr(values)[:60]}, and should return {{name: number}}")
        for key, value in values.items():
            if not isinstance(key, str) or not key.isprintable() or not key or "." in key:
                raise PolicyError(f"the metric {name} returned the name {key!r}, which should be text without a point")
            if key in outcome.scores or key in BUILT_IN or key in (*NOT_METRICS, "seed"):
                raise PolicyError(f"the metric {name} returned {key!r}, and that name is taken")
            value = value.item() if getattr(value, "shape", None) == () else value
            if not isinstance(value, numbers.Real) or abs(float(value)) == float("inf"):
                raise PolicyError(f"the metric {name} returned {repr(value)[:60]} for {key}, which is no finite number")
            outcome.scores[key] = float(value)
