"""Turning a plan over frames into a rule for slots."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.policy.base import Scheduler, compiled
from netsim.policy.forecast import Forecast
from netsim.policy.views import Slot
from netsim.runtime.jit import inlined, kernel
from netsim.scenario.schema import Clock
from netsim.scenario.traffic import FILE, FULL_BUFFER, PACKETS, VIDEO

# Parts of a file below this are a solver's or a network's rounding, and must not cost a slot or a deadline.
_ROUNDING = 1e-6
_IDLE = -1e9  # below the slots left to any deadline
AVERAGING_SLOTS = 100
"""Over this many slots, fading evens out. An averaging period is as long, or a frame if that is longer."""


class Follower(Scheduler):
    """A user is behind until it has the bits planned through the end of this frame.

    A cell serves those behind, earliest deadline first and then furthest behind, and otherwise idles. Packets
    have no plan, and go by their deadlines among those. Idle slots go to a video that is about to stall, if there is a
    guard, then to late files, and then to full buffers.
    """

    memory = (0.0,)  # the bits that the user should have by the end of this frame

    def __init__(self, guard: bool, clock: Clock) -> None:
        self.rescue_s = max(clock.frame_s, AVERAGING_SLOTS * clock.slot_s) if guard else 0.0

    @compiled
    def priority(self, slot: Slot) -> FloatArray:
        order: FloatArray = slot.out[0]
        for i in range(len(order)):
            behind = min(slot.memory[0, i] - slot.delivered_bits[i], slot.remaining_bits[i])
            kind = slot.kind[i]
            slots_left = (slot.deadline_s[i] - slot.now_s) / slot.slot_s
            is_first_segment = slot.delivered_bits[i] + slot.remaining_bits[i] < slot.file_bits[i] + 1
            if kind == FILE and slots_left <= 0:
                order[i] = 2 * _IDLE
            elif kind == VIDEO and behind > 0 and is_first_segment:
                # First segments go shortest first, and give way to a video that is playing and about to stall.
                order[i] = -2 * self.rescue_s / slot.slot_s - 1 / (1 + slot.rate_bps[i] / slot.remaining_bits[i])
            elif kind == PACKETS:
                order[i] = -slots_left
            elif behind > 0:
                order[i] = 0.5 * behind / (behind + 1e7) - slots_left
            elif kind == VIDEO and slot.buffer_s[i] <= self.rescue_s:
                order[i] = _IDLE - slots_left
            elif kind == FULL_BUFFER:
                order[i] = 3 * _IDLE + slot.rate_bps[i] / (slot.mean_rate_bps[i] + 1)
            else:
                order[i] = -np.inf
        return order


def planned_bits(share: FloatArray, forecast: Forecast, guard: bool) -> FloatArray:
    """[user, frame]: the bits that each user should get from now to the end of each frame, or inf for all it has."""
    done = np.minimum(np.cumsum(share * forecast.normalised_rate, axis=1), 1.0)
    done[done > 1 - 10 * _ROUNDING] = 1.0
    if guard:
        cautious = forecast.cautious()
        rate = cautious.net_rate_bps * (forecast.frame_s / forecast.remaining_bits[:, None])
        due_s = forecast.deadline_s - forecast.retry_s - cautious.margin_s
        due = (due_s - forecast.now_s) / forecast.frame_s + (1 - forecast.capacity[0])
        period = max(AVERAGING_SLOTS * forecast.slot_s / forecast.frame_s, 1.0)
        moved = np.zeros(done.shape)
        part = np.diff(done, axis=1, prepend=0.0)
        order = np.argsort(due, kind="stable")
        _guard(part, rate, forecast.cell, due, order, period, np.zeros((2, forecast.cells)), moved)
        done += moved
    done[done > 1 - 10 * _ROUNDING] = np.inf
    done[done < _ROUNDING] = 0.0
    bits: FloatArray = forecast.remaining_bits[:, None] * done
    return bits


@inlined
def _fillable(ahead: float, period: float) -> float:
    """How much of the time `ahead` of a deadline its work may fill."""
    ahead = max(ahead, 0.0)
    return ahead - 0.2 * min(ahead, period) - 0.1 * min(ahead, 2 * period)


@kernel
def _guard(
    part: FloatArray,
    rate: FloatArray,
    cell: IntArray,
    due: FloatArray,
    order: IntArray,
    period: float,
    by_cell: FloatArray,
    moved: FloatArray,
) -> None:
    """Write `moved[user, frame]`: the part of each file that is brought forward across the end of each frame.

    An optimal plan happily fills a last frame, and fading then makes files late. So, going backwards, work may fill 70%
    of the last period before its deadline, 90% of the one before, and all of any other. The excess moves one frame
    earlier. `due` is each deadline, from the start of the first frame. It and `period` are in frames, and
    `order` sorts it.
    """
    users, frames = part.shape
    used, wanted = by_cell[0], by_cell[1]
    for frame in range(frames - 1, 0, -1):
        for c in range(len(used)):
            used[c] = 0
        first = 0
        while first < users:  # one group of users after another, each with the same limit, most urgent first
            ahead = due[order[first]] - frame
            far = ahead > 2 * period + 1 - 1e-9
            limit = 1.0 if far else _fillable(ahead, period) - _fillable(ahead - 1, period)
            stop = first + 1
            while stop < users and (far or due[order[stop]] == due[order[first]]):
                stop += 1
            group = order[first:stop]
            for u in group:
                if rate[u, frame] > 0:
                    wanted[cell[u, frame]] += (part[u, frame] + moved[u, frame]) / rate[u, frame]
            for u in group:
                c = cell[u, frame]
                kept = 0.0
                if rate[u, frame] > 0 and wanted[c] > 0:
                    kept = min(max(limit - used[c], 0.0) / wanted[c], 1.0)
                moved[u, frame - 1] = (part[u, frame] + moved[u, frame]) * (1 - kept)
            for u in group:
                c = cell[u, frame]
                used[c] = max(used[c], min(used[c] + wanted[c], limit))
                wanted[c] = 0
            first = stop
