"""The schema of a reference to a user's table, trace or array."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag

from netsim.scenario.fields import Section, between, positive

Format = Literal["table", "sumo", "gpx", "ns2", "bonnmotion", "mahimahi", "sabre"]


class File(Section):
    path: str
    """A file, or a pattern such as `logs/*.csv`. A bare path stands for `{path: ...}`."""
    format: Format | None = None
    """By default the suffix says: `.xml` is `sumo`, `.gpx` is `gpx`, `.tcl` and `.ns_movements` are `ns2`,
    `.movements` is `bonnmotion`, `.json` is `sabre`, and any other is a `table`."""
    columns: dict[str, str | int] = {}
    """For netsim's names, the file's own headers. In a file without headers, the columns' numbers from 1."""
    time_format: str | None = None
    """How dates are written, as for `strptime`, or `ISO8601`. By default, times are seconds."""
    coordinates: Literal["metres", "degrees"] | None = None
    """Needed only where the file doesn't say. Degrees are WGS84, longitude first."""
    max_gap_s: Annotated[float, positive(1e9)] | None = None
    """Rows that are further apart end a drive. By default 10 s or five usual steps, whichever is longer."""


def _distinct(axes: list[str]) -> list[str]:
    if len(set(axes)) < len(axes):
        raise ValueError("an axis is listed twice")
    return axes


def _both_ways(value: Any) -> Any:
    return value if isinstance(value, list) else [value, value]


_Pair = Field(min_length=2, max_length=2)
_Tile = Annotated[
    list[Annotated[float, positive(1e6)]],
    _Pair,
    BeforeValidator(_both_ways, json_schema_input_type=float | list[float]),
]


class MapFile(File):
    variable: str | None = None
    """Which array of a `.mat` or `.npz` file, if it has several."""
    axes: Annotated[list[Literal["cell", "y", "x"]], AfterValidator(_distinct)] | None = None
    """The order of an array's axes: by default `[cell, y, x]`."""
    tile_m: _Tile | None = None
    """For an array: the side of a tile, or its sides along x and y."""
    origin_m: Annotated[list[Annotated[float, between(-1e8, 1e8)]], _Pair] | None = None
    """For an array: x and y of the centre of its first tile."""


class ChannelFile(Section):
    path: str
    """A table or an array. A bare path stands for `{path: ...}`."""
    variable: str | None = None
    """Which array of a `.mat` or `.npz` file. By default `h` or `H`, or else the only one that can be meant."""
    axes: (
        Annotated[list[Literal["trial", "block", "device", "antenna", "receiver"]], AfterValidator(_distinct)] | None
    ) = None
    """The order of an array's axes, such as `[device, antenna, trial]`. One that is left out has the length 1."""


def as_file(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


FileOrPath = Annotated[File, BeforeValidator(as_file, json_schema_input_type=str | File)]
MapOrPath = Annotated[MapFile, BeforeValidator(as_file, json_schema_input_type=str | MapFile)]
ChannelsOrPath = Annotated[
    Annotated[str, Tag("<path>")] | Annotated[ChannelFile, Tag("<file>")],
    Discriminator(lambda value: "<path>" if isinstance(value, str) else "<file>"),
]
