"""The four kinds of user of docs/traffic.md. Times are in slots."""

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

    def wants_more(self):
        return self.runs_out < self.request.end

    def begin(self, slot):
        film = self.film
        if len(self.asked) == len(self.whole):
            in_hand = max(self.runs_out - slot, 0)
            if in_hand + film.segment > film.buffer or not self.wants_more():
                return 0
            self.asked.append((slot, self.choose_level(in_hand)))
        asked_at, level = self.asked[-1]
        if slot == asked_at + film.request_delay:
            self.queue.append(Item(film.segment_bits[level], slot, self.runs_out))
        return 0

    def choose_level(self, in_hand):
        film, top = self.film, len(self.film.bitrates_bps) - 1
        if not self.whole:
            return min(1, top) if film.choose == "buffer-based" else 0
        if film.choose == "buffer-based":
            # The times shrink with a buffer that has less than 16 s in hand when it asks.
            in_hand_s = in_hand * max(self.slot_s, 16 / (film.buffer - film.segment))
            return min(max(math.floor(top * (in_hand_s - 5) / (15 - 5)), 0), top)
        times_s = [(item.done - slot) * self.slot_s for item, (slot, _) in zip(self.whole, self.asked, strict=True)]
        recent_bps = [item.bits / time_s for item, time_s in zip(self.whole, times_s, strict=True)][-5:]
        return max(
            level for level in range(top + 1) if not level or film.bitrates_bps[level] <= harmonic_mean(recent_bps)
        )


KINDS = {"file": File, "video": Video, "packets": Packets, "full_buffer": FullBuffer}
