"""Keeping the wait for a solver, which is loaded only when it is first needed, out of a policy's decision time."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

_total_s = 0.0


@contextmanager
def untimed() -> Iterator[None]:
    global _total_s
    start = perf_counter()
    yield
    _total_s += perf_counter() - start


def untimed_s() -> float:
    """All the time that this process has spent in `untimed`."""
    return _total_s
