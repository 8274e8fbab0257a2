"""The downlink of a `Simulation`: its SimPy processes, and what it asks of a policy between their events."""

from time import perf_counter

import simpy

from netsim.engine.downlink.control.network import ControlledNetwork
from netsim.engine.downlink.following import Follower
from netsim.engine.downlink.foresight import Planning, Previewing
from netsim.engine.downlink.network import Network
from netsim.engine.downlink.plain_rules import PlainRule
from netsim.engine.downlink.queues import Bursts
from netsim.engine.downlink.rules import CompiledRule, is_compiled
from netsim.engine.downlink.scoring.bounds import plan_bound_s
from netsim.engine.downlink.scoring.scores import score
from netsim.engine.downlink.watch import Watch
from netsim.engine.link_run import LinkRun, Options
from netsim.engine.outcome import Outcome
from netsim.engine.questions import Forward, Process, Question
from netsim.policy.base import Planner, Scheduler
from netsim.world.downlink import DownlinkWorld
from netsim.world.network.cells import SMALL


class DownlinkRun(LinkRun):
    def __init__(
        self, env: simpy.Environment, world: DownlinkWorld, policy: Scheduler | Planner, options: Options
    ) -> None:
        self.env = env
        self.world = world
        self._logged = options.logged
        self.scheduler = Follower(options.guard, world.clock) if isinstance(policy, Planner) else policy
        """It decides the slots."""
        self._stepped = options.stepped
        parts = env, world, self.scheduler.memory, options.logged or range(0), options.log_stop
        self._controlled = options.controller and ControlledNetwork(options.controller, policy.uses_forecast(), *parts)
        self.network = network = self._controlled or Network(*parts)
        runs_compiled = is_compiled(self.scheduler) and not options.stepped
        rule = CompiledRule(self.scheduler, network.state) if runs_compiled else None
        plain = PlainRule(network.state, isinstance(network.queues, Bursts), network.resume)
        self._slot_question = Question("priority", plain.view, plain.decide)
        self.foresight: Planning | Previewing | None = None
        if isinstance(policy, Planner):
            self.foresight = Planning(env, network, policy.local, options.guard)
        else:
            self.decision_time_s = 0.0  # all the time in slots: timing a rule alone would cost as much as the rule
            self.foresight = Previewing(network, plain, policy.local, rule) if policy.uses_forecast() else None
        if self.foresight:
            _ = network.forecaster  # copied and trained now, so that no decision's time includes that
        is_watched = options.watched and (self._controlled or SMALL in world.model.channel.cells.tier)
        self._watch = Watch(network) if is_watched else None
        if self._controlled and is_watched:
            self._controlled.logged = options.logged or range(0)
        self._admitted = 0
        env.process(self._arrive())

    @property
    def done(self) -> bool:
        """Whether all have come and gone, but for those who come only so that the network doesn't empty.

        A controller goes on to the end of the window, as what it does there takes energy.
        """
        if self._controlled and self.env.now < self.world.window.stop:
            return False
        stop = self.world.requests.scored.stop
        return self._admitted >= stop and not (self.network.present.count and self.network.present.user[0] < stop)

    def forward(self, now: int, stop: int) -> Forward:
        network = self.network
        state = self.network.state
        question = self._slot_question
        start = perf_counter()
        if controlled := self._controlled:
            if now >= controlled.span.stop and (yield from controlled.next_span(now)) and self.foresight:
                self.foresight.expire()
            stop = min(stop, controlled.span.stop)
        if self._watch:
            stop = min(stop, self._watch.look(now))
        if not network.present.count:
            return stop
        if self.foresight:
            network.survey(now)
            if not network.present.count:
                return now
            stop = min(stop, (yield from self.foresight.consult(now)))
        network.run(now, stop)
        while state.is_open and isinstance(self.foresight, Planning) and not self._stepped:  # numba's compiler is off
            question.answer(self.scheduler.priority(*question.views()))
        while state.is_open:
            yield question
        network.tell_viewers()
        if self.decision_time_s is not None:
            self.decision_time_s += perf_counter() - start
        return state.slot

    def outcome(self) -> Outcome:
        if self._controlled:
            self._controlled.finish()
        outcome = score(self.network, self.foresight, self._logged)
        if self._controlled and self.world.model.bounds and self.network.is_usual:
            outcome.scores |= self.bounds(self.world).scores
        if self._watch:
            outcome.tables |= self._watch.tables() | (self._controlled.links() if self._controlled else {})
        return outcome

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
