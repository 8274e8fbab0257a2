"""Drawing a report's figures, here or in a painter: a process that loads matplotlib while a command runs its trials."""

import base64
import functools
import io
import os
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from netsim.errors import InputError
from netsim.runtime.children import can_fork, fork_context, serve

if TYPE_CHECKING:  # pandas is loaded after the fork, so that the painter is ready before the workers need its core
    from netsim.report.figures import Drawing
    from netsim.report.link import Link

_MOST_CORES = 8
_MOST_TRIALS = 1_000_000  # rows, of which the painter holds a copy


@contextmanager
def painter(wanted: bool) -> Iterator[Executor | None]:
    """None where it would gain nothing. Only a fork starts soon enough.

    Call it before the program has started threads or loaded torch.
    """
    if not (wanted and can_fork()) or _cores() < 2:
        yield None
        return
    with _forks(1) as pool:
        pool.submit(_warm_up)
        yield pool


def draw_figures(shown: list[Link], folder: Path, stored: Path, by: Executor | None) -> list[dict[str, str]]:
    """Save each in `folder`, and return its name, caption and PNG as text. A painter reads the `stored` results."""
    results = shown[0].results
    if by and len(results.trials) <= _MOST_TRIALS:
        with suppress(BrokenExecutor, InputError):  # it was killed, or another run has replaced the results
            return by.submit(_paint, stored, results.about.key, folder).result()
    return list(filter(None, (_draw(each, folder) for each in _drawings(shown))))


def _cores() -> int:
    return min(len(os.sched_getaffinity(0)), _MOST_CORES) if sys.platform == "linux" else 1


def _forks(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, fork_context(), serve, (os.getpid(),))


def _warm_up() -> None:
    """Load the fonts, and all that draws and writes them."""
    from netsim.report import figures  # noqa: F401
    from netsim.report.style import new_figure
    from netsim.results import hdf  # noqa: F401

    for kind in ("png", "pdf"):
        new_figure()[0].savefig(io.BytesIO(), format=kind)


def _paint(stored: Path, key: str, folder: Path) -> list[dict[str, str]]:
    """On all cores, which the trials have left by now."""
    count = len(_stored_drawings(stored, key))
    with _forks(_cores()) as pool:
        return list(filter(None, pool.map(functools.partial(_paint_one, stored, key, folder), range(count))))


def _paint_one(stored: Path, key: str, folder: Path, index: int) -> dict[str, str] | None:
    return _draw(_stored_drawings(stored, key)[index], folder)


@functools.lru_cache(maxsize=1)
def _stored_drawings(stored: Path, key: str) -> list[Drawing]:
    from netsim.report.link import links
    from netsim.results import hdf
    from netsim.results.tables import Tables

    if (results := hdf.read(stored, Tables)).about.key != key:
        raise InputError(f"another run has replaced the results in {stored}")
    return _drawings(links(results))


def _drawings(shown: list[Link]) -> list[Drawing]:
    from netsim.report.figures import drawings

    return list(drawings(shown))


def _draw(drawing: Drawing, folder: Path) -> dict[str, str] | None:
    from netsim.report.style import save

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|constrained_layout not applied")  # very long or rare text in a label
        if (chart := drawing()) is None:
            return None
        save(chart.figure, chart.data, folder / chart.name)
    image = base64.b64encode((folder / f"{chart.name}.png").read_bytes()).decode()
    return {"name": chart.name, "caption": chart.caption, "image": image}
