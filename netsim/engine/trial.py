"""Running one policy in one world, on either link."""

import copy
from functools import partial

import simpy

from netsim.engine.downlink import scores as downlink_scores
from netsim.engine.downlink.run import DownlinkRun, Process
from netsim.engine.outcome import Outcome
from netsim.engine.uplink.run import UplinkRun
from netsim.policy.base import Planner, Policy, PowerAllocator, Scheduler
from netsim.world.downlink import DownlinkWorld
from netsim.world.model import DownlinkModel
from netsim.world.uplink import UplinkModel, UplinkWorld

Model = DownlinkModel | UplinkModel
World = DownlinkWorld | UplinkWorld


def simulate(world: World, prototype: Policy, *, guard: bool = True, logged: range | None = None) -> Outcome:
    """`logged` adds a table of the grants to these users."""
    policy = copy.deepcopy(prototype)
    policy._new_rng = partial(world.streams.generator, "policy")
    env = _Environment()
    if isinstance(world, UplinkWorld):
        from netsim.engine.uplink import scores as uplink_scores  # whose solvers take half a second to load

        assert isinstance(policy, PowerAllocator)
        uplink = UplinkRun(env, world, policy)
        env.run_all()
        return uplink_scores.score(uplink)
    assert isinstance(policy, Scheduler | Planner)
    downlink = DownlinkRun(env, world, policy, guard, logged or range(0))
    env.run_all()
    return downlink_scores.score(downlink, logged is not None)


def bounds(world: World) -> Outcome:
    if isinstance(world, DownlinkWorld):
        return downlink_scores.bounds(world)
    from netsim.engine.uplink import scores as uplink_scores

    return uplink_scores.bounds(world)


class _Carrier(BaseException):
    """SimPy rebuilds an exception from its arguments, which a policy's own may not survive. So it travels in this."""


class _Environment(simpy.Environment):
    def process(self, generator: Process) -> simpy.Process:
        def carried() -> Process:
            try:
                yield from generator
            except (Exception, SystemExit, KeyboardInterrupt) as error:
                raise _Carrier(error) from None

        return simpy.Process(self, carried())

    def run_all(self) -> None:
        try:
            self.run()
        except _Carrier as carrier:
            error = carrier.args[0]
        else:
            return
        raise error
