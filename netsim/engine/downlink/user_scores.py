"""Each scored user's row, by its kind of traffic. A number that its kind doesn't have is NaN."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink import bounds
from netsim.engine.downlink.network import Network
from netsim.engine.downlink.video import Viewer
from netsim.scenario.traffic import FILE, FULL_BUFFER, NAMES, PACKETS, VIDEO

Columns = dict[str, NDArray[Any]]
STALL_COST = 4.3
"""In QoE, what a second's stall takes from a segment's Mbit/s, as in Pensieve (Mao, Netravali and Alizadeh, 2017)."""
_SATISFIED = 0.99  # 3GPP TR 38.838


def user_scores(network: Network, user: IntArray) -> Columns:
    """Among them the users table's columns, and whatever the trial's metrics are means of."""
    world, accounts, slot_s = network.world, network.state.accounts, network.state.slot_s
    requests, demand = world.requests, world.model.demand
    columns: Columns = {
        "user": user,
        "arrival_s": requests.arrival[user] * slot_s,
        "deadline_s": requests.deadline[user] * slot_s,
    }
    if world.model.cells > 1:
        columns["handovers"] = network.census.handovers(accounts.left_at)[user]
    with np.errstate(divide="ignore"):  # in an outage
        columns |= {"gain_db": network.census.gain_db[user], "sinr_db": 10 * np.log10(network.census.snr[user])}
    if demand.only_files:
        return columns | _files(network, user)
    kind, delivered = demand.kind[requests.request_class[user]], accounts.delivered_bits[user]
    columns |= {"file_bits": delivered.copy(), "delivered_bits": delivered, "traffic": np.array(NAMES)[kind]}
    columns |= {"transmission_time_s": accounts.slots[user] * slot_s, "missed": np.zeros(len(user), bool)}
    columns["completion_time_s"] = np.full(len(user), np.nan)
    for each in sorted(demand.kinds):
        for name, values in _BY_KIND[each](network, user[kind == each]).items():
            columns.setdefault(name, np.full(len(user), np.nan))[kind == each] = values
    return columns


def _files(network: Network, user: IntArray) -> Columns:
    world, accounts, slot_s = network.world, network.state.accounts, network.state.slot_s
    granted, left_at, bits_left = accounts.slots[user], accounts.left_at[user], accounts.undelivered_bits[user]
    file_bits, stay = world.requests.file_bits[user], left_at - world.requests.arrival[user]
    charge = np.minimum(bounds.charged_slots(bits_left, network.census.window_bps[user], world), stay - granted)
    missed = (left_at > world.requests.deadline[user]) | (bits_left > 0)
    delivered, completion_s = file_bits - bits_left, stay * slot_s
    return {
        "file_bits": file_bits,
        "delivered_bits": delivered,
        "transmission_time_s": (granted + charge) * slot_s,
        "completion_time_s": completion_s,
        "missed": missed,
        "missed_share": missed,
        "undelivered": bits_left / file_bits,
        "charged_time_s": charge * slot_s,
        "throughput_bps": delivered / completion_s,
        **({"slot_bound_s": bounds.least_slots(world, user, missed) * slot_s} if world.model.slot_bounds else {}),
    }


def _videos(network: Network, user: IntArray) -> Columns:
    world, accounts = network.world, network.state.accounts
    viewers, delivered = [network.viewers[each] for each in user.tolist()], accounts.delivered_bits[user]
    stall_s, startup_s, bitrate_bps, qoe, watched_s = np.array([_watched(each) for each in viewers]).reshape(-1, 5).T
    columns = {"file_bits": delivered + accounts.undelivered_bits[user], "throughput_bps": delivered / watched_s}
    if world.model.slot_bounds:
        columns["slot_bound_s"] = bounds.least_video_slots(world, viewers, delivered) * world.clock.slot_s
    return columns | {"stall_s": stall_s, "startup_s": startup_s, "bitrate_bps": bitrate_bps, "qoe": qoe}


def _watched(viewer: Viewer) -> tuple[float, float, float, float, float]:
    """A video that never starts has stalled for its whole stay."""
    segments, stay_s = viewer.segments, viewer.end_s - viewer.arrival_s
    stall_s = sum(_late_s(each.arrived_s, each.due_s) for each in segments[1:])
    stall_s += _late_s(viewer.end_s, viewer.due_s) * viewer.wants_more
    if not segments:
        return stay_s, stay_s, 0.0, -STALL_COST * stay_s, stay_s
    mbps: FloatArray = viewer.film.bitrate_bps[[each.level for each in segments]] / 1e6
    later = mbps[1:] if len(mbps) > 1 else mbps
    qoe = (later.sum() - np.abs(np.diff(mbps)).sum() - STALL_COST * stall_s) / len(later)
    watched_s = stay_s if viewer.wants_more else min(viewer.due_s - viewer.arrival_s, stay_s)
    return stall_s, segments[0].arrived_s - viewer.arrival_s, 1e6 * mbps.mean(), qoe, watched_s


def _late_s(time_s: float, due_s: float) -> float:
    return max(round(time_s - due_s, 9), 0.0)


def _packets(network: Network, user: IntArray) -> Columns:
    flows, accounts, requests = network.state.flows, network.state.accounts, network.world.requests
    packets, delivered, slot_s = flows.tail[user], flows.delivered[user], network.state.slot_s
    stay = np.maximum(requests.deadline[user], accounts.left_at[user]) - requests.arrival[user]
    with np.errstate(invalid="ignore"):  # a user may have had no packet
        return {
            "file_bits": flows.offered_bits[user],
            "missed": delivered < packets,
            "packets": packets,
            "missed_share": (packets - delivered) / packets,
            "undelivered": 1 - flows.whole_bits[user] / flows.offered_bits[user],
            "delay_s": flows.delay_slots[user] / delivered * slot_s,
            "satisfied": np.where(packets > 0, delivered / packets > _SATISFIED, np.nan),
            "throughput_bps": flows.whole_bits[user] / (stay * slot_s),
        }


def _full_buffers(network: Network, user: IntArray) -> Columns:
    requests, state = network.world.requests, network.state
    stay_s = (requests.end[user] - requests.arrival[user]) * state.slot_s
    return {"throughput_bps": state.accounts.delivered_bits[user] / stay_s}


_BY_KIND = {FILE: _files, VIDEO: _videos, PACKETS: _packets, FULL_BUFFER: _full_buffers}
