"""The training loop and its validation curve."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from netsim.errors import InputError, PolicyError
from netsim.learning.base import AnyLearned, one_thread, training_device
from netsim.learning.batch import Batch
from netsim.learning.samples import Samples
from netsim.learning.uplink_batch import UplinkBatch
from netsim.learning.uplink_samples import UplinkSamples
from netsim.runtime.storage import bytes_digest, digest

AnyBatch = Batch | UplinkBatch
AnySamples = Samples | UplinkSamples
Scores = dict[str, float | None]
_FIRST_STEPS = 3


def fit(
    policy: AnyLearned,
    training: AnySamples,
    validation: AnySamples,
    epochs: int,
    seed: int,
    watch: Callable[[Scores], bool | None] = lambda _: None,
    every: int | None = None,
) -> tuple[nn.Module, list[Scores]]:
    """The network after its last step, and the scores after each epoch (or after `every` steps).

    `watch` gets the scores as they come, and returns True to stop.
    """
    limit = policy.limit(training.size)
    data = training.batch(limit, policy.labelled)
    validation = validation.within(limit)
    held_out = validation.batch(limit, policy.labelled) if len(validation) else None
    curve: list[Scores] = []
    device = training_device()
    with _repeatable(seed, device):
        network = _network(policy, training)
        optimiser = policy.optimiser(network.to(device))
        per_epoch = math.ceil(len(data) / policy.batch_size)
        steps, losses = epochs * per_epoch, []
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps) if policy.decay else None
        passes = (_batches(data, torch.randperm(len(data)), policy.batch_size, device) for _ in range(epochs))
        for step, batch in enumerate(itertools.chain.from_iterable(passes), 1):
            losses.append(_step(policy, network, optimiser, batch))
            if schedule:
                schedule.step()
            if step % (every or per_epoch) == 0 or step == steps:
                scores = _validate(policy, network, held_out, validation, device) if held_out else {}
                curve.append({"epoch": step / per_epoch, "loss": float(np.mean(losses)), **scores})
                losses.clear()
                if watch(curve[-1]):
                    break
    if not all(each.isfinite().all() for each in network.parameters()):
        raise PolicyError("the weights became NaN or infinite. Try a lower learning_rate.")
    return network.cpu(), curve


def first_steps(policy: AnyLearned, samples: AnySamples, seed: int) -> str:
    """A digest of a few steps of training, which changes with whatever the network, loss or optimiser reads."""
    batch = samples.batch(policy.limit(samples.size), policy.labelled)
    with _repeatable(seed, "cpu"):
        network = _network(policy, samples)
        optimiser = policy.optimiser(network)
        losses = [_step(policy, network, optimiser, batch) for _ in range(_FIRST_STEPS)]
    return digest(losses, [bytes_digest(each.numpy().tobytes()) for each in network.state_dict().values()])


def _network(policy: AnyLearned, samples: AnySamples) -> nn.Module:
    network = policy.network(samples.size)
    if not isinstance(network, nn.Module):
        raise PolicyError(f"network returned {type(network).__name__}, and should return a torch.nn.Module")
    return network


@contextlib.contextmanager
def _repeatable(seed: int, device: str) -> Iterator[None]:
    """On the CPU it leaves CUDA alone, which fails to start on an old driver."""
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("NETSIM_DEVICE is cuda, and torch finds no GPU that it can use")
    gpus = [torch.cuda.current_device()] if device == "cuda" else []
    with one_thread(), torch.random.fork_rng(devices=gpus), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        torch.set_flush_denormal(True)  # Softplus and softmax make many, and each is very slow
        try:
            yield
        finally:
            torch.set_flush_denormal(False)


def _batches(data: AnyBatch, order: Tensor, size: int, device: str) -> Iterator[AnyBatch]:
    for index in order.split(size):  # type: ignore[no-untyped-call]
        yield data.map(lambda each: each.index_select(0, index).to(device))  # noqa: B023


def _step(policy: AnyLearned, network: nn.Module, optimiser: torch.optim.Optimizer, batch: AnyBatch) -> float:
    loss = policy.loss(network, batch)
    if not isinstance(loss, Tensor) or loss.numel() != 1 or not loss.requires_grad:
        raise PolicyError("loss should return a tensor of one number that depends on the network's weights")
    optimiser.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    optimiser.step()
    if not math.isfinite(value := loss.item()):
        raise PolicyError(f"the loss became {value}. Look for a division by a rate of 0, or lower the learning_rate.")
    return value


@torch.no_grad()
def _validate(policy: AnyLearned, network: nn.Module, data: AnyBatch, samples: AnySamples, device: str) -> Scores:
    network.eval()
    batches: list[Any] = list(_batches(data, torch.arange(len(data)), policy.batch_size, device))
    scores = samples.scores(network, batches)
    loss = sum(policy.loss(network, batch).item() * len(batch) for batch in batches) / len(data)
    network.train()
    return {
        name: float(value) if math.isfinite(value) else None
        for name, value in ({"validation_loss": loss} | scores).items()
    }
