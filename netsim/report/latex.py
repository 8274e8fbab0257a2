"""The comparison as LaTeX tables, for `\\input` with the package booktabs."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from netsim.report.scoreboard import LEGEND, Board

_PAGE_ROWS = 36  # a float can't break, and what doesn't fit on its page is lost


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
    for board in boards:
        alignment = "l" * board.text_columns + "r" * (len(board.headers) - board.text_columns)
        for number, page in enumerate(_pages(board.sections)):
            caption = [f"{board.title}, continued."] if number else [f"{board.title}.", LEGEND, *board.notes, remark]
            lines += [r"\clearpage"] * (number > 0)  # LaTeX holds only so many floats at a time
            lines += [r"\begin{table*}", r"\centering", f"\\caption{{{_text(' '.join(caption).strip())}}}"]
            lines += [
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                f"\\begin{{tabular}}{{{alignment}}}",
            ]
            lines += [r"\toprule", _row(board.headers, len(board.headers))]
            for rows in page:
                lines += [r"\midrule", *(_row(row, board.text_columns) for row in rows)]
            lines += [r"\bottomrule", r"\end{tabular}}", r"\end{table*}", ""]
    return "\n".join(lines)


def _pages(sections: list[list[list[str]]]) -> Iterator[list[list[list[str]]]]:
    """A sweep point's rows stay together if they fit on a page. Its rule counts as a row."""
    page: list[list[list[str]]] = []
    for rows in (each[at : at + _PAGE_ROWS] for each in sections for at in range(0, len(each), _PAGE_ROWS)):
        if page and sum(map(len, page)) + len(page) + len(rows) > _PAGE_ROWS:
            yield page
            page = []
        page.append(rows)
    yield page


def _row(cells: list[str], text_columns: int) -> str:
    cells = [*cells[:text_columns], *(cell.replace("-", "−") for cell in cells[text_columns:])]
    return " & ".join(map(_text, cells)) + r" \\"


def _text(text: str) -> str:
    """Each piece apart, so that TeX doesn't join two hyphens into a dash."""
    return "{}".join(piece.translate(_ESCAPES) for piece in re.split("(?<=-)(?=-)", text))
