"""What a controller sees of the network, and what it decides."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from netsim.arrays import FloatArray, IntArray, frozen


class Controls(NamedTuple):
    """A controller's answer. What it leaves out stays as it is."""

    power: Any = None
    """[cell] or [cell, subband]: a factor on the cell's power, whose mean over its subbands is at most 1. At 0 nothing
    is sent there. It doesn't change who is in which cell."""
    awake: Any = None
    """[cell]. One that is off serves nobody, and interferes with nobody."""
    bias_db: Any = None
    """[cell]: a user takes the awake cell with the highest received power at full power, plus this."""
    cell: Any = None
    """[user]: puts it in that cell, or with -1 leaves it to the rule above."""


class Measurements(Protocol):
    """What costs too much to work out for a controller that never reads it."""

    def cell(self) -> IntArray: ...

    def gain(self) -> FloatArray: ...

    def rate_bps(self, controls: Controls | None) -> FloatArray: ...


@dataclass(frozen=True)
class Network:
    """The network at one moment. Its arrays are read-only."""

    user: IntArray
    """The numbers of those present, ascending."""
    queued_bits: FloatArray
    """[user]"""
    throughput_bps: FloatArray
    """[user]: the bits that it received in the past period, over that period's length."""
    tier: IntArray
    """[cell]: 0 for a macro cell, and 1 for a small one."""
    power_w: FloatArray
    """[cell]: its full power."""
    load: FloatArray
    """[cell]: the share of the past period that it granted."""
    x_m: FloatArray
    y_m: FloatArray
    """[cell]: the place of its site. On a map, that of its highest gain."""
    bearing_deg: FloatArray
    """[cell]: where a sector faces, anticlockwise from the x axis. NaN for a cell that radiates all round."""
    controls: Controls
    """All four, as they have been set."""
    now_s: float
    noise_w: float
    """A user's, over the whole band."""
    subbands: int
    _measurements: Measurements = field(repr=False)

    @cached_property
    def cell(self) -> IntArray:
        """[user]: the one that it has under the present controls."""
        return frozen(self._measurements.cell())

    @cached_property
    def gain(self) -> FloatArray:
        """[user, cell]: the present mean gain as a ratio, without the array gain. 0 for a cell that isn't near."""
        return frozen(self._measurements.gain())

    def rate_bps(self, controls: Controls | None = None) -> FloatArray:
        """[user, cell]: the mean rate that a user alone would get from each cell, while all others send.

        With `controls`, as it would be if they were set. A cell that is still waking counts as awake.
        """
        return self._measurements.rate_bps(controls)
