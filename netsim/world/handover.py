"""Handover by event A3: a neighbour has been better than the serving cell, by an offset, for the time to trigger.

Gains are known at the middle of each frame, and run straight in dB from one middle to the next. So the timers keep
their own time however long a frame is. A frame is served by the cell that the user has at its middle.
"""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.runtime.jit import jit
from netsim.scenario.propagation import Handover
from netsim.world.losses import Losses


def follow(config: Handover, frame_s: float, starts: IntArray, losses: Losses, cells: int) -> tuple[IntArray, IntArray]:
    """[position]: the serving cell, and the handovers since the position before."""
    trigger, pause = config.time_to_trigger_ms / 1000 / frame_s, config.interruption_ms / 1000 / frame_s
    # The margin keeps rounding from handing a user straight back.
    return _follow(starts, losses.loss_db, losses.cell, cells, config.offset_db + 1e-9, trigger, pause)


def keep_in_outage(starts: IntArray, losses: Losses) -> tuple[IntArray, IntArray]:
    """As `follow`, without A3: the best cell or, where none is heard, the last one."""
    row = np.arange(len(losses.cell))
    best, heard = losses.cell[row, losses.loss_db.argmin(axis=1)], np.isfinite(losses.loss_db).any(axis=1)
    return best[np.maximum.accumulate(row * (heard | np.isin(row, starts)))], np.zeros(len(row), np.int64)


@jit()
def _follow(
    starts: IntArray, loss_db: FloatArray, near: IntArray, cells: int, offset_db: float, trigger: float, pause: float
) -> tuple[IntArray, IntArray]:
    """Times are in frames, and position i is at the time i."""
    serving, count = np.empty(len(near), np.int64), np.zeros(len(near), np.int64)
    before_db, now_db = np.full(cells, np.inf), np.full(cells, np.inf)
    ahead_since, heard_since = np.zeros(cells), np.zeros(cells)
    for user in range(len(starts) - 1):
        first = starts[user]
        own, settled = near[first, loss_db[first].argmin()], float(first)
        for i in range(first, starts[user + 1]):
            for k in range(near.shape[1]):
                now_db[near[i, k]] = min(now_db[near[i, k]], loss_db[i, k])
            for c in near[i]:
                if before_db[c] == np.inf > now_db[c]:  # it has come into hearing, at about the frame's start
                    before_db[c], ahead_since[c], heard_since[c] = now_db[c], i - 0.5, i - 0.5
            while i > first:
                target, fired = -1, np.inf
                for c in near[i]:
                    was, gap = before_db[own] - before_db[c] - offset_db, now_db[own] - now_db[c] - offset_db
                    if c == own or not (was > 0 or gap > 0) or now_db[c] == np.inf:
                        continue
                    crossed = i - (gap / (gap - was) if np.isfinite(gap - was) else 0.5)
                    if not was > 0:
                        ahead_since[c] = crossed
                    elif settled >= i - 1:
                        ahead_since[c] = settled
                    due = max(ahead_since[c], heard_since[c], settled) + trigger
                    sooner = due < fired or (due == fired and now_db[c] < now_db[target])
                    if sooner and (due <= i if gap > 0 else due < crossed):
                        target, fired = c, due
                if target < 0:
                    break
                own, settled = target, fired + pause
                count[i] += 1
            serving[i] = own
            for c in near[max(i - 1, 0)]:
                before_db[c] = np.inf
            for c in near[i]:
                before_db[c] = now_db[c]
            for c in near[i]:
                now_db[c] = np.inf
    return serving, count


@jit()
def ready_slots(starts: IntArray, frame: IntArray, count: IntArray, per_frame: int, lost: int) -> IntArray:
    """[position]: the slot before which the link is down. Each handover takes `lost` slots from the frame's start."""
    ready = np.zeros(len(frame), np.int64)
    for user in range(len(starts) - 1):
        until = 0
        for i in range(starts[user], starts[user + 1]):
            until = max(until, frame[i] * per_frame) + count[i] * lost if count[i] else until
            ready[i] = until
    return ready
