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

TIMES = {"time_s": 1, "time_ms": 1000}
"""How many of each make a second."""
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
    "time_s": ("time_s", "timestep_time", "time", "timestamp"),
    "time_ms": ("time_ms", "timestamp_ms"),
    "x_m": ("x_m", "easting"),
    "y_m": ("y_m", "northing"),
    "lon": ("lon", "longitude", "long", "lng"),
    "lat": ("lat", "latitude"),
    "x": ("x", "vehicle_x"),
    "y": ("y", "vehicle_y"),
}
# The units that a header may state, in `normal` form, and the name of a column in that unit.
_STATED = (
    (r"[kmg]?i?(bps|byte_per_s)", r"rate_\1"),
    (r"bytes", "bytes"),
    (r"ms|msecs?|millis|milliseconds", "time_ms"),
    (r"s|secs?|seconds", "time_s"),
    (r"[uµμn]s|(micro|nano)seconds|mins?|minutes|hours", r"time_\1"),
)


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
    for name in columns.keys() & {*TIMES, *RATES, "bytes"}:
        _check_unit(table, name, columns[name], known, name in given)
    return table, columns


def _check_unit(table: Table, name: str, header: str, known: Collection[str], given: bool) -> None:
    title = table.titles[table.headers.index(header)].strip()
    if name == "rate_bps" and "Bps" in title and not given:
        choices = f"columns: {{rate_bps: {title!r}}} or {{rate_byte_per_s: {title!r}}}"
        raise table.fault(table.header_line, f"{title!r} may be bits or bytes a second. Say which: {choices}.")
    for unit, template in _STATED:
        if template.startswith("time") == (name in TIMES) and (found := re.search(f"(?:^|_)({unit})(?:_|$)", header)):
            # Bytes in each second, or bytes since a row that is a second earlier, are often just called bytes.
            if (stated := found.expand(template)) != name and (stated, name) != ("bytes", "rate_byte_per_s"):
                cure = f"Write columns: {{{stated}: {title!r}}}" if stated in known else "Convert the column"
                text = f"{title!r} states another unit than {name}. {cure}, or correct the header."
                raise table.fault(table.header_line, text)
            return
