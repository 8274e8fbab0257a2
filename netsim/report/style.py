"""One look for all figures, which is fit to print: IEEE's widths, a Times of 9 pt, and nothing told by colour alone."""

import io
import math
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from netsim.results.folder import write_csv

# The palettes of Okabe and Ito and of Paul Tol, which people with colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255", "#999933", "#555555")
MARKERS = "osD^vPX<>*1d"
LINES = (
    "-",
    (0, (4, 1.5)),
    (0, (1, 1.2)),
    (0, (5, 1.2, 1, 1.2)),
    (0, (8, 2)),
    (0, (2.2, 1.2)),
    (0, (4, 1, 1, 1, 1, 1)),
    (0, (9, 1.2, 2.5, 1.2)),
    (0, (1, 2.6)),
    (0, (3, 3)),
    (0, (7, 1, 1, 1, 1, 1, 1, 1)),
    (0, (3, 1, 3, 3.5)),
)
HATCHES = ("", "////", "....", "\\\\\\\\", "xxxx", "----", "||||")
WIDTHS_IN = {1: 3.5, 2: 7.16}
"""Of one of IEEE's columns, and of both."""
WIDE = WIDTHS_IN[2]
TALLEST_IN = 8.6
"""What a page has room for, above a caption."""
POINTS = 9
_HINTING = 1.04  # letters that are fitted to pixels come out this much wider
_TIMES = ["STIXGeneral", "DejaVu Sans"]  # both come with matplotlib. The second has letters that the first lacks


class _Printable(Figure):
    def draw(self, renderer: Any) -> None:
        if self.get_layout_engine():  # otherwise `lay_out` has been here
            self._set_type()
        super().draw(renderer)

    def _set_type(self) -> None:
        """For all text that has no font of its own, whenever it was added."""
        for text in self.findobj(Text):
            if text.get_fontfamily() == ["sans-serif"]:
                text.set_fontfamily(_TIMES)
                text.set_math_fontfamily("stix")
            if "\n" in text.get_text():
                text.set_linespacing(1.1)  # the font's own leaves room for tall mathematics

    def savefig(self, *given: Any, **options: Any) -> None:
        with matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):  # journals refuse the default, Type 3
            super().savefig(*given, **options)

    def _repr_png_(self) -> bytes:
        """A notebook shows a plain Figure only after pyplot has been set up."""
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=130)
        return image.getvalue()


def looks(labels: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Arguments of `plot` for each label. Markers are hollow, so that one doesn't hide another in the same place.

    Twelve labels differ in both marker and line. After those, the markers go round again with other lines.
    """
    return {
        label: {
            "color": COLOURS[index % len(COLOURS)],
            "marker": MARKERS[index % len(MARKERS)],
            "linestyle": LINES[(index + index // len(MARKERS)) % len(LINES)],
            "markerfacecolor": "none",
        }
        for index, label in enumerate(labels)
    }


def literal(text: str) -> str:
    """Users' text, safe from matplotlib, which reads $...$ as mathematics and hides a label that starts with _."""
    return f"{' ' * text.startswith('_')}{text}".replace("$", r"\$")


def width_in(text: str, points: float = POINTS) -> float:
    """Of its longest line, as it will be set."""
    font = FontProperties(family=_TIMES, size=points, math_fontfamily="stix")
    lines = [(line, _has_mathematics(line)) for line in text.split("\n") if line]
    widths = (text_to_path.get_text_width_height_descent(line, font, is_math)[0] for line, is_math in lines)
    return float(max(widths, default=0)) * _HINTING / 72


def fitted(text: str, room_in: float, points: float = POINTS) -> str:
    """Broken between words into lines of about equal length that fit. Mathematics is left whole."""
    width = width_in(text, points)
    if width <= room_in or _has_mathematics(text):
        return text
    lines = text
    for letters in range(len(text) // math.ceil(width / room_in) + 4, 3, -1):
        lines = textwrap.fill(text, letters, break_long_words=False)
        if width_in(lines, points) <= room_in:
            break
    return lines


def _has_mathematics(text: str) -> bool:
    dollars = text.count("$") - text.count(r"\$")
    return dollars > 0 and dollars % 2 == 0


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (6.4, 3.8), **options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, as from `subplots`, but with no global state and no window."""
    figure = _Printable(figsize=size, layout="constrained")
    with matplotlib.rc_context({"font.size": POINTS, "axes.linewidth": 0.6}):
        axes = figure.subplots(rows, columns, **options)
    for each in figure.axes:
        each.spines[["top", "right"]].set_visible(False)
        each.grid(color="#E4E4E4", linewidth=0.5)
        each.set_axisbelow(True)
        each.locator_params(nbins=5)
        each.tick_params(which="both", labelsize=POINTS, labelfontfamily=_TIMES, width=0.6)
    return figure, axes


def lay_out(figure: Figure) -> None:
    """Put the panels where they will be drawn."""
    if isinstance(figure, _Printable):
        figure._set_type()
    if engine := figure.get_layout_engine():
        engine.execute(figure)


def save(figure: Figure, data: Any, stem: Path) -> None:
    """As PNG and PDF, with any DataFrame as CSV. The same figure gives the same bytes."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    lay_out(figure)
    figure.set_layout_engine(None)  # or each savefig would draw twice
    figure.savefig(f"{stem}.png", dpi=150, metadata={"Software": None}, pil_kwargs={"compress_level": 2})
    figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
    if data is not None:
        write_csv(data, Path(f"{stem}.csv"))
