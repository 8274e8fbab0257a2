"""Small-scale fading: the distribution of ‖γ‖², and the mean rate that it leads to."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from netsim.arrays import FloatArray
from netsim.errors import InputError
from netsim.link.shannon import shannon_bps
from netsim.scenario.downlink import Downlink
from netsim.scenario.link import is_own
from netsim.world import quantiles
from netsim.world.own_code import OwnModel

_LOG_SNR = np.linspace(-40, 60, 2001)
_SAMPLE_RUNS = 500
_SAMPLE_SLOTS = 1000


@dataclass(frozen=True)
class OwnFading:
    model: OwnModel
    antennas: int
    slot_s: float

    def gains(self, slots: int, rng: np.random.Generator) -> FloatArray:
        return self.model((slots,), np.arange(slots) * self.slot_s, self.antennas, rng, least=0)


@dataclass(frozen=True)
class Fading:
    table: FloatArray
    """The quantiles of the power gain, array gain included."""
    mean_gain: float
    log_efficiency: FloatArray
    own: OwnFading | None

    @classmethod
    def of(cls, table: FloatArray, mean_gain: float, own: OwnFading | None = None) -> Fading:
        gains, weights = quantiles.quadrature(table)
        efficiency = (shannon_bps(1.0, np.outer(np.exp(_LOG_SNR), gains)) * weights).sum(axis=1)
        return cls(table, mean_gain, np.log(efficiency), own)

    def efficiency(self, snr: FloatArray) -> FloatArray:
        """E[log2(1 + snr ‖γ‖²)] in bit/s/Hz, to about 1e-4. The rate at the mean gain overstates it."""
        position = (np.log(snr + 1e-300) - _LOG_SNR[0]) / (_LOG_SNR[1] - _LOG_SNR[0])
        knot = np.minimum(np.maximum(position, 0), len(_LOG_SNR) - 2).astype(np.int64)  # the end slopes carry on
        low, high = self.log_efficiency[knot], self.log_efficiency[knot + 1]
        efficiency: FloatArray = np.exp(low + (position - knot) * (high - low))
        return efficiency * (snr > 0)

    def over(self, noise: FloatArray) -> Fading:
        """With the `efficiency` that it has where the noise takes these equally likely values, over its mean."""
        efficiency = self.efficiency(np.exp(_LOG_SNR)[:, None] / noise).mean(axis=1)
        return replace(self, log_efficiency=np.log(efficiency))

    def rate_ratio(self, snr: FloatArray, other_snr: FloatArray) -> FloatArray:
        """The mean rate at the first, over that at the other."""
        return self.efficiency(snr) / np.maximum(self.efficiency(other_snr), 1e-300)

    def snr_for(self, efficiency: FloatArray) -> FloatArray:
        """The inverse of `efficiency`."""
        snr: FloatArray = np.exp(np.interp(np.log(efficiency + 1e-300), self.log_efficiency, _LOG_SNR))
        return snr * (efficiency > 0)


@functools.cache
def built_in(name: str, antennas: int) -> Fading:
    return Fading.of(quantiles.gamma(antennas) if name == "rayleigh" else quantiles.constant(antennas), antennas)


def of(config: Downlink, slot_s: float, stay_s: float) -> Fading:
    name = config.channel.fading
    antennas = config.cells.antennas
    if not is_own(name):
        return built_in("none" if name == "none" else "rayleigh", antennas)
    model = OwnModel.load("downlink.channel.fading", name, "power_gain = function(time_s, antennas, rng)")
    own = OwnFading(model, antennas, slot_s)
    # Its distribution comes from many short runs of it, so that forecasts can follow it.
    slots = min(int(stay_s / slot_s) + 1, _SAMPLE_SLOTS)
    gains = np.sort(np.concatenate([own.gains(slots, np.random.default_rng(run)) for run in range(_SAMPLE_RUNS)]))
    if not gains.any():
        raise InputError("every gain that it returns is 0", model.key)
    return Fading.of(quantiles.of_sample(gains), float(gains.mean()), own)
