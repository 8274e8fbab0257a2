"""The uplink's SimPy process: one allocation for each block of constant channels."""

from importlib import import_module
from time import perf_counter

import numpy as np
import simpy

from netsim.arrays import FloatArray, frozen
from netsim.engine.decisions import checked_powers
from netsim.engine.downlink.run import Process
from netsim.policy.base import PowerAllocator
from netsim.policy.views import Task, Uplink
from netsim.world.uplink import UplinkWorld


class UplinkRun:
    """One policy in one world."""

    def __init__(self, env: simpy.Environment, world: UplinkWorld, policy: PowerAllocator) -> None:
        self.env, self.world, self.policy = env, world, policy
        model = world.model
        self.sample_bits = np.array([task.sample_bits for task in model.tasks])[model.task]
        self.energy_mj = np.zeros(len(model.task))
        self.bits = np.zeros(len(model.task))
        """What each device's rate could have carried so far, whether or not it had the data."""
        self.decision_time_s = 0.0
        if len(model.task) > len(model.tasks):
            import_module("netsim.solvers.descent")  # compiled now, so that no decision's time includes that
        env.process(self._upload())

    @property
    def uploaded(self) -> FloatArray:
        """Each device's samples so far, not rounded."""
        return np.minimum(self.bits / self.sample_bits, self.world.model.max_samples)  # type: ignore[no-any-return]

    def _upload(self) -> Process:
        model = self.world.model
        for block, first in enumerate(range(0, model.slots, model.block_slots)):
            slots = min(model.block_slots, model.slots - first)
            uplink = view(self.world, block, slots, self.uploaded)
            start = perf_counter()
            decision = self.policy.allocate(uplink)
            self.decision_time_s += perf_counter() - start
            power_mw = checked_powers(decision, uplink)
            yield self.env.timeout(slots)
            self.energy_mj += power_mw * uplink.duration_s
            self.bits += uplink.rate_bps(power_mw) * uplink.duration_s


def view(world: UplinkWorld, block: int, slots: int, uploaded: FloatArray, actual: bool = False) -> Uplink:
    """With the curves that policies are told, or with the actual ones."""
    model, config = world.model, world.model.config
    new_samples = np.bincount(model.task, uploaded).tolist()
    return Uplink(
        gain=world.gain(block),
        noise_mw=model.noise_mw,
        budget_mw=config.power_budget_mw,
        max_power_mw=frozen(model.max_power_mw),
        max_samples=frozen(model.max_samples - uploaded),
        task=frozen(model.task),
        tasks=tuple(
            Task(t.name, *(t.actual if actual else t.told), t.weight, t.sample_bits, t.initial_samples + new)
            for t, new in zip(model.tasks, new_samples, strict=True)
        ),
        duration_s=slots * model.clock.slot_s,
        bandwidth_hz=config.bandwidth_khz * 1e3,
    )
