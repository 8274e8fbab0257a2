"""Holding the numerical libraries to one thread, because a sum split over threads can differ in its last digits."""

import functools
import sys
from contextlib import AbstractContextManager

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager[object]:
    """It takes effect at once, and as a context it is undone at the end."""
    return _libraries(len(sys.modules)).limit(limits=1)  # type: ignore[no-any-return]


@functools.lru_cache(maxsize=1)
def _libraries(_modules: int) -> ThreadpoolController:
    """Finding them takes as long as a small trial, so it is done again only after an import."""
    return ThreadpoolController()
