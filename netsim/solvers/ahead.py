"""Powers for one block of many, with the channels seen so far standing in for those to come.

Each seen channel keeps some *moves*: powers, with the samples that they bring. A plan shares the time that is left
among the moves, and its gradient prices each device's samples and energy. The present channel's moves are the best at
these prices from several sets of senders, and the one that suits the plan best is made.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from netsim.arrays import FloatArray
from netsim.solvers.curve_table import as_table
from netsim.solvers.earnings import raise_earnings
from netsim.solvers.learning import minimise_worst_error
from netsim.solvers.power import equal_powers
from netsim.solvers.problem import LearningProblem
from netsim.solvers.time_sharing import Goal, best_end, share_time

_CHANNELS = 48
_STARTS = 16
# A channel's moves: silence, these two, the starts, and two generations of the moves that came of the starts.
_EXACT, _PACED, _FIRST_START = 1, 2, 3


@dataclass(frozen=True)
class Block:
    problem: LearningProblem
    """Its caps are those that each device could keep up to the end."""
    cap_mw: FloatArray
    """[device]: for this block alone."""
    energy_mj: FloatArray
    """[device]: what is left."""
    duration_s: float
    known_s: float
    """How long the present channels last, and at least the block."""
    left_s: float
    fresh: bool
    """Whether the channels have changed since the last block."""


class Lookahead:
    """For one upload."""

    def __init__(self, devices: int) -> None:
        self.starts = min(2**devices - 1, _STARTS)
        self.share = np.zeros((_CHANNELS, _FIRST_START + 3 * self.starts))
        """[channel, move]: the plan."""
        self.moves = np.zeros((*self.share.shape, 2 * devices))
        self.strength = np.zeros((_CHANNELS, devices))
        """The nats of each device without interference."""
        self.price = np.zeros(2 * devices)
        self.channels, self.reach = 0, 1.0
        self.rng = np.random.default_rng(0)

    @property
    def now(self) -> int:
        return (self.channels - 1) % _CHANNELS

    def powers(self, block: Block) -> FloatArray:
        problem, count, blocks = block.problem, len(block.cap_mw), block.left_s / block.duration_s
        if blocks < 1.000001 or not block.cap_mw.any():
            return minimise_worst_error(problem)
        first = not self.channels
        self._remember(block)
        goal, time_s = self._goal(block), self._times_s(block)
        if first:
            self._plan(goal, time_s)
        starts = self._starts(block)
        self._offer(block, _FIRST_START, starts)
        for turn in range(5 if first else 2):
            self._offer(block, _FIRST_START + self.starts * (1 + turn % 2), self._climbed(block, starts))
            total = self._plan(goal, time_s)
        planned = self.share[self.now] @ self.moves[self.now] * block.duration_s
        # The exact move for what the later blocks leave to this one. Early on, the plan is too unsure of how each
        # task's devices will share the work, and the block's own optimum serves better.
        later = np.minimum(total - planned, goal.left)[:count].clip(0) * (problem.one_device_a_task or blocks < 3.5)
        self._offer(block, _EXACT, minimise_worst_error(problem.after(later))[None])
        # The later blocks make up for most of a move's difference from the plan.
        differences = np.minimum(self.moves[self.now] * block.duration_s, goal.left) - planned
        best = best_end(goal._replace(reach=self.reach), total + differences * min(0.7 / (blocks - 1), 1))
        power_mw: FloatArray = np.minimum(self.moves[self.now, best, count:], block.cap_mw)
        return power_mw / max(float(power_mw.sum()) / problem.budget_mw, 1.0)

    def _remember(self, block: Block) -> None:
        problem = block.problem
        if block.fresh:
            self.channels += 1
            self.moves[self.now], self.share[self.now] = 0, np.arange(self.share.shape[1]) == _PACED
        self.moves[:, :, np.tile(block.cap_mw == 0, 2)] = 0
        paced_mw = equal_powers(problem.budget_mw, problem.cap_mw)
        self.strength[self.now] = np.log1p(problem.gain.diagonal() * paced_mw)
        self._offer(block, _PACED, paced_mw[None])

    def _offer(self, block: Block, first: int, power_mw: FloatArray) -> None:
        rate = block.problem.nats(power_mw) * block.problem.samples_per_nat / block.duration_s
        self.moves[self.now, first : first + len(power_mw)] = np.hstack([rate, power_mw])

    def _goal(self, block: Block) -> Goal:
        problem, strength = block.problem, self.strength[: self.channels, block.cap_mw > 0]
        live, seen = np.bincount(problem.task, block.cap_mw > 0) > 0, len(strength)
        labels = problem.from_the_knees().by_label
        curves = as_table(problem.curves._replace(scale=problem.scale * live))
        # The channels to come vary about a mean which those seen give only roughly. At first, guess 20%.
        variance = np.mean((strength / strength.mean(axis=0) - 1) ** 2) + 0.2**2 / seen
        unknown_s = max(block.left_s - block.known_s, 0)
        doubt = 0.15 + 1.5 * np.sqrt(variance * unknown_s * (unknown_s / seen + block.known_s)) / block.left_s
        left = np.concatenate([problem.max_samples, block.energy_mj])
        return Goal(np.array(problem.task), left, np.array(labels.share), labels.samples.clip(1e-3), curves, 1.0, doubt)

    def _times_s(self, block: Block) -> FloatArray:
        """[channel]. The present one counts half for the future, or its luck would be taken for the rule."""
        present = np.arange(min(self.channels, _CHANNELS)) == self.now
        weight = 1 - present / 2
        time_s: FloatArray = weight / weight.sum() * max(block.left_s - block.known_s, 0) + present * block.known_s
        return time_s

    def _plan(self, goal: Goal, time_s: FloatArray) -> FloatArray:
        count, seen = len(goal.task), len(time_s)
        for _ in range(3):  # the smoothing follows the plan, which it hardly moves
            goal = goal._replace(reach=self.reach)
            total = share_time(goal, self.moves[:seen], time_s, self.share[:seen], self.price)
            self.reach = max(-float(self.price[:count] @ total[:count]), 1e-12)
            if 0.7 < goal.reach / self.reach < 1.4:
                break
        return total

    def _starts(self, block: Block) -> FloatArray:
        """[start, device]: equal powers for each set of senders, or for some sets of the most valuable ones."""
        problem, count = block.problem, len(block.cap_mw)
        if self.starts == 2**count - 1:
            on = np.array(list(itertools.product((0, 1), repeat=count))[1:], bool)
        else:
            alone = np.log1p(problem.gain.diagonal() * np.minimum(block.cap_mw, problem.budget_mw))
            worth = -self.price[:count] * problem.samples_per_nat * alone
            place, sizes = np.argsort(np.argsort(-worth)), np.unique(np.geomspace(2, count, 6).round())
            best = np.zeros(len(problem.b))
            np.maximum.at(best, problem.task, worth)
            on = np.vstack([place == np.arange(5)[:, None], place < sizes[:, None], worth == best[problem.task]])
            shaken = np.argsort(np.argsort(-worth * self.rng.random((self.starts - len(on), count))))
            on = np.vstack([on, shaken < np.resize(sizes, len(shaken))[:, None]])
        on &= block.cap_mw > 0
        return np.where(on, np.minimum(problem.budget_mw / on.sum(axis=1, keepdims=True).clip(1), block.cap_mw), 0)

    def _climbed(self, block: Block, starts: FloatArray) -> FloatArray:
        problem, reception, power_mw = block.problem, block.problem.reception, starts.copy()
        per_sample, per_mj = self.price.reshape(2, -1)
        prices = np.array([-per_sample * problem.samples_per_nat, per_mj * block.duration_s])
        prices /= max(prices.max(), 1e-300)
        for _ in range(2 if reception else 1):
            gain = reception.gain(power_mw) / reception.noise_mw if reception else problem.gain[None]
            not_nulled = (power_mw == 0) & bool(reception and reception.receiver == "zf")
            most_mw = np.where(not_nulled, 0, np.minimum(block.cap_mw, problem.budget_mw))
            raise_earnings(np.array(gain, order="C"), prices, problem.budget_mw, most_mw, power_mw)
        return power_mw
