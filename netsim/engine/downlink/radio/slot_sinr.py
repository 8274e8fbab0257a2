"""The one function that gives a slot's SINR: for the reports, for what is sent, and for the bounds."""

import numpy as np

from netsim.arrays import FloatArray, IntArray, element, packed
from netsim.engine.downlink.radio.activity import Activity
from netsim.engine.downlink.radio.tracks import Tracks
from netsim.link.shannon import to_rates
from netsim.runtime.jit import direct, inlined, kernel
from netsim.world.channel.air import GIVEN_RATE, Air, Wanted, write_fading, write_free
from netsim.world.downlink import DownlinkWorld


@inlined
def write_sinrs(
    air: Air, wanted: Wanted, mean_sinr: FloatArray | float, activity: Activity | None, snapshot: int, sinr: FloatArray
) -> None:
    """Fading times the mean SINR, to `sinr[i × wanted.width + b]`.

    The mean is that at full load. With an `activity`, only the cells that send in that snapshot interfere.
    """
    if activity is not None and activity.is_uneven:
        write_fading(air, wanted, 1.0, sinr)
        for i in range(wanted.users):
            own = sinr[i * wanted.width : (i + 1) * wanted.width]
            is_live = element(mean_sinr, i) > 0
            _apply_uneven(activity, snapshot, element(wanted.at, i), is_live, element(wanted.subband, i), own)
    elif activity is not None and activity.network_load[snapshot] < 1:
        write_fading(air, wanted, 1.0, sinr)
        width = wanted.width
        measured_at = -1
        for i in range(wanted.users):
            at = element(wanted.at, i)
            if at != measured_at:
                activity.measure_noise(snapshot, at)
                measured_at = at
            signal = activity.signal[at] if element(mean_sinr, i) > 0 else 0.0  # a handover may interrupt it
            first = element(wanted.subband, i)
            for b in range(width):
                sinr[i * width + b] *= signal / activity.noise[first + b]
    else:
        write_fading(air, wanted, mean_sinr, sinr)


@kernel
def _apply_uneven(activity: Activity, snapshot: int, at: int, is_live: bool, first: int, sinr: FloatArray) -> None:
    """Multiply one user's fading, from the subband `first` on, by the mean SINR that each subband has."""
    if activity.follows_load:
        activity.measure_noise(snapshot, at)
    for b in range(first, first + len(sinr)):
        mean = activity.subband_sinr[at, b]
        if activity.follows_load:
            mean = activity.signal[at] * activity.shape[activity.cell[at], b] / activity.noise[b]
        sinr[b - first] *= mean if is_live else 0.0


def rates_alone(world: DownlinkWorld, tracks: Tracks, row: int, stop: int = 0) -> tuple[FloatArray, FloatArray]:
    """[slot, subband] from a user's arrival to `stop`, or its deadline: Shannon's rate, and its bandwidth.

    Where interference follows the load, there is none here, so these are rates that no policy can better.
    """
    carrier = world.model.carrier
    user = tracks.user[row]
    air = world.shared("air", lambda: tracks.set_fading(carrier.air(world.streams)), of=tracks)
    first = world.requests.arrival[user]
    slot = np.arange(first, stop or world.requests.deadline[user])
    rate_bps, band_hz = np.empty((2, len(slot), carrier.subbands))
    links = tracks.links.cell, tracks.links.signal if carrier.by_load else tracks.links.sinr
    own = tracks.slot_key[row], tracks.start[row], world.clock.slots_per_frame, slot
    arguments = air, *links, *own, rate_bps.ravel(), band_hz.ravel()
    direct(_write_rates, *arguments)(*arguments)
    if lost := world.model.interruption_slots:
        for begins in tracks.handover_slots(row) - first:
            rate_bps[begins : begins + lost] = 0.0
    return rate_bps, band_hz


@kernel
def _write_rates(
    air: Air,
    cell: IntArray,
    mean_sinr: FloatArray,
    key: int,
    start: int,
    per_frame: int,
    slot: IntArray,
    rate_bps: FloatArray,
    band_hz: FloatArray,
) -> None:
    width = air.subbands
    first = 0
    while first < len(slot):
        at = start + slot[first] // per_frame
        count = min(per_frame - slot[first] % per_frame, len(slot) - first)
        sinr = rate_bps[first * width :]
        if width == 1:  # spelt out, so that the draws of many slots are made at once
            write_sinrs(air, Wanted(count, key, at, slot[first:], 0, 1), mean_sinr[at], None, 0, sinr)
        else:
            write_sinrs(air, Wanted(count, key, at, slot[first:], 0, width), mean_sinr[at], None, 0, sinr)
        for k in range(first, first + count):
            own_hz = packed(band_hz, len(slot), width)[k]
            write_free(air, cell[at], slot[k], own_hz)
            for b in range(width):
                own_hz[b] *= air.share[b] * air.full_hz
        first += count
    if air.source != GIVEN_RATE:
        to_rates(rate_bps, band_hz)
