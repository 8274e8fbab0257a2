"""The uplink's SimPy process: one allocation for each block."""

from importlib import import_module
from time import perf_counter

import simpy

from netsim.engine.decisions import checked_powers
from netsim.engine.downlink.run import Process
from netsim.engine.uplink.state import Upload
from netsim.policy.base import PowerAllocator
from netsim.world.uplink import UplinkWorld


class UplinkRun:
    """One policy in one world."""

    def __init__(self, env: simpy.Environment, world: UplinkWorld, policy: PowerAllocator) -> None:
        self.env, self.world, self.policy = env, world, policy
        self.upload = Upload(world)
        self.decision_time_s = 0.0
        if len(world.model.task) > len(world.model.tasks):
            import_module("netsim.solvers.descent")  # compiled now, so that no decision's time includes that
        env.process(self._upload())

    def _upload(self) -> Process:
        while not self.upload.done:
            uplink = self.upload.view()
            start = perf_counter()
            decision = self.policy.allocate(uplink)
            self.decision_time_s += perf_counter() - start
            power_mw = checked_powers(decision, uplink.budget_mw, self.world.model.max_power_mw)
            yield self.env.timeout(self.upload.block_slots)
            self.upload.send(uplink, power_mw)
