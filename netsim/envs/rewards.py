"""Paying a downlink trial's score out as it is earned: a reward is the change in users' running scores.

Not every metric is a mean of those. The last step pays whatever of the trial's score is still owed.
"""

from collections.abc import Mapping

import numpy as np

from netsim.arrays import NOBODY, FloatArray, IntArray
from netsim.engine.downlink.network import Network
from netsim.engine.downlink.scoring.running import SCORE_ROWS, SCORES, RunningScores
from netsim.engine.downlink.state import State
from netsim.envs.objective import airtime_w
from netsim.envs.seats import Seats
from netsim.runtime.jit import inlined, kernel
from netsim.runtime.struct import Columns, FloatRow, IntRow

_FIRST_SCORE = SCORE_ROWS.start


class Rewards(Columns):
    """A column for each of the trial's users."""

    scores: RunningScores
    price: FloatArray
    """[score]: the reward for one unit of one user's."""
    present: IntArray
    """The users whose scores may still change."""
    by_grants: int
    """Whether only grants earn anything, until somebody is late or leaves."""
    is_scored: IntRow
    paid: FloatRow

    def __init__(self, network: Network, weights: Mapping[str, float]) -> None:
        requests = network.world.requests
        model = network.world.model
        super().__init__(scores=RunningScores(network), present=np.arange(0))
        self.by_grants = model.demand.only_files and "completion_time_s" not in weights
        self.resize(len(requests)).is_scored[:] = requests.is_scored
        of_kind = np.bincount(self.scores.kind[requests.is_scored], minlength=4).tolist()
        price = {name: weights.get(name, 0) / max(sum(of_kind[k] for k in SCORES[name]), 1) for name in SCORES}
        price["transmission_time_s"] += weights.get("energy_j", 0) * airtime_w(model)
        self.price = np.array(list(price.values()), float)

    @kernel
    def pay(self, state: State, seats: Seats, seat_reward: FloatArray) -> float:
        """The reward earned since the last call. Each seat's part is added to `seat_reward`."""
        reward = 0.0
        for user in self.present:
            reward += self._pay_user(state, seats, seat_reward, user)
        return reward

    @kernel
    def pay_for_slot(self, state: State, seats: Seats, seat_reward: FloatArray, were_present: int) -> float:
        """`pay`, straight after a slot. It looks only at the users who were served, if that is enough."""
        if not self.by_grants or state.present.count < were_present or state.slot >= state.first_deadline:
            return self.pay(state, seats, seat_reward)
        reward = 0.0
        for k in range(state.grants.count):
            reward += self._pay_user(state, seats, seat_reward, state.present.user[state.grants.column[k]])
        return reward

    @inlined
    def _pay_user(self, state: State, seats: Seats, seat_reward: FloatArray, user: int) -> float:
        self.scores.update(state, user)
        if not self.is_scored[user]:
            return 0.0
        worth = 0.0
        for score in range(len(self.price)):
            worth += self.price[score] * self.scores.floats[_FIRST_SCORE + score, user]
        earned = worth - self.paid[user]
        self.paid[user] = worth
        if seats.of[user] != NOBODY:
            seat_reward[seats.of[user]] += earned
        return float(earned)
