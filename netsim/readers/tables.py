"""Reading users' tables as spreadsheets and other programs save them."""

import csv
import gzip
import itertools
import re
import warnings
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from netsim.arrays import FloatArray
from netsim.errors import InputError

MISSING = ["", "-", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None"]
_HEADER_WITHIN_LINES = 30
_CHUNK_ROWS = 200_000
_TOTAL = re.compile(r"((grand )?totals?|sum|average|mean):?", re.IGNORECASE)
_THOUSANDS_SPACE = "[\u00a0\u202f]([0-9]{3})"  # no-break spaces, which only number formats put there


@contextmanager
def opened(path: Path) -> Iterator[IO[str]]:
    """A UTF-8 file, gzipped if its name says so. Whatever goes wrong in reading it becomes an InputError."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet: CSV UTF-8).") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} can't be read: {getattr(error, 'strerror', None) or error}") from None


def normal(header: str) -> str:
    """`Rate (Mbps)` and `rate_mbps` are the same header."""
    return re.sub(r"[\W_]+", "_", header.lower()).strip("_")


@dataclass(frozen=True)
class Table:
    """A delimited file whose header has been found. `headers` are in `normal` form."""

    path: Path
    delimiter: str
    header_line: int
    headers: list[str]
    has_commas: bool
    """Whether its first rows have commas in numbers. It is then read as text, so that 1.000 is seen as written."""
    titles: tuple[str, ...] = ()
    """The headers as they are written."""

    @classmethod
    def find(cls, path: Path, fits: Callable[[Collection[str]], bool], wanted: str) -> "Table":
        """The header is the first line that `fits`, so titles above it are passed over. `wanted` describes it."""
        with opened(path) as file:
            lines = list(itertools.islice(file, _HEADER_WITHIN_LINES))
        for (number, line), delimiter in itertools.product(enumerate(lines, 1), ",;\t|"):
            titles = tuple(next(csv.reader([line[:10_000]], delimiter=delimiter), []))
            headers = [normal(title) for title in titles]
            if fits(headers):
                cells = (
                    cell
                    for row in csv.reader((each[:10_000] for each in lines[number:]), delimiter=delimiter)
                    for cell in row
                )
                return cls(path, delimiter, number, headers, any(re.search(r"\d,\d", cell) for cell in cells), titles)
        first = next((line.strip() for line in lines if line.strip()), None)
        found = f"Its first line is {first[:120]!r}." if first else "It is empty."
        raise InputError(f"{path} needs a header line with {wanted}. {found}")

    def read(self, numbers: Sequence[str], texts: Sequence[str] = (), optional: Collection[str] = ()) -> pd.DataFrame:
        """The named columns, indexed by line number. Only `optional` ones may have missing values."""
        parts = list(self.chunks(numbers, texts, optional))
        return pd.concat(parts)

    def chunks(
        self, numbers: Sequence[str], texts: Sequence[str] = (), optional: Collection[str] = ()
    ) -> Iterator[pd.DataFrame]:
        """`read`, a part at a time."""
        wanted = [*numbers, *texts]
        for name in wanted:
            if self.headers.count(name) > 1:
                raise InputError(f"{self.path}, line {self.header_line}: two columns are called {name!r}")
        marks = _DecimalMarks(self)
        empty = True
        for raw in self._raw_chunks([self.headers.index(name) for name in texts]):
            raw.index += self.header_line + 1
            raw = raw.dropna(how="all")
            if len(beyond := raw[len(self.headers)].dropna()):
                raise self.fault(beyond.index[0], "there are more values than headers. Are decimal commas unquoted?")
            if len(raw) and _TOTAL.fullmatch(label := str(raw.iloc[-1].dropna().iloc[0]).strip()):
                raise self.fault(raw.index[-1], f"{label!r} looks like a row of totals. Delete it, or rename it.")
            part = pd.DataFrame(index=raw.index)
            for name in wanted:
                column = raw[self.headers.index(name)]
                part[name] = marks.numbers(column, name) if name in numbers else column.str.strip()
                if name not in optional and part[name].isna().any():
                    raise self.fault(part[name].isna().idxmax(), f"{name} has no value")
            empty &= part.empty
            yield part
        marks.check()
        if empty:
            raise InputError(f"{self.path} has a header but no rows")

    def fault(self, line: object, text: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {text}")

    def _raw_chunks(self, text_columns: list[int]) -> Iterator[pd.DataFrame]:
        with opened(self.path) as file, warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            try:
                yield from pd.read_csv(
                    file,
                    sep=self.delimiter,
                    skiprows=self.header_line,
                    names=range(len(self.headers) + 1),  # one to spare, to see a row that is too long
                    index_col=False,
                    dtype=str if self.has_commas else dict.fromkeys(text_columns, str),
                    na_values=MISSING,
                    keep_default_na=False,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    low_memory=False,
                    chunksize=_CHUNK_ROWS,
                )
            except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
                raise InputError(f"{self.path}: its rows don't match its header ({str(error).strip()})") from None


def read_numbers(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    """A table of numbers with these columns, indexed by line number."""
    return Table.find(path, lambda headers: set(columns) <= set(headers), ",".join(columns)).read(columns)


class _DecimalMarks:
    """Reads decimal commas, and refuses a file in which a comma or point might separate thousands instead."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.comma_is_decimal = False
        self.doubtful: tuple[object, str] | None = None
        self.point: tuple[object, str] | None = None

    def numbers(self, column: Any, name: str) -> FloatArray:
        text = column
        if column.dtype.kind not in "iuf":
            text = column.astype("str").str.strip().str.replace("−", "-")
            text = text.str.replace(_THOUSANDS_SPACE, r"\1", regex=True)
            if len(commas := text[text.str.contains(",", na=False)]):
                grouped = commas.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
                self.comma_is_decimal |= not grouped.all()
                self.doubtful = self.doubtful or (commas.index[0], commas.iloc[0])
            if len(points := text[text.str.contains(".", regex=False, na=False)]):
                self.point = self.point or (points.index[0], points.iloc[0])
            text = text.str.replace(",", ".")
        elif column.dtype.kind == "f" and len(points := column[column % 1 > 0]):
            self.point = self.point or (points.index[0], str(points.iloc[0]))
        values = pd.to_numeric(text, errors="coerce").astype(float)
        if (bad := ~np.isfinite(values) & column.notna()).any():
            written = str(column[bad.idxmax()])
            kind = "a percentage. Write plain numbers, such as 0.25 for 25%" if "%" in written else "not a number"
            raise self.table.fault(bad.idxmax(), f"{name} is {written!r}, which is {kind}")
        result: FloatArray = text.astype(float).to_numpy()  # to_numeric may be off in the last digit
        return result

    def check(self) -> None:
        if self.doubtful and self.point:
            raise self.table.fault(
                self.doubtful[0],
                f"{self.doubtful[1]!r} has a comma and {self.point[1]!r} (line {self.point[0]}) a point, so one of "
                "them separates thousands. Save the file without thousands separators.",
            )
        if self.doubtful and not self.comma_is_decimal:
            raise self.table.fault(
                self.doubtful[0],
                f"the comma in {self.doubtful[1]!r} may be a decimal mark or separate thousands. Save the file with "
                "decimal points and without thousands separators.",
            )
