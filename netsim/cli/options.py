"""Options that several commands share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from netsim.errors import InputError

Scenario = Annotated[str, typer.Argument(metavar="SCENARIO", help="A YAML file, or a name from `netsim list`.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set a dotted key to a YAML value. Repeatable.")
]
Trials = Annotated[int | None, typer.Option(help="The number of trials.")]
Seed = Annotated[int | None, typer.Option(help="The seed of all randomness.")]
Jobs = Annotated[int | None, typer.Option(help="Worker processes. Default: all cores, for a run that is long enough.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Reuse no stored trial or training.")]
Baselines = Annotated[
    list[str] | None,
    typer.Option("--baseline", metavar="LABEL", help="The policy to compare with, one a link. Default: its first."),
]


def parse_settings(texts: list[str] | None, option: str = "--set") -> dict[str, Any]:
    from netsim.scenario.source import parse_value

    return {key: parse_value(value, f"{option} {key}") for key, value in pairs(texts, option, "key=value").items()}


def parse_sweeps(texts: list[str] | None) -> dict[str, Any]:
    from netsim.scenario.source import parse_value

    swept = {
        key: parse_value(f"[{text}]", f"--sweep {key}") for key, text in pairs(texts, "--sweep", "key=a,b,c").items()
    }
    # One value is no sweep, so a lone list is the values themselves, written as in a file.
    return {key: each[0] if len(each) == 1 and isinstance(each[0], list) else each for key, each in swept.items()}


def parse_policy(text: str, option: str = "--policy") -> Any:
    from netsim.scenario.source import parse_value

    return parse_value(text, option) if text.startswith("{") else text


def parse_ranges(texts: list[str] | None) -> dict[str, Any]:
    return {name: _range(name, text) for name, text in pairs(texts, "--vary", "argument=low:high").items()}


def _range(name: str, text: str) -> Any:
    from netsim.scenario.source import parse_value

    if "," in text:
        return parse_value(f"[{text}]", f"--vary {name}")
    ends = tuple(parse_value(part, f"--vary {name}") for part in text.split(":"))
    if ends[2:] not in ((), ("log",)) or [type(each) in (int, float) for each in ends[:2]] != [True, True]:
        raise InputError(f"--vary {name} takes low:high, low:high:log or choices as a,b,c, not {text!r}")
    return ends


def pairs(texts: list[str] | None, option: str, form: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in texts or ():
        key, _, value = (part.strip() for part in text.partition("="))
        if not key or not value:
            raise InputError(f"{option} takes {form}, not {text!r}")
        if key in found:
            raise InputError(f"{option} {key} is given twice")
        found[key] = value
    return found


def file_name(label: str) -> str:
    return re.sub(r"[^\w-]+", "_", label)[:80]


def results_folder(name: str) -> Path:
    """A scenario's. In a clone of netsim, git tracks `results/reference` and `results/README.md`."""
    return Path("results", f"{name}-run" if name.lower() in ("reference", "readme.md") else name)


@contextmanager
def stoppable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        typer.echo("Stopped. Finished trials are kept, and the same command carries on.", err=True)
        raise typer.Exit(130) from None
