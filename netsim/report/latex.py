"""The comparison as LaTeX tables, for `\\input` with the package booktabs."""

from collections.abc import Iterable

from netsim.report.scoreboard import LEGEND, Board

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " ", "\r": " "}
    | {"±": r"$\pm$", "†": r"\dag{}", "–": "--", "−": "$-$", "µ": r"$\mu$"}
)


def latex(boards: Iterable[Board]) -> str:
    lines = ["% Needs \\usepackage{booktabs} and \\usepackage{graphicx}."]
    for board in boards:
        caption = " ".join([f"{board.title}.", LEGEND, *board.notes]).translate(_ESCAPES)
        alignment = "l" * board.text_columns + "r" * (len(board.headers) - board.text_columns)
        lines += [r"\begin{table*}", r"\centering", f"\\caption{{{caption}}}"]
        lines += [
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            f"\\begin{{tabular}}{{{alignment}}}",
        ]
        lines += [r"\toprule", _row(board.headers)]
        for rows in board.sections:
            lines += [r"\midrule", *map(_row, rows)]
        lines += [r"\bottomrule", r"\end{tabular}}", r"\end{table*}", ""]
    return "\n".join(lines)


def _row(cells: list[str]) -> str:
    return " & ".join(cell.translate(_ESCAPES) for cell in cells) + r" \\"
