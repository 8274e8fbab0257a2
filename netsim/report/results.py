"""Results as users get them: the tables, and ways to look at them."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from netsim.results import hdf, tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results(tables.Tables):
    def plot(self, x: str | None = None, y: str | None = None) -> "Figure":
        """A matplotlib figure of the metric `y`, by default the main one.

        `x` is a swept key, or another metric: then each policy is traced over the sweep. Without it, `y` is drawn
        against the longest sweep, or else by policy.
        """
        from netsim.report.scores import plot

        return plot(self, x, y)

    def _repr_html_(self) -> str:
        from netsim.report.page import tables_html

        return tables_html(self)


def load_results(folder: str | os.PathLike[str]) -> Results:
    """The results that a run stored in this folder."""
    return hdf.read(Path(folder), Results)
