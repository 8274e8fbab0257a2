"""The comparison as LaTeX tables, for `\\input` with the package booktabs."""

import itertools
import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from netsim.report.scoreboard import LEGEND, Board

_PAGE_ROWS = 36  # a float can't break, and what doesn't fit on its page is lost
_PAGE_COLUMNS = 7
_FLOATS = 16  # LaTeX holds only so many at a time
_COLUMN_LETTERS = 76  # that fit in one of IEEE's two columns
_HEADER_LETTERS = 13
_Section = tuple[str, list[list[str]]]


class _Table(NamedTuple):
    title: str
    over: str
    """What the headers are values of."""
    headers: list[str]
    sections: list[_Section]
    notes: list[str]


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    return f"$\\{name.capitalize() if letter.isupper() else name}$"


_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " ", "\r": " "}
    | {"±": r"$\pm$", "†": r"\dag{}", "–": "--", "−": "$-$", "µ": r"$\mu$", "≤": r"$\le$", "≥": r"$\ge$"}
    | {letter: _greek(letter) for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"}
)


def latex(boards: Iterable[Board], remark: str = "") -> str:
    lines = ["% Needs \\usepackage{booktabs} and \\usepackage{graphicx}."]
    tables = (each for board in boards for each in (_across(board) if board.keys else [_plain(board)]))
    count = 0
    for table in tables:
        for number, page in enumerate(_pages(table.sections)):
            count += 1
            lines += [r"\clearpage"] * (count % _FLOATS == 0)
            lines += _float(table, page, ", continued" * (number > 0), [] if number else [remark], count)
    return "\n".join(lines)


def _plain(board: Board) -> _Table:
    sections = [
        (", ".join(section.point), [[row.label + row.mark, *row.cells] for row in section.rows])
        for section in board.sections
    ]
    return _Table(board.title, "", board.headers, sections, board.notes)


def _across(board: Board) -> Iterator[_Table]:
    """A table for each column, with policies down and the longest sweep across. Other swept keys make sections."""
    values = [list(dict.fromkeys(each.point[at] for each in board.sections)) for at in range(len(board.keys))]
    at = max(range(len(values)), key=lambda index: len(values[index]))
    size = math.ceil(len(values[at]) / math.ceil(len(values[at]) / _PAGE_COLUMNS))
    for (column, header), first in itertools.product(enumerate(board.headers), range(0, len(values[at]), size)):
        shown, found = values[at][first : first + size], dict[str, dict[str, list[str]]]()
        for section in (each for each in board.sections if each.point[at] in shown):
            rest = (
                f"{key} = {value}"
                for i, (key, value) in enumerate(zip(board.keys, section.point, strict=True))
                if i != at
            )
            rows = found.setdefault(", ".join(rest), {})
            for row in (each for each in section.rows if each.cells[column]):
                cell = row.cells[column] + row.mark * (column == 0 or "†" in row.mark)
                rows.setdefault(row.label, [""] * len(shown))[shown.index(section.point[at])] = cell
        sections = [(name, [[label, *cells] for label, cells in rows.items()]) for name, rows in found.items() if rows]
        cells = "".join(cell for _, rows in sections for row in rows for cell in row[1:])
        notes = [note for note in board.notes if (note[0] in cells if note[0] in "*†" else column == 0)]
        # A comparison's header doesn't name the metric that it follows.
        of = next((each for each in board.headers[column::-1] if not each.startswith(("vs ", "above "))), header)
        title = f"{board.title}: {header if of == header else f'{_without_unit(of)} {header}'}"
        if sections:
            yield _Table(title, board.keys[at], shown, sections, notes)


def _float(table: _Table, page: list[_Section], more: str, remarks: list[str], number: int) -> list[str]:
    count, every_row = len(table.headers), [row for _, rows in page for row in rows]
    heads = [
        textwrap.wrap(each, _HEADER_LETTERS, break_long_words=False, break_on_hyphens=False) for each in table.headers
    ]
    lines = itertools.zip_longest(["policy"], *heads, fillvalue="")
    letters = sum(max(map(len, column)) + 3 for column in zip(*every_row, *lines, strict=True))
    kind = "table" if letters <= _COLUMN_LETTERS else "table*"
    stacked = [
        "\\shortstack[r]{" + r"\\".join(map(_text, head)) + "}" if head[1:] else _text("".join(head)) for head in heads
    ]
    found = [f"\\begin{{{kind}}}", r"\centering\footnotesize", f"\\caption{{{_text(table.title + more)}}}"]
    found += [f"\\label{{tab:netsim-{number}}}", r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
    found += [f"\\begin{{tabular}}{{l{'r' * count}}}", r"\toprule"]
    if table.over:
        found += [f" & \\multicolumn{{{count}}}{{c}}{{{_text(table.over)}}} \\\\", f"\\cmidrule(l){{2-{count + 1}}}"]
    found.append(" & ".join(["policy", *stacked]) + r" \\")
    for name, rows in page:
        found += [r"\midrule", *[f"\\multicolumn{{{count + 1}}}{{l}}{{\\emph{{{_text(name)}}}}} \\\\"] * bool(name)]
        found += [" & ".join([_text(row[0]), *(_number(cell) for cell in row[1:])]) + r" \\" for row in rows]
    notes = _text(" ".join(filter(None, [LEGEND, *table.notes, *remarks])))
    return [
        *found,
        r"\bottomrule",
        r"\end{tabular}}",
        f"\\par\\smallskip{{\\scriptsize {notes}\\par}}",
        f"\\end{{{kind}}}",
        "",
    ]


def _pages(sections: list[_Section]) -> Iterator[list[_Section]]:
    """A section's rows stay together if they fit on a page. Its heading counts as two rows."""
    page: list[_Section] = []
    for name, each in sections:
        for rows in (each[at : at + _PAGE_ROWS] for at in range(0, len(each), _PAGE_ROWS)):
            if page and sum(len(held) + 2 for _, held in page) + len(rows) > _PAGE_ROWS:
                yield page
                page = []
            page.append((name, rows))
    yield page


def _number(cell: str) -> str:
    """A mark hangs out to the right, so that the digits still line up."""
    number, mark = (cell[:-2], cell[-1]) if cell[-2:] in (" *", " †") else (cell, "")
    return _text(number.replace("-", "−")) + f"\\rlap{{{_text(mark)}}}" * bool(mark)


def _without_unit(header: str) -> str:
    return re.sub(r" \(\S+\)$", "", header)


def _text(text: str) -> str:
    """Each piece apart, so that TeX doesn't join two hyphens into a dash."""
    return "{}".join(piece.translate(_ESCAPES) for piece in re.split("(?<=-)(?=-)", text))
