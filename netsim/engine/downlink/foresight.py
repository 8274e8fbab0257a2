"""When a policy is shown the forecast, for whom, and what becomes of its answer.

`consult` asks whatever is due before the slot `now`, and returns the slot at which to be consulted again.
"""

from functools import partial
from typing import Any

import numpy as np
import simpy

from netsim.arrays import NEVER, FloatArray, IntArray
from netsim.engine.decisions import checked_plan, checked_wait
from netsim.engine.downlink.following import AVERAGING_SLOTS, planned_bits
from netsim.engine.downlink.network import Network
from netsim.engine.downlink.plain_rules import PlainRule
from netsim.engine.downlink.rules import CompiledRule
from netsim.engine.questions import Forward, Process, Question
from netsim.policy.forecast import Forecast


class Previewing:
    """A scheduler's `on_frame`: at each frame's start, on arrivals, and when it has asked to be woken."""

    def __init__(self, network: Network, plain: PlainRule, local: bool, rule: CompiledRule | None) -> None:
        self.network = network
        self.plain = plain
        self.local = local
        self.rule = rule
        self.newcomers: list[int] = []
        self._frame_stop = self._wake = 0
        self._wakes: dict[int, int] = {}
        """For a local scheduler: the slot in this frame at which each user is due."""

    def expire(self) -> None:
        """The controls have changed."""
        self._frame_stop = self._wake = 0

    def consult(self, now: int) -> Forward:
        if not self.newcomers and now < self._wake:
            return self._wake
        network = self.network
        clock = self.network.world.clock
        due = self.newcomers + [user for user, slot in self._wakes.items() if slot <= now]
        everyone = not self.local or now >= self._frame_stop
        column = network.foreseen(None if everyone else np.array(due, np.int64))
        user = network.user[column]
        self.newcomers = []
        self._wake = self._frame_stop = (now // clock.slots_per_frame + 1) * clock.slots_per_frame
        dropped = {*due, *user.tolist()}
        self._wakes = {} if everyone else {each: slot for each, slot in self._wakes.items() if each not in dropped}

        def answer(decision: Any) -> None:
            wait_s = np.minimum(checked_wait(decision, len(user)), clock.frame_s)
            wake = now + np.maximum(clock.each_slots(wait_s), 1)
            self._wake = int(wake.min(initial=self._wake))
            if self.local:
                each = zip(user.tolist(), np.broadcast_to(wake, len(user)).tolist(), strict=True)
                self._wakes |= {key: slot for key, slot in each if slot < self._frame_stop}
            if self.rule:
                self.rule.load()

        if everyone or len(column):
            if self.rule:
                self.rule.store()
            yield Question("on_frame", lambda: (*self.plain.view(), network.forecast(column)), answer)
        self._wake = min([self._wake, *self._wakes.values()])
        return self._wake


class Planning:
    """A planner's `plan`: on arrivals, when the controls change, and every `replan_s`.

    A local planner meets an arrival with a plan for that cell's users, which ignores everyone else. That holds for the
    rest of the frame, and everyone is planned again when the next averaging period starts.
    """

    def __init__(self, env: simpy.Environment, network: Network, local: bool, guard: bool) -> None:
        self.network = network
        self.local = local
        self.guard = guard
        self.newcomers: list[int] = []
        self.first_share: FloatArray | None = None
        network.state.targets = np.zeros(1)
        self._used = 1
        self._stale_from = NEVER
        clock = network.world.clock
        foresight = network.world.model.config.forecast
        self._per_frame = clock.slots_per_frame
        self._period = -(-AVERAGING_SLOTS // self._per_frame) * self._per_frame
        # A video's plan ages with each stall and change of level.
        ages_s = [film.config.buffer_s / 4 for film in network.world.model.demand.films.values()]
        ages_s = [max(each // clock.frame_s, 1) * clock.frame_s for each in ages_s]
        ages_s += [foresight.horizon_s / 2] if foresight.horizon_s else []
        if not network.world.model.forecaster.foresees:  # whose every frame brings news
            ages_s.append(max((1 + 1e-9) // clock.frame_s, 1) * clock.frame_s)
        if replan_s := foresight.replan_s or min(ages_s, default=0):
            env.process(self._replan(env, max(clock.slots(replan_s), 1)))

    def expire(self) -> None:
        """Plan for everyone again, before the next slot."""
        self._stale_from = 0

    def consult(self, now: int) -> Forward:
        network = self.network
        if self.newcomers or now >= self._stale_from:
            column = everyone = network.foreseen()
            if self.local and now < self._stale_from and now % self._period:
                near = network.foreseen(np.array(self.newcomers, np.int64))
                column = near if 2 * len(near) < len(everyone) else everyone
            self.newcomers = []
            self._stale_from = (now // self._period + 1) * self._period
            if column is everyone:
                self._stale_from = NEVER
                self._used = 1
                network.present.plan_last[:] = 0
            if len(column):
                forecast = network.forecast(column)
                yield Question("plan", lambda: (forecast,), partial(self._follow, column, forecast))
        return self._stale_from

    def _follow(self, column: IntArray, forecast: Forecast, decision: Any) -> None:
        state = self.network.state
        users = self.network.present
        share = checked_plan(decision, forecast.rate_bps.shape)
        if self.first_share is None:
            self.first_share = share
        bits = users.delivered_bits[column, None] + planned_bits(share, forecast, self.guard)
        first = self._used
        self._used += bits.size
        if self._used > len(state.targets):
            state.targets = np.concatenate([state.targets, np.empty(self._used)])
        state.targets[first : self._used] = bits.ravel()
        starts = np.arange(first, self._used, bits.shape[1])
        users.plan[column] = starts - state.slot // self._per_frame
        users.plan_last[column] = starts + bits.shape[1] - 1
        state.frame_stop = 0  # so that the follower is told at once

    def _replan(self, env: simpy.Environment, slots: int) -> Process:
        while True:
            yield env.timeout(slots)
            self.expire()
