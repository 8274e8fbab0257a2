"""The slot loop: draw rates, ask the rule, grant each cell's slot. It resumes where the last call stopped.

The inner functions are compiled without reference counting, which would cost more than their work.
"""

from typing import Any

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink import state as w
from netsim.engine.downlink.state import State
from netsim.runtime.jit import borrow, jit
from netsim.world.links import DRAWN, GIVEN_RATE, Air, place, slot_band_hz, to_rates
from netsim.world.quantiles import lookup

OK, NOT_A_NUMBER, WRONG_LENGTH = range(3)


@jit()
def enter_frame(state: State, frame: int, cell: IntArray, snr: FloatArray, mean_bps: FloatArray) -> None:
    """Hand users over to this frame's cells, and list the cells that have any."""
    real, whole, cells, tally = state.real, state.whole, state.cell_whole, state.tally
    for group in range(tally[w.GROUPS]):
        cells[w.GROUP_OF, cells[w.GROUP_CELL, group]] = -1
    tally[w.GROUPS], tally[w.NEXT_END], tally[w.FIRST_DEADLINE] = 0, 2**62, 2**62
    for i in range(tally[w.WAITING]):
        at = whole[w.TRACK, i] + frame
        c = cell[at]
        if cells[w.GROUP_OF, c] < 0:
            cells[w.GROUP_OF, c], cells[w.GROUP_CELL, tally[w.GROUPS]] = tally[w.GROUPS], c
            tally[w.GROUPS] += 1
        whole[w.CELL, i], whole[w.GROUP, i] = c, cells[w.GROUP_OF, c]
        real[w.SNR, i], real[w.MEAN_RATE, i] = snr[at], mean_bps[at]
        tally[w.NEXT_END] = min(tally[w.NEXT_END], whole[w.END, i])
        tally[w.FIRST_DEADLINE] = min(tally[w.FIRST_DEADLINE], whole[w.DEADLINE, i])


@jit(_nrt=False, forceinline=True)
def draw_rates(state: State, air: Air, slot: int) -> None:
    n = state.tally[w.WAITING]
    rate, snr, band_hz = state.real[w.RATE, :n], state.real[w.SNR], state.priority
    key, group, group_hz = state.whole[w.SLOT_KEY], state.whole[w.GROUP], state.cell_real[w.BAND]
    if air.source == DRAWN:
        for i in range(n):  # on its own, this loop is vectorised
            rate[i] = place(key[i], slot)
        for i in range(n):
            rate[i] = snr[i] * lookup(air.fading, rate[i])
    else:
        for i in range(n):
            rate[i] = snr[i] * air.given[key[i] + slot]
        if air.source == GIVEN_RATE:  # whose SNR is 1
            return
    for g in range(state.tally[w.GROUPS]):
        group_hz[g] = slot_band_hz(air, state.cell_whole[w.GROUP_CELL, g], slot)
    for i in range(n):
        band_hz[i] = group_hz[np.uint64(group[i])]
    to_rates(rate, band_hz)


@jit(_nrt=False, forceinline=True)
def _grant(state: State, slot: int) -> int:
    real, whole, tally, priority = state.real, state.whole, state.tally, state.priority
    rate, group, best, winner = real[w.RATE], whole[w.GROUP], state.cell_real[w.BEST], state.cell_whole[w.WINNER]
    n, served = tally[w.WAITING], real[w.SERVED]
    for g in range(tally[w.GROUPS]):
        best[g], winner[g] = -np.inf, -1
    served[:n] = 0.0
    not_a_number = False
    for i in range(n):
        not_a_number |= np.isnan(priority[i])
        priority[i] = priority[i] if rate[i] > 0 else -np.inf
    if not_a_number:
        return NOT_A_NUMBER
    for i in range(n):  # a mask in place of a branch, which the processor would often guess wrongly
        at = np.uint64(group[i])
        winner[at] += (i - winner[at]) & -np.int64(priority[i] > best[at])
        best[at] = priority[i] if priority[i] > best[at] else best[at]
    if slot >= tally[w.FIRST_DEADLINE]:
        for i in range(n):  # an idle slot goes to the late file that has been there longest
            if winner[group[i]] < 0 and slot >= whole[w.DEADLINE, i] and rate[i] > 0:
                winner[group[i]] = i
    leaving = slot + 1 >= tally[w.NEXT_END]
    for g in range(tally[w.GROUPS]):
        i = winner[g]
        if i < 0:
            continue
        bits = min(rate[i] * state.slot_s, real[w.REMAINING, i])
        served[i] = rate[i]
        real[w.REMAINING, i] -= bits
        state.outcome[w.SLOTS, whole[w.USER, i]] += 1
        leaving |= real[w.REMAINING, i] <= 0
        if tally[w.LOG_FIRST] <= whole[w.USER, i] < tally[w.LOG_STOP]:
            row = state.log[tally[w.LOGGED]]
            tally[w.LOGGED] += 1
            row[0], row[1], row[2], row[3], row[4] = slot, whole[w.USER, i], whole[w.CELL, i], rate[i], bits
        tally[w.GRANTS] += 1
    if leaving:
        _remove_finished(state, slot + 1)
    return OK


@jit(_nrt=False, forceinline=True)
def _stays(state: State, i: int, now: int) -> bool:
    return bool(state.real[w.REMAINING, i] > 0 and now < state.whole[w.END, i])


@jit(_nrt=False)
def _remove_finished(state: State, now: int) -> None:
    real, whole, tally = state.real, state.whole, state.tally
    n, kept = tally[w.WAITING], 0
    for row in range(tally[w.MEMORY_ROWS]):
        for i in range(n):
            state.memory[kept] = state.memory[row * n + i]
            kept += _stays(state, i, now)
    kept, tally[w.NEXT_END] = 0, 2**62
    for i in range(n):
        if not _stays(state, i, now):
            user = whole[w.USER, i]
            state.outcome[w.LEFT_AT, user], state.outcome[w.BITS_LEFT, user] = now, real[w.REMAINING, i]
            continue
        tally[w.NEXT_END] = min(tally[w.NEXT_END], whole[w.END, i])
        if kept < i:
            for row in range(len(real)):
                real[row, kept] = real[row, i]
            for row in range(len(whole)):
                whole[row, kept] = whole[row, i]
        kept += 1
    tally[w.WAITING] = kept


@jit()
def grant_and_draw(state: State, air: Air, slot: int, stop: int) -> int:
    """Finish a slot whose priorities a plain Python rule has written, and start the next."""
    status = _grant(state, slot)
    if slot + 1 < stop:
        draw_rates(state, air, slot + 1)
    return status


@jit()
def run_compiled(state: State, air: Air, boxed: Any, attributes: FloatArray, first: int, stop: int) -> tuple[int, int]:
    """Run slots with a compiled rule until `stop`, or nobody waits, or it is at fault. Returns the status and slot."""
    rule = boxed[0]
    real, whole, priority = borrow(state.real), borrow(state.whole), borrow(state.priority)
    packed, attributes, slot_s = borrow(state.memory), borrow(attributes), state.slot_s
    rows = state.tally[w.MEMORY_ROWS]
    memory = packed[:0].reshape(rows, 0)
    for slot in range(first, stop):
        n = state.tally[w.WAITING]
        if not n:
            break
        if n != memory.shape[1]:
            memory = packed[: rows * n].reshape(rows, n)
        draw_rates(state, air, slot)
        status = rule(attributes, real, whole, memory, slot * slot_s, slot_s, priority)
        if status == OK:
            status = _grant(state, slot)
        if status != OK:
            return status, slot
    return OK, stop
