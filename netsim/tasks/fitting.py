"""Fitting error = a × samples^-b to a learning curve: problem (6) of Wang et al."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from netsim.arrays import FloatArray
from netsim.errors import InputError
from netsim.readers.tables import Table

LEAST_POINTS = 3
_MOST_B = 10.0
_ACCURACY = re.compile(r"(^|_)(acc|accuracy|accuracies|score|correct)(_|$)")


@dataclass(frozen=True)
class Fit:
    a: float
    b: float
    residual: float
    """The root of the mean squared difference from the fitted points."""
    samples: FloatArray
    """[point]: ascending, with those that weren't fitted."""
    error: FloatArray
    """[point]"""
    fitted: int
    """How many points, from the first, were fitted."""
    doubts: tuple[str, ...]
    """Reasons not to trust it."""

    def __call__(self, samples: ArrayLike) -> FloatArray:
        error: FloatArray = self.a * np.asarray(samples, float) ** -self.b
        return error

    def __str__(self) -> str:
        return f"a = {self.a:#.4g}, b = {self.b:#.4g}, RMS residual {self.residual:.3g} on {self.fitted} points"


def fit_file(path: str | os.PathLike[str], first: int | None = None) -> Fit:
    """The fit to a table `samples,error`."""
    table = Table.find(
        Path(path),
        lambda headers: "samples" in headers and any(each == "error" or _ACCURACY.search(each) for each in headers),
        "samples,error",
    )
    if "error" not in table.headers:
        raise table.fault(
            table.header_line, "this is a table of accuracies. Give a column error, which is 1 - accuracy"
        )
    if "%" in table.titles[table.headers.index("error")]:
        raise table.fault(table.header_line, "the errors are percentages. Divide them by 100, and remove the %")
    points = table.read(["samples", "error"])
    if fault := _bad_point(points["samples"].to_numpy(), points["error"].to_numpy()):
        raise table.fault(points.index[fault[0]], fault[1])
    try:
        return fit_curve(points["samples"], points["error"], first)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def fit_curve(samples: ArrayLike, error: ArrayLike, first: int | None = None) -> Fit:
    """Least squares on the points, or on those at the `first` smallest sample counts. A count may repeat."""
    samples, error = np.asarray(samples, float), np.asarray(error, float)
    if samples.ndim != 1 or samples.shape != error.shape:
        raise InputError("samples and error should be lists of the same length")
    if fault := _bad_point(samples, error):
        raise InputError(fault[1])
    order = np.lexsort((error, samples))
    samples, error = samples[order], error[order]
    sizes, size_of = np.unique(samples, return_inverse=True)
    if first is not None and first > len(sizes):
        raise InputError(f"the first {first} points were asked for, but there are only {len(sizes)} sample counts")
    if (count := len(sizes) if first is None else first) < LEAST_POINTS:
        raise InputError(f"too few points: a fit needs {LEAST_POINTS} different sample counts or more, not {count}")
    means = np.bincount(size_of, error) / np.bincount(size_of)
    _check_falls(sizes[:count], means[:count])
    fitted = int((size_of < count).sum())
    a, b = _least_squares(samples[:fitted], error[:fitted])
    residual = float(np.sqrt(np.mean((a * samples[:fitted] ** -b - error[:fitted]) ** 2)))
    return Fit(a, b, residual, samples, error, fitted, _doubts(sizes, means, a * sizes**-b, count))


def _least_squares(samples: FloatArray, error: FloatArray) -> tuple[float, float]:
    """For each b the best a has a closed form, so a grid on b finds the global minimum's neighbourhood."""
    relative = samples / samples[0]

    def solve(b: float) -> tuple[float, float]:
        shape = relative**-b
        scale = shape @ error / (shape @ shape)
        return float(((scale * shape - error) ** 2).sum()), float(scale * samples[0] ** b)

    grid = np.linspace(0, _MOST_B, 1001)
    best = int(np.argmin([solve(b)[0] for b in grid]))
    if best == len(grid) - 1:
        raise InputError("the error drops at once and then stays level, which no power law describes")
    around = grid[max(best - 1, 0)], grid[best + 1]
    from scipy.optimize import minimize_scalar  # slow to load, and most runs fit nothing

    b = float(minimize_scalar(lambda b: solve(b)[0], bounds=around, options={"xatol": 1e-10}).x)
    if relative[-1] ** -b > 0.98:
        raise InputError("the curve doesn't fall: the best fit to it is level")
    return solve(b)[1], b


def _bad_point(samples: FloatArray, error: FloatArray) -> tuple[int, str] | None:
    percent = "Are these percentages? Give errors as shares, from 0 to 1"
    for bad, values, text in (
        (~np.isfinite(samples) | (samples < 1), samples, "samples should be a count of at least 1, not {:g}"),
        (~(error >= 0), error, "error should be from 0 to 1, not {:g}"),
        (error > 1, error, f"the error {{:g}} is above 1. {percent}"),
    ):
        if bad.any():
            return int(bad.argmax()), text.format(values[bad.argmax()])
    return None


def _clearly_above(error: FloatArray, reference: FloatArray | float) -> FloatArray:
    """By more than measured curves usually wobble."""
    return (error > 1.25 * reference) & (error > reference + 0.02)  # type: ignore[return-value]


def _check_falls(sizes: FloatArray, means: FloatArray) -> None:
    def point(index: int) -> str:
        return f"{means[index]:.3g} at {sizes[index]:,.0f} samples"

    if means[-1] >= means[0]:
        hint = " Are these accuracies? The error is 1 - accuracy." if means[-1] > means[0] else ""
        raise InputError(f"the curve doesn't fall: it goes from {point(0)} to {point(-1)}.{hint}")
    lowest = int(means.argmin())
    if _clearly_above(means[-2:], means[lowest]).all():
        way_out = f" To fit the part that falls, take the first {lowest + 1} points." * (lowest + 1 >= LEAST_POINTS)
        raise InputError(f"the curve doesn't keep falling: it rises from {point(lowest)} to {point(-1)}.{way_out}")


def _doubts(sizes: FloatArray, means: FloatArray, model: FloatArray, count: int) -> tuple[str, ...]:
    doubts = []
    if (rises := _clearly_above(means, np.minimum.accumulate(means))).any():
        doubts.append(f"The curve doesn't fall everywhere: it has risen at {sizes[rises.argmax()]:,.0f} samples.")
    used = means[:count]
    if (unexplained := ((model[:count] - used) ** 2).sum() / ((used - used.mean()) ** 2).sum()) > 0.1:
        doubts.append(f"A power law fits poorly: it leaves {unexplained:.0%} of the errors' variance unexplained.")
    if not means[-1] / 1.5 <= model[-1] <= means[-1] * 1.5:
        doubts.append(f"At {sizes[-1]:,.0f} samples the fit gives {model[-1]:.3g}, but the curve has {means[-1]:.3g}.")
    return tuple(doubts)
