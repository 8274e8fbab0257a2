"""The uplink's channels: what they are, and what the receiver and the policy know of them."""

import math
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.errors import InputError, blaming
from netsim.link.aging import Aged
from netsim.link.receivers import Receiver, Reception, squared
from netsim.readers.channels import Channels, read_channels, read_gains
from netsim.runtime.storage import file_digest
from netsim.scenario.schema import Scenario
from netsim.scenario.uplink import DEFAULT_LOSS_DB
from netsim.scenario.uplink_radio import USUAL_SPEED_MPS
from netsim.world.base import Model, World
from netsim.world.channel import uplink_loss
from netsim.world.channel.doppler import LIGHT_MPS
from netsim.world.channel.uplink_fading import Doppler, Fading, Gaussian, Listed, Paths
from netsim.world.draws import Streams
from netsim.world.own_code import OwnModel

_USUAL_CARRIER_GHZ = 3.5
_NEAR_UNITY_DB = 20
_MOST_REAL_NOISE_MW = 1e-5  # thermal noise over 100 GHz is less
_UNKNOWN_LAW_NOTE = (
    "netsim doesn't know how these channels change, so a policy's expected_gain is just the old gain. Another "
    "csi_delay_s needs another past, and so may be scored on other channels."
)
_PAST_BLOCKS_NOTE = "With csi_delay_s, each trial starts at block {} of the file. Those before it are its past."


class RadioModel(Model):
    """The part of `UplinkModel` that knows nothing of tasks."""

    def __init__(self, scenario: Scenario, scored: range | None) -> None:
        """`scored` are the trials of a replayed file that training keeps away from: by default the scenario's."""
        assert scenario.uplink
        self.config = config = scenario.uplink
        self.clock = scenario.clock
        self.seed = scenario.seed
        self.noise_mw = config.noise_mw
        self.radio_notes: list[str] = []
        self.radio_inputs: list[Any] = []
        devices = sum(each.count for each in config.senders)
        self.receiver: Receiver = "separate" if config.pairs or config.gains else config.receiver
        self.slots = self.clock.slots(config.duration_s)
        self.coherence_slots = min(self.clock.slots(config.draw_s or config.duration_s), self.slots)
        self.draws = -(-self.slots // self.coherence_slots)
        """How many times the channels are drawn."""
        self.past_draws = -math.floor(self.reported_draw(0))
        """Those before time 0, which policies are shown first."""
        self.own_fading: OwnModel | None = None
        if isinstance(config.fading, str) and config.fading != "rayleigh":
            form = "h[time, antenna] = function(time_s, antennas, rng)"
            self.own_fading = OwnModel.load("uplink.fading", config.fading, form)
            self.radio_inputs.append(self.own_fading.code.digest)
        self.replayed: Channels | None = None
        """[trial, draw, device, antenna]"""
        self.spare_trials: IntArray = np.arange(0)
        """Those of the replayed file that are not scored."""
        antennas = devices if self.receiver == "separate" else config.antennas
        self.has_own_loss = True
        """Whether the path loss is the scenario's. If not, it is part of the replayed channels."""
        if file := config.replay:
            stop = scenario.first_trial + scenario.trials
            with blaming("uplink.channels" if config.channels else "uplink.gains"):
                read = read_channels if config.channels else read_gains
                shape = stop, self.past_draws + self.draws, devices, antennas
                self.replayed, notes = read(file, shape, in_blocks=config.coherence_s is not None)
                self._settle_loss(self.replayed, Path(file.path))
            antennas = self.replayed.shape[3]
            scored = range(scenario.first_trial, stop) if scored is None else scored
            self.spare_trials = np.setdiff1d(np.arange(len(self.replayed)), scored)
            self.radio_notes += notes
            self.radio_inputs.append([file_digest(Path(file.path)), file.variable, file.axes, self.has_own_loss])
        if self.past_draws and (config.replay or self.own_fading):
            self.radio_notes.append(_UNKNOWN_LAW_NOTE)
        if self.past_draws and config.replay:
            self.radio_notes.append(_PAST_BLOCKS_NOTE.format(self.past_draws))
        assert antennas
        self.antennas = antennas

    def reported_draw(self, slot: int) -> float:
        """The draw that a policy is shown in this slot: the one that held `csi_delay_s` ago.

        Doppler fading is known between its draws too, so there it is just that much older than the present draw.
        """
        config = self.config
        present = slot // self.coherence_slots
        if config.doppler or not config.delay_draws:
            return present - config.delay_draws
        assert config.draw_s
        drawn = slot / self.clock.slots(config.draw_s)
        return math.floor(drawn - config.delay_draws * (1 - 1e-9))

    @property
    def training_inputs(self) -> object:
        return self.spare_trials.tolist()

    def check_trial(self, trial: int) -> None:
        if self.replayed is not None and trial >= len(self.replayed):
            raise InputError(f"the file of channels holds trials 0 to {len(self.replayed) - 1}, and not {trial}")

    def repeats_a_trial(self, world: Any, trials: slice) -> bool:
        """It takes each link from a trial of its own, and may by chance have taken all from the same."""
        return self.replayed is not None and bool(
            (self.replayed[trials, 0] == world.replayed[0]).all(axis=(1, 2)).any()
        )

    def training_overlap(self, trials: Scenario) -> str:
        if self.replayed is None or len(self.spare_trials):
            return ""
        cure = "Lower `trials`, or name another file in train.set."
        return f"the channels that it is scored on, as the file has no other trials. {cure}"

    def _settle_loss(self, replayed: Channels, path: Path) -> None:
        """No path has a gain near 0 dB. Such channels lack their loss, unless the noise is scaled to suit them."""
        config = self.config
        gain_db = typical_gain_db(replayed, self.receiver)
        if config.pairs:
            states_loss = expects_loss = config.pairs.are_placed
        else:
            states_loss = all(each.states_loss for each in config.devices)
            expects_loss = any(each.path_loss_db != DEFAULT_LOSS_DB for each in config.devices)
        self.has_own_loss = False
        if gain_db < -_NEAR_UNITY_DB:
            return
        found = f"{path.name} has a typical gain of {round(gain_db)} dB"
        if not expects_loss and self.noise_mw >= _MOST_REAL_NOISE_MW:
            if not config.pairs:
                self.radio_notes.append(f"{found} and the noise suits that, so no path loss is applied to it.")
        elif gain_db <= _NEAR_UNITY_DB and states_loss:
            self.has_own_loss = True
            self.radio_notes.append(f"{found}, as fading alone has, so the scenario's path loss is applied to it.")
        else:
            where = "the pairs an area_m or cells" if config.pairs else "each device its path_loss_db or distance_m"
            raise InputError(
                f"{found}, which no path has. If it holds fading alone, with a mean power of 1, give {where}. If it is "
                "scaled to a noise of 1, give no such loss, and set noise_dbm: 0."
            )


def typical_gain_db(channels: Channels, receiver: Receiver) -> float:
    """Of h[..., device, antenna]: the median power at an antenna of a device's own receiver."""
    power = squared(channels)
    own = power.diagonal(axis1=-2, axis2=-1) if receiver == "separate" else power.mean(axis=-1)
    return float(10 * np.log10(np.median(own)))


class Draw(NamedTuple):
    """The channels for one `coherence_s`."""

    reception: Reception
    true: Channels | None
    """None if the estimate is exact."""


class Knowledge(NamedTuple):
    """What a policy is shown of the channels. Without a delay, both are the receiver's own."""

    reported: Reception
    expected: Reception
    """What follows from that for the present."""


class RadioWorld(World):
    model: RadioModel

    def __init__(self, model: RadioModel, streams: Streams) -> None:
        self.model = model
        self.streams = streams
        # A device is (its entry, its place in the entry), so that more of one kind leaves the others as they were.
        self._entities = [(index << 32) + np.arange(each.count) for index, each in enumerate(model.config.senders)]
        self._entity: IntArray = np.concatenate(self._entities)
        self._sender = uplink_loss.senders(model.config, streams, self._entity)
        # A file's channels are each device's own, even where devices share a site.
        self._paths = Paths(streams, self._sender if model.replayed is None else self._entity, model.antennas)
        self._last: dict[float, Draw] = {}

    def channel(self, draw: float) -> Channels:
        """The true h[device, antenna], path loss included."""
        fading = self._fading.at(draw)
        return fading * self._path_amplitude if self.model.has_own_loss else fading

    def draw(self, draw: float) -> Draw:
        """The last two are kept, as the present is often the next block's past."""
        found = self._last.pop(draw, None) or self._estimated(draw)
        self._last = dict([*self._last.items(), (draw, found)][-2:])
        return found

    def knowledge(self, slot: int) -> Knowledge:
        """For the block that starts in this slot."""
        model = self.model
        present, old = slot // model.coherence_slots, model.reported_draw(slot)
        reported = self.draw(old).reception
        if old != present and model.config.csi_error and not model.has_own_loss:
            reported = replace(reported, error_gain=frozen(model.config.csi_error * self._past_gain))
        if old == present or not isinstance(fading := self._fading, Gaussian):
            return Knowledge(reported, reported)
        # The old estimate and the present one are jointly normal. Their pilots' noises are independent.
        missed = model.config.csi_error
        scattered = (1 - missed) * (1 - fading.direct_share)
        kept = fading.correlation(present - old) * scattered / (scattered + missed)
        mean = kept * reported.channel
        if fading.direct_share:
            mean += (1 - kept) * (1 - missed) * fading.direct * self._path_amplitude
        variance = (1 - kept**2) * (1 - missed) * (scattered + missed) * self._path_gain
        estimate = reported.channel, reported.error_gain
        return Knowledge(reported, Aged(model.receiver, *estimate, model.noise_mw, frozen(mean), frozen(variance)))

    def _estimated(self, draw: float) -> Draw:
        model = self.model
        estimate = true = self.channel(draw)
        missed = model.config.csi_error
        error_gain = np.zeros((len(true), 1))
        if missed:  # the MMSE estimate from a noisy pilot, whose error is uncorrelated with it
            error_gain = missed * (self._path_gain if draw >= 0 or model.has_own_loss else self._past_gain)
            noise = self._paths.normal("pilot", math.floor(draw))
            estimate = (1 - missed) * true + np.sqrt((1 - missed) * error_gain) * noise
        reception = Reception(model.receiver, frozen(estimate), frozen(error_gain), model.noise_mw)
        return Draw(reception, true if missed else None)

    def alone_gain(self, draw: int) -> FloatArray:
        """[device]: the most that any receiver can make of it, which it gets when nobody else sends."""
        power = squared(self.channel(draw))
        gain: FloatArray = power.diagonal() if self.model.receiver == "separate" else power.sum(axis=1)
        return gain

    @cached_property
    def _path_gain(self) -> FloatArray:
        """[device, 1], or [device, antenna] where the antennas are apart: the mean of |h|²."""
        model = self.model
        if model.has_own_loss:
            return uplink_loss.path_gain(model.config, self.streams, self._entities, self._sender)
        return self._mean_gain(self.replayed[model.past_draws :])

    @cached_property
    def _past_gain(self) -> FloatArray:
        """The same of a file's draws before time 0. Policies with a delay see it, as the other tells of the present."""
        return self._mean_gain(self.replayed[: self.model.past_draws])

    def _mean_gain(self, channels: Channels) -> FloatArray:
        mean: FloatArray = squared(channels).mean(axis=0)
        return mean if self.model.receiver == "separate" else mean.mean(axis=1, keepdims=True)

    @cached_property
    def _path_amplitude(self) -> FloatArray:
        return np.sqrt(self._path_gain)

    @cached_property
    def replayed(self) -> Channels:
        """[draw, device, antenna]. A training world takes each link from a trial of its own: a spare one, if any."""
        held = self.model.replayed
        assert held is not None
        if self.streams.purpose == "evaluation":
            return held[self.streams.trial]  # type: ignore[no-any-return]
        links = np.arange(self.model.antennas if self.model.receiver == "separate" else 1)
        pool = self.model.spare_trials if len(self.model.spare_trials) else np.arange(len(held))
        trial = pool[(self.streams.uniform("replayed trial", self._entity, links) * len(pool)).astype(np.int64)]
        return np.take_along_axis(held, trial[None, None], axis=0)[0]  # type: ignore[no-any-return]

    @cached_property
    def _fading(self) -> Fading:
        model, config = self.model, self.model.config
        if model.replayed is not None:
            return Listed(self.replayed, model.past_draws)
        if model.own_fading:
            return Listed(self._own_fading(model.own_fading), model.past_draws)
        rician_k_db = None if isinstance(config.fading, str) else config.fading.rician_k_db
        in_a_row = model.receiver != "separate"
        if not config.doppler:
            return Gaussian(self._paths, rician_k_db, in_a_row)
        speeds_mps = [
            self.streams.sample(USUAL_SPEED_MPS if each.speed_mps is None else each.speed_mps, "uplink speed", entity)
            for each, entity in zip(config.senders, self._entities, strict=True)
        ]
        carrier_ghz = config.doppler.carrier_ghz or getattr(config.path_loss, "carrier_ghz", _USUAL_CARRIER_GHZ)
        wavelengths = np.concatenate(speeds_mps) * (config.draw_s or 0.0) * carrier_ghz * 1e9 / LIGHT_MPS
        return Doppler(self._paths, rician_k_db, in_a_row, wavelengths[None] if config.pairs else wavelengths[:, None])

    def _own_fading(self, own: OwnModel) -> Channels:
        """[draw, device, antenna]"""
        model = self.model
        time_s = np.arange(-model.past_draws, model.draws) * (model.config.draw_s or 0.0)
        shape = (len(time_s), model.antennas)
        each = [
            own(shape, time_s, model.antennas, self.streams.generator("uplink fading", sender), kind=complex)
            for sender in self._paths.sender.tolist()
        ]
        fading: Channels = np.array(each)[self._paths.row] + 1e-20  # a channel of exactly 0 has no combiner
        return fading.swapaxes(0, 1)
