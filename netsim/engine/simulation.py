"""One world on either link, stepped from decision to decision."""

import copy
from collections.abc import Iterator
from functools import partial
from time import perf_counter
from typing import Any

import simpy

from netsim.arrays import NEVER
from netsim.engine.downlink.run import DownlinkRun
from netsim.engine.link_run import LinkRun, Options
from netsim.engine.outcome import Outcome
from netsim.engine.questions import Question
from netsim.engine.uplink.run import UplinkRun
from netsim.policy.base import Controller, Policy
from netsim.solvers.untimed import untimed_s
from netsim.world.base import World

_RUNS: dict[str, type[LinkRun]] = {"downlink": DownlinkRun, "uplink": UplinkRun}


class Simulation:
    """Iterating gives each question that the policy has to answer, and the simulation waits there.

    The policy is never called from here: it only says which questions are asked. With a compiled rule, slots ask none.
    """

    def __init__(self, world: World, prototype: Policy, controller: Controller | None = None, **options: Any) -> None:
        self.policy = for_trial(prototype, world, "policy")
        self.controller = controller and for_trial(controller, world, "controller")
        """It answers the question `control`, and the policy all others."""
        self.env = simpy.Environment()
        """Its clock is the simulation's, in whole slots."""
        self.link = _RUNS[world.model.link](
            self.env, world, self.policy, Options(controller=self.controller, **options)
        )
        self._questions = self._run()

    def __iter__(self) -> Iterator[Question]:
        return self._questions

    def _run(self) -> Iterator[Question]:
        """All events of one instant come before its slot, so their order doesn't matter."""
        env = self.env
        now = 0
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


def for_trial[P: Policy](prototype: P, world: World, stream: str) -> P:
    policy = copy.deepcopy(prototype)
    policy._new_rng = partial(world.streams.generator, stream)
    return policy


def simulate(world: World, prototype: Policy, **options: Any) -> Outcome:
    """Run a policy through a world, with any `Options`."""
    simulation = Simulation(world, prototype, **options)
    policy, controller = simulation.policy, simulation.controller
    seconds = 0.0
    if simulation.link.decision_time_s is None:
        loading_s = untimed_s()
        for method, views, answer in simulation:
            shown = views()
            start = perf_counter()
            decision = getattr(controller if method == "control" else policy, method)(*shown)
            seconds += perf_counter() - start
            answer(decision)
        seconds -= untimed_s() - loading_s
    else:
        for method, views, answer in simulation:
            answer(getattr(controller if method == "control" else policy, method)(*views()))
    outcome = simulation.link.outcome()
    outcome.scores = {"decision_time_s": simulation.link.decision_time_s or seconds} | outcome.scores
    return outcome


def bounds(world: World) -> Outcome:
    return _RUNS[world.model.link].bounds(world)
