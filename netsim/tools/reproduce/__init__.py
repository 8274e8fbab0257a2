"""The papers' tables and figures, computed again and set beside the published values."""

import inspect
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netsim.errors import InputError, suggest

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

NAMES = {
    "pra-fig2": "Guo and Yang's Fig. 2: four methods against the number of users",
    "pra-table2": "Their Table II: training samples needed, with and without shared weights",
    "pra-table3": "Their Table III: epochs needed, with and without shared weights",
    "lcpa-fig2": "Wang et al.'s Fig. 2: learning curves and their fits",
    "lcpa-fig3b": "Their Fig. 3b: classification error against upload time",
    "lcpa-fig3c": "Their Fig. 3c: classification error against antennas",
    "lcpa-table1": "Their Table I: mean transmit powers",
    "cell-pairs": "Nasir and Guo's Table I: power control for links that share cells",
    "tr38901": "3GPP's calibration of TR 38.901: coupling gain and SINR, over 21 companies' curves",
    "imt-a": "The IMT-Advanced calibration: users' throughputs, over five organisations' curves",
}
"""Each is a function. It takes `work`, a folder in which to keep what a rerun can reuse, and any of the command's
options."""
_PAPERS = ("pra", "lcpa")
"""`paper-item` is the function `item` in one of these modules. Any other name is both a module's and its function's."""


@dataclass
class Reproduction:
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """By file name. Each is printed and saved."""
    figures: dict[str, tuple[Figure, pd.DataFrame]] = field(default_factory=dict)
    """By file name, each with its data."""
    notes: list[str] = field(default_factory=list)
    """The method, and what does and doesn't reproduce."""


def reproduce(name: str, out: Path, **options: Any) -> Reproduction:
    """Options that are None are left at their defaults."""
    from netsim.report.style import save
    from netsim.results.folder import Folder, write_csv

    if name not in NAMES:
        raise InputError(f"nothing to reproduce is called {name!r}. {suggest(name, NAMES)}")
    module, _, item = name.partition("-")
    if module not in _PAPERS:
        module = item = name.replace("-", "_")
    function = getattr(import_module(f"{__name__}.{module}"), item)
    given = {option: value for option, value in options.items() if value is not None}
    if unused := sorted(given.keys() - inspect.signature(function).parameters.keys()):
        raise InputError(f"--{unused[0].replace('_', '-')} has no effect on {name}")
    Folder(out).check(["notes.txt"])
    done: Reproduction = function(work=out / "work", **given)
    with Folder(out).publish(name) as stage:
        for stem, table in done.tables.items():
            write_csv(table, stage / f"{stem}.csv")
        for stem, (figure, data) in done.figures.items():
            save(figure, data, stage / stem)
        (stage / "notes.txt").write_text("".join(f"{note}\n" for note in done.notes), "utf-8")
    return done
