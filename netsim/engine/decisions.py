"""Checking what a policy returns, so that a bad decision never becomes a plausible score."""

from typing import Any

import numpy as np

from netsim.arrays import FloatArray
from netsim.errors import PolicyError

_TOLERANCE = 1e-6


def numbers(decision: Any, shape: tuple[int, ...], method: str, meaning: str) -> FloatArray:
    try:
        array = np.asarray(decision)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "fiub":
        raise PolicyError(f"{method} returned {repr(decision)[:60]}, and should return {meaning}")
    if array.shape != shape:
        raise PolicyError(f"{method} returned the shape {array.shape}, and should return {shape}: {meaning}")
    return array


def dimensions(decision: Any) -> int:
    """Also of one that is no array."""
    return decision.ndim if type(decision) is np.ndarray else np.asarray(decision, object).ndim


def checked_plan(decision: Any, shape: tuple[int, ...]) -> FloatArray:
    return _amounts(numbers(decision, shape, "plan", "a share for each user and frame"), "plan", "share")


def checked_wait(decision: Any, users: int) -> FloatArray:
    """One number, or one for each user."""
    meaning = "None, or the seconds to its next call: one number, or one for each user of the forecast"
    shape = (users,) if np.iterable(decision) else ()
    wait_s = numbers(np.inf if decision is None else decision, shape, "on_frame", meaning)
    if not (wait_s >= 0).all():
        raise PolicyError(f"on_frame returned {repr(decision)[:60]}, and should return {meaning}")
    return wait_s


def checked_powers(decision: Any, budget_mw: float, cap_mw: FloatArray) -> FloatArray:
    array = numbers(decision, cap_mw.shape, "allocate", "a power in mW for each device")
    power_mw = _amounts(array, "allocate", "power")
    if power_mw.sum() > budget_mw * (1 + _TOLERANCE):
        raise PolicyError(f"allocate spent {power_mw.sum():.8g} mW, over the budget of {budget_mw:g} mW")
    if (over := power_mw > cap_mw * (1 + _TOLERANCE)).any():
        k = over.argmax()
        raise PolicyError(f"allocate gave device {k} {power_mw[k]:.8g} mW, over its cap of {cap_mw[k]:g} mW")
    return power_mw


def _amounts(array: FloatArray, method: str, what: str) -> FloatArray:
    for bad, fault in ((np.isnan(array), "NaN"), (np.isinf(array), "infinite"), (array < 0, "negative")):
        if bad.any():
            at = np.argwhere(bad)[0].tolist()
            raise PolicyError(f"{method} returned a {what} that is {fault}, at {at}: {array[tuple(at)]:g}")
    return array.astype(float)
