import math
from typing import Literal

import torch
from torch import Tensor, nn

import netsim
from netsim.arrays import FloatArray

_NO_RATE = -1e4  # a log rate that no price makes up for
_LEAST_PART = 0.05  # of a user's largest
_SPARSE_ROUNDS = 3  # the last ones, so that the prices settle on the plan as it will be


class Round(nn.Module):
    """One round of price changes. The same small network sets the step of every cell-frame."""

    def __init__(self, sharpness: float) -> None:
        super().__init__()
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(sharpness)))
        self.hidden, self.out = nn.Linear(4, 12), nn.Linear(12, 2)
        # Untrained, it raises a price just enough to shed the excess, if users had equally good frames to go to.
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(self, excess: Tensor, mobile: Tensor, price: Tensor, last: Tensor) -> Tensor:
        """The change in each price, from its log load, the part of that load that would move, and its last change."""
        features = torch.stack([excess, mobile, price.tanh(), last.tanh()], dim=-1)
        gain, momentum = self.out(self.hidden(features).relu()).tanh().unbind(dim=-1)
        step: Tensor = (2 * gain).exp() * excess + momentum * last
        return step


class Prices(nn.Module):
    """Each user spreads its file by a softmax of its log rates minus the prices of its cell's frames.

    That is the optimal plan's form, with log(1 + multiplier) as the price. Rounds of price changes, with an ever
    sharper softmax, move load out of full frames. No weight belongs to a user, a frame or a cell.
    """

    def __init__(self, rounds: int) -> None:
        super().__init__()
        self.rounds = nn.ModuleList(Round(each) for each in torch.logspace(1, 2, rounds).tolist())

    def forward(self, batch: netsim.Batch) -> Tensor:
        has_rate, capacity = batch.rate > 0, batch.capacity[:, None]
        time = torch.where(has_rate, 1 / batch.rate, 0.0)  # for the whole file
        merit = torch.where(has_rate, (batch.rate / batch.rate.amax(dim=2, keepdim=True)).log(), _NO_RATE)
        # A frame that a deadline cuts short holds only so much of its user's file, if there is another to go to.
        cut = has_rate & (batch.usable < capacity)
        cut = cut & (has_rate & ~cut).any(dim=2, keepdim=True)
        room = torch.where(cut, batch.usable * batch.rate, torch.inf) if cut.any() else None

        def spread(price: Tensor, sharpness: Tensor, sparse: bool) -> Tensor:
            value = sharpness * (merit - price.gather(1, batch.cell))
            part = _softmax(value, sparse)
            if room is None:
                return part
            spilt = (part - room).relu()
            return part - spilt + spilt.sum(dim=2, keepdim=True) * _softmax(value.masked_fill(cut, -torch.inf), sparse)

        price = change = torch.zeros_like(batch.load(time))
        for index, step in enumerate(self.rounds):
            assert isinstance(step, Round)
            sharpness = step.log_sharpness.exp()
            part = spread(price, sharpness, sparse=len(self.rounds) - index <= _SPARSE_ROUNDS)
            share = part * time
            load = batch.load(share) + 1e-6
            mobile = 1 - batch.load(share * part) / load
            excess = (load / capacity).log().clamp(-2, 2)
            new = (price + step(excess, mobile, sharpness * price, sharpness * change) / sharpness).relu()
            price, change = new, new - price
        return spread(price, sharpness, sparse=True) * time


def _softmax(value: Tensor, sparse: bool) -> Tensor:
    """[sample, user, frame]: parts of each file. A `sparse` one has no slivers, each of which would cost a slot."""
    part = value.softmax(dim=2)
    if sparse:
        part = (part - _LEAST_PART * part.amax(dim=2, keepdim=True)).relu()
        part = part / part.sum(dim=2, keepdim=True)
    return part


class PriceNet(netsim.LearnedPlanner):
    """A network that learns to price each cell's frames: one model for any number of users, cells and frames."""

    samples = 100
    epochs = 10
    batch_size = 5
    local = True

    def __init__(self, rounds: int = 12, rates: Literal["expected", "paper"] = "expected") -> None:
        if rounds < 1:
            raise ValueError(f"rounds should be at least 1, not {rounds}")
        if rates not in ("expected", "paper"):
            raise ValueError(f"rates should be expected or paper, not {rates!r}")
        self.rounds, self.rates = rounds, rates

    def plan(self, forecast: netsim.Forecast) -> FloatArray:
        return super().plan(forecast) if self.rates == "paper" else forecast.plan_on_net_rates(super().plan)

    def network(self, size: netsim.Size) -> nn.Module:
        return Prices(self.rounds)

    def loss(self, network: nn.Module, batch: netsim.Batch) -> Tensor:
        """Time plus a penalty on overload. The logarithm makes light and heavy samples count alike."""
        share = network(batch)
        return (batch.time(share) + 2 * batch.overload(share)).log().mean()
