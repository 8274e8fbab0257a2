"""The slot loop of docs/model.md and docs/nr-model.md, and the rules of docs/plug-ins.md. Times are in slots."""

import math
from collections import Counter, namedtuple
from itertools import compress, permutations, repeat

from textbook import radio
from textbook.control import Controlled, Uncontrolled
from textbook.traffic import KINDS

Grant = namedtuple("Grant", "slot user cell rate_bps bits share band_hz output queued_at")
FORGET = 0.02
FADING_INTERFERERS = 4


def edf(user, rate_bps, slot):
    head = user.queue[0]
    return -math.floor(head.due), head.bits - head.got_bits


def m_lwdf(user, rate_bps, slot):
    head = user.queue[0]
    return (slot + 1 - head.arrival) / max(head.due - head.arrival, 1) * rate_bps / user.average_bps


RULES = {  # a user's priority on a subband that has this rate. With None it would rather wait
    "edf": edf,
    "round-robin": lambda user, rate_bps, slot: user.waited,
    "max-rate": lambda user, rate_bps, slot: rate_bps,
    "proportional-fair": lambda user, rate_bps, slot: rate_bps / user.average_bps,
    "m-lwdf": m_lwdf,
    "nobody": lambda user, rate_bps, slot: None,
}


class Simulator:
    def __init__(self, world, rule, script=None):
        self.network = Controlled(world, script) if script else Uncontrolled(world)
        self.runs_until = (world.duration or max(each.deadline for each in world.requests)) if script else 0
        self.world, self.rule, self.link = world, RULES[rule], world.link
        self.nr = world.link.model == "nr"
        count, prbs = world.subbands, world.prbs
        self.prbs = [(b + 1) * prbs // count - b * prbs // count for b in range(count)]
        self.width_hz = [world.band_hz * each / prbs for each in self.prbs]
        self.users = [KINDS[request.kind](request, world.slot_s) for request in world.requests]
        for user in self.users:
            user.harq = radio.Harq()
            user.first_path = None
            user.waited = 1
            user.has_waited = False
            user.average_bps = 1.0
            user.first_attempts = []  # whether each failed
        self.average_activity = [[[1.0] * count] * world.cells]  # [slot][cell][subband], over the slots before it
        self.grants = []
        self.seen = Counter()  # what has happened, so that a test can tell that it has

    def run(self):
        slot = 0
        last_scored = max(user.number for user in self.users if user.request.scored)
        while any(user.left is None for user in self.users[: last_scored + 1]) or slot < self.runs_until:
            self.step(slot)
            slot += 1
        return self

    def step(self, slot):
        world = self.world
        present = [user for user in self.users if user.request.arrival <= slot and user.left is None]
        for user in present:
            if slot < user.request.end:
                user.harq.forget(user.begin(slot))
            if slot >= user.request.end or not user.wants_more():
                user.left = slot
        present = [user for user in present if user.left is None]
        waiting = [user for user in present if user.queue]
        self.network.begin(slot, present, self)
        for user in present:
            user.first_path = user.first_path or user.path

        self.left_over = [world.free(cell, slot) for cell in range(world.cells)] if waiting else []
        free = [
            [part * (power > 0) for part, power in zip(*each, strict=True)]
            for each in zip(self.left_over, self.network.power, strict=False)
        ]
        owners = [[None] * world.subbands for _ in range(world.cells)]
        for user in waiting:
            self.report(user, slot, free)
        for cell in {user.path.cell for user in waiting}:
            self.share_out([user for user in waiting if user.path.cell == cell], slot, free[cell], owners[cell])

        if waiting:
            activity = [
                [1.0 if owner else 1 - part for owner, part in zip(*each, strict=True)]
                for each in zip(owners, self.left_over, strict=True)
            ]
        else:  # while nobody waits, real-time traffic counts at its mean
            activity = [[1 - part] * world.subbands for part in world.mean_free]
        for user in present:
            bits = self.send(user, slot, free, owners, activity) if user.queue else 0
            user.has_waited |= user in waiting
            if user.has_waited:
                user.average_bps += FORGET * (bits / world.slot_s - user.average_bps)
        weight = 1 / max(world.interference_average, 1) if self.nr else 1
        self.average_activity.append(
            [
                [old + weight * (new - old) for old, new in zip(*each, strict=True)]
                for each in zip(self.average_activity[-1], activity, strict=True)
            ]
        )

    def sinrs(self, user, slot, fading_slot, activity):
        """[subband], on the path of this slot's frame."""
        path, world = user.path, self.world
        if any(0 <= slot - each < world.interruption for each in user.request.handovers):
            self.seen["interruptions"] += 1
            return [0.0] * world.subbands
        gains = world.gains(user.number, slot, fading_slot, path.cell)
        if not path.interferers:
            return [sinr * gain for sinr, gain in zip(path.subband_sinrs or repeat(path.sinr), gains, strict=False)]
        if world.interference != "load":
            activity = [[1.0] * world.subbands] * world.cells
        shape = self.network.shape
        far = path.far_power and path.far_power * self.network.network_load(activity)
        noise = [1 + (far and far * self.network.far_shape(b)) for b in range(world.subbands)]
        self.seen["far interferers"] += path.far_power > 0
        self.seen["partly busy interferers"] += any(len(set(activity[cell])) > 1 for cell, _ in path.interferers)
        heard = {cell: [power] * world.subbands for cell, power in path.interferers if power}
        for cell, power in path.interferers[: FADING_INTERFERERS * world.interferers_fade]:
            if power:
                heard[cell] = [power * each for each in world.interferer_gains(user.number, slot, fading_slot, cell)]
                self.seen["fading interferers"] += 1
        return [
            path.power
            * shape(path.cell, b)
            * gain
            / (noise[b] + sum(power[b] * shape(cell, b) * activity[cell][b] for cell, power in heard.items()))
            for b, gain in enumerate(gains)
        ]

    def report(self, user, slot, free):
        """What its cell believes: its SINR and its rate on each subband."""
        world, link = self.world, self.link
        power = self.network.power[user.path.cell]
        is_bright = [each >= 0.12 * max(power) for each in power]
        self.seen["muted subbands"] += min(power) == 0 < max(power)
        measured = (slot - world.csi_delay) // world.csi_period * world.csi_period if self.nr else slot
        user.reported = self.sinrs(user, slot, measured, self.average_activity[max(measured, 0)])
        user.has_link = any(user.reported)
        if self.nr:
            user.reported = radio.reported(link, self.prbs, user.reported, power)
            self.seen[f"{link.cqi} reports"] += 1
        if not self.nr:
            rates_bps = [hz * math.log2(1 + sinr) for hz, sinr in zip(self.width_hz, user.reported, strict=True)]
        elif sum(user.reported) / sum(is_bright) < radio.least_served_sinr(link, world.prbs):
            self.seen["reports out of reach"] += user.has_link
            rates_bps = [0.0] * world.subbands
        else:
            user.harq.hear(slot)
            rates_bps = []
            for prbs, sinr in zip(self.prbs, user.reported, strict=True):
                sinr = radio.in_steps(sinr * 10 ** (user.harq.offset_db / 10))
                bits = prbs * radio.believed_prb_bits(link, min(self.prbs), sinr)
                rates_bps.append(bits * (1 - link.bler_target) / world.slot_s)
        user.rates_bps = [rate * part for rate, part in zip(rates_bps, free[user.path.cell], strict=True)]
        for b in range(world.subbands if self.nr else 0):
            if not is_bright[b] and user.rates_bps[b] * world.subbands < sum(compress(user.rates_bps, is_bright)):
                self.seen["dim subbands left out"] += user.rates_bps[b] > 0
                user.rates_bps[b] = 0.0

    def share_out(self, users, slot, free, owner):
        """Write each subband's owner in one cell: retransmissions first, and then from the highest bid down."""
        bids = []
        for user in users:
            user.repeats = self.retransmit(user, slot, free, owner)
            if user.repeats or len(user.harq.failed) == radio.HARQ_PROCESSES:
                self.seen["full HARQ"] += not user.repeats
                continue
            for b, rate_bps in enumerate(user.rates_bps):
                priority = self.rule(user, rate_bps, slot)
                is_late = slot >= math.floor(user.queue[0].due)
                if rate_bps > 0 and (priority is not None or is_late):  # what is late gets what would be idle
                    bids.append((priority is not None, priority or 0, -user.number, rate_bps, -b))
        for *_, number, _, b in sorted(bids, reverse=True):
            if not owner[-b] and not self.is_covered(self.users[-number], owner):
                owner[-b] = self.users[-number]
        for user in users:  # rounding decides between subbands that differ in PRBs but not in rate
            for a, b in permutations(range(len(owner)), 2):
                is_choice = owner[a] is user and owner[b] is not user and self.prbs[a] != self.prbs[b]
                if is_choice and not user.repeats and math.isclose(user.rates_bps[a], user.rates_bps[b]):
                    raise radio.TooCloseToCall

    def retransmit(self, user, slot, free, owner):
        """The block that it sends again in this slot, if there is one and there is room."""
        for block in user.harq.failed:
            exhausted = block.attempts == self.link.harq_attempts and block.known_at <= slot
            if exhausted or block.cell != user.path.cell:
                self.seen["exhausted HARQ" if exhausted else "blocks returned at a handover"] += 1
                user.harq.give_up(block)
        due = [block for block in user.harq.failed if block.known_at <= slot]
        vacant = [b for b in range(len(free)) if free[b] and not owner[b]]
        if not (due and vacant and user.has_link):
            return None
        if len(vacant) < due[0].subbands and any(owner):  # only a cell's first makes do with fewer
            self.seen["retransmissions put off"] += 1
            return None
        for b in sorted(vacant, key=lambda b: -user.reported[b])[: due[0].subbands]:
            owner[b] = user
        self.seen["retransmissions"] += 1
        return due[0]

    def is_covered(self, user, owner):
        own = [b for b, each in enumerate(owner) if each is user]
        unsent_bits = user.queued_bits - user.harq.sent_bits
        bits = sum(user.rates_bps[b] for b in own) * self.world.slot_s
        if self.nr and own:  # both apart, and as one block
            bits = min(bits / (1 - self.link.bler_target), self.format_for(user, own).bits)
        return bits >= unsent_bits

    def format_for(self, user, own):
        prbs = sum(self.prbs[b] for b in own)
        return radio.choose_format(self.link, prbs, [user.reported[b] for b in own], user.harq.offset_db)

    def send(self, user, slot, free, owners, activity):
        """Returns the bits that leave its queue."""
        world, cell = self.world, user.path.cell
        own = [b for b, each in enumerate(owners[cell]) if each is user]
        free_hz = [part * hz for part, hz in zip(free[cell], self.width_hz, strict=True)]
        sinrs = self.sinrs(user, slot, slot, activity) if own else []
        if self.nr:
            rate_bps = self.send_block(user, slot, own, [sinrs[b] for b in own]) / world.slot_s if own else 0
            bits = user.harq.release()
            self.seen["bits freed by a drop"] += bits and not own
        else:
            rate_bps = sum(free_hz[b] * math.log2(1 + sinrs[b]) for b in own)
            bits = min(rate_bps * world.slot_s, user.queued_bits)
        if own or bits:
            band_hz = sum(free_hz[b] for b in own)
            share = band_hz and band_hz / sum(free_hz)
            sent = sum(free_hz[b] * self.network.power[cell][b] for b in own)
            all_hz = math.sumprod(self.left_over[cell], self.width_hz)  # what is muted too
            band_hz, output = share * all_hz, sent and sent / all_hz
            queued_at = user.queue[0].arrival if user.request.kind == "packets" else slot
            self.grants.append(Grant(slot, user.number, cell, rate_bps, bits, share, band_hz, output, queued_at))
            user.receive(bits, slot)
        user.waited = 0 if own else user.waited + 1
        return bits

    def send_block(self, user, slot, own, sinrs):
        """Returns its size."""
        world, link, harq = self.world, self.link, user.harq
        block = user.repeats or radio.Block(self.format_for(user, own), len(own), user.path.cell)
        block.attempts += 1
        block.combined_sinr += radio.eesm(sinrs, block.format.beta) * sum(self.prbs[b] for b in own) / block.format.prbs
        block.arrived = not block.format.fails(block.combined_sinr, world.block_uniform(user.number, slot))
        block.known_at = slot + world.harq_delay
        if not user.repeats:
            harq.fill(block, min(block.format.bits, user.queued_bits - harq.sent_bits))
            if slot >= world.scored_from:
                user.first_attempts.append(not block.arrived)
            step_db = min(2 / world.harq_delay, 0.5) if link.outer_step_db is None else link.outer_step_db
            if block.arrived:
                harq.feedback.append((block.known_at, step_db * link.bler_target / (1 - link.bler_target)))
            elif block.format.mcs > 0:  # there is nothing below the lowest to back off to
                harq.feedback.append((block.known_at, -step_db))
            self.seen["several code blocks"] += block.format.code_blocks > 1
        return block.format.bits
