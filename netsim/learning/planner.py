"""The base class of planners that netsim trains. Importing it doesn't load torch."""

import contextlib
import os
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from netsim.arrays import FloatArray
from netsim.errors import InputError, PolicyError
from netsim.policy.base import Planner
from netsim.policy.forecast import Forecast

if TYPE_CHECKING:
    import torch

    from netsim.learning.batch import Batch


@dataclass(frozen=True)
class Size:
    """What the training samples are like."""

    users: int
    """The most in any sample."""
    frames: int
    """The most in any sample."""
    cells: int
    rate: float
    """The median user's best normalised rate. Dividing `batch.rate` by it gives inputs of about 1."""


@dataclass(frozen=True)
class Record:
    """How a network was trained. Weights files store it, so a field that is added needs a default."""

    policy: str
    """The name of its class."""
    arguments: dict[str, Any]
    size: Size
    samples: int
    epochs: int
    seed: int
    scenario: dict[str, Any]
    """The settings that the samples were drawn from."""
    curve: list[dict[str, float | None]]
    """For each `epoch`: the training `loss`, and the `validation_loss`, `gap`, `overload` and `shortfall`."""
    device: str
    netsim_version: str


@dataclass
class Trained:
    """A network's weights, which all copies of a planner share."""

    record: Record
    weights: dict[str, NDArray[Any]]
    module: "torch.nn.Module | None" = field(default=None, repr=False, compare=False)
    """Built once in each process that plans."""

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"module": None}


class LearnedPlanner(Planner):
    """A planner that is a torch network. Write `network` and `loss`; netsim draws samples, trains and caches."""

    samples: int = 1000
    epochs: int = 20
    batch_size: int = 32
    learning_rate: float = 0.01
    decay: bool = True
    """Whether the learning rate falls to 0 along half a cosine."""
    labelled: bool = False
    """Whether `loss` needs the optimal plans, in `batch.label`."""
    trained: Trained | None = None

    @abstractmethod
    def network(self, size: Size) -> "torch.nn.Module":
        """A new module that maps a `Batch` to share[sample, user, frame]."""

    @abstractmethod
    def loss(self, network: "torch.nn.Module", batch: "Batch") -> "torch.Tensor":
        """The number to minimise: a mean over the batch's samples."""

    def optimiser(self, network: "torch.nn.Module") -> "torch.optim.Optimizer":
        import torch

        return torch.optim.Adam(network.parameters(), self.learning_rate, fused=True)

    def limit(self, size: Size) -> Size | None:
        """For a network of fixed shape: the users and frames that it takes, to which every batch is then padded."""
        return None

    def plan(self, forecast: Forecast) -> FloatArray:
        import torch

        from netsim.learning.batch import Batch, inflation

        network = self.trained_network()
        assert self.trained
        limit = self.limit(self.trained.record.size)
        batch = Batch.of(_parts(forecast, limit), limit.users, limit.frames) if limit else Batch.of([forecast])
        with one_thread(), torch.inference_mode():
            planned: NDArray[Any] = shares(network, batch).flatten(0, 1).numpy()
        users, frames = forecast.rate_bps.shape
        share = np.zeros((users, frames))
        share[:, : planned.shape[1]] = planned[:users, :frames] / inflation(forecast)
        # Single precision leaves a file a millionth short, which would be scored as a shortfall.
        carried = (share * forecast.normalised_rate).sum(axis=1, keepdims=True)
        return share / np.where(abs(carried - 1) < 1e-4, carried, 1.0)

    def trained_network(self) -> "torch.nn.Module":
        import torch

        if self.trained is None:
            raise PolicyError(f"{type(self).__name__} isn't trained. netsim.run and netsim.train both train it.")
        if self.trained.module is None:
            with torch.random.fork_rng(devices=[]):
                module = self.network(self.trained.record.size)
            module.load_state_dict({name: torch.tensor(each) for name, each in self.trained.weights.items()})
            self.trained.module = module.eval()
        return self.trained.module


def shares(network: "torch.nn.Module", batch: "Batch") -> "torch.Tensor":
    share: torch.Tensor = network(batch)
    if (shape := getattr(share, "shape", None)) != batch.rate.shape:
        got = type(share).__name__ if shape is None else f"the shape {tuple(shape)}"
        raise PolicyError(f"the network returned {got}, and should return {tuple(batch.rate.shape)}, as batch.rate")
    return share


def training_device() -> str:
    if (device := os.environ.get("NETSIM_DEVICE") or "cpu") not in ("cpu", "cuda"):
        raise InputError(f"NETSIM_DEVICE should be cpu or cuda, not {device!r}")
    return device


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """A sum that is split over threads differs in its last digits, and training magnifies that."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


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
