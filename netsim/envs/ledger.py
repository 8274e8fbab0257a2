"""Paying a downlink trial's score out as it is earned.

The ledger needn't know every metric, or be exact: the last step pays whatever of the true score is still owed.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink.network import Network
from netsim.engine.downlink.state import State
from netsim.engine.downlink.user_scores import STALL_COST
from netsim.envs.objective import airtime_w
from netsim.envs.seats import NOBODY, Seats
from netsim.runtime.jit import direct, jit
from netsim.runtime.struct import Columns, FloatMatrix, FloatRow, IntRow
from netsim.scenario.distributions import mean_of
from netsim.scenario.traffic import FILE, FULL_BUFFER, PACKETS, VIDEO, RequestClass

_ALL = (FILE, VIDEO, PACKETS, FULL_BUFFER)
TERMS = {
    "transmission_time_s": _ALL,
    "delivered_bits": _ALL,
    "missed": (FILE, PACKETS),
    "throughput_bps": _ALL,
    "completion_time_s": (FILE,),
    "stall_s": (VIDEO,),
    "startup_s": (VIDEO,),
    "qoe": (VIDEO,),
    "delay_s": (PACKETS,),
}
"""Numbers that grow during a user's stay, and the kinds of traffic over which the metric of that name is a mean."""
_TIME, _BITS, _MISSED, _THROUGHPUT, _COMPLETION, _STALL, _STARTUP, _QOE, _DELAY = range(len(TERMS))


class Ledger(Columns):
    """A column for each of the trial's users."""

    open: IntArray
    """The users whose totals may still change."""
    totals: FloatMatrix
    """[user, term]: what has been paid for."""
    price: FloatArray
    """[term]: the reward for one unit."""
    by_grants: int
    """Whether only grants earn anything, until somebody is late or leaves."""
    window_bps: FloatArray
    is_scored: IntRow
    kind: IntRow
    arrival: IntRow
    deadline: IntRow
    per_s: FloatRow
    """1 over the time up to its deadline."""
    expected: FloatRow
    """How many packets or segments it will have, on average."""
    segments: IntRow
    quality: FloatRow
    """Those that have arrived, and QoE's sum over them without the stalls."""
    first_mbps: FloatRow
    """The first segment's, which counts only if no other arrives."""
    stalled_s: FloatRow
    started_s: FloatRow
    due_s: FloatRow
    """For a video: the stalls that are over, and when it started and will stall next, or inf."""

    def __init__(self, network: Network, weights: Mapping[str, float]) -> None:
        requests, model, clock = network.world.requests, network.world.model, network.world.clock
        super().__init__(open=np.arange(0), totals=np.zeros((len(requests), len(TERMS))))
        self.window_bps = network.census.window_bps
        self.resize(len(requests)).is_scored[:] = requests.is_scored
        self.kind[:], stay = model.demand.kind[requests.request_class], requests.deadline - requests.arrival
        self.arrival[:], self.deadline[:], self.per_s[:] = requests.arrival, requests.deadline, 1 / clock.slot_s / stay
        self.started_s[:] = self.due_s[:] = np.inf
        gap_s = np.array([_gap_s(each) for each in model.demand.classes])
        self.expected[:] = np.maximum(stay * clock.slot_s / gap_s[requests.request_class], 1)
        scored = np.bincount(self.kind[requests.is_scored], minlength=len(_ALL)).tolist()
        self.by_grants = model.demand.only_files and "completion_time_s" not in weights
        self.price = np.array([weights.get(name, 0) / max(sum(scored[k] for k in TERMS[name]), 1) for name in TERMS])
        self.price[_TIME] += weights.get("energy_j", 0) * airtime_w(model)
        self._network = network

    @property
    def paid(self) -> float:
        return float(self.is_scored @ self.totals @ self.price)

    def pay(self, seats: Seats, seat_reward: FloatArray) -> float:
        """`settle`, with the news from the video players."""
        viewers, state, known = self._network.viewers, self._network.state, self.segments
        for user in self.open.tolist() if viewers else ():
            if (viewer := viewers.get(user)) and len(segments := viewer.segments) > known[user]:
                mbps = viewer.film.bitrate_bps / 1e6
                for before, each in pairwise(segments[max(known[user] - 1, 0) :]):
                    self.stalled_s[user] += each.play_s - each.due_s
                    self.quality[user] += mbps[each.level] - abs(mbps[each.level] - mbps[before.level])
                self.first_mbps[user] = mbps[segments[0].level]
                known[user], self.started_s[user] = len(segments), segments[0].arrived_s
                self.due_s[user] = viewer.due_s if viewer.wants_more else np.inf
        return direct(settle, self, state, seats, seat_reward)(self, state, seats, seat_reward)


def _gap_s(each: RequestClass) -> float:
    return mean_of(each.packets.interval_ms) / 1000 if each.packets else each.video.segment_s if each.video else 1.0


@jit(_nrt=False)
def settle(ledger: Ledger, state: State, seats: Seats, seat_reward: FloatArray) -> float:
    """The reward earned since the last call. Each seat's part is added to `seat_reward`."""
    reward = 0.0
    for user in ledger.open:
        reward += _settle_user(ledger, state, seats, seat_reward, user)
    return reward


@jit(_nrt=False)
def settle_slot(ledger: Ledger, state: State, seats: Seats, seat_reward: FloatArray, were_present: int) -> float:
    """`settle`, straight after a slot. It looks only at the users who were served, if that is enough."""
    if not ledger.by_grants or state.present.count < were_present or state.slot >= state.first_deadline:
        return settle(ledger, state, seats, seat_reward)
    reward = 0.0
    for k in range(state.grants.count):
        reward += _settle_user(ledger, state, seats, seat_reward, state.present.user[state.grants.column[k]])
    return reward


@jit(_nrt=False, forceinline=True)
def _settle_user(ledger: Ledger, state: State, seats: Seats, seat_reward: FloatArray, user: int) -> float:
    earned, seat = _update(ledger, state, np.uint64(user)), seats.of[np.uint64(user)]
    if not ledger.is_scored[np.uint64(user)]:
        return 0.0
    if seat != NOBODY:
        seat_reward[np.uint64(seat)] += earned
    return earned


@jit(_nrt=False, forceinline=True)
def _update(ledger: Ledger, state: State, user: np.uint64) -> float:
    accounts, slot_s, kind = state.accounts, state.slot_s, ledger.kind[user]
    slots, bits, left_at = accounts.slots[user], accounts.delivered_bits[user], accounts.left_at[user]
    now = left_at if left_at else state.slot
    stay, throughput_bps, earned = now - ledger.arrival[user], bits * ledger.per_s[user], 0.0
    if kind == FILE:  # it is missed as soon as its deadline has come, and charged for if it leaves unfinished
        missed, lacking = now >= ledger.deadline[user], accounts.undelivered_bits[user]
        if left_at:
            missed, throughput_bps = (now > ledger.deadline[user]) | (lacking > 0), bits / (stay * slot_s)
        if left_at and ledger.window_bps[user]:
            slots = min(slots + np.ceil(lacking / (ledger.window_bps[user] * slot_s) * (1 - 1e-12)), 1.0 * stay)
        earned = _book(ledger, user, _MISSED, 1.0 * missed) + _book(ledger, user, _COMPLETION, stay * slot_s)
    elif kind == VIDEO:
        waited_s = min(ledger.started_s[user], now * slot_s) - ledger.arrival[user] * slot_s
        stall_s = ledger.stalled_s[user] + max(now * slot_s - ledger.due_s[user], 0.0)
        if left_at and ledger.started_s[user] == np.inf:
            stall_s = waited_s
        segments = max(ledger.segments[user] - 1.0, 1.0) if left_at else ledger.expected[user]
        quality = ledger.first_mbps[user] if left_at and ledger.segments[user] == 1 else ledger.quality[user]
        earned = _book(ledger, user, _STALL, stall_s) + _book(ledger, user, _STARTUP, waited_s)
        earned += _book(ledger, user, _QOE, (quality - STALL_COST * stall_s) / segments)
    elif kind == PACKETS:
        flows, packets, delivered = state.flows, ledger.expected[user], state.flows.delivered[user]
        missed_share, delay = (flows.head[user] - delivered) / packets, flows.delay_slots[user] / packets
        if left_at:
            missed_share = (flows.tail[user] - delivered) / max(flows.tail[user], 1)
            delay = flows.delay_slots[user] / max(delivered, 1)
            throughput_bps = flows.whole_bits[user] / (max(stay, ledger.deadline[user] - ledger.arrival[user]) * slot_s)
        earned = _book(ledger, user, _MISSED, missed_share) + _book(ledger, user, _DELAY, delay * slot_s)
    earned += _book(ledger, user, _TIME, slots * slot_s) + _book(ledger, user, _BITS, bits)
    return earned + _book(ledger, user, _THROUGHPUT, throughput_bps)


@jit(_nrt=False, forceinline=True)
def _book(ledger: Ledger, user: np.uint64, term: int, total: float) -> float:
    earned: float = ledger.price[term] * (total - ledger.totals[user, term])
    ledger.totals[user, term] = total
    return earned
