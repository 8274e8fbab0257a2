"""How cells spend the window over which they are scored: sending, awake, dozing and off.

The window is the same for every policy, so work that is put off past its end has to be counted in it. With a warm-up,
just as much is counted as a longer warm-up would have brought into the window.
"""

import numpy as np

from netsim.arrays import NEVER, FloatArray, IntArray
from netsim.runtime.jit import inlined, kernel
from netsim.runtime.struct import Columns, FloatRow, IntRow
from netsim.scenario.traffic import FULL_BUFFER
from netsim.world.downlink import DownlinkModel, DownlinkWorld


class CellTime(Columns):
    """A column for each cell, with sums over the grants that count. All are in slots."""

    first: int
    stop: int
    """The window."""
    counts_late: IntArray
    """[user]: whether its grants count after that too. A full buffer has no work to put off."""
    queued_before: int
    """Where the warm-up is a part of users' stays, such a grant also has to be for a packet that came before this."""
    passed: int
    """The slot up to which cells' time off has been counted."""
    linger: IntRow
    """How long it stays awake after a grant."""
    level: FloatRow
    is_off: IntRow
    """As the controls are now."""
    granted: FloatRow
    output: FloatRow
    """The grants' shares, and their outputs times the level."""
    off: FloatRow
    wakes: IntRow
    ever_granted: FloatRow
    ever_off: FloatRow
    """Since time 0, whatever the window."""
    busy: FloatRow
    """The slots with a grant."""
    idle: FloatRow
    lingering: FloatRow
    """The gaps before those slots, and the part of them spent awake."""
    last_grant: IntRow
    last_counted: IntRow
    """The slots of the latest grant, and of the latest that counts, or -1."""
    gap: IntRow
    """The idle slots before the latest grant."""

    @classmethod
    def of(cls, world: DownlinkWorld) -> CellTime:
        window = world.window
        config = world.model.config
        own = cls(first=window.start, stop=window.stop).resize(world.model.cells)
        is_early = world.requests.arrival < (len(window) if config.users.duration_s else NEVER)
        has_end = world.model.demand.kind[world.requests.request_class] != FULL_BUFFER
        own.counts_late = (is_early & has_end).astype(np.int64)
        own.queued_before = len(window) if world.requests.scored_from else NEVER
        own.linger[:] = world.model.energy.linger_slots
        own.level[:] = 1.0
        own.last_grant[:] = own.last_counted[:] = -1
        return own

    @kernel
    def pass_time(self, now: int) -> None:
        """Count the time off up to this slot. It is no part of the gap between two grants."""
        slots = max(now - self.passed, 0)
        in_window = max(min(now, self.stop) - max(self.passed, self.first), 0)
        self.passed += slots
        for cell in range(self.size):
            if self.is_off[cell]:
                self.ever_off[cell] += slots
                self.off[cell] += in_window
                self.last_grant[cell] += slots if self.last_grant[cell] >= 0 else 0

    def energy_j(self, model: DownlinkModel, window_slots: FloatArray) -> FloatArray:
        """[cell], over so many slots of the window."""
        energy = model.energy
        # Power is in proportion to the bandwidth used. A measured rate has none, and is taken to use it all.
        used = model.bandwidth.true_mean_hz / model.bandwidth.full_hz if model.has_gains else 1.0
        awake, asleep = self._awake_and_asleep(window_slots - self.off)
        watt_slots = awake * energy.awake_w + asleep * energy.sleep_w + self.off * energy.off_w
        watt_slots += energy.slope * self.output * used * model.channel.cells.power_w
        return np.asarray(watt_slots * model.clock.slot_s + self.wakes * energy.wake_j)

    def _awake_and_asleep(self, window_slots: FloatArray) -> tuple[FloatArray, FloatArray]:
        """[cell]. The window's idle slots are shared as its gaps were. What they leave is one more, as on a ring."""
        idle = np.maximum(window_slots - self.busy, 0)
        closing = np.maximum(idle - self.idle, 0)
        lingering = (self.lingering + np.minimum(closing, self.linger)) * (self.busy > 0)
        awake = idle * lingering / np.maximum(self.idle + closing, 1)
        return self.busy + awake, idle - awake

    @inlined
    def count_grant(self, cell: int, user: int, slot: int, queued_at: int, share: float, output: float) -> None:
        self.ever_granted[cell] += share
        if slot > self.last_grant[cell]:
            self.gap[cell] = slot - 1 - self.last_grant[cell] if self.last_grant[cell] >= 0 else 0
            self.last_grant[cell] = slot
        if slot < self.first or (slot >= self.stop and not (self.counts_late[user] and queued_at < self.queued_before)):
            return
        self.granted[cell] += share
        self.output[cell] += output * self.level[cell]
        if slot > self.last_counted[cell]:
            self.last_counted[cell] = slot
            self.busy[cell] += 1
            self.idle[cell] += self.gap[cell]
            self.lingering[cell] += min(self.gap[cell], self.linger[cell])
