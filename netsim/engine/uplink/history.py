"""Each task's power and error over the time of one upload, for the report."""

import numpy as np

from netsim.arrays import FloatArray, Rows, rows
from netsim.engine.uplink.state import Upload

_MOST_STEPS = 200


class History:
    """Of these tasks. A long upload's blocks are taken several at a time."""

    def __init__(self, upload: Upload, tasks: range) -> None:
        model = upload.world.model
        self.upload = upload
        self.tasks = tasks
        self.step_slots = model.block_slots * -(-model.slots // (model.block_slots * _MOST_STEPS))
        self.slots: list[int] = []
        self.totals: list[FloatArray] = []
        self.note()

    def note(self) -> None:
        upload = self.upload
        if upload.done or upload.now % self.step_slots == 0:
            self.slots.append(upload.now)
            by_task = upload.by_task(upload.energy_mj), upload.errors().clip(max=1)
            self.totals.append(np.array(by_task)[:, self.tasks])

    def table(self) -> Rows:
        """`power_mw` is the mean since the row before."""
        model = self.upload.world.model
        tasks = [model.tasks[each] for each in self.tasks]
        time_s = np.array(self.slots) * model.clock.slot_s
        energy_mj, error = np.stack(self.totals, axis=1)
        power_mw = np.diff(energy_mj, axis=0) / np.diff(time_s)[:, None]
        return rows(
            time_s=np.repeat(time_s, len(tasks)),
            task=np.tile([each.name for each in tasks], len(time_s)),
            power_mw=np.vstack([np.zeros(len(tasks)), power_mw]).ravel(),
            error=error.ravel(),
        )
