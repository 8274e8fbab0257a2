"""The two faults that users meet: bad input (exit status 2) and a failed policy (exit status 1)."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any


class InputError(ValueError):
    """A scenario, option or file that can't be used. The message names the cause."""

    def __init__(self, text: str, key: str = "") -> None:
        super().__init__(text)
        self.key = key
        """The scenario key at fault, for a caller that knows its file and line."""


class PolicyError(RuntimeError):
    """A policy raised an exception or made a decision that can't be carried out."""

    results: Any = None
    """From `netsim.run`: all that did finish."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The sentence that follows "unknown ...": the nearest known name, or else all of them."""
    names = sorted(known)
    word = word.lower()
    close = [name for name in names if name.startswith(f"{word}_")] or difflib.get_close_matches(word, names, n=1)
    if close:
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(names)}." if names else "There are none."


@contextmanager
def blaming(key: str) -> Iterator[None]:
    """Put any bad input in the block down to this scenario key."""
    try:
        yield
    except InputError as error:
        error.key = error.key or key
        raise
