"""From grants to the share of slots that users or cells had over time."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from netsim.arrays import FloatArray

_BINS = 200


def granted_share(grants: pd.DataFrame, by: str, rows: Sequence[int], edges: FloatArray) -> FloatArray:
    """[row, bin]: the share of the slots between these edges that each user, or cell, was granted."""
    row = pd.Index(rows).get_indexer(grants[by])
    at = edges.searchsorted(grants["slot"].to_numpy(), "right") - 1
    kept, bins = (row >= 0) & (at >= 0) & (at < len(edges) - 1), len(edges) - 1
    part = grants["share"].to_numpy()[kept] if "share" in grants else None  # format version 1 has whole slots
    return np.bincount(row[kept] * bins + at[kept], part, len(rows) * bins).reshape(-1, bins) / np.diff(edges)


def slot_edges(start_s: float, stop_s: float, slot_s: float) -> FloatArray:
    """Of bins that each hold the same number of slots, a power of two."""
    first, stop = math.floor(start_s / slot_s + 1e-6), math.ceil(stop_s / slot_s - 1e-6)
    step = 2 ** max(math.ceil(math.log2(max(stop - first, 1) / _BINS)), 0)
    return np.arange(first - first % step, max(stop, first + 1) + step, step, dtype=float)
