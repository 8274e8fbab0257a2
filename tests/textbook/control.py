"""The controls of docs/plug-ins.md: who is in which cell, at what SINR, and which cells are off."""

import math
from statistics import fmean

from textbook.draws import Path

NEAR_CELLS = 20


class Uncontrolled:
    def __init__(self, world):
        self.world = world
        self.power = [[1.0] * world.subbands for _ in range(world.cells)]
        """[cell][subband]: the factor on what it sends now."""
        self.off = [set() for _ in range(world.cells)]
        self.woken = [[] for _ in range(world.cells)]
        """[cell]: slots."""
        self.views = []

    def begin(self, slot, present, run):
        for user in present:
            user.path = self.world.path(user.number, slot)

    def shape(self, cell, b):
        """Its power on this subband, over its mean."""
        return self.power[cell][b] and self.power[cell][b] / fmean(self.power[cell])

    def far_shape(self, b):
        sent_w = [[power_w * each for each in row] for power_w, row in zip(self.world.power_w, self.power, strict=True)]
        return sum(row[b] for row in sent_w) / (sum(map(fmean, sent_w)) or 1)

    def network_load(self, activity):
        """The share of the cells' power that they really send."""
        cells = list(zip(self.world.power_w, self.power, activity, strict=True))
        sent_w = sum(power_w * math.sumprod(power, busy) for power_w, power, busy in cells)
        return sent_w / (sum(power_w * sum(power) for power_w, power, _ in cells) or 1)


class Controlled(Uncontrolled):
    """With `handover`, A3's offset has to be so large that only the controller moves users."""

    def __init__(self, world, script):
        super().__init__(world)
        self.script = script
        self.period = script.frames * world.slots_per_frame
        self.stated = {"power": self.power, "awake": [True] * world.cells, "bias_db": [0.0] * world.cells}
        self.ready = [0] * world.cells
        self.put = {}
        self.cell = {}
        self.seen = {}
        self.is_on = self.stated["awake"]

    def begin(self, slot, present, run):
        world = self.world
        if slot % self.period == 0:
            self.control(slot, present, run)
        self.is_on = [awake and slot >= ready for awake, ready in zip(self.stated["awake"], self.ready, strict=True)]
        self.power = [[each * on for each in row] for row, on in zip(self.stated["power"], self.is_on, strict=True)]
        for cell in range(world.cells):
            if not self.is_on[cell]:
                self.off[cell].add(slot)
                run.seen["waking cells"] += self.stated["awake"][cell]
        for user in present:
            if user.number not in self.cell:
                user.request.handovers = []
            user.path = self.path(user.number, slot, self.choose(user, slot, run))
            run.seen["users with no cell"] += not self.is_on[user.path.cell]

    def control(self, slot, present, run):
        world = self.world
        grants = [grant for grant in run.grants if grant.slot >= slot - self.period]
        load = [sum(grant.share for grant in grants if grant.cell == cell) / self.period for cell in range(world.cells)]
        bits = {user.number: sum(grant.bits for grant in grants if grant.user == user.number) for user in present}
        self.views.append((load, {user: each / (self.period * world.slot_s) for user, each in bits.items()}))
        new = self.script.decide(slot // self.period, [user.number for user in present], world.cells, world.subbands)
        for cell, (was, now) in enumerate(
            zip(self.stated["awake"], new.get("awake", self.stated["awake"]), strict=True)
        ):
            if now and not was:
                self.ready[cell] = slot + world.wake[cell]
                self.woken[cell].append(slot)
        if "cell" in new:
            self.put |= dict(zip((user.number for user in present), new.pop("cell"), strict=True))
        if "power" in new:
            new["power"] = [row if isinstance(row, list) else [row] * world.subbands for row in new["power"]]
            means = [math.sumprod(row, run.prbs) / world.prbs for row in new["power"]]
            new["power"] = [
                [each / max(mean, 1) for each in row] for row, mean in zip(new["power"], means, strict=True)
            ]
        self.stated |= new

    def choose(self, user, slot, run):
        world, number = self.world, user.number
        gains, _ = world.heard(number, slot)
        bias_db = self.stated["bias_db"]
        best = max(
            gains,
            key=lambda c: (self.is_on[c], bias_db[c] + 10 * math.log10(world.power_w[c] * gains[c])),
        )
        old = self.cell.get(number)
        stays = world.hands_over and old is not None and (self.is_on[old] or not self.is_on[best])
        put = self.put.get(number, -1)
        cell = self.cell[number] = put if put >= 0 else old if stays else best
        frame_s, frame = world.slots_per_frame * world.slot_s, slot // world.slots_per_frame
        has_middle = math.floor(frame * frame_s + 0.5 - 1e-9) < math.floor((frame + 1) * frame_s + 0.5 - 1e-9)
        if old is None:
            self.seen[number] = cell
        elif world.hands_over or has_middle or frame == (user.request.end - 1) // world.slots_per_frame:
            user.request.handovers += [slot] * (cell != self.seen[number])
            run.seen["handovers by a controller"] += world.interruption and cell != self.seen[number]
            self.seen[number] = cell
        return cell

    def path(self, user, slot, cell):
        world = self.world
        gains, far_by_tier = world.heard(user, slot)
        level = [fmean(row) for row in self.power]
        far = 0.0
        for tier, power in enumerate(far_by_tier):
            if others := [each for each in range(world.cells) if each not in gains and world.tier[each] == tier]:
                far += power * fmean([level[each] for each in others], [world.power_w[each] for each in others])
        full = {each: world.power_w[each] * gain / world.noise_w for each, gain in gains.items()}
        own = full.pop(cell, 0.0)
        if not world.interference:
            full, far = {}, 0.0
        sinr = own * level[cell] / (1 + sum(power * level[each] for each, power in full.items()) + far)
        sinrs = [
            own
            * self.power[cell][b]
            / (1 + sum(power * self.power[c][b] for c, power in full.items()) + far * self.far_shape(b))
            for b in range(world.subbands)
        ]
        path = Path(cell, 10 * math.log10(gains[cell]) if cell in gains else -math.inf, sinr, subband_sinrs=sinrs)
        if not (world.interference == "load" or world.interferers_fade):
            return path
        strongest = sorted(((each, power * level[each]) for each, power in full.items()), key=lambda pair: -pair[1])
        far += sum(power for _, power in strongest[NEAR_CELLS:])
        return path._replace(power=own * level[cell], interferers=strongest[:NEAR_CELLS], far_power=far)
