"""Each scored user's row, by its kind of traffic. A number that its kind doesn't have is NaN."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from netsim.arrays import IntArray
from netsim.engine.downlink.network import Network
from netsim.engine.downlink.scoring import bounds
from netsim.engine.downlink.scoring.running import SCORE_ROWS, SCORES, RunningScores
from netsim.runtime.jit import direct
from netsim.scenario.traffic import FILE, NAMES, PACKETS, VIDEO

UserColumns = dict[str, NDArray[Any]]
_SATISFIED = 0.99  # 3GPP TR 38.838


def user_scores(network: Network, user: IntArray) -> UserColumns:
    """Among them the users table's columns, and whatever the trial's metrics are means of."""
    world = network.world
    state = network.state
    census = network.census
    kinds = world.model.demand.kinds
    running = RunningScores(network)
    direct(RunningScores.update_all, running, state, user)(running, state, user)
    kind = running.kind[user]
    columns: UserColumns = {"user": user, "completion_time_s": np.full(len(user), np.nan)}
    for (name, having), values in zip(SCORES.items(), running.floats[SCORE_ROWS, user], strict=True):
        if kinds.intersection(having):
            columns[name] = values if kinds.issubset(having) else np.where(np.isin(kind, having), values, np.nan)
    missed = columns.get("missed", np.zeros(len(user))) > 0
    columns |= {"missed_share": columns["missed"]} if "missed" in columns else {}
    columns |= {"missed": missed, "file_bits": columns["delivered_bits"].copy(), "gain_db": census.gain_db[user]}
    columns["arrival_s"] = world.requests.arrival[user] * state.slot_s
    columns["deadline_s"] = world.requests.deadline[user] * state.slot_s
    with np.errstate(divide="ignore"):  # in an outage
        columns["sinr_db"] = 10 * np.log10(census.sinr[user])
    if world.model.cells > 1:
        columns["handovers"] = census.handovers(state.accounts.left_at)[user]
    if world.model.demand.only_files:
        return columns | _files(network, running, user)
    columns["traffic"] = np.array(NAMES)[kind]
    for each in sorted(kinds & _BY_KIND.keys()):
        for name, values in _BY_KIND[each](network, running, user[kind == each]).items():
            columns.setdefault(name, np.full(len(user), np.nan))[kind == each] = values
    return columns


def _files(network: Network, running: RunningScores, user: IntArray) -> UserColumns:
    world = network.world
    columns = {"file_bits": world.requests.file_bits[user], "charged_time_s": running.charged_time_s[user]}
    columns["undelivered"] = network.state.accounts.undelivered_bits[user] / columns["file_bits"]
    columns["file_throughput_bps"] = np.where(columns["undelivered"] > 0, 0.0, running.throughput_bps[user])
    if world.model.slot_bounds and network.is_usual:
        columns["slot_bound_s"] = bounds.least_slots(world, user, running.missed[user] > 0) * world.clock.slot_s
    return columns


def _videos(network: Network, running: RunningScores, user: IntArray) -> UserColumns:
    world = network.world
    playback = network.playback
    delivered_bits = running.delivered_bits[user]
    columns = {"file_bits": delivered_bits + network.state.accounts.undelivered_bits[user]}
    columns["bitrate_bps"] = 1e6 * (playback.total_mbps[user] / np.maximum(playback.segments[user], 1))
    if world.model.slot_bounds and network.is_usual:
        viewers = [network.viewers[each] for each in user.tolist()]
        columns["slot_bound_s"] = bounds.least_video_slots(world, viewers, delivered_bits) * world.clock.slot_s
    return columns


def _packets(network: Network, running: RunningScores, user: IntArray) -> UserColumns:
    flows = network.state.flows
    packets, delivered = (flows.tail - flows.early)[user], flows.delivered[user]
    offered_bits = (flows.offered_bits - flows.early_bits)[user]
    with np.errstate(invalid="ignore"):  # a user may have had no packet
        return {
            "file_bits": offered_bits,
            "packets": packets,
            "missed_share": np.where(packets > 0, running.missed[user], np.nan),
            "undelivered": 1 - flows.whole_bits[user] / offered_bits,
            "file_throughput_bps": flows.bits_a_slot[user] / packets / flows.slot_s,
            "delay_s": np.where(delivered > 0, running.delay_s[user], np.nan),
            "satisfied": np.where(packets > 0, delivered / packets > _SATISFIED, np.nan),
        }


_BY_KIND = {FILE: _files, VIDEO: _videos, PACKETS: _packets}
