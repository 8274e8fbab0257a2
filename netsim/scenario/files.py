"""The schema of a reference to a user's table or trace."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from netsim.scenario.fields import Section, positive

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


def as_file(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


FileOrPath = Annotated[File, BeforeValidator(as_file, json_schema_input_type=str | File)]
