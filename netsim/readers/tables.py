"""Reading users' tables as spreadsheets and other programs save them: delimited text, Parquet and xlsx."""

import csv
import itertools
import re
import unicodedata
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from netsim.errors import InputError
from netsim.readers.formats import decoding
from netsim.readers.numbers import DecimalMarks, shows_decimal_point
from netsim.runtime.opening import opened, suffix_of

MISSING = ["", "-", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None"]
_HEADER_WITHIN_LINES = 30
_CHUNK_ROWS = 200_000
_TOTAL = re.compile(r"((grand )?totals?|sum|average|mean):?", re.IGNORECASE)
NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,\u00a0\u202f]*([eE][-+]?\d+)?")
# Letter case tells bytes from bits only in the short forms.
_BYTES_A_SECOND = re.compile(r"([kKMG]i?)Bps|([kKMG]i?)?B/s(?:ec)?\b|(?i:([kmg]?)bytes?(?:/|.per.)s(?:ec|econd)?\b)")
_BITS_A_SECOND = re.compile(r"([kKMG])b(?:ps|/s(?:ec)?\b)|(?i:([kmg]?)bits?(?:/|.per.)s(?:ec|econd)?\b)")


def normal(header: str) -> str:
    """`Rate (Mbit/s)` and `rate_mbps` are the same header. `Rate (MBps)` is `rate_mbyte_per_s`."""
    header = _BYTES_A_SECOND.sub(r" \1\2\3byte_per_s ", unicodedata.normalize("NFKC", header))
    return re.sub(r"[\W_]+", "_", _BITS_A_SECOND.sub(r" \1\2bps ", header).lower()).strip("_")


class NoHeaderError(InputError):
    """The file may be no table at all."""


@dataclass(frozen=True, eq=False)
class Table:
    """A table whose header has been found."""

    path: Path
    header_line: int
    titles: tuple[str, ...]
    """The headers as they are written."""
    head: Sequence[Sequence[str]]
    """The first rows below them."""
    delimiter: str = ""
    cells: pd.DataFrame | None = None
    """In a format with typed cells: all rows, by line number."""
    plain_numbers: bool = False
    """Whether a program is known to have written it, with decimal points and no other marks."""
    is_numbered: bool = False

    @classmethod
    def find(cls, path: Path, fits: Callable[[Collection[str]], bool], wanted: str) -> Table:
        """The header is the first line that `fits`, so titles above it are passed over. `wanted` describes it."""
        return cls.choose(path, lambda table: fits(table.headers), wanted)

    @classmethod
    def having(cls, path: Path, columns: Sequence[str]) -> Table:
        return cls.find(path, lambda headers: set(columns) <= set(headers), ",".join(columns))

    @staticmethod
    def choose(path: Path, fits: Callable[[Table], bool], wanted: str) -> Table:
        """As `find`, for a caller that looks at more than the headers."""
        sheets = {".parquet": _parquet, ".xlsx": _workbook}.get(suffix_of(path), _text)(path)
        found = {name: table for name, tables in sheets.items() if (table := next(filter(fits, tables), None))}
        if len(found) > 1:
            raise InputError(f"{path} has such a table on several sheets: {', '.join(found)}. Save each as a file.")
        if not found:
            lines = ((each.delimiter or ",").join(each.titles).strip() for tables in sheets.values() for each in tables)
            first = next(filter(None, lines), None)
            seen = f"Its first line is {first[:120]!r}." if first else "It is empty."
            raise NoHeaderError(f"{path} needs a header line with {wanted}. {seen}")
        return found.popitem()[1]

    @cached_property
    def headers(self) -> list[str]:
        """In `normal` form."""
        return [normal(title) for title in self.titles]

    def title_of(self, header: str) -> str:
        return self.titles[self.headers.index(header)].strip()

    def numbered(self) -> Table:
        """With its header taken for a row, and its columns called 1, 2 and so on."""
        titles = tuple(str(index + 1) for index in range(len(self.titles)))
        header_line = max(self.header_line - 1, 0)
        return replace(self, header_line=header_line, titles=titles, head=[self.titles, *self.head], is_numbered=True)

    def holds_dates(self, header: str) -> bool:
        """As typed cells, not as text."""
        return self.cells is not None and self._typed[self.headers.index(header)].dtype.kind == "M"

    def read(self, numbers: Sequence[str], texts: Sequence[str] = (), optional: Collection[str] = ()) -> pd.DataFrame:
        """The named columns, indexed by line number. Only `optional` ones may have missing values."""
        return pd.concat(list(self.chunks({name: name for name in (*numbers, *texts)}, texts, optional)))

    def chunks(
        self, columns: Mapping[str, str], texts: Collection[str] = (), optional: Collection[str] = ()
    ) -> Iterator[pd.DataFrame]:
        """`read`, a part at a time. `columns` gives the header for each of netsim's names."""
        for header in columns.values():
            if self.headers.count(header) > 1:
                raise self.fault(self.header_line, f"two columns are called {header!r}")
        place = {name: self.headers.index(header) for name, header in columns.items()}
        numeric = [place[name] for name in place if name not in texts]
        unparsed = [place[name] for name in place if name in texts or not self._shows_plain_numbers(numeric)]
        marks, empty = DecimalMarks(self.fault, self.delimiter == ";"), True
        for raw in self._text_chunks(unparsed) if self.cells is None else [self._typed]:
            raw = raw.dropna(how="all")
            for label in raw.iloc[-1].dropna().iloc[[0, -1]].astype(str).str.strip() if len(raw) else ():
                if _TOTAL.fullmatch(label):
                    raise self.fault(raw.index[-1], f"{label!r} looks like a row of totals. Delete it, or rename it.")
            part = pd.DataFrame(index=raw.index)
            for name, header in columns.items():
                column, called = raw[place[name]], f"column {header}" if self.is_numbered else header
                part[name] = column.astype("str").str.strip() if name in texts else marks.numbers(column, name, called)
                if name not in optional and part[name].isna().any():
                    raise self.fault(part[name].isna().idxmax(), f"{called} has no value")
            empty &= part.empty
            yield part
        marks.check()
        if empty:
            raise InputError(f"{self.path} has a header but no rows")

    def other_numbers(self, used: Collection[str]) -> tuple[pd.DataFrame, list[InputError]]:
        """The other columns of numbers and blanks, by title and line, and the faults of those that have some text."""
        found, faults = {}, []

        def read(headers: list[str]) -> None:
            try:
                for header, column in self.read(headers, optional=headers).items() if headers else ():
                    found[self.title_of(str(header))] = column
            except InputError as error:
                if len(headers) > 1:
                    read(headers[::2])
                    read(headers[1::2])
                elif any(NUMBER.fullmatch("".join(row[self.headers.index(headers[0]) :][:1])) for row in self.head):
                    faults.append(error)

        read([each for each in self.headers if each and each not in used and self.headers.count(each) == 1])
        return pd.DataFrame(found), faults

    def fault(self, line: object, text: str) -> InputError:
        return InputError(f"{self.path}, {'line' if self.cells is None else 'row'} {line}: {text}")

    def _shows_plain_numbers(self, numeric: list[int]) -> bool:
        """Otherwise numbers are read as text, which is slower, so that 1.000 is seen as it is written."""
        cells = [row[index].strip() for row in self.head for index in numeric if index < len(row)]
        return self.plain_numbers or (any(map(shows_decimal_point, cells)) and "," not in "".join(cells))

    @cached_property
    def _typed(self) -> pd.DataFrame:
        assert self.cells is not None
        cells = self.cells.loc[self.header_line + 1 :].copy(deep=False)
        for index, column in cells.items():
            column = column.mask(column.isin(MISSING)).infer_objects() if column.dtype.kind == "O" else column
            cells[index] = column.dt.total_seconds() if column.dtype.kind == "m" else column
        return cells

    def _text_chunks(self, unparsed: list[int]) -> Iterator[pd.DataFrame]:
        spaced, width = self.delimiter == " ", len(self.titles)
        with opened(self.path) as file, warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            try:
                for raw in pd.read_csv(
                    file,
                    sep=r"\s+" if spaced else self.delimiter,
                    skiprows=self.header_line,
                    names=range(width + 1),  # one to spare, to see a row that is too long
                    index_col=False,
                    dtype=dict.fromkeys(unparsed, str),
                    na_values=[""] if spaced else MISSING,
                    keep_default_na=False,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    low_memory=False,
                    chunksize=_CHUNK_ROWS,
                ):
                    raw.index += self.header_line + 1
                    if len(beyond := raw.pop(width).dropna()):
                        text = "there are more values than headers. Are decimal commas unquoted?"
                        raise self.fault(beyond.index[0], text)
                    if spaced and (short := raw[0].notna() & raw[width - 1].isna()).any():
                        raise self.fault(short.idxmax(), "a value is missing, and spaces don't show which. Write NA.")
                    yield raw.mask(raw.isin(MISSING)) if spaced else raw
            except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
                raise InputError(f"{self.path}: its rows don't match its header ({str(error).strip()})") from None


def _text(path: Path) -> dict[str, list[Table]]:
    """Every way to take one of the first lines for the header."""
    with opened(path) as file:
        lines = [line[:10_000].rstrip("\n") for line in itertools.islice(file, 2 * _HEADER_WITHIN_LINES)]
    split = {mark: [next(csv.reader([line], delimiter=mark), []) for line in lines] for mark in ",;\t|"}
    spaced = (line.replace("\t", " ").strip() for line in lines)
    split[" "] = [
        next(csv.reader([re.sub("^([#%]) +", r"\1", line)], delimiter=" ", skipinitialspace=True), [])
        for line in spaced
    ]
    ways = itertools.product(range(min(len(lines), _HEADER_WITHIN_LINES)), split)
    tables = (Table(path, at + 1, tuple(split[mark][at]), split[mark][at + 1 :], mark) for at, mark in ways)
    return {"": [table for table in tables if table.delimiter != " " or _spaces_separate(table)]}


def _spaces_separate(table: Table) -> bool:
    """Any title has spaces, so they count only among numbers, or above a row that they alone split likewise."""
    below = next(filter(None, table.head), ())
    alike = len(below) == len(table.titles) and not re.search("[,;|]", "".join(below))
    return alike or all(map(NUMBER.fullmatch, table.titles))


def _parquet(path: Path) -> dict[str, list[Table]]:
    with decoding(path, "Parquet"):
        cells = pd.read_parquet(path, engine="pyarrow")
        cells = cells.reset_index(drop=not any(cells.index.names))
    titles = tuple(map(str, cells.columns))
    cells = cells.set_axis(range(len(titles)), axis=1).set_axis(range(1, len(cells) + 1))
    return {"": [Table(path, 0, titles, _first_rows(cells), cells=cells)]}


def _workbook(path: Path) -> dict[str, list[Table]]:
    with decoding(path, "xlsx"), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about styles and other things that hold no data
        sheets = pd.read_excel(path, None, header=None, dtype=object, keep_default_na=False, engine="openpyxl")
    tables = {}
    for name, cells in sheets.items():
        cells.index += 1
        rows = _first_rows(cells)
        tables[name] = [Table(path, at, tuple(row), rows[at:], cells=cells) for at, row in enumerate(rows, 1)]
    return tables


def _first_rows(cells: pd.DataFrame) -> list[list[str]]:
    first = cells[:_HEADER_WITHIN_LINES].astype(object)
    return [[str(cell) for cell in row] for row in first.to_numpy(na_value="")]
