"""The downlink's world: the model that is built from a scenario, and one trial's draws from it."""

import copy
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy.special import pdtrik

from netsim.arrays import FloatArray, IntArray
from netsim.errors import InputError, blaming
from netsim.readers.coordinates import ANOTHER_PLACE_M
from netsim.readers.trace import Trace
from netsim.runtime.storage import digest
from netsim.scenario.distributions import extremes
from netsim.scenario.downlink import Downlink
from netsim.scenario.foresight import AnalogueSettings
from netsim.scenario.schema import Scenario
from netsim.scenario.traffic import FILE, FULL_BUFFER, PACKETS
from netsim.scenario.users import MAX_USERS
from netsim.world import per_cell, predictor
from netsim.world.base import Model, World
from netsim.world.channel import fading, indoors
from netsim.world.channel.carrier import Carrier
from netsim.world.channel.gains import Radio
from netsim.world.channel.measured import MeasuredRates
from netsim.world.channel.propagation import Modelled
from netsim.world.channel.radio_map import Mapped
from netsim.world.draws import Purpose, Streams
from netsim.world.movement.mobility import Boxes, InHotspots, Mobility, OwnMobility, Traced, drawn_mobility
from netsim.world.movement.moments import Moments
from netsim.world.movement.traces import check_trace
from netsim.world.network.bandwidth import Bandwidth
from netsim.world.network.cells import SMALL
from netsim.world.network.energy import CellEnergy
from netsim.world.network.sites import REACH_RADII, place_cells
from netsim.world.traffic.demand import Demand
from netsim.world.traffic.packets import Sources
from netsim.world.traffic.requests import draw_requests
from netsim.world.training_logs import load_analogues

_NO_HOTSPOTS = (
    "they lie round the small cells, and there are none. Add cells.small. To see the same users without small cells, "
    "switch those off with a controller."
)


class DownlinkModel(Model):
    link = "downlink"
    part_noun = "class"
    channel: Radio | MeasuredRates
    mobility: Mobility

    def __init__(self, scenario: Scenario) -> None:
        assert scenario.downlink
        self.config = config = scenario.downlink
        self.clock = scenario.clock
        self.seed = scenario.seed
        self.stay_s = scenario.stay_s
        self.bounds = scenario.bounds
        self.history_frames = scenario.history_frames
        self.parts = config.users.classes or {}
        self.demand = Demand(config.users)
        self._notes = list(self.demand.notes)
        self.has_queues = not self.demand.only_files
        self._own = [film.own_rule for film in self.demand.films.values() if film.own_rule]
        self.trace: Trace | None = None
        self.log: Trace | None = None
        """Measured rates as they were read, with their other columns if a user's forecaster may want them."""
        if config.users.rates:
            self._read_rates()
        else:
            self._build_radio()
        self.cells = len(self.channel.cells)
        if config.users.per_cell:
            self._count_users(config.users.per_cell * self.cells)
        self.demand.check_limits(self.config.users)
        self.forecaster = self._load_forecaster()
        if self.trace:
            with blaming("downlink.users.rates" if config.users.rates else "downlink.users.trajectories"):
                self._notes += check_trace(self.trace, scenario, self.cells, FILE in self.demand.kinds)
                if isinstance(self.channel, Radio):
                    self._check_places(self.channel, self.trace)
        if scenario.uplink and (scenario.uplink.cell or 0) >= self.cells:
            raise InputError(f"the downlink's cells are 0 to {self.cells - 1}", "uplink.cell")
        self.bandwidth = Bandwidth.of(config.cells, self.cells, self.clock, scenario.uplink)
        self.carrier = _carrier_of(config)(config, self.clock, self.bandwidth, self.fading)
        self._notes += self.carrier.notes
        a3 = config.handover if self.has_gains else None
        self.interruption_slots = math.ceil(a3.interruption_ms / self.clock.slot_ms - 1e-6) if a3 else 0
        self.slot_bounds = self.bounds and not self.carrier.is_nr
        if self.bounds and not self.slot_bounds:
            self._notes.append(
                "No bound is known for the NR link, on which a block may arrive by luck, so slot_bound_s is empty."
            )
        elif self.bounds and self.demand.kinds & {PACKETS, FULL_BUFFER}:
            self._notes.append("No bound is known for packets or full buffers, so slot_bound_s is empty.")

    def world(self, trial: int, purpose: Purpose = "evaluation") -> DownlinkWorld:
        return DownlinkWorld(self, Streams(self.seed, trial, purpose))

    def inputs(self, with_forecast: bool = True) -> list[Any]:
        """Files count by their content, not by where they are."""
        unread: Any = {"cells": {"positions"}, "users": {"trajectories", "rates"}, "channel": {"map"}}
        settings = self.clock.model_dump(), self.config.model_dump(exclude=unread | {"forecast": True, "rank": True})
        read = self.demand.digest, self.trace and self.trace.digest, self.channel.digest, self.has_gains
        sites = self.config.cells.positions and digest([each.tolist() for each in vars(self.channel.cells).values()])
        lent = self.bandwidth.lent_cell, self.bandwidth.lent_hz, self.bandwidth.lent_slots
        code = [(each.key, each.code.digest) for each in self._own]
        # Hiding the ends of drives changes what any policy is told.
        hides_ends = bool(self.trace) and not self.forecaster.foresees
        forecast = self.config.forecast.model_dump(exclude={"by"}), self.forecaster.digest, self.log and self.log.digest
        return [settings, self.bounds, read, sites, lent, code, hides_ends, forecast if with_forecast else None]

    @property
    def notes(self) -> list[str]:
        return self._notes

    @property
    def code(self) -> list[Any]:
        return [*(each.code.value for each in self._own), *self.forecaster.code]

    @property
    def has_gains(self) -> bool:
        return isinstance(self.channel, Radio)

    @cached_property
    def has_own_loss(self) -> bool:
        """Whether any path loss is a function of the user's."""
        return isinstance(self.channel, Modelled) and any(each.own for each in self.channel.tiers)

    @property
    def sites_m(self) -> FloatArray:
        """With the small cells of one typical drop."""
        return self.channel.cells.sites_m

    @cached_property
    def energy(self) -> CellEnergy:
        return CellEnergy.of(self.config.cells, self.channel.cells.tier, self.clock)

    @property
    def most_ahead(self) -> int:
        """The frames of the longest forecast, which starts in a frame's last slot."""
        longest_s = max(
            min(extremes(each.allowed_s)[1], 2 * each.video.buffer_s if each.video else np.inf)
            for each in self.config.users.kinds
        )
        slots = max(self.clock.slots(min(longest_s, self.config.forecast.horizon_s or np.inf)), 1)
        return math.ceil((slots - 1) / self.clock.slots_per_frame) + 1

    @property
    def most_present(self) -> int:
        """With Poisson arrivals, at all but one moment in a billion."""
        users = self.config.users
        if users.count:
            return max(round(extremes(users.count)[1]), 1)
        if users.arrivals_per_s and users.duration_s:
            return int(pdtrik(1 - 1e-9, users.arrivals_per_s * min(self.stay_s, users.duration_s))) + 1
        assert self.trace
        appears_s = self.trace.appears_s
        leaves_s = np.sort(np.minimum(self.trace.leaves_s, appears_s + self.stay_s) + 2 * self.clock.slot_s)
        return int((np.arange(len(appears_s)) + 1 - leaves_s.searchsorted(appears_s)).max())

    def for_training(self) -> DownlinkModel:
        """Other random draws are not enough where measured rates give the whole channel."""
        users = self.config.users
        if not (self.trace and users.rates) or users.count or users.arrivals_per_s:
            return self
        drives = len(self.trace.appears_s)
        last_s = float(self.trace.appears_s[-1])
        windows = {"arrivals_per_s": drives / last_s, "duration_s": last_s} if last_s else {"count": drives}
        model = copy.copy(self)
        model.config = self.config.model_copy(update={"users": users.model_copy(update=windows)})
        return model

    def training_overlap(self, trials: Scenario) -> str:
        assert trials.downlink
        own, scored = self.config.users, trials.downlink.users
        is_same = self.trace and (own.rates, own.trajectories) == (scored.rates, scored.trajectories)
        return "the trace that it is scored on. train.set can name another." if is_same else ""

    def _count_users(self, count: int) -> None:
        """Only now is the number of cells known. From here on, `per_cell` just says where these users are."""
        if count > MAX_USERS:
            raise InputError(f"{count:,} users pass the limit of {MAX_USERS:,}", "downlink.users.per_cell")
        self.config = self.config.model_copy(update={"users": self.config.users.model_copy(update={"count": count})})

    def _load_forecaster(self) -> predictor.Oracle | predictor.Predictor | predictor.Untrained:
        if not isinstance(self.config.forecast.by, AnalogueSettings):
            return predictor.load(self.config.forecast.by)
        frames = self.clock.frame_s, self.history_frames, self.most_ahead
        return load_analogues(self.config, self.log or self.trace, *frames, self._notes)

    def _read_rates(self) -> None:
        from netsim.readers.reading import read_rates

        assert self.config.users.rates
        with blaming("downlink.users.rates"):
            self.log = read_rates(self.config.users.rates, with_columns=self.config.forecast.is_own)
        self.trace = self.log.averaged(self.clock.slot_s)
        self.channel = MeasuredRates(self.trace, self.clock, self.config.cells.power_w)
        self.fading = fading.built_in("none", 1)

    def _build_radio(self) -> None:
        config = self.config
        origin = None
        if config.users.trajectories:
            from netsim.readers.reading import read_paths

            with blaming("downlink.users.trajectories"):
                self.trace, origin = read_paths(config.users.trajectories)
        if config.channel.map:
            with blaming("downlink.channel.map"):
                self.channel = Mapped(config, bool(self.trace), origin, self._notes)
            fixed = self.channel.cells
        else:
            fixed = place_cells(config.cells, self.trace.values if self.trace else None, origin, self._notes)
            self.channel = Modelled(config, fixed, self._notes)
            self._own += [each.own for each in self.channel.tiers if each.own]
        if config.users.hotspots and SMALL not in self.channel.cells.tier:
            raise InputError(_NO_HOTSPOTS, "downlink.users.hotspots")
        self.mobility = self._mobility(self.channel, fixed.sites_m)
        if isinstance(self.mobility, Boxes) and (groups := len(self.mobility.size_m)) > 1:
            across_km = np.hypot(*np.ptp(self.sites_m, axis=0)) / 1000
            self._notes.append(
                f"The sites are scattered over {across_km:,.1f} km, so each user stays by one of {groups:,} groups of "
                f"them, within about {REACH_RADII * config.cells.radius_m:,.0f} m of a site. A larger cells.radius_m "
                "covers more land between them."
            )
        self.fading = fading.of(config, self.clock.slot_s, self.stay_s)
        self._own += [self.fading.own.model] if self.fading.own else []

    def _mobility(self, radio: Mapped | Modelled, sites_m: FloatArray) -> Mobility:
        users = self.config.users
        if users.mobility:
            own = OwnMobility.load(users.mobility)
            self._own.append(own.model)
            return own
        if self.trace:
            return Traced(self.trace)
        if isinstance(radio, Mapped):
            corner_m, size_m = radio.area_m
            return Boxes(users, corner_m[None], size_m[None], np.zeros(1, np.int64))
        return drawn_mobility(self.config, sites_m, radio.least_distance_m)

    def _check_places(self, radio: Radio, trace: Trace) -> None:
        places_m = trace.values[:: 1 + len(trace.values) // 10_000].T
        distance_m = radio.distance_m(*places_m)
        if distance_m.min() > ANOTHER_PLACE_M:
            text = f"no path comes within {distance_m.min() / 1000:,.0f} km of a site"
            raise InputError(f"{text}. Are both in the same coordinates, with longitude first?")
        if self.config.channel.map:
            if (outside := np.isinf(radio.typical(*places_m).gain_db).all(axis=1).mean()) > 0.005:
                self._notes.append(f"{outside:.0%} of the trace's positions are off the map, and have no rate.")
        elif (typical_m := np.median(distance_m)) > 2 * self.config.cells.radius_m:
            self._notes.append(f"Half of the trace's positions are over {typical_m:,.0f} m from the nearest site.")


def _carrier_of(config: Downlink) -> type[Carrier]:
    if config.one_band or config.link.model != "nr":
        return Carrier
    from netsim.world.channel.nr_carrier import NrCarrier  # here, so that the paper's link never loads it

    return NrCarrier


class DownlinkWorld(World):
    model: DownlinkModel

    def __init__(self, model: DownlinkModel, streams: Streams) -> None:
        self.model = model
        self.clock = model.clock
        self.streams = streams
        self.requests = draw_requests(
            model.config.users, model.demand.classes, model.clock, streams, model.trace, model.forecaster.foresees
        )
        self._shared: dict[str, tuple[object, Any]] = {}

    def shared[T](self, name: str, make: Callable[[], T], of: object = None) -> T:
        """What every policy's run would otherwise work out again. It is kept until it is asked `of` something else."""
        if name not in self._shared or self._shared[name][0] is not of:
            self._shared[name] = of, make()
        return cast(T, self._shared[name][1])

    @property
    def loggable(self) -> range:
        return range(len(self.requests))

    @cached_property
    def radio(self) -> Radio:
        """The model's, with this trial's small cells."""
        assert isinstance(self.model.channel, Radio)
        return self.model.channel.of_trial(self.streams)

    @cached_property
    def radio_with_rivals(self) -> Radio:
        return self.radio.with_rivals()

    @cached_property
    def mobility(self) -> Mobility:
        users = self.model.config.users
        if not users.hotspots:
            return self.model.mobility
        cells = self.radio.cells
        return InHotspots(users, cells.sites_m[np.unique(cells.site[cells.tier == SMALL])], self.model.mobility)

    @cached_property
    def window(self) -> range:
        """The slots over which cells are scored, for every policy alike."""
        users = self.model.config.users
        first = self.clock.slots(users.warmup_s)
        stop = self.clock.slots(users.duration_s) if users.duration_s else self.requests.deadline.max(initial=0)
        return range(first, max(stop, first + 1))

    @cached_property
    def sources(self) -> Sources:
        return Sources.of(self.requests, self.model.demand, self.clock, self.streams)

    def moments(self, user: IntArray, first: IntArray, row: IntArray, frame: IntArray, direction: int = 1) -> Moments:
        """These users at the middles of these frames."""
        time_s = (frame + 0.5) * self.clock.frame_s
        arrival_s = self.requests.arrival[user].astype(float) * self.clock.slot_s
        in_trace = self.requests.source[user], self.requests.offset_s[user]
        return Moments(self.streams, user, first, row, time_s, arrival_s, *in_trace, direction, None, self._chosen)

    def car_loss_db(self, user: IntArray) -> FloatArray:
        if not (channel := self.model.config.channel).in_car:
            return np.zeros(len(user))
        return indoors.car_loss_db(channel, self.streams, user if self._chosen is None else self._chosen[user])

    @cached_property
    def _chosen(self) -> IntArray | None:
        if not (users := self.model.config.users.per_cell):
            return None
        return per_cell.chosen(users, self.radio, self.mobility, self.streams, self.clock.frame_s / 2)
