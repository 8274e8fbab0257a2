"""The one place where gains become a serving cell and a mean SINR."""

from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.link.shannon import from_db
from netsim.policy.controls import Controls
from netsim.scenario.downlink import Channel
from netsim.world.channel.gains import Gains, Radio

NEAR_CELLS = 20
"""The interferers that are told apart where interference follows the load."""
USUAL = Controls()
"""Every cell is awake and at full power, and each user takes the strongest."""
MOST_BIAS_DB = 1e6
OFF_DB = -1e9
"""The bias of a cell that is off. It is finite, so that a user with no awake cell waits in its strongest."""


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
    """[position, near cell], where interference follows the load: the strongest other cells, padded with 0."""
    far_power: FloatArray
    """That of all the other cells together."""
    subband_sinr: FloatArray
    """[position, subband], at full load. It has no columns unless some cell's power differs between subbands."""

    def take(self, position: IntArray) -> Links:
        return Links._make(each.take(position, axis=0) for each in self)

    def sinr_at(self, load: FloatArray) -> FloatArray:
        """While each cell sends on this share of its band. Far cells count at the network's mean."""
        interference = (self.near_power * load[self.near_cell]).sum(axis=1)
        return np.asarray(self.signal / (1 + interference + self.far_power * load.mean()))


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
    offset_db = radio.power_over_noise_db - radio.power_over_noise_db.max()
    if controls.bias_db is not None:
        offset_db = offset_db + controls.bias_db
    if controls.awake is not None:
        offset_db = np.where(controls.awake, offset_db, offset_db + OFF_DB)
    return gains.gain_db + offset_db.take(gains.cell) if offset_db.any() else gains.gain_db


def serve(gains: Gains, radio: Radio, controls: Controls, channel: Channel) -> Links:
    """Here `controls.cell` is [position]. The `channel` says whether other cells interfere, and whether by their load.

    A user is served by one of the near cells in `gains`. Where nothing could make it choose another, that is just one.
    """
    positions, heard = gains.cell.shape
    first = np.arange(0, positions * heard, heard)
    # Each position's serving cell, as a place in the flattened gains.
    own = first + rsrp_db(gains, radio, controls).argmax(axis=1) if heard > 1 else first
    cell = gains.cell.take(own)
    gain_db = gains.gain_db.take(own)
    if controls.cell is not None:
        cell = np.where(controls.cell < 0, cell, controls.cell)
        own = first + (gains.cell == cell[:, None]).argmax(axis=1)
        is_heard = gains.cell.take(own) == cell
        gain_db = np.where(is_heard, gains.gain_db.take(own), -np.inf)
        own = own[is_heard]

    sending, sent_db = _sent(radio, controls)
    sinr = signal = from_db(sent_db.take(cell) + gain_db)
    subband_sinr = signal[:, None] * sending.shape[cell] if sending.shape.size else np.zeros((positions, 0))
    apart = min(NEAR_CELLS, len(radio.cells) - 1) if channel.by_load else 0
    near_cell = np.zeros((positions, apart), np.int64)
    near_power = np.zeros((positions, apart))
    far_power = gains.far_power
    if channel.interference:
        power, far_power = _received(gains, radio, sending, sent_db)
        power.put(own, 0)
        sinr = signal / (1 + power.sum(axis=1) + far_power)
        if sending.shape.size:
            subband_sinr /= _noise_by_subband(gains, sending, power, far_power)
        if apart:
            strongest_first = first[:, None] + np.argsort(-power, axis=1)
            kept = strongest_first[:, :apart]
            near_cell[:, : kept.shape[1]] = gains.cell.take(kept)
            near_power[:, : kept.shape[1]] = power.take(kept)
            far_power = far_power + power.take(strongest_first[:, apart:]).sum(axis=1)
    return Links(cell, gain_db, sinr, signal, near_cell, near_power, far_power, subband_sinr)


def from_each_cell(gains: Gains, radio: Radio, controls: Controls, channel: Channel) -> tuple[FloatArray, FloatArray]:
    """The `sinr` and `subband_sinr` that `serve` would give a user who was put in each of its near cells."""
    sending, sent_db = _sent(radio, controls)
    power, far_power = _received(gains, radio, sending, sent_db)
    by_subband = power[:, :, None] * sending.shape[gains.cell]
    if not channel.interference:
        return power, by_subband
    if sending.shape.size:
        by_subband /= np.maximum(_noise_by_subband(gains, sending, power, far_power)[:, None] - by_subband, 1)
    return power / np.maximum((1 + power.sum(axis=1) + far_power)[:, None] - power, 1), by_subband


def _sent(radio: Radio, controls: Controls) -> tuple[Sending, FloatArray]:
    """With each cell's mean power over the noise, in dB."""
    sending = Sending.of(controls, radio.cells.power_w)
    with np.errstate(divide="ignore"):
        return sending, radio.power_over_noise_db + 10 * np.log10(sending.level)


def _received(gains: Gains, radio: Radio, sending: Sending, sent_db: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The power from each near cell, and from the far ones together, which count at their mean level."""
    far_power = gains.far_power
    if (sending.level != 1).any() and far_power.any():
        is_near = gains.gain_db > -np.inf
        sent_w, full_w = (
            np.maximum(each.sum() - (each.take(gains.cell) * is_near).sum(axis=1), 0)
            for each in (radio.cells.power_w * sending.level, radio.cells.power_w)
        )
        far_power = far_power * sent_w / np.maximum(full_w, 1e-300)
    return from_db(sent_db.take(gains.cell) + gains.gain_db), far_power


def _noise_by_subband(gains: Gains, sending: Sending, power: FloatArray, far_power: FloatArray) -> FloatArray:
    """[position, subband]: the noise and all these powers."""
    from scipy.sparse import csr_array

    rows = np.arange(0, power.size + 1, power.shape[1])
    by_cell = csr_array((power.ravel(), gains.cell.ravel(), rows), (len(power), len(sending.level)))
    return np.asarray(1 + by_cell @ sending.shape + far_power[:, None] * sending.far_shape)
