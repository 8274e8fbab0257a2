from pathlib import Path
from typing import Annotated

import typer

from netsim.cli import options


def tune(
    scenario: options.Scenario,
    policy: Annotated[str, typer.Option(metavar="NAME", help="The policy to tune: a name, label or file.py:Class.")],
    vary: Annotated[
        list[str],
        typer.Option(metavar="ARGUMENT=LOW:HIGH[:log]", help="A range to search, or choices as A,B,C. Repeatable."),
    ],
    budget: Annotated[int, typer.Option(metavar="N", help="How many settings to try.")] = 32,
    search_trials: Annotated[
        int | None, typer.Option(metavar="N", help="Worlds for each setting. Default: the trials, from 10 to 50.")
    ] = None,
    settings: options.Settings = None,
    trials: options.Trials = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The results folder. Default: results/<name>-tune-<label>.")
    ] = None,
    fresh: options.Fresh = False,
) -> None:
    """Search a policy's arguments, then score the winner on trials that the search never met."""
    from netsim.report.terminal import print_finalists, print_results
    from netsim.scenario.merge import label_of
    from netsim.scenario.source import dump
    from netsim.study.entrants import written
    from netsim.study.tune import tune as tune_policy

    entry, ranges = options.parse_policy(policy), options.parse_ranges(vary)
    out = out or Path("results", f"{Path(scenario).stem}-tune-{options.file_name(label_of(entry))}")
    with options.stoppable():
        tuned = tune_policy(
            scenario,
            entry,
            ranges,
            budget=budget,
            search_trials=search_trials,
            overrides=options.parse_settings(settings),
            trials=trials,
            seed=seed,
            jobs=jobs,
            cluster=cluster,
            out=out,
            fresh=fresh,
        )
    print_finalists(tuned.results, tuned.search[tuned.search["stage"] == "final"], list(ranges))
    typer.echo("\nOn the scenario's own trials, which the search never met:\n")
    print_results(tuned.results)
    for note in tuned.notes:
        typer.echo(note)
    winner = f"The winner, for `policies`: {{{dump(written(tuned.policy), inline=True).strip('{}')}}}"
    typer.echo(winner if tuned.arguments else "No setting beat the default.")
    typer.echo(f"Results are in {out}, with every setting in search.csv. Open {out / 'report.html'} for the figures.")
