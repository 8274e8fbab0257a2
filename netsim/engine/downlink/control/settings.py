"""The controls as a controller has set them, and the checks on its answers."""

import math
import numbers
from typing import Any

import numpy as np

from netsim.arrays import NEVER, FloatArray, IntArray, frozen
from netsim.engine import decisions
from netsim.engine.downlink.radio.serve import BIAS_LIMIT_DB
from netsim.errors import InputError, PolicyError
from netsim.policy.base import Controller
from netsim.policy.controls import Controls
from netsim.scenario.downlink import Downlink
from netsim.scenario.schema import MAX_SLOTS, Clock
from netsim.world.downlink import DownlinkWorld

_TOLERANCE = 1e-6


class Settings:
    def __init__(self, world: DownlinkWorld) -> None:
        cells = world.model.cells
        self.of_cells = Controls(frozen(np.ones(cells)), frozen(np.ones(cells, bool)), frozen(np.zeros(cells)))
        self.put = np.full(len(world.requests), -1)
        """[user]: its `cell`."""
        self.ready = np.zeros(cells, np.int64)
        """[cell]: the slot at which it has woken."""
        self._prbs = world.model.carrier.prbs
        self._wake_slots = world.model.energy.wake_slots

    def change(self, new: Controls, user: IntArray, now: int) -> np.ndarray:
        """To these, which are whole. Returns which cells are switched on."""
        woken: np.ndarray = new.awake & ~self.of_cells.awake
        self.ready[woken] = now + self._wake_slots[woken]
        self.of_cells = new._replace(cell=None)
        self.put[user] = new.cell
        return woken

    def stated(self, user: IntArray) -> Controls:
        return self.of_cells._replace(cell=frozen(self.put[user]))

    def in_force(self, now: int) -> Controls:
        """Those of the cells, of which one that is still waking is off."""
        return for_serving(self.of_cells._replace(awake=self.of_cells.awake & (self.ready <= now)), self._prbs)

    def next_waking(self, now: int) -> int:
        return int(self.ready[(self.ready > now) & self.of_cells.awake].min(initial=NEVER))


def for_serving(controls: Controls, prbs: IntArray) -> Controls:
    """With the powers that are really sent on subbands of so many PRBs."""
    power = controls.power
    if power.ndim == 1:
        return controls
    if (power == power[:, :1]).all():  # one number is much quicker to serve
        return controls._replace(power=power[:, 0])
    # NR's subbands may differ in width, and more on the wider ones would pass the cell's full power.
    return controls._replace(power=power / np.maximum(power @ prbs / prbs.sum(), 1)[:, None])


def are_same(one: Controls, other: Controls) -> bool:
    return all(a is b or (a.shape == b.shape and (a == b).all()) for a, b in zip(one, other, strict=True))


def checked(decision: Any, present: Controls, subbands: int, source: str = "control returned") -> Controls:
    """The whole controls, once this decision has changed the `present` ones."""
    if decision is None:
        return present
    if not isinstance(decision, Controls):
        raise PolicyError(f"{source} {repr(decision)[:60]}, and not netsim.Controls(...)")
    cells = len(present.awake)
    new = {}
    if decision.power is not None:
        by_subband = decisions.dimensions(decision.power) == 2
        meaning = "a factor for each cell, or for each cell and subband"
        power = _numbers(decision, "power", (cells, subbands) if by_subband else (cells,), meaning, source)
        _refuse(~(power >= 0), power, source, "power", "a factor from 0 up")
        mean = power.mean(axis=1) if by_subband else power
        _refuse(mean > 1 + _TOLERANCE, mean, source, "power", "at most 1, as a mean over the cell's subbands")
        new["power"] = power
    if decision.awake is not None:
        awake = _numbers(decision, "awake", (cells,), "True or False for each cell", source)
        _refuse((awake != 0) & (awake != 1), awake, source, "awake", "True or False")
        new["awake"] = awake == 1
    if decision.bias_db is not None:
        new["bias_db"] = bias_db = _numbers(decision, "bias_db", (cells,), "a number for each cell", source)
        _refuse(~(np.abs(bias_db) <= BIAS_LIMIT_DB), bias_db, source, "bias_db", f"within {BIAS_LIMIT_DB:,.0f} of 0")
    if decision.cell is not None:
        cell = _numbers(decision, "cell", present.cell.shape, "a cell or -1 for each of network.user", source)
        is_cell = (cell >= -1) & (cell < cells) & (cell == np.round(cell))
        _refuse(~is_cell, cell, source, "cell", f"a whole number from -1 to {cells - 1}")
        new["cell"] = cell.astype(np.int64)
    return present._replace(**{name: frozen(values) for name, values in new.items()})


def period_slots(controller: Controller, clock: Clock) -> int:
    period_s: Any = controller.period_s
    if isinstance(period_s, bool) or not isinstance(period_s, numbers.Real) or not float(period_s) >= 0:
        raise PolicyError(f"period_s should be a number of seconds from 0 up, not {period_s!r}")
    frames = min(float(period_s) / clock.frame_s, 2 * MAX_SLOTS)
    return max(math.ceil(frames - 1e-6), 1) * clock.slots_per_frame


def check_has_gains(downlink: Downlink) -> None:
    if downlink.users.rates:
        raise InputError("measured rates have no gains, so a controller could change nothing about them")


def check_period(controller: Controller) -> None:
    """Before any trial."""
    try:
        period_slots(controller, Clock())
    except PolicyError as error:
        raise InputError(str(error)) from None


def _numbers(decision: Controls, name: str, shape: tuple[int, ...], meaning: str, source: str) -> FloatArray:
    """A copy, as the controller may go on writing to its own."""
    try:
        return decisions.numbers(getattr(decision, name), shape, "it", meaning).astype(float, order="C")
    except PolicyError as error:
        raise PolicyError(f"{source} Controls with a wrong {name}: {error}") from None


def _refuse(is_wrong: np.ndarray, values: FloatArray, source: str, name: str, wanted: str) -> None:
    if is_wrong.any():
        at = np.argwhere(is_wrong)[0].tolist()
        raise PolicyError(f"{source} Controls whose {name}{at} is {values[tuple(at)]:.8g}, and should be {wanted}")
