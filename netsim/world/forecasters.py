"""Forecasters: what they see of the past, and the two that need no training."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from netsim.arrays import FloatArray, IntArray
from netsim.errors import suggest

_SHADOW_M = 50.0


class LogColumns(dict[str, FloatArray]):
    """A dict that says which columns there are."""

    def __missing__(self, name: str) -> FloatArray:
        hint = suggest(str(name), self) if self else "Only a table in downlink.users.rates can have any."
        raise KeyError(f"history.columns has no column of numbers called {name}. {hint}")


@dataclass(frozen=True)
class History:
    """What is known of some users now. Its arrays are read-only.

    Frames run from the oldest to the current one, which is the last. They reach back to before a user's request. Before
    the start of its drive in a log, the first values are repeated.
    """

    user: IntArray
    now_s: FloatArray
    """Both are [user]."""
    rate_bps: FloatArray
    """[user, frame]: the mean rate. On measured rates, the current frame has the latest reading."""
    cell: IntArray
    x_m: FloatArray
    y_m: FloatArray
    """Each is [user, frame]. Measured rates have no positions, so these are NaN."""
    ahead: int
    """How many frames to predict, the current one included."""
    frame_s: float
    map_at: Callable[[ArrayLike, ArrayLike], tuple[FloatArray, IntArray]]
    """`rate_at` and the best cell, for the cost of one."""
    columns: dict[str, FloatArray] = field(default_factory=LogColumns)
    """[user, frame] for each of a log's other columns of numbers, by its header: the latest reading in each frame."""

    def rate_at(self, x_m: ArrayLike, y_m: ArrayLike) -> FloatArray:
        """The mean rate outdoors at these places, in their shape, by a map that knows no user's shadowing.

        With a row for each user, it knows the loss of that user's car.
        """
        return self.map_at(x_m, y_m)[0]


class Forecaster(ABC):
    """Predicts users' mean rates from their past. Each run gets a deep copy of it as it was constructed."""

    @abstractmethod
    def predict(self, history: History) -> ArrayLike | tuple[ArrayLike, ArrayLike]:
        """rate_bps[user, frame] for `history.ahead` frames from the current one on; or that and cell[user, frame].

        The rates may also be [draw, user, frame]: equally likely futures. Without cells, each user is taken to stay in
        its own.
        """


class Persistence(Forecaster):
    """Everything stays as it is now."""

    def predict(self, history: History) -> FloatArray:
        return np.repeat(history.rate_bps[:, -1:], history.ahead, axis=1)


class RadioMap(Forecaster):
    """Each user carries straight on, over the map of mean gains.

    Where it is now better or worse off than the map says, that fades with the distance travelled, as shadowing does.
    """

    def predict(self, history: History) -> tuple[FloatArray, IntArray]:
        place = history.x_m[:, -3:] + 1j * history.y_m[:, -3:]
        steps = np.diff(place, axis=1, prepend=place[:, :1])[:, -2:]
        before, last = steps[:, :1], steps[:, -1:]
        jumped = (np.abs(last) > 3 * np.abs(before)) & (before != 0)  # off one end of a road, and on at the other
        moved = np.where(jumped, before, last) * np.arange(history.ahead)
        rate_bps, cell = history.map_at((place[:, -1:] + moved).real, (place[:, -1:] + moved).imag)
        now_bps = history.rate_bps[:, -1:]
        kept = np.exp(-np.abs(moved) / _SHADOW_M)
        better_by = np.divide(now_bps, rate_bps[:, :1], out=np.ones_like(now_bps), where=rate_bps[:, :1] > 0)
        rate_bps = rate_bps * better_by**kept
        rate_bps[:, :1] = now_bps
        return rate_bps, np.where((cell == cell[:, :1]) & (kept > 0.5), history.cell[:, -1:], cell)
