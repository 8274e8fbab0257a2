"""The downlink of a `Simulation`: its SimPy processes, and what it asks of a policy between their events."""

from time import perf_counter

import simpy

from netsim.engine.downlink.following import Follower
from netsim.engine.downlink.foresight import Planning, Previewing
from netsim.engine.downlink.network import Network
from netsim.engine.downlink.plain_rules import PlainRule
from netsim.engine.downlink.queues import Bursts
from netsim.engine.downlink.rules import CompiledRule, is_compiled
from netsim.engine.downlink.scoring.bounds import plan_bound_s
from netsim.engine.downlink.scoring.scores import score
from netsim.engine.link_run import LinkRun, Options
from netsim.engine.outcome import Outcome
from netsim.engine.questions import Forward, Process, Question
from netsim.policy.base import Planner, Scheduler
from netsim.world.downlink import DownlinkWorld


class DownlinkRun(LinkRun):
    def __init__(
        self, env: simpy.Environment, world: DownlinkWorld, policy: Scheduler | Planner, options: Options
    ) -> None:
        self.env = env
        self.world = world
        self._logged = options.logged
        self._scheduler = Follower(options.guard, world.clock) if isinstance(policy, Planner) else policy
        self.network = network = Network(
            env, world, self._scheduler.memory, options.logged or range(0), options.log_stop
        )
        rule = CompiledRule(self._scheduler, network.state) if is_compiled(self._scheduler) else None
        plain = PlainRule(network.state, isinstance(network.queues, Bursts), network.resume)
        self._slot_question = Question("priority", plain.view, plain.decide)
        self.foresight: Planning | Previewing | None = None
        if isinstance(policy, Planner):
            self.foresight = Planning(env, network, policy.local, options.guard)
        else:
            self.decision_time_s = 0.0  # all the time in slots: timing a rule alone would cost as much as the rule
            self.foresight = Previewing(network, plain, policy.local, rule) if policy.uses_forecast() else None
        self._admitted = 0
        env.process(self._arrive())

    @property
    def done(self) -> bool:
        """Whether all have come and gone, but for those who come only so that the network doesn't empty."""
        stop = self.world.requests.scored.stop
        return self._admitted >= stop and not (self.network.present.count and self.network.present.user[0] < stop)

    def forward(self, now: int, stop: int) -> Forward:
        network = self.network
        state = self.network.state
        question = self._slot_question
        start = perf_counter()
        if not network.present.count:
            return stop
        if self.foresight:
            network.survey(now)
            if not network.present.count:
                return now
            stop = min(stop, (yield from self.foresight.consult(now)))
        network.run(now, stop)
        while state.is_open and isinstance(self.foresight, Planning):  # only with numba's compiler turned off
            question.answer(self._scheduler.priority(*question.views()))
        while state.is_open:
            yield question
        network.tell_viewers()
        if self.decision_time_s is not None:
            self.decision_time_s += perf_counter() - start
        return state.slot

    def outcome(self) -> Outcome:
        return score(self.network, self.foresight, self._logged)

    @staticmethod
    def bounds(world: DownlinkWorld) -> Outcome:
        return Outcome({"plan_bound_s": plan_bound_s(world)})

    def _arrive(self) -> Process:
        arrival = self.world.requests.arrival
        while (first := self._admitted) < len(arrival):
            yield self.env.timeout(int(arrival[first]) - self.env.now)
            self._admitted = int(arrival.searchsorted(arrival[first], "right"))
            self.network.admit(first, self._admitted)
            if self.foresight:
                self.foresight.newcomers += range(first, self._admitted)
