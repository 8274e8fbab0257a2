"""What each class of users asks for, ready for the engine: videos' segments, and packets' distributions."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.errors import InputError, blaming
from netsim.scenario.distributions import Choice, Distribution, Random, extremes, mean_of
from netsim.scenario.downlink import Users
from netsim.scenario.traffic import FILE, Packets, RequestClass, Video
from netsim.world import quantiles
from netsim.world.own_code import OwnModel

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
    def of(cls, config: Video, key: str) -> Film:
        bitrate_bps = np.array(config.bitrate_mbps) * 1e6
        rule = None
        if ":" in config.choose:
            rule = OwnModel.load(f"{key}.choose", config.choose, "level = function(player)")
        with blaming(f"{key}.sizes"):
            sizes = _read_sizes(Path(config.sizes), bitrate_bps * config.segment_s) if config.sizes else None
        return cls(config, bitrate_bps, sizes, rule)

    @property
    def segments(self) -> float:
        return np.inf if self.sizes_bits is None else len(self.sizes_bits)

    def bits(self, first: int, count: int, level: int) -> FloatArray:
        """Of `count` segments from `first`, or as many as there are."""
        if self.sizes_bits is None:
            return np.full(count, np.round(self.bitrate_bps[level] * self.config.segment_s).clip(1))
        return self.sizes_bits[first : first + count, level].copy()


def _read_sizes(path: Path, nominal_bits: FloatArray) -> FloatArray:
    from netsim.readers.tables import read_numbers

    table = read_numbers(path)
    if table.shape[1] != len(nominal_bits):
        levels = f"one for each of the {len(nominal_bits)} levels of bitrate_mbps"
        raise InputError(f"{path} has {table.shape[1]} columns, and should have {levels}")
    if (empty := (table < 1).any(axis=1)).any():
        raise InputError(f"{path}, line {empty.idxmax()}: a segment should have at least one byte")
    bits: FloatArray = np.round(table.to_numpy(float)) * 8
    ratio = bits.mean(axis=0) / nominal_bits
    if (off := np.abs(np.log(ratio)) > np.log(4)).any():
        raise InputError(
            f"{path}: the segments of {table.columns[off.argmax()]} are {ratio[off][0]:.3g} times as large as "
            "bitrate_mbps and segment_s make them. Are they bytes, with the levels in ascending order?"
        )
    return bits


class Demand:
    """The classes, or the one kind of user if there are none."""

    def __init__(self, users: Users) -> None:
        self.classes: list[RequestClass] = users.kinds
        self.kind = np.array([each.kind for each in self.classes])
        self.kinds = {each.kind for each in self.classes if each.share}
        self.only_files = self.kinds == {FILE}
        keys = [
            f"downlink.users.classes.{name}" if each.video else "downlink.users"
            for name, each in (users.classes or {}).items()
        ] or ["downlink.users"]
        self.films = {
            index: Film.of(each.video, f"{keys[index]}.video") for index, each in enumerate(self.classes) if each.video
        }
        self.video_bps = np.array([each.video.bitrate_mbps[0] * 1e6 if each.video else 0.0 for each in self.classes])
        """[class]: the lowest bitrate, or 0."""
        self.jitter_range_ms = np.array([extremes(_draws(each.packets)[JITTER]) for each in self.classes], float)
        """[class, 2]: the least and the most."""
        tables = [_table(value) for each in self.classes for value in _draws(each.packets)]
        self.tables = np.zeros((len(tables), max(len(table) for table, _ in tables)))
        """Row 3 × class + SIZE, INTERVAL or JITTER: its quantiles or, if `choices` isn't 0, as many values."""
        self.choices = np.array([choices for _, choices in tables])
        for row, (table, _) in zip(self.tables, tables, strict=True):
            row[: len(table)] = table

    @cached_property
    def interval_s(self) -> FloatArray:
        """[class]: the mean time from one packet or segment to the next. Other traffic has 1."""
        return np.array(
            [
                mean_of(each.packets.interval_ms) / 1000
                if each.packets
                else each.video.segment_s
                if each.video
                else 1.0
                for each in self.classes
            ]
        )

    def interval_under_way_ms(self, request_class: IntArray, uniform: FloatArray) -> FloatArray:
        """[user]: the length of the interval between packets in which it arrives. A longer one is the likelier."""
        interval_ms = np.zeros(len(uniform))
        for index in range(len(self.classes)):
            table = self.tables[3 * index + INTERVAL]
            choices = self.choices[3 * index + INTERVAL]
            values_ms, chance = (table[:choices], 1.0) if choices else quantiles.quadrature(table)
            total_ms = np.cumsum(values_ms * chance)
            own = request_class == index
            interval_ms[own] = values_ms[total_ms.searchsorted(uniform[own] * total_ms[-1])]
        return interval_ms

    @property
    def digest(self) -> list[str]:
        sizes = (film.sizes_bits for film in self.films.values())
        return [hashlib.sha256(each.tobytes()).hexdigest() for each in sizes if each is not None]


def _draws(packets: Packets | None) -> tuple[Random, Random, Random]:
    """Those of other traffic only fill the tables."""
    return (packets.size_byte, packets.interval_ms, packets.jitter) if packets else (0.0, 1.0, 0.0)


def _table(value: Random) -> tuple[FloatArray, int]:
    if isinstance(value, Distribution) and not isinstance(value, Choice):
        return quantiles.tabulate(value.quantile, lambda tail: value.quantile(1 - tail)), 0
    values = value.choice if isinstance(value, Choice) else [value]
    return np.array(values, float), len(values)
