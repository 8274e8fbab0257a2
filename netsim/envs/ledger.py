"""Paying a downlink trial's score out as it is earned."""

from collections.abc import Mapping

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink.run import DownlinkRun
from netsim.engine.downlink.state import State
from netsim.envs.seats import NOBODY, Seats
from netsim.runtime.jit import jit
from netsim.runtime.struct import FloatMatrix, Struct

TERMS = ("transmission_time_s", "missed", "completion_time_s", "delivered_bits")
"""Columns of the users table that grow as a trial runs. The metric of the same name is the mean over scored users."""


class Ledger(Struct):
    open: IntArray
    """The users whose totals may still change."""
    totals: FloatMatrix
    """[user, term]: what has been paid for."""
    price: FloatArray
    """[term]: the reward for one unit."""
    first_scored: int
    arrival: IntArray
    deadline: IntArray
    window_bps: FloatArray

    def __init__(self, run: DownlinkRun, weights: Mapping[str, float]) -> None:
        world, requests = run.world, run.world.requests
        scored = sum((each.window_bps[each.user >= requests.first_scored] > 0).sum() for each in world.all_tracks())
        super().__init__(
            open=np.arange(0),
            totals=np.zeros((len(requests), len(TERMS))),
            price=np.array([weights.get(term, 0.0) for term in TERMS]) / max(scored, 1),
            first_scored=requests.first_scored,
            arrival=requests.arrival,
            deadline=requests.deadline,
            window_bps=run.network.window_bps,
        )


@jit(_nrt=False)
def settle(ledger: Ledger, state: State, seats: Seats, seat_reward: FloatArray) -> float:
    """The reward earned since the last call. Each seat's part is added to `seat_reward`."""
    reward, price, totals = 0.0, ledger.price, ledger.totals
    for each in ledger.open:
        user, earned = np.uint64(each), 0.0
        for term, total in enumerate(_so_far(ledger, state, user)):
            earned += price[term] * (total - totals[user, term])
            totals[user, term] = total
        if each >= ledger.first_scored:
            reward += earned
            if seats.of[user] != NOBODY:
                seat_reward[np.uint64(seats.of[user])] += earned
    return reward


@jit(_nrt=False, forceinline=True)
def _so_far(ledger: Ledger, state: State, user: np.uint64) -> tuple[float, ...]:
    """The `TERMS`. A file is missed as soon as its deadline has come, and charged for when it leaves unfinished."""
    accounts, slot_s = state.accounts, state.slot_s
    slots, left_at, lacking = accounts.slots[user], accounts.left_at[user], accounts.undelivered_bits[user]
    stay, missed = state.slot - ledger.arrival[user], state.slot >= ledger.deadline[user]
    if left_at:
        stay, missed = left_at - ledger.arrival[user], (left_at > ledger.deadline[user]) | (lacking > 0)
        if lacking > 0:
            slots = min(slots + np.ceil(lacking / (ledger.window_bps[user] * slot_s) * (1 - 1e-12)), 1.0 * stay)
    return slots * slot_s, 1.0 * missed, stay * slot_s, accounts.delivered_bits[user]
