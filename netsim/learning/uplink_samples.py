"""Blocks of the uplink to learn from. They come from random streams that no trial uses."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import torch

from netsim.engine.uplink.state import Upload
from netsim.learning.aims import SUM_RATE, aim_of, as_aimed
from netsim.learning.base import UplinkSize, output
from netsim.learning.samples import MAX_VALUES, too_many
from netsim.learning.uplink_batch import UplinkBatch
from netsim.policy.views import Uplink
from netsim.runtime.storage import bytes_digest, digest
from netsim.solvers.power import equal_powers
from netsim.world.uplink import UplinkModel, UplinkWorld


@dataclass(frozen=True)
class UplinkSamples:
    uplinks: list[Uplink]
    aim: str

    @classmethod
    def draw(cls, model: UplinkModel, count: int, purpose: Literal["training", "validation"]) -> UplinkSamples:
        labels = model.initial_samples.shape[1]
        values = len(model.task) * (len(model.task) + model.antennas + labels - 1)
        if count > (room := MAX_VALUES // (values + model.tests * len(model.tasks) * labels)):
            raise too_many(count, room)
        aim = aim_of({"uplink": model.config.model_dump(exclude_none=True)})
        return cls([_typical_block(model.world(trial, purpose)) for trial in range(count)], aim)

    def __len__(self) -> int:
        return len(self.uplinks)

    @cached_property
    def size(self) -> UplinkSize:
        snr = [
            each.expected_gain.diagonal() * np.minimum(each.max_power_mw, each.budget_mw) / each.noise_mw
            for each in self.uplinks
        ]
        sending = np.extract(np.greater(snr, 0), snr)
        return UplinkSize(len(snr[0]), len(self.uplinks[0].tasks), float(np.median(sending)) if sending.size else 1.0)

    @cached_property
    def digest(self) -> str:
        """Of all that a batch holds."""
        batch = self.batch(None, False)
        contents = [(tuple(each.shape), bytes_digest(each.numpy().tobytes())) for each in batch.tensors.values()]
        return digest(contents, batch.budget_mw, batch.bandwidth_hz, batch.receiver, batch.aim, batch.max_sinr)

    @cached_property
    def labels(self) -> torch.Tensor:
        """mW[sample, device]: `lcpa`'s for the rest of the upload, or for the sum rate `wmmse`'s."""
        return torch.tensor(np.array([_solved(each, self.aim) for each in self.uplinks]), dtype=torch.float32)

    def batch(self, limit: UplinkSize | None, labelled: bool) -> UplinkBatch:
        batch = UplinkBatch.of(self.uplinks, limit.devices if limit else 0, self.aim)
        return replace(batch, label=self._padded_labels(batch)) if labelled else batch

    def within(self, limit: UplinkSize | None) -> UplinkSamples:
        """All of them, as they are of one size."""
        return self

    def scores(self, network: torch.nn.Module, batches: Iterable[UplinkBatch]) -> dict[str, float]:
        """`gap` is by what part the mean objective is worse than that of the labels."""
        own, theirs, first = 0.0, 0.0, 0
        for batch in batches:
            own += batch.objective(output(network, batch, "max_power_mw")).sum().item()
            theirs += batch.objective(self._padded_labels(batch)[first : first + len(batch)]).sum().item()
            first += len(batch)
        return {"gap": (own - theirs) / abs(theirs) if theirs else np.nan}

    def _padded_labels(self, batch: UplinkBatch) -> torch.Tensor:
        return torch.nn.functional.pad(self.labels, (0, batch.gain.shape[1] - self.size.devices)).to(batch.gain.device)


def _typical_block(world: UplinkWorld) -> Uplink:
    """Any one block, as if equal powers had had the first block's rates until then.

    Its tests follow the curves, as its loss does. Real ones would take thousands of trainings, on the trials' shuffles.
    """
    upload, model = Upload(world, measured=False), world.model
    first = upload.view()
    blocks = -(-model.slots // model.block_slots)
    if blocks == 1 or not (block := int(world.streams.pick(blocks, "training block", np.arange(1))[0])):
        return first
    power_mw = equal_powers(first.budget_mw, first.paced_power_mw)
    upload.skip_to(block * model.block_slots, first.rate_bps(power_mw), power_mw)
    return upload.view()


def _solved(uplink: Uplink, aim: str) -> np.ndarray:
    if aim != SUM_RATE:
        from netsim.solvers.learning import minimise_worst_error

        rest = replace(as_aimed(uplink.fitted(), aim), duration_s=uplink.left_s)
        return minimise_worst_error(rest.learning_problem())
    from netsim.solvers.wmmse import wmmse

    gain = uplink.expected_gain / uplink.noise_mw
    return wmmse(gain, np.ones(len(uplink.task)), uplink.budget_mw, uplink.paced_power_mw, 100)
