"""The commands for writing scenarios and plug-ins."""

from pathlib import Path
from typing import Annotated

import typer

from netsim.cli import options
from netsim.errors import InputError, suggest
from netsim.tools.new import KINDS, write_starter

commands = typer.Typer()


@commands.command()
def new(
    kind: Annotated[str, typer.Argument(metavar="KIND", help=f"One of: {', '.join(KINDS)}.")] = "scenario",
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="Default: my_<kind>, here.")] = None,
) -> None:
    """Write a starter scenario or plug-in that runs as it is."""
    path, steps = write_starter(kind, file)
    typer.echo("\n  ".join([f"Wrote {path}. Try it:", *steps]))


@commands.command()
def check(
    target: Annotated[str, typer.Argument(metavar="TARGET", help="A scenario, or a plug-in's name or file.py:Class.")],
    settings: options.Settings = None,
) -> None:
    """Validate a scenario, or try a policy, controller or forecaster for faults."""
    from netsim.policy.registry import registered
    from netsim.scenario.forecasters import CAUSAL
    from netsim.scenario.load import load
    from netsim.scenario.source import bundled

    is_scenario = target in bundled() or (Path(target).suffix != ".py" and Path(target).is_file())
    names = [*registered(), *registered("controller")]
    is_policy = target in (*names, *CAUSAL) or (not is_scenario and (":" in target or target.endswith(".py")))
    if not (is_scenario or is_policy):
        raise InputError(f"{target!r} is no file, scenario or policy. {suggest(target, [*bundled(), *names])}")
    if is_scenario:
        study = load(target, overrides=options.parse_settings(settings))
        from netsim.tools.check_scenario import describe_scenario

        for line in describe_scenario(study):  # as they come, since timing takes a moment
            typer.echo(line)
        typer.echo(nl=is_policy)
    elif settings:
        raise InputError("--set changes a scenario. Give a policy's arguments as '{use: NAME, argument: value}'.")
    if is_policy:
        from netsim.tools import check_forecaster, check_policy

        entry = options.parse_policy(target, "TARGET")
        found = (check_forecaster if check_forecaster.is_forecaster(entry) else check_policy).examine(entry)
        typer.echo(str(found))
        raise typer.Exit(0 if found.passed else 1)


@commands.command()
def schema(markdown: Annotated[bool, typer.Option("--markdown", help="The reference page instead.")] = False) -> None:
    """Print the scenario's JSON Schema, for editors."""
    from netsim.tools.reference import json_schema, reference_page

    typer.echo(reference_page() if markdown else json_schema(), nl=not markdown)
