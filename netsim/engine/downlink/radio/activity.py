"""Interference in a slot: who sends on each subband, now and on the average that users measure, and its fading."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink.radio.serve import Links, Sending
from netsim.runtime.jit import inlined, kernel
from netsim.runtime.struct import FloatMatrix, IntMatrix, Struct
from netsim.world.channel.air import Air, interferer_row, write_free
from netsim.world.channel.carrier import Carrier

NOW, _AVERAGE, _FIRST_MEASURED = range(3)


class Activity(Struct):
    """Snapshots of [cell, subband]: this slot's, a running average, and a ring of that average at each measurement.

    The average starts at full load, so that the first blocks err on the safe side. Unless interference follows the
    load, it stays there.
    """

    follows_load: int
    interferers_fade: int
    cells: int
    busy: FloatMatrix
    """[snapshot × cell, subband]: the part of each on which the cell sends, real-time traffic included."""
    cell_load: FloatArray
    """[snapshot × cell]: its mean over the subbands, by their `shape`."""
    network_load: FloatArray
    """[snapshot]: that one's mean over the cells, by their `weight`."""
    slots: int
    """Those in the average so far."""
    forget: float
    """The weight of the newest."""
    csi_period: int
    real_time: FloatArray
    """[cell]: its mean share of the band."""
    cell: IntArray
    signal: FloatArray
    subband_sinr: FloatMatrix
    near_cell: IntMatrix
    near_power: FloatMatrix
    far_power: FloatArray
    """As in the `Links` in use."""
    full_noise: FloatArray
    """[element]: noise and interference at full load, where interferers fade."""
    is_uneven: int
    """Whether some cell's power differs between subbands."""
    weight: FloatArray
    shape: FloatMatrix
    far_shape: FloatArray
    """As in `Sending`, but the shapes are there also where they are even."""
    noise: FloatArray
    """[subband]: the answer of `measure_noise`."""

    def __init__(self, carrier: Carrier) -> None:
        cells = len(carrier.usually_free) if carrier.by_load or carrier.interferers_fade else 0
        snapshots = _FIRST_MEASURED + carrier.csi_delay // carrier.csi_period + 2
        averaged_slots = carrier.config.link.interference_average_ms / carrier.clock.slot_ms if carrier.is_nr else 1
        super().__init__(
            follows_load=carrier.by_load,
            interferers_fade=carrier.interferers_fade,
            cells=cells,
            busy=np.ones((snapshots * cells, carrier.subbands)),
            cell_load=np.ones(snapshots * cells),
            network_load=np.ones(snapshots),
            forget=1 / max(averaged_slots, 1),
            csi_period=carrier.csi_period,
            real_time=1 - carrier.bandwidth.true_mean_hz / carrier.bandwidth.full_hz,
            noise=np.ones(carrier.subbands),
        )

    def track(self, links: Links, sending: Sending) -> None:
        self.is_uneven = sending.shape.size > 0
        self.weight = sending.weight
        self.shape = sending.shape if self.is_uneven else np.ones((len(sending.weight), len(self.noise)))
        self.far_shape = sending.far_shape if self.is_uneven else self.shape[0]
        self.cell = links.cell
        self.subband_sinr = links.subband_sinr
        self.signal = links.signal
        self.near_cell = links.near_cell
        self.near_power = links.near_power
        self.far_power = links.far_power
        if self.interferers_fade:
            self.full_noise = 1 + links.near_power.sum(axis=1) + links.far_power
        if self.follows_load:
            self._weigh_anew()

    @kernel
    def snapshot_of(self, measurement: int) -> int:
        """It has the average up to the slot before the measurement's, whose own isn't known until all have chosen."""
        return _FIRST_MEASURED + measurement % (len(self.network_load) - _FIRST_MEASURED)

    @kernel
    def catch_up(self, slot: int) -> None:
        """Average in the slots before this one in which nobody waited."""
        period = self.csi_period
        while self.follows_load and self.slots < slot:
            until = min(max(self.slots // period + 1, slot // period - len(self.network_load)) * period, slot)
            kept = (1 - self.forget) ** float(until - self.slots)
            for cell in range(self.cells):
                average = self.busy[_AVERAGE * self.cells + cell]
                for b in range(len(average)):
                    average[b] = self.real_time[cell] + kept * (average[b] - self.real_time[cell])
            self._reach(until)

    @kernel
    def note(self, air: Air, slot: int, cell: IntArray, owner: IntMatrix) -> None:
        """Who sends in this slot: real-time traffic, and each of these cells on the subbands that have an `owner`."""
        if not self.follows_load:
            return
        subbands = len(self.noise)
        for each in range(self.cells):
            write_free(air, each, slot, self.busy[each])
            for b in range(subbands):
                self.busy[each, b] = 1 - self.busy[each, b]
        for g in range(len(cell)):
            now = self.busy[cell[g]]
            for b in range(subbands):
                now[b] = 1.0 if owner[g, b] >= 0 else now[b]
        forget = self.forget
        for each in range(self.cells):
            average = self.busy[_AVERAGE * self.cells + each]
            for b in range(subbands):
                average[b] += forget * (self.busy[each, b] - average[b])
        self._keep(NOW, NOW)
        self._reach(slot + 1)

    @kernel(fastmath={"contract", "reassoc"})
    def measure_noise(self, snapshot: int, at: int) -> None:
        """At this element of the tracks: noise and interference, over the noise. Far cells count at the mean load."""
        near = self.near_cell[at]
        power = self.near_power[at]
        first = snapshot * self.cells
        if self.is_uneven:
            for b in range(len(self.noise)):
                self.noise[b] = 1 + self.far_power[at] * self.network_load[snapshot] * self.far_shape[b]
            for k in range(len(near)):
                for b in range(len(self.noise)):
                    self.noise[b] += power[k] * self.busy[first + near[k], b] * self.shape[near[k], b]
            return
        even = 1 + self.far_power[at] * self.network_load[snapshot]
        some_in_part = False
        for k in range(len(near)):  # most cells send on all subbands, or on none
            load = self.cell_load[first + near[k]]
            even += power[k] if load == 1 else 0.0
            some_in_part |= (load > 0) & (load < 1)
        for b in range(len(self.noise)):
            self.noise[b] = even
        if some_in_part:
            for k in range(len(near)):
                if 0 < self.cell_load[first + near[k]] < 1:
                    busy = self.busy[first + near[k]]
                    own = power[k]
                    for b in range(len(busy)):
                        self.noise[b] += own * busy[b]

    @inlined(fastmath={"contract"})
    def fade_noise(self, air: Air, snapshot: int, at: int, slot: int, first: int, width: int) -> None:
        """To the `noise` on so many subbands, add how far each interferer that fades is from its mean."""
        noise = self.noise[first:]
        for k in range(air.near_fading_row.shape[1]):
            cell = self.near_cell[at, k]
            if self.cell_load[snapshot * self.cells + cell] > 0:
                power = self.near_power[at, k]
                gain = air.interferers[interferer_row(air, at, k, slot)][first:]
                busy = self.busy[snapshot * self.cells + cell]
                for b in range(width):
                    noise[b] += power * busy[first + b] * self.shape[cell, first + b] * (gain[b] - 1)

    @kernel
    def _weigh_anew(self) -> None:
        for snapshot in range(len(self.network_load)):
            self._keep(snapshot, snapshot)

    @kernel
    def _reach(self, slots: int) -> None:
        self.slots = slots
        if slots % self.csi_period == 0:
            self._keep(_AVERAGE, self.snapshot_of(slots // self.csi_period))

    @kernel
    def _keep(self, source: int, snapshot: int) -> None:
        """Copy a snapshot, and take its means."""
        all_loads = all_weights = 0.0
        for cell in range(self.cells):
            old, new = self.busy[source * self.cells + cell], self.busy[snapshot * self.cells + cell]
            shape = self.shape[cell]
            total = 0.0
            for b in range(len(old)):
                total += old[b] * shape[b]
                new[b] = old[b]
            self.cell_load[snapshot * self.cells + cell] = total / len(old)
            all_loads += self.weight[cell] * (total / len(old))
            all_weights += self.weight[cell]
        self.network_load[snapshot] = all_loads / max(all_weights, 1e-300)
