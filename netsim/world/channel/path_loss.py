"""Path loss in dB by ground distance."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from netsim.arrays import FloatArray
from netsim.scenario.downlink import Shadowing
from netsim.scenario.propagation import LogDistance, PathLoss, PathLossOrOwn, Standard

LossDb = Callable[[FloatArray], FloatArray]
Heights = float | FloatArray

_LIGHT_MPS = 3e8  # as TR 38.901 rounds it
_SITE_HEIGHT_M = {"uma": 25.0, "umi": 10.0, "rma": 35.0}
_BUILDING_M = {"uma": 20.0, "rma": 5.0}
_STREET_M = 20.0
_SHADOWING = {
    "uma-los": (4.0, 37.0),
    "uma-nlos": (6.0, 50.0),
    "umi-los": (4.0, 10.0),
    "umi-nlos": (7.82, 13.0),
    "rma-los": (4.0, 37.0),
    "rma-nlos": (8.0, 120.0),
    "uma-indoors": (7.0, 7.0),
    "umi-indoors": (7.0, 7.0),
    "rma-indoors": (8.0, 120.0),
    "itu-umi-los": (3.0, 10.0),
    "itu-umi-nlos": (4.0, 13.0),
}
"""The standard deviation in dB, and the decorrelation distance. Those of M.2135 are listed only where they differ."""
SIGHT_M = {"uma": 50.0, "umi": 50.0, "rma": 60.0}
"""The distance over which line of sight decorrelates."""
LEAST_M = {"uma": 35.0, "umi": 10.0, "rma": 35.0, "itu-uma": 25.0, "itu-umi": 10.0, "itu-rma": 35.0}
"""No user is dropped nearer to a site."""


def model(config: PathLoss, site_m: Heights | None = None) -> LossDb:
    """From sites of these heights, or else of the model's own."""
    formulas: dict[type, Any] = {LogDistance: log_distance, Standard: partial(standard, site_m=site_m)}
    return partial(formulas[type(config)], config)


def log_distance(config: LogDistance, distance_m: FloatArray) -> FloatArray:
    loss: FloatArray = config.intercept_db + config.slope_db * np.log10(np.maximum(distance_m, 1.0))
    return loss


def standard(config: Standard, distance_m: FloatArray, site_m: Heights | None = None) -> FloatArray:
    """Outdoors. Where line of sight is drawn, it is the mean in dB."""
    clear, blocked = clear_and_blocked(config, distance_m, config.user_height_m, site_m)
    if config.drawn:
        return blocked + sight_chance(config, distance_m, config.user_height_m) * (clear - blocked)
    return blocked if config.model.endswith("nlos") else clear


def sight_chance(config: Standard, outdoors_m: FloatArray, user_m: float | FloatArray) -> FloatArray:
    """Table 7.4.2-1 of 3GPP TR 38.901. For users up to 13 m high, it is also table A1-3 of ITU-R M.2135."""
    if not config.drawn:
        return np.full(outdoors_m.shape, float(config.model.endswith("-los")))
    if config.area == "rma":
        return np.exp(-np.maximum(outdoors_m - 10, 0) / 1000)
    d = np.maximum(outdoors_m, 18.0)
    chance: FloatArray = 18 / d + np.exp(-d / (63 if config.area == "uma" else 36)) * (1 - 18 / d)
    if config.area == "uma":
        chance *= 1 + (np.maximum(user_m - 13, 0) / 10) ** 1.5 * 1.25e-6 * (d * d * d) * np.exp(-d / 150)
    return np.minimum(chance, 1.0)


def clear_and_blocked(
    config: Standard, distance_m: FloatArray, user_m: Heights, site_m: Heights | None = None
) -> tuple[FloatArray, FloatArray]:
    """The loss with line of sight, and that without, which is never less."""
    site_m = heights_m(config)[0] if site_m is None else site_m
    formulas = _m2135 if config.is_itu else _tr38901
    clear, blocked = formulas(config, np.maximum(distance_m, 10.0), user_m, site_m)
    return clear, np.maximum(clear, blocked)


def _tr38901(config: Standard, ground_m: FloatArray, user_m: Heights, site_m: Heights) -> tuple[FloatArray, FloatArray]:
    """Table 7.4.1-1 of 3GPP TR 38.901."""
    direct_m = np.sqrt(ground_m**2 + (site_m - user_m) ** 2)
    if config.area == "rma":
        clear = _rural_clear(config, ground_m, direct_m, user_m, site_m)
        return clear, _macro_blocked(config, direct_m, user_m, site_m)
    log_f = np.log10(config.carrier_ghz)
    log_d = np.log10(direct_m)
    break_m = breakpoint_m(config, user_m, site_m)
    log_break = np.log10(break_m**2 + (site_m - user_m) ** 2)
    if config.area == "uma":
        clear = np.where(ground_m <= break_m, 22 * log_d, 40 * log_d - 9 * log_break) + (28 + 20 * log_f)
        return clear, 39.08 * log_d + (13.54 + 20 * log_f - 0.6 * (user_m - 1.5))
    clear = np.where(ground_m <= break_m, 21 * log_d, 40 * log_d - 9.5 * log_break) + (32.4 + 20 * log_f)
    return clear, 35.3 * log_d + (22.4 + 21.3 * log_f - 0.3 * (user_m - 1.5))


def _m2135(config: Standard, ground_m: FloatArray, user_m: Heights, site_m: Heights) -> tuple[FloatArray, FloatArray]:
    """Table A1-2 of ITU-R M.2135, for hexagonal cells. All its distances are along the ground."""
    if config.area == "rma":
        clear = _rural_clear(config, ground_m, ground_m, user_m, site_m)
        return clear, _macro_blocked(config, ground_m, user_m, site_m)
    log_f = np.log10(config.carrier_ghz)
    log_d = np.log10(ground_m)
    beyond = 40 * log_d + (7.8 - 18 * np.log10((site_m - 1) * (user_m - 1)) + 2 * log_f)
    clear = np.where(ground_m <= breakpoint_m(config, user_m, site_m), 22 * log_d + (28 + 20 * log_f), beyond)
    if config.area == "uma":
        return clear, _macro_blocked(config, ground_m, user_m, site_m)
    return clear, 36.7 * log_d + (22.7 + 26 * log_f)


def _rural_clear(
    config: Standard, ground_m: FloatArray, distance_m: FloatArray, user_m: Heights, site_m: Heights
) -> FloatArray:
    """Both standards have this formula, and the next. They differ in how they measure `distance_m`."""
    building_m = _BUILDING_M[config.area]
    break_m = breakpoint_m(config, user_m, site_m)
    near_m = np.where(ground_m <= break_m, distance_m, break_m)
    return np.asarray(
        20 * np.log10(40 * np.pi * near_m * config.carrier_ghz / 3)
        + min(0.03 * building_m**1.72, 10) * np.log10(near_m)
        - min(0.044 * building_m**1.72, 14.77)
        + 0.002 * np.log10(building_m) * near_m
        + 40 * np.log10(distance_m / near_m)
    )


def _macro_blocked(config: Standard, distance_m: FloatArray, user_m: Heights, site_m: Heights) -> FloatArray:
    building_m = _BUILDING_M[config.area]
    at_1_km = (
        161.04
        - 7.1 * np.log10(_STREET_M)
        + 7.5 * np.log10(building_m)
        - (24.37 - 3.7 * (building_m / site_m) ** 2) * np.log10(site_m)
        + 20 * np.log10(config.carrier_ghz)
        - (3.2 * np.log10(11.75 * user_m) ** 2 - 4.97)
    )
    return np.asarray((43.42 - 3.1 * np.log10(site_m)) * (np.log10(distance_m) - 3) + at_1_km)


def breakpoint_m(config: Standard, user_m: Heights, site_m: Heights) -> float | FloatArray:
    heights = 2 * np.pi * site_m * user_m if config.area == "rma" else 4 * (site_m - 1) * (user_m - 1)
    return heights * config.carrier_ghz * 1e9 / _LIGHT_MPS


def shadowing(
    config: PathLossOrOwn, given: Shadowing, distance_m: FloatArray, site_m: Heights, state: str | None = None
) -> tuple[float | FloatArray, float]:
    """The standard deviation in dB at these distances, and the decorrelation distance: as given, or the model's."""
    name = (f"{config.family}-{state}" if state else config.model) if isinstance(config, Standard) else ""
    own_db, own_m = _SHADOWING.get(name) or _SHADOWING.get(name.removeprefix("itu-"), (6.0, 50.0))
    decorrelation_m = given.decorrelation_m or own_m
    if given.sd_db is None and isinstance(config, Standard) and name.endswith("rma-los"):
        return np.where(distance_m <= breakpoint_m(config, config.user_height_m, site_m), own_db, 6.0), decorrelation_m
    return own_db if given.sd_db is None else given.sd_db, decorrelation_m


def heights_m(config: PathLossOrOwn) -> tuple[float, float]:
    """Of a site, and of a user outdoors. A model that has none takes those of `uma`."""
    if not isinstance(config, Standard):
        return _SITE_HEIGHT_M["uma"], 1.5
    return config.site_height_m or _SITE_HEIGHT_M[config.area], config.user_height_m
