"""Turning a plan over frames into a rule for slots."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.policy.base import Scheduler, compiled
from netsim.policy.forecast import Forecast
from netsim.policy.views import Slot
from netsim.runtime.jit import jit

# Parts of a file below this are a solver's or a network's rounding, and must not cost a slot or a deadline.
_ROUNDING = 1e-6


class Follower(Scheduler):
    """A user is behind until it has the bits planned through the end of this frame.

    A cell serves those behind, earliest deadline first and then furthest behind, and otherwise idles. Late files
    have no plan, and get the idle slots.
    """

    memory = (np.inf,)  # the bits that the user may have left at the end of this frame

    @compiled
    def priority(self, slot: Slot) -> FloatArray:
        order = np.empty(len(slot.user))
        for i in range(len(order)):
            behind = slot.remaining_bits[i] - slot.memory[0, i]
            slots_left = (slot.deadline_s[i] - slot.now_s) / slot.slot_s
            order[i] = 0.5 * behind / (behind + 1e7) - slots_left if behind > 0 and slots_left > 0 else -np.inf
        return order


def bits_left(share: FloatArray, forecast: Forecast, guard: bool) -> FloatArray:
    """[user, frame]: the bits that each user may have left at the end of each frame."""
    done = np.minimum(np.cumsum(share * forecast.normalised_rate, axis=1), 1.0)
    done[done > 1 - 10 * _ROUNDING] = 1.0
    if guard:
        frame_bits = forecast.expected_rate_bps * forecast.frame_s
        due = (forecast.deadline_s - forecast.now_s) / forecast.frame_s + (1 - forecast.capacity[0])
        part = np.diff(done, axis=1, prepend=0.0)
        moved = _guard(part, frame_bits / forecast.remaining_bits[:, None], forecast.cell, forecast.cells, due)
        done += moved
        done[done > 1 - 10 * _ROUNDING] = 1.0
    done[done < _ROUNDING] = 0.0
    left: FloatArray = forecast.remaining_bits[:, None] * (1 - done)
    return left


@jit()
def _guard(part: FloatArray, rate: FloatArray, cell: IntArray, cells: int, due: FloatArray) -> FloatArray:
    """[user, frame]: the part of each file that is brought forward across the end of each frame.

    An optimal plan happily fills a last frame, and fading then makes files late. So, going backwards, work due within
    one frame may fill 70% of the time before its deadline, work due within two 90% of the frame, and all work 100%.
    The excess moves one frame earlier. `due` is each deadline, in frames from the start of the first.
    """
    users, frames = part.shape
    moved = np.zeros((users, frames))
    order = np.argsort(due, kind="mergesort")
    used, wanted = np.zeros(cells), np.zeros(cells)
    for frame in range(frames - 1, 0, -1):
        used[:] = 0
        first = 0
        while first < users:  # one group of users after another, each with the same limit, most urgent first
            ahead = due[order[first]] - frame
            limit = 1.0 if ahead > 2 + 1e-9 else min(0.7 * ahead, 0.5 + 0.2 * ahead)
            stop = first + 1
            while stop < users and (limit == 1.0 or due[order[stop]] == due[order[first]]):
                stop += 1
            group = order[first:stop]
            for u in group:
                if rate[u, frame] > 0:
                    wanted[cell[u, frame]] += (part[u, frame] + moved[u, frame]) / rate[u, frame]
            for u in group:
                c, kept = cell[u, frame], 0.0
                if rate[u, frame] > 0 and wanted[c] > 0:
                    kept = min(max(limit - used[c], 0.0) / wanted[c], 1.0)
                moved[u, frame - 1] = (part[u, frame] + moved[u, frame]) * (1 - kept)
            for u in group:
                c = cell[u, frame]
                used[c] = max(used[c], min(used[c] + wanted[c], limit))
                wanted[c] = 0
            first = stop
    return moved
