"""The schema of an entry in `policies`."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field

from netsim.scenario.fields import Section, Whole, between

PATHS = ("policies.*.weights",)
AGENT_CODE = ("observe", "reward", "rule")
"""The arguments of an agent's environment that may name code."""
CODE = ("policies.*.use", *(f"policies.*.{name}" for name in AGENT_CODE))
AGENT_SCENARIO = "policies.*.scenario"
CONTROLLER = "policies.*.controller"


class Train(Section):
    set: dict[str, Any] = {}
    """Dotted keys to set for the training samples alone."""
    seed: Annotated[Whole, between(0, 2**63 - 1)] = 0
    """Of the samples and the first weights. The scenario's seed has no part in training."""
    samples: Annotated[Whole, between(1, 10_000_000)] | None = None
    """Forecasts or blocks to train on. By default, the policy's own number."""
    epochs: Annotated[Whole, between(1, 1_000_000)] | None = None
    """Passes over them. By default, the policy's own number."""


class PolicyEntry(Section):
    """Any other key is an argument of the policy's constructor, or of an agent's environment."""

    model_config = ConfigDict(extra="allow")

    use: Any
    """A registered name, `file.py:Class` or `package.module:Class`. With `env`, as in `env: netsim/Frames-v0`, it is
    [an agent's function](reinforcement-learning.md#naming-an-agent-in-a-scenario)."""
    label: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    """Its name in tables. By default, its registered name or class name, and that of its controller."""
    controller: Any = None
    """On the downlink: what [sets the network up](controllers.md). A registered name, `file.py:Class`, or
    `{use: ..., argument: value}`."""
    guard: bool | None = None
    """For a planner: `false` follows the plan literally, without moving work away from deadlines."""
    train: Train | None = None
    """For a learned policy without `weights`: how it is trained."""

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


def as_entry(entry: Any) -> Any:
    return entry if isinstance(entry, dict) else {"use": entry}
