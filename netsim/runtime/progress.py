"""Telling a waiting user what is going on, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_tells_of_compiling = True


@contextmanager
def bar(description: str, total: float, shown: bool = True) -> Iterator[Callable[[float], None]]:
    """A progress bar on a terminal or in a notebook, and nothing elsewhere. Yields the function that advances it."""
    if not (shown and total and (sys.stderr.isatty() or "ipywidgets" in sys.modules)):
        yield lambda _: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    # No thread and no redirection, so that a debugger inside a policy has the terminal to itself.
    with progress.Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as display:
        task = display.add_task(description, total=total)
        display.refresh()
        yield lambda done: display.update(task, advance=done, refresh=True)


def say_compiling() -> None:
    """Once in a process."""
    global _tells_of_compiling
    say("Compiling the parts of netsim that this needs. That happens once, and can take a minute.", _tells_of_compiling)
    _tells_of_compiling = False


@contextmanager
def compiling(shown: bool) -> Iterator[None]:
    """Whether `say_compiling` may speak meanwhile."""
    global _tells_of_compiling
    before = _tells_of_compiling
    _tells_of_compiling = before and shown
    try:
        yield
    finally:
        _tells_of_compiling = _tells_of_compiling if shown else before


def say(text: str, shown: bool = True) -> None:
    if shown:
        print(text, file=sys.stderr, flush=True)
