"""A band that is more than the paper's: with subbands, NR's blocks, correlated fading, or interference by load."""

import functools
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.link.nr import Codes
from netsim.link.shannon import shannon_bps
from netsim.scenario.link import Doppler
from netsim.world import doppler, links, lone_user, quantiles
from netsim.world.draws import Streams
from netsim.world.links import Air, Tracks
from netsim.world.mobility import Moments
from netsim.world.spectrum import Spectrum, free_parts, gains

if TYPE_CHECKING:
    from netsim.world.downlink import DownlinkWorld
    from netsim.world.model import DownlinkModel

_PACES = -9, 6  # log2 of the Doppler table's rows a slot, beyond which a lone user's rate no longer changes
_RUN_SLOTS = 32
_LEAST_WORTH = 1e-3
"""A user for whom the link is worth no more of Shannon's rate is out of reach. As a floor, it keeps ratios finite."""
_codes = functools.lru_cache(maxsize=16)(Codes.of)
_ratios: dict[object, FloatArray] = {}


class Fades(NamedTuple):
    worth: FloatArray
    """[user]: the rate in its present fade, over its mean rate."""
    lasting: FloatArray
    """[user, frame]: the correlation of the power gain with the present one."""
    length_s: FloatArray
    """[user]"""


class Carrier:
    def __init__(self, model: DownlinkModel) -> None:
        config, slot_ms = model.config, model.clock.slot_ms
        link, band_mhz, fading = config.link, config.cells.bandwidth_mhz, config.channel.fading
        self.model, self.link, self.coded, self.by_load = model, link, link.model == "nr", config.channel.by_load
        self.by_load &= model.cells > 1
        self.subbands, (self.period, self.delay, self.harq_delay) = model.subbands, link.slots(slot_ms)
        self.retry_s = self.coded * (link.harq_attempts + 1) * self.harq_delay * model.clock.slot_s
        all_prbs = link.prbs_in(config.band(slot_ms)) if self.coded else self.subbands
        if self.coded and not (link.prbs or config.band(slot_ms).listed_prbs):
            model.notes.append(
                f"NR has no channel of {band_mhz:g} MHz in slots of {slot_ms:g} ms, so it gets the {all_prbs} PRBs "
                "that fill nine tenths of it. link.prbs sets another number."
            )
        self.prbs: IntArray = np.diff(np.arange(self.subbands + 1) * all_prbs // self.subbands)
        """[subband]. On Shannon's link each counts as one."""
        used_hz = all_prbs * 180e3 / slot_ms if self.coded else band_mhz * 1e6
        self._doppler: tuple[int, float, float] | None = None
        if isinstance(fading, Doppler):
            self._doppler = self.subbands, used_hz / self.subbands, fading.delay_spread_ns * 1e-9
            self._rows_per_m = doppler.ROWS_PER_WAVELENGTH * config.carrier_ghz * 1e9 / doppler.LIGHT_MPS
        if self.coded and fading == "rayleigh" and (self.delay or self.period > 1):
            model.notes.append(
                "Rayleigh fading is new in each slot, so NR's delayed reports tell a scheduler nothing about it. For "
                "fading that lasts, set channel.fading to doppler."
            )
        self._grid = lone_user.grid(model.fading.mean_gain, link.loss_db, steady=fading == "none")
        left = model.bandwidth.true_mean_hz / model.bandwidth.full_hz
        self._free = np.maximum(np.round(left * self.subbands), 1).astype(np.int64)
        """[cell]: the subbands that are usually free."""

    @property
    def codes(self) -> Codes:
        return _codes(self.link, int(self.prbs.sum()), self.subbands, self.harq_delay)

    @property
    def grants_a_slot(self) -> int:
        """The subbands that are usually free."""
        return int(np.median(self._free))

    @functools.cached_property
    def wideband_fading(self) -> FloatArray:
        """The quantiles of a gain that varies as the mean over a slot's free subbands does."""
        antennas, free = self.model.config.cells.antennas, self.grants_a_slot
        if not self._doppler and self.model.config.channel.fading != "rayleigh":
            return self.model.fading.table
        correlation = doppler.correlation(free, *self._doppler[1:]) if self._doppler else np.eye(free)
        shape = antennas * free**2 / float(np.sum(np.abs(correlation) ** 2))
        return quantiles.gamma(shape) * (antennas / shape)

    def spectrum(self, air: Air, streams: Streams) -> Spectrum:
        table = doppler.table(self.model.config.cells.antennas, *self._doppler) if self._doppler else np.zeros((0, 0))
        return Spectrum(
            air=air,
            subbands=self.subbands,
            share=self.prbs / self.prbs.sum(),
            whole=self.coded or self.subbands > 1,
            real_time_key=streams.keys("real-time subbands", np.arange(self.model.cells)),
            doppler=table,
        )

    def course(self, at: Moments, frame: IntArray, cell: IntArray, x_m: FloatArray, y_m: FloatArray) -> FloatArray:
        """[element, 2]: a user is at the row [0] + [1] × slot of the Doppler table."""
        if not self._doppler:
            return np.zeros((len(frame), 2))
        model, per_frame = self.model, self.model.clock.slots_per_frame
        speed_mps = doppler.speeds_mps(model.config.users, model.mobility, at, x_m, y_m, model.clock.frame_s)
        pace = speed_mps * model.clock.slot_s * self._rows_per_m
        # In whole numbers, so that a user's sum doesn't depend on who is tracked with it.
        steps = np.round(pace * per_frame % 2**19 * 2**12).astype(np.int64)
        before = np.cumsum(steps) - steps
        start = at.streams.uniform("fading", at.user[at.row] * model.cells + cell) * 2**19
        return np.column_stack(
            [start + (before - before[at.first[:-1]][at.row]) / 2**12 - pace * frame * per_frame, pace]
        )

    def worth(self, snr: FloatArray, cell: IntArray, pace: FloatArray) -> FloatArray:
        """A lone user's mean rate over Shannon's, at these mean SINRs."""
        if not self.coded:
            return np.ones(np.shape(snr))
        model, grid = self.model, self._grid
        inside = np.clip(snr, grid[0], grid[-1])
        place = np.clip(np.log2(pace + 1e-300), *_PACES) if self._doppler else np.zeros(np.shape(snr))
        column, found = self._free[cell] * 64 + np.floor(place).astype(np.int64) - _PACES[0], np.zeros(np.shape(snr))
        for each in np.unique(column).tolist():
            own, (free, lower) = column == each, divmod(each, 64)
            log_snr, above = np.log(inside[own]), place[own] % 1
            first, last = grid.searchsorted([inside[own].min(), inside[own].max()])
            near = np.arange(max(first - 1, 0), last + 1)
            for step, weight in enumerate((1 - above, above)[: 1 + above.any()]):
                ratios = self._ratios(free, lower + step + _PACES[0], near)
                found[own] += weight * np.interp(log_snr, np.log(grid[near]), ratios)
        # Past the grid the highest MCS is the limit.
        top = model.fading.efficiency(grid[-1:]) / np.maximum(
            model.fading.efficiency(np.maximum(snr, grid[-1])), 1e-300
        )
        worth: FloatArray = np.maximum(found * top / (model.clock.slot_s * model.bandwidth.full_hz), _LEAST_WORTH)
        return worth

    def reaches(self, snr: FloatArray, cell: IntArray, pace: FloatArray) -> np.ndarray:
        return self.worth(snr, cell, pace) > _LEAST_WORTH

    def expected(self, tracks: Tracks, occupied: IntArray) -> Tracks:
        """For forecasts where interference follows the load, while there are users in the `occupied` cells.

        Each other cell is taken to be busy with the chance that it has a user, which errs on the safe side.
        """
        model, heard = self.model, tracks.interferers
        if not heard or (eighths := -(-8 * (len(np.unique(occupied)) - 1) // (model.cells - 1))) == 8:
            return tracks
        if eighths not in tracks.at_load:
            busy = 1 - (1 - eighths / 8) * model.bandwidth.true_mean_hz / model.bandwidth.full_hz
            snr = heard.alone / (
                1 + (heard.near_power * busy[heard.near_cell]).sum(axis=1) + heard.far_power * busy.mean()
            )
            worth = np.divide(*(self.worth(each, tracks.cell, tracks.course[:, 1]) for each in (snr, tracks.snr)))
            gain = worth * model.fading.efficiency(snr) / np.maximum(model.fading.efficiency(tracks.snr), 1e-300)
            tracks.at_load[eighths] = replace(
                tracks, snr=snr, band_hz=tracks.band_hz * worth, mean_bps=tracks.mean_bps * gain, at_load={}
            )
        return tracks.at_load[eighths]

    def present_fades(
        self, world: DownlinkWorld, tracks: Tracks, user: IntArray, now: int, cell: IntArray
    ) -> Fades | None:
        """Those last reported in this slot, for a forecast in which the users are in `cell[user, frame]`."""
        if not self._doppler or not len(user):
            return None
        row, per_frame = tracks.user.searchsorted(user), world.clock.slots_per_frame
        at, reported = tracks.start[row] + now // per_frame, (now - self.delay) // self.period * self.period
        spectrum = self.spectrum(world.air(), world.streams)
        spectrum.course = tracks.course
        gain, snr = gains(spectrum, tracks.slot_key[row], at, np.full(len(at), reported)), tracks.snr[at]
        worth = shannon_bps(1.0, snr[:, None] * gain).mean(axis=1) / np.maximum(
            self.model.fading.efficiency(snr), 1e-300
        )
        frame = now // per_frame + np.arange(cell.shape[1])
        ahead = (np.maximum(frame * per_frame, now) + (frame + 1) * per_frame) / 2 - reported
        lasting = doppler.power_correlation(tracks.course[at, 1:] * ahead)
        lasting *= (cell == tracks.cell[at, None]) & (snr[:, None] > 0)
        slots = doppler.ROWS_PER_WAVELENGTH / 2 / np.maximum(tracks.course[at, 1], 1e-12)
        return Fades(worth, lasting, slots * world.clock.slot_s)

    def _ratios(self, free: int, log_pace: int, point: IntArray) -> FloatArray:
        """At these points of the grid. Each is simulated when it is first wanted."""
        model, own = self.model, self.model.own_fading
        fading = own.code.digest if own else model.config.channel.fading
        key = self.link, tuple(self.prbs), model.clock.slot_ms, fading, self._doppler, model.config.cells.antennas
        known = _ratios.setdefault((key, free, log_pace), np.full(len(self._grid), np.nan))
        if len(new := point[np.isnan(known[point])]):
            known[new] = self._simulate(free, 2.0**log_pace, self._grid[new])
        return known[point]

    def _simulate(self, free: int, pace: float, snr: FloatArray) -> FloatArray:
        model, rng, length = self.model, np.random.default_rng(0), _RUN_SLOTS + 2 * self.harq_delay
        runs, lead = (
            (1000 if model.config.channel.fading == "none" else max(3000, 30_000 // free)) // length + 1,
            self.delay + self.period,
        )
        run = np.repeat(np.arange(runs), length)
        slot = (lead + rng.integers(self.period, size=(runs, 1)) + np.arange(length)).ravel()
        air, key = Air(fading=model.fading.table, source=links.DRAWN), rng.integers(2**62, size=runs)
        if own := model.own_fading:
            time_s, antennas = np.arange(slot.max() + 1) * model.clock.slot_s, model.config.cells.antennas
            given = [own(time_s.shape, time_s.copy(), antennas, rng, least=0) for _ in range(runs)]
            air.source, air.given, key = links.GIVEN_GAIN, np.concatenate(given), np.arange(runs) * len(time_s)
        spectrum = self.spectrum(air, Streams(0, 0))
        spectrum.course = np.column_stack([rng.random(runs) * 2**19, np.full(runs, pace)])
        true, reported = (
            gains(spectrum, key[run], run, each)
            for each in (slot, slot - self.delay - (slot - self.delay) % self.period)
        )
        is_free = (np.arange(self.subbands) + rng.integers(self.subbands, size=(len(slot), 1))) % self.subbands < free
        return lone_user.ratios(self.codes, self.prbs, self.harq_delay, snr, true, reported, is_free.astype(float))

    def pieces(
        self, world: DownlinkWorld, tracks: Tracks, row: int, stop: int | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """[slot, subband] in the slots of `world.rates`: Shannon's rate, and the share of the slot that it takes.

        Where interference follows the load, there is none here, so these are rates that no policy can better.
        """
        user, requests = tracks.user[row], world.requests
        slot, air = np.arange(requests.arrival[user], stop or requests.deadline[user]), world.air()
        at, air.given = tracks.start[row] + slot // world.clock.slots_per_frame, tracks.given
        spectrum = self.spectrum(air, world.streams)
        spectrum.course = tracks.course
        snr = (tracks.interferers.alone if tracks.interferers else tracks.snr)[at]
        band = free_parts(spectrum, tracks.cell[at], slot) * spectrum.share
        gain = gains(spectrum, tracks.slot_key[row], at, slot)
        rate_bps = world.interrupted(shannon_bps(band * air.full_hz, snr[:, None] * gain), tracks, row)
        return rate_bps, band / np.maximum(band.sum(axis=1, keepdims=True), 1e-300)
