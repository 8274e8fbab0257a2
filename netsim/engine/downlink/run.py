"""The downlink's SimPy processes. Time is in whole slots."""

from collections.abc import Generator
from time import perf_counter

import simpy

from netsim.arrays import FloatArray
from netsim.engine.decisions import checked_plan, checked_wait
from netsim.engine.downlink.cells import Cells
from netsim.engine.downlink.following import Follower, bits_left
from netsim.policy.base import Planner, Scheduler
from netsim.world.downlink import DownlinkWorld

Process = Generator[simpy.Event, None, None]


class DownlinkRun:
    """One policy in one world.

    Each event first runs the slots since the last one, and then only notes what has changed. The policy hears of it
    when the next slot is run, so the order of events at the same time doesn't matter.
    """

    def __init__(
        self, env: simpy.Environment, world: DownlinkWorld, policy: Scheduler | Planner, guard: bool, logged: range
    ) -> None:
        self.env, self.world, self.policy, self.guard = env, world, policy, guard
        self.cells = Cells(world, Follower() if isinstance(policy, Planner) else policy, logged)
        self.decision_time_s = 0.0
        self.first_plan: FloatArray | None = None
        self._uses_forecast = policy.uses_forecast()
        self._next_slot = 0
        self._plan_is_stale = True
        self._arrivals = env.process(self._arrive())
        env.process(self._frames())
        foresight, warmup = world.model.config.forecast, world.clock.slots(world.model.config.users.warmup_s)
        if isinstance(policy, Planner) and (replan_s := foresight.replan_s or (foresight.horizon_s or 0) / 2):
            env.process(self._replan(max(world.clock.slots(replan_s), 1)))
        self.warmup_grants = 0
        if warmup:
            env.process(self._warm_up(warmup))

    def _arrive(self) -> Process:
        arrival, first = self.world.requests.arrival, 0
        while first < len(arrival):
            yield self.env.timeout(int(arrival[first]) - self.env.now)
            self._catch_up()
            stop = int(arrival.searchsorted(arrival[first], "right"))
            self.cells.admit(first, stop)
            self._plan_is_stale, first = True, stop

    def _frames(self) -> Process:
        while self._arrivals.is_alive or self.cells.waiting:
            yield self.env.timeout(self.world.clock.slots_per_frame)
            self._catch_up()

    def _replan(self, slots: int) -> Process:
        while self._arrivals.is_alive or self.cells.waiting:
            yield self.env.timeout(slots)
            self._catch_up()
            self._plan_is_stale = True

    def _warm_up(self, slots: int) -> Process:
        yield self.env.timeout(slots)
        self._catch_up()
        self.warmup_grants = self.cells.grants

    def _catch_up(self) -> None:
        first, stop = self._next_slot, int(self.env.now)
        self._next_slot = stop
        if first == stop or not self.cells.waiting:
            return
        frame = first // self.world.clock.slots_per_frame
        self.cells.enter_frame(frame)
        if isinstance(self.policy, Planner):
            self._follow(self.policy, first, frame)
            self.cells.run(first, stop)
            return
        start = perf_counter()
        while self._uses_forecast and (until := self._call_on_frame(self.policy, first)) < stop:
            self.cells.run(first, until)
            first = until
            if not self.cells.waiting:
                break
        self.cells.run(first, stop)
        self.decision_time_s += perf_counter() - start

    def _call_on_frame(self, scheduler: Scheduler, now: int) -> int:
        """Returns the slot at which the scheduler wants to be called again, at the latest."""
        if self.cells.rule:
            self.cells.rule.store()
        wait_s = checked_wait(scheduler.on_frame(self.cells.view(now), self.cells.forecast(now)))
        if self.cells.rule:
            self.cells.rule.load()
        return now + max(self.world.clock.slots(min(wait_s, self.world.clock.frame_s)), 1)

    def _follow(self, planner: Planner, now: int, frame: int) -> None:
        if self._plan_is_stale and len((forecast := self.cells.forecast(now)).user):
            start = perf_counter()
            decision = planner.plan(forecast)
            self.decision_time_s += perf_counter() - start
            share = checked_plan(decision, forecast.rate_bps.shape)
            if self.first_plan is None:
                self.first_plan = share
            self._planned_user, self._plan_frame = forecast.user, frame
            self._bits_left = bits_left(share, forecast, self.guard)
        self._plan_is_stale = False
        # A late user isn't in the plan. It gets a neighbour's number here, which the follower never looks at.
        column = self._bits_left[:, min(frame - self._plan_frame, self._bits_left.shape[1] - 1)]
        column.take(self._planned_user.searchsorted(self.cells.user), out=self.cells.memory[0], mode="clip")
