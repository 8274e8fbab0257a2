"""Between a policy's views and decisions, and an agent's observations and actions.

An episode and a trial go through these same classes, which is why they give the same scores.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netsim.arrays import NOBODY, FloatArray, IntArray
from netsim.envs.features import Observation, most_power_mw, observe_slot, within_budget
from netsim.envs.seats import Seats
from netsim.errors import PolicyError
from netsim.policy.base import PowerAllocator, Scheduler, compiled
from netsim.policy.forecast import Forecast
from netsim.policy.views import Slot, Uplink
from netsim.runtime.jit import kernel

Action = NDArray[np.float32]
_LAST_IN_LINE = 1e-300


@dataclass(frozen=True)
class AgentSpec:
    seats: int
    observe: Callable[..., Any] | None
    slot_features: int
    """The number of compiled ones, which are used without `observe`."""
    act: Callable[[Observation], Any] | None = None
    grows: bool = False
    """Whether users beyond the seats get further sets of them, each with its own call of `act`."""
    names: tuple[str, ...] = ()
    """The features that a trained agent knows. Another scenario's `observe` may give more, which it isn't shown."""


class Agent:
    """The part of a policy that seats users, observes them and asks for actions."""

    agent_spec: AgentSpec

    @cached_property
    def seating(self) -> Seats:
        return Seats(self.agent_spec.seats, self.agent_spec.grows)

    def observation(self, user: IntArray, *views: Any) -> tuple[Observation, IntArray, int]:
        """With the user that each seat shows, and the number of these users who have no seat."""
        seats = self.seating
        shown = np.full(len(seats.user), NOBODY)
        if self.agent_spec.observe is None:
            out = np.empty((len(shown), self.agent_spec.slot_features), np.float32)
            return out, shown, observe_slot(views[0], seats, out, shown)
        names, values = columns(self.agent_spec.observe(*views), len(user))
        if (known := self.agent_spec.names) and names != known:
            if lacking := [name for name in known if name not in names]:
                raise PolicyError(f"the agent observes {lacking[0]!r}, and this scenario has no such feature")
            names, values = known, values[:, [names.index(name) for name in known]]
        seat = seats.of[user]
        out = np.zeros((len(shown), 1 + len(names)), np.float32)
        seated = seat != NOBODY
        shown[seat[seated]] = user[seated]
        out[seat[seated], 0] = 1
        out[seat[seated], 1:] = values[seated]
        return out, shown, len(user) - int(seated.sum())

    def ask(self, user: IntArray, *views: Any) -> Action:
        act = self.agent_spec.act
        count = self.agent_spec.seats
        assert act
        sets = self.observation(user, *views)[0]
        return np.concatenate([checked(act(sets[at : at + count]), (count,)) for at in range(0, len(sets), count)])

    def spread(self, action: Action, user: IntArray, unseated: Any) -> FloatArray:
        """[user], from [seat]."""
        seat = self.seating.of[user]
        return np.where(seat == NOBODY, unseated, action[seat].astype(float).clip(-1, 1))


class SlotAgent(Agent, Scheduler):
    def uses_forecast(self) -> bool:
        """Only `on_frame` tells a policy who has left. An episode, which has no `act`, knows that by itself."""
        return self.agent_spec.act is not None

    def on_frame(self, slot: Slot, forecast: Forecast) -> None:
        self.seating.reserve_cells(forecast.cells)
        self.seating.assign(slot.user)

    def priority(self, slot: Slot) -> FloatArray:
        priority = np.empty(len(slot.user))
        prioritise(self.ask(slot.user, slot), self.seating, slot.user, priority)
        return priority


@kernel
def prioritise(action: Action, seats: Seats, user: IntArray, out: FloatArray) -> None:
    """Users without a seat get the slots that the agent leaves idle."""
    for i in range(len(user)):
        seat = seats.of[user[i]]
        out[i] = _LAST_IN_LINE if seat == NOBODY else action[seat]
    for i in range(len(user)):  # by itself this has no branch to guess wrongly
        out[i] = min(out[i], 1.0) if out[i] > 0 else -np.inf


class FrameAgent(Agent):
    """It is mixed into the class of a rule."""

    local = False

    def on_frame(self, slot: Slot, forecast: Forecast) -> Any:
        self.seating.assign(slot.user)
        return self.decide(self.ask(slot.user, slot, forecast), slot, forecast)

    def decide(self, action: Action, slot: Slot, forecast: Forecast) -> Any:
        slot.memory[0] = self.spread(action, slot.user, slot.memory[0])
        return super().on_frame(slot, forecast)  # type: ignore[misc]


class Choosy(Scheduler):
    """A user takes a slot whose rate is at least √((1 + a) / (1 − a)) times its mean, for its action a.

    Of those who would, a cell serves the one who clears its bar by the most.
    """

    memory = (0.0,)

    @compiled
    def priority(self, slot: Slot) -> FloatArray:
        margin = np.empty(len(slot.user))
        for i in range(len(margin)):
            action = slot.memory[0, i]
            quality = slot.rate_bps[i] / max(slot.mean_rate_bps[i], 1e-100)
            squared = quality * quality * (1 - action) / max(1 + action, 1e-9)
            margin[i] = squared if squared >= 1 - 1e-9 else -np.inf
        return margin


class UplinkAgent(Agent, PowerAllocator):
    def allocate(self, uplink: Uplink) -> FloatArray:
        device = np.arange(len(uplink.max_power_mw))
        self.seating.assign(device)
        return self.decide(self.ask(device, uplink), uplink)

    def decide(self, action: Action, uplink: Uplink) -> FloatArray:
        most_mw = most_power_mw(uplink)
        return within_budget((1 + self.spread(action, np.arange(len(most_mw)), 0.0)) / 2 * most_mw, uplink)


def checked(action: Any, shape: tuple[int, ...]) -> Action:
    try:
        array = np.ascontiguousarray(action, np.float32)
    except TypeError, ValueError:
        raise PolicyError(f"the action is {repr(action)[:60]}, and should be a number for each seat") from None
    if array.shape == (*shape, 1):  # as from a network that is applied to each row
        array = array.reshape(shape)
    if array.shape != shape:
        raise PolicyError(f"the action has the shape {array.shape}, and should have {shape}: a number for each seat")
    if math.isnan(array.min()):
        raise PolicyError(f"the action is NaN at {np.argwhere(np.isnan(array))[0].tolist()}")
    return array


def columns(observed: Any, users: int) -> tuple[tuple[str, ...], FloatArray]:
    """The names and the [user, feature] values of what an `observe` function returned."""
    try:
        if isinstance(observed, Mapping):
            names, values = tuple(observed), np.array(list(observed.values()), float).T
        else:
            values = np.asarray(observed, float)
            names = tuple(f"feature_{k}" for k in range(values.shape[1]))
        fits = values.shape == (users, len(names))
    except TypeError, ValueError, IndexError:
        fits = False
    if not fits:
        raise PolicyError(f"observe should return {{name: [user]}} or an array [user, feature], for {users} users")
    if not (usable := np.abs(values) <= np.finfo(np.float32).max).all():
        raise PolicyError(
            f"observe returned NaN, or a number too large for float32, in {names[usable.all(0).argmin()]}"
        )
    return names, values
