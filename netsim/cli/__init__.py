"""The command line. It only parses arguments, and each command imports what it needs when it runs."""

import atexit
import bdb
import gc
import io
import sys
from typing import Annotated

import typer

from netsim.cli import bench, curves, kit, listing, reproducing, running, train, tuning
from netsim.errors import InputError, PolicyError
from netsim.runtime.children import collect_seldom, idle_quietly
from netsim.version import VERSION

app = typer.Typer(
    help="Compare wireless resource-allocation policies in simulation. Start with: netsim run roadside",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("run")(running.run)
app.command("report")(running.report)
app.command("explain")(running.explain)
app.command("tune")(tuning.tune)
app.command("bench")(bench.bench)
app.command("list")(listing.list_all)
app.command("reproduce")(reproducing.reproduce)
app.add_typer(kit.commands)
app.add_typer(train.commands)
app.add_typer(curves.commands)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"netsim {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def _skip_the_last_collection() -> None:
    if "triton" not in sys.modules:  # torch may load it, and it reports all that is left at exit as a leak
        gc.freeze()


def main() -> None:
    """Exit status: 0 done, 1 a policy or trial failed, 2 bad input."""
    collect_seldom()
    idle_quietly()
    atexit.register(_skip_the_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ± and †
    try:
        app(prog_name="netsim")
    except (InputError, PolicyError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except bdb.BdbQuit:  # the user left a debugger inside a policy
        sys.exit(1)
    except OSError as error:
        print(f"error: {error}. Finished work is kept, and the same command carries on.", file=sys.stderr)
        sys.exit(1)
