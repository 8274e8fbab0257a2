import math
from typing import Any

import torch
from torch import Tensor, nn

import netsim
from netsim.link.receivers import cross_gain

_FEATURES, _STATE, _MESSAGE = 11, 8, 4


class Rounds(nn.Module):
    """In each round every device sees what the present powers do for it and to the others, and changes its own."""

    def __init__(self, rounds: int, width: int) -> None:
        super().__init__()
        self.rounds = rounds
        self.step = nn.Sequential(
            nn.Linear(_FEATURES + _STATE + 3 * _MESSAGE, width),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Linear(width, 1 + _STATE),
        )

    def forward(self, batch: netsim.UplinkBatch) -> Tensor:
        senders = (batch.max_power_mw > 0).sum(dim=1, keepdim=True).clamp_min(1)
        logit = -senders.log().expand_as(batch.max_power_mw)
        state = logit.new_zeros(*logit.shape, _STATE)
        for done in range(self.rounds):
            features, listens_to = _observe(batch, logit, done / self.rounds)
            heard = [(each @ state[..., :_MESSAGE]).expand(*logit.shape, _MESSAGE) for each in listens_to]
            change = self.step(torch.cat([features, state, *heard], dim=2))
            logit, state = logit + 2 * change[..., 0], change[..., 1:].tanh()
        return _powers(batch, logit)


def _powers(batch: netsim.UplinkBatch, logit: Tensor) -> Tensor:
    # Zero forcing spends an antenna on every sender, however faint.
    return batch.within_limits(logit.sigmoid() * ((logit > -8) | (batch.receiver != "zf")))


def _observe(batch: netsim.UplinkBatch, logit: Tensor, progress: float) -> tuple[Tensor, list[Tensor]]:
    """[sample, device, feature], and how much each device listens to those who harm it, those it harms, and all."""
    power_mw, cap_mw = _powers(batch, logit), batch.max_power_mw
    gain = batch.gain_at(power_mw)
    own, cross = gain.diagonal(0, 1, 2), cross_gain(gain)
    signal, rest = own * power_mw, 1 + (cross @ power_mw[..., None])[..., 0]
    nats = torch.log1p(signal / rest)
    worth, lag = _rate_needs(batch, nats) if batch.aim == "sum_rate_bps" else _needs(batch, nats)
    # The objective's slopes: in a device's own signal, in its interference, and in the budget.
    benefit, tenderness = worth * own / (rest + signal), worth * signal / (rest + signal) / rest
    harm = (tenderness[:, None] @ cross)[:, 0]
    binds = cap_mw.sum(dim=1, keepdim=True) > 1.001 * batch.budget_mw
    price = ((benefit - harm) * power_mw).sum(dim=1, keepdim=True) / batch.budget_mw * binds
    features = [
        *(torch.log1p(each * cap_mw) for each in (own, harm)),
        worth * torch.log1p(own * cap_mw / rest),
        (benefit - harm - price) / (benefit + harm + price.abs() + 1e-12),
        logit.sigmoid(),
        (logit / 4).tanh(),
        rest.log(),
        nats,
        worth,
        torch.asinh(5 * lag),
        torch.full_like(nats, progress),
    ]
    listens_to = [
        cross * power_mw[:, None] / rest[..., None],
        (cross * tenderness[..., None] / (harm[:, None] + 1e-12)).mT,
        (power_mw / (power_mw.sum(dim=1, keepdim=True) + 1e-12))[:, None],
    ]
    return torch.stack(features, dim=2), listens_to


def _has_room(batch: netsim.UplinkBatch, nats: Tensor) -> Tensor:
    """[sample, device]: 1 while it has data, falling smoothly to 0 round the highest SINR that counts."""
    return (nats * batch.samples_per_nat < batch.max_samples) * (2 * (math.log1p(batch.max_sinr) - nats)).sigmoid()


def _rate_needs(batch: netsim.UplinkBatch, nats: Tensor) -> tuple[Tensor, Tensor]:
    """As `_needs`, for the sum rate: every nat is worth the same, while its device has room for it."""
    return _has_room(batch, nats), torch.zeros_like(nats)


def _needs(batch: netsim.UplinkBatch, nats: Tensor) -> tuple[Tensor, Tensor]:
    """[sample, device]: what a nat of each is worth, at most 1, and how far its task's error is above the others'."""
    samples = batch.label_samples_after(nats.clamp_max(math.log1p(batch.max_sinr)))
    errors, falls = batch.curves.errors_and_falls(samples)
    level, new = errors.log(), samples.clamp_min((batch.curves.labels == 1)[..., None]) - batch.label_samples
    reach = ((falls * new).sum(dim=2) * (20 * level).softmax(dim=1)).sum(dim=1, keepdim=True)
    lag = (level - level.amax(dim=1, keepdim=True)) / (reach + 1e-6)
    by_label = ((3 * lag).softmax(dim=1)[..., None] * falls).take_along_dim(batch.task[..., None], dim=1)
    worth = (by_label * batch.label_share).sum(dim=2) * batch.samples_per_nat
    worth = worth * _has_room(batch, nats)
    lag = lag - lag.clamp_min(-2).mean(dim=1, keepdim=True)
    return worth / (worth.amax(dim=1, keepdim=True) + 1e-12), lag.gather(1, batch.task)


class PowerNet(netsim.LearnedAllocator):
    """One small network shared by all devices, for any number of them, trained without labels on the objective."""

    samples, epochs, most_pairs = 4000, 16, 30

    def __init__(self, rounds: int = 8, width: int = 24) -> None:
        if min(rounds, width) < 1:
            raise ValueError("rounds and width should be at least 1")
        self.rounds, self.width = rounds, width

    def network(self, size: netsim.UplinkSize) -> nn.Module:
        return Rounds(self.rounds, self.width)

    def loss(self, network: nn.Module, batch: netsim.UplinkBatch) -> Tensor:
        objective = batch.objective(network(batch))
        return (objective if batch.aim == "sum_rate_bps" else objective.log()).mean()

    def optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        def clip(*_: Any) -> None:  # a rare block's gradient, through all the rounds, is huge
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)

        optimiser = super().optimiser(network)
        optimiser.register_step_pre_hook(clip)
        return optimiser
