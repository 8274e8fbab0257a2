"""Results as users get them: the tables, and ways to look at them."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netsim.results import hdf, tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from netsim.scenario.load import Study


class Results(tables.Tables):
    """A run's tables, as pandas DataFrames. Each starts with one column for each swept key."""

    study: Study | None = None
    """What was run, with any objects that were passed from Python. Stored results have only `about.scenario`."""

    def plot(
        self,
        x: str | None = None,
        y: str | None = None,
        *,
        kind: str = "means",
        policies: Sequence[str] | None = None,
        labels: Mapping[str, str] | None = None,
        at: Mapping[str, Any] | None = None,
        logx: bool | None = None,
        logy: bool | None = None,
        width: int | None = None,
        ax: Any = None,
    ) -> Figure:
        """A matplotlib figure of the metric `y`, by default the one that is ranked.

        x: a swept key, or another metric: then each policy is traced over the sweep. Without it, `y` is drawn against
            the longest sweep, or else by policy. Other swept keys make panels.
        kind: `means`; `heatmap`, over two swept keys; or `cdf` or `ccdf`, for the distribution of `y` over packets,
            users or devices, or else over trials.
        policies: the labels to draw, in this order.
        labels: the text to show for any policy, metric or swept key. It may hold $mathematics$.
        at: a value for some swept keys, in place of a panel for each.
        logx, logy: whether that axis is logarithmic. By default it is where the values are far apart.
        width: 1 or 2 of IEEE's columns, which are 3.5 and 7.16 inches.
        ax: matplotlib axes of your own to draw in.
        """
        from netsim.report.plot import plot

        return plot(self, x, y, kind, policies=policies, labels=labels, at=at, logx=logx, logy=logy, width=width, ax=ax)

    def _repr_html_(self) -> str:
        from netsim.report.page import tables_html

        return tables_html(self)


def load_results(folder: str | os.PathLike[str]) -> Results:
    """The results that a run stored in this folder."""
    return hdf.read(Path(folder), Results)
