"""All that the textbook simulator takes from netsim: the settings, the standard's tables, and the world's draws.

It comes out as plain numbers and lists, with times in slots.
"""

import math
from fractions import Fraction
from functools import cached_property
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

import numpy as np

from netsim.arrays import NEVER, element
from netsim.engine.downlink.radio.tracks import track
from netsim.link import cqi, nr
from netsim.scenario.traffic import NAMES
from netsim.world.channel.air import fading_gains, write_free
from netsim.world.channel.doppler import interferers_table, rows_read
from netsim.world.channel.nr_carrier import NrCarrier
from netsim.world.draws import draw
from netsim.world.traffic.packets import Cursor, advance, packet_bits

MCS_TABLES = {number: table.tolist() for number, table in nr.MCS.items()}
"""The bits a symbol, the code rate and β of each MCS."""
CQI_TABLES = {number: table.tolist() for number, table in cqi.CQI.items()}
"""The same for the CQIs from 1 to 15."""
SMALL_BLOCKS = nr._SMALL_BLOCKS.tolist()


def with_shannons_mean_rates():
    """A context. NR's mean rates take a simulation for each new link, which would be most of these tests' time."""
    return mock.patch.object(NrCarrier, "share_of_shannon", lambda self, snr, cell, pace: np.ones(np.shape(snr)))


class Path(NamedTuple):
    """A user's in one frame. Powers are means, over the noise, and are given only where interferers are told apart."""

    cell: int
    gain_db: float
    sinr: float
    """With the other cells at full load, if they interfere."""
    power: float = 0.0
    interferers: tuple = ()
    """The (cell, power) of the strongest."""
    far_power: float = 0.0
    subband_sinrs: tuple = ()
    """In place of `sinr`, under a controller."""


def packets_of(sources, cursor, user):
    """The slot and the bits of each, from a cursor that is at the first."""
    packets = []
    while cursor.slot[user] != NEVER:
        packets.append((cursor.slot.item(user), packet_bits(sources, user, len(packets))))
        advance(sources, cursor, user)
    return packets


class Draws:
    def __init__(self, world):
        model, config = world.model, world.model.config
        self.slot_s, self.slots_per_frame = world.clock.slot_s, world.clock.slots_per_frame
        self.cells, self.subbands, self.band_hz = model.cells, model.carrier.subbands, config.cells.bandwidth_mhz * 1e6
        self.link, self.interference = config.link, config.channel.interference
        self.interferers_fade = self.cells > 1 and getattr(config.channel.fading, "interferers", False)
        self.tier, self.power_w = world.radio.cells.tier.tolist(), world.radio.cells.power_w.tolist()
        self.noise_w, self.hands_over = world.radio.noise_w, bool(config.handover)
        self.energy = [config.cells.small.energy if tier else config.cells.energy for tier in self.tier]
        """[cell], as are `sleep_after` and `wake`."""
        self.prbs = int(model.carrier.prbs.sum())
        self.mean_free = (model.bandwidth.true_mean_hz / self.band_hz).tolist()
        """[cell]: the part of the band that real-time traffic leaves."""

        self.csi_period = max(math.ceil(self._slots(config.link.csi_period_ms / 1000)), 1)
        self.csi_delay = math.ceil(self._slots(config.link.csi_delay_ms / 1000))
        self.harq_delay = math.ceil(self._slots(config.link.harq_delay_ms / 1000))
        self.interference_average = float(self._slots(config.link.interference_average_ms / 1000))
        self.interruption = math.ceil(self._slots(config.handover.interruption_ms / 1000)) if config.handover else 0
        self.sleep_after = [math.floor(self._slots(each.sleep_after_ms / 1000)) for each in self.energy]
        self.wake = [math.ceil(self._slots(each.wake_ms / 1000)) for each in self.energy]
        self.warmup = math.floor(self._slots(config.users.warmup_s))
        self.scored_from = self.warmup if config.users.count else 0
        self.duration = math.floor(self._slots(config.users.duration_s)) if config.users.arrivals_per_s else None
        self.kinds = {NAMES[each.kind] for each in model.demand.classes}
        self.classes = list(config.users.classes or [])

        self._world, self._tracks = world, track(world, np.arange(len(world.requests)))
        self._air = self._tracks.set_fading(model.carrier.air(world.streams))
        frames = self._tracks.frames
        self._moments = world.moments(self._tracks.user, frames.first, frames.row, frames.frame)
        self._gains, self._airs = {}, {}
        self.requests = [self._request(user) for user in range(len(world.requests))]

    def path(self, user, slot):
        tracks, at = self._tracks, self._tracks.start[user] + slot // self.slots_per_frame
        path = Path(tracks.links.cell.item(at), tracks.links.gain_db.item(at), tracks.links.sinr.item(at))
        heard = tracks.links
        if not (self._world.model.carrier.by_load or self.interferers_fade):
            return path
        near = tuple(zip(heard.near_cell[at].tolist(), heard.near_power[at].tolist(), strict=True))
        return path._replace(power=heard.signal.item(at), interferers=near, far_power=heard.far_power.item(at))

    def heard(self, user, slot):
        """{cell: its mean gain as a ratio} for the near cells, and by tier the power of the rest over the noise."""
        at = self._tracks.start[user] + slot // self.slots_per_frame
        gains = self._all_gains
        far, small = gains.far_power.item(at), float(element(gains.far_small, at))
        near = zip(gains.cell[at].tolist(), gains.gain_db[at].tolist(), strict=True)
        return {cell: 10 ** (gain_db / 10) for cell, gain_db in near}, (far - small, small)

    @cached_property
    def _all_gains(self):
        return self._world.radio_with_rivals.drawn(self._moments, self._tracks.x_m, self._tracks.y_m)

    def gains(self, user, slot, fading_slot, cell):
        """[subband]: ‖γ‖² from this cell in `fading_slot`, at the speed that the user has in `slot`."""
        at = self._tracks.start[user] + slot // self.slots_per_frame
        if (at, fading_slot, cell) not in self._gains:
            found = fading_gains(self._air_of(cell), self._tracks.slot_key[user], at, np.array([fading_slot]))
            self._gains[at, fading_slot, cell] = found[0].tolist()
        return self._gains[at, fading_slot, cell]

    def interferer_gains(self, user, slot, fading_slot, cell):
        """The same, as it is heard by a user of another cell."""
        at = self._tracks.start[user] + slot // self.slots_per_frame
        air, carrier = self._air_of(cell), self._world.model.carrier
        table = interferers_table(self.subbands, carrier.doppler, carrier.k_factor * air.is_rician.item(at))
        return table[math.floor(air.fading_row[at] + air.fading_speed[at] * fading_slot) % len(table)].tolist()

    def _air_of(self, cell):
        """As if every user were in it."""
        world, at, frames = self._world, self._moments, self._tracks.frames
        if cell not in self._airs:
            self._airs[cell] = air = self._air.copy()
            if spread := world.model.carrier.doppler:
                speed_mps = world.streams.sample(world.model.config.users.speed_mps, "speed", at.candidate)[at.row]
                link = at.row * self.cells + cell
                air.fading_row = rows_read(spread, world.clock, at, frames.frame, speed_mps, link)[0]
            if world.model.carrier.k_factor:
                air.is_rician = (self._all_gains.in_sight & (self._all_gains.cell == cell)).any(axis=1).astype(int)
        return self._airs[cell]

    def free(self, cell, slot):
        """[subband]: the part of each that real-time traffic leaves."""
        free = np.zeros(self.subbands)
        write_free(self._air, cell, slot, free)
        return free.tolist()

    def block_uniform(self, user, slot):
        """A block fails if this is below its chance to."""
        return int(draw(self._world.streams.keys("block errors", user)[0], slot)) % 2**52 / 2**52

    def _slots(self, seconds):
        return Fraction(seconds / self.slot_s).limit_denominator(1000)

    def _request(self, user):
        world, requests = self._world, self._world.requests
        index = requests.request_class[user]
        traffic = world.model.demand.classes[index]
        request = SimpleNamespace(
            number=user,
            kind=NAMES[traffic.kind],
            class_name=self.classes[index] if self.classes else None,
            scored=user in requests.scored,
            arrival=requests.arrival.item(user),
            scored_from=requests.arrival.item(user) + self.scored_from,
            deadline=requests.deadline.item(user),
            end=requests.end.item(user),
            file_bits=requests.file_bits.item(user),
            mean_rate_bps=self._tracks.window_bps.item(user),
            reach=self._tracks.reach.item(user),
            handovers=self._tracks.handover_slots(user).tolist(),
        )
        if traffic.packets:
            request.packets = packets_of(world.sources, Cursor.at_first(world.sources), user)
            request.drops = traffic.packets.budget_ms is not None
            budget_s = traffic.packets.budget_ms / 1000 if request.drops else world.model.stay_s
            request.budget = math.floor(self._slots(budget_s))
        if video := traffic.video:
            request.film = SimpleNamespace(
                bitrates_bps=[1e6 * each for each in video.bitrate_mbps],
                segment_bits=[round(1e6 * each * video.segment_s) for each in video.bitrate_mbps],
                sizes_bits=video.sizes and (8 * np.loadtxt(video.sizes, ndmin=2)).tolist(),
                segment=self._slots(video.segment_s),
                buffer=self._slots(video.buffer_s),
                request_delay=round(self._slots(video.request_delay_ms / 1000)),
                choose=video.choose,
            )
        return request
