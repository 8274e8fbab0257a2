"""Forecasts as tensors: what a learned planner's network and loss see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from netsim.arrays import FloatArray
from netsim.policy.forecast import Forecast

# A file that is nearly done has a huge normalised rate. Within these, single precision neither overflows nor gives NaN.
_LEAST_RATE, _MOST_RATE = 1e-9, 1e9


def inflation(forecast: Forecast) -> FloatArray:
    """[user, 1]: how many times larger a batch takes each file to be. It is 1 but for the last fraction of a bit."""
    factor: FloatArray = np.maximum(forecast.normalised_rate.max(axis=1, keepdims=True) / _MOST_RATE, 1.0)
    return factor


@dataclass(frozen=True)
class Batch:
    """Some forecasts, padded to one shape with users and frames whose rate is 0."""

    rate: Tensor
    """[sample, user, frame]: the part of the user's remaining bits that the whole frame would carry."""
    cell: Tensor
    """[sample, user, frame]"""
    usable: Tensor
    """[sample, user, frame]: the fraction of the frame that is still to come and lies before the deadline."""
    capacity: Tensor
    """[sample, frame]: the fraction of the frame that is still to come."""
    cells: int
    label: Tensor | None = None
    """[sample, user, frame]: the optimal shares, in the training of a planner that is `labelled`."""

    @classmethod
    def of(cls, forecasts: Sequence[Forecast], users: int = 0, frames: int = 0) -> Batch:
        """Padded to the largest of them, and to at least this many users and frames."""
        shape = len(forecasts), *np.max([(users, frames), *(each.rate_bps.shape for each in forecasts)], axis=0)
        rate, cell, usable = np.zeros(shape, np.float32), np.zeros(shape, np.int64), np.zeros(shape, np.float32)
        capacity = np.ones((shape[0], shape[2]), np.float32)
        for index, each in enumerate(forecasts):
            at = np.s_[index, : len(each.rate_bps), : len(each.capacity)]
            rate[at] = np.maximum(each.normalised_rate / inflation(each), _LEAST_RATE) * (each.rate_bps > 0)
            cell[at], usable[at], capacity[index, : len(each.capacity)] = each.cell, each.usable, each.capacity
        as_tensor = torch.from_numpy
        return cls(as_tensor(rate), as_tensor(cell), as_tensor(usable), as_tensor(capacity), forecasts[0].cells)

    def __len__(self) -> int:
        return len(self.rate)

    def map(self, change: Callable[[Tensor], Tensor]) -> Batch:
        """The batch with the same change made to each tensor, such as taking some samples."""
        changed = {name: change(each) for name, each in vars(self).items() if isinstance(each, Tensor)}
        return replace(self, **changed)  # type: ignore[arg-type]

    @property
    def present(self) -> Tensor:
        """[sample, user]: false for padding, and for a user who has no rate in any frame."""
        return self.rate.amax(dim=2) > 0

    def normalise(self, weight: Tensor) -> Tensor:
        """Shares in proportion to these weights (0 or more), scaled so that each user's carry exactly its file."""
        weight = (weight + 1e-12) * (self.rate > 0)  # weights that are all 0 count as equal
        weight = weight / (weight.detach().amax(dim=2, keepdim=True) + 1e-30)
        carried = (weight * self.rate).sum(dim=2, keepdim=True)
        return weight / torch.where(carried > 0, carried, 1.0)

    def load(self, share: Tensor) -> Tensor:
        """[sample, cell, frame]: the sum of the shares."""
        return share.new_zeros(len(self), self.cells, share.shape[2]).scatter_add(1, self.cell, share)

    def time(self, share: Tensor) -> Tensor:
        """[sample]: the plan's total time in frames, which the plan problem minimises."""
        return share.sum(dim=(1, 2))

    def overload(self, share: Tensor) -> Tensor:
        """[sample]: the time, in frames, that the plan puts above cells' capacity or past users' deadlines."""
        capacity = self.capacity[:, None]
        fitting = torch.where(self.usable < capacity, torch.minimum(share, self.usable), share)
        return (self.load(fitting) - capacity).relu().sum(dim=(1, 2)) + self.time(share - fitting)
