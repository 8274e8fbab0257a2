"""Traces of packets or video frames: each one's size, and its time or the gap to the next."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from netsim.arrays import FloatArray
from netsim.errors import InputError
from netsim.readers import times
from netsim.readers.columns import GAPS, TIMES, find_columns
from netsim.readers.formats import format_of
from netsim.readers.logs import Habits, refuse_running_total, timed_rows
from netsim.readers.names import numbered
from netsim.readers.tables import Table
from netsim.readers.trace import counted
from netsim.readers.unread import unread_settings
from netsim.scenario.files import File

_MOST_BYTES = 1e12
_LONG_GAP_S = 0.2
_FLOW = ("flow", "direction")


@dataclass(frozen=True)
class PacketTrace:
    size_byte: FloatArray
    gap_ms: FloatArray
    """These are [packet], in order of time. The last gap leads back to the first packet."""
    notes: tuple[str, ...]

    @property
    def lasts_s(self) -> float:
        return float(self.gap_ms.sum() / 1000)

    @property
    def mean_bps(self) -> float:
        return float(8 * self.size_byte.sum() / self.lasts_s)

    def __str__(self) -> str:
        packets = counted(len(self.size_byte), "packet")
        return f"{packets} in {self.lasts_s:,.6g} s, a mean of {self.mean_bps / 1e6:,.4g} Mbit/s"


def read_packets(file: File, paths: list[Path]) -> PacketTrace:
    path, *others = paths
    if others:
        raise InputError(f"{file.path} is {len(paths):,} files, and a flow has one. Give each a class of its own.")
    format_of(path, file, ("table",), "packets")
    table, columns = find_columns(path, file, [[("size_byte",)], [(name,) for name in (*TIMES, *GAPS)]], _FLOW)
    time = list(columns)[1]
    notes = unread_settings(table, columns.values())
    sizes = functools.partial(_sizes, table, columns, {name: {} for name in _FLOW if name in columns})
    if time in GAPS:
        rows = pd.concat(list(table.chunks(columns, texts=_FLOW, optional=[*_FLOW, time])))
        size_byte, gap_ms = sizes(rows), _gaps_ms(table, rows[time] * (1000 / GAPS[time]))
    else:
        habits = Habits(_FLOW, _doubt, has_blanks=False, if_it_restarts="Give each flow a file of its own.")
        log, _ = timed_rows(table, columns, file, sizes, habits)
        time_s = log.time_s
        if times.repeated_share(log.user, time_s) > 0.5 and (finer_s := times.spread(log.user, time_s)) is not None:
            time_s = finer_s
            notes += (f"{path.name} has whole seconds, so each second's packets are spread evenly through it.",)
        order = np.argsort(time_s, kind="stable")
        size_byte = log.values[order]
        gap_ms = np.diff(np.round(1000 * (time_s[order] - time_s.min()), 3), append=np.nan)
    refuse_running_total(path, columns["size_byte"], np.zeros(len(size_byte), np.int64), size_byte)
    trace = PacketTrace(*_repeating(path, size_byte, gap_ms), notes)
    if trace.mean_bps > (1e9 if trace.lasts_s < 1 and time in TIMES else 1e11):
        raise InputError(f"{path} has {trace}. Are its times in the unit of {time}, and its sizes bytes?")
    return trace


def _sizes(table: Table, columns: dict[str, str], seen: dict[str, dict[str, int]], part: pd.DataFrame) -> FloatArray:
    """`seen` has the values so far of each column that tells flows apart."""
    for name, values in seen.items():
        if (other := numbered(part[name], values) > 0).any():
            text = f"this is a second flow, by its {columns[name]}. Keep the packets of one flow, towards the user."
            raise table.fault(part.index[other][0], text)
    if (bad := ~part["size_byte"].between(0, _MOST_BYTES)).any():
        raise table.fault(bad.idxmax(), f"{columns['size_byte']} should be a number of bytes")
    return np.asarray(part["size_byte"], float)


def _doubt(time_s: FloatArray, steps: FloatArray) -> tuple[str, str] | None:
    if len(time_s) >= 10 and abs(np.corrcoef(time_s, np.arange(len(time_s)))[0, 1]) < 0.5:
        return "is in no order, so it may hold gaps or times", "gap_s"
    if steps.mean() >= _LONG_GAP_S:
        return f"goes up by {steps.mean():.3g} a packet, which may be milliseconds or seconds", "time_ms"
    return None


def _repeating(path: Path, size_byte: FloatArray, gap_ms: FloatArray) -> tuple[FloatArray, FloatArray]:
    """With a gap after the last packet, and without empty ones."""
    if not (gap_ms > 0).any():
        raise InputError(f"{path} has all its packets at one time, so it can't repeat")
    if np.isnan(gap_ms[-1]):
        gap_ms[-1] = gap_ms[gap_ms > 0].mean()
    if (size_byte % 1).any() and np.median(size_byte) < 1000:
        raise InputError(f"{path} has sizes such as {size_byte[size_byte % 1 > 0][0]:g}. Convert them to whole bytes.")
    if not len(sent := np.flatnonzero(size_byte)):
        raise InputError(f"{path} has only packets of 0 bytes")
    # An empty row, such as a frame that was skipped, only lengthens the gap before it.
    return size_byte[sent], np.add.reduceat(np.roll(gap_ms, -sent[0]), sent - sent[0])


def _gaps_ms(table: Table, gap_ms: pd.Series) -> FloatArray:
    """The last may be blank, as nothing follows it."""
    if (bad := (gap_ms < 0) | gap_ms.isna() & (gap_ms.index < gap_ms.index[-1])).any():
        raise table.fault(bad.idxmax(), "the gap should be the time from this packet to the next, and at least 0")
    return np.array(gap_ms, float)
