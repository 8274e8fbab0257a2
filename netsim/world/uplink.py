"""The uplink's world: devices, their tasks and their channels."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netsim.arrays import FloatArray, frozen
from netsim.errors import blaming
from netsim.link.receivers import mrc_gain
from netsim.link.shannon import from_db
from netsim.readers.channels import Channels, read_channels
from netsim.runtime.storage import file_digest
from netsim.scenario.schema import Scenario
from netsim.tasks.resolved import Pending, ResolvedTask
from netsim.world import path_loss
from netsim.world.draws import Streams

_DRAWS_PER_BLOCK = 2**20  # far above 2 × antennas, so that more antennas keep the first ones' draws


class UplinkModel:
    link = "uplink"
    notes: tuple[str, ...] = ()
    """What a reader of the results should know."""

    def __init__(self, scenario: Scenario) -> None:
        assert scenario.uplink
        self.config, self.clock, self.seed = scenario.uplink, scenario.clock, scenario.seed
        config = self.config
        self.loss_db = path_loss.model(config.path_loss)
        self.noise_mw = config.noise_mw
        self.task = self._per_device([list(config.tasks).index(each.task) for each in config.devices])
        self.max_power_mw = self._per_device([each.max_power_mw or np.inf for each in config.devices])
        self.max_samples = self._per_device(
            [np.inf if each.max_samples is None else float(each.max_samples) for each in config.devices]
        )
        self.slots = self.clock.slots(config.duration_s)
        self.block_slots = min(self.clock.slots(config.coherence_s or config.duration_s), self.slots)
        self.replayed: Channels | None = None
        self._pending = [Pending(name, config) for name in config.tasks]
        self._tasks: tuple[ResolvedTask, ...] = ()
        settings = config.model_dump(exclude={"cell", "channels", "tasks", "mnist", "schedule"})
        self._inputs: list[Any] = [self.clock.model_dump(), settings]
        if config.channels:
            trials = scenario.first_trial + scenario.trials
            with blaming("uplink.channels"):
                self.replayed = read_channels(Path(config.channels), (trials, len(self.task), config.antennas))
            self._inputs.append(file_digest(Path(config.channels)))

    @property
    def tasks(self) -> tuple[ResolvedTask, ...]:
        self.prepare(shown=False)
        return self._tasks

    @property
    def inputs(self) -> list[Any]:
        """All that determines its trials, but for the seed."""
        return [*self._inputs, [task.inputs for task in self.tasks]]

    @property
    def code(self) -> list[Any]:
        """The classes of users' classifiers, which workers need."""
        return [type(task.examiner.classifier) for task in self.tasks if task.examiner]

    def prepare(self, shown: bool, kept_since: float = 0.0) -> None:
        """Slow work that all trials share. It comes after all input has been checked, and before `inputs` is read."""
        if self._pending:
            self._tasks = tuple(each.resolve(self.seed, shown, kept_since) for each in self._pending)
            self.notes = (*self.notes, *(note for each in self._pending for note in each.notes))
            self._pending = []  # workers have no use for them

    def world(self, trial: int) -> "UplinkWorld":
        return UplinkWorld(self, Streams(self.seed, trial))

    def _per_device(self, values: list[Any]) -> NDArray[Any]:
        return frozen(np.repeat(values, [each.count for each in self.config.devices]))


class UplinkWorld:
    def __init__(self, model: UplinkModel, streams: Streams) -> None:
        self.model, self.streams = model, streams
        # A device is (its entry, its place in the entry), so that more of one kind leaves the others as they were.
        entities = [(index << 32) + np.arange(each.count) for index, each in enumerate(model.config.devices)]
        losses = [
            streams.sample(each.path_loss_db or 0.0, "device loss", entity)
            if each.distance_m is None
            else model.loss_db(streams.sample(each.distance_m, "device distance", entity))
            for each, entity in zip(model.config.devices, entities, strict=True)
        ]
        self._entity, self._amplitude = np.concatenate(entities), np.sqrt(from_db(-np.concatenate(losses)) / 2)

    def gain(self, block: int) -> FloatArray:
        """G[k, l] in this block, from channels h_k ~ CN(0, path gain × I)."""
        if self.model.replayed is not None:
            return frozen(mrc_gain(self.model.replayed[self.streams.trial]))
        index = block * _DRAWS_PER_BLOCK + np.arange(2 * self.model.config.antennas)
        parts = self.streams.normal("uplink channel", self._entity, index) * self._amplitude[:, None]
        return frozen(mrc_gain(parts.view(np.complex128)))
