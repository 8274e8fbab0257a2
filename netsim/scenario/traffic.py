"""The schema of what a user asks for: a file, a video, packets, or all that it can get."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from netsim.errors import InputError, suggest
from netsim.scenario.distributions import CutMoments, Normal, Random, always_between
from netsim.scenario.fields import ONE_OR_MORE, KeyedError, Section, between, either, positive
from netsim.scenario.files import FileOrPath
from netsim.scenario.movie import is_movie, read_movie, settings_of
from netsim.scenario.own import TakesArguments

FILE, VIDEO, PACKETS, FULL_BUFFER = range(4)
"""The kinds of traffic, as `slot.kind` has them."""
NAMES = ("file", "video", "packets", "full_buffer")
MAX_SECONDS = 1e6
STAY_S = 120.0
KEYS = NAMES[1:]

FileSize = Annotated[Random, always_between(1e-6, 1e9)]
Duration = Annotated[Random, always_between(1e-6, MAX_SECONDS)]
_RULES = ("buffer-based", "throughput-based", "mpc")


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
    """How it picks a level: `buffer-based`, `throughput-based`, `mpc` or your own `file.py:function`."""
    sizes: Annotated[str, Field(min_length=1)] | None = None
    """A table of bytes with a row for each segment and a column for each level, or a pattern with a file for each
    level. Or Sabre's movie JSON, which gives `bitrate_mbps` and `segment_s` too. By default, bitrate × `segment_s`."""
    request_delay_ms: Annotated[float, between(0, 1e6)] = 0.0
    """From asking for a segment until the cell has it, to the nearest slot."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_movie(cls, data: Any) -> Any:
        if not isinstance(data, dict) or data.keys() >= {"bitrate_mbps", "segment_s"}:
            return data
        if not (isinstance(sizes := data.get("sizes"), str) and is_movie(Path(sizes))):
            return data
        try:
            return settings_of(read_movie(Path(sizes))) | data
        except InputError as error:
            raise KeyedError("sizes", str(error)) from None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.bitrate_mbps != sorted(set(self.bitrate_mbps)):
            raise KeyedError("bitrate_mbps", "the levels should ascend")
        if self.buffer_s <= self.segment_s:
            raise KeyedError("buffer_s", f"it should hold more than one segment of {self.segment_s:g} s")
        return self


class Packets(Section):
    size_byte: Annotated[Random, always_between(1, 1e12)] | None = None
    """The size of each packet: 1,500 unless there is a `trace`."""
    interval_ms: Annotated[Random, always_between(1e-3, 1e9)] | None = None
    """The time from one packet to the next: 20 unless there is a `trace`. The flow is already running when the user
    arrives."""
    trace: FileOrPath | None = None
    """A table of `size_byte`, and `time_s` or `gap_s` (to the next packet), in place of those two. It repeats."""
    jitter_ms: Annotated[Random, always_between(-1e9, 1e9)] = 0.0
    """Added to each packet's own time, so it doesn't accumulate, and packets can overtake each other. A plain number
    is a normal deviation, cut at twice that."""
    budget_ms: Annotated[float, positive(1e9)] | None = None
    """A packet that isn't in by then is dropped. By default it waits until `grace_s` after the user's stay."""

    @model_validator(mode="before")
    @classmethod
    def _drawn_or_traced(cls, data: Any) -> Any:
        return either(either(data, "size_byte", 1500.0, "trace"), "interval_ms", 20.0, "trace")

    @model_validator(mode="after")
    def _spread(self) -> Self:
        if isinstance(self.jitter_ms, float) and self.jitter_ms < 0:
            raise KeyedError("jitter_ms", "should be at least 0")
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
