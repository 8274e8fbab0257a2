"""The first stage: what each cell believes that its subbands would carry."""

from typing import TYPE_CHECKING

import numpy as np

from netsim.engine.downlink.state import State, Users, waiting
from netsim.engine.downlink.subbands import harq, interference
from netsim.link import nr
from netsim.link.shannon import to_rates
from netsim.runtime.jit import jit
from netsim.world.spectrum import write_free, write_gains

if TYPE_CHECKING:
    from netsim.engine.downlink.subbands.link import Subbands


@jit(_nrt=False)
def report(link: Subbands, state: State) -> None:
    for g in range(state.cells.groups):
        write_free(link.spectrum, state.cells.cell[g], state.slot, link.free[g])
    _measure(link, state)
    if link.coded:
        _coded_rates(link, state)
    else:
        _shannon_rates(link, waiting(state))


@jit(_nrt=False)
def _measure(link: Subbands, state: State) -> None:
    """Bring the reports of those who wait up to date."""
    users, whom, activity, reported, seat_of = waiting(state), link.whom, link.activity, link.reported, link.seat_of
    measurement, frame, stale = (state.slot - link.delay) // link.period, state.slot // state.frames.slots, 0
    stamp, stamps, scale, measured_snr = measurement * 2**30 + frame, link.stamp, link.scale, link.measured_snr
    key, at, when, place, snr, seats, user = whom.key, whom.at, whom.slot, whom.place, users.snr, link.seat, users.user
    slot, slot_key, track, earliest = measurement * link.period, users.slot_key, users.track, link.earliest
    for i in range(users.count):
        seat_of[i] = seats[np.uint64(user[i])]
        seat, n = np.uint64(seat_of[i]), np.uint64(stale)
        key[n], at[n], when[n], place[n] = slot_key[i], track[i] + frame, max(slot, earliest[seat]), seat
        stale += (stamps[seat] != stamp) | (measured_snr[seat] != snr[i])
        stamps[seat], measured_snr[seat] = stamp, snr[i]
    write_gains(link.spectrum, whom, stale, users.subband_rate_bps, reported)  # which is then in the cache
    sheet, subbands, noise = 0, reported.shape[1], link.scratch_row
    if link.by_load:
        interference.catch_up(activity, state.slot)
        sheet = interference.sheet_of(activity, measurement)
    for j in range(stale):
        scale[np.uint64(place[j])] = measured_snr[np.uint64(place[j])]
    for j in range(stale if link.by_load and activity.overall[sheet] < 1 else 0):  # the tracks are at full load
        if scale[place[j]] > 0:
            scale[place[j]], own = activity.alone[at[j]], reported[place[j]]
            interference.write_noise(activity, sheet, at[j], noise)
            for b in range(subbands):
                own[b] /= noise[b]


@jit(_nrt=False)
def _coded_rates(link: Subbands, state: State) -> None:
    users, own, free, full, most = waiting(state), link.harq, link.free, link.full, link.scratch_row
    count, subbands, rate, group = users.count, users.subbands, users.subband_rate_bps, users.group
    seat_of, reported, scale, prb_bits = link.seat_of, link.reported, link.scale, own.codes.prb_bits
    least, trust, rate_bps = own.codes.reach * subbands, own.trust, users.rate_bps
    harq.hear(own, seat_of[:count], state.slot)
    for b in range(subbands):
        most[b] = link.prbs[b] * own.codes.success / state.slot_s
    for g in range(state.cells.groups):
        for b in range(subbands):
            full[g, b] = free[g, b] * most[b]
    for i in range(count):
        seat, at, to, heard, total = np.uint64(seat_of[i]), np.uint64(group[i]), np.uint64(i), 0.0, 0.0
        factor = trust[seat] * scale[seat]
        for b in range(subbands):
            sinr = reported[seat, b]
            rate[to] = each = prb_bits[nr.step_of(sinr * factor)] * full[at, b]
            to, heard, total = to + np.uint64(count), heard + sinr, total + each
        for b in range(subbands if heard * scale[seat] < least else 0):
            rate[b * count + i] = total = 0.0
        rate_bps[i] = total


@jit(_nrt=False)
def _shannon_rates(link: Subbands, users: Users) -> None:
    count, subbands, rate, total = users.count, users.subbands, users.subband_rate_bps, users.rate_bps
    band_hz, subband_hz = users.priority, link.spectrum.air.full_hz / subbands
    reported, free = link.reported, link.free
    for i in range(count):
        seat, at, snr = np.uint64(link.seat_of[i]), np.uint64(users.group[i]), link.scale[link.seat_of[i]]
        for b in range(subbands):
            rate[np.uint64(b * count + i)] = reported[seat, b] * snr
            band_hz[np.uint64(b * count + i)] = free[at, b] * subband_hz
    to_rates(rate[: subbands * count], band_hz)
    for b in range(subbands if subbands > 1 else 0):
        row = rate[b * count : (b + 1) * count]
        for i in range(count):
            total[i] = row[i] + (total[i] if b else 0.0)
