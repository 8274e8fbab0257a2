"""The base class of planners that netsim trains. Importing it doesn't load torch."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from netsim.arrays import FloatArray
from netsim.learning.base import Learned, Size, one_thread, output
from netsim.policy.base import Planner
from netsim.policy.forecast import Forecast

if TYPE_CHECKING:
    from netsim.learning.batch import Batch  # noqa: F401  (named in the base class)


class LearnedPlanner(Learned[Size, "Batch"], Planner):
    """A planner that is a torch network, which maps a `Batch` to share[sample, user, frame].

    Write `network` and `loss`; netsim draws samples, trains and caches.
    """

    def plan(self, forecast: Forecast) -> FloatArray:
        import torch

        from netsim.learning.batch import Batch, inflation

        network, limit = self.trained_network(), self.trained_limit()
        batch = Batch.of(_parts(forecast, limit), limit.users, limit.frames) if limit else Batch.of([forecast])
        with one_thread(), torch.inference_mode():
            planned: NDArray[Any] = output(network, batch, "rate").flatten(0, 1).numpy()
        users, frames = forecast.rate_bps.shape
        share = np.zeros((users, frames))
        share[:, : planned.shape[1]] = planned[:users, :frames] / inflation(forecast)
        # Single precision leaves a file a millionth short, which would be scored as a shortfall.
        carried = (share * forecast.normalised_rate).sum(axis=1, keepdims=True)
        return share / np.where(abs(carried - 1) < 1e-4, carried, 1.0)


def _parts(forecast: Forecast, limit: Size) -> list[Forecast]:
    """The first frames, of as many users at a time as the network takes.

    A scenario that is known to be too large is refused beforehand, but arrivals can always outdo the samples.
    """
    frames, parts = slice(limit.frames), []
    for first in range(0, len(forecast.user), limit.users):
        users = slice(first, first + limit.users)
        part: dict[str, Any] = {name: getattr(forecast, name)[users, frames] for name in ("rate_bps", "cell", "usable")}
        part |= {"remaining_bits": forecast.remaining_bits[users], "capacity": forecast.capacity[frames]}
        parts.append(replace(forecast, **part))
    return parts
