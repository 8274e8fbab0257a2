"""What the downlink and the uplink have in common, so that the layers above needn't ask which of them they have."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, ClassVar

from netsim.scenario.schema import Clock, Scenario
from netsim.world.draws import Purpose, Streams


class Model(ABC):
    """All of one link's scenario that its trials share. Building it reads the user's files and loads their code."""

    link: ClassVar[str]
    clock: Clock
    seed: int
    cells: int
    """How many the scores are over. The uplink has none."""
    has_queues = False
    """Whether it has other traffic than files."""
    part_noun: ClassVar[str]
    parts: Collection[str]
    """The names of its classes of users, or of its tasks."""

    @abstractmethod
    def world(self, trial: int, purpose: Purpose = "evaluation") -> World: ...

    @abstractmethod
    def inputs(self, with_forecast: bool = True) -> list[Any]:
        """All that determines its trials, but for the seed. A policy may never look at the forecast."""

    @property
    @abstractmethod
    def notes(self) -> Sequence[str]:
        """What a reader of the results should know."""

    @property
    @abstractmethod
    def code(self) -> list[Any]:
        """Users' own functions and classes, which workers need."""

    @property
    @abstractmethod
    def most_present(self) -> int:
        """The users or devices that a policy can meet at once."""

    def prepare(self, shown: bool, kept_since: float) -> None:  # noqa: B027
        """Do the slow part of building it, once the whole scenario is known to be sound."""

    def for_training(self) -> Model:
        """One whose training worlds differ from its trials."""
        return self

    def check_trial(self, trial: int) -> None:  # noqa: B027
        """Refuse one that its files don't hold."""

    def repeats_a_trial(self, world: World, trials: slice) -> bool:
        """Whether this training world happens to be one of these trials."""
        return False

    @abstractmethod
    def training_overlap(self, trials: Scenario) -> str:
        """If a file leaves it nothing to train on but what those trials are scored on: what, and the cure."""

    @property
    def training_inputs(self) -> object:
        """What determines its training worlds, besides `inputs`."""
        return None


class World(ABC):
    """One trial's draws."""

    model: Model
    streams: Streams

    @property
    @abstractmethod
    def loggable(self) -> range:
        """The users, or the tasks, whose progress a run can log."""
