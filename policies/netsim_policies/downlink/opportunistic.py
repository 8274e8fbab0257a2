import numpy as np

import netsim
from netsim.arrays import FloatArray
from netsim.solvers.prices import SHARPNESS, fit_prices

PRICE = 0
SPARE_SLOTS = 4


class Opportunistic(netsim.Scheduler):
    """Plans over frames, and picks the good slots inside them.

    Each user has a price per bit, and a cell serves its largest price × bits in this slot, if that exceeds 1. The
    prices are those at which every file just arrives, on slots sampled from the forecast. They are fitted again in each
    frame, and more often near a deadline. The last frame before one is counted at `last_frame` of its slots: less is
    safer, and takes longer.
    """

    memory = (0.0,)
    local = True

    def __init__(self, last_frame: float = 0.6, samples: int = 64) -> None:
        if not 0 < last_frame <= 1 or not 1 <= samples <= 4096:
            raise ValueError("last_frame should be above 0 and at most 1, and samples from 1 to 4096")
        self.last_frame, self.samples = last_frame, samples

    def on_frame(self, slot: netsim.Slot, forecast: netsim.Forecast) -> FloatArray | None:
        if not len(forecast.user):
            return None
        column, left_s = np.searchsorted(slot.user, forecast.user), forecast.deadline_s - slot.now_s
        bits = forecast.sample_rates(self.rng, self.samples)
        bits *= slot.slot_s
        # From each frame's edge to the deadline: the time, and the part of it that the user may count on.
        edges_s = np.concatenate([[0], np.cumsum(forecast.capacity)]) * forecast.frame_s
        ahead_s = np.maximum(left_s[:, None] - edges_s - SPARE_SLOTS * slot.slot_s, 0)
        counted_s = ahead_s - (1 - self.last_frame) * np.minimum(ahead_s, forecast.frame_s)
        slots = -np.diff(counted_s, axis=1) / slot.slot_s
        slots[:, 0] = np.maximum(slots[:, 0], 1e-3)
        price = slot.memory[PRICE]
        price[column] = fit_prices(bits, forecast.cell, slots, forecast.remaining_bits, price[column])
        return np.where(left_s < 1.5 * forecast.frame_s, left_s / 3, np.inf)

    @netsim.compiled
    def priority(self, slot: netsim.Slot) -> FloatArray:
        worth = np.empty(len(slot.user))
        for i in range(len(worth)):
            bits = slot.rate_bps[i] * slot.slot_s
            value = slot.memory[PRICE, i] * bits
            if value > 0.8:
                # The prices were fitted to a slightly random choice. Without the same dither here, a user whose rate
                # never varies would get either all of a frame's slots or none.
                turn = (slot.now_s / slot.slot_s * 0.6180339887 + slot.user[i] * 0.4142135624) % 1 * 0.999998 + 1e-6
                value *= 1 + np.log(turn / (1 - turn)) / SHARPNESS
            if bits >= slot.remaining_bits[i]:  # no better slot could finish the file in less than this one
                value = max(value, 1.0)
            worth[i] = value if value >= 1 and slot.now_s < slot.deadline_s[i] else -np.inf
        return worth
