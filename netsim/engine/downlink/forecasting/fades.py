"""With Doppler fading, a forecast knows the fade that each user is in, and how long that lasts."""

from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink.radio.activity import NOW
from netsim.engine.downlink.radio.slot_sinr import known_activity, write_sinrs
from netsim.engine.downlink.radio.tracks import Tracks
from netsim.link.shannon import shannon_bps
from netsim.world.channel import doppler
from netsim.world.channel.air import Wanted
from netsim.world.downlink import DownlinkWorld


class Fades(NamedTuple):
    rate_ratio: FloatArray
    """[user]: the rate in its present fade, over its mean rate."""
    lasting: FloatArray
    """[user, frame]: the correlation of the power gain with the present one."""
    length_s: FloatArray
    """[user]"""


def present_fades(world: DownlinkWorld, tracks: Tracks, user: IntArray, now: int, cell: IntArray) -> Fades | None:
    """Those last reported in this slot, for a forecast in which the users are in `cell[user, frame]`."""
    carrier = world.model.carrier
    per_frame = world.clock.slots_per_frame
    if not carrier.doppler or not len(user):
        return None
    row = tracks.user.searchsorted(user)
    at = tracks.start[row] + now // per_frame
    reported = carrier.last_measured(now)
    sinr = tracks.links.sinr[at]
    activity = known_activity(world, tracks)
    faded = np.empty((len(at), carrier.subbands))
    wanted = Wanted(len(at), tracks.slot_key[row], at, reported, 0, carrier.subbands)
    write_sinrs(tracks.set_fading(carrier.air(world.streams)), wanted, sinr, activity, NOW, faded.ravel())
    fluctuation = tracks.fluctuation.take(at)
    efficiency = carrier.efficiency(sinr, fluctuation if activity else fluctuation.steady())
    rate_ratio = shannon_bps(1.0, faded).mean(axis=1) / np.maximum(efficiency, 1e-300)
    frame = now // per_frame + np.arange(cell.shape[1])
    ahead = (np.maximum(frame * per_frame, now) + (frame + 1) * per_frame) / 2 - reported
    lasting = doppler.power_correlation(tracks.fading_speed[at, None] * ahead)
    lasting *= (cell == tracks.links.cell[at, None]) & (sinr[:, None] > 0)
    slots = doppler.ROWS_PER_WAVELENGTH / 2 / np.maximum(tracks.fading_speed[at], 1e-12)
    return Fades(rate_ratio, lasting, slots * world.clock.slot_s)
