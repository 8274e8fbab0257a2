"""DNN-s, from "Structure of Deep Neural Networks with a Priori Information in Wireless Tasks" (Guo and Yang)."""

from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor, nn

import netsim

K_MAX = 40
_LARGEST_INPUT = 4.0


def scaled(batch: netsim.Batch, size: netsim.Size) -> Tensor:
    """Rates of about 1. A file that is nearly done has far higher ones, and they are scaled down to the known range."""
    return batch.rate / (batch.rate.amax(dim=2, keepdim=True) / _LARGEST_INPUT).clamp(min=size.rate)


class FullyConnected(nn.Sequential):
    """Maps each cell's input, all users' rates in the frames in which it serves them, to [sample, cell, outputs]."""

    def __init__(self, size: netsim.Size, hidden: list[int], outputs: int) -> None:
        widths = pairwise([size.users * size.frames, *hidden, outputs])
        super().__init__(*(part for pair in widths for part in (nn.Linear(*pair), nn.Softplus())))
        self.size = size

    def forward(self, batch: netsim.Batch) -> Tensor:
        rate = scaled(batch, self.size).flatten(1)[:, None]
        x = rate.new_zeros(len(batch), batch.cells, rate.shape[2]).scatter_(1, batch.cell.flatten(1)[:, None], rate)
        y: Tensor = super().forward(x)  # type: ignore[no-untyped-call]
        return y


class Unshared(nn.Module):
    def __init__(self, size: netsim.Size, hidden: list[int]) -> None:
        super().__init__()
        self.layers = FullyConnected(size, hidden, size.users * size.frames)

    def forward(self, batch: netsim.Batch) -> Tensor:
        return batch.normalise(self.layers(batch).gather(1, batch.cell.flatten(1)[:, None]).view_as(batch.rate))


class Shared(nn.Module):
    """A user whom a cell never serves has the same input there as an absent one, so neither gets a row."""

    def __init__(self, size: netsim.Size, hidden: list[int]) -> None:
        super().__init__()
        self.size = size
        widths = pairwise([size.frames, *hidden, size.frames])
        self.layers = nn.ModuleList(netsim.SharedLinear(*pair, scale=1 / size.users) for pair in widths)

    def forward(self, batch: netsim.Batch) -> Tensor:
        samples, users, frames = batch.rate.shape
        rate = scaled(batch, self.size)
        served = rate.new_zeros(samples, users, batch.cells).scatter_add_(2, batch.cell, rate) > 0
        sample, _, cell = served.nonzero(as_tuple=True)
        # A frame without a rate may point at another user's row. It adds 0 there, and its output is dropped.
        row = (served.flatten().cumsum(0) - 1).clamp(min=0).view_as(served).gather(2, batch.cell).view(-1, frames)
        if not len(cell):
            return torch.zeros_like(rate)
        x, group = rate.new_zeros(len(cell), frames).scatter_add_(0, row, rate.view(-1, frames)), sample * batch.cells
        for layer in self.layers:
            assert isinstance(layer, netsim.SharedLinear)
            x = nn.functional.softplus(layer.grouped(x, group + cell, samples * batch.cells))
        return batch.normalise(x.gather(0, row).view_as(rate))


class Dnn(netsim.LearnedPlanner):
    """What the supervised and the unsupervised method have in common."""

    samples = 4000
    epochs = 12

    def __init__(
        self,
        share_weights: bool = True,
        hidden_layers: int = 2,
        hidden_nodes: int = 0,
        learning_rate: float = 0.0,
        batch_size: int = 32,
    ) -> None:
        """`hidden_nodes` is a user's if weights are shared. It and `learning_rate` have defaults for either form."""
        if hidden_layers < 1 or hidden_nodes < 0 or learning_rate < 0:
            raise ValueError("hidden_layers, hidden_nodes and learning_rate should be above 0")
        self.share_weights, self.batch_size = share_weights, batch_size
        self.hidden = [hidden_nodes or (50 if share_weights else 1000)] * hidden_layers
        self.learning_rate = learning_rate or (0.01 if share_weights else 0.001)

    def limit(self, size: netsim.Size) -> netsim.Size:
        return replace(size, users=max(size.users, K_MAX))

    def network(self, size: netsim.Size) -> nn.Module:
        return (Shared if self.share_weights else Unshared)(self.limit(size), self.hidden)
