"""Each user's scores so far. Once it has left they are its final ones, and an environment's rewards are their changes.

Until then, a mean over its packets or segments is taken over as many as it can expect.
"""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink.bitrate_rules import STALL_COST
from netsim.engine.downlink.network import Network
from netsim.engine.downlink.scoring.bounds import charged_slots
from netsim.engine.downlink.state import State
from netsim.engine.downlink.video import Playback, late_s
from netsim.runtime.jit import inlined, kernel
from netsim.runtime.struct import Columns, FloatRow, IntRow
from netsim.scenario.traffic import FILE, FULL_BUFFER, PACKETS, VIDEO

_ALL = (FILE, VIDEO, PACKETS, FULL_BUFFER)
SCORES = {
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
"""Rows of `RunningScores`, and the kinds of traffic that have each."""


class RunningScores(Columns):
    """A column for each of the trial's users."""

    transmission_time_s: FloatRow
    delivered_bits: FloatRow
    missed: FloatRow
    throughput_bps: FloatRow
    completion_time_s: FloatRow
    stall_s: FloatRow
    startup_s: FloatRow
    qoe: FloatRow
    delay_s: FloatRow
    charged_time_s: FloatRow
    """The part of the transmission time that is for a file's undelivered bits."""

    kind: IntRow
    expected: FloatRow
    """How many packets or segments it will have, on average."""
    arrival: IntArray
    """Or the end of a warm-up, if that is a part of its stay."""
    deadline: IntArray
    file_bits: FloatArray
    window_bps: FloatArray
    playback: Playback

    def __init__(self, network: Network) -> None:
        requests = network.world.requests
        demand = network.world.model.demand
        super().__init__(
            arrival=requests.arrival + requests.scored_from,
            deadline=requests.deadline,
            file_bits=requests.file_bits,
            window_bps=network.census.window_bps,
            playback=network.playback,
        )
        self.resize(len(requests))
        if not demand.only_files:
            self.kind[:] = demand.kind[requests.request_class]
            stay_s = (requests.deadline - self.arrival) * network.state.slot_s
            self.expected[:] = np.maximum(stay_s / demand.interval_s[requests.request_class], 1)

    @kernel
    def update_all(self, state: State, users: IntArray) -> None:
        for user in users:
            self.update(state, user)

    @inlined
    def update(self, state: State, user: int) -> None:
        accounts = state.accounts
        has_left = accounts.left_at[user] > 0
        now = accounts.left_at[user] if has_left else state.slot
        self.transmission_time_s[user] = accounts.slots[user] * state.slot_s
        self.delivered_bits[user] = accounts.delivered_bits[user]
        allowed_s = (self.deadline[user] - self.arrival[user]) * state.slot_s
        self.throughput_bps[user] = accounts.delivered_bits[user] / allowed_s
        if self.kind[user] == FILE:
            self._update_file(state, user, now, has_left)
        elif self.kind[user] == VIDEO:
            self._update_video(user, now * state.slot_s, self.arrival[user] * state.slot_s, has_left)
        elif self.kind[user] == PACKETS:
            self._update_packets(state, user, now, has_left)

    @inlined
    def _update_file(self, state: State, user: int, now: int, has_left: bool) -> None:
        """It is missed as soon as its deadline has come, and charged for if it leaves unfinished."""
        stay = now - self.arrival[user]
        self.completion_time_s[user] = stay * state.slot_s
        self.missed[user] = now >= self.deadline[user]
        if has_left:
            granted = state.accounts.slots[user]
            lacking_bits = state.accounts.undelivered_bits[user]
            charged = min(charged_slots(lacking_bits, self.window_bps[user] * state.slot_s), stay - granted)
            self.charged_time_s[user] = charged * state.slot_s
            self.transmission_time_s[user] = (granted + charged) * state.slot_s
            self.missed[user] = now > self.deadline[user] or lacking_bits > 0
            self.delivered_bits[user] = self.file_bits[user] - lacking_bits
            self.throughput_bps[user] = self.delivered_bits[user] / self.completion_time_s[user]

    @kernel
    def _update_video(self, user: int, now_s: float, arrival_s: float, has_left: bool) -> None:
        """A video that never starts has stalled for its whole stay. The first segment counts only if it is the only."""
        playback = self.playback
        segments = self.playback.segments[user]
        self.startup_s[user] = min(playback.started_s[user], now_s) - arrival_s
        self.stall_s[user] = playback.stalled_s[user] + late_s(now_s, playback.runs_out_s[user])
        quality = playback.later_quality[user]
        over = self.expected[user]
        if has_left:
            self.throughput_bps[user] = self.delivered_bits[user] / (playback.ends_s[user] - arrival_s)
            over = max(segments - 1, 1)
            if segments == 0:
                self.stall_s[user] = self.startup_s[user]
            elif segments == 1:
                quality = playback.total_mbps[user]
        self.qoe[user] = (quality - STALL_COST * self.stall_s[user]) / over

    @kernel
    def _update_packets(self, state: State, user: int, now: int, has_left: bool) -> None:
        flows = state.flows
        delivered = state.flows.delivered[user]
        if has_left:
            packets = flows.tail[user] - flows.early[user]
            self.missed[user] = (packets - delivered) / max(packets, 1)
            self.delay_s[user] = flows.delay_slots[user] / max(delivered, 1) * state.slot_s
            stay_s = (max(now, self.deadline[user]) - self.arrival[user]) * state.slot_s
            self.throughput_bps[user] = flows.whole_bits[user] / stay_s
        else:
            self.missed[user] = (max(flows.head[user] - flows.early[user], 0) - delivered) / self.expected[user]
            self.delay_s[user] = flows.delay_slots[user] / self.expected[user] * state.slot_s


SCORE_ROWS = RunningScores.span(*SCORES)
