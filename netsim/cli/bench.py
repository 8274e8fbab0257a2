from pathlib import Path
from typing import Annotated

import typer

from netsim.cli import options
from netsim.errors import PolicyError


def bench(
    policy: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name or file.py:Class. Repeatable. Without it, the built-ins run alone."),
    ] = None,
    task: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this task. Repeatable. Default: all that suit.")
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="ARGUMENT=LOW:HIGH[:log]", help="Tune this for each task first. Repeatable."),
    ] = None,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The results folder.")] = Path("results", "bench"),
    fresh: options.Fresh = False,
) -> None:
    """Score your policy beside the best built-in ones, on a frozen suite of tasks."""
    from netsim.benchmark.run import bench as run_bench
    from netsim.benchmark.standings import Standings, board_of
    from netsim.report.scoreboard import LEGEND
    from netsim.report.terminal import print_board

    policies, ranges = [options.parse_policy(each) for each in policy or ()], options.parse_ranges(vary)
    failure = None
    try:
        with options.stoppable():
            standings = run_bench(policies, tasks=task, vary=ranges, jobs=jobs, cluster=cluster, out=out, fresh=fresh)
    except PolicyError as error:
        if not isinstance(standings := error.results, Standings):
            raise
        failure = error
    print_board(board_of(standings))
    typer.echo(f"{LEGEND}\nThe table and the figure are in {out}: bench.csv, bench.tex, bench.pdf and bench.png.")
    if failure:
        raise failure
