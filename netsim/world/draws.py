"""Random numbers as pure functions of (seed, purpose, trial, component, entity, index).

Nothing is drawn "next", so no draw depends on which others were made, by whom, or in what order.
"""

from dataclasses import dataclass
from hashlib import sha256
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from netsim.arrays import FloatArray, IntArray
from netsim.runtime.jit import inlined, kernel
from netsim.scenario.distributions import Distribution, Random, RandomWhole

Purpose = Literal["evaluation", "training", "validation"]


@inlined
def draw(key: int, index: int) -> int:
    """Output number `index` of the SplitMix64 generator seeded with `key` (Steele, Lea and Flood, 2014)."""
    z = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(z ^ (z >> np.uint64(31)))  # type: ignore[return-value]


@inlined
def unit(bits: int) -> float:
    """From 0 up to 1."""
    return (bits & (2**52 - 1)) * 2.0**-52


@kernel
def _write_keys(stream: int, entity: IntArray) -> None:
    """In place of the entities."""
    for i in range(len(entity)):
        entity[i] = draw(stream, entity[i])


@kernel
def _write_uniform(stream: int, entity: IntArray, index: IntArray, values: FloatArray) -> None:
    for i in range(len(entity)):
        key = draw(stream, entity[i])
        row = i if len(index) > 1 else 0
        for j in range(index.shape[1]):
            values[i, j] = unit(draw(key, index[row, j])) + 2.0**-53


def weighted_pick(weights: ArrayLike, uniform: FloatArray) -> IntArray:
    """An index for each uniform draw, with chances in proportion to the weights."""
    total = np.cumsum(weights)
    return np.asarray(total.searchsorted(uniform * total[-1]))


@dataclass(frozen=True)
class Streams:
    """The randomness of one trial. Training and validation never share a stream with evaluation."""

    seed: int
    trial: int
    purpose: Purpose = "evaluation"

    def keys(self, component: str, entity: ArrayLike) -> IntArray:
        """The key of each entity's own sequence, for `draw`."""
        keys = np.array(entity, np.int64, ndmin=1)
        _write_keys(self._stream(component), keys)
        return keys

    def uniform(self, component: str, entity: ArrayLike, index: ArrayLike = 0) -> FloatArray:
        """In (0, 1): [entity], or [entity, index] for an array of indices, which may have a row for each entity."""
        entities = np.array(entity, np.int64, ndmin=1)
        indices = np.array(index, np.int64, order="C", ndmin=2)
        values = np.empty((len(entities), indices.shape[1]))
        _write_uniform(self._stream(component), entities, indices, values)
        return values[:, 0] if isinstance(index, int) else values

    def normal(self, component: str, entity: ArrayLike, index: ArrayLike = 0) -> FloatArray:
        values: FloatArray = ndtri(self.uniform(component, entity, index))
        return values

    def sample(self, value: Random | RandomWhole, component: str, entity: IntArray) -> FloatArray:
        """A scenario's number for each entity."""
        if isinstance(value, Distribution):
            return value.quantile(self.uniform(component, entity))
        return np.full(len(entity), float(value))

    def pick(self, options: int, component: str, entity: IntArray) -> IntArray:
        return (self.uniform(component, entity) * options).astype(np.int64)

    def generator(self, component: str, entity: int = 0) -> np.random.Generator:
        """For users' own code, which draws as it likes."""
        return np.random.default_rng([self._stream(component), entity])

    def _stream(self, component: str) -> int:
        return int.from_bytes(sha256(f"{self.seed} {self.purpose} {self.trial} {component}".encode()).digest()[:8]) >> 1
