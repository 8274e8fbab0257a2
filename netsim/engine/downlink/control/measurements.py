"""What a controller can read of the users' links at one moment."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink.control.kept_gains import KeptGains
from netsim.engine.downlink.control.settings import checked, for_serving
from netsim.engine.downlink.control.spans import Attachment
from netsim.engine.downlink.radio import serving
from netsim.engine.downlink.radio.serve import choose, from_each_cell
from netsim.link.shannon import from_db
from netsim.policy.controls import Controls
from netsim.world.channel.fluctuation import Fluctuation
from netsim.world.channel.gains import Gains
from netsim.world.downlink import DownlinkWorld


@dataclass(frozen=True)
class Measured:
    world: DownlinkWorld
    kept: KeptGains | None
    """None only if nobody ever comes."""
    user: IntArray
    frame: int
    stated: Controls
    in_force: Controls
    attachment: Attachment

    def cell(self) -> IntArray:
        if not len(self.user):
            return np.arange(0)
        world = self.world
        last = self.attachment.carried_to(world, self.user).timers.cell
        controls = self.in_force._replace(cell=last if world.model.config.handover else self.stated.cell)
        controls = serving.kept_in_outage(world, np.arange(len(last) + 1), self._gains, controls, last)
        return choose(self._gains, world.radio, controls)[0]

    def gain(self) -> FloatArray:
        gain = np.zeros((len(self.user), self.world.model.cells))
        if len(self.user):
            row, near = np.nonzero(self._gains.gain_db > -np.inf)
            gain[row, self._gains.cell[row, near]] = from_db(self._gains.gain_db[row, near])
        return gain

    def rate_bps(self, controls: Controls | None) -> FloatArray:
        model = self.world.model
        controls = checked(controls, self.stated, model.carrier.subbands, "rate_bps was given")
        controls = for_serving(controls, model.carrier.prbs)
        rate_bps = np.zeros((len(self.user), model.cells))
        if self.kept and len(self.user):
            offers = from_each_cell(self._gains, self.world.radio, controls, model.config.channel)
            row, _ = heard = np.nonzero(offers.sinr)
            sinr, subband_sinr, is_rician, noise_variance = (each[heard] for each in offers)
            fluctuation = Fluctuation(self.kept.usual.fading_speed[self._at][row], is_rician, noise_variance)
            cell = self._gains.cell[heard]
            frame = np.full(len(row), self.frame)
            rate_bps[row, cell] = model.carrier.mean_rates(cell, frame, sinr, subband_sinr, fluctuation)[1]
        return rate_bps

    @cached_property
    def _at(self) -> IntArray:
        assert self.kept
        usual = self.kept.usual
        return usual.start[usual.user.searchsorted(self.user)] + self.frame

    @cached_property
    def _gains(self) -> Gains:
        assert self.kept
        middle = self.kept.paths.middle
        return self.kept.at(self._at if middle is None else middle[self._at])
