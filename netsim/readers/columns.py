"""Finding netsim's columns in a user's table, under the names that the scenario gives or those that are usual."""

import glob
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from netsim.errors import InputError, suggest
from netsim.readers.tables import Table, normal
from netsim.scenario.files import File

_USUAL = {
    "user": ("user", "user_id", "vehicle_id", "vehicle", "id"),
    "time_s": ("time_s", "timestep_time", "time", "timestamp"),
    "x_m": ("x_m", "easting"),
    "y_m": ("y_m", "northing"),
    "lon": ("lon", "longitude", "long", "lng"),
    "lat": ("lat", "latitude"),
    "x": ("x", "vehicle_x"),
    "y": ("y", "vehicle_y"),
}


def files_of(file: File) -> list[Path]:
    found = [file.path] if Path(file.path).is_file() else sorted(glob.glob(file.path, recursive=True))  # noqa: PTH207
    if not (paths := [Path(each) for each in found if Path(each).is_file()]):
        raise InputError(f"there is no file {file.path}")
    return paths


def find_columns(
    path: Path, file: File, forms: Sequence[Sequence[str]], optional: Sequence[str]
) -> tuple[Table, dict[str, str]]:
    """The table, and the header of each column: those of the first of the forms that it has, and any optional ones."""
    known = {*optional, *(name for form in forms for name in form)}
    given = {"time_s" if name == "time" else name: normal(str(header)) for name, header in file.columns.items()}
    if unknown := sorted(given.keys() - known):
        raise InputError(f"columns: netsim has no use for {unknown[0]!r} here. {suggest(unknown[0], known)}")
    if not (forms := [form for form in forms if given.keys() <= {*form, *optional}]):
        raise InputError(f"columns: {', '.join(given)} don't go together")

    def match(headers: Collection[str]) -> dict[str, str] | None:
        free = set(headers) - set(given.values())
        usual = {name: next((each for each in _USUAL.get(name, (name,)) if each in free), None) for name in known}
        found = {name: header for name, header in (usual | given).items() if header in headers and header}
        form = next((form for form in forms if {*form, *given} <= found.keys()), None)
        return {name: found[name] for name in (*form, *optional) if name in found} if form else None

    numbered = [header for header in file.columns.values() if isinstance(header, int)]
    wanted = " or ".join(
        ",".join(str(file.columns.get(name, name)) for name in dict.fromkeys([*form, *given])) for form in forms
    )
    if numbered:
        table = Table.find(path, lambda cells: len(cells) >= max(*numbered, 2), f"{max(numbered)} columns")
        table = replace(
            table, header_line=table.header_line - 1, headers=[str(i + 1) for i in range(len(table.headers))]
        )
    else:
        table = Table.find(path, lambda headers: bool(match(headers)), f"{wanted} (`columns` can name others)")
    if not (columns := match(table.headers)):
        raise InputError(f"columns: give a number from 1 for each of {wanted}")
    return table, columns
