"""A video's player: a SimPy process that asks for one segment at a time, and plays what has come."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import simpy

from netsim.arrays import FloatArray, frozen
from netsim.engine.downlink.bitrate_rules import RULES, Player
from netsim.engine.questions import Process
from netsim.errors import InputError
from netsim.runtime.jit import inlined
from netsim.runtime.struct import Columns, FloatRow, IntRow
from netsim.world.downlink import DownlinkWorld

_EXACT = 1e-9  # seconds, within which sums of segments and of slots are the same time


class Segment(NamedTuple):
    level: int
    bits: float
    due_s: float
    """When the one before it ends. For the first, the user's arrival."""
    arrived_s: float

    @property
    def play_s(self) -> float:
        return max(self.due_s, self.arrived_s)


class Playback(Columns):
    """What the scores need of the players, with a column for each of the trial's users."""

    segments: IntRow
    """Those that have arrived."""
    total_mbps: FloatRow
    """The sum of their bitrates."""
    later_quality: FloatRow
    """That of all but the first, less each change of bitrate."""
    stalled_s: FloatRow
    """In the stalls that are over."""
    started_s: FloatRow
    runs_out_s: FloatRow
    """When playing started, and when it will stall unless a segment comes. Each is inf if it doesn't apply."""
    ends_s: FloatRow
    """When the user stops watching."""


@inlined
def late_s(time_s: float, due_s: float) -> float:
    return max(float(np.rint((time_s - due_s) * 1e9)) / 1e9, 0.0)  # less than a nanosecond is rounding


Queue = Callable[[int, float, float], None]
"""Sets a user's queue to (bits, due_s). If nothing more is ever due, it leaves."""


class Viewer:
    def __init__(
        self, env: simpy.Environment, world: DownlinkWorld, user: int, playback: Playback, queue: Queue
    ) -> None:
        self.env = env
        self.user = user
        self.slot_s = world.clock.slot_s
        self.film = world.model.demand.films[world.requests.request_class.item(user)]
        self._playback = playback
        self._queue = queue
        self.segments: list[Segment] = []
        """Those that have arrived."""
        self.level = 0
        self.arrival_s = self.due_s = env.now * self.slot_s
        """The next segment is due when the buffer runs out."""
        self.told_end_s = world.requests.told_end.item(user) * self.slot_s
        """When it expects to leave."""
        self.ahead_s = self.film.config.buffer_s - self.film.config.segment_s
        """A segment may be asked for this long before it is due."""
        self.arrived: simpy.Event
        playback.started_s[user] = playback.runs_out_s[user] = np.inf
        playback.ends_s[user] = world.requests.end[user] * self.slot_s
        env.process(self._watch())

    @property
    def wants_more(self) -> bool:
        """It asks for nothing that would start to play after it has left."""
        return len(self.segments) < self.film.segments and self.due_s < self.told_end_s - _EXACT

    def corridor(self, edges_s: FloatArray, now_s: float, head_bits: float) -> tuple[FloatArray, FloatArray, float]:
        """The least and the most bits that may arrive from now to each of these times, at the present level.

        Also the bits to plan for, which leave the buffer half full at the last of the times.
        """
        segment_s = self.film.config.segment_s
        first_s = max(self.due_s, now_s)
        last_s = min(self.told_end_s, edges_s[-1] + self.ahead_s) - _EXACT
        count = max(math.ceil((last_s - first_s) / segment_s), 1)
        bits = self.film.bits_from(len(self.segments), count)[:count, self.level].copy()
        bits[0] = head_bits or bits[0]
        due_s = first_s + segment_s * np.arange(len(bits))
        total = np.concatenate([[0], np.cumsum(bits)])
        least, most = (total[due_s.searchsorted(edges_s + each)] for each in (_EXACT, self.ahead_s - _EXACT))
        return least, np.maximum(most, least), total[max(due_s.searchsorted(edges_s[-1] + self.ahead_s / 2), 1)]

    def emptiness(self, now_s: float) -> float:
        """The share that it lacks of all that it could hold now."""
        held_s = max(self.due_s - now_s, 0.0)
        to_come_s = (self.film.segments - len(self.segments)) * self.film.config.segment_s
        most_s = min(self.film.config.buffer_s, self.told_end_s - now_s, held_s + to_come_s)
        return 1 - held_s / max(most_s, held_s, _EXACT)

    def _watch(self) -> Process:
        env = self.env
        config = self.film.config
        slot_s = self.slot_s
        delay = round(config.request_delay_ms / 1000 / slot_s)
        throughputs = list[float]()
        while self.wants_more:
            self._queue(self.user, 0.0, self.due_s)
            if (wait := math.ceil((self.due_s - self.ahead_s - _EXACT) / slot_s) - env.now) > 0:
                yield env.timeout(wait)
            asked = env.now
            to_play = math.ceil((self.told_end_s - _EXACT - self.due_s) / config.segment_s)
            next_bits = self.film.bits_from(len(self.segments), to_play)
            self.level = self._choose(throughputs, next_bits)
            bits = next_bits.item(0, self.level)
            if delay:
                yield env.timeout(delay)
            self.arrived = env.event()
            self._queue(self.user, bits, self.due_s)
            yield self.arrived
            self._play(Segment(self.level, bits, self.due_s, env.now * slot_s))
            throughputs.append(bits / ((env.now - asked) * slot_s))
        self._queue(self.user, 0.0, math.inf)

    def _play(self, segment: Segment) -> None:
        playback = self._playback
        user = self.user
        mbps = self.film.bitrate_bps / 1e6
        if self.segments:
            playback.stalled_s[user] += late_s(segment.arrived_s, segment.due_s)
            playback.later_quality[user] += mbps[segment.level] - abs(
                mbps[segment.level] - mbps[self.segments[-1].level]
            )
        else:
            playback.started_s[user] = segment.arrived_s
        playback.segments[user] += 1
        playback.total_mbps[user] += mbps[segment.level]
        self.segments.append(segment)
        self.due_s = segment.play_s + self.film.config.segment_s
        playback.runs_out_s[user] = self.due_s if self.wants_more else np.inf
        if not self.wants_more:
            playback.ends_s[user] = min(playback.ends_s[user], self.due_s)

    def _choose(self, throughputs: list[float], next_bits: FloatArray) -> int:
        film = self.film
        config = self.film.config
        levels = len(self.film.bitrate_bps)
        if levels == 1:
            return 0
        buffer_s = max(self.due_s - self.env.now * self.slot_s, 0.0)
        rates = frozen(film.bitrate_bps.view())
        past = len(self.segments), self.level, tuple(throughputs)
        player = Player(buffer_s, *past, rates, config.segment_s, config.buffer_s, next_bits)
        if not film.own_rule:
            return RULES[config.choose](player)
        if (level := float(film.own_rule((), player))) not in range(levels):
            raise InputError(
                f"it returned {level:g}, and should return a level from 0 to {levels - 1}", film.own_rule.key
            )
        return int(level)
