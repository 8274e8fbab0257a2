"""The NR networks that nr.py and release.py time."""

SUBBANDS, PRBS = 17, 272
LOADED = {"fading": "doppler", "interference": "load"}
EVERYTHING = LOADED, {"csi_period_ms": 0}
RICIAN = {"fading": {"model": "doppler", "k_factor_db": 9, "interferers": True}, "interference": "load", "in_car": 1}
AS_3GPP = RICIAN | {"path_loss": {"model": "itu-uma"}}, {"csi_period_ms": 0, "cqi": "wideband"}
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


def as_3gpp(sites, stay_s, **link):
    """With all of 3GPP's way of measuring too."""
    scenario = urban_macro(sites, stay_s, AS_3GPP[0], AS_3GPP[1] | link)
    scenario["downlink"]["cells"]["antenna"] = {"gain_dbi": 17, "spread_deg": 25.7}
    scenario["downlink"]["users"] |= {"count": None, "per_cell": 10, "warmup_s": 0.2}
    return scenario
