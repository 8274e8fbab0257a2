"""The schema of the uplink's pairs, shadowing and fading."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Tag, model_validator

from netsim.scenario.distributions import Random, Uniform, always_between
from netsim.scenario.fields import KeyedError, Section, Whole, between, positive

MAX_DEVICES = 2_000
USUAL_SPEED_MPS = 1.0
DOPPLER_COHERENCE_S = 0.02
Speed = Annotated[Random, always_between(0, 1000)]


class Pairs(Section):
    """Senders that each have a receiver of their own, and interfere at the others'. All have one antenna."""

    count: Annotated[Whole, between(1, MAX_DEVICES)] = 10
    """The number of pairs."""
    max_power_mw: Annotated[float, positive(1e9)] = 1.0
    """The most that a sender can send with."""
    energy_mj: Annotated[float, positive(1e15)] | None = None
    """All that a sender can spend. Unlimited by default."""
    area_m: Annotated[float, positive(1e7)] | None = None
    """The side of a square over which the senders are spread, with `uplink.path_loss` on every link. Without it or
    `cells`, every link's mean gain is 1: the Gaussian interference channel."""
    distance_m: Annotated[Random, always_between(1e-6, 1e6)] = Uniform[float](uniform=[2.0, 65.0])
    """In an area: from a sender to its own receiver, in any direction."""
    cells: Annotated[Whole, between(1, MAX_DEVICES)] | None = None
    """In place of an area: this many hexagonal cells. Each pair takes one at random, with its sender at the site and
    its receiver anywhere in the cell."""
    radius_m: Annotated[float, positive(1e6)] | None = None
    """In cells: half the distance between neighbouring sites. 400 by default."""
    min_distance_m: Annotated[float, between(0, 1e6)] | None = None
    """In cells: no receiver is nearer to its site. 35 by default."""
    speed_mps: Speed | None = None
    """A receiver's, which sets its `doppler` fading: 1 by default. Its place and its shadowing stay."""

    @property
    def are_placed(self) -> bool:
        return bool(self.area_m or self.cells)

    @property
    def span_m(self) -> tuple[float, float]:
        """`min_distance_m` and `radius_m`."""
        return 35.0 if self.min_distance_m is None else self.min_distance_m, self.radius_m or 400.0

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        if self.area_m and self.cells:
            raise KeyedError("cells", "give either area_m or cells, not both")
        least_m, radius_m = self.span_m
        if self.cells and least_m > radius_m:
            raise KeyedError("radius_m", f"{radius_m:g} m is less than min_distance_m, which is {least_m:g} m")
        return self


class LinkShadowing(Section):
    """A normal loss in dB from each device or site to each receiver, drawn once a trial."""

    sd_db: Annotated[float, between(0, 30)]
    """Its standard deviation."""


class Rician(Section):
    rician_k_db: Annotated[float, between(-100, 100)]
    """The power of the direct path over that of the scattered ones."""


class Jakes(Section):
    model: Literal["doppler"] = "doppler"
    """Fading that keeps the correlation J0(2π v t / λ) over a time t, at each device's or receiver's `speed_mps`."""
    carrier_ghz: Annotated[float, between(0.1, 1000)] | None = None
    """By default that of the path-loss model, or else 3.5."""
    rician_k_db: Annotated[float, between(-100, 100)] | None = None
    """The power of a fixed direct path over that of the scattered ones. By default there is none."""


def _named(name: str) -> str:
    if name != "rayleigh" and ":" not in name:
        raise ValueError(f"should be rayleigh, doppler, {{rician_k_db: NUMBER}} or file.py:function, not {name!r}")
    return name


def _form(value: Any) -> str:
    if isinstance(value, str):
        return "<name>"
    is_jakes = isinstance(value, Jakes) or (isinstance(value, dict) and value.keys() & {"model", "carrier_ghz"})
    return "<doppler>" if is_jakes else "<rician>"


Fading = Annotated[
    Annotated[str, AfterValidator(_named), Tag("<name>")]
    | Annotated[Rician, Tag("<rician>")]
    | Annotated[Jakes, Tag("<doppler>")],
    Discriminator(_form),
    BeforeValidator(lambda value: {"model": "doppler"} if value == "doppler" else value),
]
