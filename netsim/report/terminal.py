"""The comparison in a terminal."""

import textwrap
from collections.abc import Sequence

import pandas as pd
from rich.cells import cell_len
from rich.console import Console

from netsim.report.explanation import Explanation
from netsim.report.link import links
from netsim.report.scoreboard import LEGEND, Board, Row, Section, link_boards
from netsim.report.verdict import verdict
from netsim.report.words import amount, value_text
from netsim.results.tables import Tables

_MOST_POINTS = 40
_MOST_FAILURES = 5


def print_results(results: Tables, baselines: Sequence[str] = ()) -> None:
    console, about = Console(highlight=False, markup=False, emoji=False), results.about
    trials = about.scenario["trials"]
    console.print(f"{about.name}: {trials:,} trial{'s' * (trials != 1)}, seed {about.scenario['seed']}", style="bold")
    shown, chosen = links(results), results.baselines(baselines)
    for link in shown:
        for board in link_boards(link, chosen[link.name], _MOST_POINTS, whole=False):
            print_board(board)
    console.print()
    for text in filter(None, (verdict(link, chosen[link.name]) for link in shown)):
        console.print(f"{text}\n", soft_wrap=not console.is_terminal)
    if any(len(link.groups) > _MOST_POINTS for link in shown):
        console.print("Only the first sweep points are shown. summary.csv has them all.")
    for note in (*about.notes, LEGEND if trials > 1 else "One trial gives no intervals."):
        console.print(note, style="dim", soft_wrap=True)


def print_board(board: Board) -> None:
    """Headers wrap and cells don't, as a split number is easily misread. Columns that don't fit go below."""
    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    titles = [board.corner, *board.headers]
    sections = [(each.point, [[row.label + row.mark, *row.cells] for row in each.rows]) for each in board.sections]
    every_row = [row for _, rows in sections for row in rows]
    widths = [
        max(cell_len(text) for text in (*(row[index] for row in every_row), *header.split(), " "))
        for index, header in enumerate(titles)
    ]
    pages, room = [[0]], console.width if console.is_terminal else 10**6
    for index in range(1, len(widths)):
        if pages[-1] != [0] and sum(widths[each] + 2 for each in (*pages[-1], index)) - 2 > room:
            pages.append([0])
        pages[-1].append(index)

    def line(cells: Sequence[str], page: list[int]) -> str:
        padded = [(cells[index], " " * (widths[index] - cell_len(cells[index]))) for index in page]
        return "  ".join(["".join(padded[0]), *(pad + text for text, pad in padded[1:])]).rstrip()

    for page in pages:
        console.print(f"\n{board.title}" + (", continued" if page is not pages[0] else ""), style="bold")
        headers = [textwrap.wrap(header, widths[index], break_on_hyphens=False) for index, header in enumerate(titles)]
        height = max(len(headers[index]) for index in page)
        for words in zip(*(([""] * height + each)[-height:] for each in headers), strict=True):
            console.print(line(words, page))
        console.print("─" * (sum(widths[index] + 2 for index in page) - 2))
        for point, rows in (each for each in sections if each[1]):
            if point:
                settings = map("{} = {}".format, board.keys, point, strict=True) if board.keys else point
                console.print(", ".join(settings), style="cyan")
            console.print("\n".join(line(row, page) for row in rows))
    for note in board.notes:
        console.print(note, style="dim")


def print_table(title: str, table: pd.DataFrame) -> None:
    rows = [["" if pd.isna(value) else value_text(value) for value in row] for row in table.itertuples(index=False)]
    print_board(
        Board(
            title,
            list(table.columns[1:]),
            [Section([], [Row(row[0], "", row[1:]) for row in rows])],
            corner=table.columns[0],
        )
    )


def print_finalists(results: Tables, finalists: pd.DataFrame, arguments: list[str]) -> None:
    """Those of a search, whose default comes first."""
    (link,) = links(results)
    table = finalists[arguments].astype(object)
    table.iloc[0] = "default"
    for name in (each for each in link.deciding if each in finalists and each not in arguments):
        table[link.heading(name)] = (finalists[name] / link.unit(name)[0]).map("{:.4g}".format, na_action="ignore")
    if link.safe:
        table["safe"] = finalists["safe"].map({True: "yes", False: "no"})
    print_table(f"The finalists' means on {finalists['worlds'].iloc[0]:,} worlds of the search", table)


def print_explanation(found: Explanation) -> None:
    group, label = found.group, found.policy
    names = [name for name in found.scores if "." not in name and name not in group.own and group.describe(name).table]
    names = [name for name in names if found.scores[name] or not group.describe(name).if_any]
    means = [group.estimate(label, name).mean if label in group.holders(name) else float("nan") for name in names]
    rows = [
        (group.describe(name).title, *(amount(group.describe(name), each) for each in (found.scores[name], mean)))
        for name, mean in zip(names, means, strict=True)
    ]
    print_table(f"{label}, trial {found.trial}", pd.DataFrame(rows, columns=["metric", "this trial", "all trials"]))
    if len(worst := found.users.head(_MOST_FAILURES)):
        table = worst[[name for name in ("user", "name", "class") if name in worst]]
        print_table(
            "The worst users",
            table.assign(
                **{
                    "arrival (s)": worst["arrival_s"],
                    f"what went wrong, or else {found.measure}": found.outcomes(worst),
                }
            ),
        )
    for note in found.notes:
        print(f"\n{note}")


def describe_failures(results: Tables) -> str:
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
