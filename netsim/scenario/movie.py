"""Sabre's description of a movie, which holds two of a video's settings beside the sizes of its segments."""

from pathlib import Path
from typing import Annotated, TypedDict

from pydantic import Field

from netsim.runtime.opening import read_json, suffix_of

_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Movie(TypedDict):
    segment_duration_ms: _Positive
    bitrates_kbps: Annotated[list[_Positive], Field(min_length=1)]
    segment_sizes_bits: Annotated[list[list[_Positive]], Field(min_length=1)]
    """[segment, level]"""


def is_movie(path: Path) -> bool:
    return suffix_of(path) == ".json"


def read_movie(path: Path) -> Movie:
    return read_json(path, Movie, "Sabre's movie, with segment_duration_ms, bitrates_kbps and segment_sizes_bits")


def settings_of(movie: Movie) -> dict[str, float | list[float]]:
    bitrate_mbps = sorted(each / 1000 for each in movie["bitrates_kbps"])
    return {"bitrate_mbps": bitrate_mbps, "segment_s": movie["segment_duration_ms"] / 1000}
