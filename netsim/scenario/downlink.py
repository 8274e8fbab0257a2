"""The schema of the downlink. Defaults are those of the paper by Guo and Yang."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from netsim.scenario.distributions import Random, RandomWhole, Uniform, always_between, extremes
from netsim.scenario.energy import Energy
from netsim.scenario.fields import ONE_OR_MORE, KeyedError, Section, Whole, between, either, positive
from netsim.scenario.files import File, FileOrPath, MapOrPath
from netsim.scenario.foresight import BY, TRAIN, Foresight
from netsim.scenario.link import Band, Doppler, Fading, Interference, Link
from netsim.scenario.own import TakesArguments
from netsim.scenario.propagation import LOSS_MODELS, PATTERN, Antenna, Handover, LogDistance, PathLossOrOwn, Standard
from netsim.scenario.rank import Rank
from netsim.scenario.small_cells import Hotspots, Small
from netsim.scenario.traffic import FILE, KEYS, MAX_SECONDS, VIDEO, Duration, FileSize, RequestClass, Traffic

MAX_USERS = 2_000_000
MAX_CELLS = 10_000
WRAPPING = (7, 19, 37, 61, 91, 127)  # whole rings of hexagons
_NOISE_DBM_PER_HZ = -174 + 9  # thermal, and the noise figure of TR 38.901
_OF_ALL_CELLS = ("carrier_ghz", "user_height_m")
MOVING = ("mobility", "trajectories", "rates")
FILES = (
    "downlink.cells.positions",
    "downlink.users.trajectories",
    "downlink.users.rates",
    "downlink.users*.packets.trace",
    "downlink.channel.map",
    TRAIN,
)
"""Keys that hold a path or `{path: ...}`."""
PATHS = ("downlink.users*.video.sizes",)
CODE = (
    "downlink.users.mobility",
    "downlink.channel.path_loss",
    "downlink.cells.small.path_loss",
    "downlink.channel.fading",
    BY,
    "downlink.users*.video.choose",
)
ALTERNATIVES = [
    ("downlink.channel", [{"edge_snr_db"}, {"noise_dbm"}]),
    ("downlink.channel", [{"path_loss", "indoor"}, {"map"}]),
    ("downlink.cells", [{"layout", "count"}, {"positions"}]),
    ("downlink.cells.antenna", [{"elements"}, set(PATTERN)]),
    ("downlink.users", [{"count"}, {"per_cell"}, {"arrivals_per_s", "duration_s"}]),
    ("downlink.users", [{key} for key in MOVING]),
    ("downlink.users", [{key} for key in KEYS]),
    ("downlink.users*.packets", [{"size_byte", "interval_ms"}, {"trace"}]),
    ("downlink.users.classes.*", [{"file_mbyte", "deadline_s"}, *({key} for key in KEYS)]),
]


class Cells(Section):
    layout: Literal["line", "hex"] | None = None
    """How the sites lie: on a `line` unless `positions` is given."""
    count: Annotated[Whole, between(1, MAX_CELLS)] | None = None
    """The sites of that layout: 4 unless `positions` is given."""
    positions: FileOrPath | None = None
    """A table of sites: `x_m,y_m` or `lon,lat`, and any of `power_w`, `height_m`, `azimuth_deg` and `tier`."""
    sectors: Annotated[Whole, between(1, 3)] = 1
    """The cells of each site: 1, which radiates equally all round, or 3, which face 30°, 150° and 270°."""
    antenna: Antenna = Antenna.model_validate({})
    """That of each of three sectors, or of a listed cell with an azimuth."""
    wrap_around: bool = False
    """Whether `hex` repeats without end, so that no cell lies at an edge. It needs whole rings: 7, 19, 37... sites."""
    radius_m: Annotated[float, between(1, 1e6)] = 250.0
    """Half the distance between neighbouring sites, and the distance at which `edge_snr_db` holds."""
    antennas: Annotated[Whole, between(1, 4096)] = 8
    """Transmit antennas of each cell. With `channel.map`, whose gains include the antennas, 1 by default."""
    power_w: Annotated[float, positive(1e6)] = 40.0
    """Transmit power over the whole band. It matters with `noise_dbm`, beside other powers, or for `energy`."""
    bandwidth_mhz: Annotated[float, positive(1e5)] = 20.0
    """The whole band, and so the most that a slot's residual bandwidth can be."""
    residual_mhz: Annotated[list[Annotated[float, between(0, 1e5)]], Field(min_length=1), ONE_OR_MORE] = [10.0, 5.0]
    """The mean bandwidth that real-time traffic leaves over, repeated along the cells. By default a half and a
    quarter of `bandwidth_mhz`, and on the NR link all of it."""
    residual_sd: Annotated[float, between(0, 10)] = 0.2
    """Its standard deviation from slot to slot, as a share of the mean. 0 by default where NR has the whole band."""
    energy: Energy | None = None
    """With it, `energy_j` is scored. `{}` takes the defaults."""
    small: Small | None = None
    """Small cells among these. `{}` takes the defaults."""

    @model_validator(mode="before")
    @classmethod
    def _one_layout(cls, data: Any) -> Any:
        return either(either(data, "layout", "line", "positions"), "count", 4, "positions")

    @model_validator(mode="after")
    def _residual_fits(self) -> Self:
        if max(self.residual_mhz) > self.bandwidth_mhz:
            text = f"{max(self.residual_mhz):g} is more than bandwidth_mhz ({self.bandwidth_mhz:g})"
            raise KeyedError("residual_mhz", text)
        if not any(self.residual_mhz[: self.count and self.count * self.sectors]):
            raise KeyedError("residual_mhz", "no cell has any bandwidth left")
        return self

    @model_validator(mode="after")
    def _sites_fit(self) -> Self:
        if self.sectors == 2:
            raise KeyedError("sectors", "a site has 1 or 3")
        if (self.count or 0) * self.sectors > MAX_CELLS:
            raise KeyedError("sectors", f"the sites would pass the limit of {MAX_CELLS:,} cells")
        if self.wrap_around and (self.layout != "hex" or self.count not in WRAPPING):
            raise KeyedError("wrap_around", f"it needs `layout: hex` and a count of {', '.join(map(str, WRAPPING))}")
        return self


class Shadowing(Section):
    sd_db: Annotated[float, between(0, 30)] | None = None
    """Its standard deviation. By default that of the path-loss model, or else 6."""
    decorrelation_m: Annotated[float, positive(1e6)] | None = None
    """After x metres it keeps the correlation exp(-x / this). By default that of the path-loss model, or else 50."""


class Channel(Section):
    path_loss: Annotated[PathLossOrOwn, TakesArguments] = LogDistance()
    """The loss by distance: one of the models below, or your own `file.py:function`."""
    map: MapOrPath | None = None
    """Gains from a ray tracer or a survey, in place of the sites and their path loss: a table of `x_m,y_m,cell` and
    `gain_db`, `gain` or `rx_dbm`, or an array of ratios."""
    map_reach_m: Annotated[float, positive(1e6)] | None = None
    """How far from a point of the map its gains hold. By default over its tile of a grid, or else for three times the
    usual distance between points."""
    edge_snr_db: Annotated[float, between(-100, 200)] | None = None
    """The SNR at `radius_m`, before the array gain: 5 unless there is a `noise_dbm`."""
    noise_dbm: Annotated[float, between(-300, 100)] | None = None
    """Noise power over the whole band, in place of `edge_snr_db`. With a standard's path loss, by default
    -174 dBm/Hz and a noise figure of 9 dB."""
    fading: Annotated[Fading, TakesArguments] = "rayleigh"
    """`rayleigh`, independent in each slot and subband, or `doppler`, or `none`, or your own `file.py:function`.
    On the NR link, `doppler` by default."""
    indoor: Annotated[float, between(0, 1)] = 0.0
    """The share of users who are in buildings, with the floors and walls of the path-loss model."""
    in_car: Annotated[float, between(0, 1)] = 0.0
    """The share of the other users who are in cars, which lose 9 dB with a standard deviation of 5."""
    shadowing: Shadowing | None = None
    """Log-normal, for each user and site, and correlated along the path."""
    interference: Interference = False
    """Whether other cells interfere: `true` at full load, or `load` in the subbands and slots in which they send."""

    @property
    def by_load(self) -> bool:
        return self.interference == "load"

    @property
    def k_factor(self) -> float:
        """As a ratio, which is 0 without Rician fading."""
        decibels = self.fading.k_factor_db if isinstance(self.fading, Doppler) else None
        return 0.0 if decibels is None else float(10 ** (decibels / 10))

    @property
    def interferers_fade(self) -> bool:
        return bool(self.interference) and isinstance(self.fading, Doppler) and self.fading.interferers

    @property
    def tells_interferers_apart(self) -> bool:
        """Whether a user's strongest interferers count one by one, and not just as their sum."""
        return self.by_load or self.interferers_fade

    @model_validator(mode="before")
    @classmethod
    def _one_noise_level(cls, data: Any) -> Any:
        return either(data, "edge_snr_db", 5.0, "noise_dbm")

    @model_validator(mode="after")
    def _gains_have_one_source(self) -> Self:
        if self.map and self.noise_dbm is None:
            raise KeyedError("map", "its gains are absolute, so it needs noise_dbm, and cells.power_w to suit")
        if self.map and self.indoor:
            raise KeyedError("indoor", "a map's gains already hold its walls")
        if self.indoor and not isinstance(self.path_loss, Standard):
            raise KeyedError("indoor", "walls need a path_loss of TR 38.901 or M.2135, such as {model: uma}")
        return self


class Users(Traffic):
    count: Annotated[RandomWhole, always_between(1, MAX_USERS)] | None = None
    """Users who all come at time 0: 40, unless there are arrivals or a trace."""
    per_cell: Annotated[Whole, between(1, MAX_USERS)] | None = None
    """In place of `count`: exactly this many start in each cell, which is the one that they hear best."""
    arrivals_per_s: Annotated[float, positive(1e6)] | None = None
    """Poisson arrivals over the whole network, in place of `count`."""
    duration_s: Annotated[float, positive(MAX_SECONDS)] | None = None
    """For how long scored requests arrive: 600 by default. Unscored ones keep coming until those have left."""
    warmup_s: Annotated[float, between(0, MAX_SECONDS)] = 0.0
    """Requests that arrive before this are served, but not scored. With `count` or `per_cell`, users of packets and
    full buffers are scored from this time of their stay on."""
    roads_m: Annotated[list[Annotated[float, between(-1e6, 1e6)]], Field(min_length=1), ONE_OR_MORE] = [
        50.0,
        100.0,
        150.0,
    ]
    """Each road's distance from the line of sites. A user takes one at random."""
    speed_mps: Annotated[Random, always_between(0, 1e4)] = Uniform[float](uniform=[10.0, 25.0])
    """Each user's constant speed."""
    drop: Literal["moving", "static"] = "moving"
    """With `static`, as in 3GPP's drops, users stay where they start, and their speed sets only the Doppler fading."""
    hotspots: Hotspots | None = None
    """Gathers users round the small cells. `{}` takes the defaults."""
    file_mbyte: FileSize = 1.0
    """The size of each file, in 10⁶ bytes."""
    deadline_s: Duration = 30.0
    """The time from a request to its deadline, rounded down to whole slots."""
    grace_s: Annotated[float, between(0, MAX_SECONDS)] = 30.0
    """How long a late file stays in the network, or a queue of packets without a budget after its stay."""
    classes: Annotated[dict[str, RequestClass], Field(min_length=1, max_length=100)] | None = None
    """Kinds of request by name, which are also scored one by one."""
    mobility: Annotated[str | None, TakesArguments] = None
    """Your own model of movement, `file.py:function`."""
    trajectories: FileOrPath | None = None
    """SUMO floating-car data, GPX, ns-2 movements, or a table `user,time_s,x_m,y_m` (or `lon,lat`)."""
    rates: FileOrPath | None = None
    """Measured `user,time_s,rate_mbps` and perhaps `cell`, or a Mahimahi trace, in place of geometry and channel."""

    @model_validator(mode="before")
    @classmethod
    def _one_way_to_arrive_and_move(cls, data: Any) -> Any:
        data = either(data, "mobility", None, "trajectories", "rates")
        if not isinstance(data, dict):
            return data
        traced = data.get("trajectories") is not None or data.get("rates") is not None
        data = either(data, "count", None if traced else 40, "per_cell", "arrivals_per_s")
        return {"duration_s": 600.0} | data if data.get("arrivals_per_s") is not None else data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.duration_s and not self.arrivals_per_s:
            raise KeyedError("duration_s", "this is for how long requests arrive, so it needs arrivals_per_s")
        if self.scored_from_s:
            self._check_warmup()
        if self.warmup_s >= (self.duration_s or math.inf):
            raise KeyedError(
                "warmup_s", "no request arrives after it, so none would be scored. Lower it, or set it to null."
            )
        if (self.arrivals_per_s or 0) * (self.duration_s or 0) > MAX_USERS:
            raise KeyedError("arrivals_per_s", f"a trial would pass the limit of {MAX_USERS:,} requests")
        if self.drop == "static" and (moved := [key for key in MOVING if getattr(self, key)]):
            raise KeyedError("drop", f"a static drop places the users itself, so it can't have {moved[0]}")
        if self.hotspots and (moved := [key for key in MOVING if getattr(self, key)]):
            raise KeyedError("hotspots", f"{moved[0]} says where the users are")
        if self.per_cell and (self.trajectories or self.rates):
            raise KeyedError("per_cell", "a trace says where the users are. Give `count` in its place.")
        for name in self.classes or ():
            if not name or "." in name or not name.isprintable():
                raise KeyedError("classes", f"{name!r} can't name a class: use printable text without a point")
        if self.classes and abs((total := sum(each.share for each in self.classes.values())) - 1) > 0.005:
            raise KeyedError("classes", f"the shares add up to {total:g}, and should add up to 1")
        return self

    def _check_warmup(self) -> None:
        kinds = [each for each in self.kinds if each.share]
        if any(each.kind in (FILE, VIDEO) for each in kinds):
            raise KeyedError(
                "warmup_s",
                "a file or a video is scored whole, and all of these come at time 0, so none would be scored. "
                "Give arrivals_per_s, or set warmup_s to null.",
            )
        if self.warmup_s >= (shortest_s := min(extremes(each.allowed_s)[0] for each in kinds)):
            text = (
                f"it is a part of each user's stay, and stay_s can be as short as {shortest_s:.3g} s. Make that longer."
            )
            raise KeyedError("warmup_s", text)

    @property
    def scored_from_s(self) -> float:
        """Where all users come at time 0, the warm-up is a part of their stays. Otherwise stays are scored whole."""
        return self.warmup_s if self.count or self.per_cell else 0.0

    @property
    def driving_mps(self) -> Random:
        """The speed at which users' places change."""
        return 0.0 if self.drop == "static" else self.speed_mps

    @property
    def longest_stay_s(self) -> float:
        """The longest that a request can be in the network."""
        return max(extremes(each.allowed_s)[1] + each.linger_s(self.grace_s) for each in self.kinds)

    @property
    def kinds(self) -> list[RequestClass]:
        """Each class with all that it inherits, or one for all users if there are no classes."""
        found = []
        for each in self.classes.values() if self.classes else [RequestClass(share=1.0)]:
            inherits = each.kind == FILE and not (each.file_mbyte or each.deadline_s)
            names = ("stay_s", "file_mbyte", "deadline_s", *(KEYS if inherits else ()))
            found.append(each.model_copy(update={name: getattr(each, name) or getattr(self, name) for name in names}))
        return found


def _is_positive(value: Any) -> bool:
    """Anything else is about to be refused under its own key."""
    return isinstance(value, int | float) and value > 0


def _on_one_carrier(cells: dict[str, Any], macro: Any) -> dict[str, Any]:
    """A small cell's standard model takes from the macro cells' model what they have to agree on."""
    small = cells.get("small")
    own = small.get("path_loss") if isinstance(small, dict) else None
    if not (small and isinstance(macro, dict) and isinstance(own, dict)):
        return cells
    if not all(LOSS_MODELS.get(str(each.get("model"))) is Standard for each in (macro, own)):
        return cells
    return cells | {"small": small | {"path_loss": {key: macro[key] for key in _OF_ALL_CELLS if key in macro} | own}}


class Downlink(Section):
    cells: Cells = Cells.model_validate({})
    channel: Channel = Channel.model_validate({})
    handover: Handover | None = None
    """By event A3. `{}` takes the defaults. Without it, a user always has its best cell, and changes at no cost."""
    users: Users = Users.model_validate({})
    link: Link = Link.model_validate({})
    forecast: Foresight = Foresight()
    rank: Rank | None = None

    @model_validator(mode="before")
    @classmethod
    def _defaults_that_follow_other_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        cells, channel, link = (data.get(name, {}) for name in ("cells", "channel", "link"))
        if not all(isinstance(each, dict) for each in (cells, channel, link)):
            return data
        is_nr = link.get("model") == "nr"
        band_mhz = cells.get("bandwidth_mhz", Cells.model_fields["bandwidth_mhz"].default)
        if "residual_mhz" not in cells and _is_positive(band_mhz):
            whole = {"residual_mhz": [band_mhz], "residual_sd": 0.0}
            cells = (whole if is_nr else {"residual_mhz": [band_mhz / 2, band_mhz / 4]}) | cells
        if channel.get("map"):
            cells = {"antennas": 1} | cells
        loss = channel.get("path_loss")
        is_absolute = isinstance(loss, dict) and LOSS_MODELS.get(str(loss.get("model")), LogDistance).is_absolute
        if is_absolute and "edge_snr_db" not in channel and not channel.get("map") and _is_positive(band_mhz):
            channel = {"noise_dbm": round(_NOISE_DBM_PER_HZ + 10 * math.log10(band_mhz * 1e6), 2)} | channel
        if is_nr:  # its reports are old, and so mean nothing on fading that is new in each slot
            channel = {"fading": "doppler"} | channel
        return data | {"cells": _on_one_carrier(cells, loss), "channel": channel}

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.users.rates and self.forecast.by == "radio-map":
            raise KeyedError("forecast.by", "measured rates have no positions, and no map to extend them over")
        given = {"sectors": self.cells.sectors > 1, "wrap_around": self.cells.wrap_around, "small": self.cells.small}
        if self.channel.map and (key := next((key for key, value in given.items() if value), None)):
            raise KeyedError(f"cells.{key}", "the cells and their gains are those of channel.map")
        if self.users.rates and self.forecast.gain_error_db and self.forecast.by == "oracle":
            raise KeyedError(
                "forecast.gain_error_db", "measured rates have no gain to be wrong about. Use bandwidth_error."
            )
        if self.users.rates and (self.link.model == "nr" or self.link.subbands > 1):
            raise KeyedError("link", "measured rates are what a link delivered, so they have no subbands or SINR")
        return self

    @model_validator(mode="after")
    def _small_cells_fit(self) -> Self:
        cells, macro = self.cells, self.channel.path_loss
        small = cells.small and cells.small.path_loss
        if small and self.channel.indoor and not isinstance(small, Standard):
            raise KeyedError("cells.small.path_loss", "channel.indoor needs a standard's model, such as umi")
        for key in _OF_ALL_CELLS if isinstance(small, Standard) and isinstance(macro, Standard) else ():
            if getattr(small, key) != getattr(macro, key):
                text = f"it has to be that of channel.path_loss, which is {getattr(macro, key):g}. Leave it out."
                raise KeyedError(f"cells.small.path_loss.{key}", text)
        return self

    @property
    def logs(self) -> dict[str, File | None]:
        """Those of paths and rates, by their keys."""
        return {
            "downlink.users.trajectories": self.users.trajectories,
            "downlink.users.rates": self.users.rates,
            TRAIN: getattr(self.forecast.by, "train", None) if not self.forecast.is_own else None,
        }

    @property
    def carrier_ghz(self) -> float:
        fading, loss = self.channel.fading, self.channel.path_loss
        return getattr(fading, "carrier_ghz", None) or getattr(loss, "carrier_ghz", 3.5)

    def band(self, slot_ms: float) -> Band:
        return Band(self.cells.bandwidth_mhz, slot_ms, self.carrier_ghz)

    @property
    def steps_per_s(self) -> float:
        """How often handover looks at the gains, at least: every 200 ms, as 3GPP's users measure, and every 6 m."""
        users = self.users
        speed_mps = 0.0 if users.trajectories or users.mobility else extremes(users.driving_mps)[1]
        return min(max(speed_mps / 6, 5.0), 50.0) if self.handover and not users.rates else 0.0

    @property
    def one_band(self) -> bool:
        """Whether it has the paper's link: one user a slot, on independent slots, whatever other cells do."""
        simple = self.link.model == "shannon" and self.link.subbands == 1
        return bool(self.users.rates) or (
            simple and not (isinstance(self.channel.fading, Doppler) or self.channel.by_load)
        )
