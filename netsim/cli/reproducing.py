from pathlib import Path
from typing import Annotated

import typer

from netsim.cli import options
from netsim.cli.curves import Mnist


def reproduce(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A table or figure from `netsim list`.")],
    trials: options.Trials = None,
    seed: options.Seed = None,
    seeds: Annotated[int | None, typer.Option(help="Training seeds, or random subsets for a curve.")] = None,
    samples: Annotated[int | None, typer.Option(help="The most training samples.")] = None,
    epochs: Annotated[int | None, typer.Option(help="The most training epochs.")] = None,
    channels: Annotated[Path | None, typer.Option(metavar="FILE", help="Replay these uplink channels.")] = None,
    mnist: Mnist = None,
    schedule: Annotated[str | None, typer.Option(help="The CNN's training schedule: quick or full.")] = None,
    jobs: options.Jobs = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder. Default: results/<name>.")] = None,
) -> None:
    """Compute a paper's table or figure again, beside the published values."""
    from netsim.report.terminal import print_table
    from netsim.tools.reproduce import reproduce

    out = out or Path("results", name)
    counts = {"trials": trials, "seed": seed, "seeds": seeds, "samples": samples, "epochs": epochs, "jobs": jobs}
    done = reproduce(name, out, channels=channels, mnist=mnist, schedule=schedule, **counts)
    for title, table in done.tables.items():
        print_table(title, table)
    typer.echo("\n".join(["", *done.notes, f"Results are in {out}"]))
