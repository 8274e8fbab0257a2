"""The NR link: a grant is a transport block, whose MCS follows the user's report, and which may fail."""

import numpy as np

from netsim.arrays import NOBODY, FloatArray, IntArray
from netsim.engine.downlink.link_models.reordering import RECEIVED, RETURNED, SLIVER_BITS, Pieces, Reordering
from netsim.engine.downlink.link_models.subbands import Subbands
from netsim.engine.downlink.state import State, waiting
from netsim.link.blocks import add_part, choose_mcs, decode
from netsim.link.cqi import WIDEBAND, Cqi
from netsim.link.harq import Harq
from netsim.link.nr import step_of
from netsim.runtime.jit import inlined, kernel
from netsim.runtime.struct import FloatMatrix, FloatRow, IntRow
from netsim.scenario.traffic import PACKETS
from netsim.world.channel.nr_carrier import NrCarrier
from netsim.world.downlink import DownlinkWorld
from netsim.world.draws import draw, unit

_DIM = 0.12  # of the power on a cell's strongest subband, which is 9 dB less


class Nr(Subbands):
    harq: Harq
    cqi: Cqi
    reordering: Reordering
    error_key: IntRow
    """[seat], as are the next two: the key of the draws that decide whether its blocks fail."""
    last_cell: IntRow
    gone_bits: FloatRow
    """For packets: all that had left the queue, delivered or dropped, when it was last looked at."""
    retransmits: IntRow
    """[user who waits], in this slot."""
    bps_per_bit: FloatMatrix
    """[group, subband]: the rate that is expected to arrive for each bit that a PRB carries."""
    offer: FloatArray
    """[subband]: scratch space."""

    def __init__(self, world: DownlinkWorld) -> None:
        super().__init__(world)
        carrier = world.model.carrier
        assert isinstance(carrier, NrCarrier)
        self.harq = Harq(carrier.codes, carrier.harq_delay)
        self.cqi = carrier.cqi
        self.reordering = Reordering(harq=self.harq, pieces=Pieces())
        self.bps_per_bit = np.zeros((world.model.cells, carrier.subbands))
        self.offer = np.zeros(carrier.subbands)

    def reserve(self, seats: int) -> None:
        super().reserve(seats)
        self.harq.reserve(seats)
        self.reordering.reserve(seats)

    def clear(self, user: IntArray, seat: IntArray) -> None:
        super().clear(user, seat)
        self.harq.clear(seat)
        self.reordering.clear(seat)
        self.error_key[seat] = self._world.streams.keys("block errors", user)
        self.gone_bits[seat] = 0.0

    @kernel
    def report(self, state: State) -> None:
        """A subband's rate is that of its CQI: the MCS that it would have alone, after the outer loop."""
        self.measure(state)
        users = waiting(state)
        codes = self.harq.codes
        count, subbands = users.count, users.subbands
        for b in range(subbands):
            whole_bps = self.prbs[b] * codes.success / state.slot_s
            for g in range(state.cells.groups):
                self.bps_per_bit[g, b] = self.sharing.free[g, b] * whole_bps
        for i in range(count):
            self.harq.hear_feedback(self.seat[i], state.slot)
        for i in range(count):
            reported = self.reported_sinr[self.seat[i]]
            olla_factor = self.harq.olla_factor[self.seat[i]]
            bps_per_bit = self.bps_per_bit[users.group[i]]
            total_sinr = total_bps = 0.0
            for b in range(subbands):
                rate_bps = codes.prb_bits[step_of(reported[b] * olla_factor)] * bps_per_bit[b]
                users.subband_rate_bps[b * count + i] = rate_bps
                total_sinr += reported[b]
                total_bps += rate_bps
            users.rate_bps[i] = total_bps
            bright = self._leave_out_dim(state, i) if self.activity.is_uneven else subbands
            if total_sinr < codes.least_sinr * bright:  # it is out of reach
                users.rate_bps[i] = 0.0
                for b in range(subbands):
                    users.subband_rate_bps[b * count + i] = 0.0

    @inlined
    def quantise(self, sinr: FloatArray, cell: int) -> None:
        if self.activity.is_uneven and self.cqi.form == WIDEBAND:
            self._quantise_uneven(sinr, self.activity.shape[cell])
        else:
            self.cqi.quantise(sinr)

    @kernel
    def _quantise_uneven(self, sinr: FloatArray, shape: FloatArray) -> None:
        """The one CQI is for the cell's mean power, on the subbands that have any. The cell knows its own powers."""
        lit = 0
        for b in range(len(sinr)):
            if shape[b] > 0:
                self.offer[lit] = sinr[b] / shape[b]
                lit += 1
        if lit:
            self.cqi.quantise(self.offer[:lit])
            for b in range(len(sinr)):
                sinr[b] = self.offer[0] * shape[b]

    @kernel
    def _leave_out_dim(self, state: State, i: int) -> int:
        """A block has one MCS, so a subband with little power may spoil the others. Returns how many are bright.

        A dim one is left out if the whole band at its rate would carry less than the bright ones do alone.
        """
        users = waiting(state)
        shape = self.activity.shape[users.cell[i]]
        least = 0.0
        for b in range(len(shape)):
            least = max(least, _DIM * shape[b])
        bright, bright_bps = 0, 0.0
        for b in range(len(shape)):
            if shape[b] >= least:
                bright += 1
                bright_bps += users.subband_rate_bps[b * users.count + i]
        users.rate_bps[i] = 0.0
        for b in range(len(shape)):
            if shape[b] < least and users.subband_rate_bps[b * users.count + i] * len(shape) < bright_bps:
                users.subband_rate_bps[b * users.count + i] = 0.0
            users.rate_bps[i] += users.subband_rate_bps[b * users.count + i]
        return bright

    @kernel
    def grant(self, state: State) -> None:
        """Retransmissions go first. A user has one block a slot."""
        users = waiting(state)
        sharing = self.sharing
        sharing.start(state)
        for i in range(users.count):
            seat = self.seat[i]
            dropped_bits = 0.0
            if users.kind[i] == PACKETS:
                gone_bits = state.flows.offered_bits[users.user[i]] - users.queued_bits[i]
                dropped_bits = gone_bits - self.gone_bits[seat]
                self.gone_bits[seat] = gone_bits
            self.retransmits[i] = False
            if dropped_bits > 0 or self.harq.next_due[seat] <= state.slot or self.last_cell[seat] != users.cell[i]:
                self._update_harq(state, i, dropped_bits)
            sharing.unsent_bits[i] -= self.reordering.sent_bits[seat]
            has_bits = (sharing.unsent_bits[i] >= SLIVER_BITS) | (self.reordering.count[seat] == 0)
            sharing.can_take[i] = has_bits & self.reordering.has_room(seat) & (not self.retransmits[i])
        sharing.share_out(state, self, state.slot_s / self.harq.codes.success)

    @kernel
    def carries(self, g: int, i: int) -> float:
        """One block over several subbands carries less than they would apart."""
        batch = self.batch
        seat = self.seat[i]
        batch.blocks = 1
        batch.parts = batch.subbands[0] = batch.prbs[0] = 0
        self.harq.prepare(seat, False, batch, 0)
        for b in range(len(self.prbs)):
            if self.sharing.owner[g, b] == self.sharing.grant[i]:
                add_part(batch, 0, self.prbs[b], self.reported_sinr[seat, b])
        choose_mcs(self.harq.codes, batch)
        return float(self.harq.codes.bits[batch.prbs[0], batch.mcs[0]])

    @kernel
    def send(self, state: State) -> None:
        self.transmit(state)
        users = waiting(state)
        grants = state.grants
        batch = self.batch
        codes = self.harq.codes
        for k in range(grants.count):
            seat = self.seat[grants.column[k]]
            batch.uniform[k] = unit(draw(self.error_key[seat], state.slot))
            self.harq.prepare(seat, self.retransmits[grants.column[k]], batch, k)
        choose_mcs(codes, batch)
        decode(codes, batch)
        slots_per_s = 1 / state.slot_s
        for k in range(grants.count):
            i = grants.column[k]
            block_bits = codes.bits[batch.first_prbs[k], batch.mcs[k]] if batch.subbands[k] else 0.0
            arrived_bits = self._conclude(state, k, min(block_bits, self.sharing.unsent_bits[i]))
            if arrived_bits > 0 and users.queued_bits[i] - arrived_bits < SLIVER_BITS:
                arrived_bits = users.queued_bits[i]
            self.gone_bits[self.seat[i]] += arrived_bits
            grants.rate_bps[k] = block_bits * slots_per_s
            grants.bits[k] = arrived_bits
        if self.activity.is_uneven:
            self.count_power(state)

    @inlined
    def _conclude(self, state: State, k: int, new_bits: float) -> float:
        """The bits that leave the queue after grant k, whose block carries `new_bits` if it is new."""
        i = state.grants.column[k]
        seat = self.seat[i]
        failed = self.batch.failed[k]
        if not self.batch.subbands[k]:  # this grant only hands over bits that were received earlier
            return self.reordering.settle(seat, 0, RECEIVED)
        process = self.harq.conclude(seat, state.slot, self.batch, k)
        if not self.batch.is_new[k]:
            return self.reordering.settle(seat, 0 if failed else 1 << process, RECEIVED)
        user = waiting(state).user[i]
        if state.slot >= state.accounts.scored_from:
            state.accounts.first_attempts[user] += 1
            state.accounts.first_failures[user] += failed
        if failed or self.reordering.count[seat]:
            return self.reordering.add_block(seat, new_bits, process)
        return new_bits

    @kernel
    def _update_harq(self, state: State, i: int, dropped_bits: float) -> None:
        """A block's bits return to the queue at a handover, or after its last attempt. Or else it is sent again."""
        users = waiting(state)
        harq = self.harq
        seat = self.seat[i]
        has_moved = self.last_cell[seat] != users.cell[i]
        self.last_cell[seat] = users.cell[i]
        if dropped_bits or has_moved:
            self.reordering.drop(seat, dropped_bits)
            self.reordering.settle(seat, harq.busy[seat] if has_moved else 0, RETURNED)
        while harq.has_given_up(seat, state.slot):
            self.reordering.settle(seat, 1 << harq.next_process[seat], RETURNED)
        if self.reordering.can_release(seat):  # they were behind a packet that has been dropped
            self.sharing.grant_of(state, i)
        if harq.next_due[seat] <= state.slot and users.sinr[i] > 0:
            self.retransmits[i] = self._grant_retransmission(state, i)

    @kernel
    def _grant_retransmission(self, state: State, i: int) -> bool:
        """It takes as many subbands as before, its best. A cell's first makes do with fewer, if no more are free."""
        sharing = self.sharing
        seat = self.seat[i]
        g = waiting(state).group[i]
        wanted = self.harq.processes.subbands[self.harq.next_column(seat)]
        left = 0
        is_first = True
        for b in range(len(self.prbs)):
            sharing.order.enter(b, self.reported_sinr[seat, b] if sharing.is_open(g, b) else -np.inf, i, 0.0)
            left += sharing.is_open(g, b)
            is_first &= sharing.owner[g, b] == NOBODY
        if not left or (left < wanted and not is_first):
            return False
        grant = sharing.grant_of(state, i)
        for _ in range(min(wanted, left)):
            sharing.owner[g, sharing.order.take_best()] = grant
        return True
