"""The schema of path-loss models, which both links use."""

from typing import Annotated, Literal

from netsim.scenario.fields import Section, between


class LogDistance(Section):
    model: Literal["log-distance"] = "log-distance"
    """intercept_db + slope_db × log10(distance in m), for a distance of at least 1 m."""
    intercept_db: Annotated[float, between(-100, 300)] = 36.8
    """The loss at 1 m."""
    slope_db: Annotated[float, between(0, 100)] = 36.7
    """The added loss for ten times the distance."""


PathLoss = LogDistance
