"""The downlink of a `Simulation`: its SimPy processes, and what it asks of a policy between their events."""

from time import perf_counter

import simpy

from netsim.engine.downlink.following import Follower
from netsim.engine.downlink.foresight import Planning, Previewing
from netsim.engine.downlink.network import Network
from netsim.engine.downlink.rules import CompiledRule, is_compiled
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
        self.env, self.world, self.logged = env, world, logged
        self._scheduler = scheduler = (
            Follower(guard, world.clock.frame_s, world.clock.slot_s) if isinstance(policy, Planner) else policy
        )
        self.rule = CompiledRule(scheduler) if is_compiled(scheduler) else None
        self.network = network = Network(env, world, scheduler.memory, logged or range(0))
        self.foresight: Planning | Previewing | None = None
        if isinstance(policy, Planner):
            self.foresight = Planning(env, network, policy.local, guard)
        elif policy.uses_forecast():
            self.foresight = Previewing(network, policy.local, self.rule)
        self._slot_question = Question("priority", network.view, network.decide)
        self.forward_time_s = 0.0
        """Wall-clock time in slots, with the answers to their questions."""
        self._admitted = 0
        env.process(self._arrive())

    @property
    def done(self) -> bool:
        """Whether all have come and gone, but for those who come only so that the network doesn't empty."""
        stop, present = self.world.requests.scored.stop, self.network.present
        return self._admitted >= stop and not (present.count and present.user[0] < stop)

    def forward(self, now: int, stop: int) -> Forward:
        network, state, start = self.network, self.network.state, perf_counter()
        if not network.present.count:
            return stop
        if self.foresight:
            network.survey(now)
            if not network.present.count:
                return now
            stop = min(stop, (yield from self.foresight.consult(now)))
        network.open(now, stop)
        if self.rule:
            network.run(self.rule)
        while state.is_open and isinstance(self.foresight, Planning):  # only with numba's compiler turned off
            network.decide(self._scheduler.priority(*network.view()))
        while state.is_open:
            yield self._slot_question
        if state.served_count:
            network.tell_viewers()
        self.forward_time_s += perf_counter() - start
        return state.slot

    def _arrive(self) -> Process:
        arrival, first = self.world.requests.arrival, 0
        while first < len(arrival):
            yield self.env.timeout(int(arrival[first]) - self.env.now)
            stop = int(arrival.searchsorted(arrival[first], "right"))
            self.network.admit(first, stop)
            if self.foresight:
                self.foresight.newcomers += range(first, stop)
            first = self._admitted = stop
