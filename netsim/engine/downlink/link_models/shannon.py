"""Subbands at Shannon's rate. A cell shares a slot among several users, and nothing is lost."""

import numpy as np

from netsim.arrays import FloatArray
from netsim.engine.downlink.link_models.subbands import Subbands
from netsim.engine.downlink.state import State, waiting
from netsim.link.shannon import to_rates
from netsim.runtime.jit import kernel


class Shannon(Subbands):
    band_hz: FloatArray
    """Scratch space, for each SINR that becomes a rate."""

    def reserve(self, seats: int) -> None:
        super().reserve(seats)
        self.band_hz = np.empty(self.reported_sinr.size)

    @kernel
    def report(self, state: State) -> None:
        self.measure(state)
        users = waiting(state)
        count, subbands = users.count, users.subbands
        for i in range(count):
            for b in range(subbands):
                users.subband_rate_bps[b * count + i] = self.reported_sinr[self.seat[i], b]
                self.band_hz[b * count + i] = self.sharing.free[users.group[i], b] * (self.air.full_hz / subbands)
        to_rates(users.subband_rate_bps[: subbands * count], self.band_hz)
        for i in range(count):
            total_bps = 0.0
            for b in range(subbands):
                total_bps += users.subband_rate_bps[b * count + i]
            users.rate_bps[i] = total_bps

    @kernel
    def grant(self, state: State) -> None:
        self.sharing.start(state)
        self.sharing.share_out(state, self, state.slot_s)

    @kernel
    def carries(self, g: int, i: int) -> float:
        """Subbands carry together what they would apart, so this sets no further limit."""
        return np.inf

    @kernel
    def send(self, state: State) -> None:
        self.transmit(state)
        grants = state.grants
        batch = self.batch
        for part in range(batch.parts):
            self.band_hz[part] = grants.band_hz[batch.block[part]] / batch.subbands[batch.block[part]]
        rate_bps = batch.true_sinr[: batch.parts]
        to_rates(rate_bps, self.band_hz)
        for k in range(grants.count):
            grants.rate_bps[k] = 0.0
        for part in range(batch.parts):
            grants.rate_bps[batch.block[part]] += rate_bps[part]
        for k in range(grants.count):
            grants.bits[k] = grants.rate_bps[k] * state.slot_s
        if self.activity.is_uneven:
            self.count_power(state)
