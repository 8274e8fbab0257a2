"""Running one policy in one world, on either link."""

import copy
from functools import partial

import simpy

from netsim.engine import downlink_scores, uplink_scores
from netsim.engine.downlink import DownlinkRun
from netsim.engine.example import example_tables, example_users
from netsim.engine.outcome import Outcome
from netsim.engine.uplink import UplinkRun
from netsim.policy.base import Planner, Policy, PowerAllocator, Scheduler
from netsim.world.downlink import DownlinkModel, DownlinkWorld
from netsim.world.uplink import UplinkModel, UplinkWorld

Model = DownlinkModel | UplinkModel
World = DownlinkWorld | UplinkWorld


def simulate(
    world: World, prototype: Policy, *, guard: bool = True, log_grants: bool = False, example: bool = False
) -> Outcome:
    """`log_grants` adds the table of all grants, and `example` those from which a report draws one trial."""
    policy = copy.deepcopy(prototype)
    policy._new_rng = partial(world.streams.generator, "policy")
    env = simpy.Environment()
    if isinstance(world, UplinkWorld):
        assert isinstance(policy, PowerAllocator)
        uplink = UplinkRun(env, world, policy)
        _run(env)
        return uplink_scores.score(uplink)
    assert isinstance(policy, Scheduler | Planner)
    logged = (
        range(world.requests.first_scored, len(world.requests))
        if log_grants
        else example_users(world)
        if example
        else range(0)
    )
    downlink = DownlinkRun(env, world, policy, guard, logged)
    _run(env)
    outcome = downlink_scores.score(downlink, log_grants or example)
    if example and logged:
        outcome.tables |= example_tables(world, outcome.tables["grants"])
    return outcome


def bounds(world: World) -> Outcome:
    return uplink_scores.bounds(world) if isinstance(world, UplinkWorld) else downlink_scores.bounds(world)


def _run(env: simpy.Environment) -> None:
    try:
        env.run()
    except BaseException as error:
        # SimPy raises a copy. The original has the traceback into the policy.
        original = error.__cause__ or error
    else:
        return
    raise original
