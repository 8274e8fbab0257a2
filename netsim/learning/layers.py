"""Building blocks for learned planners."""

import torch
from torch import Tensor, nn


class SharedLinear(nn.Module):
    """A linear layer over any number of users, which treats them all alike and costs the same for each.

    y_k = U x_k + scale × V Σ_{n≠k} x_n + b: the block matrix with U on its diagonal and V elsewhere, from Proposition 2
    of "Structure of Deep Neural Networks with a Priori Information in Wireless Tasks" (Guo and Yang). A `scale` of one
    over the most users keeps the sum near the size of one input, which trains far better.
    """

    def __init__(self, inputs: int, outputs: int, scale: float = 1.0) -> None:
        super().__init__()
        self.scale, bound = scale, inputs**-0.5
        self.U = nn.Parameter(torch.empty(outputs, inputs).uniform_(-bound, bound))
        self.V = nn.Parameter(torch.empty(outputs, inputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))

    def forward(self, x: Tensor, present: Tensor | None = None) -> Tensor:
        """[..., user, inputs] to [..., user, outputs]. Users who aren't `present` [..., user] affect no other."""
        x = x if present is None else torch.where(present[..., None], x, 0.0)
        return self._own(x) + self._all(x.sum(dim=-2, keepdim=True))

    def grouped(self, x: Tensor, group: Tensor, groups: int) -> Tensor:
        """[row, inputs] to [row, outputs], for sets of users of unequal size. `group[row]` is the row's set."""
        total = x.new_zeros(groups, x.shape[1]).index_add(0, group, x)
        return self._own(x) + self._all(total).index_select(0, group)

    def _own(self, x: Tensor) -> Tensor:
        """V is taken off here, because the sum that `_all` gets includes the user's own input."""
        return nn.functional.linear(x, self.U - self.scale * self.V)

    def _all(self, total: Tensor) -> Tensor:
        return nn.functional.linear(total, self.scale * self.V, self.bias)
