"""Fitting error = floor + a × samples^-b to a learning curve: without a floor, problem (6) of Wang et al."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from netsim.arrays import FloatArray
from netsim.errors import InputError
from netsim.readers.tables import Table
from netsim.readers.unread import unread_settings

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
    floor: float = 0.0
    floor_is_fitted: bool = False

    def __call__(self, samples: ArrayLike) -> FloatArray:
        error: FloatArray = self.floor + self.a * np.asarray(samples, float) ** -self.b
        return error

    def __str__(self) -> str:
        floor = f", floor = {self.floor:.4g}" * (self.floor_is_fitted or self.floor > 0)
        return f"a = {self.a:#.4g}, b = {self.b:#.4g}{floor}, RMS residual {self.residual:.3g} on {self.fitted} points"

    def interval(self, samples: ArrayLike) -> tuple[FloatArray, FloatArray]:
        """The 95% interval of the curve at these sample counts: the range of all curves that fit nearly as well.

        "Nearly" is by the F test on their squared residuals (a profile likelihood), so it holds if the points scatter
        independently and equally about a curve of this form.
        """
        from scipy.special import fdtri

        counts, error = self.samples[: self.fitted], self.error[: self.fitted]
        spare = self.fitted - 2 - self.floor_is_fitted
        most = self.fitted * self.residual**2 * (1 + fdtri(1, spare, 0.95) / spare) + 1e-24
        near = np.linspace(-1, 1, 201) ** 3  # densest at the fit
        b = self.b * 4**near
        floor = np.unique((self.floor + near * error.max()).clip(0)) if self.floor_is_fitted else np.array([self.floor])
        scale, squares = _best_scale(counts, error, b[:, None], floor)
        size = ((counts / counts[0]) ** (-2 * b[:, None])).sum(axis=1)
        which, level = np.nonzero(squares <= most)
        leeway = np.sqrt((most - squares[which, level]) / size[which])  # the squares are a parabola in the scale
        shape = (np.array(samples, float, ndmin=1)[:, None] / counts[0]) ** -b[which]
        low, high = (floor[level] + (scale[which, level] + sign * leeway) * shape for sign in (-1, 1))
        return low.min(axis=1).clip(0), high.max(axis=1)


def fit_file(path: str | os.PathLike[str], first: int | None = None, floor: bool | float = False) -> Fit:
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
    if "%" in table.title_of("error"):
        raise table.fault(table.header_line, "the errors are percentages. Divide them by 100, and remove the %")
    points = table.read(["samples", "error"])
    if fault := _bad_point(points["samples"].to_numpy(), points["error"].to_numpy()):
        raise table.fault(points.index[fault[0]], fault[1])
    try:
        fit = fit_curve(points["samples"], points["error"], first, floor)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return replace(fit, doubts=(*fit.doubts, *unread_settings(table, ["samples", "error"])))


def fit_curve(samples: ArrayLike, error: ArrayLike, first: int | None = None, floor: bool | float = False) -> Fit:
    """Least squares on the points, or on those at the `first` smallest sample counts. A count may repeat.

    floor: True fits one too, and a number is one that is known.
    """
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
    if (count := len(sizes) if first is None else first) < (least := LEAST_POINTS + (floor is True)):
        raise InputError(f"too few points: a fit needs {least} different sample counts or more, not {count}")
    means = np.bincount(size_of, error) / np.bincount(size_of)
    _check_falls(sizes[:count], means[:count])
    fitted = int((size_of < count).sum())
    if floor is not True and not 0 <= floor < means[0]:
        raise InputError(f"the floor should be from 0 to below the first error of {means[0]:.3g}, not {floor:g}")
    a, b, level = _least_squares(samples[:fitted], error[:fitted], None if floor is True else float(floor))
    residual = float(np.sqrt(np.mean((level + a * samples[:fitted] ** -b - error[:fitted]) ** 2)))
    doubts = _doubts(sizes, means, level + a * sizes**-b, count)
    return Fit(a, b, residual, samples, error, fitted, doubts, level, floor is True)


def _best_scale(
    samples: FloatArray, error: FloatArray, b: ArrayLike, floor: ArrayLike
) -> tuple[FloatArray, FloatArray]:
    """For each b and floor: the best height above the floor at the first point, and the sum of squared residuals."""
    shape, height = (samples / samples[0]) ** -np.asarray(b)[..., None], error - np.asarray(floor)[..., None]
    scale = (shape * height).sum(axis=-1) / (shape**2).sum(axis=-1)
    return scale, ((scale[..., None] * shape - height) ** 2).sum(axis=-1)


def _least_squares(samples: FloatArray, error: FloatArray, floor: float | None) -> tuple[float, float, float]:
    """a, b and the floor. For each b the others have a closed form, so a grid on b finds the global minimum."""
    relative = samples / samples[0]

    def solve(b: float) -> tuple[float, float, float]:
        level = floor
        if level is None:
            line = np.linalg.lstsq(np.column_stack([np.ones(len(error)), relative**-b]), error)[0]
            level = max(float(line[0]), 0.0)
        scale, squares = _best_scale(samples, error, b, level)
        return float(squares), float(scale * samples[0] ** b), level

    grid = np.linspace(0, _MOST_B, 1001)
    best = int(np.argmin([solve(b)[0] for b in grid]))
    if best == len(grid) - 1:
        raise InputError("the error drops at once and then stays level, which no power law describes")
    around = grid[max(best - 1, 0)], grid[best + 1]
    from scipy.optimize import minimize_scalar  # slow to load, and most runs fit nothing

    b = float(minimize_scalar(lambda b: solve(b)[0], bounds=around, options={"xatol": 1e-10}).x)
    _, a, level = solve(b)
    if relative[-1] ** -b > 0.98 or a <= 0:
        raise InputError("the curve doesn't fall: the best fit to it is level")
    return a, b, level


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
