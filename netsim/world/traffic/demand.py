"""What each class of users asks for, ready for the engine: videos' segments, and packets' distributions or traces."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.errors import InputError, blaming
from netsim.runtime.storage import bytes_digest
from netsim.scenario.distributions import Choice, Distribution, Random, extremes, mean_of
from netsim.scenario.files import File
from netsim.scenario.traffic import FILE, PACKETS, VIDEO, Packets, RequestClass, Video
from netsim.scenario.users import Users
from netsim.world import quantiles
from netsim.world.draws import weighted_pick
from netsim.world.own_code import OwnModel

if TYPE_CHECKING:
    from netsim.readers.packets import PacketTrace

MAX_PACKETS = 2_000_000_000
MAX_SEGMENTS = 10_000_000
MAX_OVERTAKEN = 10_000  # packets, all of which are drawn to find the next
SIZE, INTERVAL, JITTER = range(3)
"""A packet's draws."""


@dataclass(frozen=True)
class Film:
    config: Video
    bitrate_bps: FloatArray
    """[level]"""
    sizes_bits: FloatArray | None
    """[segment, level]. Without them it is endless, at exactly its bitrates."""
    own_rule: OwnModel | None

    @classmethod
    def of(cls, config: Video, key: str, notes: list[str]) -> Film:
        bitrate_bps = np.array(config.bitrate_mbps) * 1e6
        rule = None
        if ":" in config.choose:
            rule = OwnModel.load(f"{key}.choose", config.choose, "level = function(player)")
        sizes = None
        if config.sizes:
            from netsim.readers.segments import read_sizes  # a scenario without files needs no pandas

            with blaming(f"{key}.sizes"):
                sizes, doubts = read_sizes(config)
            notes += doubts
        return cls(config, bitrate_bps, sizes, rule)

    @property
    def segments(self) -> float:
        return np.inf if self.sizes_bits is None else len(self.sizes_bits)

    def bits_from(self, first: int, endless: int) -> FloatArray:
        """[segment, level], to read: of all segments from `first` on, or of `endless` many if it has no end."""
        if self.sizes_bits is None:
            return np.broadcast_to(self._exact_bits, (endless, len(self._exact_bits)))
        return frozen(self.sizes_bits[first:])

    @cached_property
    def _exact_bits(self) -> FloatArray:
        return np.maximum(np.round(self.bitrate_bps * self.config.segment_s), 1.0)


class Demand:
    """The classes, or the one kind of user if there are none."""

    def __init__(self, users: Users) -> None:
        self.classes: list[RequestClass] = users.kinds
        self.kind = np.array([each.kind for each in self.classes])
        self.kinds = {each.kind for each in self.classes if each.share}
        self.only_files = self.kinds == {FILE}
        self.notes: list[str] = []
        self._keys = [
            f"downlink.users.classes.{name}" if each.kind != FILE else "downlink.users"
            for name, each in (users.classes or {}).items()
        ] or ["downlink.users"]
        self.films: dict[int, Film] = {}
        self.traces: dict[int, PacketTrace] = {}
        """These are by class."""
        for index, (key, each) in enumerate(zip(self._keys, self.classes, strict=True)):
            if each.video:
                self.films[index] = Film.of(each.video, f"{key}.video", self.notes)
            elif each.packets and each.packets.trace:
                self.traces[index] = _read_trace(each.packets.trace, f"{key}.packets.trace", self.notes)
        self.video_bps = np.array([each.video.bitrate_mbps[0] * 1e6 if each.video else 0.0 for each in self.classes])
        """[class]: the lowest bitrate, or 0."""
        self.interval_s = np.array([self._interval_s(index) for index in range(len(self.classes))])
        """[class]: the mean time from one packet or segment to the next. Other traffic has 1."""
        self.jitter_range_ms = np.array([extremes(_draws(each.packets)[JITTER]) for each in self.classes], float)
        """[class, 2]: the least and the most."""
        tables = [_table(value) for each in self.classes for value in _draws(each.packets)]
        self.tables = np.zeros((len(tables), max(len(table) for table, _ in tables)))
        """Row 3 × class + SIZE, INTERVAL or JITTER: its quantiles or, if `choices` isn't 0, as many values."""
        self.choices = np.array([choices for _, choices in tables])
        for row, (table, _) in zip(self.tables, tables, strict=True):
            row[: len(table)] = table
        self.traced = np.hstack([np.zeros((2, 0)), *([each.size_byte, each.gap_ms] for each in self.traces.values())])
        """[SIZE or INTERVAL, packet] of all traces, laid end to end."""

    def interval_under_way_ms(self, request_class: IntArray, uniform: FloatArray) -> FloatArray:
        """[user]: the length of the interval between packets in which it arrives. A longer one is the likelier."""
        interval_ms = np.zeros(len(uniform))
        for index in range(len(self.classes)):
            table = self.tables[3 * index + INTERVAL]
            choices = self.choices[3 * index + INTERVAL]
            values_ms, chance = (table[:choices], 1.0) if choices else quantiles.quadrature(table)
            own = request_class == index
            interval_ms[own] = values_ms[weighted_pick(values_ms * chance, uniform[own])]
        return interval_ms

    @property
    def digest(self) -> list[str]:
        arrays = [film.sizes_bits for film in self.films.values()]
        arrays += [column for each in self.traces.values() for column in (each.size_byte, each.gap_ms)]
        return [bytes_digest(each.tobytes()) for each in arrays if each is not None]

    def _interval_s(self, index: int) -> float:
        each = self.classes[index]
        if trace := self.traces.get(index):
            return trace.lasts_s / len(trace.gap_ms)
        if each.packets:
            return mean_of(_draws(each.packets)[INTERVAL]) / 1000
        return each.video.segment_s if each.video else 1.0

    def check_limits(self, users: Users) -> None:
        if (wide := np.ptp(self.jitter_range_ms, axis=1) > MAX_OVERTAKEN * 1000 * self.interval_s).any():
            key = f"{self._keys[wide.argmax()]}.packets.jitter_ms"
            raise InputError(f"its range passes the limit of {MAX_OVERTAKEN:,} intervals", key)
        count = extremes(users.count)[1] if users.count else (users.arrivals_per_s or 1) * (users.duration_s or 1)
        asked = count * np.array([each.share * mean_of(each.allowed_s) for each in self.classes]) / self.interval_s
        for kind, most, noun in ((PACKETS, MAX_PACKETS, "packets"), (VIDEO, MAX_SEGMENTS, "video segments")):
            if asked[self.kind == kind].sum() > most:
                raise InputError(f"a trial would pass the limit of {most:,} {noun}", "downlink.users")


def _read_trace(file: File, key: str, notes: list[str]) -> PacketTrace:
    from netsim.readers.reading import read_packets

    with blaming(key):
        trace = read_packets(file)
    notes += [*trace.notes, f"{Path(file.path).name} has {trace}, and repeats."]
    return trace


def _draws(packets: Packets | None) -> tuple[Random, Random, Random]:
    """Those that a trace replaces, and those of other traffic, only fill the tables."""
    return (packets.size_byte or 0.0, packets.interval_ms or 1.0, packets.jitter) if packets else (0.0, 1.0, 0.0)


def _table(value: Random) -> tuple[FloatArray, int]:
    if isinstance(value, Distribution) and not isinstance(value, Choice):
        return quantiles.tabulate(value.quantile, lambda tail: value.quantile(1 - tail)), 0
    values = value.choice if isinstance(value, Choice) else [value]
    return np.array(values, float), len(values)
