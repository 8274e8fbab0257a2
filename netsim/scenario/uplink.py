"""The schema of the uplink. Defaults are those of the paper by Wang et al."""

import glob
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from netsim.errors import suggest
from netsim.scenario.fields import KeyedError, Random, Section, Whole, always_between, between, either, positive
from netsim.scenario.propagation import LogDistance, PathLoss

MAX_DEVICES = 2_000
LEAST_TO_EXTRAPOLATE = 20
PATHS = ("uplink.channels", "uplink.mnist", "uplink.tasks.*.curve")
CODE = ("uplink.tasks.*.classifier",)
ALTERNATIVES = [
    ("uplink.devices.*", [{"path_loss_db"}, {"distance_m"}]),
    ("uplink.tasks.*", [{"a", "b"}, {"curve", "first"}]),
]


class Curve(Section):
    a: Annotated[float, positive(1e6)] | None = None
    """The error with v samples is a × v^-b."""
    b: Annotated[float, positive(10)] | None = None
    """See `a`."""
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
    """Samples that the edge has before any upload."""

    @property
    def extrapolated(self) -> bool:
        return not (self.a or self.curve)

    def needs_data(self, measure: bool) -> bool:
        return measure or self.extrapolated or self.sample_bits is None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.a is None) != (self.b is None):
            raise KeyedError("a" if self.a is None else "b", "this key is needed: a and b go together")
        if self.extrapolated and not self.classifier:
            raise ValueError("a task needs a and b, or a curve, or a classifier")
        if self.sample_bits is None and not self.classifier:
            raise KeyedError("sample_bits", "this key is needed, as there is no classifier whose data would give it")
        if self.extrapolated and self.initial_samples < LEAST_TO_EXTRAPOLATE:
            raise KeyedError(
                "initial_samples",
                f"extrapolating a and b takes at least {LEAST_TO_EXTRAPOLATE} initial samples. Otherwise give a and b, "
                "or a curve",
            )
        return self


class Device(Section):
    task: str
    """The task whose samples it uploads."""
    count: Annotated[Whole, between(1, MAX_DEVICES)] = 1
    """This many such devices, each drawn independently."""
    path_loss_db: Annotated[Random, always_between(0, 300)] | None = None
    """Its path loss: 100 unless `distance_m` is given."""
    distance_m: Annotated[Random, always_between(1e-6, 1e6)] | None = None
    """Its distance, which `uplink.path_loss` turns into a loss."""
    max_power_mw: Annotated[float, positive(1e9)] | None = None
    """The most that it can send with."""
    max_samples: Annotated[Whole, between(0, 10**12)] | None = None
    """All the samples that it has. Unlimited by default."""

    @model_validator(mode="before")
    @classmethod
    def _one_loss(cls, data: Any) -> Any:
        return either(data, "path_loss_db", 100.0, "distance_m")


class UplinkSettings(Section):
    antennas: Annotated[Whole, between(1, 4096)] = 4
    """Receive antennas at the edge."""
    bandwidth_khz: Annotated[float, positive(1e8)] = 180.0
    """The band that all devices share."""
    noise_dbm: Annotated[float, between(-300, 100)] | None = None
    """Noise power in that band. By default -87 dBm at 180 kHz, and in proportion to the band."""
    power_budget_mw: Annotated[float, positive(1e9)] = 20.0
    """The most that all devices together may send with."""
    duration_s: Annotated[float, positive(1e6)] = 5.0
    """How long they upload."""
    coherence_s: Annotated[float, positive(1e6)] | None = None
    """Draw the channels and allocate again this often. By default, once."""
    cell: Annotated[Whole, between(0, 10**6)] | None = None
    """The downlink cell, counted from 0, that loses this band for `duration_s`."""
    channels: str | None = None
    """A table `trial,device,antenna,re,im` of channels to replay, path loss included. Or an array with those three
    axes, in `.npy` or `.mat`."""
    path_loss: PathLoss = LogDistance()
    """The loss by distance, for devices with `distance_m`."""
    tasks: Annotated[dict[str, TaskSettings], Field(min_length=1)] = {
        "cnn": TaskSettings(a=7.3, b=0.69, weight=1.0, sample_bits=6276, initial_samples=300, classifier="cnn-mnist"),
        "svm": TaskSettings(a=5.2, b=0.72, weight=1.2, sample_bits=324, initial_samples=200, classifier="svm-digits"),
    }
    """The learning tasks by name."""
    devices: Annotated[list[Device], Field(min_length=1)] = [
        Device.model_validate({"task": "cnn"}),
        Device.model_validate({"task": "svm"}),
    ]
    """The machine-type devices."""
    measure: bool = False
    """Whether to train each task's classifier on the samples collected, which gives `measured_error`."""
    mnist: Annotated[str, Field(min_length=1)] | None = None
    """The folder with MNIST's four files, for `cnn-mnist`. By default they are downloaded once."""
    schedule: Literal["quick", "full"] = "quick"
    """How `cnn-mnist` is trained: `quick` takes seconds, and `full`, the paper's, about nine minutes."""

    @property
    def noise_mw(self) -> float:
        return 10**-8.7 * self.bandwidth_khz / 180 if self.noise_dbm is None else 10 ** (self.noise_dbm / 10)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for index, device in enumerate(self.devices):
            if device.task in self.tasks:
                continue
            if "devices" not in self.model_fields_set:
                raise KeyedError("tasks", "these tasks need their own uplink.devices, such as [{task: NAME}]")
            raise KeyedError(f"devices.{index}.task", f"no task is {device.task!r}. {suggest(device.task, self.tasks)}")
        if idle := sorted(self.tasks.keys() - {device.task for device in self.devices}):
            raise KeyedError("devices", f"no device uploads for the task {idle[0]!r}")
        if (count := sum(device.count for device in self.devices)) > MAX_DEVICES:
            raise KeyedError("devices", f"{count:,} devices are more than the limit of {MAX_DEVICES:,}")
        if self.measure and (lacking := [name for name, task in self.tasks.items() if not task.classifier]):
            raise KeyedError(f"tasks.{lacking[0]}", "uplink.measure trains every task, so this one needs a classifier")
        if self.channels and self.coherence_s and self.coherence_s < self.duration_s:
            raise KeyedError("coherence_s", "`channels` holds one draw a trial, so it can't be drawn again")
        return self

    def idle_keys(self) -> Iterator[tuple[str, str]]:
        """Patterns of the dotted keys that can have no effect, with the reason."""
        if self.channels:
            yield (
                "uplink.path_loss uplink.devices.*.path_loss_db uplink.devices.*.distance_m uplink.coherence_s",
                "the channels are replayed from uplink.channels, path loss included",
            )
        if all(device.distance_m is None for device in self.devices):
            yield "uplink.path_loss", "no device has a distance_m"
        for name, task in self.tasks.items():
            if not task.needs_data(self.measure):
                yield f"uplink.tasks.{glob.escape(name)}.classifier", "it is trained only with uplink.measure: true"
        cnns = [task for task in self.tasks.values() if task.classifier == "cnn-mnist"]
        untrained = "no task trains cnn-mnist (see uplink.measure)"
        if not any(task.needs_data(self.measure) for task in cnns):
            yield "uplink.mnist", untrained
        if not any(self.measure or task.extrapolated for task in cnns):
            yield "uplink.schedule", untrained
