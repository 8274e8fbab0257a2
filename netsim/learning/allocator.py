"""The base class of power allocators that netsim trains. Importing it doesn't load torch."""

from typing import TYPE_CHECKING

import numpy as np

from netsim.arrays import FloatArray
from netsim.learning.aims import aim_of
from netsim.learning.base import Learned, UplinkSize, one_thread, output
from netsim.policy.base import PowerAllocator
from netsim.policy.views import Uplink

if TYPE_CHECKING:
    from netsim.learning.uplink_batch import UplinkBatch  # noqa: F401  (named in the base class)


class LearnedAllocator(Learned[UplinkSize, "UplinkBatch"], PowerAllocator):
    """An allocator that is a torch network, which maps an `UplinkBatch` to mW[sample, device].

    Write `network` and `loss`; netsim draws samples, trains and caches.
    """

    most_pairs: int | None = None
    """For a network that serves any number: where the trials draw more pairs, it trains on this many."""

    def allocate(self, uplink: Uplink) -> FloatArray:
        import torch

        from netsim.learning.uplink_batch import UplinkBatch

        network, limit = self.trained_network(), self.trained_limit()
        assert self.trained
        batch = UplinkBatch.of([uplink], limit.devices if limit else 0, aim_of(self.trained.record.scenario))
        with one_thread(), torch.inference_mode():
            power_mw = output(network, batch, "max_power_mw")[0, : len(uplink.task)].double().numpy()
        # Single precision can sum to a little over the budget. More than that is the network's fault.
        over = float(power_mw.sum()) / uplink.budget_mw
        return np.array(power_mw / (over if 1 < over < 1 + 1e-4 else 1))
