"""Forecasters: what they see of the past, the built-in ones, and calling them."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from netsim.arrays import FloatArray, IntArray
from netsim.errors import InputError, blaming
from netsim.runtime import plugins
from netsim.runtime.storage import digest
from netsim.world.own_code import load_code

KEY = "downlink.forecast.by"
_MOST_BPS = 1e15
_SHADOW_M = 50.0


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

    def rate_at(self, x_m: ArrayLike, y_m: ArrayLike) -> FloatArray:
        """The mean rate outdoors at these places, in their shape, by a map that knows no user's shadowing."""
        return self.map_at(x_m, y_m)[0]


class Forecaster(ABC):
    """Predicts users' mean rates from their past. Each run gets a deep copy of it as it was constructed."""

    @abstractmethod
    def predict(self, history: History) -> ArrayLike | tuple[ArrayLike, ArrayLike]:
        """rate_bps[user, frame] for `history.ahead` frames from the current one on; or that and cell[user, frame].

        Without cells, each user is taken to stay in its own.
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


_BUILT_IN = {"persistence": Persistence, "radio-map": RadioMap}


class Prediction(NamedTuple):
    rate_bps: FloatArray
    cell: IntArray


class Oracle:
    """It is told the true future. The engine adds the errors of `forecast.gain_error_db` and `bandwidth_error`."""

    foresees = True
    digest = "oracle"
    code = ()

    def fresh(self) -> Oracle:
        return self


@dataclass(frozen=True)
class Predictor:
    """A forecaster that sees only the past, and whose answers are checked."""

    forecaster: Forecaster
    digest: str
    code: tuple[type, ...] = ()
    """The user's own, which workers need."""
    foresees = False

    def fresh(self) -> Predictor:
        return replace(self, forecaster=copy.deepcopy(self.forecaster))

    def __call__(self, history: History, cells: int) -> Prediction:
        try:
            answer: Any = self.forecaster.predict(history)
            parts = [np.asarray(each) for each in (answer if isinstance(answer, tuple) else [answer])]
        except Exception as error:
            raise self._fault(f"failed: {plugins.describe(error)}") from error
        shape = len(history.user), history.ahead
        if len(parts) not in (1, 2):
            raise self._fault(f"returned {len(parts)} arrays, and should return rate_bps, or rate_bps and cell")
        for each in parts:
            if each.shape != shape or each.dtype.kind not in "iuf":
                raise self._fault(
                    f"returned {each.dtype} of the shape {each.shape}, not numbers [user, ahead] = {shape}"
                )
        if (bad := ~((parts[0] >= 0) & (parts[0] <= _MOST_BPS))).any():
            raise self._fault(f"returned the rate {parts[0][bad][0]:g}. Rates are in bit/s, from 0 to {_MOST_BPS:g}")
        cell = parts[1] if len(parts) == 2 else np.repeat(history.cell[:, -1:], history.ahead, axis=1)
        if (bad := ~((cell >= 0) & (cell < cells) & (cell == np.floor(cell)))).any():
            raise self._fault(f"returned the cell {cell[bad][0]:g}. Cells are whole numbers from 0 to {cells - 1}")
        return Prediction(parts[0].astype(float, order="C"), cell.astype(np.int64, order="C"))

    def _fault(self, text: str) -> InputError:
        return InputError(f"{type(self.forecaster).__name__}.predict {text}", KEY)


def load(by: str) -> Oracle | Predictor:
    if by == "oracle":
        return Oracle()
    if by in _BUILT_IN:
        return Predictor(_BUILT_IN[by](), by)
    with blaming(KEY):
        code = load_code(by)
        if not (isinstance(code.value, type) and issubclass(code.value, Forecaster)):
            raise InputError(f"{code.name} should be a subclass of netsim.Forecaster")
        try:
            made = code()
            copy.deepcopy(made)
        except Exception as error:
            raise InputError(f"{code.name} can't be made: {plugins.describe(error)}") from error
    # What it holds counts too, such as a trained model that it has read from a file.
    return Predictor(made, digest(code.digest, plugins.state_digest(vars(made))), (type(made),))
