"""The band and its subbands, on Shannon's link. The paper's link is a carrier with one subband."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.scenario.downlink import Downlink
from netsim.scenario.link import Doppler
from netsim.scenario.schema import Clock
from netsim.world import quantiles
from netsim.world.channel import doppler
from netsim.world.channel.air import DRAWN, GIVEN_GAIN, GIVEN_RATE, Air
from netsim.world.channel.fading import Fading
from netsim.world.channel.fluctuation import Fluctuation, Kind, fading_of, kinds, over_typical_noise
from netsim.world.draws import Streams
from netsim.world.network.bandwidth import Bandwidth


class Carrier:
    is_nr = False
    retry_s = 0.0
    """The time that all attempts at a block take, and one more."""

    def __init__(self, config: Downlink, clock: Clock, bandwidth: Bandwidth, fading: Fading) -> None:
        self.config = config
        self.clock = clock
        self.bandwidth = bandwidth
        self.fading = fading
        self.notes: list[str] = []
        self.source = GIVEN_RATE if config.users.rates else GIVEN_GAIN if fading.own else DRAWN
        self.by_load = config.channel.by_load and not config.one_band and len(bandwidth.mean_hz) > 1
        """Whether interference follows the load."""
        self.csi_period, self.csi_delay, self.harq_delay = config.link.slots(clock.slot_ms)
        self.subbands = config.link.subbands_in(config.band(clock.slot_ms))
        all_prbs, used_hz = self._width()
        self.prbs: IntArray = np.diff(np.arange(self.subbands + 1) * all_prbs // self.subbands)
        """[subband]"""
        self.doppler: doppler.Spread | None = None
        if isinstance(own := config.channel.fading, Doppler) and not config.one_band:
            self.doppler = doppler.Spread(used_hz / self.subbands, own.delay_spread_ns * 1e-9, config.carrier_ghz)
        self.k_factor = config.channel.k_factor if self.doppler else 0.0
        self.interferers_fade = bool(self.doppler) and config.channel.interferers_fade and len(bandwidth.mean_hz) > 1
        self.has_kinds = bool(self.k_factor or self.interferers_fade)
        """Whether some links fade in another way than `fading`."""
        self._wideband: dict[Kind, FloatArray] = {}
        left = bandwidth.true_mean_hz / bandwidth.full_hz
        self.usually_free = np.maximum(np.round(left * self.subbands), 1).astype(np.int64)
        """[cell], in subbands."""
        self.grants_a_slot = int(np.median(self.usually_free))

    def air(self, streams: Streams) -> Air:
        """A new one, as each run points it at its own tracks. It is a copy, since a small trial feels each field."""
        air = _air_of_any_trial(self).copy()
        cell = np.arange(len(self.usually_free))
        air.bandwidth_key = streams.keys("bandwidth", cell)
        if air.takes_whole_subbands:
            air.real_time_key = streams.keys("real-time subbands", cell)
        return air

    def last_measured[T: (int, IntArray)](self, slot: T) -> T:
        """The slot whose channel the cell knows in this one."""
        return (slot - self.csi_delay) // self.csi_period * self.csi_period

    def mean_rates(
        self, cell: IntArray, frame: IntArray, sinr: FloatArray, subband_sinr: FloatArray, fluctuation: Fluctuation
    ) -> tuple[FloatArray, FloatArray]:
        """`band_hz` and `mean_bps`, as in `Tracks`, of these cell-frames. The SINRs are as in `Links`."""
        stated_hz, true_hz = self.bandwidth.in_frames(cell, frame)
        efficiency = self.efficiency(sinr, fluctuation)
        share: FloatArray | float
        if subband_sinr.size:
            apart = subband_sinr.ravel()
            position = np.arange(len(cell)).repeat(self.subbands)
            each = fluctuation.take(position)
            reached = self.efficiency(apart, each) * self.share_of_shannon(apart, cell[position], each)
            share = reached.reshape(subband_sinr.shape) @ self.prbs / self.prbs.sum() / np.maximum(efficiency, 1e-300)
        else:
            share = self.share_of_shannon(sinr, cell, fluctuation)
        return stated_hz * share, true_hz * efficiency * share

    def efficiency(self, sinr: FloatArray, fluctuation: Fluctuation) -> FloatArray:
        """Shannon's mean rate in bit/s/Hz."""
        return self._blend(fluctuation, lambda kind, own: self.fading_of(kind).efficiency(sinr[own]))

    def sinr_for(self, efficiency: FloatArray, fluctuation: Fluctuation) -> FloatArray:
        """The inverse of that."""
        return self._blend(fluctuation, lambda kind, own: self.fading_of(kind).snr_for(efficiency[own]))

    def share_of_shannon(self, sinr: FloatArray, cell: IntArray, fluctuation: Fluctuation) -> FloatArray | float:
        """A lone user's mean rate over Shannon's, at these mean SINRs."""
        return 1.0

    def reaches(self, sinr: FloatArray, cell: IntArray, fluctuation: Fluctuation) -> np.ndarray | bool:
        return True

    def wideband_fading(self, kind: Kind) -> FloatArray:
        """The quantiles of a gain that varies as the mean SINR over a slot's free subbands does."""
        if kind not in self._wideband:
            self._wideband[kind] = self._find_wideband(kind)
        return self._wideband[kind]

    def _find_wideband(self, kind: Kind) -> FloatArray:
        """A mean of correlated gains is taken to be gamma, with the same variance."""
        free = self.grants_a_slot
        correlation = doppler.correlation(free, self.doppler) if self.doppler else np.eye(free)
        squares = float(np.sum(np.abs(correlation) ** 2))
        if kind.noise_variance:
            return over_typical_noise(
                self.wideband_fading(Kind(kind.is_rician)), kind.noise_variance, free**2 / squares
            )
        if free == 1 or not (self.doppler or self.config.channel.fading == "rayleigh"):
            return self.fading_of(kind).table
        antennas = self.config.cells.antennas
        k_factor = self.k_factor * kind.is_rician
        shape = antennas * free**2 * (k_factor + 1) ** 2 / (squares + 2 * k_factor * float(correlation.real.sum()))
        return quantiles.gamma(shape) * (antennas / shape)

    def fading_of(self, kind: Kind) -> Fading:
        if kind == Kind():
            return self.fading
        return fading_of(self.config.cells.antennas, self.k_factor * kind.is_rician, kind.noise_variance)

    def _blend(self, fluctuation: Fluctuation, of_kind: Callable[[Kind, Any], FloatArray]) -> FloatArray:
        """For each link, from `of_kind(kind, some links)` for the kinds that it lies between."""
        if not self.has_kinds:
            return of_kind(Kind(), ...)
        blend = np.zeros(fluctuation.speed.shape)
        for kind, own, weight in kinds(fluctuation):
            blend[own] += weight * of_kind(kind, own)
        return blend

    def _width(self) -> tuple[int, float]:
        """Its PRBs, and the Hz that they fill. On Shannon's link each subband counts as one."""
        return self.subbands, self.bandwidth.full_hz


@functools.lru_cache(maxsize=1)
def _air_of_any_trial(carrier: Carrier) -> Air:
    """It isn't kept in the carrier, which is sent to workers."""
    band = carrier.bandwidth
    air = Air(
        **{name: getattr(band, name) for name in ("mean_hz", "sd", "full_hz", "lent_cell", "lent_hz", "lent_slots")},
        subbands=carrier.subbands,
        share=carrier.prbs / carrier.prbs.sum(),
        takes_whole_subbands=carrier.is_nr or carrier.subbands > 1,
        normal=quantiles.normal(),
        fading=carrier.fading.table,
        source=carrier.source,
    )
    if not (spread := carrier.doppler):
        return air
    antennas = carrier.config.cells.antennas
    air.doppler = doppler.table(antennas, carrier.subbands, spread)
    if carrier.k_factor:
        air.rician = doppler.table(antennas, carrier.subbands, spread, carrier.k_factor)
    if carrier.interferers_fade:
        k_factors = sorted({0.0, carrier.k_factor})
        air.interferers = np.vstack([doppler.interferers_table(carrier.subbands, spread, each) for each in k_factors])
    return air
