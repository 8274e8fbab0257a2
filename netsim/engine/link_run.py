"""What a `Simulation` needs of the downlink or the uplink."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import simpy

from netsim.arrays import NEVER
from netsim.engine.outcome import Outcome
from netsim.engine.questions import Forward
from netsim.policy.base import Controller


class Options(NamedTuple):
    guard: bool = True
    """Whether a plan's work is brought forward, so that fading doesn't make it late."""
    logged: range | None = None
    """Adds a table of the grants to these users, or on the uplink of these tasks' progress."""
    log_stop: int = NEVER
    """The slot from which no grant is logged."""
    watched: bool = False
    """Adds tables of how the network changes over time, if it has a controller or small cells."""
    stepped: bool = False
    """Whether every slot is a question, even under a compiled rule or a plan."""
    controller: Controller | None = None
    """What sets the downlink's network up."""


class LinkRun(ABC):
    """One policy in one world."""

    decision_time_s: float | None = None
    """If the run times the policy itself. Otherwise that is left to whoever asks the policy."""

    @abstractmethod
    def __init__(self, env: simpy.Environment, world: Any, policy: Any, options: Options) -> None: ...

    @property
    @abstractmethod
    def done(self) -> bool: ...

    @abstractmethod
    def forward(self, now: int, stop: int) -> Forward:
        """Run slots from `now`, but not past `stop`, where SimPy has its next event."""

    @abstractmethod
    def outcome(self) -> Outcome:
        """The scores and tables, once it is done."""

    @staticmethod
    @abstractmethod
    def bounds(world: Any) -> Outcome:
        """Those that are the same for every policy."""
