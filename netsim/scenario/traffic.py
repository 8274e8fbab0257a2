"""The schema of what a user asks for: a file, a video, packets, or all that it can get."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from netsim.errors import suggest
from netsim.scenario.distributions import CutMoments, Normal, Random, always_between, extremes, mean_of
from netsim.scenario.fields import ONE_OR_MORE, KeyedError, Section, between, either, positive
from netsim.scenario.own import TakesArguments

FILE, VIDEO, PACKETS, FULL_BUFFER = range(4)
"""The kinds of traffic, as `slot.kind` has them."""
NAMES = ("file", "video", "packets", "full_buffer")
MAX_SECONDS = 1e6
STAY_S = 120.0
MAX_OVERTAKEN = 10_000  # packets, all of which are drawn to find the next
KEYS = NAMES[1:]

FileSize = Annotated[Random, always_between(1e-6, 1e9)]
Duration = Annotated[Random, always_between(1e-6, MAX_SECONDS)]
_RULES = ("buffer-based", "throughput-based")


def _rule(name: str) -> str:
    if ":" not in name and name not in _RULES:
        raise ValueError(f"no rule is called {name!r}. {suggest(name, (*_RULES, 'file.py:function'))}")
    return name


class Video(Section):
    bitrate_mbps: Annotated[list[Annotated[float, between(1e-3, 1e5)]], Field(min_length=1), ONE_OR_MORE] = [2.0]
    """One bitrate, or the levels that the player chooses from, ascending."""
    segment_s: Annotated[float, between(1e-3, 1e4)] = 2.0
    """The playing time of a segment, which plays only once it is whole."""
    buffer_s: Annotated[float, positive(MAX_SECONDS)] = 30.0
    """The most that the player holds. It asks for the next segment when that fits."""
    choose: Annotated[str, AfterValidator(_rule), TakesArguments] = "buffer-based"
    """How it picks a level: `buffer-based`, `throughput-based` or your own `file.py:function`."""
    sizes: Annotated[str, Field(min_length=1)] | None = None
    """A table of bytes, with a row for each segment and a column for each level. By default, bitrate × `segment_s`."""
    request_delay_ms: Annotated[float, between(0, 1e6)] = 0.0
    """From asking for a segment until the cell has it, to the nearest slot."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.bitrate_mbps != sorted(set(self.bitrate_mbps)):
            raise KeyedError("bitrate_mbps", "the levels should ascend")
        if self.buffer_s <= self.segment_s:
            raise KeyedError("buffer_s", f"it should hold more than one segment of {self.segment_s:g} s")
        return self


class Packets(Section):
    size_byte: Annotated[Random, always_between(1, 1e12)] = 1500.0
    """The size of each packet."""
    interval_ms: Annotated[Random, always_between(1e-3, 1e9)] = 20.0
    """The time from one packet to the next. The flow is already running when the user arrives."""
    jitter_ms: Annotated[Random, always_between(-1e9, 1e9)] = 0.0
    """Added to each packet's own time, so it doesn't accumulate, and packets can overtake each other. A plain number
    is a normal deviation, cut at twice that."""
    budget_ms: Annotated[float, positive(1e9)] | None = None
    """A packet that isn't in by then is dropped. By default it waits until `grace_s` after the user's stay."""

    @model_validator(mode="after")
    def _spread(self) -> Self:
        if isinstance(self.jitter_ms, float) and self.jitter_ms < 0:
            raise KeyedError("jitter_ms", "should be at least 0")
        least_ms, most_ms = extremes(self.jitter)
        if most_ms - least_ms > MAX_OVERTAKEN * mean_of(self.interval_ms):
            raise KeyedError("jitter_ms", f"its range passes the limit of {MAX_OVERTAKEN:,} intervals")
        return self

    @property
    def jitter(self) -> Random:
        """`jitter_ms`, with a plain number as the distribution of 3GPP TR 38.838."""
        sd_ms = self.jitter_ms
        if isinstance(sd_ms, float) and sd_ms:
            return Normal(normal=CutMoments(mean=0.0, sd=sd_ms, low=-2 * sd_ms, high=2 * sd_ms))
        return self.jitter_ms


class Traffic(Section):
    stay_s: Duration | None = None
    """How long a user of video, packets or a full buffer stays: 120 by default."""
    video: Video | None = None
    """A video to watch, in place of a file."""
    packets: Packets | None = None
    """A flow of packets, in place of a file."""
    full_buffer: bool | None = None
    """`true` for a user who always has more to download, in place of a file."""

    @model_validator(mode="before")
    @classmethod
    def _one_kind(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("full_buffer") is False:
            data = data | {"full_buffer": None}
        return either(data, "video", None, "packets", "full_buffer")

    @property
    def kind(self) -> int:
        return VIDEO if self.video else PACKETS if self.packets else FULL_BUFFER if self.full_buffer else FILE


class RequestClass(Traffic):
    """A class that names no traffic, `file_mbyte` or `deadline_s` has the traffic of `users`."""

    share: Annotated[float, between(0, 1)]
    """The part of all requests that are of this class."""
    file_mbyte: FileSize | None = None
    """By default that of `users`."""
    deadline_s: Duration | None = None
    """By default that of `users`."""

    @model_validator(mode="after")
    def _file_or_not(self) -> Self:
        if self.kind != FILE and (self.file_mbyte or self.deadline_s):
            key = "file_mbyte" if self.file_mbyte else "deadline_s"
            raise KeyedError(key, f"this is for a file, and the class has {NAMES[self.kind]}")
        return self

    @property
    def allowed_s(self) -> Random:
        """A file's time to its deadline, or the stay of any other traffic."""
        return (self.deadline_s if self.kind == FILE else self.stay_s) or STAY_S

    def linger_s(self, grace_s: float) -> float:
        """How long after that its queue may still be served."""
        if self.packets and self.packets.budget_ms:
            return self.packets.budget_ms / 1000
        return grace_s if self.kind in (FILE, PACKETS) else 0.0
