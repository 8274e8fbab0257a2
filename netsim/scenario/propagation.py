"""The schema of path-loss models, which both links use."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Tag, model_validator

from netsim.scenario.fields import KeyedError, Section, between


class LogDistance(Section):
    model: Literal["log-distance"] = "log-distance"
    """intercept_db + slope_db × log10(distance in m), for a distance of at least 1 m."""
    intercept_db: Annotated[float, between(-100, 300)] = 36.8
    """The loss at 1 m."""
    slope_db: Annotated[float, between(0, 100)] = 36.7
    """The added loss for ten times the distance."""


class Tr38901(Section):
    model: Literal["uma-los", "uma-nlos", "umi-los", "umi-nlos", "rma-los", "rma-nlos"]
    """3GPP TR 38.901's urban macro, urban micro or rural macro model, for a ground distance of at least 10 m."""
    carrier_ghz: Annotated[float, between(0.5, 100)] = 3.5
    """The carrier frequency."""
    site_height_m: Annotated[float, between(5, 150)] | None = None
    """By default the model's own: 25 m for `uma`, 10 m for `umi` and 35 m for `rma`."""
    user_height_m: Annotated[float, between(1.1, 13)] = 1.5
    """The height of a user's antenna."""

    @model_validator(mode="after")
    def _within_the_model(self) -> Self:
        if self.model.startswith("rma") and self.carrier_ghz > 30:
            raise KeyedError("carrier_ghz", "the rural models hold up to 30 GHz")
        return self


def _kind(value: Any) -> str:
    if isinstance(value, str):
        return "<own>"
    model = value.get("model", "log") if isinstance(value, dict) else getattr(value, "model", "log")
    return "<log>" if str(model).lower().startswith("log") else "<38901>"


_Log = Annotated[LogDistance, Tag("<log>")]
_Standard = Annotated[Tr38901, Tag("<38901>")]
PathLoss = Annotated[_Log | _Standard, Discriminator(lambda value: _kind(value).replace("own", "log"))]
PathLossOrOwn = Annotated[_Log | _Standard | Annotated[str, Tag("<own>")], Discriminator(_kind)]
