"""The schema of one sweep point, and the checks that span its sections."""

import contextlib
import math
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, ValidationError, model_validator

from netsim.arrays import FloatArray, IntArray
from netsim.scenario.distributions import extremes, floor_of, mean_of
from netsim.scenario.downlink import Downlink
from netsim.scenario.fields import KeyedError, Section, Whole, between, is_multiple
from netsim.scenario.link import NR_SLOTS_MS, is_own
from netsim.scenario.policies import PolicyEntry, as_entry
from netsim.scenario.traffic import FILE
from netsim.scenario.uplink import MAX_TESTS, UplinkSettings

MAX_TRIALS = 10_000_000
MAX_SLOTS = 100_000_000
MAX_USER_FRAMES = 50_000_000
MAX_USER_SLOTS = 200_000_000  # where each slot's rate or fading has to be held
MAX_HISTORY_FRAMES = 10_000
MAX_USER_SUBBANDS = 4_000_000
MAX_BLOCKS = 1_000_000
_DEFAULT_SLOTS_MS = (10.0, *NR_SLOTS_MS, 0.01, 0.001)
_LEAST_BUDGET_SLOTS, _USUAL_BUDGET_SLOTS = 2, 5


class Clock(Section):
    slot_ms: Annotated[float, between(1e-3, 1e6)] = 10.0
    """A cell serves one user a slot, or one in each subband. For NR and for packets the default is 1 ms, or less if
    the band needs that or a budget would have under five slots. Measured rates keep 10 ms while budgets have five."""
    slots_per_frame: Annotated[Whole, between(1, 1_000_000)] = 100
    """Positions, serving cells and plans change from frame to frame. Without `slot_ms`, a frame is 1 s by default."""

    @property
    def slot_s(self) -> float:
        return self.slot_ms / 1000

    @property
    def frame_s(self) -> float:
        return self.slot_s * self.slots_per_frame

    def slots(self, seconds: float) -> int:
        return int(self.each_slots(seconds))

    def each_slots(self, seconds: float | FloatArray) -> IntArray:
        """The whole slots in these times. The margin keeps 0.29 / 0.01 from counting as 28."""
        return np.asarray(seconds / self.slot_s + 1e-6).astype(np.int64)

    def overlap(self, frame: IntArray, first: IntArray | int, stop: IntArray | int) -> IntArray:
        """How many of each frame's slots lie from `first` up to `stop`."""
        opens = frame * self.slots_per_frame
        slots: IntArray = np.minimum(opens + self.slots_per_frame, stop) - np.maximum(opens, first)
        return np.maximum(slots, 0)


class Scenario(Section):
    seed: Annotated[Whole, between(0, 2**63 - 1)] = 1
    """All randomness follows from it."""
    trials: Annotated[Whole, between(1, MAX_TRIALS)] = 100
    """Independent worlds, each met by every policy."""
    first_trial: Annotated[Whole, between(0, MAX_TRIALS)] = 0
    """The number of the first trial, for replaying one."""
    bounds: bool = True
    """Whether to compute each trial's bounds."""
    clock: Clock = Clock()
    downlink: Downlink | None = None
    uplink: UplinkSettings | None = None
    policies: list[Annotated[PolicyEntry, BeforeValidator(as_entry, json_schema_input_type=str | PolicyEntry)]] = []
    """What to compare. Each policy runs on its own link."""
    metrics: list[Any] = []
    """Your own scores, each `file.py:function` or `{use: file.py:function, argument: value}`."""

    @model_validator(mode="before")
    @classmethod
    def _default_clock(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not isinstance(clock := data.get("clock", {}), dict) or "slot_ms" in clock:
            return data
        try:
            downlink = Downlink.model_validate(data.get("downlink"))
        except ValidationError:  # there is none, or its fault is about to be reported
            return data
        return data | {"downlink": downlink, "clock": clock_of(_suitable_slot_ms(downlink)) | clock}

    @model_validator(mode="after")
    def _fits_the_clock(self) -> Self:
        if self.downlink:
            self._check_downlink(self.downlink)
        if self.uplink:
            self._check_uplink(self.uplink)
        return self

    def _check_downlink(self, downlink: Downlink) -> None:
        users, clock = downlink.users, self.clock
        for name, each in zip(users.classes or [""], users.kinds, strict=True):
            times_s = {"deadline_s" if each.kind == FILE else "stay_s": floor_of(each.allowed_s)}
            times_s |= {"video.segment_s": each.video.segment_s} if each.video else {}
            if each.packets and each.packets.budget_ms:
                times_s["packets.budget_ms"] = each.packets.budget_ms / 1000
            for key, seconds in times_s.items():
                # With a budget of one slot, any two packets that meet would miss, however light the load.
                least = _LEAST_BUDGET_SLOTS if key == "packets.budget_ms" else 1
                if clock.slots(seconds) < least:
                    own = name and users.classes and getattr(users.classes[name], key.partition(".")[0])
                    at = f"downlink.users.{f'classes.{name}.' if own else ''}{key}"
                    slots = "a slot" if least == 1 else f"{least} slots"
                    raise KeyedError(at, f"{seconds:g} s is shorter than {slots} (see clock.slot_ms)")
        downlink.link.check(downlink.band(clock.slot_ms))
        if (replan_s := downlink.forecast.replan_s) and not is_multiple(replan_s, clock.slot_s):
            raise KeyedError("downlink.forecast.replan_s", f"{replan_s:g} s is not a whole number of slots")
        if self.history_frames > MAX_HISTORY_FRAMES:
            raise KeyedError("downlink.forecast.history_s", f"it passes the limit of {MAX_HISTORY_FRAMES:,} frames")
        at_once = extremes(users.count)[1] if users.count else 0
        if users.arrivals_per_s and users.duration_s:
            staying_s = [mean_of(each.allowed_s) for each in users.kinds if each.kind != FILE]  # past duration_s too
            at_once = users.arrivals_per_s * min(self.stay_s, max([users.duration_s, *staying_s]))
        if fault := self.too_large(users.duration_s or 0, at_once):
            raise KeyedError("downlink.users", fault)

    @property
    def stay_s(self) -> float:
        """The longest that a request can be in the network."""
        assert self.downlink
        return self.downlink.users.longest_stay_s

    @property
    def history_frames(self) -> int:
        """Those that a forecaster sees, with the current one."""
        assert self.downlink
        history_s = self.downlink.forecast.history_s
        frames = math.ceil((history_s or self.downlink.forecast.usual_history_s) / self.clock.frame_s - 1e-6)
        return max(frames, 1) if history_s else min(max(frames, 3), 1000)

    def too_large(self, arriving_s: float, at_once: float) -> str | None:
        """The limit that a trial passes, if requests arrive for this long and this many can be present."""
        assert self.downlink
        if self.clock.slots(arriving_s + self.stay_s) > MAX_SLOTS:
            return f"a trial would last {arriving_s + self.stay_s:,.0f} s, past the limit of {MAX_SLOTS:,} slots"
        past = self.history_frames * (self.downlink.forecast.by != "oracle")
        if at_once * (self.stay_s * max(1 / self.clock.frame_s, self.downlink.steps_per_s) + past) > MAX_USER_FRAMES:
            return f"the users present, times the frames that they stay, pass the limit of {MAX_USER_FRAMES:,}"
        if not self.downlink.one_band and at_once * max(self.downlink.link.subbands, 20) > MAX_USER_SUBBANDS:
            return f"the users present, times the subbands or 20, pass the limit of {MAX_USER_SUBBANDS:,}"
        by_slot = self.downlink.users.rates or is_own(self.downlink.channel.fading)
        if by_slot and at_once * self.clock.slots(self.stay_s) > MAX_USER_SLOTS:
            return f"the users present, times the slots that they stay, pass the limit of {MAX_USER_SLOTS:,}"
        return None

    def _check_uplink(self, uplink: UplinkSettings) -> None:
        for key, seconds in uplink.periods_s.items():
            if not is_multiple(seconds, self.clock.slot_s):
                raise KeyedError(f"uplink.{key}", f"{seconds:g} s is not a whole number of slots (see clock.slot_ms)")
            if uplink.duration_s / seconds > MAX_BLOCKS:
                raise KeyedError(f"uplink.{key}", f"a trial would pass the limit of {MAX_BLOCKS:,} blocks")
        if uplink.tests > MAX_TESTS:
            raise KeyedError("uplink.feedback.every_s", f"a trial would pass the limit of {MAX_TESTS:,} tests")
        if uplink.cell is None:
            return
        if not self.downlink:
            raise KeyedError("uplink.cell", "there is no downlink to take the band from")
        if self.downlink.users.rates:
            raise KeyedError("uplink.cell", "measured rates have no band to take from")
        is_counted = not (self.downlink.channel.map or self.downlink.cells.small)  # otherwise the model checks it
        cells = (self.downlink.cells.count or 0) * self.downlink.cells.sectors * is_counted
        if cells and uplink.cell >= cells:
            raise KeyedError("uplink.cell", f"the downlink's cells are 0 to {cells - 1}")
        if uplink.bandwidth_khz > self.downlink.cells.bandwidth_mhz * 1000:
            raise KeyedError("uplink.bandwidth_khz", "it is more than the cell's whole band")


def clock_of(slot_ms: float) -> dict[str, float]:
    """The default clock with this slot."""
    return {"slot_ms": slot_ms, "slots_per_frame": round(1000 / slot_ms)}


def _suitable_slot_ms(downlink: Downlink) -> float:
    """The longest usual slot that the link can have and that suits the packets, or else the shortest that it can."""
    allowed = []
    for slot_ms in _DEFAULT_SLOTS_MS:
        with contextlib.suppress(KeyedError):
            downlink.link.check(downlink.band(slot_ms))
            allowed.append(slot_ms)
    flows = [each.packets for each in downlink.users.kinds if each.packets]
    longest_ms = min((each.budget_ms / _USUAL_BUDGET_SLOTS for each in flows if each.budget_ms), default=math.inf)
    # A packet holds a whole slot, so long ones waste air time. But a log's rates are stored by the slot.
    if flows and not downlink.users.rates:
        longest_ms = min(longest_ms, 1.0)
    suitable = [each for each in allowed if each <= longest_ms]
    return (suitable or allowed[-1:] or NR_SLOTS_MS)[0]
