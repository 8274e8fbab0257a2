"""The capacity of a cell as 3GPP TR 38.838 defines it: the most users with 90% of them satisfied."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from netsim.arrays import FloatArray
from netsim.results.group import Group

_COUNT, _PER_CELL = LOAD_KEYS = "downlink.users.count", "downlink.users.per_cell"
SATISFIED = 0.9


class Capacity(NamedTuple):
    """In users a cell. A value is -inf or inf if it lies below or above the sweep."""

    capacity: float
    ci_low: float
    ci_high: float
    swept_from: float
    swept_to: float


def capacities(groups: Iterable[Group]) -> Iterator[tuple[dict[str, Any], dict[str, Capacity]]]:
    """For a sweep over the number of users of packets: each point of the other keys, and who never failed there.

    The interval's ends are where those of the share satisfied cross 90%.
    """
    sweeps: dict[tuple[Any, ...], list[Group]] = {}
    for group in groups:
        if _users_a_cell(group) and "satisfied" not in group.own:
            others = tuple(item for item in group.point.items() if item[0] not in LOAD_KEYS)
            sweeps.setdefault(others, []).append(group)
    for point, sweep in sweeps.items():
        sweep.sort(key=_users_a_cell)
        users, found = np.array([_users_a_cell(group) for group in sweep]), {}
        for label in sweep[0].holders("satisfied"):
            if all(label in group.holders("satisfied") for group in sweep):
                mean, low, high = np.array([group.estimate(label, "satisfied")[:3] for group in sweep]).T
                crossings = _crossing(users, mean), _crossing(users, low), _crossing(users, high)
                found[label] = Capacity(*crossings, users[0], users[-1])
        if found:
            yield dict(point), found


def _users_a_cell(group: Group) -> float:
    """0 unless the sweep gives it as a plain number."""
    for key, cells in ((_COUNT, group.cells), (_PER_CELL, 1)):
        if cells and isinstance(users := group.point.get(key), int | np.integer):
            return float(users / cells)
    return 0.0


def _crossing(users: FloatArray, satisfied: FloatArray) -> float:
    """Where the line through these points first falls under 90%."""
    if np.isnan(satisfied).any():
        return np.nan
    under = np.flatnonzero(satisfied < SATISFIED)
    if not len(under) or not under[0]:
        return -np.inf if len(under) else np.inf
    both = [under[0], under[0] - 1]
    return float(np.interp(SATISFIED, satisfied[both], users[both]))
