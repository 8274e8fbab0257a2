"""What learned policies of either link have in common. Importing it doesn't load torch."""

from __future__ import annotations  # so that `inspect.signature` needs none of the imports that are left to mypy

import contextlib
import os
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self, cast

from numpy.typing import NDArray

from netsim.errors import InputError, PolicyError
from netsim.policy.base import Policy

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Size:
    """What a planner's training samples are like."""

    users: int
    """The most in any sample."""
    frames: int
    """The most in any sample."""
    cells: int
    rate: float
    """The median user's best normalised rate. Dividing `batch.rate` by it gives inputs of about 1."""


@dataclass(frozen=True)
class UplinkSize:
    """What an allocator's training samples are like."""

    devices: int
    tasks: int
    snr: float
    """The median device's, alone at its highest power."""


@dataclass(frozen=True)
class Record:
    """How a network was trained. Weights files store it, so a field that is added needs a default."""

    policy: str
    """The name of its class."""
    arguments: dict[str, Any]
    size: Size | UplinkSize
    samples: int
    epochs: int
    seed: int
    scenario: dict[str, Any]
    """The settings that the samples were drawn from."""
    curve: list[dict[str, float | None]]
    """For each `epoch`: the training `loss`, and the `validation_loss` and the link's scores, such as `gap`."""
    device: str
    netsim_version: str


@dataclass
class Trained:
    """A network's weights, which all copies of a policy share."""

    record: Record
    weights: dict[str, NDArray[Any]]
    module: torch.nn.Module | None = field(default=None, repr=False, compare=False)
    """Built once in each process that decides."""

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"module": None}


class Learned[S: Size | UplinkSize, B](Policy):
    samples: int = 1000
    """Forecasts or blocks to train on, unless the scenario's `train` says otherwise."""
    epochs: int = 20
    """Passes over them, likewise."""
    batch_size: int = 32
    """The samples in each step of training."""
    learning_rate: float = 0.01
    decay: bool = True
    """Whether the learning rate falls to 0 along half a cosine."""
    labelled: bool = False
    """Whether `loss` needs the best known decisions, in `batch.label`."""
    trained: Trained | None = None

    @abstractmethod
    def network(self, size: S) -> torch.nn.Module:
        """A new module that maps a batch to the decisions."""

    @abstractmethod
    def loss(self, network: torch.nn.Module, batch: B) -> torch.Tensor:
        """The number to minimise: a mean over the batch's samples."""

    def optimiser(self, network: torch.nn.Module) -> torch.optim.Optimizer:
        import torch

        return torch.optim.Adam(network.parameters(), self.learning_rate, fused=True)

    def limit(self, size: S) -> S | None:
        """For a network of fixed shape: the size that it takes, to which every batch is then padded."""
        return None

    def trained_network(self) -> torch.nn.Module:
        import torch

        if self.trained is None:
            raise PolicyError(f"{type(self).__name__} isn't trained. netsim.run and netsim.train both train it.")
        if self.trained.module is None:
            with torch.random.fork_rng(devices=[]):
                module = self.network(cast(S, self.trained.record.size))
            module.load_state_dict({name: torch.tensor(each) for name, each in self.trained.weights.items()})
            self.trained.module = module.eval()
        return self.trained.module

    def trained_limit(self) -> S | None:
        assert self.trained
        return self.limit(cast(S, self.trained.record.size))


AnyLearned = Learned[Any, Any]


def output(network: torch.nn.Module, batch: object, like: str) -> torch.Tensor:
    """The network's decisions, which have the shape of the batch's tensor `like`."""
    decided: torch.Tensor = network(batch)
    if (shape := getattr(decided, "shape", None)) != (wanted := getattr(batch, like).shape):
        got = type(decided).__name__ if shape is None else f"the shape {tuple(shape)}"
        raise PolicyError(f"the network returned {got}, and should return {tuple(wanted)}, as batch.{like}")
    return decided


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
