"""The one place where gains become a serving cell and a mean SINR."""

from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray, either
from netsim.link.shannon import from_db
from netsim.policy.controls import Controls
from netsim.runtime.jit import jit, kernel
from netsim.scenario.downlink import Channel
from netsim.world.channel.fluctuation import FADING_INTERFERERS, Fluctuation, interferer_variance
from netsim.world.channel.gains import Gains, Radio

NEAR_CELLS = 20
"""The interferers that are told apart where they follow the load, or fade."""
USUAL = Controls()
"""Every cell is awake and at full power, and each user takes the strongest."""
BIAS_LIMIT_DB = 1e6
OFF_DB = -1e9
"""The bias of a cell that is off. It is finite, so that a user with no awake cell waits in its usual one."""


class Links(NamedTuple):
    """Each is [position]. Powers are means, over the noise, and before the array gain."""

    cell: IntArray
    gain_db: FloatArray
    """From that cell, with its sector's antenna."""
    sinr: FloatArray
    """At full load."""
    signal: FloatArray
    near_cell: IntArray
    near_power: FloatArray
    """[position, near cell], where interferers are told apart: the strongest other cells, padded with 0."""
    far_power: FloatArray
    """That of all the other cells together."""
    subband_sinr: FloatArray
    """[position, subband], at full load. It has no columns unless some cell's power differs between subbands."""
    is_rician: IntArray
    noise_variance: FloatArray
    """As in `Fluctuation`."""
    near_is_rician: IntArray
    """[position, near cell], for those that fade."""

    def fluctuation(self, fading_speed: FloatArray) -> Fluctuation:
        return Fluctuation(fading_speed, self.is_rician, self.noise_variance)

    def take(self, position: IntArray) -> Links:
        return Links._make(each.take(position, axis=0) for each in self)

    def at_load(self, load: FloatArray) -> Links:
        """While each cell sends on this share of its band. Far cells count at the network's mean."""
        near = (self.near_power * load[self.near_cell]).sum(axis=1)
        noise = 1 + near + self.far_power * load.mean()
        # The variance goes with the square of the near cells' part of the noise.
        full_near = self.near_power.sum(axis=1)
        full_part = full_near / (1 + full_near + self.far_power)
        variance = np.minimum(self.noise_variance * (near / noise / np.maximum(full_part, 1e-300)) ** 2, 1)
        return self._replace(sinr=self.signal / noise, noise_variance=variance)


class Offers(NamedTuple):
    """[position, near cell]: what `Links` would hold for a user who was put in each of its near cells."""

    sinr: FloatArray
    subband_sinr: FloatArray
    is_rician: np.ndarray
    noise_variance: FloatArray


class Sending(NamedTuple):
    """What the cells send under some controls."""

    level: FloatArray
    """[cell]: the mean factor on its power, which is 0 if it is off."""
    weight: FloatArray
    """[cell]: its power, over the highest full power. Far cells count by it."""
    shape: FloatArray
    """[cell, subband]: its power there, over its mean. It has no columns if that is 1 throughout."""

    @classmethod
    def of(cls, controls: Controls, power_w: FloatArray) -> Sending:
        level = np.ones(len(power_w)) if controls.power is None else controls.power
        shape = np.zeros((len(level), 0))
        if level.ndim == 2:
            by_subband, level = level, level.mean(axis=1)
            shape = by_subband / np.maximum(level, 1e-300)[:, None]
        level = level if controls.awake is None else level * controls.awake
        return cls(level, level * (power_w / power_w.max()), shape)

    @property
    def far_shape(self) -> FloatArray:
        """[subband]: that of the whole network."""
        return np.asarray(self.weight @ self.shape / max(self.weight.sum(), 1e-300))


def rsrp_db(gains: Gains, radio: Radio, controls: Controls) -> FloatArray:
    """[position, near cell]: what a user chooses its cell by, relative to the power of the strongest transmitter."""
    offset_db = _offset_db(radio, controls)
    return gains.gain_db + offset_db.take(gains.cell) if offset_db.any() else gains.gain_db


def choose(gains: Gains, radio: Radio, controls: Controls) -> tuple[IntArray, FloatArray]:
    """[position]: the cell, and the gain from it. Here `controls.cell` is [position].

    A user hears the near cells in `gains`. Where nothing could make it choose another, that is just one.
    """
    cell = np.full(len(gains.cell), -1) if controls.cell is None else controls.cell.copy()
    gain_db = np.empty(len(cell))
    _choose(gains.gain_db, gains.cell, _offset_db(radio, controls), cell, gain_db)
    return cell, gain_db


def serve(gains: Gains, radio: Radio, controls: Controls, channel: Channel) -> Links:
    """The `channel` says whether other cells interfere, and whether by their load."""
    cell, gain_db = choose(gains, radio, controls)
    positions = len(cell)
    sending = Sending.of(controls, radio.cells.power_w)
    sinr = signal = from_db(radio.power_over_noise_db.take(cell) + gain_db) * sending.level.take(cell)
    subband_sinr = signal[:, None] * sending.shape[cell] if sending.shape.size else np.zeros((positions, 0))
    fading = FADING_INTERFERERS if channel.interferers_fade and len(radio.cells) > 1 else 0
    apart = max(min(NEAR_CELLS, len(radio.cells) - 1), fading) if channel.tells_interferers_apart else 0
    near_cell = np.zeros((positions, apart), np.int64)
    near_power = np.zeros((positions, apart))
    far_power = gains.far_power
    is_rician = np.zeros(positions, np.int64)
    near_is_rician = np.zeros((positions, fading), np.int64)
    noise_variance = np.zeros(positions)
    if channel.k_factor:
        is_rician[:] = (_is_rician(gains, channel) & (gains.cell == cell[:, None])).any(axis=1)
    if channel.interference:
        power, far_power, noise = _interference(gains, radio, sending, cell)
        sinr = signal / noise
        if sending.shape.size:
            subband_sinr /= _noise_by_subband(gains, sending, power, far_power)
        if apart:
            strongest_first = np.arange(0, power.size, power.shape[1])[:, None] + np.argsort(-power, axis=1)
            kept = strongest_first[:, :apart]
            near_cell[:, : kept.shape[1]] = gains.cell.take(kept)
            near_power[:, : kept.shape[1]] = power.take(kept)
            far_power = far_power + power.take(strongest_first[:, apart:]).sum(axis=1)
            if fading:
                near_is_rician[:, : kept.shape[1]] = _is_rician(gains, channel).take(kept[:, :fading])
                variance = _variance(near_power[:, :fading], near_is_rician, channel).sum(axis=1)
                noise_variance = np.minimum(variance / noise**2, 1)
    heard = near_cell, near_power, far_power
    return Links(cell, gain_db, sinr, signal, *heard, subband_sinr, is_rician, noise_variance, near_is_rician)


def from_each_cell(gains: Gains, radio: Radio, controls: Controls, channel: Channel) -> Offers:
    sending = Sending.of(controls, radio.cells.power_w)
    power, far_power, noise = _interference(gains, radio, sending, np.full(len(gains.cell), -1))
    by_subband = power[:, :, None] * sending.shape[gains.cell]
    is_rician = _is_rician(gains, channel)
    noise_variance = np.zeros(power.shape)
    if not channel.interference:
        return Offers(power, by_subband, is_rician, noise_variance)
    if sending.shape.size:
        by_subband /= np.maximum(_noise_by_subband(gains, sending, power, far_power)[:, None] - by_subband, 1)
    from_others = np.maximum(noise[:, None] - power, 1)
    if channel.interferers_fade:  # the weak ones, which `serve` leaves steady, add next to nothing
        variance = _variance(power, is_rician, channel)
        noise_variance = np.clip((variance.sum(axis=1, keepdims=True) - variance) / from_others**2, 0, 1)
    return Offers(power / from_others, by_subband, is_rician, noise_variance)


def _is_rician(gains: Gains, channel: Channel) -> np.ndarray:
    """[position, near cell]"""
    return np.broadcast_to(channel.k_factor > 0 and gains.in_sight, gains.cell.shape)


def _variance(power: FloatArray, is_rician: np.ndarray, channel: Channel) -> FloatArray:
    """That of each of these interferers' faded powers."""
    return power**2 * np.where(is_rician, interferer_variance(channel.k_factor), 1.0)


def _offset_db(radio: Radio, controls: Controls) -> FloatArray:
    """[cell]"""
    offset_db: FloatArray = radio.power_over_noise_db - radio.power_over_noise_db.max()
    if controls.bias_db is not None:
        offset_db += controls.bias_db
    if controls.awake is not None:
        offset_db += OFF_DB * ~controls.awake
    return offset_db


@kernel(fastmath={"nnan", "nsz"})
def _choose(gain_db: FloatArray, near: IntArray, offset_db: FloatArray, cell: IntArray, own_db: FloatArray) -> None:
    """Where `cell` is -1, write the one with the highest RSRP. Of equal ones, that is the first."""
    for i in range(len(cell)):
        own_db[i] = -np.inf
        if cell[i] >= 0:
            for k in range(near.shape[1]):
                own_db[i] = max(own_db[i], gain_db[i, k] if near[i, k] == cell[i] else -np.inf)
            continue
        best, highest_db = 0, -np.inf
        for k in range(near.shape[1]):
            rsrp = gain_db[i, k] + offset_db[np.uintp(near[i, k])]
            best = either(rsrp > highest_db, k, best)
            highest_db = max(highest_db, rsrp)
        cell[i], own_db[i] = near[i, best], gain_db[i, best]


def _interference(gains: Gains, radio: Radio, sending: Sending, cell: IntArray) -> tuple[FloatArray, ...]:
    """The power from each near cell but the user's own, that from the far ones, and the sum of all with the noise."""
    far_power = gains.far_power
    power = from_db(gains.gain_db)
    if far_power.any() and (sending.level != 1).any():
        cells = radio.cells
        by_tier = far_power - gains.far_small, gains.far_small
        far_power = np.zeros(len(cell))
        for tier, own in zip(np.unique(cells.tier), by_tier, strict=False):
            far_power += own * _far_level(
                gains.gain_db, gains.cell, cells.power_w * (cells.tier == tier), sending.level
            )
    noise = 1 + far_power
    _receive(power, gains.cell, from_db(radio.power_over_noise_db) * sending.level, cell, noise)
    return power, far_power, noise


@kernel(fastmath={"reassoc"})
def _receive(gain: FloatArray, near: IntArray, sent: FloatArray, own: IntArray, noise: FloatArray) -> None:
    """Replace each gain by the power that arrives, or by 0 for the user's own cell, and add those to the noise."""
    for i in range(len(gain)):
        total = 0.0
        for k in range(gain.shape[1]):
            gain[i, k] *= sent[np.uintp(near[i, k])] * (near[i, k] != own[i])
            total += gain[i, k]
        noise[i] += total


@jit(fastmath={"reassoc"})
def _far_level(gain_db: FloatArray, near: IntArray, power_w: FloatArray, level: FloatArray) -> FloatArray:
    """[position]: the mean level of the cells that aren't near, by their full powers."""
    sent_w = power_w * level
    all_sent_w, all_full_w = sent_w.sum(), power_w.sum()
    far_level = np.empty(len(near))
    for i in range(len(near)):
        far_sent_w, far_full_w = all_sent_w, all_full_w
        for k in range(near.shape[1]):
            is_heard = gain_db[i, k] > -np.inf
            far_sent_w -= sent_w[np.uintp(near[i, k])] * is_heard
            far_full_w -= power_w[np.uintp(near[i, k])] * is_heard
        far_level[i] = min(max(far_sent_w, 0.0) / max(far_full_w, 1e-300), 1.0)
    return far_level


def _noise_by_subband(gains: Gains, sending: Sending, power: FloatArray, far_power: FloatArray) -> FloatArray:
    """[position, subband]: the noise and all these powers."""
    from scipy.sparse import csr_array

    rows = np.arange(0, power.size + 1, power.shape[1])
    by_cell = csr_array((power.ravel(), gains.cell.ravel(), rows), (len(power), len(sending.level)))
    return np.asarray(1 + by_cell @ sending.shape + far_power[:, None] * sending.far_shape)
