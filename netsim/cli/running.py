from pathlib import Path
from typing import Annotated

import typer

from netsim.cli import options
from netsim.errors import PolicyError


def run(
    scenario: options.Scenario,
    policy: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name, label or file.py:Class. Repeatable; replaces the scenario's list."),
    ] = None,
    settings: options.Settings = None,
    sweep: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B,C", help="Sweep a dotted key. Repeatable.")
    ] = None,
    trials: options.Trials = None,
    seed: options.Seed = None,
    baseline: options.Baselines = None,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The results folder. Default: results/<name>.")
    ] = None,
    fresh: options.Fresh = False,
) -> None:
    """Run a scenario, sweep included, and compare its policies."""
    from netsim.scenario.load import load

    entries = [options.parse_policy(each) for each in policy] if policy else None
    overrides = options.parse_settings(settings)
    study = load(
        scenario, policies=entries, overrides=overrides, sweep=options.parse_sweeps(sweep), trials=trials, seed=seed
    )

    # Only now, so that a slip in the scenario is reported without waiting for the engine to load.
    from netsim.report.painter import painter

    out = out or options.results_folder(study.name)
    with options.stoppable(), painter(jobs != 1) as drawing:
        from netsim.report.terminal import describe_failures, print_results
        from netsim.study.api import run_study
        from netsim.study.dispatch import Crew

        crew = Crew(jobs, cluster, may_fork=True)
        results = run_study(study, crew, out=out, shown=True, baselines=baseline or (), fresh=fresh, painter=drawing)
    print_results(results, baseline or ())
    typer.echo(f"Results are in {out}. Open {out / 'report.html'} for the figures.")
    if results.about.failures:
        raise PolicyError(describe_failures(results))


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    baseline: options.Baselines = None,
    csv: Annotated[bool, typer.Option("--csv", help="Write users.csv and devices.csv, however large.")] = False,
) -> None:
    """Make the tables, figures and report.html from stored results."""
    from netsim.report.page import publish_report
    from netsim.report.results import load_results
    from netsim.report.terminal import describe_failures, print_results
    from netsim.results.folder import publish_rows

    results, folder = load_results(folder), folder.parent if folder.is_file() else folder
    publish_report(results, folder, baseline or ())
    print_results(results, baseline or ())
    for note in publish_rows(results, folder, csv):
        typer.echo(note, err=True)
    typer.echo(f"The report is {folder / 'report.html'}")
    if results.about.failures:
        raise PolicyError(describe_failures(results))


def explain(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    policy: Annotated[str, typer.Option(metavar="LABEL", help="The policy to replay.")],
    trial: Annotated[int | None, typer.Option(metavar="N", help="The trial. Default: the policy's worst.")] = None,
    at: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="The sweep point. Repeatable.")] = None,
    users: Annotated[int, typer.Option(metavar="N", help="How many of the worst users to draw.")] = 120,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder to write. Default: DIR/explain/<label>-<trial>.")
    ] = None,
) -> None:
    """Replay one trial: all its grants, and figures of every user and cell."""
    from netsim.report.terminal import print_explanation
    from netsim.study.explain import explain as explain_trial

    found = explain_trial(folder, policy, trial, at=options.parse_settings(at, "--at"), users=users)
    name = options.file_name("-".join([policy, *(each.partition("=")[2] for each in at or ())]))
    out = out or (folder.parent if folder.is_file() else folder) / "explain" / f"{name}-{found.trial}"
    found.save(out)
    print_explanation(found)
    typer.echo(f"\nIts tables and figures are in {out}. Start with {next(iter(found.figures))}.png.")
