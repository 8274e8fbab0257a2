"""How a simulation asks for a decision."""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import simpy


class Question(NamedTuple):
    method: str
    """The policy's method that answers it."""
    views: Callable[[], tuple[Any, ...]]
    """That method's arguments. They are made on demand, as an environment may have no use for them."""
    answer: Callable[[Any], None]
    """Checks the decision and carries it out. It is called once, before the simulation goes on."""


Forward = Generator[Question, None, int]
"""A link running slots: it yields its questions, and returns the slot that it has reached."""
Process = Generator[simpy.Event, Any]
