"""Driving one `Simulation` from step to step."""

from abc import ABC, abstractmethod
from types import SimpleNamespace
from typing import Any

import numpy as np

from netsim.arrays import NOBODY, FloatArray, IntArray
from netsim.engine.downlink import slots
from netsim.engine.downlink.queues import Queues
from netsim.engine.downlink.rules import slot_view
from netsim.engine.downlink.run import DownlinkRun
from netsim.engine.downlink.scoring.running import SCORE_ROWS, SCORES
from netsim.engine.downlink.state import State, waiting
from netsim.engine.questions import Process, Question
from netsim.engine.simulation import Simulation
from netsim.engine.uplink.run import UplinkRun
from netsim.engine.uplink.scores import score
from netsim.envs.agents import Action, prioritise
from netsim.envs.features import Observation, observe_slot
from netsim.envs.objective import Objective
from netsim.envs.rewards import Rewards
from netsim.envs.seats import Seats
from netsim.policy.base import Policy
from netsim.runtime.jit import direct, kernel
from netsim.world.base import World


class Episode(ABC):
    """It waits at a step's question until it has `scores`."""

    def __init__(self, objective: Objective, world: World, prototype: Policy) -> None:
        logged = world.loggable if objective.own_metrics else None
        self.objective = objective
        self.simulation, agent = self.simulation_of(world, prototype, logged)
        self.seats: Seats = agent.seating
        self.agent = agent
        self.questions = iter(self.simulation)
        self.question: Question
        self.scores: dict[str, float] | None = None
        self.paid = 0.0

    def simulation_of(self, world: World, prototype: Policy, logged: range | None) -> tuple[Simulation, Any]:
        """With its own copy of the agent."""
        simulation = Simulation(world, prototype, logged=logged)
        return simulation, simulation.policy

    @abstractmethod
    def step(self, action: Action, seat_reward: FloatArray) -> float:
        """Go on to the next step, or the end. Each seat's part of the reward is added to `seat_reward`."""

    @abstractmethod
    def views(self) -> tuple[IntArray, tuple[Any, ...]]:
        """The users who are observed at this step, and the arguments of `observe`."""

    @abstractmethod
    def counters(self) -> dict[str, FloatArray]:
        """[user] for each name: totals so far, for a `reward` function."""

    @abstractmethod
    def involved(self) -> IntArray:
        """The users who are present."""

    def observation(self) -> tuple[Observation, IntArray, int]:
        user, views = self.views()
        return self.agent.observation(user, *views)  # type: ignore[no-any-return]

    def finish(self, seat_reward: FloatArray) -> float:
        """What is still owed of the score. The last users share it."""
        self.scores = scores = self.objective.scores(self.simulation.link.outcome())
        owed = self.objective.worth(scores) - self.paid
        taken = self.seats.user != NOBODY
        seat_reward[taken] += owed / max(taken.sum(), 1)
        return owed

    def described_step(self, action: Action, seat_reward: FloatArray) -> SimpleNamespace:
        """Step, and tell what happened to each user."""
        first = self.involved()
        before = {name: each.copy() for name, each in self.counters().items()}
        self.step(action, seat_reward)
        changes = {name: each - before[name] for name, each in self.counters().items()}
        user = np.union1d(first, np.flatnonzero(np.any(list(changes.values()), axis=0)))
        return SimpleNamespace(user=user, **{name: each[user] for name, each in changes.items()})


class DownlinkEpisode(Episode):
    def __init__(self, objective: Objective, world: World, prototype: Policy) -> None:
        super().__init__(objective, world, prototype)
        run = self.simulation.link
        assert isinstance(run, DownlinkRun)
        self.network = run.network
        self.state = run.network.state
        self.rewards = Rewards(run.network, objective.weights)
        self.prepare()
        self.resume(np.zeros(len(self.seats.user)))
        self.rewards.paid[:] = 0.0  # what was earned before the first step is still to be paid

    def prepare(self) -> None:
        """Before the simulation starts."""

    @abstractmethod
    def is_step(self, question: Question) -> bool:
        """If it isn't, this answers it."""

    def resume(self, seat_reward: FloatArray) -> float:
        self._earned = 0.0
        self._seat_reward = seat_reward
        question = next(filter(self.is_step, self.questions), None)
        self._earned += self._pay(seat_reward)
        if not question:
            return self._earned + self.finish(seat_reward)
        self.question = question
        return self._earned

    def reseat(self) -> None:
        self._earned += self._pay(self._seat_reward)  # to those who had them
        self.rewards.present = self.involved()
        self.seats.assign(self.rewards.present)

    def finish(self, seat_reward: FloatArray) -> float:
        self.paid = self.paid_so_far()
        return super().finish(seat_reward)

    def paid_so_far(self) -> float:
        return float(self.rewards.paid.sum())

    def counters(self) -> dict[str, FloatArray]:
        self._pay(np.zeros(len(self.seats.user)))
        return dict(zip(SCORES, self.rewards.scores.floats[SCORE_ROWS], strict=True))

    def involved(self) -> IntArray:
        return self.network.user.copy()

    def _pay(self, seat_reward: FloatArray) -> float:
        arguments = self.rewards, self.state, self.seats, seat_reward
        return direct(Rewards.pay, *arguments)(*arguments)


class FrameEpisode(DownlinkEpisode):
    def is_step(self, question: Question) -> bool:
        if question.method == "on_frame":
            self.reseat()
            self._views = question.views()
            return True
        question.answer(self.agent.priority(*question.views()))
        return False

    def views(self) -> tuple[IntArray, tuple[Any, ...]]:
        return self._views[0].user, self._views

    def step(self, action: Action, seat_reward: FloatArray) -> float:
        self.question.answer(self.agent.decide(action, *self._views))
        return self.resume(seat_reward)


class SlotEpisode(DownlinkEpisode):
    def is_step(self, question: Question) -> bool:
        return True

    def prepare(self) -> None:
        self.structs: tuple[Any, ...] = self.state, self.network.link, self.network.queues, self.seats, self.rewards
        self.seats.reserve_cells(self.network.world.model.cells)
        self.simulation.env.process(self._seat_newcomers())

    def _seat_newcomers(self) -> Process:
        """Seat users whenever the policy's `on_frame` would. A stop at every frame would cost a fifth more."""
        env = self.simulation.env
        world = self.network.world
        arrival = world.requests.arrival
        per_frame = world.clock.slots_per_frame
        due = arrival[:1].tolist()
        while due:
            yield env.timeout(min(due) - env.now)
            while env.peek() == env.now:  # after all else that happens in this instant
                yield env.timeout(0)
            if self.network.present.count:
                self.network.survey(int(env.now))
            self.reseat()
            due = arrival[arrival.searchsorted(env.now, "right") :][:1].tolist()
            if len(self.rewards.present) > len(self.seats.user):
                due.append((env.now // per_frame + 1) * per_frame)

    def views(self) -> tuple[IntArray, tuple[Any, ...]]:
        views = self.question.views()
        return views[0].user, views

    def observation(self) -> tuple[Observation, IntArray, int]:
        if self.agent.agent_spec.observe:
            return super().observation()
        seats = len(self.seats.user)
        features = self.agent.agent_spec.slot_features
        arguments = self.state, self.seats, np.empty((seats, features), np.float32), np.empty(seats, np.int64)
        return *arguments[2:], direct(look, *arguments)(*arguments)

    def step(self, action: Action, seat_reward: FloatArray) -> float:
        arguments: Any = *self.structs, action, seat_reward
        earned = direct(play, *arguments)(*arguments)
        return earned if self.state.is_open else earned + self.resume(seat_reward)


@kernel
def look(state: State, seats: Seats, out: Observation, shown: IntArray) -> int:
    return observe_slot(slot_view(state), seats, out, shown)


@kernel
def play(
    state: State,
    link: slots.LinkModel,
    queues: Queues,
    seats: Seats,
    rewards: Rewards,
    action: Action,
    seat_reward: FloatArray,
) -> float:
    """One slot, and its reward."""
    users = waiting(state)
    were_present = state.present.count
    prioritise(action, seats, users.user[: users.count], users.priority)
    slots.run_slots(state, link, queues)
    return rewards.pay_for_slot(state, seats, seat_reward, were_present)


class UplinkEpisode(Episode):
    """A step's reward is the change in the score that the trial would have if nothing more were sent."""

    def __init__(self, objective: Objective, world: World, prototype: Policy) -> None:
        super().__init__(objective, world, prototype)
        assert isinstance(self.simulation.link, UplinkRun)
        self.run = self.simulation.link
        self.question = next(self.questions)
        self.seats.assign(self.involved())

    def views(self) -> tuple[IntArray, tuple[Any, ...]]:
        return self.involved(), self.question.views()

    def involved(self) -> IntArray:
        return np.arange(len(self.run.upload.bits))

    def counters(self) -> dict[str, FloatArray]:
        upload = self.run.upload
        return {"delivered_bits": upload.bits, "energy_mj": upload.energy_mj, "samples": upload.uploaded}

    def step(self, action: Action, seat_reward: FloatArray) -> float:
        upload = self.run.upload
        seated = self.seats.user[self.seats.user != NOBODY]
        before = upload.bits[seated]
        self.question.answer(self.agent.decide(action, *self.question.views()))
        sum_rate_bps = (upload.bits[seated] - before) / upload.world.model.config.duration_s
        own = self.objective.weights.get("sum_rate_bps", 0.0) * sum_rate_bps  # no other score is a sum over devices
        if question := next(self.questions, None):
            self.question = question
            scores = score(upload, measured=False).scores
            formula = scores.get("classification_error", np.nan)
            earned = self.objective.worth(scores | {"measured_error": formula}) - self.paid
        else:
            earned = self.finish(np.zeros(len(seat_reward)))
        seat_reward[seated] += own + (earned - own.sum()) / len(seated)
        self.paid += earned
        return earned
