"""What policies see. Nothing here tells the future, and only a slot's `memory` and `out` can be written to."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netsim.arrays import FloatArray, IntArray
from netsim.errors import PolicyError
from netsim.link.receivers import Reception, uplink_sinr
from netsim.link.shannon import shannon_bps
from netsim.solvers.curves import Curves
from netsim.solvers.posterior import Posterior, posterior
from netsim.solvers.problem import Labels, LearningProblem


class Slot(NamedTuple):
    """The waiting users of all cells in one slot, late ones included. Each array is [user]."""

    user: IntArray
    """Users' numbers, ascending, which is their order of arrival."""
    cell: IntArray
    """The cell that serves it."""
    rate_bps: FloatArray
    """The rate that it gets if it is served in this slot: the sum of its `subband_rate_bps`."""
    mean_rate_bps: FloatArray
    """Its expected slot rate in this frame."""
    served_bps: FloatArray
    """Its rate in the last slot in which it waited, if it was served, and otherwise 0."""
    file_bits: FloatArray
    """The size of its file."""
    remaining_bits: FloatArray
    """What is left of that file."""
    arrival_s: FloatArray
    """When it asked for that file."""
    deadline_s: FloatArray
    """Absolute. A file is late from the slot that starts then."""
    memory: FloatArray
    """[number, user]: the scheduler's own, which the engine keeps as users come and go."""
    now_s: float
    slot_s: float
    delivered_bits: FloatArray
    """All that it has received."""
    queued_bits: FloatArray
    """All that waits for it. The fields of a file describe the head of that queue: a segment, or the oldest packet."""
    buffer_s: FloatArray
    """The playing time that a video's player has in hand. 0 for other traffic."""
    kind: IntArray
    """netsim.FILE, VIDEO, PACKETS or FULL_BUFFER."""
    subband_rate_bps: FloatArray
    """[subband, user]: what its cell believes that each subband would carry, and 0 where it isn't free."""
    out: FloatArray
    """[subband, user]: room for the answer, so that a rule needn't make an array. It keeps nothing."""
    user_class: IntArray
    """The place of its class in the scenario's `classes`, from 0."""
    sinr_db: FloatArray
    """Its mean SINR in this frame, at full load and without the array gain. NaN on measured rates."""


@dataclass(frozen=True)
class Task:
    """A learning task, whose error with v samples is floor + a × v^-b, as far as policies are told."""

    name: str
    a: float
    b: float
    weight: float
    """What its error counts for in the `objective`."""
    sample_bits: float
    """The size of one training sample."""
    samples: float
    """The initial samples and those uploaded so far, counting a partly sent one as a fraction."""
    floor: float = 0.0
    label_samples: FloatArray = field(default_factory=lambda: np.zeros(1), compare=False)
    """[label]: `samples`, by label. It has one label unless a device of its own has `labels`."""
    measured: tuple[tuple[float, float], ...] = ()
    """With `feedback`, each test so far: the whole samples that the task had, and the share that it got wrong."""
    measured_labels: tuple[FloatArray, ...] = field(default=(), compare=False)
    """The `label_samples` of each of those tests."""
    validation_samples: int = 0
    """In each test."""

    def posterior(self) -> Posterior:
        """What its tests say of its curve, with the stated curve as the prior."""
        errors = np.array([error for _, error in self.measured])
        samples = np.reshape(self.measured_labels, (len(errors), len(self.label_samples)))
        return posterior((self.a, self.b, self.floor), samples, errors, self.validation_samples)

    def with_curve(self, curve: tuple[float, float, float]) -> Task:
        return replace(self, a=curve[0], b=curve[1], floor=curve[2])


@dataclass(frozen=True)
class Uplink:
    """One block of the uplink: the time for which a policy sets the powers. Channels are as the receiver estimates."""

    gain: FloatArray
    """[k, l]: the gain of device l in device k's combiner. The diagonal is the wanted signal. Under `zf` and `mmse`
    the combiners depend on the powers, and these are the ones for equal powers. It is `csi_delay_s` old."""
    expected_gain: FloatArray
    """[k, l]: the mean of the present gain, given that. Without a delay it is `gain`."""
    max_sinr: float
    """As a ratio, or inf. A higher SINR gives no higher rate."""
    noise_mw: float
    budget_mw: float
    """With `power_budget_mw: unlimited`, the sum of the caps."""
    max_power_mw: FloatArray
    """[device]: its cap, or inf. It is less if its energy wouldn't last the block, and 0 if it has no data left."""
    max_samples: FloatArray
    """[device]: the samples that it has left, inf without a limit."""
    task: IntArray
    """[device]: an index into `tasks`, or -1 for a pair."""
    tasks: tuple[Task, ...]
    duration_s: float
    """Of this block."""
    bandwidth_hz: float
    now_s: float
    left_s: float
    """Until the upload ends, this block included."""
    coherent_s: float
    """Until the channels change, or the upload ends."""
    energy_left_mj: FloatArray
    """[device], inf without a limit."""
    reception: Reception
    """The receiver, whose `gain(power_mw)` is the `expected_gain` of the combiners for any powers."""
    label_share: FloatArray = field(default_factory=lambda: np.ones((1, 1)))
    """[device, label]: the share of its samples that has each label. It is 0 past the labels of its task."""

    @property
    def channel(self) -> NDArray[np.complex128]:
        """[device, antenna]: the estimate of h behind `gain`. A pair's receiver is the antenna of its number."""
        return self.reception.channel  # type: ignore[no-any-return]

    @property
    def paced_power_mw(self) -> FloatArray:
        """[device]: `max_power_mw`, but no more than it could keep up until the upload ends."""
        return np.minimum(self.max_power_mw, self.energy_left_mj / self.left_s)

    def rate_bps(self, power_mw: ArrayLike) -> FloatArray:
        """[device]: on the expected gains, with interference and the combiners that go with these powers."""
        power_mw = np.asarray(power_mw, float) * (self.max_power_mw > 0)
        gain = self.reception.gain(power_mw) if self.reception.adapts else self.expected_gain
        return shannon_bps(self.bandwidth_hz, np.minimum(uplink_sinr(gain, self.noise_mw, power_mw), self.max_sinr))

    @property
    def has_labels(self) -> bool:
        return bool(self.label_share.shape[1] > 1)

    @property
    def label_samples(self) -> FloatArray:
        """[task, label]: each task's, and 0 past its own labels."""
        samples = np.zeros((len(self.tasks), self.label_share.shape[1]))
        for row, task in zip(samples, self.tasks, strict=True):
            row[: len(task.label_samples)] = task.label_samples if len(task.label_samples) > 1 else task.samples
        return samples

    @property
    def curves(self) -> Curves:
        """The tasks', with their weights."""
        columns = [(t.a, t.b, t.floor, len(t.label_samples), t.weight) for t in self.tasks]
        return Curves.of(*np.array(columns).reshape(-1, 5).T)

    def fitted(self) -> Uplink:
        """This block, with each task's curve the likeliest one given its tests."""
        if not any(task.measured for task in self.tasks):
            return self
        return replace(self, tasks=tuple(task.with_curve(task.posterior().curve) for task in self.tasks))

    def learning_problem(self) -> LearningProblem:
        """This block as the arrays that `netsim.solvers.learning` takes."""
        if not self.tasks:
            raise PolicyError("pairs have no learning tasks to allocate for")
        columns = [(t.samples, t.weight * t.a, t.b, t.weight * t.floor, t.sample_bits) for t in self.tasks]
        samples, scale, b, floor, bits = np.array(columns).T
        labels = None
        if self.has_labels:
            curves, blocks = self.curves, self.left_s / self.duration_s
            labels = Labels(self.label_share, self.label_samples, curves.ceiling, curves.has_label, blocks)
        return LearningProblem(
            gain=self.expected_gain / self.noise_mw,
            budget_mw=self.budget_mw,
            cap_mw=self.paced_power_mw,
            task=self.task,
            samples_per_nat=self.bandwidth_hz * self.duration_s / np.log(2) / bits[self.task],
            max_samples=self.max_samples,
            initial_samples=samples,
            scale=scale,
            b=b,
            floor=floor,
            reception=self.reception if self.reception.adapts else None,
            labels=labels,
            max_sinr=self.max_sinr,
        )
