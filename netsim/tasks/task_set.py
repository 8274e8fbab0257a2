"""All of a scenario's tasks, and the slow work that they share among its trials."""

from typing import Any

from netsim.scenario.uplink import UplinkSettings
from netsim.tasks.resolved import Pending, ResolvedTask


class TaskSet:
    def __init__(self, config: UplinkSettings, seed: int) -> None:
        self.seed = seed
        self._pending = [Pending(name, config) for name in config.tasks]
        self.notes = tuple(note for each in self._pending for note in each.notes)
        """On the curves' files, and once the tasks are resolved on their data too."""
        self._resolved: tuple[ResolvedTask, ...] = ()

    def resolve(self, shown: bool = False, kept_since: float = 0.0) -> tuple[ResolvedTask, ...]:
        """The first call may load data and train classifiers, so it comes after all input has been checked."""
        if self._pending:
            self._resolved = tuple(each.resolve(self.seed, shown, kept_since) for each in self._pending)
            self.notes = tuple(note for each in self._pending for note in each.notes)
            self._pending = []  # workers have no use for them
        return self._resolved

    @property
    def code(self) -> list[Any]:
        """The classes of users' classifiers, which workers need."""
        return [type(task.examiner.classifier) for task in self.resolve() if task.examiner]
