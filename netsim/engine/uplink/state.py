"""An upload in progress: what the devices have sent, and what a policy sees of it."""

import numpy as np

from netsim.arrays import FloatArray, frozen
from netsim.policy.views import Task, Uplink
from netsim.world.uplink import UplinkWorld


class Upload:
    """Until it is `done`: show a policy the `view`, and `send` with its powers."""

    def __init__(self, world: UplinkWorld) -> None:
        self.world, model = world, world.model
        self.now = 0
        """In slots."""
        self.sample_bits = np.array([task.sample_bits for task in model.tasks])[model.task]
        self.energy_mj = np.zeros(len(model.task))
        self.bits = np.zeros(len(model.task))
        self._most_bits = model.max_samples * self.sample_bits

    @property
    def done(self) -> bool:
        return self.now == self.world.model.slots

    @property
    def block_slots(self) -> int:
        """Of the block that starts now."""
        return min(self.world.model.block_slots, self.world.model.slots - self.now)

    @property
    def uploaded(self) -> FloatArray:
        """Each device's samples so far, not rounded."""
        return np.where(self.bits < self._most_bits, self.bits / self.sample_bits, self.world.model.max_samples)

    def view(self, actual: bool = False) -> Uplink:
        """With the curves that policies are told, or with the actual ones."""
        model, config, uploaded = self.world.model, self.world.model.config, self.uploaded
        new_samples = np.bincount(model.task, uploaded).tolist()
        return Uplink(
            gain=self.world.gain(self.now // model.block_slots),
            noise_mw=model.noise_mw,
            budget_mw=config.power_budget_mw,
            max_power_mw=frozen(np.where(self.bits < self._most_bits, model.max_power_mw, 0)),
            max_samples=frozen(model.max_samples - uploaded),
            task=frozen(model.task),
            tasks=tuple(
                Task(t.name, *(t.actual if actual else t.told), t.weight, t.sample_bits, t.initial_samples + new)
                for t, new in zip(model.tasks, new_samples, strict=True)
            ),
            duration_s=self.block_slots * model.clock.slot_s,
            bandwidth_hz=config.bandwidth_khz * 1e3,
        )

    def send(self, uplink: Uplink, power_mw: FloatArray) -> None:
        """One block, with checked powers. A device without data is silent, whatever it is given."""
        power_mw = power_mw * (uplink.max_power_mw > 0)
        self.energy_mj += power_mw * uplink.duration_s
        self.bits += uplink.rate_bps(power_mw) * uplink.duration_s
        # A device given just the power for its last sample does send it.
        self.bits = np.where(self.bits * (1 + 1e-12) < self._most_bits, self.bits, self._most_bits)
        self.now += self.block_slots
