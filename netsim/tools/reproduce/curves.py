"""Distributions over users, beside those that several organisations have published."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from netsim.arrays import FloatArray
from netsim.report.style import COLOURS

PERCENTILES = np.arange(5, 100, 5)
_DRAWN = np.arange(1, 200) / 2


def quoted(text: str) -> FloatArray:
    """[their mean, least and greatest, each of `PERCENTILES`]"""
    return np.array(text.split(), float).reshape(3, len(PERCENTILES))


def beside(values: ArrayLike, published: FloatArray | None, mean_title: str) -> pd.DataFrame:
    """Our percentiles, finely enough to draw, with theirs in the rows that have them."""
    ours = pd.DataFrame({"percentile": _DRAWN, "netsim": np.percentile(np.asarray(values), _DRAWN)})
    if published is None:
        return ours
    theirs = dict(zip((mean_title, "least", "greatest"), published, strict=True))
    return ours.merge(pd.DataFrame({"percentile": PERCENTILES.astype(float)} | theirs), how="left")


def draw(axis: Axes, curve: pd.DataFrame, mean_title: str, who: str) -> None:
    theirs = curve.dropna()
    spread = theirs["percentile"], theirs["least"], theirs["greatest"]
    axis.fill_betweenx(*spread, color="#D9D9D9", linewidth=0, label=f"{who}: range")
    axis.plot(curve["netsim"], curve["percentile"], color=COLOURS[0], label="netsim")
    axis.plot(theirs[mean_title], theirs["percentile"], "o", color=COLOURS[1], markersize=3.5, label="their mean")
    axis.set_ylim(0, 100)
