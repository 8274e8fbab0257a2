"""The downlink of a `Simulation`: its SimPy processes, and what it asks of a policy between their events."""

from collections.abc import Iterator
from time import perf_counter
from typing import Any

import simpy

from netsim.arrays import FloatArray
from netsim.engine.decisions import checked_plan, checked_wait
from netsim.engine.downlink.following import Follower, bits_left
from netsim.engine.downlink.network import Network
from netsim.engine.downlink.rules import CompiledRule, is_compiled
from netsim.engine.downlink.state import memory_of
from netsim.engine.questions import Forward, Process, Question
from netsim.policy.base import Planner, Scheduler
from netsim.world.downlink import DownlinkWorld


class DownlinkRun:
    def __init__(
        self,
        env: simpy.Environment,
        world: DownlinkWorld,
        policy: Scheduler | Planner,
        guard: bool,
        logged: range | None,
    ) -> None:
        self.env, self.world, self.guard, self.logged = env, world, guard, logged
        self._plans, self._foresees = isinstance(policy, Planner), policy.uses_forecast()
        self._scheduler = scheduler = Follower() if isinstance(policy, Planner) else policy
        self.rule = CompiledRule(scheduler) if is_compiled(scheduler) else None
        self.network = network = Network(world, scheduler.memory, logged or range(0))
        self._slot_question = Question("priority", network.view, network.decide)
        self.forward_time_s = 0.0
        """Wall-clock time in slots, with the answers to their questions."""
        self.first_plan: FloatArray | None = None
        self.granted_by: dict[int, float] = {}
        """The slots granted in all cells before the start and the end of the measured time, once they are past."""
        self._plan_is_stale = True
        self._arrivals = env.process(self._arrive())
        foresight = world.model.config.forecast
        if self._plans and (replan_s := foresight.replan_s or (foresight.horizon_s or 0) / 2):
            env.process(self._replan(max(world.clock.slots(replan_s), 1)))
        for slot in filter(None, world.measured):
            env.process(self._read_counters(slot))

    @property
    def done(self) -> bool:
        return not (self._arrivals.is_alive or self.network.present.count)

    def forward(self, now: int, stop: int) -> Forward:
        network, state, start = self.network, self.network.state, perf_counter()
        if not network.present.count:
            return stop
        if self._foresees:
            per_frame = self.world.clock.slots_per_frame
            stop = min(stop, (now // per_frame + 1) * per_frame)
        network.open(now, stop)
        if self._foresees:
            yield from self._follow() if self._plans else self._on_frame()
        if self.rule:
            network.run(self.rule)
        while state.is_open:
            if self._plans:  # only with numba's compiler turned off
                network.decide(self._scheduler.priority(*network.view()))
            else:
                yield self._slot_question
        self.forward_time_s += perf_counter() - start
        return state.slot

    def _arrive(self) -> Process:
        arrival, first = self.world.requests.arrival, 0
        while first < len(arrival):
            yield self.env.timeout(int(arrival[first]) - self.env.now)
            stop = int(arrival.searchsorted(arrival[first], "right"))
            self.network.admit(first, stop)
            self._plan_is_stale, first = True, stop

    def _replan(self, slots: int) -> Process:
        while True:
            yield self.env.timeout(slots)
            self._plan_is_stale = True

    def _read_counters(self, slot: int) -> Process:
        yield self.env.timeout(slot)
        self.granted_by[slot] = self.network.state.cells.slots.sum()

    def _on_frame(self) -> Iterator[Question]:
        network, clock = self.network, self.world.clock

        def answer(decision: Any) -> None:
            wait = max(clock.slots(min(checked_wait(decision), clock.frame_s)), 1)
            network.state.stop = min(network.state.stop, network.state.slot + wait)
            if self.rule:
                self.rule.load()

        if self.rule:
            self.rule.store()
        yield Question("on_frame", lambda: (*network.view(), network.forecast()), answer)

    def _follow(self) -> Iterator[Question]:
        network = self.network
        frame = network.state.slot // self.world.clock.slots_per_frame

        def answer(decision: Any) -> None:
            share = checked_plan(decision, forecast.rate_bps.shape)
            if self.first_plan is None:
                self.first_plan = share
            self._planned_user, self._plan_frame = forecast.user, frame
            self._bits_left = bits_left(share, forecast, self.guard)

        if self._plan_is_stale and len((forecast := network.forecast()).user):
            yield Question("plan", lambda: (forecast,), answer)
        self._plan_is_stale = False
        # A late user isn't in the plan. It gets a neighbour's number here, which the follower never looks at.
        column = self._bits_left[:, min(frame - self._plan_frame, self._bits_left.shape[1] - 1)]
        column.take(self._planned_user.searchsorted(network.user), out=memory_of(network.present)[0], mode="clip")
