"""Mahimahi's link traces: each line is a millisecond at which the link can deliver one packet."""

from array import array
from pathlib import Path

import numpy as np

from netsim.errors import InputError
from netsim.readers.trace import Log
from netsim.runtime.opening import opened

_PACKET_BITS = 8 * 1500
_PATTERN_MS, _PATTERN_LASTS_MS = 1000, 600_000


def read_mahimahi(path: Path) -> Log:
    """One user, whose packets arrive evenly over the time since those before them."""
    lines, last = array("q"), 0
    with opened(path) as file:
        for number, line in enumerate(file, 1):
            if (text := line.strip()) and not text.startswith("#"):
                if not (text.isdecimal() and len(text) < 11 and int(text) >= last):
                    fault = "should be the whole milliseconds since the start, and no fewer than on the line before"
                    raise InputError(f"{path}, line {number}: {text[:40]!r} {fault}")
                lines.append(last := int(text))
    if not last:
        raise InputError(f"{path} has no packet after time 0")
    time_ms, packets = np.unique(np.maximum(np.frombuffer(lines, np.int64), 1), return_counts=True)
    if last <= _PATTERN_MS:  # Mahimahi repeats a trace, so the single line `1` is a steady 12 Mbit/s
        repeats = _PATTERN_LASTS_MS // last
        time_ms, packets = (time_ms + last * np.arange(repeats)[:, None]).ravel(), np.tile(packets, repeats)
    rate_bps = np.append(packets * _PACKET_BITS * 1000 / np.diff(time_ms, prepend=0), 0)
    return Log.of_link(path, np.append(0, time_ms) / 1000, rate_bps)
