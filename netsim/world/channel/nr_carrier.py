"""NR's carrier: its PRBs, and the mean rate that it gives a lone user, over a grid of SINRs and speeds."""

import functools

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.link import lone_user
from netsim.link.cqi import Cqi
from netsim.link.nr import Codes
from netsim.link.shannon import from_db
from netsim.scenario.downlink import Downlink
from netsim.scenario.schema import Clock
from netsim.world.channel.air import fading_gains
from netsim.world.channel.carrier import Carrier
from netsim.world.channel.doppler import INTERFERER_ROWS
from netsim.world.channel.fading import Fading
from netsim.world.channel.fluctuation import FADING_INTERFERERS, Fluctuation, Kind, typical_noise
from netsim.world.draws import Streams
from netsim.world.network.bandwidth import Bandwidth

_SLOWEST, _FASTEST = -9, 6  # log2 of the fading speed, beyond which a lone user's rate no longer changes
_RUN_SLOTS = 32
_LEAST_SHARE = 1e-3
"""A user who gets no more of Shannon's rate is out of reach. As a floor, it keeps ratios finite."""
_codes = functools.lru_cache(maxsize=16)(Codes.of)
_cqi = functools.lru_cache(maxsize=16)(Cqi.of)
_simulated: dict[object, FloatArray] = {}


class NrCarrier(Carrier):
    is_nr = True

    def __init__(self, config: Downlink, clock: Clock, bandwidth: Bandwidth, fading: Fading) -> None:
        super().__init__(config, clock, bandwidth, fading)
        self.retry_s = (config.link.harq_attempts + 1) * self.harq_delay * clock.slot_s
        step_db = 0.1 if config.channel.fading == "none" else 1.0  # without fading, each MCS makes a step in the rate
        self._grid = from_db(np.arange(-24, 48.01, step_db) + config.link.loss_db) / fading.mean_gain
        if not (config.link.prbs or config.band(clock.slot_ms).listed_prbs):
            self.notes.append(
                f"NR has no channel of {config.cells.bandwidth_mhz:g} MHz in slots of {clock.slot_ms:g} ms, so it gets "
                f"the {self.prbs.sum()} PRBs that fill nine tenths of it. link.prbs sets another number."
            )
        if config.channel.fading == "rayleigh" and (self.csi_delay or self.csi_period > 1):
            self.notes.append(
                "Rayleigh fading is new in each slot, so NR's delayed reports tell a scheduler nothing about it. For "
                "fading that lasts, set channel.fading to doppler."
            )

    @property
    def codes(self) -> Codes:
        return _codes(self.config.link, int(self.prbs.sum()), self.subbands, self.harq_delay)

    @property
    def cqi(self) -> Cqi:
        return _cqi(self.config.link, int(self.prbs.sum()), self.subbands, self.codes.least_sinr)

    def share_of_shannon(self, sinr: FloatArray, cell: IntArray, fluctuation: Fluctuation) -> FloatArray:
        speed = fluctuation.speed
        share = self._blend(fluctuation, lambda kind, own: self._share_on(kind, sinr[own], cell[own], speed[own]))
        return np.maximum(share, _LEAST_SHARE)

    def reaches(self, sinr: FloatArray, cell: IntArray, fluctuation: Fluctuation) -> np.ndarray:
        return self.share_of_shannon(sinr, cell, fluctuation) > _LEAST_SHARE

    def _share_on(self, kind: Kind, sinr: FloatArray, cell: IntArray, speed: FloatArray) -> FloatArray:
        """Interpolated in the logarithms of the SINR and of the speed."""
        grid = self._grid
        inside = np.clip(sinr, grid[0], grid[-1])
        octave = np.clip(np.log2(speed + 1e-300), _SLOWEST, _FASTEST) if self.doppler else np.zeros(len(sinr))
        table = self.usually_free[cell] * 64 + np.floor(octave).astype(np.int64) - _SLOWEST
        found = np.zeros(len(sinr))
        for each in np.unique(table).tolist():
            own = table == each
            free, slower = divmod(each, 64)
            above = octave[own] % 1
            first, last = grid.searchsorted([inside[own].min(), inside[own].max()])
            near = np.arange(max(first - 1, 0), last + 1)
            for step, weight in enumerate((1 - above, above) if above.any() else (1 - above,)):
                ratios = self._ratios(kind, free, slower + step + _SLOWEST, near)
                found[own] += weight * np.interp(np.log(inside[own]), np.log(grid[near]), ratios)
        # Past the grid the highest MCS is the limit.
        top = self.fading_of(kind).rate_ratio(grid[-1:], np.maximum(sinr, grid[-1]))
        return found * top / (self.clock.slot_s * self.bandwidth.full_hz)

    def _width(self) -> tuple[int, float]:
        prbs = self.config.link.prbs_in(self.config.band(self.clock.slot_ms))
        return prbs, prbs * 180e3 / self.clock.slot_ms

    def _ratios(self, kind: Kind, free: int, octave: int, point: IntArray) -> FloatArray:
        """At these points of the grid. Each is simulated when it is first wanted."""
        config = self.config
        fading = self.fading.own.model.code.digest if self.fading.own else config.channel.fading
        key = config.link, tuple(self.prbs), self.clock.slot_ms, fading, self.doppler, config.cells.antennas
        channel_key = kind.is_rician * self.k_factor, kind.noise_variance, free, octave
        known = _simulated.setdefault((key, channel_key), np.full(len(self._grid), np.nan))
        if len(new := point[np.isnan(known[point])]):
            channel = self._short_runs(kind, free, 2.0**octave)
            known[new] = lone_user.ratios(self.codes, self.cqi, self.prbs, self.harq_delay, self._grid[new], *channel)
        return known[point]

    def _short_runs(self, kind: Kind, free: int, fading_speed: float) -> tuple[FloatArray, FloatArray, np.ndarray]:
        """[slot, subband], laid end to end: the true fading, the reported fading, and which subbands are free."""
        rng = np.random.default_rng(0)
        length = _RUN_SLOTS + 2 * self.harq_delay
        runs = (1000 if self.config.channel.fading == "none" else max(3000, 30_000 // free)) // length + 1
        run = np.repeat(np.arange(runs), length)
        first = self.csi_delay + self.csi_period + rng.integers(self.csi_period, size=(runs, 1))
        slot = (first + np.arange(length)).ravel()
        air = self.air(Streams(0, 0))
        key = rng.integers(2**62, size=runs)
        if self.fading.own:
            slots = int(slot.max()) + 1
            air.given = np.concatenate([self.fading.own.gains(slots, rng) for _ in range(runs)])
            key = np.arange(runs) * slots
        air.fading_row = rng.random(runs) * 2**19
        air.fading_speed = np.full(runs, fading_speed)
        air.is_rician = np.full(runs, int(kind.is_rician))
        measured = self.last_measured(slot)
        true = fading_gains(air, key[run], run, slot)
        reported = fading_gains(air, key[run], run, measured)
        if kind.noise_variance:
            first_row = rng.random((runs, FADING_INTERFERERS))[run] * INTERFERER_ROWS
            for gain, when in ((true, slot), (reported, measured)):
                row = (first_row + fading_speed * when[:, None]).astype(np.int64) % INTERFERER_ROWS
                gain /= typical_noise(kind.noise_variance, air.interferers[row].mT)
        turned = np.arange(self.subbands) + rng.integers(self.subbands, size=(len(slot), 1))
        return true, reported, turned % self.subbands < free
