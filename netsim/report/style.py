"""One look for all figures."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from netsim.results.folder import write_csv

# The palettes of Okabe and Ito and of Paul Tol, which people with colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255", "#999933", "#555555")
MARKERS = "osD^vPX<>*h"


class _Shown(Figure):
    """A notebook shows a plain Figure only after pyplot has been set up."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def looks(labels: Iterable[str]) -> dict[str, dict[str, Any]]:
    """A colour and a marker for each label, as arguments of `plot`. The markers keep them apart in print."""
    return {
        label: {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}
        for index, label in enumerate(labels)
    }


def literal(text: str) -> str:
    """Users' text, safe from matplotlib, which reads $...$ as mathematics and hides a label that starts with _."""
    return f"{' ' * text.startswith('_')}{text}".replace("$", r"\$")


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (6.4, 3.8), **options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, as from `subplots`, but with no global state and no window."""
    figure = _Shown(figsize=size, layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for each in figure.axes:
        each.spines[["top", "right"]].set_visible(False)
        each.grid(color="#E4E4E4", linewidth=0.6)
        each.set_axisbelow(True)
        each.locator_params(nbins=5)
    return figure, axes


def save(figure: Figure, data: Any, stem: Path) -> None:
    """As PNG and PDF, with its DataFrame as CSV. The same figure gives the same bytes."""
    import matplotlib

    stem.parent.mkdir(parents=True, exist_ok=True)
    if engine := figure.get_layout_engine():  # once here, or each savefig would draw twice
        engine.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(f"{stem}.png", dpi=150, metadata={"Software": None}, pil_kwargs={"compress_level": 2})
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # journals refuse the default, Type 3
        figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
    write_csv(data, Path(f"{stem}.csv"))
