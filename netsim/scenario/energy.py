"""The schema of what a cell draws from the mains."""

from typing import Annotated

from netsim.scenario.fields import Section, between

_Watts = Annotated[float, between(0, 1e6)]
_IDLE_UNITS = 55  # in TR 38.864, deep sleep draws 1 of these units, and waking from it takes 1 for a second


class Energy(Section):
    """EARTH's power model for each cell (Auer et al., 2011). The defaults are a macro sector's two chains."""

    awake_w: _Watts = 260.0
    """What it draws while it is awake, before any output."""
    slope: Annotated[float, between(0, 1e3)] = 4.7
    """What it draws for each watt of output."""
    sleep_w: _Watts = 150.0
    """What it draws while it dozes between its slots."""
    sleep_after_ms: Annotated[float, between(0, 1e9)] = 0.0
    """How long it stays awake after a granted slot."""
    off_w: _Watts | None = None
    """What it draws while a controller has it off. By default a 55th of `sleep_w`, as in 3GPP TR 38.864."""
    wake_ms: Annotated[float, between(0, 1e9)] = 50.0
    """How long it stays off after it has been switched on, rounded up to whole slots."""
    wake_j: Annotated[float, between(0, 1e9)] | None = None
    """What switching it on takes besides. By default a 55th of `sleep_w` for a second, as in TR 38.864."""

    @property
    def watts_off(self) -> float:
        return self.sleep_w / _IDLE_UNITS if self.off_w is None else self.off_w

    @property
    def joules_to_wake(self) -> float:
        return self.sleep_w / _IDLE_UNITS if self.wake_j is None else self.wake_j


class SmallEnergy(Energy):
    """As `cells.energy`. The defaults are the two chains of EARTH's pico cell."""

    awake_w: _Watts = 13.6
    """What it draws while it is awake, before any output."""
    slope: Annotated[float, between(0, 1e3)] = 4.0
    """What it draws for each watt of output."""
    sleep_w: _Watts = 8.6
    """What it draws while it dozes between its slots."""
