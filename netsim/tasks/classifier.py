"""The plug-in API: a classifier is a model and its data."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from netsim.tasks.data import Data


@dataclass(frozen=True)
class Schedule:
    """How a torch model is trained: by Adam, on the cross-entropy of its outputs, which are logits."""

    steps: int = 200
    batch: int = 32
    rate: float = 3e-3
    anneal: bool = True
    """Whether the learning rate climbs to `rate` in the first tenth of the steps, and then falls to 0."""
    least_passes: float = 2
    """A set that `steps` would go through fewer times than this gets more steps."""

    def __post_init__(self) -> None:
        if not (self.steps >= 1 and self.batch >= 1 and self.rate > 0 and self.least_passes >= 0):
            raise ValueError(f"steps, batch and rate should be positive, and least_passes at least 0: {self}")

    def steps_for(self, samples: int) -> int:
        return max(self.steps, math.ceil(self.least_passes * samples / self.batch))

    def rate_at(self, step: int, steps: int) -> float:
        return self.rate * (min((step + 1) / (0.1 * steps), (steps - step) / (0.9 * steps), 1) if self.anneal else 1)


class Classifier(ABC):
    """A learning task that can really be trained. Name it as `file.py:Class` or `package.module:Class`."""

    schedule = Schedule()
    """For a torch model."""
    sizes: tuple[int, ...] = ()
    """The sample counts at which `netsim curve` measures by default. If empty, eight that span the data."""

    @abstractmethod
    def data(self) -> Data:
        """All the samples that devices could upload, and the unseen ones to test on."""

    @abstractmethod
    def model(self) -> Any:
        """A new, untrained scikit-learn estimator or `torch.nn.Module`."""
