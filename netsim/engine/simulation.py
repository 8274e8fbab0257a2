"""One world on either link, stepped from decision to decision."""

import copy
from collections.abc import Iterator
from functools import partial
from time import perf_counter

import simpy

from netsim.arrays import NEVER
from netsim.engine.downlink.run import DownlinkRun
from netsim.engine.outcome import Outcome
from netsim.engine.questions import Question
from netsim.engine.uplink.run import UplinkRun
from netsim.policy.base import Planner, Policy, PowerAllocator, Scheduler
from netsim.world.downlink import DownlinkWorld
from netsim.world.model import DownlinkModel
from netsim.world.uplink import UplinkModel, UplinkWorld

Model = DownlinkModel | UplinkModel
World = DownlinkWorld | UplinkWorld


class Simulation:
    """Iterating gives each question that the policy has to answer, and the simulation waits there.

    The policy is never called from here: it only says which questions are asked. With a compiled rule, slots ask none.
    `logged` adds a table of the grants to these users, or on the uplink of these tasks' progress.
    """

    def __init__(self, world: World, prototype: Policy, *, guard: bool = True, logged: range | None = None) -> None:
        self.policy = policy = copy.deepcopy(prototype)
        policy._new_rng = partial(world.streams.generator, "policy")
        self.env = simpy.Environment()
        """Its clock is the simulation's, in whole slots."""
        self.link: DownlinkRun | UplinkRun
        if isinstance(world, UplinkWorld):
            assert isinstance(policy, PowerAllocator)
            self.link = UplinkRun(world, logged)
        else:
            assert isinstance(policy, Scheduler | Planner)
            self.link = DownlinkRun(self.env, world, policy, guard, logged)
        self._questions = self._run()

    def __iter__(self) -> Iterator[Question]:
        return self._questions

    def outcome(self) -> Outcome:
        """The scores and tables, once no question is left."""
        if isinstance(self.link, DownlinkRun):
            from netsim.engine.downlink.scores import score

            return score(self.link)
        from netsim.engine.uplink import scores  # whose solvers take half a second to load

        return scores.score(self.link)

    def _run(self) -> Iterator[Question]:
        """All events of one instant come before its slot, so their order doesn't matter."""
        env, now = self.env, 0
        while True:
            while env.peek() <= now:
                try:
                    env.step()
                except Exception as error:
                    fault = error.__cause__ or error  # SimPy raises a copy, made from the arguments alone
                    raise fault from fault.__cause__
            if self.link.done:
                return
            now = yield from self.link.forward(now, int(min(env.peek(), NEVER)))
            if now < env.peek():
                env.timeout(now - env.now)


def simulate(
    world: World, prototype: Policy, *, guard: bool = True, logged: range | None = None, log_stop: int | None = None
) -> Outcome:
    """Run a policy through a world. Grants from the slot `log_stop` on aren't logged."""
    simulation = Simulation(world, prototype, guard=guard, logged=logged)
    if log_stop is not None and isinstance(simulation.link, DownlinkRun):
        simulation.link.network.log_stop = log_stop
    policy, seconds = simulation.policy, 0.0
    if isinstance(simulation.link, DownlinkRun) and isinstance(policy, Scheduler):
        for method, views, answer in simulation:
            answer(getattr(policy, method)(*views()))
        seconds = simulation.link.forward_time_s  # timing a slot's rule alone would cost as much as the rule
    else:
        for method, views, answer in simulation:
            shown, start = views(), perf_counter()
            decision = getattr(policy, method)(*shown)
            seconds += perf_counter() - start
            answer(decision)
    outcome = simulation.outcome()
    outcome.scores = {"decision_time_s": seconds} | outcome.scores
    return outcome


def bounds(world: World) -> Outcome:
    """Those that are the same for every policy."""
    if isinstance(world, DownlinkWorld):
        from netsim.engine.downlink.bounds import plan_bound_s

        return Outcome({"plan_bound_s": plan_bound_s(world)})
    from netsim.engine.uplink import scores

    return scores.bounds(world)
