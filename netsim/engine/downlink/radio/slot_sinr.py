"""The one function that gives a slot's SINR: for the reports, for what is sent, and for the bounds."""

import numpy as np

from netsim.arrays import FloatArray, IntArray, element, packed
from netsim.engine.downlink.radio.activity import NOW, Activity
from netsim.engine.downlink.radio.serve import Sending
from netsim.engine.downlink.radio.tracks import Tracks
from netsim.link.shannon import to_rates
from netsim.runtime.jit import direct, inlined, kernel
from netsim.world.channel.air import GIVEN_RATE, Air, Wanted, interferer_row, write_fading, write_free
from netsim.world.downlink import DownlinkWorld


@inlined
def write_sinrs(
    air: Air, wanted: Wanted, mean_sinr: FloatArray | float, activity: Activity | None, snapshot: int, sinr: FloatArray
) -> None:
    """Fading times the mean SINR, to `sinr[i × wanted.width + b]`.

    The mean is that at full load. With an `activity`, only the cells that send in that snapshot interfere, and they
    may fade.
    """
    if activity is not None and (
        activity.is_uneven or activity.interferers_fade or activity.network_load[snapshot] < 1
    ):
        write_fading(air, wanted, 1.0, sinr)
        _apply_activity(air, wanted, mean_sinr, activity, snapshot, sinr)
    else:
        write_fading(air, wanted, mean_sinr, sinr)


@inlined
def _apply_activity(
    air: Air, wanted: Wanted, mean_sinr: FloatArray | float, activity: Activity, snapshot: int, sinr: FloatArray
) -> None:
    """Multiply users' fading by the signal over the noise that each subband has."""
    width = wanted.width
    is_full = activity.network_load[snapshot] == 1 and not activity.is_uneven
    measured = -1, 0
    for i in range(wanted.users):
        at = element(wanted.at, i)
        first = element(wanted.subband, i)
        own = sinr[i * width :]
        is_live = element(mean_sinr, i) > 0  # a handover may interrupt it
        if not (activity.follows_load or activity.interferers_fade):
            for b in range(width):
                own[b] *= activity.subband_sinr[at, first + b] if is_live else 0.0
            continue
        slot = element(wanted.slot, i)
        signal = activity.signal[at] if is_live else 0.0
        if is_full:
            _apply_full_load(air, activity, at, slot, first, signal, own[:width])
            continue
        noise = activity.noise[first:]
        if (at, slot) != measured:
            measured = at, slot
            activity.measure_noise(snapshot, at)
        activity.fade_noise(air, snapshot, at, slot, first, width)
        if activity.is_uneven:
            for b in range(width):
                own[b] *= signal * activity.shape[activity.cell[at], first + b] / noise[b]
        else:
            for b in range(width):
                own[b] *= signal / noise[b]


@inlined(fastmath={"contract"})
def _apply_full_load(
    air: Air, activity: Activity, at: int, slot: int, first: int, signal: float, sinr: FloatArray
) -> None:
    """The same where all cells send evenly. One pass over the subbands, for six, saves a tenth of the slot loop.

    The `FADING_INTERFERERS` are spelt out, as only then do they stay in registers.
    """
    near = activity.near_power[at]
    power = near[0], near[1], near[2], near[3]
    row = (
        interferer_row(air, at, 0, slot),
        interferer_row(air, at, 1, slot),
        interferer_row(air, at, 2, slot),
        interferer_row(air, at, 3, slot),
    )
    mean_noise = activity.full_noise[at]
    for b in range(len(sinr)):
        noise = mean_noise
        for k in range(len(row)):
            noise += power[k] * (air.interferers[row[k], first + b] - 1)
        sinr[b] *= signal / noise


def known_activity(world: DownlinkWorld, tracks: Tracks) -> Activity | None:
    """Where interferers always send, their fading is a part of the world, which bounds and forecasts can read."""
    carrier = world.model.carrier
    if carrier.by_load or not carrier.interferers_fade:
        return None

    def at_full_load() -> Activity:
        activity = Activity(carrier)
        activity.track(tracks.links, Sending.of(tracks.controls, world.model.channel.cells.power_w))
        return activity

    return world.shared("activity", at_full_load, of=tracks)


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
    arguments = air, known_activity(world, tracks), *links, *own, rate_bps.ravel(), band_hz.ravel()
    direct(_write_rates, *arguments)(*arguments)
    if lost := world.model.interruption_slots:
        for begins in tracks.handover_slots(row) - first:
            rate_bps[begins : begins + lost] = 0.0
    return rate_bps, band_hz


@kernel
def _write_rates(
    air: Air,
    activity: Activity | None,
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
            write_sinrs(air, Wanted(count, key, at, slot[first:], 0, 1), mean_sinr[at], activity, NOW, sinr)
        else:
            write_sinrs(air, Wanted(count, key, at, slot[first:], 0, width), mean_sinr[at], activity, NOW, sinr)
        for k in range(first, first + count):
            own_hz = packed(band_hz, len(slot), width)[k]
            write_free(air, cell[at], slot[k], own_hz)
            for b in range(width):
                own_hz[b] *= air.share[b] * air.full_hz
        first += count
    if air.source != GIVEN_RATE:
        to_rates(rate_bps, band_hz)
