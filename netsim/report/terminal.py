"""The comparison in a terminal."""

import textwrap
from collections.abc import Sequence

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from netsim.report.scoreboard import LEGEND, Board, boards, value_text
from netsim.results.tables import Results

_MOST_GROUPS = 40
_MOST_FAILURES = 5


def print_results(results: Results, baselines: Sequence[str] = ()) -> None:
    console, about = Console(highlight=False, markup=False, emoji=False), results.about
    trials = about.scenario["trials"]
    console.print(f"{about.name}: {trials:,} trial{'s' * (trials != 1)}, seed {about.scenario['seed']}", style="bold")
    for board in boards(results, baselines, results.groups[:_MOST_GROUPS]):
        print_board(board)
    console.print()
    if len(results.groups) > _MOST_GROUPS:
        console.print("Only the first sweep points are shown. summary.csv has them all.")
    for note in (*about.notes, LEGEND):
        console.print(note, style="dim", soft_wrap=True)


def print_board(board: Board) -> None:
    """Headers wrap and cells don't, as a split number is easily misread. Columns that don't fit go below."""
    console = Console(highlight=False, markup=False, emoji=False)
    every_row = [row for rows in board.sections for row in rows]
    widths = [
        max(len(text) for text in (*(row[index] for row in every_row), *header.split(), " "))
        for index, header in enumerate(board.headers)
    ]
    names, room = list(range(board.text_columns)), console.width if console.is_terminal else 10**6
    pages = [names.copy()]
    for index in range(board.text_columns, len(widths)):
        if pages[-1] != names and sum(widths[each] + 2 for each in (*pages[-1], index)) - 2 > room:
            pages.append(names.copy())
        pages[-1].append(index)
    console.print(f"\n{board.title}", style="bold")
    console.width = sum(widths) + 3 * len(widths)
    for page in pages:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        for index in page:
            table.add_column(
                Text(board.headers[index]), justify="left" if index in names else "right", width=widths[index]
            )
        for rows in board.sections:
            for row in rows:
                table.add_row(*(Text(row[index]) for index in page))
            table.add_section()
        console.print(table, *([""] if page is not pages[-1] else []))
    for note in board.notes:
        console.print(note, style="dim", soft_wrap=True)


def print_table(title: str, table: pd.DataFrame) -> None:
    rows = [["" if pd.isna(value) else value_text(value) for value in row] for row in table.itertuples(index=False)]
    print_board(Board(title, list(table.columns), 1, [rows]))


def describe_failures(results: Results) -> str:
    failures, texts = results.about.failures, []
    for failure in failures[:_MOST_FAILURES]:
        point = "".join(f", {key} = {value_text(failure[key])}" for key in results.about.swept)
        more = f" ({failure['failed_trials']:,} of its trials have no result)" if failure["failed_trials"] > 1 else ""
        lines = [f"{failure['policy']} failed in trial {failure['trial']}{point}{more}: {failure['error']}"]
        if failure["traceback"]:
            lines.append(textwrap.indent(failure["traceback"].rstrip(), "  "))
        if failure["replay"]:
            lines.append(f"  Replay it with: {failure['replay']}")
        texts.append("\n".join(lines))
    if len(failures) > _MOST_FAILURES:
        texts.append(f"{len(failures) - _MOST_FAILURES} more failures are in the results.")
    return "\n".join(texts)
