"""Tables of large numbers whose columns may have any names, or none, so that the header is known only by its place."""

import itertools
import re
from dataclasses import replace
from pathlib import Path

from netsim.readers.tables import NUMBER, Table


def table_of_numbers(path: Path) -> tuple[Table, list[str], bool]:
    """The table with its columns numbered, those that hold numbers, and whether a line of names is above them."""
    found = Table.choose(path, lambda table: _heads_numbers(table) or _is_numbers(table), "numbers below it")
    has_names = _heads_numbers(found)
    table = found.numbered()
    if has_names:
        table = replace(table, header_line=found.header_line, head=found.head)
    columns = zip(table.headers, itertools.zip_longest(*table.head, fillvalue=""), strict=False)
    return table, [header for header, cells in columns if any(map(_is_number, cells))], has_names


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell.strip()))


def _is_numbers(table: Table) -> bool:
    """Half are enough, so that a first row with a fault is refused, and not passed over as a title."""
    cells = [cell for cell in table.titles if cell.strip()]
    return bool(cells) and _is_split_rightly(table) and 2 * sum(map(_is_number, cells)) >= len(cells)


def _heads_numbers(table: Table) -> bool:
    below = next((row for row in table.head if "".join(row).strip()), ())
    pairs = [(title.strip(), cell.strip()) for title, cell in itertools.zip_longest(table.titles, below, fillvalue="")]
    if not any(_is_number(cell) for _, cell in pairs) or not _is_split_rightly(table):
        return False
    if pairs[1:] and pairs[0][1] in ("0", "1") and not _is_number(pairs[0][0]):
        return all(title for title, cell in pairs[1:] if cell)  # above a numbering, so the others may be numbers
    return all(not _is_number(title) and (title or not _is_number(cell)) for title, cell in pairs)


def _is_split_rightly(table: Table) -> bool:
    """Not at another mark than its own. A single column goes by commas."""
    if len(table.titles) == 1 and table.delimiter not in ("", ","):
        return False
    first = "".join(table.titles[:1])
    return not re.search(r"[;\t|]", "".join(table.titles)) and ("," not in first or _is_number(first))
