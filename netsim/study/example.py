"""What a report needs to draw one trial: some users' paths, and the slots that they were granted."""

import numpy as np

from netsim.arrays import Rows, ragged, rows
from netsim.world.downlink import DownlinkWorld
from netsim.world.uplink import UplinkWorld

_USERS, _TASKS = 40, 6
_MOST_ROWS = 50_000


def example_users(world: DownlinkWorld) -> range:
    return world.requests.scored[:_USERS]


def example_tasks(world: UplinkWorld) -> range:
    """None in a single block, where nothing changes over time."""
    model = world.model
    return range(min(len(model.tasks), _TASKS) * (model.block_slots < model.slots))


def example_tables(world: DownlinkWorld, grants: Rows) -> dict[str, Rows]:
    shown, clock, requests = example_users(world), world.clock, world.requests
    user = np.array(shown)
    tracks = world.track(user)
    first = requests.arrival[user] // clock.slots_per_frame
    row, step = ragged(
        np.minimum((requests.deadline[user] - 1) // clock.slots_per_frame + 1 - first, _MOST_ROWS // _USERS)
    )
    frame = first[row] + step
    at = tracks.start[row] + frame
    x_m, y_m = tracks.x_m[at], tracks.y_m[at]
    if world.model.coverage:
        x_m, y_m = world.model.coverage.radio.fold(x_m, y_m)
    paths = rows(
        user=user[row],
        start_s=np.maximum(frame * clock.slots_per_frame, requests.arrival[user][row]) * clock.slot_s,
        stop_s=np.minimum((frame + 1) * clock.slots_per_frame, requests.deadline[user][row]) * clock.slot_s,
        x_m=x_m,
        y_m=y_m,
        cell=tracks.cell[at],
        mean_rate_bps=tracks.mean_bps[at],
    )
    sites_m = world.model.sites_m.repeat(world.model.cells // max(len(world.model.sites_m), 1), axis=0)
    return {
        "example_grants": grants[(grants["user"] >= shown.start) & (grants["user"] < shown.stop)][:_MOST_ROWS],
        "example_paths": paths,
        "example_sites": rows(cell=np.arange(len(sites_m)), x_m=sites_m[:, 0], y_m=sites_m[:, 1]),
    }
