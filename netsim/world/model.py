"""All of a downlink scenario that its trials share. Building it reads the user's files and loads their code."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.errors import InputError, blaming
from netsim.readers.coordinates import ANOTHER_PLACE_M
from netsim.readers.trace import Trace
from netsim.runtime.storage import digest
from netsim.scenario.distributions import extremes
from netsim.scenario.downlink import MAX_CELLS, MAX_USERS
from netsim.scenario.link import is_own
from netsim.scenario.propagation import Tr38901
from netsim.scenario.schema import Scenario
from netsim.scenario.traffic import FILE, FULL_BUFFER, PACKETS
from netsim.world import fading
from netsim.world.bandwidth import Bandwidth
from netsim.world.coverage import Coverage
from netsim.world.downlink import DownlinkWorld
from netsim.world.draws import Purpose, Streams
from netsim.world.forecasters import Predictor
from netsim.world.losses import Modelled, Radio
from netsim.world.mobility import Boxes, Mobility, OwnMobility, Traced, drawn_mobility
from netsim.world.own import OwnModel
from netsim.world.radio_map import Mapped
from netsim.world.sites import REACH_RADII, place_sites
from netsim.world.traffic import Demand

if TYPE_CHECKING:
    from netsim.world.carrier import Carrier


class DownlinkModel:
    link = "downlink"

    def __init__(self, scenario: Scenario) -> None:
        assert scenario.downlink
        self.config, self.clock, self.seed = scenario.downlink, scenario.clock, scenario.seed
        self.stay_s, self.bounds = scenario.stay_s, scenario.bounds
        self.notes: list[str] = []
        """What a reader of the results should know."""
        self.demand = Demand(self.config.users)
        self.own = [film.own_rule for film in self.demand.films.values() if film.own_rule]
        self.own_fading: OwnModel | None = None
        self.trace: Trace | None = None
        self.coverage: Coverage | None = None
        """None with measured rates."""
        self.mobility: Mobility
        self._map_digest = ""
        by, self.history_frames = self.config.forecast.by, scenario.history_frames
        self.predictor = None if by == "oracle" else Predictor.load(by)
        """None for the oracle."""
        users = self.config.users
        if users.rates:
            self._measure()
        else:
            self._build_radio()
        if self.trace:
            with blaming("downlink.users.rates" if users.rates else "downlink.users.trajectories"):
                self._check_trace(self.trace, scenario)
        if scenario.uplink and (scenario.uplink.cell or 0) >= self.cells:
            raise InputError(f"the downlink's cells are 0 to {self.cells - 1}", "uplink.cell")
        self.bandwidth = Bandwidth.of(self.config.cells, self.cells, self.clock, scenario.uplink)
        self.subbands = self.config.link.subbands_in(self.config.band(self.clock.slot_ms))
        self.carrier: Carrier | None = None
        """None on the paper's link."""
        if not self.config.one_band:
            from netsim.world import carrier

            self.carrier = carrier.Carrier(self)
        a3 = self.config.handover if self.coverage else None
        self.interruption_slots = math.ceil(a3.interruption_ms / self.clock.slot_ms - 1e-6) if a3 else 0
        self.slot_bounds = self.bounds and self.config.link.model != "nr"
        if self.bounds and not self.slot_bounds:
            self.notes.append(
                "No bound is known for the NR link, on which a block may arrive by luck, so slot_bound_s is empty."
            )
        elif self.bounds and self.demand.kinds & {PACKETS, FULL_BUFFER}:
            self.notes.append("No bound is known for packets or full buffers, so slot_bound_s is empty.")
        self.blind_inputs = self._inputs()
        """As `inputs`, for a policy that never looks at the forecast."""
        self.inputs = [*self.blind_inputs, self.config.forecast.model_dump(exclude={"by"})]
        self.inputs += [self.predictor.digest] if self.predictor else []
        """All that determines its trials, but for the seed."""

    def world(self, trial: int, purpose: Purpose = "evaluation") -> DownlinkWorld:
        return DownlinkWorld(self, Streams(self.seed, trial, purpose))

    @property
    def code(self) -> list[Any]:
        """Users' own functions and classes, which workers need."""
        forecaster = [type(self.predictor.forecaster)] if self.predictor and ":" in self.config.forecast.by else []
        return [*(each.code.value for each in self.own), *forecaster]

    @property
    def most_ahead(self) -> int:
        """The frames of the longest forecast, which starts in a frame's last slot."""
        kinds, horizon_s = self.config.users.kinds, self.config.forecast.horizon_s
        longest_s = max(
            min(extremes(each.allowed_s)[1], 2 * each.video.buffer_s if each.video else np.inf) for each in kinds
        )
        slots = max(self.clock.slots(min(longest_s, horizon_s or np.inf)), 1)
        return -(-(slots - 1) // self.clock.slots_per_frame) + 1

    def mean_rates(
        self, cell: IntArray, frame: IntArray, snr: FloatArray, pace: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """`band_hz` and `mean_bps`, as in `Tracks`, of these cell-frames. `pace` is that of Doppler fading."""
        stated_hz, true_hz = self.bandwidth.in_frames(cell, frame)
        mean_bps = true_hz * self.fading.efficiency(snr)
        if not self.carrier:
            return stated_hz, mean_bps
        worth = self.carrier.worth(snr, cell, pace)
        return stated_hz * worth, mean_bps * worth

    @property
    def sites_m(self) -> FloatArray:
        return self.coverage.radio.sites_m if self.coverage else np.zeros((0, 2))

    def _measure(self) -> None:
        from netsim.readers.reading import read_rates

        assert self.config.users.rates
        with blaming("downlink.users.rates"):
            self.trace = read_rates(self.config.users.rates).averaged(self.clock.slot_s)
        self.cells = int(self.trace.values[:, 1].max()) + 1
        self.fading = fading.built_in("none", 1)

    def _build_radio(self) -> None:
        cells, channel, users = self.config.cells, self.config.channel, self.config.users
        origin = None
        if users.trajectories:
            from netsim.readers.reading import read_paths

            with blaming("downlink.users.trajectories"):
                self.trace, origin = read_paths(users.trajectories)
        radio = self._map(origin) if channel.map else self._sites(origin)
        self.coverage, self.cells = Coverage(self.config, self.clock.frame_s, radio), radio.cells
        if self.trace:
            self.mobility = Traced(self.trace)
        if users.mobility:
            self.own.append(
                OwnModel.load("downlink.users.mobility", users.mobility, "x_m, y_m = function(time_s, rng)")
            )
            self.mobility = OwnMobility(self.own[-1])
            self.own[-1]((2, 3), np.arange(3) + 0.5, np.random.default_rng(0))  # a fault shows now, not in a trial
        if isinstance(self.mobility, Boxes) and (groups := len(self.mobility.size_m)) > 1:
            across_km, reach_m = np.hypot(*np.ptp(self.sites_m, axis=0)) / 1000, REACH_RADII * cells.radius_m
            self.notes.append(
                f"The sites are scattered over {across_km:,.1f} km, so each user stays by one of {groups:,} groups of "
                f"them, within about {reach_m:,.0f} m of a site. A larger cells.radius_m covers more land between them."
            )
        if is_own(channel.fading):
            form = "power_gain = function(time_s, antennas, rng)"
            self.own.append(own := OwnModel.load("downlink.channel.fading", channel.fading, form))
            self.own_fading, self.fading = own, fading.sampled(own, cells.antennas, self.clock.slot_s, self.stay_s)
        else:
            self.fading = fading.built_in("none" if channel.fading == "none" else "rayleigh", cells.antennas)
        if isinstance(channel.path_loss, Tr38901) and channel.edge_snr_db is not None:
            self.notes.append(
                "edge_snr_db fixes the SNR at the cell's edge, so the path-loss model gives only the fall with "
                "distance. For its absolute loss, leave edge_snr_db out."
            )

    def _sites(self, origin: FloatArray | None) -> Radio:
        sites_m = place_sites(self.config.cells, self.trace.values if self.trace else None, origin, self.notes)
        radio = Modelled(self.config, sites_m)
        self.own += [radio.own] if radio.own else []
        if not self.trace:
            self.mobility = drawn_mobility(self.config, sites_m)
        return radio

    def _map(self, origin: FloatArray | None) -> Radio:
        with blaming("downlink.channel.map"):
            radio = Mapped(self.config, bool(self.trace), origin, self.notes)
        corner_m, size_m = radio.area_m
        self.mobility = Boxes(self.config.users, corner_m[None], size_m[None], np.zeros(1, np.int64))
        self._map_digest = radio.digest
        if (antennas := self.config.cells.antennas) > 1:
            self.notes.append(f"A map includes its antennas' gain. That of cells.antennas: {antennas} comes on top.")
        return radio

    def _check_trace(self, trace: Trace, scenario: Scenario) -> None:
        users = self.config.users
        if not (trace.leaves_s - trace.appears_s >= self.clock.slot_s).any():
            text = "A drive ends at its last row, or at a gap of over max_gap_s, so each needs two."
            raise InputError(f"no user stays for as long as a slot. {text}")
        if self.cells > MAX_CELLS or len(trace.first_drives) > MAX_USERS:
            raise InputError(f"it passes the limit of {MAX_CELLS:,} cells or {MAX_USERS:,} users")
        if not (users.count or users.arrivals_per_s):
            appears_s, leaves_s = trace.appears_s[trace.first_drives], trace.leaves_s[trace.first_drives]
            at_once = (np.searchsorted(appears_s, appears_s + self.stay_s) - np.arange(len(appears_s))).max()
            if fault := scenario.too_large(appears_s[-1], int(at_once)):
                raise InputError(f"{fault}. Are its times in seconds? With `count`, trials draw windows from it.")
            if users.warmup_s > appears_s[-1]:
                raise InputError("no user appears after it, so none would be scored", "downlink.users.warmup_s")
            end_s = trace.leaves_s.max()
            cut = (leaves_s == end_s) & (appears_s < end_s) & (appears_s + self.stay_s - users.grace_s > end_s)
            if cut.sum() > 1 and FILE in self.demand.kinds and not self.predictor:
                self.notes.append(
                    f"The end of the trace cuts the deadlines of up to {cut.sum():,} users to one moment, so a policy "
                    "that defers work may miss them. With `count` or `arrivals_per_s`, they don't fall together."
                )
            if self.predictor and (early := np.count_nonzero(appears_s + self.stay_s - users.grace_s > leaves_s)):
                self.notes.append(
                    f"The drives of up to {early:,} users end before their deadlines. Only the oracle knows of that in "
                    "advance, so a policy that defers their work misses it."
                )
            if (later := np.count_nonzero(np.delete(trace.leaves_s - trace.appears_s, trace.first_drives))) > 0:
                self.notes.append(
                    f"Each user asks once, in its first drive, which leaves {later:,} of the drives unused. "
                    "With `count` or `arrivals_per_s`, requests are drawn from all."
                )
        self.notes += [*trace.notes, f"The trace has {trace}. The intervals hold for this trace only."]
        if self.coverage:
            places_m = trace.values[:: 1 + len(trace.values) // 10_000].T
            distance_m = self.coverage.radio.distance_m(*places_m)
            if distance_m.min() > ANOTHER_PLACE_M:
                text = f"no path comes within {distance_m.min() / 1000:,.0f} km of a site"
                raise InputError(f"{text}. Are both in the same coordinates, with longitude first?")
            if self.config.channel.map:
                if (outside := np.isinf(self.coverage.typical(*places_m).gain_db).mean()) > 0.005:
                    self.notes.append(f"{outside:.0%} of the trace's positions are off the map, and have no rate.")
            elif (typical_m := np.median(distance_m)) > 2 * self.config.cells.radius_m:
                self.notes.append(f"Half of the trace's positions are over {typical_m:,.0f} m from the nearest site.")

    def _inputs(self) -> list[Any]:
        """Files count by their content, not by where they are."""
        files: Any = {"forecast": True, "rank": True, "cells": {"positions"}, "users": {"trajectories", "rates"}}
        files["channel"] = {"map"}
        unknown_future = bool(self.trace and self.predictor)  # which changes what any policy is told
        lent = self.bandwidth.lent_cell, self.bandwidth.lent_hz, self.bandwidth.lent_slots
        read = self.trace and self.trace.digest, self.config.cells.positions and digest(self.sites_m.tolist())
        code = [(each.key, each.code.digest) for each in self.own]
        settings = self.clock.model_dump(), self.config.model_dump(exclude=files)
        return [
            *settings,
            self.bounds,
            self.demand.digest,
            lent,
            read,
            self._map_digest,
            bool(self.coverage),
            code,
            unknown_future,
        ]
