"""The schema of `rank`, which says what "best" means on a link."""

from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag, model_validator

from netsim.scenario.fields import Section, either

ALTERNATIVES = [("*link.rank", [{"lowest"}, {"highest"}])]
_Name = Annotated[str, Field(min_length=1)]


class Highest(Section):
    highest: _Name


_Safe = Annotated[
    Annotated[_Name, Tag("<name>")] | Annotated[Highest, Tag("<highest>")],
    Discriminator(lambda value: "<highest>" if isinstance(value, dict | Highest) else "<name>"),
]


class Rank(Section):
    """What decides the marks * and †, and the main columns and figures. Learned allocators train for it."""

    lowest: _Name | None = None
    """The metric of which the best has least: built in, a class's, or your own. By default, the traffic's."""
    highest: _Name | None = None
    """Or the one of which it has the most."""
    safe: Annotated[list[_Safe], Field(max_length=8)] | None = None
    """A policy that does worse than another on one of these is marked † and not ranked. By default, the traffic's.
    Of your own metric, less counts as safer, unless you write `{highest: name}`."""

    @model_validator(mode="before")
    @classmethod
    def _one_metric(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(data.get("safe"), str):
            data = data | {"safe": [data["safe"]]}
        return either(data, "lowest", None, "highest")
