"""What one policy's run in one world leaves behind."""

from dataclasses import dataclass, field

from netsim.arrays import Rows


@dataclass
class Outcome:
    scores: dict[str, float]
    tables: dict[str, Rows] = field(default_factory=dict)
    """`users` or `devices`, and `grants` if they were asked for."""
    notes: list[str] = field(default_factory=list)
    """What a reader of the results should know. Equal notes are shown once."""
