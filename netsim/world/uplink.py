"""The uplink's world: devices and their channels."""

from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.errors import InputError, blaming
from netsim.link.receivers import Receiver, Reception, squared
from netsim.link.shannon import from_db
from netsim.readers.channels import Channels, read_channels, read_gains
from netsim.runtime.storage import file_digest
from netsim.scenario.schema import Scenario
from netsim.scenario.uplink import DEFAULT_LOSS_DB, Rician
from netsim.solvers.curves import Curves
from netsim.solvers.problem import by_label
from netsim.tasks.resolved import ResolvedTask
from netsim.tasks.shuffle import Shuffle
from netsim.tasks.task_set import TaskSet
from netsim.world.base import Model, World
from netsim.world.channel import path_loss
from netsim.world.draws import Purpose, Streams
from netsim.world.labels import label_shares
from netsim.world.own_code import OwnModel

_DRAWS_PER_BLOCK = 2**20  # far above 2 × antennas, so that more antennas keep the first ones' draws
_NEAR_UNITY_DB = 20
_MOST_REAL_NOISE_MW = 1e-5  # thermal noise over 100 GHz is less
_BOUND_NOTES = {
    "none": "Pairs have no bound: the best sum rate with interference is too hard to find.",
    "exact": "The objective's bound is for one power over the whole upload. Taking turns (allocate_s) can do better.",
    "relaxed": "The objective's bound knows all channels and ignores interference, so it may be far out of reach.",
}
_STALE_NOTE = (
    "Policies decide every feedback.every_s, so the channels change while their powers stay. For a decision with each "
    "draw of the channels, set uplink.allocate_s to coherence_s."
)


class UplinkModel(Model):
    link = "uplink"
    part_noun = "task"
    cells = 0

    def __init__(self, scenario: Scenario, scored: range | None = None) -> None:
        """`scored` are the trials of a replayed file that training keeps away from: by default the scenario's."""
        assert scenario.uplink
        self.config = scenario.uplink
        self.clock = scenario.clock
        self.seed = scenario.seed
        config = self.config
        self.loss_db = path_loss.model(config.path_loss)
        self.noise_mw = config.noise_mw
        self.task_set = TaskSet(config, self.seed)
        self.parts = names = list(config.tasks)
        self.task = self._per_device([names.index(each.task) for each in config.devices] or [-1])
        self.max_power_mw = self._limit("max_power_mw")
        self.energy_mj = self._limit("energy_mj")
        self.max_samples = self._limit("max_samples")
        unlimited = config.power_budget_mw == "unlimited"
        self.budget_mw = float(self.max_power_mw.sum() if unlimited else config.power_budget_mw)
        self.receiver: Receiver = "separate" if config.pairs or config.gains else config.receiver
        self.slots = self.clock.slots(config.duration_s)
        self.coherence_slots = min(self.clock.slots(config.coherence_s or config.duration_s), self.slots)
        self.block_slots = self.clock.slots(config.block_s)
        self.test_slots = self.clock.slots(config.feedback.every_s) if config.feedback else 0
        self.tests = config.tests
        self.draws = -(-self.slots // self.coherence_slots)
        """How many times the channels are drawn."""
        is_plain = len(self.task) == len(names) and not config.by_label
        self.exact_bound = self.draws == 1 and self.block_slots == self.slots and is_plain
        """Whether the best that a policy can do is known: with one allocation, one device a task, and no labels."""
        kind = "none" if config.pairs else "exact" if self.exact_bound else "relaxed"
        self._notes = [_BOUND_NOTES[kind]] if scenario.bounds else []
        if config.feedback and not config.allocate_s and self.draws > 1 and self.coherence_slots % self.block_slots:
            self._notes.append(_STALE_NOTE)
        unread = {"cell", "channels", "gains", "tasks", "mnist", "schedule", "rank"}
        self._inputs: list[Any] = [self.clock.model_dump(), config.model_dump(exclude=unread)]
        self.own_fading: OwnModel | None = None
        if isinstance(config.fading, str) and config.fading != "rayleigh":
            form = "h[time, antenna] = function(time_s, antennas, rng)"
            self.own_fading = OwnModel.load("uplink.fading", config.fading, form)
            self._inputs.append(self.own_fading.code.digest)
        self.replayed: Channels | None = None
        """[trial, draw, device, antenna]"""
        self.spare_trials: IntArray = np.arange(0)
        """Those of the replayed file that are not scored."""
        antennas = len(self.task) if self.receiver == "separate" else config.antennas
        self.has_own_loss = True
        """Whether the path loss is the scenario's. If not, it is part of the replayed channels."""
        if file := config.replay:
            stop = scenario.first_trial + scenario.trials
            with blaming("uplink.channels" if config.channels else "uplink.gains"):
                read = read_channels if config.channels else read_gains
                shape = stop, self.draws, len(self.task), antennas
                self.replayed, notes = read(file, shape, in_blocks=config.coherence_s is not None)
                self._settle_loss(self.replayed, Path(file.path))
            antennas = self.replayed.shape[3]
            scored = range(scenario.first_trial, stop) if scored is None else scored
            self.spare_trials = np.setdiff1d(np.arange(len(self.replayed)), scored)
            self._notes += notes
            self._inputs.append([file_digest(Path(file.path)), file.variable, file.axes, self.has_own_loss])
        assert antennas
        self.antennas = antennas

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
        return (*self.task_set.notes, *self._notes)

    def inputs(self, with_forecast: bool = True) -> list[Any]:
        return [*self._inputs, [task.inputs for task in self.tasks]]

    @property
    def code(self) -> list[Any]:
        return self.task_set.code + ([self.own_fading.code.value] if self.own_fading else [])

    @property
    def most_present(self) -> int:
        return len(self.task)

    @property
    def training_inputs(self) -> object:
        return self.spare_trials.tolist()

    def prepare(self, shown: bool, kept_since: float) -> None:
        self.task_set.resolve(shown, kept_since)

    def check_trial(self, trial: int) -> None:
        if self.replayed is not None and trial >= len(self.replayed):
            raise InputError(f"the file of channels holds trials 0 to {len(self.replayed) - 1}, and not {trial}")

    def repeats_a_trial(self, world: Any, trials: slice) -> bool:
        """It takes each link from a trial of its own, and may by chance have taken all from the same."""
        return self.replayed is not None and bool(
            (self.replayed[trials, 0] == world.replayed[0]).all(axis=(1, 2)).any()
        )

    def training_overlap(self, trials: Scenario) -> str:
        if self.replayed is None or len(self.spare_trials):
            return ""
        cure = "Lower `trials`, or name another file in train.set."
        return f"the channels that it is scored on, as the file has no other trials. {cure}"

    def world(self, trial: int, purpose: Purpose = "evaluation") -> UplinkWorld:
        return UplinkWorld(self, Streams(self.seed, trial, purpose))

    def _settle_loss(self, replayed: Channels, path: Path) -> None:
        """No path has a gain near 0 dB. Such channels lack their loss, unless the noise is scaled to suit them."""
        config = self.config
        gain_db = typical_gain_db(replayed, self.receiver)
        if config.pairs:
            states_loss = expects_loss = bool(config.pairs.area_m)
        else:
            states_loss = all(each.states_loss for each in config.devices)
            expects_loss = any(each.path_loss_db != DEFAULT_LOSS_DB for each in config.devices)
        self.has_own_loss = False
        if gain_db < -_NEAR_UNITY_DB:
            return
        found = f"{path.name} has a typical gain of {round(gain_db)} dB"
        if not expects_loss and self.noise_mw >= _MOST_REAL_NOISE_MW:
            if not config.pairs:
                self._notes.append(f"{found} and the noise suits that, so no path loss is applied to it.")
        elif gain_db <= _NEAR_UNITY_DB and states_loss:
            self.has_own_loss = True
            self._notes.append(f"{found}, as fading alone has, so the scenario's path loss is applied to it.")
        else:
            where = "the pairs an area_m" if config.pairs else "each device its path_loss_db or distance_m"
            raise InputError(
                f"{found}, which no path has. If it holds fading alone, with a mean power of 1, give {where}. If it is "
                "scaled to a noise of 1, give no such loss, and set noise_dbm: 0."
            )

    def _limit(self, key: str) -> FloatArray:
        given = (getattr(each, key, None) for each in self.config.senders)
        return self._per_device([np.inf if each is None else float(each) for each in given])

    def _per_device(self, values: list[Any]) -> NDArray[Any]:
        return frozen(np.repeat(values, [each.count for each in self.config.senders]))


def typical_gain_db(channels: Channels, receiver: Receiver) -> float:
    """Of h[..., device, antenna]: the median power at an antenna of a device's own receiver."""
    power = squared(channels)
    own = power.diagonal(axis1=-2, axis2=-1) if receiver == "separate" else power.mean(axis=-1)
    return float(10 * np.log10(np.median(own)))


class Draw(NamedTuple):
    """The channels for one `coherence_s`."""

    reception: Reception
    true: Channels | None
    """None if the estimate is exact."""


class UplinkWorld(World):
    model: UplinkModel

    def __init__(self, model: UplinkModel, streams: Streams) -> None:
        self.model = model
        self.streams = streams
        # A device is (its entry, its place in the entry), so that more of one kind leaves the others as they were.
        self._entities = [(index << 32) + np.arange(each.count) for index, each in enumerate(model.config.senders)]
        self._entity: IntArray = np.concatenate(self._entities)
        self._last: dict[int, Draw] = {}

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

    def channel(self, draw: int) -> Channels:
        """The true h[device, antenna], path loss included."""
        if not self.model.has_own_loss:
            return self.replayed[draw]  # type: ignore[no-any-return]
        if self.model.replayed is not None:
            fading = self.replayed[draw]
        elif self.model.own_fading:
            fading = self._own_fading[:, draw]
        elif isinstance(rician := self.model.config.fading, Rician):
            direct = 1 / (1 + from_db(-rician.rician_k_db))
            fading = np.sqrt(direct) * self._line_of_sight + np.sqrt(1 - direct) * self._normal("uplink channel", draw)
        else:
            fading = self._normal("uplink channel", draw)
        channel: Channels = fading * np.sqrt(self._path_gain)
        return channel

    def draw(self, draw: int) -> Draw:
        if draw not in self._last:
            model = self.model
            true = self.channel(draw)
            missed = self.model.config.csi_error
            estimate = true
            error_gain = np.zeros((len(true), 1))
            if missed:  # the MMSE estimate from a noisy pilot, whose error is uncorrelated with it
                error_gain = missed * self._path_gain
                estimate = (1 - missed) * true + np.sqrt((1 - missed) * error_gain) * self._normal("pilot", draw)
            reception = Reception(model.receiver, frozen(estimate), frozen(error_gain), model.noise_mw)
            self._last = {draw: Draw(reception, true if missed else None)}
        return self._last[draw]

    def alone_gain(self, draw: int) -> FloatArray:
        """[device]: the most that any receiver can make of it, which it gets when nobody else sends."""
        power = squared(self.channel(draw))
        gain: FloatArray = power.diagonal() if self.model.receiver == "separate" else power.sum(axis=1)
        return gain

    @cached_property
    def _path_gain(self) -> FloatArray:
        """[device, 1], or [device, antenna] where the antennas are apart: the mean of |h|²."""
        model = self.model
        streams = self.streams
        pairs = self.model.config.pairs
        if not model.has_own_loss:
            mean: FloatArray = squared(self.replayed).mean(axis=0)
            return mean if model.receiver == "separate" else mean.mean(axis=1, keepdims=True)
        if pairs is None:
            losses = [
                streams.sample(each.path_loss_db or 0.0, "device loss", entity)
                if each.distance_m is None
                else model.loss_db(streams.sample(each.distance_m, "device distance", entity))
                for each, entity in zip(model.config.devices, self._entities, strict=True)
            ]
            return from_db(-np.concatenate(losses))[:, None]
        if pairs.area_m is None:
            return np.ones((pairs.count, 1))
        x, y, turn = streams.uniform("pair place", self._entity, [0, 1, 2]).T
        sender_m = (x + 1j * y) * pairs.area_m
        apart_m = streams.sample(pairs.distance_m, "pair distance", self._entity) * np.exp(2j * np.pi * turn)
        return from_db(-model.loss_db(np.abs(sender_m[:, None] - sender_m - apart_m)))

    @cached_property
    def replayed(self) -> Channels:
        """[draw, device, antenna]. A training world takes each link from a trial of its own: a spare one, if any."""
        held = self.model.replayed
        assert held is not None
        if self.streams.purpose == "evaluation":
            return held[self.streams.trial]  # type: ignore[no-any-return]
        links = np.arange(self.model.antennas if self.model.receiver == "separate" else 1)
        pool = self.model.spare_trials if len(self.model.spare_trials) else np.arange(len(held))
        trial = pool[(self.streams.uniform("replayed trial", self._entity, links) * len(pool)).astype(np.int64)]
        return np.take_along_axis(held, trial[None, None], axis=0)[0]  # type: ignore[no-any-return]

    @cached_property
    def _line_of_sight(self) -> Channels:
        """A plane wave from any direction on a row of antennas half a wavelength apart. Separate ones share nothing."""
        antenna = np.arange(self.model.antennas)
        turns = self.streams.uniform("line of sight", self._entity, antenna + 1)
        if self.model.receiver != "separate":
            turns = turns[:, :1] + antenna * np.sin(2 * np.pi * self.streams.uniform("bearing", self._entity, [0])) / 2
        return np.exp(2j * np.pi * turns)

    @cached_property
    def _own_fading(self) -> Channels:
        """[device, draw, antenna]"""
        model = self.model
        assert model.own_fading
        time_s = np.arange(model.draws) * model.coherence_slots * model.clock.slot_s
        shape = (model.draws, model.antennas)
        each = [
            model.own_fading(
                shape, time_s, model.antennas, self.streams.generator("uplink fading", entity), kind=complex
            )
            for entity in self._entity.tolist()
        ]
        fading: Channels = np.array(each) + 1e-20  # a channel of exactly 0 has no combiner
        return fading

    def _normal(self, component: str, draw: int) -> Channels:
        """[device, antenna]: CN(0, 1)."""
        index = draw * _DRAWS_PER_BLOCK + np.arange(2 * self.model.antennas)
        parts: FloatArray = self.streams.normal(component, self._entity, index) * np.sqrt(0.5)
        return parts.view(np.complex128)
