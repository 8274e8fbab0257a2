"""The schema of the uplink. Defaults are those of the paper by Wang et al."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from netsim.errors import suggest
from netsim.scenario import classifiers
from netsim.scenario.distributions import Random, always_between
from netsim.scenario.fields import KeyedError, Section, Whole, between, either, positive
from netsim.scenario.files import ChannelFile, ChannelsOrPath, as_file
from netsim.scenario.own import TakesArguments
from netsim.scenario.propagation import LogDistance, PathLoss
from netsim.scenario.rank import Rank
from netsim.scenario.uplink_radio import DOPPLER_COHERENCE_S, MAX_DEVICES, Fading, Jakes, LinkShadowing, Pairs, Speed

MAX_LABELS = 1_000
MAX_TESTS = 10_000  # each block shows a policy all of them so far
MAX_OWN_FADING = 50_000_000  # values of h, which are all held
LEAST_TO_EXTRAPOLATE = 20
DEFAULT_LOSS_DB = 100.0
FILES = ("uplink.channels", "uplink.gains")
PATHS = ("uplink.mnist", "uplink.tasks.*.curve")
CODE = ("uplink.tasks.*.classifier", "uplink.fading")
ALTERNATIVES = [
    ("uplink", [{"pairs"}, {"devices", "tasks"}]),
    ("uplink", [{"channels"}, {"gains"}]),
    ("uplink.pairs", [{"area_m"}, {"cells"}]),
    ("uplink.devices.*", [{"path_loss_db"}, {"distance_m"}]),
    ("uplink.tasks.*", [{"a", "b"}, {"curve", "first"}]),
]

_WORD_OR_NUMBER = Discriminator(lambda value: "<word>" if isinstance(value, str) else "<number>")
Floor = Annotated[
    Annotated[float, between(0, 1), Tag("<number>")] | Annotated[Literal["fit"], Tag("<word>")], _WORD_OR_NUMBER
]
Budget = Annotated[
    Annotated[float, positive(1e9), Tag("<number>")] | Annotated[Literal["unlimited"], Tag("<word>")], _WORD_OR_NUMBER
]


class Curve(Section):
    a: Annotated[float, positive(1e6)] | None = None
    """The error with v samples is floor + a × v^-b."""
    b: Annotated[float, positive(10)] | None = None
    """See `a`."""
    floor: Floor | None = None
    """The error that no number of samples removes: 0 by default. With a `curve`, `fit` finds it too."""
    curve: Annotated[str, Field(min_length=1)] | None = None
    """A table `samples,error` to fit a and b to, in place of giving them."""
    first: Annotated[Whole, between(3, 10**6)] | None = None
    """Fit only this many of the curve's smallest sample counts."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.curve and (self.a or self.b):
            raise KeyedError("curve", "give either a and b or a curve, not both")
        if self.first and not self.curve:
            raise KeyedError("first", "there is no curve to take the first points of")
        if self.floor == "fit" and not self.curve:
            raise KeyedError("floor", "there is no curve to fit it to")
        return self


class TaskSettings(Curve):
    classifier: Annotated[str, Field(min_length=1)] | None = None
    """What `uplink.measure` trains: `cnn-mnist`, `svm-digits` or `file.py:Class`. Without `a` and `b` or a `curve`,
    they are extrapolated by training it on the initial samples."""
    actual: Curve | None = None
    """The curve that scores and bounds use, where it differs from the one that policies are told."""
    sample_bits: Annotated[float, between(1, 1e15)] | None = None
    """The size of one training sample. By default it follows from the classifier's data."""
    weight: Annotated[float, positive(1e6)] = 1.0
    """The factor on this task's error in `objective`."""
    initial_samples: Annotated[Whole, between(0, 10**12)] = 0
    """Samples that the edge has before any upload. They are spread evenly over the labels."""
    labels: Annotated[Whole, between(2, MAX_LABELS)] | None = None
    """How many labels it has, for devices with `labels`. By default its classifier's."""

    @property
    def extrapolated(self) -> bool:
        return not (self.a or self.curve)

    @property
    def known_labels(self) -> int | None:
        """How many it has, if that is known without its classifier's data."""
        return self.labels or (classifiers.LABELS if self.classifier in classifiers.CLASSIFIERS else None)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.a is None) != (self.b is None):
            raise KeyedError("a" if self.a is None else "b", "this key is needed: a and b go together")
        if self.extrapolated and not self.classifier:
            raise ValueError("a task needs a and b, or a curve, or a classifier")
        if self.extrapolated and self.floor:
            raise KeyedError("floor", "it goes with a and b, or with a curve")
        if self.sample_bits is None and not self.classifier:
            raise KeyedError("sample_bits", "this key is needed, as there is no classifier whose data would give it")
        if self.extrapolated and self.initial_samples < LEAST_TO_EXTRAPOLATE:
            raise KeyedError(
                "initial_samples",
                f"extrapolating a and b takes at least {LEAST_TO_EXTRAPOLATE} initial samples. Otherwise give a and b, "
                "or a curve",
            )
        return self


class Dirichlet(Section):
    dirichlet: Annotated[float, between(1e-6, 1e6)]
    """The concentration, for each label, of the Dirichlet distribution from which each trial draws the device's shares.
    At 0.1 it holds mostly two or three labels of ten, and at 100 all nearly evenly."""


def _not_a_name(label: Any) -> Any:
    if isinstance(label, str):
        raise ValueError(f"labels are counted from 0, in the classifier's sorted order, so it can't be {label!r}")
    return label


def _distinct(labels: list[int]) -> list[int]:
    if repeated := [label for label, count in Counter(labels).items() if count > 1]:
        raise ValueError(f"the label {repeated[0]} is listed more than once")
    return labels


_Label = Annotated[Whole, Field(ge=0), BeforeValidator(_not_a_name)]
Labels = Annotated[
    Annotated[list[_Label], Field(min_length=1), AfterValidator(_distinct), Tag("<list>")]
    | Annotated[Dirichlet, Tag("<dirichlet>")],
    Discriminator(lambda value: "<dirichlet>" if isinstance(value, dict | Dirichlet) else "<list>"),
]


class Device(Section):
    task: str
    """The task whose samples it uploads."""
    count: Annotated[Whole, between(1, MAX_DEVICES)] = 1
    """This many such devices, each drawn independently."""
    path_loss_db: Annotated[Random, always_between(0, 300)] | None = DEFAULT_LOSS_DB
    """Its path loss, unless `distance_m` is given."""
    distance_m: Annotated[Random, always_between(1e-6, 1e6)] | None = None
    """Its distance, which `uplink.path_loss` turns into a loss."""
    speed_mps: Speed | None = None
    """It sets its `doppler` fading: 1 by default. Its path loss and its shadowing stay."""
    max_power_mw: Annotated[float, positive(1e9)] | None = None
    """The most that it can send with."""
    energy_mj: Annotated[float, positive(1e15)] | None = None
    """All that it can spend on the upload. Unlimited by default."""
    max_samples: Annotated[Whole, between(0, 10**12)] | None = None
    """All the samples that it has. Unlimited by default."""
    labels: Labels | None = None
    """The labels that it holds, in equal shares and counted from 0, or `{dirichlet: NUMBER}` for random shares. By
    default all of its task's, evenly."""

    @model_validator(mode="before")
    @classmethod
    def _one_loss(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("distance_m") is not None:
            return either(data, "path_loss_db", None, "distance_m") | {"path_loss_db": None}
        return data

    @property
    def states_loss(self) -> bool:
        return "path_loss_db" in self.model_fields_set


class Feedback(Section):
    """The edge tests each task's present model as samples come in, and shows policies the errors."""

    every_s: Annotated[float, positive(1e6)] = 0.25
    """The time from one test to the next. The first is at time 0."""
    validation_samples: Annotated[Whole, between(1, 10**9)] = 1000
    """The samples in one test. With `uplink.measure` they are held out of the classifier's training data."""


class UplinkSettings(Section):
    antennas: Annotated[Whole, between(1, 4096)] | None = None
    """Receive antennas at the edge: 4, or with `channels` all of the file's."""
    receiver: Literal["mrc", "zf", "mmse"] = "mrc"
    """How it combines them: by maximal ratio, zero forcing, or least mean squared error."""
    csi_error: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of the channel's power that the receiver's estimate misses."""
    csi_delay_s: Annotated[float, between(0, 1e6)] | None = None
    """The age of the channels that a policy is shown. The receiver and the scores use the present ones."""
    max_sinr_db: Annotated[float, between(-100, 200)] | None = None
    """A higher SINR gives no higher rate. By default there is no such limit."""
    fading: Annotated[Fading, TakesArguments] = "rayleigh"
    """`rayleigh`, `{rician_k_db: NUMBER}`, `doppler`, or your own `file.py:function`."""
    shadowing: LinkShadowing | None = None
    bandwidth_khz: Annotated[float, positive(1e8)] = 180.0
    """The band that all devices share."""
    noise_dbm: Annotated[float, between(-300, 100)] | None = None
    """Noise power in that band. By default -87 dBm at 180 kHz, and in proportion to the band. For `pairs` without
    an area or cells, 0 dBm."""
    power_budget_mw: Budget = 20.0
    """The most that all devices together may send with. `unlimited`, the default for `pairs`, leaves their caps."""
    duration_s: Annotated[float, positive(1e6)] = 5.0
    """How long they upload."""
    coherence_s: Annotated[float, positive(1e6)] | None = None
    """Draw the channels again this often. By default once, and with `doppler` fading every 0.02 s."""
    allocate_s: Annotated[float, positive(1e6)] | None = None
    """Ask the policy this often, so that devices can take turns. By default every `feedback.every_s`, or else with
    each draw of the channels."""
    feedback: Feedback | None = None
    cell: Annotated[Whole, between(0, 10**6)] | None = None
    """The downlink cell, counted from 0, that loses this band for `duration_s`."""
    channels: ChannelsOrPath | None = None
    """A table `trial,device,antenna,re,im` of channels to replay, or an array with those three axes in `.npy`,
    `.npz` or `.mat`. With a `block` after `trial`, each block lasts `coherence_s`."""
    gains: ChannelsOrPath | None = None
    """A table `trial,block,receiver,device,gain` or such an array to replay: any interference channel, in which device
    k's own receiver is number k."""
    path_loss: PathLoss = LogDistance()
    """The loss by distance, for devices with `distance_m` and pairs in an area or in cells."""
    tasks: dict[str, TaskSettings] = {
        "cnn": TaskSettings(a=7.3, b=0.69, weight=1.0, sample_bits=6276, initial_samples=300, classifier="cnn-mnist"),
        "svm": TaskSettings(a=5.2, b=0.72, weight=1.2, sample_bits=324, initial_samples=200, classifier="svm-digits"),
    }
    """The learning tasks by name."""
    devices: list[Device] = [
        Device.model_validate({"task": "cnn"}),
        Device.model_validate({"task": "svm"}),
    ]
    """The machine-type devices."""
    pairs: Pairs | None = None
    """In place of `devices` and `tasks`."""
    measure: bool = False
    """Whether to train each task's classifier on the samples collected, which gives `measured_error`."""
    mnist: Annotated[str, Field(min_length=1)] | None = None
    """The folder with MNIST's four files, for `cnn-mnist`. By default they are downloaded once."""
    schedule: Literal["quick", "full"] = "quick"
    """How `cnn-mnist` is trained: `quick` takes seconds, and `full`, the paper's, about nine minutes."""
    rank: Rank | None = None

    @property
    def noise_mw(self) -> float:
        if self.noise_dbm is not None:
            return 10 ** (self.noise_dbm / 10)
        return 1.0 if self.pairs and not self.pairs.are_placed else 10**-8.7 * self.bandwidth_khz / 180

    @property
    def replay(self) -> ChannelFile | None:
        """The file of `channels` or `gains`."""
        file = self.channels or self.gains
        return ChannelFile.model_validate(as_file(file)) if file else None

    @property
    def max_sinr(self) -> float:
        return math.inf if self.max_sinr_db is None else 10 ** (self.max_sinr_db / 10)

    @property
    def doppler(self) -> Jakes | None:
        """The fading, if it is of that kind and no file takes its place."""
        return self.fading if isinstance(self.fading, Jakes) and not self.replay else None

    @property
    def draw_s(self) -> float | None:
        """How long one draw of the channels lasts, or None if they never change."""
        return self.coherence_s or (DOPPLER_COHERENCE_S if self.doppler else None)

    @property
    def delay_draws(self) -> float:
        """`csi_delay_s`, in draws of the channels."""
        return (self.csi_delay_s or 0) / (self.draw_s or math.inf)

    @property
    def block_s(self) -> float:
        """For how long a policy sets the powers."""
        every_s = self.feedback.every_s if self.feedback else None
        return min(self.allocate_s or every_s or self.draw_s or math.inf, self.duration_s)

    @property
    def tests(self) -> int:
        """Of each task, with `feedback`. No policy would see one that came after the start of the last block."""
        if not self.feedback:
            return 0
        last_block_s = (math.ceil(self.duration_s / self.block_s - 1e-9) - 1) * self.block_s
        return math.floor(last_block_s / self.feedback.every_s + 1e-9) + 1

    @property
    def periods_s(self) -> dict[str, float]:
        """The times that are given, by their keys. Each has to be a whole number of slots."""
        given = {"duration_s": self.duration_s, "coherence_s": self.draw_s, "allocate_s": self.allocate_s}
        given["feedback.every_s"] = self.feedback.every_s if self.feedback else None
        return {key: seconds for key, seconds in given.items() if seconds}

    @cached_property
    def by_label(self) -> set[str]:
        """The tasks of which a device has `labels`."""
        return {device.task for device in self.devices if device.labels}

    def needs_data(self, task: str) -> bool:
        """Whether this task's classifier has to load its data."""
        own = self.tasks[task]
        counts_labels = task in self.by_label and not own.known_labels
        return self.measure or own.extrapolated or own.sample_bits is None or counts_labels

    def unknown_label(self, task: str, labels: int) -> tuple[str, str] | None:
        """If this task has so many labels: the key of a device that lists another, and the complaint."""
        for index, device in enumerate(self.devices):
            if device.task == task and isinstance(device.labels, list) and (last := max(device.labels)) >= labels:
                return f"devices.{index}.labels", f"the task {task!r} has the labels 0 to {labels - 1}, and not {last}"
        return None

    @property
    def senders(self) -> Sequence[Device | Pairs]:
        return [self.pairs] if self.pairs else self.devices

    @model_validator(mode="before")
    @classmethod
    def _antennas_follow_the_file(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("antennas") is None and not data.get("channels"):
            return data | {"antennas": 4}
        return data

    @model_validator(mode="before")
    @classmethod
    def _labelled_devices_choose_their_tasks(cls, data: Any) -> Any:
        """Any other list that leaves a default task out may only have been meant to change one device."""
        devices = data.get("devices") if isinstance(data, dict) and "tasks" not in data else None
        if not (isinstance(devices, list) and all(isinstance(each, dict) and each.get("labels") for each in devices)):
            return data
        named = [each.get("task") for each in devices]
        tasks = {name: task for name, task in cls.model_fields["tasks"].default.items() if name in named}
        return data | {"tasks": tasks} if tasks else data

    @model_validator(mode="before")
    @classmethod
    def _pairs_stand_alone(cls, data: Any) -> Any:
        if not isinstance(data, dict) or data.get("pairs") is None:
            return data
        for key in ("devices", "tasks", "channels", "measure", "feedback"):
            if data.get(key) or (key == "feedback" and data.get(key) is not None):
                raise KeyedError(key, f"give either pairs or {key}, not both")
        return {"power_budget_mw": "unlimited", "tasks": {}, "devices": []} | data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key in () if self.pairs else ("tasks", "devices"):
            if not getattr(self, key):
                raise KeyedError(key, "should not be empty")
        if self.channels and self.gains:
            raise KeyedError("gains", "give either channels or gains, not both")
        if self.receiver != "mrc" and (self.pairs or self.gains):
            raise KeyedError("receiver", f"with {'pairs' if self.pairs else 'gains'} there are no antennas to combine")
        for index, device in enumerate(self.devices):
            if self.power_budget_mw == "unlimited" and not device.max_power_mw:
                raise KeyedError(f"devices.{index}.max_power_mw", "this key is needed, as the budget is unlimited")
            if device.task in self.tasks:
                continue
            if "devices" not in self.model_fields_set:
                raise KeyedError("tasks", "these tasks need their own uplink.devices, such as [{task: NAME}]")
            raise KeyedError(f"devices.{index}.task", f"no task is {device.task!r}. {suggest(device.task, self.tasks)}")
        if idle := sorted(self.tasks.keys() - {device.task for device in self.devices}):
            fault = f"no device uploads for the task {idle[0]!r}"
            if "tasks" not in self.model_fields_set:
                fault += f", which is a default one. Add {{task: {idle[0]}}}, or give your own uplink.tasks"
            raise KeyedError("devices", fault)
        if (count := sum(each.count for each in self.senders)) > MAX_DEVICES:
            raise KeyedError("devices", f"{count:,} devices are more than the limit of {MAX_DEVICES:,}")
        if self.measure and (lacking := [name for name, task in self.tasks.items() if not task.classifier]):
            raise KeyedError(f"tasks.{lacking[0]}", "uplink.measure trains every task, so this one needs a classifier")
        antennas = count if self.pairs else self.antennas or 0
        values = count * antennas * (self.duration_s / (self.draw_s or math.inf) + self.delay_draws)
        if isinstance(self.fading, str) and ":" in self.fading and values > MAX_OWN_FADING:
            raise KeyedError("fading", f"devices × antennas × draws pass the limit of {MAX_OWN_FADING:,} for your own")
        return self

    @model_validator(mode="after")
    def _labels_exist(self) -> Self:
        for name in sorted(self.by_label):
            task = self.tasks[name]
            if not (task.labels or task.classifier):
                why = "its devices have labels, and it has no classifier to say how many there are"
                raise KeyedError(f"tasks.{name}.labels", f"this key is needed, as {why}")
            if task.known_labels and (fault := self.unknown_label(name, task.known_labels)):
                raise KeyedError(*fault)
        return self
