"""The one place where a scenario becomes a model."""

from netsim.errors import InputError
from netsim.scenario.load import Point
from netsim.scenario.schema import Scenario
from netsim.world.base import Model
from netsim.world.downlink import DownlinkModel
from netsim.world.uplink import UplinkModel


def model_of(scenario: Scenario, link: str) -> Model:
    return DownlinkModel(scenario) if link == "downlink" else UplinkModel(scenario)


def built(point: Point, link: str) -> Model:
    """A fault is shown at its place in the scenario's file."""
    try:
        return model_of(point.scenario, link)
    except InputError as error:
        raise point.source.fault(error.key or link, str(error)) from error.__cause__
