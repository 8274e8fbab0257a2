"""The network traces of Sabre, the video simulator of Spiteri, Sitaraman and Sparacio."""

from pathlib import Path
from typing import Annotated, NotRequired, TypedDict

import numpy as np
from pydantic import Field

from netsim.errors import InputError
from netsim.readers.trace import Log
from netsim.runtime.opening import read_json

_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Period(TypedDict):
    duration_ms: _Amount
    bandwidth_kbps: _Amount
    latency_ms: NotRequired[_Amount]


def read_network(path: Path) -> Log:
    """One user, for whom each bandwidth holds for its duration."""
    periods = read_json(path, list[_Period], "Sabre's network trace, a list of duration_ms and bandwidth_kbps")
    time_ms = np.cumsum([0.0, *(each["duration_ms"] for each in periods)])
    if not time_ms[-1]:
        raise InputError(f"{path} has no period with a duration")
    rate_bps = np.array([*(1000 * each["bandwidth_kbps"] for each in periods), 0.0])
    notes: tuple[str, ...] = ()
    if any(each.get("latency_ms") for each in periods):
        notes = ("The latency_ms of Sabre's traces has no effect. A video's request_delay_ms stands for it.",)
    return Log.of_link(path, time_ms / 1000, rate_bps, notes)
