"""Training a policy once, and finding it again in the cache."""

import contextlib
import copy
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from filelock import FileLock, Timeout

from netsim.errors import InputError
from netsim.learning import weights
from netsim.learning.base import Record, Trained, training_device
from netsim.learning.recipes import Recipe, draw_samples
from netsim.runtime import plugins, progress
from netsim.runtime.storage import atomic, cache_folder, digest
from netsim.version import VERSION

if TYPE_CHECKING:
    from netsim.learning.loop import AnySamples

_SAMPLE_SETS_KEPT = 4
_SAMPLES_TO_KNOW_BY = 8


class Trainer:
    """Weights are cached under the content of their samples, so a setting that changes no sample costs no training.

    A second, small file says which content each scenario gives, so that a cached run needn't draw the samples.
    Users' code may read anything, so their radio models always draw the samples, and their policies are also known by
    what a few steps of training give.
    """

    def __init__(self, shown: bool = False, fresh: bool = False) -> None:
        self.shown, self.fresh, self.folder = shown, fresh, cache_folder("weights")
        self._trained: dict[str, Trained] = {}
        self._failures: dict[str, Exception] = {}
        self._digests: dict[str, str] = {}
        self._samples: dict[tuple[str, str], AnySamples] = {}

    def trained(self, recipe: Recipe, label: str) -> Trained:
        key = digest(plugins.package_digest(), self._samples_digest(recipe), recipe.training_key, training_device())
        if key in self._failures:  # at an earlier point of a sweep
            raise self._failures[key]
        if key not in self._trained:
            try:
                self._trained[key] = self._cached(
                    recipe, label, self.folder / f"{digest(key, _conduct(recipe))}.safetensors"
                )
            except Exception as error:
                self._failures[key] = error
                raise
        found = self._trained[key]
        return replace(found, record=replace(found.record, scenario=recipe.settings))

    def samples(self, recipe: Recipe, purpose: Literal["training", "validation"] = "training") -> AnySamples:
        count = recipe.samples if purpose == "training" else min(max(recipe.samples // 4, 10), 100)
        key = recipe.source_key, purpose
        if key not in self._samples:
            self._samples[key] = draw_samples(recipe.model, count, purpose)
        if len(self._samples) > _SAMPLE_SETS_KEPT:
            del self._samples[next(iter(self._samples))]
        return self._samples[key]

    def _samples_digest(self, recipe: Recipe) -> str:
        if (key := recipe.source_key) not in self._digests:
            path = self.folder / f"{key}.txt"
            try:
                self._digests[key] = path.read_text("ascii", "ignore")
            except OSError:
                self._digests[key] = ""
            if len(self._digests[key]) != len(key) or recipe.model.code or self.fresh:
                self._digests[key] = self.samples(recipe).digest
                with contextlib.suppress(OSError), atomic(path) as temporary:
                    temporary.write_text(self._digests[key], "ascii")
        return self._digests[key]

    def _cached(self, recipe: Recipe, label: str, path: Path) -> Trained:
        with self._locked(path, label):
            with contextlib.suppress(InputError):  # not there, or damaged
                if not self.fresh:
                    return weights.read(path)
            trained = self._train(recipe, label)
            try:
                weights.write(trained, path)
            except OSError as error:
                progress.say(f"The weights can't be cached ({error}). Set NETSIM_CACHE.", self.shown)
            return trained

    def _train(self, recipe: Recipe, label: str) -> Trained:
        from netsim.learning.loop import fit

        policy, seed, epochs = copy.deepcopy(recipe.policy), recipe.model.seed, recipe.epochs
        progress.say(f"Training {label} on {recipe.samples:,} samples. The weights will be cached.", self.shown)
        with progress.bar(f"Training {label}", epochs, self.shown) as advance:
            training, validation = self.samples(recipe), self.samples(recipe, "validation")
            network, curve = fit(policy, training, validation, epochs, seed, lambda _: advance(1))
        record = Record(
            policy=type(policy).__name__,
            arguments=recipe.arguments,
            size=training.size,
            samples=recipe.samples,
            epochs=epochs,
            seed=seed,
            scenario=recipe.settings,
            curve=curve,
            device=training_device(),
            netsim_version=VERSION,
        )
        return Trained(record, {name: each.numpy().copy() for name, each in network.state_dict().items()})

    @contextlib.contextmanager
    def _locked(self, path: Path, label: str) -> Iterator[None]:
        """So that runs side by side train once. Without a writable cache there is nothing to wait for."""
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError, NotImplementedError):
                path.parent.mkdir(parents=True, exist_ok=True)
                lock = FileLock(path.with_suffix(".lock"))
                try:
                    stack.enter_context(lock.acquire(timeout=1))
                except Timeout:
                    progress.say(f"Waiting for another run, which is training {label}.", self.shown)
                    stack.enter_context(lock.acquire())
            yield


def _conduct(recipe: Recipe) -> str:
    if plugins.is_built_in(type(recipe.policy)):
        return ""
    from netsim.learning.loop import first_steps

    samples = draw_samples(recipe.model, min(recipe.samples, _SAMPLES_TO_KNOW_BY), "training")
    return first_steps(copy.deepcopy(recipe.policy), samples, recipe.model.seed)
