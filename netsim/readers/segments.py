"""The sizes of a video's segments: a table, a file for each level, or Sabre's movie."""

from pathlib import Path

import numpy as np
import pandas as pd

from netsim.arrays import FloatArray
from netsim.errors import InputError
from netsim.readers.formats import files_of
from netsim.readers.unnamed import table_of_numbers
from netsim.scenario.movie import is_movie, read_movie, settings_of
from netsim.scenario.traffic import Video

# How far a level's mean may be from its bitrate. A ladder may state peaks, but half or double is a wrong length.
_MOST_FACTOR = 1.8
_CLOSE_FACTOR = 1.2


def read_sizes(video: Video) -> tuple[FloatArray, list[str]]:
    """The bits [segment, level], with the levels in the order of their means, and any notes."""
    assert video.sizes
    path = Path(video.sizes)
    notes: list[str] = []
    bits = _from_movie(path, video) if is_movie(path) else _from_tables(files_of(video.sizes), video, notes)
    bits = bits[:, np.argsort(bits.mean(axis=0), kind="stable")]
    mean_mbps = bits.mean(axis=0) / video.segment_s / 1e6
    means = f"[{', '.join(f'{each:.3g}' for each in mean_mbps)}]"
    if len(mean_mbps) != len(video.bitrate_mbps):
        raise InputError(
            f"{video.sizes} has {len(mean_mbps)} columns or files, and should have one for each "
            f"of the {len(video.bitrate_mbps)} levels of bitrate_mbps. In segments of {video.segment_s:g} s, its "
            f"means are {means} Mbit/s."
        )
    ratio = mean_mbps / video.bitrate_mbps
    worst, usual = np.exp(np.abs(np.log(ratio)).max()), np.median(ratio)
    is_length_unstated = "segment_s" not in video.model_fields_set
    found = f"in segments of {video.segment_s:g} s its levels have means of {means} Mbit/s"
    if worst > _MOST_FACTOR or (is_length_unstated and max(usual, 1 / usual) > _CLOSE_FACTOR):
        cure = (
            f"Give the right bitrate_mbps, or the right segment_s, which would be about {usual * video.segment_s:.2g}."
        )
        if worst <= _MOST_FACTOR:
            cure += f" If the bitrates are only nominal, write segment_s: {video.segment_s:g}."
        elif not 1 / 6 < usual < 6:
            cure = f"That is {usual:.2g} times as much. Are they {'bits' if is_movie(path) else 'bytes'}, with the "
            cure += "right segment_s and bitrate_mbps?"
        raise InputError(f"{path}: {found}, and bitrate_mbps is {video.bitrate_mbps}. {cure}")
    if worst > _CLOSE_FACTOR:
        notes.append(f"{path.name}: {found}, but QoE counts {video.bitrate_mbps}.")
    return bits, notes


def _from_movie(path: Path, video: Video) -> FloatArray:
    movie = read_movie(path)
    for key, value in settings_of(movie).items():
        given = getattr(video, key)
        if np.shape(given) != np.shape(value) or not np.allclose(given, value, rtol=0.01):
            raise InputError(f"{path} has {key}: {value}, and the scenario {given}. Leave it out, or set it to null.")
    levels = len(movie["bitrates_kbps"])
    for segment, sizes in enumerate(movie["segment_sizes_bits"]):
        if len(sizes) != levels:
            raise InputError(f"{path} has {levels} bitrates, and {len(sizes)} sizes for segment {segment}")
    return np.ceil(movie["segment_sizes_bits"])


def _from_tables(paths: list[Path], video: Video, notes: list[str]) -> FloatArray:
    parts, named = zip(*map(_numbers, paths), strict=True)
    for path, part in zip(paths, parts, strict=True):
        if len(part) != len(parts[0]):
            raise InputError(f"{path} has {len(part):,} segments, and {paths[0].name} has {len(parts[0]):,}")
    if _starts_with_labels(np.hstack(parts), all(named), video):
        parts = tuple(part[1:] for part in parts)
        notes.append(f"{Path(video.sizes or '').name}: the first row of numbers is taken for the levels' names.")
    for path, part in zip(paths, parts, strict=True):
        if (empty := ~(part >= 1).all(axis=1)).any():
            raise InputError(f"{path}, line {empty.idxmax()}: a segment should have at least one byte at each level")
    return np.asarray(8 * np.hstack(parts).round(), float)


def _numbers(path: Path) -> tuple[pd.DataFrame, bool]:
    """By line, and whether the columns have names."""
    table, headers, has_names = table_of_numbers(path)
    columns = {f"size_byte {header}": header for header in headers}
    rows = pd.concat(list(table.chunks(columns, optional=columns)))
    is_numbering = (rows.diff()[1:] == 1).all() & rows.iloc[0].isin([0, 1])
    return rows.loc[:, ~is_numbering | is_numbering.all()], has_names


def _starts_with_labels(rows: FloatArray, has_names: bool, video: Video) -> bool:
    """Levels are often called by numbers: their bitrates in any unit, their heights in pixels, or 0, 1, 2."""
    if len(rows) < 2 or not np.isfinite(rows).all():
        return False
    first, usual = np.sort(rows[0]), np.sort(np.median(rows[1:], axis=0))
    if len(first) == len(video.bitrate_mbps) and not np.allclose(first, usual, rtol=0.1):
        ladders = np.outer([1, 1e3, 1e6], video.bitrate_mbps)
        if np.isclose(first, ladders, rtol=0.01).all(axis=1).any():
            return True
    if has_names or (first > usual / 10).any():
        return False
    if (first > usual / 100).any():
        cure = "Put a line of names in their place, or above them."
        raise InputError(f"{video.sizes}: the first numbers may be small segments or the levels' names. {cure}")
    return True
