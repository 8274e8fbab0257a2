"""Training one model on a seeded subset, and testing it. The result depends on no thread count or global state."""

import copy
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from netsim.runtime.storage import bytes_digest, digest
from netsim.tasks.classifier import Classifier, Schedule
from netsim.tasks.data import Data

Seed = tuple[int, ...]
_TEST_BATCH = 50
_CONDUCT_TESTS = 500
# torch's generator and the thread limits belong to the process, and a Dask worker runs several threads.
_ONE_AT_A_TIME = threading.Lock()


def subset(data: Data, samples: int, seed: Seed) -> Data:
    """The start of a seeded shuffle, so that with one seed a larger subset holds every smaller one."""
    return data.only(np.random.default_rng(seed).permutation(data.size)[:samples])


def is_network(model: Any) -> bool:
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def train_and_test(classifier: Classifier, data: Data, seed: Seed, schedule: Schedule) -> float:
    """The share of the test samples that it gets wrong, after training on all of the training samples."""
    if len(np.unique(data.train_y)) < 2:  # nothing to tell apart, which most estimators refuse
        return float(np.mean(data.test_y != data.train_y[0])) if data.size else 1.0
    guess, _ = _train(classifier, data, seed, schedule)
    if guess.shape != data.test_y.shape or not np.isin(guess, data.classes).all():
        raise ValueError("it should predict one of the labels for each test sample. Is it a regressor?")
    return float(np.mean(guess != data.test_y))


def conduct(classifier: Classifier, data: Data) -> str:
    """A digest of a short training, which changes with whatever the model reads."""
    if len(np.unique(data.train_y)) < 2:
        return ""
    data = data.tested_on(_CONDUCT_TESTS)
    guess, detail = _train(classifier, data, (0,), replace(classifier.schedule, steps=3, least_passes=0))
    return digest(repr(guess.tolist()), detail)


def _train(classifier: Classifier, data: Data, seed: Seed, schedule: Schedule) -> tuple[NDArray[Any], str]:
    """The guesses, and a digest of more than they show: an estimator's settings, or a network's outputs."""
    rng = np.random.default_rng(np.random.SeedSequence(seed).spawn(1)[0])
    with _ONE_AT_A_TIME:
        model = classifier.model()
        with threadpool_limits(1):  # only now, as it reaches only the libraries that are loaded
            return _network(classifier, data, rng, schedule) if is_network(model) else _estimator(model, data, rng)


def _estimator(model: Any, data: Data, rng: np.random.Generator) -> tuple[NDArray[Any], str]:
    from sklearn.base import clone

    model = clone(model)
    unseeded = [key for key, value in model.get_params().items() if key.endswith("random_state") and value is None]
    model.set_params(**{key: int(rng.integers(2**31)) for key in unseeded})
    model.fit(data.train_x, data.train_y)
    settings = {key: repr(value) for key, value in model.get_params().items() if isinstance(value, int | float | str)}
    return np.asarray(model.predict(data.test_x)), digest(settings)


def _network(
    classifier: Classifier, data: Data, rng: np.random.Generator, schedule: Schedule
) -> tuple[NDArray[Any], str]:
    import torch

    def tensor(x: Any) -> torch.Tensor:
        return torch.tensor(np.asarray(x), dtype=torch.float32)

    x, y = tensor(data.train_x), torch.tensor(np.searchsorted(data.classes, data.train_y))
    steps, batch = schedule.steps_for(data.size), min(schedule.batch, data.size)
    order = np.concatenate([rng.permutation(data.size) for _ in range(steps * batch // data.size + 1)])
    with _seeded_torch(int(rng.integers(2**63))):
        network = copy.deepcopy(classifier.model())  # made again under the seed; copied in case it is a shared one
        optimiser = torch.optim.Adam(network.parameters(), fused=True)
        network.train()
        for step, chosen in enumerate(torch.tensor(order).split(batch)[:steps]):  # type: ignore[no-untyped-call]
            optimiser.param_groups[0]["lr"] = schedule.rate_at(step, steps)
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(network(x[chosen]), y[chosen]).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
        network.eval()
        with torch.no_grad():
            logits = torch.cat([network(part) for part in torch.split(tensor(data.test_x), _TEST_BATCH)])
    if logits.shape[1:] != data.classes.shape:
        raise ValueError(f"it should have one output for each of the {len(data.classes)} labels, not {logits.shape[1]}")
    if not logits.isfinite().all():
        raise ValueError("its outputs are not finite. Scale its inputs, or lower the schedule's rate")
    return data.classes[logits.argmax(dim=1).numpy()], bytes_digest(logits.numpy().tobytes())


@contextmanager
def _seeded_torch(seed: int) -> Iterator[None]:
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
