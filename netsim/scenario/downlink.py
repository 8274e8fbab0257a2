"""The schema of the downlink. Defaults are those of the paper by Guo and Yang."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from netsim.scenario.distributions import extremes
from netsim.scenario.energy import Energy
from netsim.scenario.fields import ONE_OR_MORE, KeyedError, Section, Whole, between, either, positive
from netsim.scenario.files import File, FileOrPath, MapOrPath
from netsim.scenario.foresight import BY, TRAIN, Foresight
from netsim.scenario.link import Band, Doppler, Fading, Interference, Link
from netsim.scenario.own import TakesArguments
from netsim.scenario.propagation import LOSS_MODELS, PATTERN, Antenna, Handover, LogDistance, PathLossOrOwn, Standard
from netsim.scenario.rank import Rank
from netsim.scenario.small_cells import Small
from netsim.scenario.traffic import KEYS
from netsim.scenario.users import MOVING, Users

MAX_CELLS = 10_000
WRAPPING = (7, 19, 37, 61, 91, 127)  # whole rings of hexagons
_NOISE_DBM_PER_HZ = -174 + 9  # thermal, and the noise figure of TR 38.901
_OF_ALL_CELLS = ("carrier_ghz", "user_height_m")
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
