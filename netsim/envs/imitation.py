"""Saying a policy's decisions as an environment's actions, in one world.

For slots and frames, the policy first runs by itself. Its decisions are then played again while the agent observes.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from netsim.arrays import NOBODY, FloatArray, IntArray, Rows
from netsim.engine.decisions import checked_powers
from netsim.engine.downlink.control.settings import checked
from netsim.engine.downlink.run import DownlinkRun
from netsim.engine.simulation import Simulation, for_trial
from netsim.envs.agents import Choosy
from netsim.envs.env import Env, FramesEnv, SlotsEnv
from netsim.envs.features import Observation, most_power_mw
from netsim.envs.network import ACTIONS, NetworkAgent
from netsim.errors import InputError
from netsim.policy.base import Controller, Policy, PowerAllocator
from netsim.policy.controls import Network
from netsim.policy.views import Slot, Uplink
from netsim.world.base import World
from netsim.world.downlink import DownlinkWorld

Steps = Iterator[tuple[Observation, FloatArray]]
"""Each step's observation and action."""


class _Run(NamedTuple):
    """A policy's own. It ends once the scored users have left, which may be some slots before an episode does."""

    priorities: list[FloatArray]
    """For each slot in which somebody waited."""
    grants: Rows


def steps(env: Env, world: World, policy: Policy, guard: bool) -> Steps:
    if isinstance(policy, PowerAllocator):
        allocator = for_trial(policy, world, "policy")
        return _played(env, world, lambda uplink: _power_action(allocator, uplink))
    if isinstance(policy, Controller):
        assert isinstance(env.prototype, NetworkAgent)
        controller, sets = for_trial(policy, world, "controller"), env.prototype.sets
        return _played(env, world, lambda network: _control_action(controller, network, sets))
    assert isinstance(world, DownlinkWorld) and isinstance(env, SlotsEnv | FramesEnv)
    run = _run_alone(world, policy, guard)
    if isinstance(env, FramesEnv):
        return iter(_frames(env, world, run))
    priorities = iter(run.priorities)
    return _played(env, world, lambda slot: _slot_action(next(priorities), slot.cell), len(run.priorities))


def _played(env: Env, world: World, decide: Callable[[Any], FloatArray], most_steps: float = np.inf) -> Steps:
    """An episode in which `decide(view)` gives an action for each user, device or cell of the view."""
    observation, info = env.start(world)
    while (episode := env.episode) and episode.scores is None and most_steps > 0:
        user, (view,) = episode.views()
        action = _seated(decide(view), user, info["user"], info["unseated"])
        yield observation, action
        observation, _, _, _, info = env.step(action)
        most_steps -= 1


def _seated(action: FloatArray, user: IntArray, shown: IntArray, unseated: int) -> FloatArray:
    """[seat], from [user]. An empty seat has 0."""
    if unseated:
        raise InputError("a user found no seat, so the policy's decision for it has no action. Give env more seats.")
    return np.where(shown == NOBODY, 0.0, action[user.searchsorted(shown)])


def _run_alone(world: DownlinkWorld, policy: Policy, guard: bool) -> _Run:
    simulation = Simulation(world, policy, guard=guard, stepped=True, logged=world.loggable)
    link, priorities = simulation.link, []
    assert isinstance(link, DownlinkRun)
    for method, views, answer in simulation:
        if method == "priority":
            priorities.append(np.array(link.scheduler.priority(*views()), float))
            answer(priorities[-1])
        else:
            answer(getattr(simulation.policy, method)(*views()))
    return _Run(priorities, link.outcome().tables["grants"])


def _slot_action(priority: FloatArray, cell: IntArray) -> FloatArray:
    """1 for the first of each cell, 1/2 for its second, and so on. Those who pass have -1."""
    if priority.size > len(cell):
        raise InputError("the policy ranks users on each subband apart, and an action has one number for a user")
    priority = priority.ravel()
    order = np.lexsort((-priority, cell))
    place = np.empty(len(cell))
    place[order] = 1 + np.arange(len(cell)) - cell[order].searchsorted(cell[order])
    return np.where(priority > -np.inf, 1 / place, -1.0)


def _frames(env: FramesEnv, world: World, run: _Run) -> list[tuple[Observation, FloatArray]]:
    """An action is the highest bar that all of the user's slots in that step cleared, or 1 if it had none."""
    if not isinstance(env.prototype, Choosy):
        raise InputError("only your own rule knows what an action means to it, so record needs the default rule")
    granted = defaultdict(list)
    for number, user in run.grants[["slot", "user"]].tolist():
        granted[number].append(user)
    simulation = Simulation(world, env.prototype, stepped=True)
    agent: Any = simulation.policy
    found, priorities = [], run.priorities[::-1]
    for method, views, answer in simulation:
        if not priorities:
            break
        slot, *forecast = views()
        if method == "on_frame":
            agent.seating.assign(slot.user)
            observation, shown, unseated = agent.observation(slot.user, slot, *forecast)
            action = _seated(np.ones(len(slot.user)), slot.user, shown, unseated)
            found.append((observation, action))
            answer(None)
        else:
            is_served = np.isin(slot.user, granted[round(slot.now_s / slot.slot_s)])
            np.minimum.at(action, agent.seating.of[slot.user[is_served]], _bar(slot)[is_served])
            answer(priorities.pop())
    return found


def _bar(slot: Slot) -> FloatArray:
    """[user]: the action at which `Choosy` would only just take this slot."""
    squared = (slot.rate_bps / np.maximum(slot.mean_rate_bps, 1e-100)) ** 2
    return np.asarray((squared - 1) / (squared + 1))


def _control_action(controller: Controller, network: Network, sets: str) -> FloatArray:
    before = network.controls
    after = checked(controller.control(network), before, network.subbands)
    for name, old, new in zip(before._fields, before, after, strict=True):
        if new.ndim > 1 or (name != sets and (old != new).any()):
            changed = f"{name} on each subband" if new.ndim > 1 else name
            raise InputError(f"the controller sets {changed}, and this environment's action sets a cell's {sets}")
    action = ACTIONS[sets].to_action(getattr(after, sets))
    if np.abs(action).max() > 1 + 1e-5:
        raise InputError(f"the controller sets a {sets} beyond the actions' range of ±{ACTIONS[sets].of_action(1):g}")
    return np.asarray(action).clip(-1, 1)


def _power_action(allocator: PowerAllocator, uplink: Uplink) -> FloatArray:
    power_mw = checked_powers(allocator.allocate(uplink), uplink.budget_mw, uplink.max_power_mw)
    return np.asarray(2 * power_mw / np.maximum(most_power_mw(uplink), 1e-300) - 1).clip(-1, 1)
