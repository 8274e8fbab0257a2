"""The uplink of a `Simulation`: one allocation for each block."""

from typing import Any

import simpy

from netsim.engine.decisions import checked_powers
from netsim.engine.link_run import LinkRun, Options
from netsim.engine.outcome import Outcome
from netsim.engine.questions import Forward, Question
from netsim.engine.uplink import scores
from netsim.engine.uplink.history import History
from netsim.engine.uplink.state import Upload
from netsim.policy.base import PowerAllocator
from netsim.world.uplink import UplinkWorld


class UplinkRun(LinkRun):
    def __init__(self, env: simpy.Environment, world: UplinkWorld, policy: PowerAllocator, options: Options) -> None:
        self.world = world
        self.upload = Upload(world, policy.reads_feedback)
        self.history = History(self.upload, options.logged) if options.logged else None

    @property
    def done(self) -> bool:
        return self.upload.done

    def forward(self, now: int, stop: int) -> Forward:
        """One block. Nothing happens inside one, so SimPy has no event to `stop` for."""
        uplink = self.upload.view()
        slots = self.upload.block_slots

        def answer(decision: Any) -> None:
            self.upload.send(uplink, checked_powers(decision, uplink.budget_mw, self.world.model.max_power_mw))
            if self.history:
                self.history.note()

        yield Question("allocate", lambda: (uplink,), answer)
        return now + slots

    def outcome(self) -> Outcome:
        return scores.score(self.upload, self.history)

    bounds = staticmethod(scores.bounds)
