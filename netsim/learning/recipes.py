"""What a learned policy trains on. `study` works that out from a scenario."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from netsim.learning.aims import aim_of
from netsim.learning.base import AnyLearned
from netsim.runtime import plugins
from netsim.runtime.storage import digest
from netsim.scenario.schema import Scenario
from netsim.world.base import Model

if TYPE_CHECKING:
    from netsim.learning.loop import AnySamples


@dataclass(frozen=True)
class Recipe:
    """All that a training depends on."""

    policy: AnyLearned
    policy_key: str
    """Of its code and state."""
    arguments: dict[str, Any]
    scenario: Scenario
    """Its seed is the training seed."""
    settings: dict[str, Any]
    """The part of it that shapes the samples."""
    model: Model
    samples: int
    epochs: int

    @cached_property
    def source_key(self) -> str:
        """Of all that determines the samples."""
        drawn = self.model.inputs(), self.model.seed, self.samples, self.model.training_inputs
        return digest(plugins.package_digest(), *drawn, aim_of(self.settings))

    @property
    def training_key(self) -> str:
        """Of all else."""
        return digest(self.policy_key, self.epochs, self.model.seed)


def draw_samples(model: Model, count: int, purpose: Literal["training", "validation"]) -> AnySamples:
    from netsim.learning.samples import Samples
    from netsim.learning.uplink_samples import UplinkSamples

    kinds: Any = {"downlink": Samples, "uplink": UplinkSamples}
    return kinds[model.link].draw(model, count, purpose)  # type: ignore[no-any-return]
