"""The NR networks that nr.py and release.py time."""

SUBBANDS, PRBS = 17, 272
LOADED = {"fading": "doppler", "interference": "load"}
EVERYTHING = LOADED, {"csi_period_ms": 0}
AS_SIONNA = (
    {"fading": "rayleigh", "interference": True},
    {"csi_period_ms": 0, "csi_delay_ms": 0, "harq_attempts": 1, "harq_delay_ms": 0.5},
)


def urban_macro(sites, stay_s, channel, link, traffic=None):
    """Three-sector cells with ten users each, by default full buffers."""
    cells = {"layout": "hex", "count": sites, "sectors": 3, "wrap_around": True, "antennas": 1}
    cells |= {"bandwidth_mhz": 100, "residual_mhz": 100, "residual_sd": 0}
    downlink = {
        "cells": cells,
        "channel": {"path_loss": {"model": "uma"}, "noise_dbm": -85, "shadowing": {}, **channel},
        "link": {"model": "nr", "prbs": PRBS, "subbands": SUBBANDS, "mcs_table": 1, **link},
        "users": {"count": 30 * sites, "stay_s": stay_s, "speed_mps": 3, **(traffic or {"full_buffer": True})},
    }
    return {"clock": {"slot_ms": 0.5, "slots_per_frame": 2000}, "bounds": False, "downlink": downlink}
