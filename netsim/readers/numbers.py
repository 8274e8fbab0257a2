"""Numbers as they are written in tables, where a comma or a point may be a decimal mark or separate thousands."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from netsim.arrays import FloatArray
from netsim.errors import InputError

_GROUPED = r"[-+]?[1-9]\d{0,2}(?:%s\d{3})+"
_THOUSANDS_SPACE = "[\u00a0\u202f]([0-9]{3})"  # no-break spaces, which only number formats put there
# By netsim's name for a column: those that never reach a thousand, and those that usually do.
_SMALL = re.compile(r"lon|lat|error|re|im|gain|.*_dbm?")
_LARGE = re.compile(r"samples|bytes|size_byte.*|time_[mun]s|rate_(k?bps|byte_per_s)")

_Place = tuple[object, str]


def shows_decimal_point(cell: str) -> bool:
    """As 0.125 and 2.5 do, and 2.500 doesn't."""
    return bool(re.fullmatch(r"[-+]?\d*\.\d+([eE][-+]?\d+)?", cell)) and not re.fullmatch(_GROUPED % r"\.", cell)


class DecimalMarks:
    """Reads decimal commas, and refuses a file in which a comma or point might separate thousands instead."""

    def __init__(self, fault: Callable[[object, str], InputError], semicolons: bool) -> None:
        self.fault, self.semicolons = fault, semicolons
        self.comma_is_decimal = self.point_is_decimal = False
        self.comma: _Place | None = None
        self.point: _Place | None = None
        self.doubtful_point: _Place | None = None

    def numbers(self, column: pd.Series, name: str, header: str) -> FloatArray:
        """`name` is netsim's for the column."""
        text = column
        if column.dtype.kind not in "iuf":
            text = column.astype("str")
            if not text.dropna().str.fullmatch(r"[-0-9.e]+").all():
                text = text.str.strip().str.replace("−", "-").str.replace(_THOUSANDS_SPACE, r"\1", regex=True)
            self._see_points(text, name)
            if len(commas := text[text.str.contains(",", regex=False, na=False)]):
                self.comma_is_decimal |= bool(_SMALL.fullmatch(name)) or not commas.str.fullmatch(_GROUPED % ",").all()
                self.comma = self.comma or (commas.index[0], commas.iloc[0])
                text = text.str.replace(",", ".")
        elif column.dtype.kind == "f" and len(points := column[column % 1 > 0]):
            self.point = self.point or (points.index[0], str(points.iloc[0]))
        try:
            values = text.astype(float)
        except ValueError:
            values = pd.to_numeric(text, errors="coerce").astype(float)  # to find the row: it may be off in a digit
        if name in ("gain_db", "rx_dbm"):  # a ray tracer's gain of 0, where it found no path
            values, column = values.mask(values == -np.inf), column.mask(values == -np.inf)
        if (bad := ~np.isfinite(values) & column.notna()).any():
            written = str(column[bad.idxmax()])[:80]
            kind = "a percentage. Write plain numbers, such as 0.25 for 25%" if "%" in written else "not a number"
            if re.fullmatch(r"[-+]?\d{1,3}([.,]\d{3})+[.,]\d+", written):
                kind = "written with thousands separators. Save the file without them"
            raise self.fault(bad.idxmax(), f"{header} is {written!r}, which is {kind}")
        result: FloatArray = values.to_numpy()
        return result

    def check(self) -> None:
        """Once all of the file has been seen."""
        if self.comma and self.point:
            raise self.fault(
                self.comma[0],
                f"{self.comma[1]!r} has a comma and {self.point[1]!r} (line {self.point[0]}) a point, so one of "
                "them separates thousands. Save the file without thousands separators.",
            )
        if self.comma and not self.comma_is_decimal:
            raise self.fault(
                self.comma[0],
                f"the comma in {self.comma[1]!r} may be a decimal mark or separate thousands. Save the file with "
                "decimal points and without thousands separators.",
            )
        if self.doubtful_point and not self.point_is_decimal:
            raise self.fault(
                self.doubtful_point[0],
                f"the point in {self.doubtful_point[1]!r} may be a decimal mark or separate thousands. Save the file "
                f"without thousands separators or, if it has none, write this number as {self.doubtful_point[1]}0.",
            )

    def _see_points(self, text: pd.Series, name: str) -> None:
        pointed = text.str.contains(".", regex=False, na=False)
        if self.point_is_decimal or not len(points := text[pointed]):
            return
        self.point = self.point or (points.index[0], points.iloc[0])
        if not points.str.fullmatch(_GROUPED % r"\.").all():
            self.point_is_decimal = True
        elif not _SMALL.fullmatch(name):
            # A program that writes 8.000 for eight would write 800 with decimals too.
            uneven = points.str.endswith("0").any() and text[~pointed].dropna().str.fullmatch(r"-?[1-9]\d{0,2}").any()
            if self.semicolons or uneven or _LARGE.fullmatch(name):
                self.doubtful_point = self.doubtful_point or (points.index[0], points.iloc[0])
