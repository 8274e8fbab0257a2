"""The capacity of a cell as 3GPP TR 38.838 defines it: the most users with 90% of them satisfied."""

import numpy as np
import pandas as pd

COUNT = "downlink.users.count"
SATISFIED = 0.9


def capacity(users: np.ndarray, satisfied: np.ndarray) -> float:
    """Where the line through these points first falls under 90%: -inf or inf if that isn't between them."""
    under = np.flatnonzero(satisfied < SATISFIED)
    if not len(under) or not under[0]:
        return -np.inf if len(under) else np.inf
    both = [under[0], under[0] - 1]
    return float(np.interp(SATISFIED, satisfied[both], users[both]))


def capacity_notes(trials: pd.DataFrame, swept: list[str], cells: int) -> list[str]:
    """For a sweep over the number of users of packets."""
    if COUNT not in swept or "satisfied" not in trials or trials[COUNT].dtype.kind not in "if":
        return []
    others, scored, notes = [key for key in swept if key != COUNT], trials.dropna(subset="satisfied"), []
    for point, rows in scored.groupby(others, sort=False) if others else [((), scored)]:
        found = []
        for label, own in rows.groupby("policy", sort=False):
            means = own.groupby(COUNT)["satisfied"].mean()
            users = means.index.to_numpy() / cells
            most = capacity(users, means.to_numpy())
            shown = (
                f"over {users[-1]:.3g}" if most == np.inf else f"under {users[0]:.3g}" if most < 0 else f"{most:.3g}"
            )
            found.append(f"{label} {shown}")
        at = "".join(f" at {key} = {value}," for key, value in zip(others, point, strict=True))
        notes.append(f"Capacity,{at} in users a cell with 90% of them satisfied: {', '.join(found)}.")
    return notes
