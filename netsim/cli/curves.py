from pathlib import Path
from typing import Annotated

import typer

from netsim.cli import options
from netsim.errors import InputError

commands = typer.Typer()
Mnist = Annotated[Path | None, typer.Option(metavar="DIR", help="MNIST's files. Default: download them.")]


@commands.command()
def curve(
    task: Annotated[str, typer.Argument(metavar="TASK", help="svm-digits, cnn-mnist, or your own file.py:Class.")],
    sizes: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="Training sample counts. Default: the task's own eight.")
    ] = None,
    seeds: Annotated[int, typer.Option(help="Random subsets of each size.")] = 3,
    seed: Annotated[int, typer.Option(help="The seed of all randomness.")] = 1,
    mnist: Mnist = None,
    schedule: Annotated[str, typer.Option(help="The CNN's training schedule: quick or full.")] = "quick",
    jobs: options.Jobs = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder. Default: results/curve-<task>.")] = None,
) -> None:
    """Measure a classifier's test error against its number of training samples."""
    from netsim.report.terminal import print_table
    from netsim.results.folder import Folder
    from netsim.tasks import measure_curve
    from netsim.tools import curves

    try:
        counts = None if sizes is None else [int(each) for each in sizes.split(",")]
    except ValueError:
        raise InputError(f"--sizes takes whole numbers such as 100,200,500, not {sizes!r}") from None
    name = task.rpartition(":")[2]
    out = out or Path("results", f"curve-{name}")
    curves.check_folder(out, "curve")
    Folder(out).check(["trainings.csv"])
    try:
        trainings = measure_curve(task, counts, seeds=seeds, seed=seed, mnist=mnist, schedule=schedule, jobs=jobs)
    except KeyboardInterrupt:
        typer.echo("Stopped. Finished trainings are kept, and the same command carries on.", err=True)
        raise typer.Exit(130) from None
    print_table(f"{name}: mean test error, with 95% intervals", curves.save_curve(trainings, name, out).round(4))
    typer.echo(f"\nResults are in {out}. To fit a and b: netsim fit {out / 'curve.csv'}")


@commands.command()
def fit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table samples,error, with errors from 0 to 1.")],
    first: Annotated[
        int | None, typer.Option(metavar="N", help="Fit the N smallest sample counts, and extrapolate to the rest.")
    ] = None,
    floor: Annotated[bool, typer.Option("--floor", help="Fit a floor too: an error that no samples remove.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder. Default: results/fit-<path>.")] = None,
) -> None:
    """Fit error = a × samples^-b to a learning curve, and draw it."""
    from netsim.report.terminal import print_table
    from netsim.tasks import fit_file
    from netsim.tools import curves

    found = fit_file(file, first, floor)
    out = out or curves.fit_folder(file)
    curves.check_folder(out, "fit")
    table = curves.save_fit(found, str(Path(*file.parts[-2:])), out)
    typer.echo("\n".join([str(found), *(f"Warning: {doubt}" for doubt in found.doubts)]))
    print_table(
        "Points",
        table.round(dict.fromkeys(["fit", "fit_low", "fit_high"], 4)).assign(
            fitted=table["fitted"].map({True: "yes", False: "no"})
        ),
    )
    typer.echo(f"\nThe figure is {out / 'fit.png'}")
