"""The schema of the downlink's link and of its fading."""

import math
from typing import Annotated, Any, Literal, NamedTuple, TypeGuard

from pydantic import AfterValidator, BeforeValidator, Discriminator, Tag, model_validator

from netsim.errors import suggest
from netsim.scenario.fields import KeyedError, Section, Whole, between, positive

MAX_PRBS = 275
MAX_DELAY_SLOTS = 1000
_NR_SUBBANDS = 17
NR_SLOTS_MS = (1.0, 0.5, 0.25, 0.125)
# The PRBs in a channel of so many MHz, for each slot length: table 5.3.2-1 of 3GPP TS 38.101-1 (FR1) and -2 (FR2).
# fmt: off
_FR1_PRBS: dict[float, dict[float, int]] = {
    1.0: {3: 15, 5: 25, 10: 52, 15: 79, 20: 106, 25: 133, 30: 160, 35: 188, 40: 216, 45: 242, 50: 270},
    0.5: {5: 11, 10: 24, 15: 38, 20: 51, 25: 65, 30: 78, 35: 92, 40: 106, 45: 119, 50: 133, 60: 162, 70: 189, 80: 217,
          90: 245, 100: 273},
    0.25: {10: 11, 15: 18, 20: 24, 25: 31, 30: 38, 35: 44, 40: 51, 45: 58, 50: 65, 60: 79, 70: 93, 80: 107, 90: 121,
           100: 135},
}
# fmt: on
_FR2_PRBS: dict[float, dict[float, int]] = {
    0.25: {50: 66, 100: 132, 200: 264},
    0.125: {50: 32, 100: 66, 200: 132, 400: 264},
}
_FR2_FROM_GHZ = 24.25
_PRB_MHZ_MS = 0.18  # twelve subcarriers, of 15 kHz in a slot of 1 ms
_NAMES = ("rayleigh", "none")


class Band(NamedTuple):
    mhz: float
    slot_ms: float
    carrier_ghz: float

    @property
    def listed_prbs(self) -> int | None:
        """The standard's number. Where both frequency ranges have one, the carrier decides."""
        fr1, fr2 = (table.get(self.slot_ms, {}).get(self.mhz) for table in (_FR1_PRBS, _FR2_PRBS))
        return (fr2 or fr1) if self.carrier_ghz >= _FR2_FROM_GHZ else (fr1 or fr2)


class Doppler(Section):
    model: Literal["doppler"] = "doppler"
    """Rayleigh fading that is correlated in time, by the user's speed, and in frequency."""
    delay_spread_ns: Annotated[float, between(0, 1e5)] = 300.0
    """The rms delay spread. The larger it is, the more the subbands differ."""
    carrier_ghz: Annotated[float, between(0.1, 1000)] | None = None
    """By default that of the path-loss model, or else 3.5."""
    k_factor_db: Annotated[float, between(-20, 30)] | None = None
    """With it, links in line of sight are Rician: the direct ray is this much stronger than all scattered ones."""
    interferers: bool = False
    """Whether each user's four strongest interferers fade too. Otherwise they are heard at their mean power."""


def _either_form(value: Any) -> Any:
    if isinstance(value, dict) and value.get("model") in _NAMES:
        return value["model"]
    return {} if value == "doppler" else value


def _known(name: str) -> str:
    if ":" not in name and name not in _NAMES:
        raise ValueError(f"no fading is called {name!r}. {suggest(name, (*_NAMES, 'doppler', 'file.py:function'))}")
    return name


Fading = Annotated[
    Annotated[str, AfterValidator(_known), Tag("<name>")] | Annotated[Doppler, Tag("<doppler>")],
    Discriminator(lambda value: "<doppler>" if isinstance(value, dict | Doppler) else "<name>"),
    BeforeValidator(_either_form),
]


def _interference(value: Any) -> Any:
    if not isinstance(value, bool) and value != "load":
        raise ValueError(f"should be true, false or load, not {repr(value)[:80]}")
    return value


Interference = Annotated[bool | Literal["load"], BeforeValidator(_interference)]


def is_own(fading: Fading) -> TypeGuard[str]:
    return isinstance(fading, str) and ":" in fading


class Link(Section):
    """[The 5G link](5g.md) explains these. All but the first two are for `nr`. Times round up to whole slots."""

    model: Literal["shannon", "nr"] = "shannon"
    """Shannon's rate on a channel that the cell knows, or 5G NR's blocks, reports and retransmissions."""
    subbands: Annotated[Whole, between(1, MAX_PRBS)] = 1
    """The parts of the band, each for one user a slot. With `nr`, 17 by default, or `prbs` if that is less."""
    prbs: Annotated[Whole, between(1, MAX_PRBS)] | None = None
    """Resource blocks of 12 subcarriers. By default the standard's number for `bandwidth_mhz` and `slot_ms`."""
    data_symbols: Annotated[float, between(1, 14)] = 12
    """Those of a slot's 14 symbols that carry data, and not control or pilots. It may have a fraction."""
    mcs_table: Annotated[Whole, between(1, 2)] = 2
    """1 goes up to 64-QAM, and 2 to 256-QAM."""
    cqi: Literal["exact", "wideband", "subband"] = "exact"
    """What a report holds: each subband's exact SINR, one four-bit CQI for the whole band, or one for each subband."""
    csi_period_ms: Annotated[float, between(0, 1e3)] = 5.0
    """How often users report their channels. 0 is in every slot."""
    csi_delay_ms: Annotated[float, between(0, 1e3)] = 2.0
    """From a measurement until the cell can use it."""
    interference_average_ms: Annotated[float, between(0, 1e6)] = 100.0
    """With `interference: load`, the time over which a user averages the interference that it reports."""
    bler_target: Annotated[float, between(1e-5, 0.5)] = 0.1
    """The share of first attempts that the cell means to fail."""
    outer_step_db: Annotated[float, between(0, 5)] | None = None
    """How far the outer loop backs off after a failure. By default 2 over HARQ's delay in slots, and at most 0.5."""
    harq_attempts: Annotated[Whole, between(1, 16)] = 4
    """How often a block is sent before its bits return to the queue."""
    harq_delay_ms: Annotated[float, positive(1e3)] = 4.0
    """From an attempt until the cell knows how it went, and can send again."""
    loss_db: Annotated[float, between(-10, 30)] = 0.0
    """How much more SINR the receiver needs than our error curves say."""

    @model_validator(mode="before")
    @classmethod
    def _subbands_of_nr(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("model") == "nr" and data.get("subbands") is None:
            return data | {"subbands": _NR_SUBBANDS}
        return data

    def prbs_in(self, band: Band) -> int:
        """A band that the standard doesn't list keeps a tenth as its guard."""
        return self.prbs or band.listed_prbs or int(0.9 * band.mhz * band.slot_ms / _PRB_MHZ_MS)

    def subbands_in(self, band: Band) -> int:
        return min(self.subbands, self.prbs_in(band)) if self.model == "nr" else self.subbands

    def slots(self, slot_ms: float) -> tuple[int, int, int]:
        """The reports' period and delay, and HARQ's delay."""
        if self.model != "nr":
            return 1, 0, 1
        times_ms = self.csi_period_ms, self.csi_delay_ms, self.harq_delay_ms
        period, delay, harq = (math.ceil(each / slot_ms - 1e-6) for each in times_ms)
        return max(period, 1), delay, max(harq, 1)

    def check(self, band: Band) -> None:
        if self.model != "nr":
            return
        bandwidth_mhz, slot_ms, _ = band
        if slot_ms not in NR_SLOTS_MS:
            raise KeyedError("clock.slot_ms", f"an NR slot lasts 1, 0.5, 0.25 or 0.125 ms, not {slot_ms:g}")
        prbs = self.prbs_in(band)
        if not 1 <= prbs <= MAX_PRBS:
            text = f"{bandwidth_mhz:g} MHz is {prbs:,} PRBs in slots of {slot_ms:g} ms, and NR has 1 to {MAX_PRBS}"
            raise KeyedError("downlink.cells.bandwidth_mhz", text)
        if (needed_mhz := prbs * _PRB_MHZ_MS / slot_ms) > bandwidth_mhz * (1 + 1e-9):
            text = f"in slots of {slot_ms:g} ms they take {needed_mhz:g} MHz, and bandwidth_mhz is {bandwidth_mhz:g}"
            raise KeyedError("downlink.link.prbs", text)
        if self.subbands > prbs and self.subbands != _NR_SUBBANDS:
            raise KeyedError("downlink.link.subbands", f"the band has only {prbs} PRBs")
        if max(self.slots(slot_ms)) > MAX_DELAY_SLOTS:
            raise KeyedError("downlink.link", f"a period or delay passes the limit of {MAX_DELAY_SLOTS:,} slots")
