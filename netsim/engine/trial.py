"""A finished trial, as users' own metrics see it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import pandas as pd

from netsim.arrays import Rows
from netsim.errors import PolicyError
from netsim.scenario.schema import Scenario


class Trial:
    """One policy's run in one world."""

    def __init__(self, link: str, slot_s: float, tables: dict[str, Rows]) -> None:
        self.link = link
        self.slot_s = slot_s
        self._tables = tables

    @cached_property
    def users(self) -> pd.DataFrame:
        return self._table("users", "downlink")

    @cached_property
    def devices(self) -> pd.DataFrame:
        return self._table("devices", "uplink")

    @cached_property
    def grants(self) -> pd.DataFrame:
        """A row for each grant: slot, time_s, user, cell, rate_bps, bits, share, and whether it is scored."""
        return self._table("grants", "downlink")

    @cached_property
    def segments(self) -> pd.DataFrame:
        """With video, a row for each segment that arrived."""
        return self._table("segments", "downlink")

    @cached_property
    def packets(self) -> pd.DataFrame:
        """With packets, a row for each that is scored: user, arrival_s, bits, delay_s, and whether it was missed."""
        return self._table("packets", "downlink").reindex(columns=["user", "arrival_s", "bits", "delay_s", "missed"])

    def _table(self, name: str, link: str) -> pd.DataFrame:
        if link != self.link:
            raise PolicyError(
                f'a metric read trial.{name} on the {self.link}, which has none. Mark it @netsim.metric("{link}").'
            )
        return pd.DataFrame(self._tables.get(name))


def links_of(function: Callable[[Trial], Any], scenario: Scenario) -> tuple[str, ...]:
    """Those that `netsim.metric` names, or else the downlink if the scenario has one."""
    return getattr(function, "netsim_links", ("downlink" if scenario.downlink else "uplink",))
