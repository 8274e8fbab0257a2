"""The tables of one trial that has been run again."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from netsim.report.shares import granted_share, slot_edges
from netsim.report.words import amount
from netsim.results.group import Group


@dataclass(frozen=True, repr=False)
class Replayed:
    policy: str
    trial: int
    group: Group
    scores: dict[str, float]
    """The trial's built-in metrics."""
    tables: dict[str, pd.DataFrame]
    slot_s: float
    cell_count: int
    notes: list[str]

    @property
    def grants(self) -> pd.DataFrame:
        """A row for each grant, also to users who aren't scored."""
        return self._table("grants")

    @property
    def users(self) -> pd.DataFrame:
        """The trial's rows of the users table, with the worst first."""
        return self._table("users")

    @property
    def segments(self) -> pd.DataFrame:
        """With video, a row for each segment that arrived."""
        return self._table("segments")

    @property
    def devices(self) -> pd.DataFrame:
        """On the uplink, the trial's rows of the devices table."""
        return self._table("devices")

    @property
    def upload(self) -> pd.DataFrame:
        """Each task's error and power over time."""
        return self._table("upload")

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Each cell's `load` over time: the share of its slots that it granted from `start_s` to `stop_s`.

        With a controller or small cells, `off` is the share of the time around then for which it was off.
        """
        if not self.cell_count:
            return pd.DataFrame()
        stop_s = max(self.users["deadline_s"].max(), (self.grants["slot"].to_numpy().max(initial=0) + 1) * self.slot_s)
        edges = slot_edges(0, stop_s, self.slot_s)
        load = granted_share(self.grants, "cell", range(self.cell_count), edges)
        cell, at = np.indices(load.shape).reshape(2, -1)
        start_s, stop_s = edges[at] * self.slot_s, edges[at + 1] * self.slot_s
        cells = pd.DataFrame({"cell": cell, "start_s": start_s, "stop_s": stop_s, "load": load.ravel()})
        if len(loads := self._table("loads")):
            off = np.pad(loads["off"].to_numpy().reshape(self.cell_count, -1), ((0, 0), (0, 1)), constant_values=np.nan)
            cells["off"] = off[cell, np.unique(loads["stop_s"]).searchsorted((start_s + stop_s) / 2)]
        return cells

    @property
    def measure(self) -> str:
        """What `outcomes` gives for a user who neither missed nor stalled."""
        return self.group.describe(_columns(self.users, self.group)[0]).title

    def outcomes(self, users: pd.DataFrame) -> list[str]:
        """A few words on how each of these users fared."""
        column, found = _columns(users, self.group)[0], []
        for user in users.to_dict("records"):
            late_s = user["arrival_s"] + user["completion_time_s"] - user["deadline_s"]
            if user.get("stall_s", 0) > 0:
                found.append(f"stalled {user['stall_s']:.3g} s")
            elif user["missed"] and user.get("packets", 0) > 0:
                found.append(f"missed {100 * user['missed_share']:.3g}%")
            elif user["missed"]:
                short = 1 - user["delivered_bits"] / user["file_bits"]
                found.append(f"{100 * short:.3g}% undelivered" if short > 1e-9 else f"{late_s:.3g} s late")
            else:
                found.append(amount(self.group.describe(column), user[column]))
        return found

    def _table(self, name: str) -> pd.DataFrame:
        return self.tables.get(name, pd.DataFrame())


def worst_first(users: pd.DataFrame, group: Group) -> pd.DataFrame:
    """Those who missed or stalled, by how badly, and then the rest by what is ranked."""
    late_s = (users["arrival_s"] + users["completion_time_s"] - users["deadline_s"]).clip(lower=0)
    harm = [users.get(name, users["missed"]).astype(float).fillna(0) for name in ("missed_share", "stall_s")]
    short = (1 - users["delivered_bits"] / users["file_bits"]).where(users["missed"], 0).fillna(0)
    rest = [(group.sign(name) * users[name]).fillna(-np.inf) for name in _columns(users, group)]
    keys = [np.maximum(harm[0], harm[1] > 0), harm[1], short, late_s.fillna(0), *rest]
    return users.iloc[np.lexsort([-each.to_numpy(float) for each in reversed(keys)])].reset_index(drop=True)


def _columns(users: pd.DataFrame, group: Group) -> list[str]:
    """Of the users table, by which unharmed users are told apart."""
    ranked = group.goal.metric.rpartition(".")[2].removeprefix("edge_").replace("missed", "delay_s").replace("_p99", "")
    ranked = "throughput_bps" if ranked == "utility" and ranked not in group.own else ranked
    return [name for name in (ranked, "transmission_time_s") if name in users and name not in group.own]
