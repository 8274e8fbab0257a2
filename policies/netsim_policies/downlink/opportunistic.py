import numpy as np

import netsim
from netsim.arrays import FloatArray, IntArray
from netsim.solvers.prices import SHARPNESS, fit_prices
from netsim_policies.downlink.hedging import averaged, hedged, hedging_weight, least_worthwhile_bps

PRICE, FITTED_S, EXPECTED_BPS, USUAL, LEAST_BPS, AVERAGE_BPS, HURRY, LEAD = range(8)
AVERAGING_SLOTS = 100  # over which fading evens out. An averaging period is as long, or a frame if that is longer
SPARE_SLOTS = 4
LOW_S = 1.0  # a video with less in hand is about to stall
EARLY_S = 3.0  # what its price aims to keep in hand
HURRY_IN_DOUBT = 1.5  # on a first segment, and twice over in hedging: those who have just started bid nearly as much
FIRST = 1e4  # above any price × bits


class Opportunistic(netsim.Scheduler):
    """Plans over frames, and picks the good slots inside them.

    Each user has a price per bit, and a cell serves its largest price × bits in this slot, if that exceeds 1. The
    prices are those at which every file just arrives, on slots sampled from the forecast. They are fitted again in each
    averaging period, and more often near a deadline. The last period before one is counted at `last_frame` of its
    slots: less is safer, and takes longer. A video's price is the one that takes it to where its buffer is next empty
    or full.

    Where blocks are lost, the rate that a cell believes is not what arrives. A slot then counts for the forecast's
    rate, times how much better it looks than usual.

    With several futures, it plans on the worst `risk` of each user's. The further those fall short of the others, the
    earlier it finishes a file, and the fuller it keeps a video's buffer. A lower `risk` is safer, and takes longer.

    Packets have no price: they go first, by deadline. Idle slots go to late files, and then to full buffers.
    """

    memory = (0.0, -np.inf, 0.0, 1.0, 0.0, 0.0, 1.0, 1.0)
    local = True

    def __init__(self, last_frame: float = 0.6, samples: int = 64, risk: float = 0.1) -> None:
        if not 0 < last_frame <= 1 or not 1 <= samples <= 4096:
            raise ValueError("last_frame should be above 0 and at most 1, and samples from 1 to 4096")
        if not 0 < risk <= 1:
            raise ValueError(f"risk should be above 0 and at most 1, not {risk}")
        self.last_frame, self.samples, self.risk = last_frame, samples, risk

    def on_frame(self, slot: netsim.Slot, forecast: netsim.Forecast) -> FloatArray:
        column, left_s = np.searchsorted(slot.user, forecast.user), forecast.deadline_s - slot.now_s
        price, fitted_s = slot.memory[PRICE], slot.memory[FITTED_S]
        slot.memory[EXPECTED_BPS, column] = forecast.expected_rate_bps[:, 0] * (forecast.retry_s > 0)
        period_s = max(forecast.frame_s, AVERAGING_SLOTS * slot.slot_s)
        # A price lasts for an averaging period, or near a deadline for a third of the time left.
        lasts_s = np.where(left_s < 1.5 * period_s, left_s / 3, np.inf)
        if not len(column) or (
            period_s > forecast.frame_s and (slot.now_s - fitted_s[column] < np.minimum(lasts_s, period_s)).all()
        ):
            return lasts_s
        cautious = forecast.cautious(self.risk)
        # From each frame's edge to the deadline: the time, and the part of it that the user may count on.
        edges_s = np.concatenate([[0], np.cumsum(forecast.capacity)]) * forecast.frame_s
        spare_s = SPARE_SLOTS * slot.slot_s + 2 * forecast.retry_s + cautious.margin_s
        ahead_s = np.maximum((left_s - spare_s)[:, None] - edges_s, 0)
        counted_s = ahead_s - (1 - self.last_frame) * np.minimum(ahead_s, period_s)
        slots = -np.diff(counted_s, axis=1) / slot.slot_s
        slots[:, 0] = np.maximum(slots[:, 0], 1e-3)
        due, room = forecast.safe_corridor(EARLY_S) if forecast.corridor else (forecast.remaining_bits, None)
        # A slot's rate stands for its bits, and so its length for the number of slots.
        rates = cautious.sample_rates(self.rng, self.samples)
        price[column] = fit_prices(rates, forecast.cell, slots * slot.slot_s, due, price[column], room_bits=room)
        if len(forecast.futures_bps) > 1:
            self._hedge(slot, column, forecast, cautious)
        fitted_s[column] = slot.now_s
        return lasts_s

    def _hedge(self, slot: netsim.Slot, column: IntArray, forecast: netsim.Forecast, cautious: netsim.Forecast) -> None:
        own = slot.memory[:, column]
        weight = hedging_weight(cautious, slot.kind[column] == netsim.VIDEO)
        own[AVERAGE_BPS] = averaged(own[AVERAGE_BPS], forecast, slot.now_s - own[FITTED_S])
        own[PRICE], own[LEAD] = hedged(own[PRICE], forecast, own[AVERAGE_BPS], weight, self.risk)
        own[LEAST_BPS] = least_worthwhile_bps(forecast)
        own[HURRY] = HURRY_IN_DOUBT ** (1 + weight)
        slot.memory[:, column] = own

    @netsim.compiled
    def priority(self, slot: netsim.Slot) -> FloatArray:
        worth: FloatArray = slot.out[0]
        for i in range(len(worth)):
            kind, left_s = slot.kind[i], slot.deadline_s[i] - slot.now_s
            value = slot.memory[PRICE, i] * slot.rate_bps[i]
            if slot.memory[EXPECTED_BPS, i] > 0:
                looks = slot.rate_bps[i] / (slot.mean_rate_bps[i] + 1)
                slot.memory[USUAL, i] += (looks - slot.memory[USUAL, i]) / AVERAGING_SLOTS
                value = slot.memory[PRICE, i] * slot.memory[EXPECTED_BPS, i] * looks / (slot.memory[USUAL, i] + 1e-9)
            if value > 0.8:
                # The prices were fitted to a slightly random choice. Without the same dither here, a user whose rate
                # never varies would get either all of a frame's slots or none.
                turn = (slot.now_s / slot.slot_s * 0.6180339887 + slot.user[i] * 0.4142135624) % 1 * 0.999998 + 1e-6
                value *= 1 + np.log(turn / (1 - turn)) / SHARPNESS
            if kind == netsim.FILE and slot.rate_bps[i] * slot.slot_s >= slot.remaining_bits[i]:
                value = max(value, 1.0)  # no better slot could finish the file in less than this one
            elif kind == netsim.VIDEO and left_s < LOW_S:  # it takes any slot, and one that is playing counts double
                playing = slot.delivered_bits[i] + slot.remaining_bits[i] > slot.file_bits[i] + 1
                value = max(value, 1.0) * (2.0 if playing else slot.memory[HURRY, i])
            if kind == netsim.PACKETS:
                worth[i] = FIRST * (1 + 1 / left_s)
            elif kind == netsim.FULL_BUFFER:
                worth[i] = -1 / (1 + slot.rate_bps[i] / (slot.mean_rate_bps[i] + 1))
            elif slot.rate_bps[i] < slot.memory[LEAST_BPS, i]:
                worth[i] = -np.inf
            elif kind == netsim.FILE and left_s <= 0:
                worth[i] = 0.0
            else:
                worth[i] = value * slot.memory[LEAD, i] if value >= 1 else -np.inf
        return worth
