"""Loading the forecaster that a scenario names, and calling it."""

import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.errors import InputError, blaming
from netsim.runtime import plugins
from netsim.runtime.storage import digest
from netsim.scenario.foresight import BY
from netsim.world.forecasters import Forecaster, History, Persistence, RadioMap
from netsim.world.own_code import load_code

_MOST_BPS = 1e15
_PLAIN = {"persistence": Persistence, "radio-map": RadioMap}


class Prediction(NamedTuple):
    futures_bps: FloatArray
    """[draw, user, frame]"""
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
            rate_bps, *more = (np.asarray(each) for each in (answer if isinstance(answer, tuple) else [answer]))
        except Exception as error:
            raise self._fault(f"failed: {plugins.describe(error)}") from error
        if len(more) > 1:
            raise self._fault(f"returned {1 + len(more)} arrays, and should return rate_bps, or rate_bps and cell")
        cell = more[0] if more else np.repeat(history.cell[:, -1:], history.ahead, axis=1)
        shape = len(history.user), history.ahead
        draws = max(len(rate_bps), 1) if rate_bps.ndim == 3 else 1
        for each, shapes in ((rate_bps, [shape, (draws, *shape)]), (cell, [shape])):
            if each.shape not in shapes or each.dtype.kind not in "iuf":
                wanted = f"[user, ahead] = {shape}. Rates may also be [draw, user, ahead]"
                raise self._fault(f"returned {each.dtype} of the shape {each.shape}, not numbers {wanted}")
        if (bad := ~((rate_bps >= 0) & (rate_bps <= _MOST_BPS))).any():
            raise self._fault(f"returned the rate {rate_bps[bad][0]:g}. Rates are in bit/s, from 0 to {_MOST_BPS:g}")
        if (bad := ~((cell >= 0) & (cell < cells) & (cell == np.floor(cell)))).any():
            raise self._fault(f"returned the cell {cell[bad][0]:g}. Cells are whole numbers from 0 to {cells - 1}")
        return Prediction(rate_bps.reshape(draws, *shape).astype(float, order="C"), cell.astype(np.int64, order="C"))

    def _fault(self, text: str) -> InputError:
        return InputError(f"{type(self.forecaster).__name__}.predict {text}", BY)


@dataclass(frozen=True)
class Untrained:
    """`analogues` without logs to learn from. The engine trains it on training worlds, when it is first needed."""

    draws: int
    foresees = False
    code = ()

    @property
    def digest(self) -> str:
        return f"analogues {self.draws}"


def load(by: Any) -> Oracle | Predictor:
    """A name, a reference to the user's class, or an instance."""
    if by == "oracle":
        return Oracle()
    if isinstance(by, str) and by in _PLAIN:
        return Predictor(_PLAIN[by](), by)
    with blaming(BY):
        code = load_code(by) if isinstance(by, str) else plugins.of(by if isinstance(by, type) else type(by))
        if not (isinstance(code.value, type) and issubclass(code.value, Forecaster)):
            raise InputError(f"{code.name} should be a subclass of netsim.Forecaster")
        try:
            made = copy.deepcopy(by if isinstance(by, Forecaster) else code())
        except Exception as error:
            raise InputError(f"{code.name} can't be made and copied: {plugins.describe(error)}") from error
    # What it holds counts too, such as a trained model that it has read from a file.
    return Predictor(made, digest(code.digest, plugins.state_digest(vars(made))), (type(made),))
