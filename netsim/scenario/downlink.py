"""The schema of the downlink. Defaults are those of the paper by Guo and Yang."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from netsim.scenario.fields import (
    ONE_OR_MORE,
    KeyedError,
    Random,
    RandomWhole,
    Section,
    Uniform,
    Whole,
    always_between,
    between,
    either,
    positive,
)
from netsim.scenario.propagation import LogDistance, PathLoss

MAX_USERS = 2_000_000
MAX_CELLS = 10_000
MAX_SECONDS = 1e6
PATHS: tuple[str, ...] = ()
CODE: tuple[str, ...] = ()
ALTERNATIVES = {"downlink.channel": [{"edge_snr_db"}, {"noise_dbm"}]}


class Cells(Section):
    count: Annotated[Whole, between(1, MAX_CELLS)] = 4
    """Cells, two radii apart on a line."""
    radius_m: Annotated[float, between(1, 1e6)] = 250.0
    """Half the distance between neighbouring sites."""
    antennas: Annotated[Whole, between(1, 4096)] = 8
    """Transmit antennas at each site."""
    power_w: Annotated[float, positive(1e6)] = 40.0
    """Transmit power over the whole band. It matters only with `noise_dbm`."""
    bandwidth_mhz: Annotated[float, positive(1e5)] = 20.0
    """The whole band, and so the most that a slot's residual bandwidth can be."""
    residual_mhz: Annotated[list[Annotated[float, between(0, 1e5)]], Field(min_length=1), ONE_OR_MORE] = [10.0, 5.0]
    """The mean bandwidth that real-time traffic leaves over, repeated along the cells."""
    residual_sd: Annotated[float, between(0, 10)] = 0.2
    """Its standard deviation from slot to slot, as a share of the mean."""

    @model_validator(mode="after")
    def _residual_fits(self) -> Self:
        if max(self.residual_mhz) > self.bandwidth_mhz:
            raise KeyedError(
                "residual_mhz", f"{max(self.residual_mhz):g} is more than bandwidth_mhz ({self.bandwidth_mhz:g})"
            )
        if not any(self.residual_mhz[: self.count]):
            raise KeyedError("residual_mhz", "no cell has any bandwidth left")
        return self


class Channel(Section):
    path_loss: PathLoss = LogDistance()
    """The loss by distance."""
    edge_snr_db: Annotated[float, between(-100, 200)] | None = None
    """The SNR at `radius_m`, before the array gain: 5 unless `noise_dbm` is given."""
    noise_dbm: Annotated[float, between(-300, 100)] | None = None
    """Noise power over the whole band, in place of `edge_snr_db`."""
    fading: Literal["rayleigh", "none"] = "rayleigh"
    """Small-scale fading, independent from slot to slot."""

    @model_validator(mode="before")
    @classmethod
    def _one_noise_level(cls, data: Any) -> Any:
        return either(data, "edge_snr_db", 5.0, "noise_dbm")


class Users(Section):
    count: Annotated[RandomWhole, always_between(1, MAX_USERS)] = 40
    """Users, who all ask for a file at time 0."""
    roads_m: Annotated[list[Annotated[float, between(-1e6, 1e6)]], Field(min_length=1), ONE_OR_MORE] = [
        50.0,
        100.0,
        150.0,
    ]
    """Each road's distance from the line of sites. A user takes one at random."""
    speed_mps: Annotated[Random, always_between(0, 1e4)] = Uniform[float](uniform=[10.0, 25.0])
    """Each user's constant speed."""
    file_mbyte: Annotated[Random, always_between(1e-6, 1e9)] = 1.0
    """The size of each file, in 10⁶ bytes."""
    deadline_s: Annotated[Random, always_between(1e-6, MAX_SECONDS)] = 30.0
    """The time from a request to its deadline, rounded down to whole slots."""
    grace_s: Annotated[float, between(0, MAX_SECONDS)] = 30.0
    """How long a late file stays in the network."""


class Downlink(Section):
    cells: Cells = Cells()
    channel: Channel = Channel.model_validate({})
    users: Users = Users()

    def idle_keys(self) -> Iterator[tuple[str, str]]:
        """Patterns of the dotted keys that can have no effect, with the reason."""
        if self.channel.edge_snr_db is not None:
            yield (
                "downlink.cells.power_w downlink.channel.path_loss.intercept_db",
                "edge_snr_db fixes the SNR. Set downlink.channel.noise_dbm in its place",
            )
