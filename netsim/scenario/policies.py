"""The schema of an entry in `policies`."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field

from netsim.scenario.fields import Section

PATHS = ("policies.*.weights",)
CODE = ("policies.*.use",)


class PolicyEntry(Section):
    """Any other key is an argument of the policy's constructor."""

    model_config = ConfigDict(extra="allow")

    use: Any
    """A registered name, `file.py:Class` or `package.module:Class`."""
    label: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    """Its name in tables. By default, its registered name or class name."""
    guard: bool | None = None
    """For a planner: `false` follows the plan literally, without moving work away from deadlines."""

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


def as_entry(entry: Any) -> Any:
    return entry if isinstance(entry, dict) else {"use": entry}
