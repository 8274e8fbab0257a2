"""The paper's link: a cell gives its whole slot to one user, at Shannon's rate, which it knows."""

import numpy as np

from netsim.arrays import NOBODY, FloatArray, either
from netsim.engine.downlink.radio.slot_sinr import write_sinrs
from netsim.engine.downlink.radio.tracks import Tracks
from netsim.engine.downlink.state import State, waiting
from netsim.link.shannon import to_rates
from netsim.runtime.jit import inlined
from netsim.runtime.struct import Columns, FloatRow, IntRow
from netsim.world.channel.air import GIVEN_RATE, Air, Wanted, free_hz
from netsim.world.downlink import DownlinkWorld


class Band(Columns):
    air: Air
    cell_hz: FloatRow
    highest: FloatRow
    winner: IntRow
    """Each is [group], in this slot."""
    user_hz: FloatArray
    """[user who waits]: its cell's."""

    def __init__(self, world: DownlinkWorld) -> None:
        super().__init__(air=world.model.carrier.air(world.streams))
        self.resize(world.model.cells)

    def track(self, tracks: Tracks) -> None:
        tracks.set_fading(self.air)

    def admit(self, state: State, newcomers: int) -> None:
        self.user_hz = np.empty(state.present.count)

    @inlined
    def report(self, state: State) -> None:
        users = waiting(state)
        rate_bps = users.rate_bps[: users.count]
        for g in range(state.cells.groups):
            self.cell_hz[g] = free_hz(self.air, state.cells.cell[g], state.slot)
        write_sinrs(self.air, Wanted(users.count, users.slot_key, 0, state.slot, 0, 1), users.sinr, None, 0, rate_bps)
        if self.air.source != GIVEN_RATE:
            for i in range(users.count):
                self.user_hz[i] = self.cell_hz[users.group[i]]
            to_rates(rate_bps, self.user_hz)

    @inlined
    def grant(self, state: State) -> None:
        users = waiting(state)
        for g in range(state.cells.groups):
            self.highest[g] = -np.inf
            self.winner[g] = NOBODY
        for i in range(users.count):
            users.priority[i] = users.priority[i] if users.rate_bps[i] > 0 else -np.inf
        for i in range(users.count):
            g = users.group[i]
            self.winner[g] = either(users.priority[i] > self.highest[g], i, self.winner[g])
            self.highest[g] = max(self.highest[g], users.priority[i])
        if state.slot >= state.first_deadline:
            for i in range(users.count):  # an idle slot goes to the late file that has been there longest
                if self.winner[users.group[i]] == NOBODY and state.slot >= users.deadline[i] and users.rate_bps[i] > 0:
                    self.winner[users.group[i]] = i
        count = 0
        for g in range(state.cells.groups):
            state.grants.column[count] = self.winner[g]
            count += self.winner[g] != NOBODY
        state.grants.count = count

    @inlined
    def send(self, state: State) -> None:
        users = waiting(state)
        grants = state.grants
        for k in range(grants.count):
            i = grants.column[k]
            grants.share[k] = grants.output[k] = 1.0
            grants.band_hz[k] = self.cell_hz[users.group[i]]
            grants.rate_bps[k] = users.rate_bps[i]
            grants.bits[k] = users.rate_bps[i] * state.slot_s
