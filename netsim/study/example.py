"""What a report keeps of the logs: some users' paths, slots and segments in one trial, and all packets' delays."""

from functools import singledispatch
from typing import Any

import numpy as np

from netsim.arrays import IntArray, Rows, ragged, rows
from netsim.engine.downlink.radio.tracks import track
from netsim.results.tables import TIMELINE_USERS
from netsim.scenario.schema import MAX_SLOTS
from netsim.scenario.traffic import PACKETS
from netsim.world.base import World
from netsim.world.channel.gains import Radio
from netsim.world.downlink import DownlinkWorld
from netsim.world.network.cells import CellTable
from netsim.world.uplink import UplinkWorld

_USERS, _TASKS = 40, 6
_MOST_FRAMES = 1250  # of a path. Of a longer one, every second or third is kept, and so on
_MOST_SLOTS = 100_000  # so that a long trial's memory doesn't grow with its grants
_LEAST_BINS = 256


@singledispatch
def what_to_log(world: World, is_example: bool, for_metrics: bool) -> dict[str, Any]:
    """The engine's `Options`, for the report if this trial is its example, and for users' own metrics."""
    raise NotImplementedError


@what_to_log.register
def _(world: DownlinkWorld, is_example: bool, for_metrics: bool) -> dict[str, Any]:
    if for_metrics and world.loggable:
        return {"logged": world.loggable, "watched": is_example}
    if is_example and world.requests.scored:
        return {"logged": _example_users(world), "log_stop": _example_stop(world), "watched": True}
    return {"logged": range(0)} if for_metrics or is_example or PACKETS in world.model.demand.kinds else {}


@what_to_log.register
def _(world: UplinkWorld, is_example: bool, for_metrics: bool) -> dict[str, Any]:
    """Nothing changes over time in a single block."""
    return {"logged": world.loggable[:_TASKS]} if is_example and world.model.block_slots < world.model.slots else {}


def _example_users(world: DownlinkWorld) -> range:
    return world.requests.scored[:_USERS]


def _example_stop(world: DownlinkWorld) -> int:
    """The slot at which the example ends, at the latest."""
    return int(world.requests.arrival[_example_users(world)[-1]]) + _MOST_SLOTS


def example_tables(world: World, logs: dict[str, Rows]) -> dict[str, Rows]:
    """The uplink's run has made its own."""
    if not (isinstance(world, DownlinkWorld) and world.requests.scored):
        return {}
    user = np.array(_example_users(world))
    stop = np.minimum(world.requests.deadline[user], _example_stop(world))
    tables = {
        "example_grants": _binned_grants(world, logs["grants"], user[:TIMELINE_USERS]),
        "example_paths": paths(world, user, stop, logs.get("links")),
        "example_sites": _sites(world),
    }
    if (segments := logs.get("segments")) is not None:
        tables["example_segments"] = segments[np.isin(segments["user"], user)]
    return tables


def _sites(world: DownlinkWorld) -> Rows:
    """A row for each cell. Measured rates have none."""
    cells = world.radio.cells if world.model.has_gains else CellTable.alike(np.zeros((0, 2)), 0.0, 0)
    x_m, y_m = cells.sites_m[cells.site].T
    return rows(cell=np.arange(len(cells)), x_m=x_m, y_m=y_m, tier=cells.tier, bearing_deg=cells.bearing_deg)


def _binned_grants(world: DownlinkWorld, grants: Rows, user: IntArray) -> Rows:
    """`share` is the slots granted in a bin. Its length is a power of two, so a figure's bins hold whole ones."""
    grants, requests = grants[np.isin(grants["user"], user) & (grants["slot"] < _example_stop(world))], world.requests
    grants = grants[grants["share"] > 0]
    span = min(int(requests.deadline[user].max()), _example_stop(world)) - int(requests.arrival[user].min())
    step, count = 2 ** max((span // _LEAST_BINS).bit_length() - 1, 0), user[-1] + 1
    bins, index = np.unique(grants["slot"] // step * count + grants["user"], return_inverse=True)
    share, slot = np.bincount(index, grants["share"]), bins // count * step
    rate_bps = np.bincount(index, grants["rate_bps"]) / share  # as if it had whole slots
    return rows(slot=slot, time_s=slot * world.clock.slot_s, user=bins % count, share=share, rate_bps=rate_bps)


def paths(world: DownlinkWorld, user: IntArray, stop: IntArray, links: Rows | None = None) -> Rows:
    """A row for each frame of these users, who ascend, from their arrival up to the slots in `stop`.

    Under a controller, the run's `links` have their cells and rates, and end soon after they have left.
    """
    clock, arrival, tracks = world.clock, world.requests.arrival[user], track(world, user)
    first = arrival // clock.slots_per_frame
    frames = (stop - 1) // clock.slots_per_frame + 1 - first
    stride = np.maximum(-(-frames // _MOST_FRAMES), 1)
    row, step = ragged(-(-frames // stride))
    frame = first[row] + step * stride[row]
    at = tracks.start[row] + frame
    x_m, y_m = tracks.x_m[at], tracks.y_m[at]
    if isinstance(world.model.channel, Radio):
        x_m, y_m = world.model.channel.fold(x_m, y_m)
    found = rows(
        user=user[row],
        start_s=np.maximum(frame * clock.slots_per_frame, arrival[row]) * clock.slot_s,
        stop_s=np.minimum((frame + stride[row]) * clock.slots_per_frame, stop[row]) * clock.slot_s,
        x_m=x_m,
        y_m=y_m,
        cell=tracks.links.cell[at],
        mean_rate_bps=tracks.mean_bps[at],
    )
    if links is None:
        return found
    keys = user[row] * MAX_SLOTS * 2 + frame, links["user"] * MAX_SLOTS * 2 + links["frame"]
    _, own, logged = np.intersect1d(*keys, return_indices=True)
    found = found[own]
    found["cell"], found["mean_rate_bps"] = links["cell"][logged], links["mean_rate_bps"][logged]
    return found


def binned_delays(delays: Rows, users: Rows, slot_s: float) -> Rows:
    """Each delay's slots rounded up to three digits, which bounds the table's size. Dropped packets' are infinite."""
    slots = np.round(delays["delay_s"] / slot_s)
    step = 10 ** np.floor(np.log10(np.maximum(slots, 100)) - 2)
    rounded_s = np.round(np.ceil(slots / step) * step * slot_s, 12)
    users = users[users["packets"] > 0]
    classes = users["class"] if "class" in (users.dtype.names or ()) else np.full(len(users), "")
    names, index = np.unique(np.concatenate([delays["class"], classes]), return_inverse=True)
    values_s, value = np.unique(np.concatenate([rounded_s, np.full(len(users), np.inf)]), return_inverse=True)
    counts = np.zeros((len(names), len(values_s)), np.int64)
    dropped = np.round(users["packets"] * users["missed_share"]).astype(np.int64)
    np.add.at(counts, (index, value), np.concatenate([delays["packets"], dropped]))
    index, value = np.nonzero(counts)
    return rows(**{"class": names[index]}, delay_s=values_s[value], packets=counts[index, value])
