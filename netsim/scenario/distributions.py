"""Numbers that may be random."""

from abc import abstractmethod
from statistics import NormalDist
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from netsim.arrays import FloatArray
from netsim.scenario.fields import KeyedError, Section, Whole, positive

NAMES = frozenset({"uniform", "choice", "exponential", "lognormal", "normal"})
TAIL = 1e-6
"""An endless tail is cut where this much is left, so that a trial's size has a limit."""


def _ordered(ends: list[float]) -> list[float]:
    if ends[0] > ends[1]:
        raise ValueError(f"the range is empty: {ends[0]:g} is above {ends[1]:g}")
    return ends


class Distribution(Section):
    @abstractmethod
    def quantile(self, share: FloatArray) -> FloatArray:
        """The value below which this share of the draws lies."""


class Uniform[N: (int, float)](Distribution):
    uniform: Annotated[list[N], Field(min_length=2, max_length=2), AfterValidator(_ordered)]

    def quantile(self, share: FloatArray) -> FloatArray:
        low, high = self.uniform
        if isinstance(low, int):  # a range of whole numbers includes both ends
            whole: FloatArray = np.minimum(low + np.floor(share * (high - low + 1)), high)
            return whole
        return low + (high - low) * share


class Choice[N: (int, float)](Distribution):
    choice: Annotated[list[N], Field(min_length=1)]

    def quantile(self, share: FloatArray) -> FloatArray:
        """In the order given, which need not ascend."""
        return np.array(self.choice, float).take((share * len(self.choice)).astype(np.int64), mode="clip")


class Exponential(Distribution):
    exponential: Annotated[float, positive(1e15)]

    def quantile(self, share: FloatArray) -> FloatArray:
        return -self.exponential * np.log1p(-np.minimum(share, 1 - TAIL))


class Moments(Section):
    mean: Annotated[float, Field(ge=-1e15, le=1e15)]
    sd: Annotated[float, positive(1e15)]


class Lognormal(Distribution):
    lognormal: Moments

    @model_validator(mode="after")
    def _positive(self) -> Self:
        if not self.lognormal.mean > 1e-15:
            raise KeyedError("lognormal.mean", "should be above 0: it is the mean of the value, not of its logarithm")
        return self

    def quantile(self, share: FloatArray) -> FloatArray:
        from scipy.special import ndtri

        variance = np.log1p((self.lognormal.sd / self.lognormal.mean) ** 2)
        power: FloatArray = np.sqrt(variance) * ndtri(np.minimum(share, 1 - TAIL)) - variance / 2
        return self.lognormal.mean * np.exp(power)


class CutMoments(Moments):
    low: float | None = None
    high: float | None = None

    @model_validator(mode="after")
    def _keeps_the_mean(self) -> Self:
        if self.low is not None and self.low > self.mean:
            raise KeyedError("low", f"{self.low:g} is above the mean")
        if self.high is not None and self.high < self.mean:
            raise KeyedError("high", f"{self.high:g} is below the mean")
        return self


class Normal(Distribution):
    normal: CutMoments

    def quantile(self, share: FloatArray) -> FloatArray:
        """As if a value outside `low` and `high` were drawn again."""
        from scipy.special import ndtri

        own, below = self.normal, NormalDist(self.normal.mean, self.normal.sd).cdf
        first, last = TAIL if own.low is None else below(own.low), 1 - TAIL if own.high is None else below(own.high)
        values: FloatArray = np.clip(own.mean + own.sd * ndtri(first + (last - first) * share), own.low, own.high)
        return values


def _form(value: Any) -> str:
    if not isinstance(value, dict | Distribution):
        return "<number>"
    keys = value if isinstance(value, dict) else type(value).model_fields
    return next((f"<{name}>" for key in keys for name in NAMES if str(key)[:1] == name[0]), "<uniform>")


_Endless = (
    Annotated[Exponential, Tag("<exponential>")]
    | Annotated[Lognormal, Tag("<lognormal>")]
    | Annotated[Normal, Tag("<normal>")]
)
Random = Annotated[
    Annotated[float, Tag("<number>")]
    | Annotated[Uniform[float], Tag("<uniform>")]
    | Annotated[Choice[float], Tag("<choice>")]
    | _Endless,
    Discriminator(_form),
]
RandomWhole = Annotated[
    Annotated[Whole, Tag("<number>")]
    | Annotated[Uniform[int], Tag("<uniform>")]
    | Annotated[Choice[int], Tag("<choice>")]
    | _Endless,
    Discriminator(_form),
]


def extremes(value: Random | RandomWhole) -> tuple[float, float]:
    """The least and the most that a random number can be."""
    if isinstance(value, Exponential | Lognormal | Normal):
        least, most = value.quantile(np.array([0.0, 1.0])).tolist()
        return least, most
    values = value.uniform if isinstance(value, Uniform) else value.choice if isinstance(value, Choice) else [value]
    return min(values), max(values)


def mean_of(value: Random | RandomWhole) -> float:
    return float(
        value.quantile((np.arange(10_000) + 0.5) / 10_000).mean() if isinstance(value, Distribution) else value
    )


def floor_of(value: Random | RandomWhole) -> float:
    """What a key's lower limit applies to. A distribution may reach 0, as whole slots and bits are at least 1."""
    least = extremes(value)[0]
    return mean_of(value) if least == 0 and isinstance(value, Exponential | Lognormal | Normal) else least


def always_between(low: float, high: float) -> AfterValidator:
    """`between`, for a random number."""

    def check(value: Random) -> Random:
        least, most = floor_of(value), extremes(value)[1]
        if least < low:
            hint = ". Give the distribution a `low`" * isinstance(value, Normal)
            raise ValueError(f"should be at least {low:,.15g}, not {least:g}{hint}")
        if most > high:
            raise ValueError(f"should be at most {high:,.15g}, not {most:,.15g}")
        return value

    return AfterValidator(check)
