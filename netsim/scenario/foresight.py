"""The schema of `downlink.forecast`."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Tag, model_validator
from pydantic.json_schema import SkipJsonSchema

from netsim.errors import suggest
from netsim.scenario.fields import KeyedError, Section, Whole, between, positive
from netsim.scenario.files import FileOrPath
from netsim.scenario.forecasters import FORECASTERS
from netsim.scenario.own import TakesArguments
from netsim.scenario.traffic import MAX_SECONDS

BY = "downlink.forecast.by"
TRAIN = f"{BY}.train"
DRAWS = 64


class AnalogueSettings(Section):
    use: Literal["analogues"]
    """The [forecaster](forecasters.md#analogues) that these keys are for."""
    train: FileOrPath | None = None
    """Logs of rates to learn from, other than those that are scored. By default it learns from training worlds."""
    draws: Annotated[Whole, between(1, 1024)] = DRAWS
    """How many futures it gives."""


def _forecaster(name: str) -> str:
    if ":" not in name and name not in FORECASTERS:
        raise ValueError(f"no forecaster is called {name!r}. {suggest(name, (*FORECASTERS, 'file.py:Class'))}")
    return name


def _in_its_form(by: Any) -> Any:
    """A built-in may be a bare name or `{use: name}`, whether it has settings or not."""
    name = by["use"] if isinstance(by, dict) and by.keys() == {"use"} else by
    return {"use": name} if name == "analogues" else name


def _form(by: Any) -> str:
    if isinstance(by, AnalogueSettings) or (isinstance(by, dict) and ":" not in str(by.get("use"))):
        return "<analogues>"
    return "<instance>" if hasattr(by, "predict") else "<name>"


By = Annotated[
    Annotated[str, AfterValidator(_forecaster), TakesArguments, Tag("<name>")]
    | Annotated[AnalogueSettings, Tag("<analogues>")]
    | Annotated[SkipJsonSchema[Any], Tag("<instance>")],
    Discriminator(_form),
    BeforeValidator(_in_its_form),
]


class Foresight(Section):
    by: By = "oracle"
    """The `oracle` knows the future, but for the errors below. `persistence`, `radio-map`, `analogues` and your
    own `file.py:Class` see only the past. In Python, it may be an instance of a forecaster."""
    history_s: Annotated[float, positive(MAX_SECONDS)] | None = None
    """How much of the past they see, in whole frames with the current one. By default 10 s, or 60 s for `analogues`,
    and 3 to 1,000 frames."""
    horizon_s: Annotated[float, positive(MAX_SECONDS)] | None = None
    """How far ahead policies see, rounded up to a whole frame. By default, up to the deadlines."""
    replan_s: Annotated[float, positive(MAX_SECONDS)] | None = None
    """Planners plan again this often, as well as on every arrival. By default every half horizon, if there is one,
    and every second with any forecaster but the oracle."""
    gain_error_db: Annotated[float, between(0, 30)] = 0.0
    """The standard deviation of the error in a user's gain, far ahead."""
    bandwidth_error: Annotated[float, between(0, 2)] = 0.0
    """That of the error in a cell's mean bandwidth, far ahead, as a share of it."""
    correlation_s: Annotated[float, positive(MAX_SECONDS)] = 5.0
    """The time over which the errors build up, and stay correlated."""

    @model_validator(mode="after")
    def _replans_in_time(self) -> Self:
        if self.horizon_s and self.replan_s and self.replan_s > self.horizon_s:
            raise KeyedError("replan_s", f"plans would run out: it is longer than horizon_s ({self.horizon_s:g})")
        return self

    @property
    def has_errors(self) -> bool:
        """For the oracle."""
        return bool(self.gain_error_db or self.bandwidth_error)

    @property
    def is_own(self) -> bool:
        """Whether the forecaster is a user's class or instance."""
        return _form(self.by) == "<instance>" or ":" in (self.by if isinstance(self.by, str) else "")

    @property
    def may_have_several(self) -> bool:
        """Futures."""
        return self.is_own or isinstance(self.by, AnalogueSettings) or (self.by == "oracle" and self.has_errors)

    @property
    def usual_history_s(self) -> float:
        return 60.0 if isinstance(self.by, AnalogueSettings) else 10.0
