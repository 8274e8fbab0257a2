"""The uplink's world: devices and their tasks, on top of their channels."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netsim.arrays import FloatArray, frozen
from netsim.scenario.schema import Scenario
from netsim.solvers.curves import Curves
from netsim.solvers.problem import by_label
from netsim.tasks.resolved import ResolvedTask
from netsim.tasks.shuffle import Shuffle
from netsim.tasks.task_set import TaskSet
from netsim.world.draws import Purpose, Streams
from netsim.world.labels import label_shares
from netsim.world.uplink_radio import RadioModel, RadioWorld

_BOUND_NOTES = {
    "none": "Pairs have no bound: the best sum rate with interference is too hard to find.",
    "exact": "The objective's bound is for one power over the whole upload. Taking turns (allocate_s) can do better.",
    "relaxed": "The objective's bound knows all channels and ignores interference, so it may be far out of reach.",
}
_STALE_NOTE = (
    "Policies decide every feedback.every_s, so the channels change while their powers stay. For a decision with each "
    "draw of the channels, set uplink.allocate_s to coherence_s."
)


class UplinkModel(RadioModel):
    link = "uplink"
    part_noun = "task"
    cells = 0

    def __init__(self, scenario: Scenario, scored: range | None = None) -> None:
        super().__init__(scenario, scored)
        config = self.config
        self.task_set = TaskSet(config, self.seed)
        self.parts = names = list(config.tasks)
        self.task = self._per_device([names.index(each.task) for each in config.devices] or [-1])
        self.max_power_mw = self._limit("max_power_mw")
        self.energy_mj = self._limit("energy_mj")
        self.max_samples = self._limit("max_samples")
        unlimited = config.power_budget_mw == "unlimited"
        self.budget_mw = float(self.max_power_mw.sum() if unlimited else config.power_budget_mw)
        self.block_slots = self.clock.slots(config.block_s)
        self.test_slots = self.clock.slots(config.feedback.every_s) if config.feedback else 0
        self.tests = config.tests
        is_plain = len(self.task) == len(names) and not config.by_label
        self.exact_bound = self.draws == 1 and self.block_slots == self.slots and is_plain
        """Whether the best that a policy can do is known: with one allocation, one device a task, and no labels."""
        kind = "none" if config.pairs else "exact" if self.exact_bound else "relaxed"
        self._notes = [_BOUND_NOTES[kind]] if scenario.bounds else []
        if config.feedback and not config.allocate_s and self.draws > 1 and self.coherence_slots % self.block_slots:
            self._notes.append(_STALE_NOTE)
        unread = {"cell", "channels", "gains", "tasks", "mnist", "schedule", "rank"}
        self._inputs: list[Any] = [self.clock.model_dump(), config.model_dump(exclude=unread)]

    @property
    def tasks(self) -> tuple[ResolvedTask, ...]:
        return self.task_set.resolve()

    @cached_property
    def actual_curves(self) -> Curves:
        """Those that score, without the weights."""
        a, b, floor = np.reshape([task.actual for task in self.tasks], (-1, 3)).T
        return Curves.of(a, b, floor, np.array([task.labels for task in self.tasks], int))

    @cached_property
    def initial_samples(self) -> FloatArray:
        """[task, label]"""
        each = np.array([task.initial_samples / task.labels for task in self.tasks])
        samples: FloatArray = each[:, None] * self.actual_curves.has_label
        return samples

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.task_set.notes, *self._notes, *self.radio_notes)

    def inputs(self, with_forecast: bool = True) -> list[Any]:
        return [*self._inputs, *self.radio_inputs, [task.inputs for task in self.tasks]]

    @property
    def code(self) -> list[Any]:
        return self.task_set.code + ([self.own_fading.code.value] if self.own_fading else [])

    @property
    def most_present(self) -> int:
        return len(self.task)

    def prepare(self, shown: bool, kept_since: float) -> None:
        self.task_set.resolve(shown, kept_since)

    def world(self, trial: int, purpose: Purpose = "evaluation") -> UplinkWorld:
        return UplinkWorld(self, Streams(self.seed, trial, purpose))

    def _limit(self, key: str) -> FloatArray:
        given = (getattr(each, key, None) for each in self.config.senders)
        return self._per_device([np.inf if each is None else float(each) for each in given])

    def _per_device(self, values: list[Any]) -> NDArray[Any]:
        return frozen(np.repeat(values, [each.count for each in self.config.senders]))


class UplinkWorld(RadioWorld):
    model: UplinkModel

    @property
    def loggable(self) -> range:
        return range(len(self.model.tasks))

    @cached_property
    def label_share(self) -> FloatArray:
        """[device, label]: of its samples."""
        model = self.model
        share = np.zeros((len(model.task), model.actual_curves.has_label.shape[1]))
        first = 0
        for device, entity in zip(model.config.devices, self._entities, strict=False):
            labels = model.tasks[model.task[first]].labels
            share[first : first + len(entity), :labels] = label_shares(device.labels, labels, self.streams, entity)
            first += len(entity)
        return frozen(share)

    def label_samples(self, uploaded: FloatArray) -> FloatArray:
        """[task, label]: the initial ones, and these of each device."""
        return self.model.initial_samples + by_label(self.model.task, self.label_share, uploaded)

    def error_rates(self, uploaded: FloatArray) -> FloatArray:
        """[task]: by the actual curves. A model without samples gets everything wrong."""
        samples = self.label_samples(uploaded)
        return np.where(samples.any(axis=1), self.model.actual_curves.errors(samples).clip(max=1), 1.0)

    @cached_property
    def shuffles(self) -> list[Shuffle]:
        """[task]: of its classifier's data, with `measure`. Two tasks of one kind are independent."""
        tasks = self.model.tasks
        keys = [task.examiner and task.examiner.key for task in tasks]
        trial = self.model.seed, self.streams.trial
        return [Shuffle(task, (*trial, keys[:index].count(keys[index]))) for index, task in enumerate(tasks)]
