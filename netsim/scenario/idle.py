"""The keys that can have no effect in a scenario, and why."""

import fnmatch
import functools
import glob
import re
from collections.abc import Iterator

from netsim.scenario.downlink import Cells, Downlink
from netsim.scenario.link import Doppler, Fading, Link
from netsim.scenario.propagation import Standard
from netsim.scenario.schema import Scenario
from netsim.scenario.small_cells import Small
from netsim.scenario.traffic import FILE, KEYS
from netsim.scenario.uplink import UplinkSettings
from netsim.scenario.users import Users

Reasons = Iterator[tuple[str, str]]
"""Patterns of dotted keys that can have no effect, separated by spaces, with the reason."""
FIXED_SNR = "edge_snr_db fixes the SNR. Set downlink.channel.noise_dbm in its place"
NO_SECTORS = "it is a sector's. Set downlink.cells.sectors to 3"
_FADING = "downlink.channel.fading"


def why_no_effect(scenario: Scenario, key: str) -> str | None:
    """Sweeping such a key would draw a flat line that looks like a finding."""
    is_controlled = any(each.controller is not None for each in scenario.policies)
    downlink = first_reason(_downlink(scenario.downlink, is_controlled), key) if scenario.downlink else None
    return downlink or (first_reason(_uplink(scenario.uplink), key) if scenario.uplink else None)


def first_reason(reasons: Reasons, key: str) -> str | None:
    for patterns, reason in reasons:
        if _keys_within(patterns).match(f"{key}."):
            return reason
    return None


@functools.lru_cache(maxsize=1024)
def _keys_within(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(fnmatch.translate(f"{pattern}.*") for pattern in patterns.split()) or "(?!)")


def _downlink(downlink: Downlink, is_controlled: bool) -> Reasons:
    cells, channel, users = downlink.cells, downlink.channel, downlink.users
    moving = "downlink.users.roads_m downlink.users.speed_mps"
    if users.rates:
        radio = (f"downlink.cells.{key}" for key in Cells.model_fields if key not in ("energy", "power_w"))
        yield (
            f"{' '.join(radio)} downlink.channel downlink.handover {moving}",
            "measured rates take the place of geometry and channel",
        )
    if users.trajectories or users.mobility:
        yield moving, f"downlink.users.{'trajectories' if users.trajectories else 'mobility'} moves the users"
    if users.drop == "static":
        if not isinstance(channel.fading, Doppler):
            yield "downlink.users.speed_mps", "in a static drop it sets only the Doppler fading, and there is none"
        if not is_controlled and (not downlink.handover or downlink.handover.offset_db >= 0):
            yield "downlink.handover", "in a static drop every user stays in its best cell"
        yield "downlink.channel.shadowing.decorrelation_m", "in a static drop nobody moves"
    for table in ("downlink.cells.positions", "downlink.channel.map"):
        yield f"{table}.time_format {table}.max_gap_s", "this table has no times"
    yield "downlink.users.rates.coordinates", "measured rates have no positions"
    yield "downlink.users*.trace.coordinates downlink.users*.trace.max_gap_s", "a trace of packets has no drives"
    if channel.map and not users.rates:
        sites = (f"downlink.cells.{key}" for key in ("layout", "count", "positions", "radius_m", "antenna"))
        yield f"{' '.join(sites)} downlink.channel.path_loss downlink.users.roads_m", "the map takes their place"
    else:
        yield "downlink.channel.map_reach_m", "there is no map"
    if downlink.forecast.by == "oracle":
        yield "downlink.forecast.history_s", "the oracle needs no history"
    else:
        if downlink.forecast.by == "persistence":
            yield "downlink.forecast.history_s", "persistence looks only at the present frame"
        errors = (f"downlink.forecast.{key}" for key in ("gain_error_db", "bandwidth_error", "correlation_s"))
        yield " ".join(errors), "only the oracle is given errors. A forecaster makes its own"
    if cells.layout != "line":
        yield "downlink.users.roads_m", "there are roads only beside a line of cells"
    if channel.edge_snr_db is not None:
        has_one_loss = not (cells.small and cells.small.path_loss)
        keys = "downlink.channel.path_loss.intercept_db " * has_one_loss
        keys += "downlink.cells.power_w" * (not (cells.energy or cells.small or cells.positions))
        yield keys, FIXED_SNR
    if cells.sectors == 1 and not cells.positions:
        yield "downlink.cells.antenna", NO_SECTORS
    if cells.small and cells.small.per_cell == 0 and not cells.positions:
        yield " ".join(f"downlink.cells.small.{key}" for key in list(Small.model_fields)[1:]), "per_cell is 0"
    if not cells.energy:
        yield "downlink.cells.small.energy", "energy is scored only with downlink.cells.energy"
    if cells.count == cells.sectors == 1 and not (channel.map or cells.small):
        yield f"downlink.channel.interference downlink.handover {_FADING}.interferers", "there is only one cell"
    if not channel.interference:
        yield f"{_FADING}.interferers", "no cell interferes. Set downlink.channel.interference"
    if channel.indoor == 1:
        yield f"downlink.channel.in_car {_FADING}.k_factor_db", "all users are indoors"
    loss = getattr(channel.path_loss, "model", "")
    if loss.endswith("-nlos") and not (cells.small and cells.small.path_loss):
        yield f"{_FADING}.k_factor_db", "no link has a line of sight"
    if (loss.endswith("-los") and not channel.indoor) or (
        channel.k_factor and not isinstance(channel.path_loss, Standard)
    ):
        yield "downlink.cells.antenna.spread_deg", "every link has a line of sight"
    if cells.positions and channel.noise_dbm is not None and (users.trajectories or users.mobility) and not cells.small:
        yield "downlink.cells.radius_m", "the sites are listed, and noise_dbm sets the SNR"
    yield from _link(downlink.link, channel.fading, channel.by_load)
    yield from _idle_traffic(users)
    yield from _classes(users)
    if not downlink.forecast.has_errors:
        yield "downlink.forecast.correlation_s", "the forecast has no errors"


def _link(link: Link, fading: Fading, by_load: bool) -> Reasons:
    if link.model != "nr":
        keys = (f"downlink.link.{key}" for key in list(Link.model_fields)[2:])
        yield " ".join(keys), "it belongs to the NR link. Set downlink.link.model to nr"
    if not by_load:
        yield "downlink.link.interference_average_ms", "interference varies only with `interference: load`"
    if link.subbands == 1 and isinstance(fading, Doppler):
        yield "downlink.channel.fading.delay_spread_ns", "one band fades as a whole. Set downlink.link.subbands"


def _idle_traffic(users: Users) -> Reasons:
    kinds = users.kinds
    if all(each.kind == FILE for each in kinds):
        yield "downlink.users.stay_s", "a file stays until it is in"
    if all(each.kind != FILE for each in kinds):
        yield "downlink.users.file_mbyte downlink.users.deadline_s", "no user asks for a file"
        if all(not each.packets or each.packets.budget_ms for each in kinds):
            yield "downlink.users.grace_s", "nothing is left to wait for after a stay"
    for key in KEYS:
        if getattr(users, key) and all(getattr(each, key) is not getattr(users, key) for each in kinds):
            yield f"downlink.users.{key}", "every class has its own traffic"
    if all(len(each.video.bitrate_mbps) == 1 for each in kinds if each.video):
        yield "downlink.users*.video.choose", "there is only one bitrate to choose"


def _classes(users: Users) -> Reasons:
    classes = list(zip((users.classes or {}).items(), users.kinds, strict=False))
    for key in ("file_mbyte", "deadline_s", "stay_s"):
        needing = [given for (_, given), whole in classes if (whole.kind == FILE) != (key == "stay_s")]
        if needing and all(getattr(each, key) for each in needing):
            yield f"downlink.users.{key}", "every class that needs it has its own"
    for (name, _), whole in classes:
        at = f"downlink.users.classes.{_pattern(name)}"
        if whole.kind == FILE:
            yield f"{at}.stay_s", "a file stays until it is in"


def _uplink(uplink: UplinkSettings) -> Reasons:
    if uplink.channels or uplink.gains:
        yield "uplink.fading", f"the channels are replayed from uplink.{'gains' if uplink.gains else 'channels'}"
    if uplink.pairs or uplink.gains:
        yield "uplink.antennas", "each device has a receiver of its own, with one antenna"
    if uplink.pairs and not uplink.pairs.are_placed:
        yield "uplink.path_loss", "the pairs have no area_m or cells"
    if uplink.pairs and not uplink.pairs.area_m:
        yield "uplink.pairs.distance_m", "the pairs have no area_m"
    if uplink.pairs and not uplink.pairs.cells:
        yield "uplink.pairs.radius_m uplink.pairs.min_distance_m", "the pairs have no cells"
    if not uplink.doppler:
        yield "uplink.pairs.speed_mps uplink.devices.*.speed_mps", "it sets only the Doppler fading, and there is none"
    elif not uplink.csi_delay_s and (uplink.draw_s or 0) >= uplink.duration_s:
        yield "uplink.pairs.speed_mps uplink.devices.*.speed_mps uplink.fading.carrier_ghz", "there is only one draw"
    elif all(each.speed_mps == 0 for each in uplink.senders):
        yield "uplink.fading.carrier_ghz" + " uplink.csi_delay_s" * (not uplink.csi_error), "nobody moves"
    if not uplink.draw_s:
        yield "uplink.csi_delay_s", "the channels never change. Set coherence_s"
    in_one_block = not (uplink.draw_s or uplink.allocate_s)
    if uplink.pairs and in_one_block and not uplink.pairs.energy_mj and uplink.cell is None:
        yield "uplink.duration_s", "pairs are scored by their rates, on one draw of the channels. Set coherence_s"
    if not uplink.pairs and all(device.distance_m is None for device in uplink.devices):
        yield "uplink.path_loss", "no device has a distance_m"
    for name, task in uplink.tasks.items():
        by_label = name in uplink.by_label
        if not by_label:
            yield f"uplink.tasks.{_pattern(name)}.labels", "none of the task's devices has labels"
        if not uplink.needs_data(name) and (task.labels or not by_label):
            yield f"uplink.tasks.{_pattern(name)}.classifier", "it is trained only with uplink.measure: true"
    cnns = {name: task for name, task in uplink.tasks.items() if task.classifier == "cnn-mnist"}
    untrained = "no task trains cnn-mnist (see uplink.measure)"
    if not any(uplink.needs_data(name) for name in cnns):
        yield "uplink.mnist", untrained
    if not any(uplink.measure or task.extrapolated for task in cnns.values()):
        yield "uplink.schedule", untrained


def _pattern(name: str) -> str:
    return glob.escape(name).replace(" ", "?")
