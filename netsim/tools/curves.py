"""`netsim curve` and `netsim fit`: their tables and figures."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker

from netsim.errors import InputError
from netsim.report.style import COLOURS, literal, new_figure, save
from netsim.results import statistics
from netsim.results.folder import Folder, write_csv
from netsim.tasks import Fit


def check_folder(out: Path, stem: str) -> None:
    if out.suffix.lower() in (".csv", ".png", ".pdf"):
        raise InputError(f"--out names a folder, in which {stem}.csv, {stem}.png and {stem}.pdf are written")
    Folder(out).check(f"{stem}.{kind}" for kind in ("csv", "png", "pdf"))


def fit_folder(file: Path) -> Path:
    """Named after the file's whole path, since every measured curve is a curve.csv."""
    path = file.resolve()
    root = next(each for each in (Path("results").resolve(), Path.cwd(), Path(path.anchor)) if each in path.parents)
    return Path("results", "-".join(["fit", *path.relative_to(root).parts]).removesuffix(".csv"))


def summarise(trainings: pd.DataFrame) -> pd.DataFrame:
    """The mean error at each size, with its 95% interval over the subsets."""
    rows = [
        (size, *statistics.estimate(each.rename(columns={"error": "measured_error"}), "measured_error"))
        for size, each in trainings.groupby("samples")
    ]
    return pd.DataFrame(rows, columns=["samples", "error", "ci_low", "ci_high", "subsets"])


def save_curve(trainings: pd.DataFrame, title: str, out: Path) -> pd.DataFrame:
    curve = summarise(trainings)
    figure, axes = new_figure()
    axes.plot(trainings["samples"], trainings["error"], ".", color=COLOURS[0], alpha=0.35, label="each subset")
    axes.plot(curve["samples"], curve["error"], "o-", color=COLOURS[0], label="mean")
    label_curves(axes, literal(title))
    with Folder(out).publish("curve") as stage:
        save(figure, curve, stage / "curve")
        write_csv(trainings, stage / "trainings.csv")
    return curve


def save_fit(fit: Fit, title: str, out: Path) -> pd.DataFrame:
    used = np.arange(len(fit.samples)) < fit.fitted
    table = pd.DataFrame({"samples": fit.samples, "error": fit.error, "fit": fit(fit.samples), "fitted": used})
    table["fit_low"], table["fit_high"] = fit.interval(fit.samples)
    figure, axes = new_figure()
    draw_fit(axes, fit, COLOURS[0])
    between = np.geomspace(fit.samples[0], fit.samples[-1], 100)
    axes.fill_between(between, *fit.interval(between), color=COLOURS[0], alpha=0.18, lw=0, label="95% interval")
    label_curves(axes, literal(title))
    with Folder(out).publish("fit") as stage:
        save(figure, table, stage / "fit")
    return table


def draw_fit(axes: Any, fit: Fit, colour: str, name: str = "", marker: str = "o") -> None:
    """Points that weren't fitted are hollow."""
    look, count = {"color": colour, "marker": marker, "linestyle": ""}, fit.fitted
    axes.plot(fit.samples[:count], fit.error[:count], label=name or "fitted points", **look)
    if count < len(fit.samples):
        axes.plot(
            fit.samples[count:], fit.error[count:], fillstyle="none", label=None if name else "not fitted", **look
        )
    between = np.geomspace(fit.samples[0], fit.samples[-1], 100)
    floor = f", floor = {fit.floor:.3g}" * (fit.floor_is_fitted or fit.floor > 0)
    axes.plot(between, fit(between), color=colour, linewidth=1, label=f"a = {fit.a:.3g}, b = {fit.b:.3g}{floor}")


def label_curves(axes: Any, title: str) -> None:
    """On logarithmic axes, where a power law is straight, unless an error of 0 would be lost there."""
    positive = all(np.min(line.get_ydata()) > 0 for line in axes.lines)
    axes.set(xscale="log", yscale="log" if positive else "linear", title=title)
    axes.set(xlabel="training samples", ylabel="test error")
    for axis in (axes.xaxis, axes.yaxis) if positive else (axes.xaxis,):
        low, high = axis.get_view_interval()
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:,.10g}"))
        axis.set_minor_formatter(ticker.NullFormatter())
    if positive:  # a band that reaches 0 would flatten the curves
        axes.set_ylim(bottom=max(axes.get_ylim()[0], min(np.min(line.get_ydata()) for line in axes.lines) / 4))
    axes.legend(frameon=False, fontsize="small")
