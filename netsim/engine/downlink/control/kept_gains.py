"""A batch of users' gains, kept so that they can be served again under any controls."""

from collections.abc import Iterator

import numpy as np

from netsim.arrays import IntArray
from netsim.engine.downlink.radio.serving import Paths
from netsim.engine.downlink.radio.tracks import track
from netsim.errors import InputError
from netsim.world.channel.gains import Gains
from netsim.world.downlink import DownlinkWorld
from netsim.world.movement.moments import Moments

MAX_GAINS = 300_000_000


class KeptGains:
    paths: Paths

    def __init__(self, world: DownlinkWorld, user: IntArray) -> None:
        self._world = world
        self.usual = track(world, user, self._hear)
        """Their tracks without a controller."""

    def at(self, position: IntArray) -> Gains:
        """Positions are those of `paths`."""
        gains = self._gains.take(self.paths.at.row[position] if self.paths.stand_still else position)
        return gains._replace(cell=gains.cell.astype(np.int64))

    def _hear(self, paths: Paths) -> Iterator[tuple[Moments, Gains]]:
        self.paths = paths
        shape = len(paths.at.user if paths.stand_still else paths.x_m), near_cells(self._world)
        if shape[0] * shape[1] > MAX_GAINS:
            raise InputError(
                f"a controller needs each user's gains from {shape[1]:,} cells in each frame of its stay, which pass "
                f"the limit of {MAX_GAINS:,}. Take longer frames, fewer users, shorter stays or `drop: static`."
            )
        wanders = self._world.model.config.handover and not paths.stand_still
        wander_db = np.empty(shape) if wanders else 0.0
        self._gains = Gains(np.empty(shape), np.empty(shape, np.int16), np.empty(shape[0]), wander_db)
        stop = 0
        for some, gains in paths.gains(self._world.radio_with_rivals):
            first, stop = stop, stop + len(gains.cell)
            for kept, new in zip(self._gains, gains, strict=True):
                if isinstance(kept, np.ndarray):
                    kept[first:stop] = new
            yield some, gains


def near_cells(world: DownlinkWorld) -> int:
    """How many a position has gains from."""
    return world.shared("near cells", lambda: len(world.radio_with_rivals.typical(np.zeros(1), np.zeros(1)).cell[0]))
