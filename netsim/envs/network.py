"""An agent as a controller, with a row for each cell: what it observes, what its action sets, and its episodes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink.scoring.scores import geometric_mean
from netsim.engine.questions import Question
from netsim.engine.simulation import Simulation
from netsim.envs.agents import Action, Agent
from netsim.envs.episodes import DownlinkEpisode
from netsim.envs.features import LIMIT
from netsim.envs.rewards import Rewards
from netsim.envs.seats import Seats
from netsim.policy.base import Controller, Policy
from netsim.policy.controls import Controls, Network
from netsim.world.base import World

MOST_BIAS_DB = 12.0
_USUAL_BPS = 1e7
_USUAL_BITS = 1e6


class Scale(NamedTuple):
    """Between a control's values and actions, which lie between -1 and 1."""

    of_action: Callable[[Any], Any]
    to_action: Callable[[Any], Any]


ACTIONS = {
    "bias_db": Scale(lambda action: MOST_BIAS_DB * action, lambda bias_db: bias_db / MOST_BIAS_DB),
    "power": Scale(lambda action: (1 + action) / 2, lambda power: 2 * power - 1),
    "awake": Scale(lambda action: action >= 0, lambda awake: 2.0 * awake - 1),
}


def network_features(network: Network) -> dict[str, FloatArray]:
    """[cell] for each name."""
    cell, cells = network.cell, len(network.tier)
    controls = network.controls
    users = np.bincount(cell, minlength=cells)
    throughput = np.bincount(cell, np.log10(network.throughput_bps / _USUAL_BPS + 1e-3), cells) / np.maximum(users, 1)
    return {
        "small": network.tier,
        "users": np.minimum(np.log10(1 + users), LIMIT),
        "load": network.load,
        "queue": np.minimum(np.log10(1 + np.bincount(cell, network.queued_bits, cells) / _USUAL_BITS), LIMIT),
        "throughput": np.minimum(throughput, LIMIT),
        "bias": controls.bias_db / MOST_BIAS_DB,
        "power": controls.power,
        "awake": controls.awake,
    }


class NetworkAgent(Agent, Controller):
    def __init__(self, sets: str, period_s: float, rule: Policy) -> None:
        self.rule = rule
        self.sets = sets
        self.period_s = period_s

    def control(self, network: Network) -> Controls:
        cell = np.arange(len(network.tier))
        self.seating.assign(cell)
        return self.decide(self.ask(cell, network), network)

    def decide(self, action: Action, network: Network) -> Controls:
        clipped = action[: len(network.tier)].astype(float).clip(-1, 1)
        return Controls(**{self.sets: ACTIONS[self.sets].of_action(clipped)})


class NetworkEpisode(DownlinkEpisode):
    """A cell earns what its users do, and pays for its own energy. Utility is paid as it stands after each step."""

    def simulation_of(self, world: World, prototype: Policy, logged: range | None) -> tuple[Simulation, Any]:
        assert isinstance(prototype, NetworkAgent)
        simulation = Simulation(world, prototype.rule, prototype, logged=logged)
        return simulation, simulation.controller

    def prepare(self) -> None:
        world = self.network.world
        weights = dict(self.objective.weights)
        self._energy_weight = weights.pop("energy_j", 0.0)
        self._utility_weight = 0.0 if self.objective.has_own_utility else weights.get("utility", 0.0)
        self.rewards = Rewards(self.network, weights)
        self._cells = np.arange(world.model.cells)
        self.agent.seating.assign(self._cells)
        self.seats = Seats(len(self._cells))
        """Here a user's seat is its cell."""
        self.seats.user[:] = self._cells
        self.seats.of = self.state.accounts.last_cell
        self._come = 0
        self._energy_j = np.zeros(len(self._cells))
        self._utility = 0.0
        self._throughput_bps = np.zeros(len(world.requests))

    def is_step(self, question: Question) -> bool:
        if question.method == "control":
            self._views = question.views()
            return True
        question.answer(getattr(self.simulation.policy, question.method)(*question.views()))
        return False

    def views(self) -> tuple[IntArray, tuple[Any, ...]]:
        return self._cells, self._views

    def step(self, action: Action, seat_reward: FloatArray) -> float:
        self.question.answer(self.agent.decide(action, *self._views))
        return self.resume(seat_reward)

    def paid_so_far(self) -> float:
        apart = self._energy_weight * self._energy_j.sum() + self._utility_weight * self._utility
        return super().paid_so_far() + float(apart)

    def _pay(self, seat_reward: FloatArray) -> float:
        """To all who have been present since the last time."""
        world = self.network.world
        now = int(self.simulation.env.now)
        come = int(world.requests.arrival.searchsorted(now))
        user = self.rewards.present = np.concatenate([self.rewards.present, np.arange(self._come, come)])
        self._come = come
        self.seats.of[self.network.user] = self.state.present.cell[: self.state.present.count]
        earned = super()._pay(seat_reward)
        self.rewards.present = user[self.state.accounts.left_at[user] == 0]
        apart = np.zeros(len(self._cells))
        if self._energy_weight:
            apart += self._energy_weight * self._more_energy_j(now)
        if self._utility_weight:
            apart += self._utility_weight * self._more_utility()
        seat_reward += apart
        return earned + float(apart.sum())

    def _more_energy_j(self, now: int) -> FloatArray:
        """[cell]"""
        world = self.network.world
        self.state.cell_time.pass_time(now)
        slots = np.clip(now - world.window.start, 0.0, len(world.window))
        before, self._energy_j = self._energy_j, self.state.cell_time.energy_j(world.model, slots)
        return self._energy_j - before

    def _more_utility(self) -> FloatArray:
        """[cell]. It is that of the users who have come, times their share. Cells share its change by their users'."""
        scored = self.network.world.requests.scored
        come = slice(scored.start, max(min(scored.stop, self._come), scored.start))
        throughput_bps = self.rewards.scores.throughput_bps[come]
        if not len(throughput_bps):
            return np.zeros(len(self._cells))
        growth = np.abs(throughput_bps - self._throughput_bps[come]) / np.maximum(throughput_bps, 1.0)
        self._throughput_bps[come] = throughput_bps
        before, self._utility = self._utility, geometric_mean(throughput_bps) * len(throughput_bps) / len(scored)
        share = np.bincount(self.seats.of[come], growth, len(self._cells)) + 1e-300
        return np.asarray((self._utility - before) * (share / share.sum()))
