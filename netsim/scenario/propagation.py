"""The schema of path-loss models, which both links use, and of antennas and handover."""

from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Discriminator, Tag, model_validator

from netsim.errors import suggest
from netsim.scenario.fields import KeyedError, Section, Whole, between, either


class LossModel(Section):
    is_absolute: ClassVar[bool] = True
    """Whether the downlink's noise is thermal by default. If not, `edge_snr_db` sets the level."""


class LogDistance(LossModel):
    is_absolute = False

    model: Literal["log-distance"] = "log-distance"
    """intercept_db + slope_db × log10(distance in m), for a distance of at least 1 m."""
    intercept_db: Annotated[float, between(-100, 300)] = 36.8
    """The loss at 1 m."""
    slope_db: Annotated[float, between(0, 100)] = 36.7
    """The added loss for ten times the distance."""


class Standard(LossModel):
    # fmt: off
    model: Literal[
        "uma", "umi", "rma", "uma-los", "uma-nlos", "umi-los", "umi-nlos", "rma-los", "rma-nlos",
        "itu-uma", "itu-umi", "itu-rma",
        "itu-uma-los", "itu-uma-nlos", "itu-umi-los", "itu-umi-nlos", "itu-rma-los", "itu-rma-nlos",
    ]
    """The urban macro, urban micro or rural macro model of 3GPP TR 38.901 or, with `itu-`, of ITU-R M.2135, for a
    ground distance of at least 10 m. Without `-los` or `-nlos`, line of sight is drawn for each user and site (on the
    downlink only)."""
    # fmt: on
    carrier_ghz: Annotated[float, between(0.5, 100)] = 3.5
    """The carrier frequency."""
    site_height_m: Annotated[float, between(5, 150)] | None = None
    """By default the model's own: 25 m for `uma`, 10 m for `umi` and 35 m for `rma`."""
    user_height_m: Annotated[float, between(1.1, 13)] = 1.5
    """The height of a user's antenna."""

    @model_validator(mode="after")
    def _within_the_model(self) -> Self:
        if self.is_itu and self.carrier_ghz > 6:
            raise KeyedError("carrier_ghz", "the models of M.2135 hold up to 6 GHz")
        if self.area == "rma" and self.carrier_ghz > 30:
            raise KeyedError("carrier_ghz", "the rural models hold up to 30 GHz")
        return self

    @property
    def is_itu(self) -> bool:
        return self.model.startswith("itu-")

    @property
    def family(self) -> str:
        """The model's name without `-los` or `-nlos`."""
        return self.model.removesuffix("-los").removesuffix("-nlos")

    @property
    def area(self) -> str:
        return self.family.removeprefix("itu-")

    @property
    def drawn(self) -> bool:
        return self.model == self.family


PATTERN = {"gain_dbi": 17.0, "h_deg": 70.0, "v_deg": 15.0, "floor_db": 20.0}
"""The keys of an antenna that is given by its pattern, with the values of ITU-R M.2135."""


class Antenna(Section):
    """Either `elements`, or a pattern as in ITU-R M.2135. Any of a pattern's four keys brings the others' defaults."""

    elements: Annotated[Whole, between(1, 64)] | None = None
    """TR 38.901's elements (8 dBi, 65° wide) in a vertical column, half a wavelength apart: 10 by default."""
    gain_dbi: Annotated[float, between(-30, 60)] | None = None
    """A pattern's gain at its peak: 17 by default."""
    h_deg: Annotated[float, between(1, 360)] | None = None
    """Its horizontal width, between the directions that are 3 dB down: 70 by default."""
    v_deg: Annotated[float, between(1, 360)] | None = None
    """Its vertical width: 15 by default."""
    floor_db: Annotated[float, between(0, 100)] | None = None
    """The most that it falls below its peak: 20 by default."""
    tilt_deg: Annotated[float, between(-90, 90)] = 12.0
    """How far below the horizon the antenna is steered."""
    spread_deg: Annotated[float, between(0, 60)] = 0.0
    """The rms spread in azimuth of the rays to a user who has no line of sight. It blurs the sectors' edges."""

    @model_validator(mode="before")
    @classmethod
    def _column_or_pattern(cls, data: Any) -> Any:
        given = {key: data[key] for key in PATTERN if data.get(key) is not None} if isinstance(data, dict) else {}
        data = either(data, "elements", 10, *list(given)[:1])
        return data | PATTERN | given if given else data


class Handover(Section):
    offset_db: Annotated[float, between(-10, 100)] = 3.0
    """By how much a neighbour must be better than the serving cell."""
    time_to_trigger_ms: Annotated[float, between(0, 1e6)] = 160.0
    """For how long."""
    interruption_ms: Annotated[float, between(0, 1e6)] = 40.0
    """The time after a handover in which the user receives nothing, rounded up to whole slots."""

    @model_validator(mode="after")
    def _settles(self) -> Self:
        if self.offset_db < 0 and self.time_to_trigger_ms < 10:
            raise KeyedError("time_to_trigger_ms", "a negative offset hands users to and fro, so it needs at least 10")
        return self


_Models = Annotated[LogDistance, Tag("<LogDistance>")] | Annotated[Standard, Tag("<Standard>")]
LOSS_MODELS: dict[str, type[LossModel]] = {
    name: section
    for section, _ in map(get_args, get_args(_Models))
    for name in get_args(section.model_fields["model"].annotation)
}


def _tag(value: Any) -> str:
    name = value.get("model") if isinstance(value, dict) else getattr(value, "model", None)
    return f"<{LOSS_MODELS.get(str(name), LogDistance).__name__}>"


def _known(value: Any) -> Any:
    """Its other keys mean nothing until its model is known."""
    if isinstance(value, dict) and (name := str(value.get("model", "log-distance"))) not in LOSS_MODELS:
        raise KeyedError("model", f"it can't be {name[:80]!r}. {suggest(name, LOSS_MODELS)}")
    return value


def _fixed_sight(loss: LossModel) -> LossModel:
    if isinstance(loss, Standard) and loss.drawn:
        raise KeyedError("model", f"only the downlink draws line of sight. Use {loss.model}-los or {loss.model}-nlos.")
    return loss


PathLoss = Annotated[_Models, Discriminator(_tag), BeforeValidator(_known), AfterValidator(_fixed_sight)]
PathLossOrOwn = Annotated[
    _Models | Annotated[str, Tag("<own>")],
    Discriminator(lambda value: "<own>" if isinstance(value, str) else _tag(value)),
    BeforeValidator(_known),
]
