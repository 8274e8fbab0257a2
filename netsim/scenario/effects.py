"""Keys that can have no effect. Sweeping one would draw a flat line that looks like a finding."""

import fnmatch
from collections.abc import Iterator

from netsim.scenario.downlink import Downlink
from netsim.scenario.schema import Scenario
from netsim.scenario.uplink import Uplink


def why_no_effect(key: str, scenario: Scenario) -> str | None:
    idle = list(_downlink(scenario.downlink)) if scenario.downlink else []
    idle += _uplink(scenario.uplink) if scenario.uplink else ()
    for patterns, reason in idle:
        if any(fnmatch.fnmatchcase(f"{key}.", f"{pattern}.*") for pattern in patterns.split()):
            return reason
    return None


def _downlink(downlink: Downlink) -> Iterator[tuple[str, str]]:
    if downlink.channel.edge_snr_db is not None:
        yield (
            "downlink.cells.power_w downlink.channel.path_loss.intercept_db",
            "edge_snr_db fixes the SNR. Set downlink.channel.noise_dbm in its place",
        )


def _uplink(uplink: Uplink) -> Iterator[tuple[str, str]]:
    if uplink.channels:
        yield (
            "uplink.path_loss uplink.devices.*.path_loss_db uplink.devices.*.distance_m uplink.coherence_s",
            "the channels are replayed from uplink.channels, path loss included",
        )
    if all(device.distance_m is None for device in uplink.devices):
        yield "uplink.path_loss", "no device has a distance_m"
