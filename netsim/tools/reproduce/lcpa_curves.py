"""Fig. 2 of Wang et al.: measured learning curves and their fits."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from netsim.report.style import COLOURS, MARKERS, new_figure
from netsim.tasks import Data, Fit, fit_curve
from netsim.tasks.curves import SEEDS, measure
from netsim.tasks.examiner import Examiner, find
from netsim.tasks.paper import SvmDigits
from netsim.tools.curves import draw_fit, label_curves, summarise
from netsim.tools.reproduce import Reproduction
from netsim.tools.reproduce import lcpa_published as published

_DIGITS = (8, 9, 5)
_SVM_SEEDS_EACH = 10  # they cost next to nothing, and one digit's curve is noisy


def fig2(
    work: Path,
    seed: int = 1,
    seeds: int = SEEDS,
    mnist: Path | None = None,
    schedule: str = "quick",
    jobs: int | None = None,
) -> Reproduction:
    """Trainings are kept in netsim's cache, where every other command finds them too, and not in `work`."""
    examiners = {name: find(name, mnist, schedule).load() for name in published.CURVES}
    svm_seeds = seeds * _SVM_SEEDS_EACH
    curves = {
        name: summarise(measure(each, None, seeds if name == "cnn-mnist" else svm_seeds, seed, jobs, shown=True))
        for name, each in examiners.items()
    }
    for name, curve in curves.items():
        curve["published"] = curve["samples"].map(published.CURVES[name])
    points = _stacked(curves)
    fits = {(name, first): _fit(curves[name], "error", first) for name, first in published.FITS}
    digits = {
        f"digit {digit}": summarise(measure(_one_digit(digit), None, svm_seeds, seed, jobs, shown=True))
        for digit in _DIGITS
    }
    digit_fits = {name: _fit(curve, "error", 8) for name, curve in digits.items()}

    rows: list[tuple[object, ...]] = [
        (name, first, fit.a, fit.b, *published.FITS[name, first], theirs.a, theirs.b)
        for (name, first), fit in fits.items()
        for theirs in [_fit(curves[name], "published", first)]
    ]
    rows += [(name, 8, fit.a, fit.b, *[None] * 4) for name, fit in digit_fits.items()]
    columns = ["task", "points", "a", "b", "published a", "published b", "a on their points", "b on their points"]
    figures = {
        "fig2a": (_panel("(a) Fits to all eight points", curves, fits, 8), points),
        "fig2b": (_panel("(b) Extrapolation from the first four", curves, fits, 4), points),
        "fig2c": (_digit_panel(digit_fits), _stacked(digits)),
    }
    gap = (points["error"] - points["published"]).abs()[(points["task"] == "cnn-mnist") & (points["samples"] >= 500)]
    notes = [
        f"Each point is the mean test error over random subsets: {seeds} for the CNN, with the {schedule} schedule, "
        f"and {svm_seeds} for the SVM (seed {seed}). Intervals are 95%. A published point is one training.",
        f"From 500 samples up, the CNN's curve is within {gap.max():.3f} of the published one.",
        "In (c) each task is the SVM telling one digit from the other nine. The paper doesn't define its tasks there, "
        "and its points are not available.",
        "MNIST is by Yann LeCun and Corinna Cortes. The digits are by E. Alpaydin and C. Kaynak.",
    ]
    tables = {"curves": points.round(4), "fits": pd.DataFrame(rows, columns=columns).round(4)}
    return Reproduction(tables, figures, notes)


def _fit(curve: pd.DataFrame, column: str, first: int) -> Fit:
    return fit_curve(curve["samples"], curve[column], first)


def _stacked(curves: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(curves, names=["task"]).reset_index("task").reset_index(drop=True)


def _one_digit(digit: int) -> Examiner:
    data = SvmDigits().data()
    named = replace(find("svm-digits"), name=f"svm-digit-{digit}")
    return Examiner(named, Data(data.train_x, data.train_y == digit, data.test_x, data.test_y == digit))


def _panel(title: str, curves: dict[str, pd.DataFrame], fits: dict[tuple[str, int], Fit], first: int) -> Figure:
    figure, axes = new_figure()
    for (name, curve), colour, marker in zip(curves.items(), COLOURS, MARKERS, strict=False):
        draw_fit(axes, fits[name, first], colour, name, marker)
        axes.plot(curve["samples"], curve["published"], "x:", color=colour, linewidth=0.8, label="published")
    label_curves(axes, title)
    return figure


def _digit_panel(fits: dict[str, Fit]) -> Figure:
    figure, axes = new_figure()
    for (name, fit), colour, marker in zip(fits.items(), COLOURS, MARKERS, strict=False):
        draw_fit(axes, fit, colour, name, marker)
    label_curves(axes, "(c) One digit against the rest, by the SVM")
    return figure
