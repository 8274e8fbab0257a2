"""Tables of large numbers whose columns may have any names, or none, so that the header is known only by its place."""

import itertools
import re
from pathlib import Path

import pandas as pd

from netsim.readers.tables import NUMBER, Table


def table_of_numbers(path: Path) -> tuple[Table, list[str]]:
    """The table, and the headers of its columns that hold numbers."""
    table = Table.choose(path, lambda table: _heads_numbers(table) or _is_numbers(table), "numbers below it")
    table = table if _heads_numbers(table) else table.numbered()
    columns = zip(table.headers, itertools.zip_longest(*table.head, fillvalue=""), strict=False)
    return table, [header for header, cells in columns if header and any(map(_is_number, cells))]


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell.strip()))


def _is_numbers(table: Table) -> bool:
    """Half are enough, so that a first row with a fault is refused, and not passed over as a title."""
    cells = [cell for cell in table.titles if cell.strip()]
    return bool(cells) and _is_split_rightly(table) and 2 * sum(map(_is_number, cells)) >= len(cells)


def _heads_numbers(table: Table) -> bool:
    below = next((row for row in table.head if "".join(row).strip()), ())
    pairs = list(itertools.zip_longest(table.titles, below, fillvalue=""))
    if pairs[1:] and not pairs[0][0].strip():
        pairs = pairs[1:]  # pandas writes no title above its index
    fits = [_names(title, cell) for title, cell in pairs if _is_number(title) or _is_number(cell)]
    return bool(fits) and all(fits) and _is_split_rightly(table)


def _names(title: str, cell: str) -> bool:
    """A number, such as 720 or a bitrate, is a name only above one that is far larger."""
    if not _is_number(title):
        return bool(title.strip())
    named, number = (pd.to_numeric(each.replace(",", "."), errors="coerce") for each in (title, cell))
    return bool(100 * named < number)


def _is_split_rightly(table: Table) -> bool:
    """Not at another mark than its own. A single column goes by commas."""
    if len(table.titles) == 1 and table.delimiter not in ("", ","):
        return False
    first = "".join(table.titles[:1])
    return not re.search(r"[;\t|]", "".join(table.titles)) and ("," not in first or _is_number(first))
