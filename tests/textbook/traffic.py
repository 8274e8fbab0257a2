"""The four kinds of user of docs/model.md. Times are in slots."""

import itertools
import math
from dataclasses import dataclass
from statistics import harmonic_mean


@dataclass
class Item:
    """A file, a segment or a packet."""

    bits: float
    arrival: int
    due: float
    got_bits: float = 0
    done: int | None = None
    """The end of the slot that made it whole."""


class User:
    def __init__(self, request, slot_s):
        self.request, self.number, self.slot_s = request, request.number, slot_s
        self.queue = []
        self.whole = []
        self.left = None

    @property
    def queued_bits(self):
        return sum(item.bits - item.got_bits for item in self.queue)

    def begin(self, slot):
        """Bring the queue up to this slot, and return the bits that were dropped from it."""
        return 0

    def wants_more(self):
        return bool(self.queue)

    def receive(self, bits, slot):
        everything = bits >= self.queued_bits
        while self.queue and (everything or bits >= self.queue[0].bits - self.queue[0].got_bits):
            item = self.queue.pop(0)
            bits -= item.bits - item.got_bits
            item.done = slot + 1
            self.whole.append(item)
        if self.queue:
            self.queue[0].got_bits += bits


class File(User):
    def __init__(self, request, slot_s):
        super().__init__(request, slot_s)
        self.queue.append(Item(request.file_bits, request.arrival, request.deadline))


class FullBuffer(User):
    def __init__(self, request, slot_s):
        super().__init__(request, slot_s)
        self.queue.append(Item(1e15, request.arrival, request.deadline))


class Packets(User):
    def __init__(self, request, slot_s):
        super().__init__(request, slot_s)
        self.to_come = [Item(bits, slot, slot + request.budget) for slot, bits in request.packets]

    def begin(self, slot):
        while self.to_come and self.to_come[0].arrival <= slot:
            self.queue.append(self.to_come.pop(0))
        dropped_bits = 0
        while self.request.drops and self.queue and self.queue[0].due <= slot:
            packet = self.queue.pop(0)
            dropped_bits += packet.bits - packet.got_bits
        return dropped_bits

    def wants_more(self):
        return bool(self.queue or self.to_come)


class Video(User):
    def __init__(self, request, slot_s):
        super().__init__(request, slot_s)
        self.film = request.film
        self.asked = []  # (slot, level) of each segment

    @property
    def runs_out(self):
        """When the buffer does. A segment plays once it is whole and the one before it has ended."""
        if not self.whole:
            return self.request.arrival
        return max(self.whole[-1].due, self.whole[-1].done) + self.film.segment

    @property
    def has_all(self):
        return bool(self.film.sizes_bits) and len(self.whole) == len(self.film.sizes_bits)

    def wants_more(self):
        return self.runs_out < self.request.end and not self.has_all

    def to_come(self):
        """[segment][level]: the bits of the rest of the film or, if it has no end, of the stay."""
        film = self.film
        if film.sizes_bits:
            return film.sizes_bits[len(self.whole) :]
        return [film.segment_bits] * math.ceil((self.request.end - self.runs_out) / film.segment)

    def begin(self, slot):
        film = self.film
        if len(self.asked) == len(self.whole):
            in_hand = max(self.runs_out - slot, 0)
            if in_hand + film.segment > film.buffer or not self.wants_more():
                return 0
            self.asked.append((slot, self.choose_level(in_hand)))
        asked_at, level = self.asked[-1]
        if slot == asked_at + film.request_delay:
            self.queue.append(Item(self.to_come()[0][level], slot, self.runs_out))
        return 0

    def choose_level(self, in_hand):
        film, top = self.film, len(self.film.bitrates_bps) - 1
        if not self.whole:
            return 0 if film.choose == "throughput-based" else min(1, top)
        if film.choose == "buffer-based":
            # The times shrink with a buffer that has less than 16 s in hand when it asks.
            in_hand_s = in_hand * max(self.slot_s, 16 / (film.buffer - film.segment))
            return min(max(math.floor(top * (in_hand_s - 5) / (15 - 5)), 0), top)
        times_s = [(item.done - slot) * self.slot_s for item, (slot, _) in zip(self.whole, self.asked, strict=True)]
        seen_bps = [item.bits / time_s for item, time_s in zip(self.whole, times_s, strict=True)]
        recent_bps = seen_bps[-5:]
        if film.choose == "mpc":
            errors = [abs(harmonic_mean(seen_bps[:k][-5:]) / seen_bps[k] - 1) for k in range(1, len(seen_bps))]
            rate_bps = harmonic_mean(recent_bps) / (1 + max([0, *errors[-5:]]))
            sizes = self.to_come()[:5]
            plans = itertools.product(range(top + 1), repeat=len(sizes))
            return max(plans, key=lambda plan: (round(self.qoe_of(plan, sizes, in_hand, rate_bps), 9), plan[0]))[0]
        return max(
            level for level in range(top + 1) if not level or film.bitrates_bps[level] <= harmonic_mean(recent_bps)
        )

    def qoe_of(self, plan, sizes, in_hand, rate_bps):
        film, qoe = self.film, 0
        before = film.bitrates_bps[self.asked[-1][1]]
        for level, bits in zip(plan, sizes, strict=True):
            takes, now = bits[level] / rate_bps / self.slot_s, film.bitrates_bps[level]
            qoe += (now - abs(now - before)) / 1e6 - 4.3 * max(takes - in_hand, 0) * self.slot_s
            in_hand = min(max(in_hand - takes, 0) + film.segment, film.buffer - film.segment)
            before = now
        return qoe


KINDS = {"file": File, "video": Video, "packets": Packets, "full_buffer": FullBuffer}
