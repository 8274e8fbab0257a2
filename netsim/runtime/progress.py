"""Telling a waiting user what is going on, on standard error."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

COMPILING = "Compiling the parts of netsim that this needs. That happens once for each, and takes up to half a minute."
_unsaid: Any = threading.Semaphore()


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
    say(COMPILING, _unsaid.acquire(False))


@contextmanager
def telling_of_compiling(shown: bool) -> Iterator[None]:
    before = _unsaid
    if not shown:
        share_telling(threading.Semaphore(0))
    try:
        yield
    finally:
        share_telling(before)


def is_unsaid() -> bool:
    if unsaid := _unsaid.acquire(False):
        _unsaid.release()
    return bool(unsaid)


def share_telling(semaphore: Any) -> None:
    """Of all processes that share it, the first to compile says so."""
    global _unsaid
    _unsaid = semaphore


def say(text: str, shown: bool = True) -> None:
    if shown:
        print(text, file=sys.stderr, flush=True)
