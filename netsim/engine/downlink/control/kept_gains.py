"""A batch of users' gains, kept so that they can be served again under any controls."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from netsim.arrays import IntArray, element
from netsim.engine.downlink.radio.serving import Paths
from netsim.engine.downlink.radio.tracks import track
from netsim.errors import InputError
from netsim.world.channel.gains import Gains
from netsim.world.downlink import DownlinkWorld
from netsim.world.movement.moments import Moments

MAX_GAINS = 300_000_000
_MOST_SHARED = 5_000_000


class KeptGains:
    paths: Paths

    def __init__(self, world: DownlinkWorld, user: IntArray) -> None:
        self.usual = track(world, user, partial(self._hear, world))
        """Their tracks without a controller."""

    @classmethod
    def first(cls, world: DownlinkWorld, user: IntArray) -> KeptGains:
        """Of the first batch, which a trial's controllers share unless it would take much memory meanwhile."""
        shared = world.shared("first kept gains", list[KeptGains])
        if shared:
            return shared[0]
        kept = cls(world, user)
        if kept._gains.cell.size <= _MOST_SHARED:
            shared.append(kept)
        return kept

    def at(self, position: IntArray, for_a3: bool = False) -> Gains:
        """Positions are those of `paths`."""
        row = self.paths.at.row[position] if self.paths.stand_still else position
        gain_db, cell, far_power, wander_db, far_small, in_sight = self._gains
        wander_db = wander_db.take(row, axis=0) if for_a3 and isinstance(wander_db, np.ndarray) else 0.0
        by_cell = gain_db.take(row, axis=0), cell.take(row, axis=0)
        return Gains(*by_cell, far_power[row], wander_db, element(far_small, row), element(in_sight, row))

    def _hear(self, world: DownlinkWorld, paths: Paths) -> Iterator[tuple[Moments, Gains]]:
        self.paths = paths
        shape = len(paths.at.user if paths.stand_still else paths.x_m), near_cells(world)
        if shape[0] * shape[1] > MAX_GAINS:
            raise InputError(
                f"a controller needs each user's gains from {shape[1]:,} cells in each frame of its stay, which pass "
                f"the limit of {MAX_GAINS:,}. Take longer frames, fewer users, shorter stays or `drop: static`."
            )
        wanders = world.model.config.handover and not paths.stand_still
        wander_db = np.empty(shape) if wanders else 0.0
        far_small = np.empty(shape[0]) if np.ptp(world.radio.cells.tier) else 0.0
        in_sight = np.empty(shape, bool) if world.model.carrier.k_factor else True
        far_power = np.empty(shape[0])
        self._gains = Gains(np.empty(shape), np.empty(shape, np.int16), far_power, wander_db, far_small, in_sight)
        stop = 0
        for some, gains in paths.gains(world.radio_with_rivals):
            first, stop = stop, stop + len(gains.cell)
            for kept, new in zip(self._gains, gains, strict=True):
                if isinstance(kept, np.ndarray):
                    kept[first:stop] = new
            yield some, gains


def near_cells(world: DownlinkWorld) -> int:
    """How many a position has gains from."""
    return world.shared("near cells", lambda: len(world.radio_with_rivals.typical(np.zeros(1), np.zeros(1)).cell[0]))
