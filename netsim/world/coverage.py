"""Which cell serves a position, and how well."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.link.shannon import from_db
from netsim.scenario.downlink import Downlink
from netsim.world import handover
from netsim.world.losses import Losses, Radio
from netsim.world.mobility import Moments

NEAR_CELLS = 20
"""The interferers that are told apart where interference follows the load."""
_CHUNK = 2048  # positions at a time, so that their arrays over the near cells stay in the processor's cache


class Served(NamedTuple):
    """Each is [position]. `Tracks` explains them."""

    cell: IntArray
    snr: FloatArray
    gain_db: FloatArray
    handovers: IntArray
    steps_ago: FloatArray
    """As in `handover.Chosen`. Only A3's are counted here."""
    alone: FloatArray
    near_cell: IntArray
    near_power: FloatArray
    far_power: FloatArray


class Coverage:
    def __init__(self, config: Downlink, frame_s: float, radio: Radio) -> None:
        self.config, self.radio = config, radio
        self.steps = 1 + 2 * max(math.ceil((frame_s * config.steps_per_s - 1) / 2 - 1e-9), 0)
        """Handover's, in a frame. They are odd, so that one lies at its middle."""
        self.step_s = frame_s / self.steps
        self.near_cells = min(NEAR_CELLS, radio.cells - 1) if config.channel.by_load else 0
        self._chunk = _CHUNK * max(NEAR_CELLS // radio.cells, 1)
        # Then nothing changes for a user who stands still.
        self._steady = not isinstance(config.channel.path_loss, str)
        self._steady &= not config.handover or config.handover.offset_db >= 0

    def serve(self, at: Moments, x_m: FloatArray, y_m: FloatArray) -> Served:
        """Each user's cell at each position: that with the highest mean gain, or the one that handover leaves it."""
        first = at.first[:-1]
        moves = len(x_m) <= len(first) or (x_m[0] != x_m[1] and at.row[1] == 0)  # which mostly settles it
        if self._steady and not moves and all((each == each[first][at.row]).all() for each in (x_m, y_m)):
            return Served._make(each[at.row] for each in self.serve(at.firsts(), x_m[first], y_m[first]))
        cuts = sorted({0, *at.first.searchsorted(np.arange(self._chunk, len(x_m), self._chunk)).tolist(), len(at.user)})
        parts = []
        for one, stop in itertools.pairwise(cuts):
            some, own = at.part(one, stop), slice(at.first[one], at.first[stop])
            losses = self.radio.drawn(some, x_m[own], y_m[own])
            if self.config.handover and at.direction > 0:
                chosen = handover.follow(self.config, self.step_s, some, losses, self.radio.cells)
                parts.append(self._received(losses, self.near_cells, chosen))
            elif self.config.channel.map:
                parts.append(self._received(losses, self.near_cells, handover.keep_in_outage(some.first, losses)))
            else:
                parts.append(self._received(losses, self.near_cells))
        return _joined(parts)

    def typical(self, x_m: FloatArray, y_m: FloatArray) -> Served:
        """What a map of the network would show at these places. It knows no user's draws."""
        chunks = (slice(first, first + _CHUNK) for first in range(0, len(x_m), _CHUNK))
        return _joined([self._received(self.radio.typical(x_m[own], y_m[own]), 0) for own in chunks])

    def _received(self, losses: Losses, near_cells: int, chosen: handover.Chosen | None = None) -> Served:
        loss_db, near, far, _ = losses
        first = np.arange(0, loss_db.size, loss_db.shape[1])
        if chosen:
            cell, handovers, steps_ago = chosen
            at = first + (near == cell[:, None]).argmax(axis=1)
        else:
            at = first + loss_db.argmin(axis=1) if loss_db.shape[1] > 1 else first
            cell, handovers, steps_ago = near.take(at), np.zeros(len(at), np.int64), np.zeros(len(at))
        heard = near.take(at) == cell if chosen else slice(None)
        own_db = np.where(near.take(at) == cell, loss_db.take(at), np.inf) if chosen else loss_db.take(at)
        snr = alone = from_db(self.radio.power_over_noise_db - own_db)
        near_cell, near_power = np.zeros((len(at), near_cells), np.int64), np.zeros((len(at), near_cells))
        if self.config.channel.interference:
            power = from_db(self.radio.power_over_noise_db - loss_db)
            power.put(at[heard], 0)
            snr = alone / (1 + power.sum(axis=1) + far)
            if near_cells:
                order = first[:, None] + np.argsort(-power, axis=1)
                kept = order[:, :near_cells]
                near_cell[:, : kept.shape[1]], near_power[:, : kept.shape[1]] = near.take(kept), power.take(kept)
                far = far + power.take(order[:, near_cells:]).sum(axis=1)
        return Served(cell, snr, -own_db, handovers, steps_ago, alone, near_cell, near_power, far)


def _joined(parts: list[Served]) -> Served:
    return parts[0] if len(parts) == 1 else Served(*(np.concatenate(each) for each in zip(*parts, strict=True)))
