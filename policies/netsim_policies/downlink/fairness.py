"""The average throughput that proportional fairness, and the rules built on it, divide by."""

from typing import Literal

import numba
import numpy as np

import netsim
from netsim.arrays import FloatArray

Average = Literal["delivered", "capacity"]
AVERAGE, SEEN_BITS, SEEN_S = range(3)


class Fair(netsim.Scheduler):
    """The average is exponential: each slot counts for `forget` of it.

    As published, it is that of the bits delivered, in all slots. `average: capacity` takes what a user's grants could
    have carried, in the slots in which it waited. That charges a small packet for its whole slot.
    """

    memory: tuple[float, ...] = (1.0, 0.0, np.inf)

    def __init__(self, forget: float = 0.02, average: Average = "delivered") -> None:
        if not 0 < forget < 1:
            raise ValueError(f"forget should be between 0 and 1, not {forget}")
        if average not in ("delivered", "capacity"):
            raise ValueError(f"average should be delivered or capacity, not {average!r}")
        self.forget, self.average, self.of_capacity = forget, average, average == "capacity"


class DelayAware(Fair):
    """`violation` is the share of packets that may pass their budget."""

    memory = (*Fair.memory, 0.0)  # and room for each user's factor

    def __init__(self, violation: float = 0.01, forget: float = 0.02, average: Average = "delivered") -> None:
        super().__init__(forget, average)
        if not 0 < violation < 1:
            raise ValueError(f"violation should be between 0 and 1, not {violation}")
        self.violation = violation


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def average_bps(slot: netsim.Slot, forget: float, of_capacity: bool) -> FloatArray:
    """[user], brought up to this slot. It is never quite 0, not even after a long outage."""
    average: FloatArray = slot.memory[AVERAGE]
    seen_bits, seen_s, per_s = slot.memory[SEEN_BITS], slot.memory[SEEN_S], 1 / slot.slot_s
    for i in range(len(average)):
        last_bps = slot.served_bps[i] if of_capacity else (slot.delivered_bits[i] - seen_bits[i]) * per_s
        average[i] = max(average[i] + forget * (last_bps - average[i]), 1e-100)
        seen_bits[i] = slot.delivered_bits[i]
    for i in range(0 if of_capacity else len(average)):
        if slot.now_s - seen_s[i] > 1.5 * slot.slot_s:  # a rule doesn't see a user who has nothing queued
            unseen = round((slot.now_s - seen_s[i]) * per_s) - 1  # a whole power is far quicker
            average[i] = max(average[i] * (1 - forget) ** unseen, 1e-100)
        seen_s[i] = slot.now_s
    return average


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def weighted_wait(slot: netsim.Slot, i: int, violation: float) -> float:
    """-log(violation) × the wait at the head of the queue, this slot included, over its budget."""
    budget_s = max(slot.deadline_s[i] - slot.arrival_s[i], slot.slot_s)
    return float(-np.log(violation) * (slot.now_s + slot.slot_s - slot.arrival_s[i]) / budget_s)
