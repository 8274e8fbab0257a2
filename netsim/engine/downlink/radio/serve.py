"""The one place where gains become a serving cell and a mean SINR."""

from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.link.shannon import from_db
from netsim.scenario.downlink import Channel
from netsim.world.channel.gains import Gains
from netsim.world.network.cells import CellTable

NEAR_CELLS = 20
"""The interferers that are told apart where interference follows the load."""


class Controls(NamedTuple):
    """What is decided about the network. By default every cell is awake, at full power, and serves its nearest."""

    power: FloatArray | None = None
    """[cell]: a factor on what it sends. It doesn't change who is in which cell."""
    awake: np.ndarray | None = None
    """[cell]. One that is off serves nobody, and interferes with nobody."""
    bias_db: FloatArray | None = None
    """[cell]: added to its RSRP when a user chooses a cell."""
    cell: IntArray | None = None
    """[position]: the user's cell, or -1 for the one with the highest RSRP."""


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

    def take(self, position: IntArray) -> Links:
        return Links._make(each[position] for each in self)

    def sinr_at(self, load: FloatArray) -> FloatArray:
        """While each cell sends on this share of its band. Far cells count at the network's mean."""
        interference = (self.near_power * load[self.near_cell]).sum(axis=1)
        return np.asarray(self.signal / (1 + interference + self.far_power * load.mean()))


def rsrp_db(gains: Gains, cells: CellTable, controls: Controls) -> FloatArray:
    """[position, near cell]: what a user chooses its cell by, relative to the power of the strongest transmitter."""
    offset_db = cells.power_over_noise_db - cells.power_over_noise_db.max()
    if controls.bias_db is not None:
        offset_db = offset_db + controls.bias_db
    if controls.awake is not None:
        offset_db = np.where(controls.awake, offset_db, -np.inf)
    return gains.gain_db + offset_db[gains.cell] if offset_db.any() else gains.gain_db


def serve(gains: Gains, cells: CellTable, controls: Controls, channel: Channel) -> Links:
    """The scenario's `channel` says whether other cells interfere, and whether by their load.

    A user is served by one of the near cells in `gains`. Where nothing could make it choose another, that is just one.
    """
    positions, heard = gains.cell.shape
    if heard == 1 < len(cells) and not (controls.awake is None and controls.bias_db is None):
        raise ValueError("these gains are the nearest cell's alone, so they leave no other to choose")
    first = np.arange(0, positions * heard, heard)
    # Each position's serving cell, as a place in the flattened gains.
    own = first + rsrp_db(gains, cells, controls).argmax(axis=1) if heard > 1 else first
    cell = gains.cell.take(own)
    gain_db = gains.gain_db.take(own)
    if controls.cell is not None:
        cell = np.where(controls.cell < 0, cell, controls.cell)
        own = first + (gains.cell == cell[:, None]).argmax(axis=1)
        is_heard = gains.cell.take(own) == cell
        gain_db = np.where(is_heard, gains.gain_db.take(own), -np.inf)
        own = own[is_heard]

    sent = np.ones(len(cells))
    for factor in (controls.power, controls.awake):
        sent = sent if factor is None else sent * factor
    with np.errstate(divide="ignore"):
        sent_db = cells.power_over_noise_db + 10 * np.log10(sent)
    sinr = signal = from_db(sent_db.take(cell) + gain_db)
    apart = min(NEAR_CELLS, len(cells) - 1) if channel.by_load else 0
    near_cell = np.zeros((positions, apart), np.int64)
    near_power = np.zeros((positions, apart))
    far_power = gains.far_power
    if channel.interference:
        power = from_db(sent_db.take(gains.cell) + gains.gain_db)
        power.put(own, 0)
        if heard < len(cells) and (sent != 1).any():  # far cells count at their mean
            far_power = far_power * np.maximum(sent.sum() - sent.take(gains.cell).sum(axis=1), 0) / (len(cells) - heard)
        sinr = signal / (1 + power.sum(axis=1) + far_power)
        if apart:
            strongest_first = first[:, None] + np.argsort(-power, axis=1)
            kept = strongest_first[:, :apart]
            near_cell[:, : kept.shape[1]] = gains.cell.take(kept)
            near_power[:, : kept.shape[1]] = power.take(kept)
            far_power = far_power + power.take(strongest_first[:, apart:]).sum(axis=1)
    return Links(cell, gain_db, sinr, signal, near_cell, near_power, far_power)
