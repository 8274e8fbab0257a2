"""The schema of small cells and hotspots. Defaults are those of configuration 4b in 3GPP TR 36.814."""

from typing import Annotated

from netsim.scenario.energy import SmallEnergy
from netsim.scenario.fields import Section, Whole, between, positive
from netsim.scenario.own import TakesArguments
from netsim.scenario.propagation import PathLossOrOwn

USUAL_PER_CELL = 4


class Small(Section):
    """They share the macro cells' band, and radiate equally all round. A listed site of `tier` 1 is one too."""

    per_cell: Annotated[Whole, between(0, 1000)] | None = None
    """How many are dropped in each macro cell, anew for each trial. By default 4, or none if the site list has some."""
    power_w: Annotated[float, positive(1e6)] = 1.0
    """Transmit power over the whole band."""
    gain_dbi: Annotated[float, between(-30, 50)] = 5.0
    """The antenna's gain."""
    path_loss: Annotated[PathLossOrOwn | None, TakesArguments] = None
    """By default `channel.path_loss` from a height of 10 m, with `umi` in place of `uma`."""
    energy: SmallEnergy = SmallEnergy()


class Hotspots(Section):
    share: Annotated[float, between(0, 1)] = 0.67
    """The share of users who stay near one of the small cells."""
    radius_m: Annotated[float, positive(1e6)] = 40.0
    """How near."""
