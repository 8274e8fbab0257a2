from pathlib import Path
from typing import Annotated, Any

import typer

from netsim.cli import options
from netsim.errors import InputError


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
    from netsim.scenario.source import dump, parse_value
    from netsim.study.entrants import written
    from netsim.study.tune import tune as tune_policy

    entry = parse_value(policy, "--policy") if policy.startswith("{") else policy
    ranges = {name: _range(name, text) for name, text in options.pairs(vary, "--vary", "argument=low:high").items()}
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


def _range(name: str, text: str) -> Any:
    from netsim.scenario.source import parse_value

    if "," in text:
        return parse_value(f"[{text}]", f"--vary {name}")
    ends = tuple(parse_value(part, f"--vary {name}") for part in text.split(":"))
    if ends[2:] not in ((), ("log",)) or [type(each) in (int, float) for each in ends[:2]] != [True, True]:
        raise InputError(f"--vary {name} takes low:high, low:high:log or choices as a,b,c, not {text!r}")
    return ends
