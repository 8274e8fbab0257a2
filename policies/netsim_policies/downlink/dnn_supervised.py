from torch import Tensor, nn

import netsim
from netsim_policies.downlink.dnn import Dnn


class DnnSupervised(Dnn, netsim.LearnedPlanner):
    """Guo and Yang's network, trained to imitate optimal plans."""

    labelled = True

    def loss(self, network: nn.Module, batch: netsim.Batch) -> Tensor:
        """The squared error of the shares."""
        error: Tensor = network(batch) - batch.label
        return error.square().sum() / len(batch)
