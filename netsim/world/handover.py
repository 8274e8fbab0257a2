"""Handover by event A3: a neighbour has been better than the serving cell, by an offset, for the time to trigger.

Gains are known at steps of at most 200 ms, however long a frame is. From one to the next they run straight in dB, plus
a Brownian bridge for the shadowing on the way. A frame is served by the cell that the user has at its middle step.
"""

from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.runtime.jit import jit
from netsim.scenario.downlink import Downlink
from netsim.world import quantiles
from netsim.world.draws import draw
from netsim.world.links import place
from netsim.world.losses import Losses
from netsim.world.mobility import Moments

_STEP_DB, _MOST_STEPS = 2.0, 16  # of a bridge
_BEFORE, _NOW, _AHEAD, _HEARD = range(4)
"""Rows for each cell: its loss at both ends of a step, and since when it has been ahead, and been heard."""


class Chosen(NamedTuple):
    """Each is [position]."""

    cell: IntArray
    handovers: IntArray
    """Since the position before."""
    steps_ago: FloatArray
    """When the first of those was."""


def follow(config: Downlink, step_s: float, at: Moments, losses: Losses, cells: int) -> Chosen:
    a3 = config.handover
    assert a3
    # The margin keeps rounding from handing a user straight back.
    rule = a3.offset_db + 1e-9, a3.time_to_trigger_ms / 1000 / step_s, a3.interruption_ms / 1000 / step_s
    wander_db = np.zeros(losses.cell.shape) + losses.wander_db
    draws = at.streams.keys("between frames", at.user), config.cells.sectors, frozen(quantiles.normal())
    return Chosen(*_follow(at.first, losses.loss_db, wander_db, losses.cell, cells, rule, draws))


def keep_in_outage(starts: IntArray, losses: Losses) -> Chosen:
    """As `follow`, without A3: the best cell or, where none is heard, the last one."""
    row = np.arange(len(losses.cell))
    best, heard = losses.cell[row, losses.loss_db.argmin(axis=1)], np.isfinite(losses.loss_db).any(axis=1)
    cell = best[np.maximum.accumulate(row * (heard | np.isin(row, starts)))]
    return Chosen(cell, np.zeros(len(row), np.int64), np.zeros(len(row)))


@jit()
def _follow(
    starts: IntArray,
    loss_db: FloatArray,
    wander_db: FloatArray,
    near: IntArray,
    cells: int,
    rule: tuple[float, float, float],
    draws: tuple[IntArray, int, FloatArray],
) -> tuple[IntArray, IntArray, FloatArray]:
    """Times are in steps from the user's first."""
    steps_ago = np.zeros(len(near))
    serving, count, (keys, sectors, normal) = np.empty(len(near), np.int64), np.zeros(len(near), np.int64), draws
    known, path_db = np.full((4, cells), np.inf), np.empty(near.shape[1])
    before_db, now_db = known[_BEFORE], known[_NOW]
    for user in range(len(keys)):
        first = starts[user]
        own, settled = near[first, loss_db[first].argmin()], 0.0
        for i in range(first, starts[user + 1]):
            heard, time = near[i], i - first
            for k in range(len(heard)):
                c = heard[k]
                if before_db[c] == np.inf > loss_db[i, k]:  # it has come into hearing, about half a step ago
                    before_db[c], known[_AHEAD, c], known[_HEARD, c] = loss_db[i, k], time - 0.5, time - 0.5
                path_db[k] = before_db[c]
            steps = min(int((wander_db[i].max() / _STEP_DB) ** 2) + 1, _MOST_STEPS) if time else 0
            for step in range(steps):
                left = steps - step
                spread = np.sqrt((left - 1) / (left * steps))
                for k in range(len(heard)):
                    if left == 1 or loss_db[i, k] == np.inf:
                        path_db[k] = loss_db[i, k]
                    else:
                        unit = place(draw(keys[user], heard[k] // sectors), time * _MOST_STEPS + step)
                        path_db[k] += (loss_db[i, k] - path_db[k]) / left
                        path_db[k] += wander_db[i, k] * spread * quantiles.lookup(normal, unit)
                    now_db[heard[k]] = min(now_db[heard[k]], path_db[k])
                span = time - 1 + step / steps, time - 1 + (step + 1) / steps
                while True:
                    target, fired = _next_handover(known, heard, own, settled, span, rule)
                    if target < 0:
                        break
                    own, settled = target, fired + rule[2]
                    steps_ago[i] = max(steps_ago[i], time - fired)
                    count[i] += 1
                for c in near[i - 1]:
                    before_db[c] = np.inf
                for c in heard:
                    before_db[c] = now_db[c]
                for c in heard:
                    now_db[c] = np.inf
            serving[i] = own
        for c in near[starts[user + 1] - 1]:
            before_db[c] = np.inf
    return serving, count, steps_ago


@jit(_nrt=False, forceinline=True)
def _next_handover(
    known: FloatArray,
    heard: IntArray,
    own: int,
    settled: float,
    span: tuple[float, float],
    rule: tuple[float, float, float],
) -> tuple[int, float]:
    """Within one straight piece: the cell that the user is next handed to, or -1, and when.

    `settled` is when its last interruption ends.
    """
    (start, end), (offset_db, trigger, _) = span, rule
    target, fired = -1, np.inf
    for c in heard:
        was = known[_BEFORE, own] - known[_BEFORE, c] - offset_db
        gap = known[_NOW, own] - known[_NOW, c] - offset_db
        if c == own or not (was > 0 or gap > 0) or known[_NOW, c] == np.inf:
            continue
        crossed = end - (end - start) * (gap / (gap - was) if np.isfinite(gap - was) else 0.5)
        if not was > 0:
            known[_AHEAD, c] = crossed
        elif settled >= start:
            known[_AHEAD, c] = settled
        due = max(known[_AHEAD, c], known[_HEARD, c], settled) + trigger
        sooner = due < fired or (due == fired and known[_NOW, c] < known[_NOW, target])
        if sooner and (due <= end if gap > 0 else due < crossed):
            target, fired = c, due
    return target, fired
