"""The columns in which a list of sites gives each its own power, height, azimuth and tier."""

import numpy as np
import pandas as pd

from netsim.readers.tables import Table

_RANGES = {
    "power_w": (1e-6, 1e6),
    "power_dbm": (-30, 90),
    "height_m": (1.5, 1000),
    "azimuth_deg": (-360, 360),
    "compass_deg": (-360, 360),
}
_TIERS = dict.fromkeys(("0", "0.0", "macro"), 0) | dict.fromkeys(("1", "1.0", "small", "micro", "pico", "femto"), 1)
COLUMNS = (*_RANGES, "tier")


def read(table: Table, rows: pd.DataFrame, by_compass: bool) -> pd.DataFrame:
    """`power_w`, `height_m` and `bearing_deg`, which are NaN where they aren't given, and `tier`."""
    given = rows.reindex(columns=COLUMNS)
    for name, (least, most) in _RANGES.items():
        if len(wrong := given[name][(given[name] < least) | (given[name] > most)]):
            raise table.fault(wrong.index[0], f"{name} should be from {least:g} to {most:g}, not {wrong.iloc[0]:g}")
    words = given["tier"].astype("str").fillna("0").str.lower().str.replace(",", ".")
    if len(wrong := words[~words.isin(_TIERS)]):
        raise table.fault(wrong.index[0], f"tier should be 0 or macro, or 1 or small, not {wrong.iloc[0]!r}")
    tier = words.map(_TIERS)
    bearing_deg = (90 - given["compass_deg"]).fillna(90 - given["azimuth_deg"] if by_compass else given["azimuth_deg"])
    bearing_deg = bearing_deg.where(tier == 0)  # lists often give 0 for a small cell's rod antenna
    return pd.DataFrame(
        {
            "power_w": given["power_w"].fillna(10 ** (given["power_dbm"] / 10 - 3)),
            "height_m": given["height_m"],
            "bearing_deg": np.mod(bearing_deg, 360),
            "tier": tier,
        }
    )
