"""The mean gains from cells to users, whatever they come from."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.link.shannon import from_db
from netsim.world.draws import Streams
from netsim.world.movement.moments import Moments, Positions
from netsim.world.network.cells import CellTable


class Gains(NamedTuple):
    gain_db: FloatArray
    cell: IntArray
    """Both are [position, near cell]. A gain of -inf is a cell that isn't heard."""
    far_power: FloatArray
    """[position]: the mean power from all other cells, over the noise. It may be 0 where they don't interfere."""
    wander_db: FloatArray | float = 0.0
    """For handover: how far shadowing strays between the position before and this one."""
    far_small: FloatArray | float = 0.0
    """The part of `far_power` that is from small cells, if there are macro cells too."""
    in_sight: np.ndarray | bool = True
    """[position, near cell]: whether a direct ray arrives. It is worked out only for Rician fading."""

    def less(self, loss_db: FloatArray) -> Gains:
        """With this loss, [position], from all cells."""
        if not loss_db.any():
            return self
        kept = from_db(-loss_db)
        gain_db = self.gain_db - loss_db[:, None]
        return self._replace(gain_db=gain_db, far_power=self.far_power * kept, far_small=self.far_small * kept)


class Radio(ABC):
    """A channel that is made of gains: from sites and path loss, or from a map. The other kind is `MeasuredRates`."""

    cells: CellTable
    power_over_noise_db: FloatArray
    """[cell]: what it sends at full power, over a user's noise."""
    digest = ""
    """Of the files that it was read from."""

    @abstractmethod
    def drawn(self, at: Moments, x_m: FloatArray, y_m: FloatArray) -> Gains:
        """Those that these users meet."""

    @abstractmethod
    def typical(self, x_m: FloatArray, y_m: FloatArray) -> Gains:
        """Those of any user outdoors: the mean in dB of all that is drawn."""

    @abstractmethod
    def distance_m(self, x_m: FloatArray, y_m: FloatArray) -> FloatArray:
        """To the nearest site, or point of a map."""

    @property
    def noise_w(self) -> float:
        """A user's, over the whole band."""
        return float(self.cells.power_w[0] / from_db(self.power_over_noise_db[0]))

    def of_trial(self, streams: Streams) -> Radio:
        """With that trial's small cells."""
        return self

    def with_rivals(self) -> Radio:
        """The same, with the gains of all near cells even where the nearest is always the best."""
        return self

    def fold(self, x_m: FloatArray, y_m: FloatArray) -> Positions:
        """With wrap-around, the same places among the sites."""
        return x_m, y_m
