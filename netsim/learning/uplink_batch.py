"""Blocks of the uplink as tensors: what a learned allocator's network and loss see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from netsim.learning.aims import OBJECTIVE, SUM_RATE, as_aimed
from netsim.link.receivers import Receiver, Reception, uplink_sinr
from netsim.policy.views import Uplink
from netsim.solvers.curves import Curves

_BY_TASK = ("samples", "label_samples", "measured", *Curves._fields)
_TESTS = 16


@dataclass(frozen=True)
class UplinkBatch:
    """Some blocks of one scenario. A block is scored as if its rates were kept up until the upload ends.

    With feedback, the curves are those of `uplink.fitted()`.
    """

    gain: Tensor
    """[sample, k, l]: `uplink.expected_gain` over the noise, so that a power in mW gives an SNR."""
    max_power_mw: Tensor
    """[sample, device]: its cap, within the budget and its energy. It is 0 if the device has no data."""
    samples_per_nat: Tensor
    """[sample, device]: it would upload this × ln(1 + SINR) samples by the end ..."""
    max_samples: Tensor
    """[sample, device]: ... or this many, if that is fewer."""
    task: Tensor
    """[sample, device]"""
    samples: Tensor
    """[sample, task]: those that it has so far. Pairs have no tasks."""
    scale: Tensor
    """[sample, task]: weight × a."""
    b: Tensor
    """[sample, task]"""
    floor: Tensor
    """[sample, task]: weight × the curve's floor."""
    ceiling: Tensor
    """[sample, task]: the weight, which no label's error passes, or inf for a task of one label."""
    has_label: Tensor
    """[sample, task, label]"""
    label_samples: Tensor
    """[sample, task, label]: `samples`, by label."""
    label_share: Tensor
    """[sample, device, label]"""
    measured: Tensor
    """[sample, task, test, 2]: the samples and the error of the last 16 tests, after zeros if there were fewer. Without
    feedback it has no tests."""
    channel: Tensor
    """[sample, device, antenna]: the estimate over the noise's root. Without antennas unless the receiver adapts."""
    error_gain: Tensor
    """[sample, device, 1]: the mean power of what that misses."""
    budget_mw: float
    bandwidth_hz: float
    receiver: Receiver
    label: Tensor | None = None
    """mW[sample, device]: `lcpa`'s, or for the sum rate `wmmse`'s, in the training of a `labelled` allocator."""
    aim: str = OBJECTIVE
    """The metric that `objective` stands for: `objective`, `classification_error` or `sum_rate_bps`."""
    max_sinr: float = np.inf

    @classmethod
    def of(cls, uplinks: Sequence[Uplink], devices: int = 0, aim: str = OBJECTIVE) -> UplinkBatch:
        """Padded to at least this many devices, with ones that can't send."""
        first, samples = uplinks[0], [_arrays(as_aimed(each.fitted(), aim)) for each in uplinks]
        arrays = {name: np.stack([each[name] for each in samples]) for name in samples[0]}
        more = (0, devices - len(first.task))
        for name in [name for name in arrays if name not in _BY_TASK and more[1] > 0]:
            widths = [(0, 0), more, more if name == "gain" else (0, 0)][: arrays[name].ndim]
            arrays[name] = np.pad(
                arrays[name], widths, constant_values=1e-20 * (name == "channel")
            )  # 0 has no combiner
        tensors = {name: torch.from_numpy(each) for name, each in arrays.items()}
        return cls(
            **tensors,
            budget_mw=first.budget_mw,
            bandwidth_hz=first.bandwidth_hz,
            receiver=first.reception.receiver,
            aim=aim if first.tasks else SUM_RATE,
            max_sinr=first.max_sinr,
        )

    def __len__(self) -> int:
        return len(self.gain)

    @property
    def tensors(self) -> dict[str, Tensor]:
        return {name: each for name, each in vars(self).items() if isinstance(each, Tensor)}

    @property
    def has_tasks(self) -> bool:
        return self.samples.shape[1] > 0

    @property
    def curves(self) -> Curves:
        return Curves(self.scale, self.b, self.floor, self.ceiling, self.has_label)

    def map(self, change: Callable[[Tensor], Tensor]) -> UplinkBatch:
        """The batch with the same change made to each tensor, such as taking some samples."""
        return replace(self, **{name: change(each) for name, each in self.tensors.items()})  # type: ignore[arg-type]

    def within_limits(self, part: Tensor) -> Tensor:
        """mW[sample, device]: these parts (0 to 1) of each `max_power_mw`, scaled down to fit the budget."""
        power_mw = part * self.max_power_mw
        return power_mw / (power_mw.sum(dim=1, keepdim=True) / self.budget_mw).clamp_min(1)

    def gain_at(self, power_mw: Tensor) -> Tensor:
        """`gain` with the combiners that go with these powers."""
        reception = Reception(self.receiver, self.channel, self.error_gain, 1.0)
        return reception.gain(power_mw.double()).float() if reception.adapts else self.gain

    def nats(self, power_mw: Tensor) -> Tensor:
        """[sample, device]: ln(1 + SINR), up to `max_sinr`."""
        return torch.log1p(uplink_sinr(self.gain_at(power_mw), 1.0, power_mw).clamp_max(self.max_sinr))

    def rate_bps(self, power_mw: Tensor) -> Tensor:
        """[sample, device]"""
        return self.nats(power_mw) * (self.bandwidth_hz / float(np.log(2)))

    def samples_after(self, nats: Tensor) -> Tensor:
        """[sample, task]"""
        return self.samples.scatter_add(1, self.task, torch.minimum(nats * self.samples_per_nat, self.max_samples))

    def label_samples_after(self, nats: Tensor) -> Tensor:
        """[sample, task, label]"""
        new = torch.minimum(nats * self.samples_per_nat, self.max_samples)[..., None] * self.label_share
        return self.label_samples.scatter_add(1, self.task[..., None].expand_as(new), new)

    def errors(self, power_mw: Tensor) -> Tensor:
        """[sample, task]: each one's weighted error at the end."""
        errors: Tensor = self.curves.errors(self.label_samples_after(self.nats(power_mw)))
        return errors

    def objective(self, power_mw: Tensor) -> Tensor:
        """[sample]: what the scenario minimises. The worst weighted error, or minus the sum of bit/s/Hz."""
        if self.aim != SUM_RATE:
            return self.errors(power_mw).amax(dim=1)
        most_bps = self.max_samples / self.samples_per_nat.clamp_min(1e-30) * (self.bandwidth_hz / float(np.log(2)))
        return -torch.minimum(self.rate_bps(power_mw), most_bps).sum(dim=1) / self.bandwidth_hz


def _arrays(uplink: Uplink) -> dict[str, np.ndarray]:
    bits = np.array([t.sample_bits for t in uplink.tasks] or [1.0])[uplink.task]
    singles = {
        "gain": np.minimum(uplink.expected_gain / uplink.noise_mw, 1e15),  # so that products fit single precision
        "max_power_mw": np.minimum(uplink.paced_power_mw, uplink.budget_mw),
        "samples_per_nat": uplink.bandwidth_hz * uplink.left_s / np.log(2) / bits,
        "max_samples": uplink.max_samples,
        "samples": np.array([task.samples for task in uplink.tasks]),
        "label_samples": uplink.label_samples,
        "label_share": uplink.label_share,
        "measured": _last_tests(uplink),
        **uplink.curves._asdict(),
    }
    return {name: each if each.dtype == bool else each.astype(np.float32) for name, each in singles.items()} | {
        "task": uplink.task,
        "channel": uplink.channel[:, : None if uplink.reception.adapts else 0] / np.sqrt(uplink.noise_mw),
        "error_gain": uplink.reception.error_gain[:, :1] / uplink.noise_mw,
    }


def _last_tests(uplink: Uplink) -> np.ndarray:
    tests = np.zeros((len(uplink.tasks), _TESTS * any(task.measured for task in uplink.tasks), 2))
    for row, task in zip(tests, uplink.tasks, strict=True):
        if last := task.measured[-_TESTS:]:
            row[-len(last) :] = last
    return tests
