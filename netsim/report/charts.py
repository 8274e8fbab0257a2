"""What the report's figures have in common."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from netsim.report.scoreboard import heading, unit_for, value_text
from netsim.report.style import literal, looks
from netsim.results.tables import Tables


@dataclass(frozen=True)
class Chart:
    name: str
    """Of its files."""
    caption: str
    figure: Figure
    data: pd.DataFrame


def policy_looks(results: Tables, link: str) -> dict[str, dict[str, Any]]:
    """The same in every figure of a run."""
    return looks(label for label, own in results.about.links.items() if own == link)


def axis_for(metric: str, values: Any) -> tuple[float, str]:
    """The unit to divide these values by, and the axis's label."""
    size, unit = unit_for(metric, float(pd.Series(values).abs().median()))
    return size, literal(heading(metric, unit))


def legend(figure: Figure) -> None:
    found = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(list(found.values()), list(found), loc="outside right upper", frameon=False, fontsize=9)


def at_point(table: pd.DataFrame, point: dict[str, Any]) -> pd.DataFrame:
    for key, value in point.items():
        table = table[table[key] == value]
    return table


def point_text(point: dict[str, Any]) -> str:
    return ", ".join(f"{key} = {value_text(value)}" for key, value in point.items())
