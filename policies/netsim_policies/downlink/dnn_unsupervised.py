from typing import Literal

import torch
from torch import Tensor, nn

import netsim
from netsim_policies.downlink.dnn import Dnn, FullyConnected


class PrimalDual(nn.Module):
    """DNN-s, which plans, and DNN-λ, which prices each cell's frames in training."""

    def __init__(self, primal: nn.Module, size: netsim.Size) -> None:
        super().__init__()
        self.primal, self.dual = primal, FullyConnected(size, [200, 100], size.frames)

    def forward(self, batch: netsim.Batch) -> Tensor:
        share: Tensor = self.primal(batch)
        return share


class DnnUnsupervised(Dnn, netsim.LearnedPlanner):
    """Guo and Yang's proposed network, trained without labels on the plan problem's Lagrangian."""

    def __init__(
        self,
        share_weights: bool = True,
        constraint: Literal["lagrangian", "penalty"] = "lagrangian",
        hidden_layers: int = 2,
        hidden_nodes: int = 0,
        learning_rate: float = 0.0,
        batch_size: int = 32,
        dual_learning_rate: float = 1e-3,
    ) -> None:
        super().__init__(share_weights, hidden_layers, hidden_nodes, learning_rate, batch_size)
        if constraint not in ("lagrangian", "penalty"):
            raise ValueError(f"constraint should be lagrangian or penalty, not {constraint!r}")
        if dual_learning_rate <= 0:
            raise ValueError("dual_learning_rate should be above 0")
        self.constraint, self.dual_learning_rate = constraint, dual_learning_rate

    def network(self, size: netsim.Size) -> nn.Module:
        primal = super().network(size)
        return PrimalDual(primal, self.limit(size)) if self.constraint == "lagrangian" else primal

    def loss(self, network: nn.Module, batch: netsim.Batch) -> Tensor:
        """Time + Σ λ (load - capacity) over the cells' frames, or time + Σ max(load - capacity, 0)."""
        share = network(batch)
        if not isinstance(network, PrimalDual):
            return (batch.time(share) + batch.overload(share)).mean()
        charge: Tensor = network.dual(batch) * (batch.load(share) - batch.capacity[:, None])
        return (batch.time(share) + charge.sum(dim=(1, 2))).mean()

    def optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        """DNN-s goes down the Lagrangian's gradient, and DNN-λ up it."""
        if not isinstance(network, PrimalDual):
            return super().optimiser(network)
        optimiser = super().optimiser(network.primal)
        dual = {"params": network.dual.parameters(), "lr": self.dual_learning_rate, "maximize": True}
        optimiser.add_param_group(dual)
        return optimiser
