"""Finding netsim's columns in a user's table, under the names that the scenario gives or those that are usual."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from netsim.errors import InputError, suggest
from netsim.readers.coordinates import Unit
from netsim.readers.tables import Table, normal
from netsim.scenario.files import File

Choice = Sequence[tuple[str, ...]]
"""The ways to give one quantity, such as a position. Each is some of netsim's names for columns."""

TIMES = {"time_s": 1, "time_ms": 1e3, "time_us": 1e6, "time_ns": 1e9, "time_day": 1 / 86_400}
GAPS = {"gap_s": 1, "gap_ms": 1e3}
"""How many of each make a second."""
GAINS = ("gain_db", "gain", "rx_dbm")
RATES = {
    "rate_mbps": 1e6,
    "rate_kbps": 1e3,
    "rate_bps": 1.0,
    "rate_mbyte_per_s": 8e6,
    "rate_kbyte_per_s": 8e3,
    "rate_byte_per_s": 8.0,
}
PAIRS: dict[tuple[str, ...], Unit | None] = {("x_m", "y_m"): "metres", ("lon", "lat"): "degrees", ("x", "y"): None}

_USUAL = {
    "user": ("user", "user_id", "vehicle_id", "vehicle", "id"),
    "time_s": ("time_s", "timestamp_s", "timestep_time", "time", "timestamp", "frame_time_relative"),
    "time_ms": ("time_ms", "timestamp_ms"),
    "time_us": ("time_us", "timestamp_us", "time_μs"),
    "time_ns": ("time_ns", "timestamp_ns"),
    "x_m": ("x_m", "easting"),
    "y_m": ("y_m", "northing"),
    "lon": ("lon", "longitude", "long", "lng"),
    "lat": ("lat", "latitude"),
    "x": ("x", "vehicle_x"),
    "y": ("y", "vehicle_y"),
    "site": ("site", "site_id", "site_name", "mast", "mast_id", "tower", "tower_id"),
    "power_w": ("power_w", "tx_power_w"),
    "power_dbm": ("power_dbm", "tx_power_dbm"),
    "height_m": ("height_m", "antenna_height_m"),
    "azimuth_deg": ("azimuth_deg", "azimuth"),
    "gain_db": ("gain_db", "path_gain_db"),
    "gain": ("gain", "path_gain"),
    "rx_dbm": ("rx_dbm", "rss_dbm", "rx_power_dbm"),
    "size_byte": ("size_byte", "size_bytes", "bytes", "size", "length", "frame_len"),
    "flow": ("flow", "flow_id", "stream", "user", "user_id"),
    "direction": ("direction", "destination", "ip_dst", "dst"),
}
# For each quantity: the units that a header may state, in `normal` form, and the name of a column in that unit.
_TIME_UNITS = {
    "ms|msecs?|millis|milliseconds": "ms",
    "s|secs?|seconds": "s",
    "[uμ]s|[uμ]secs?|micros|microseconds": "us",
    "ns|nsecs?|nanos|nanoseconds": "ns",
    "days": "day",
    "mins?|minutes|hours": r"\1",
}
_UNITS: dict[tuple[str, ...], dict[str, str]] = {
    tuple(TIMES): {unit: f"time_{name}" for unit, name in _TIME_UNITS.items()},
    tuple(GAPS): {unit: f"gap_{name}" for unit, name in _TIME_UNITS.items()},
    (*RATES, "bytes"): {"[kmg]?i?(?:bps|byte_per_s)": r"rate_\1", "bytes": "bytes"},
    GAINS: {"dbm|rssi?": "rx_dbm", "db": "gain_db", "linear": "gain", "m?w|dbw": r"rx_\1"},
    ("power_w", "power_dbm"): {"dbm|dbw|[km]?w": r"power_\1"},
    ("height_m",): {"ft|feet|km": r"height_\1"},
    ("azimuth_deg", "compass_deg"): {"rad|radians": "azimuth_rad"},
    ("size_byte",): {"[km]i?(?:b|bytes?)|[km]?bits?": r"size_\1"},
}


def pairs(preferred: Unit | None) -> Choice:
    return sorted(PAIRS, key=lambda pair: preferred is None or PAIRS[pair] != preferred)


def find_columns(
    path: Path, file: File, choices: Sequence[Choice], optional: Sequence[str] = (), other: Collection[str] = ()
) -> tuple[Table, dict[str, str]]:
    """The table, and the header of each column: the first way of each choice that it has, and any optional ones.

    A line with one of the `other` headers is a header too, and then there may be no columns.
    """
    known = {*optional, *(name for choice in choices for way in choice for name in way)}
    given = {"time_s" if name == "time" else name: normal(str(header)) for name, header in file.columns.items()}
    if unknown := sorted(given.keys() - known):
        raise InputError(f"columns: netsim has no use for {unknown[0]!r} here. {suggest(unknown[0], known)}")
    allowed = [[way for way in choice if given.keys() & set().union(*choice) <= set(way)] for choice in choices]
    if not all(allowed):
        raise InputError(f"columns: {', '.join(given)} don't go together")

    def match(headers: Collection[str]) -> dict[str, str]:
        free = set(headers) - set(given.values())
        usual = {name: next((each for each in _USUAL.get(name, (name,)) if each in free), None) for name in known}
        found = {name: header for name, header in (usual | given).items() if header in headers and header}
        ways = [next((way for way in choice if set(way) <= found.keys()), ()) for choice in allowed]
        names = [name for way in (*ways, optional) for name in way if name in found]
        return {name: found[name] for name in names} if all(ways) and given.keys() <= found.keys() else {}

    needed: list[Choice] = [*allowed, *([(name,)] for name in optional if name in given)]
    wanted = ", and ".join(
        " or ".join(",".join(str(file.columns.get(name, name)) for name in way) for way in choice) for choice in needed
    )
    if numbered := [header for header in file.columns.values() if isinstance(header, int)]:
        table = Table.choose(
            path,
            lambda table: len(table.titles) >= max(*numbered, 2) and not table.titles[0].startswith(("#", "%")),
            f"{max(*numbered, 2)} columns",
        ).numbered()
        if not match(table.headers):
            raise InputError(f"columns: give a number from 1 for each of {wanted}")
    else:
        wanted += " (`columns` can give other headers these names: take the name with the column's own unit)"
        table = Table.find(path, lambda headers: bool(match(headers) or set(other) & set(headers)), wanted)
    columns = match(table.headers)
    for name, header in columns.items():
        _check_unit(table, name, header, known, name in given)
    return table, columns


def renaming(name: str, title: str) -> str:
    """What a scenario says to give a column this name."""
    return f"columns: {{{name}: {title if title.isdigit() else repr(title)}}}"


def stated_time(header: str) -> str | None:
    return _stated("time_s", header)


def _stated(name: str, header: str) -> str | None:
    """What a column of the same quantity as `name` is called, in the unit that the header states."""
    units = next((units for names, units in _UNITS.items() if name in names), {})
    for unit, template in units.items():
        if found := re.search(f"(?:^|_)({unit})(?:_|$)", header):
            return found.expand(template)
    return None


def _check_unit(table: Table, name: str, header: str, known: Collection[str], given: bool) -> None:
    title = table.title_of(header)
    if name == "rate_bps" and "Bps" in title and not given:
        choices = f"columns: {{rate_bps: {title!r}}} or {{rate_byte_per_s: {title!r}}}"
        raise table.fault(table.header_line, f"{title!r} may be bits or bytes a second. Say which: {choices}.")
    if name in GAINS and "rsrp" in header:
        cure = "Add 10 log10(12 × the PRBs), and call the column rx_dbm."
        raise table.fault(table.header_line, f"{title!r} is the power of one subcarrier, not of the band. {cure}")
    stated = _stated(name, header)
    # Bytes in each second, or bytes since a row that is a second earlier, are often just called bytes.
    if stated not in (None, name) and (stated, name) != ("bytes", "rate_byte_per_s"):
        cure = f"Write {renaming(stated, title)}" if stated and stated in known else "Convert the column"
        text = f"{title!r} states another unit than {name}. {cure}, or correct the header."
        raise table.fault(table.header_line, text)
