"""One trial of one policy in full, as `netsim.explain` returns it."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from netsim.report.replayed import Replayed
from netsim.results.folder import Folder, write_csv
from netsim.runtime.storage import digest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TABLES = ("grants", "users", "cells", "segments", "devices", "upload")
_FIGURES = ("timeline*", "cells", "devices", "upload")


class Explanation(Replayed):
    """One trial of one policy, run again: its scores, tables and figures."""

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """By name: `timeline`, `timeline-2` and so on, and `cells`. On the uplink, `devices` and `upload`."""
        from netsim.report.replay import figures

        return dict(figures(self))

    def save(self, folder: str | Path) -> None:
        """The tables as CSV, and the figures as PNG and PDF."""
        from netsim.report.style import save

        key = digest(self.policy, self.trial, self.scores)
        older = [*(f"{name}.csv" for name in _TABLES), *(f"{name}.p*" for name in _FIGURES)]
        Folder(Path(folder)).check(older)
        with Folder(Path(folder)).publish(key, clear=older) as stage:
            for name in (each for each in _TABLES if len(getattr(self, each).columns)):
                write_csv(getattr(self, name), stage / f"{name}.csv")
            for name, figure in self.figures.items():
                save(figure, None, stage / name)

    def __repr__(self) -> str:
        return (
            f"<Trial {self.trial} of {self.policy}: {', '.join(name for name in _TABLES if len(getattr(self, name)))}>"
        )
