"""GPS tracks in GPX."""

from array import array
from collections import Counter
from pathlib import Path
from xml.parsers import expat

import numpy as np
import pandas as pd

from netsim.errors import InputError
from netsim.readers.formats import parse_xml
from netsim.readers.times import unix_s
from netsim.readers.trace import Log


def read_gpx(path: Path) -> Log:
    """Each track is a user. Time 0 is the file's first, so that files from different days are played together."""
    titles: list[str] = []
    track, lines, points = array("q"), array("q"), array("d")
    written: list[str] = []
    open_tags, text = [""], list[str]()

    def start(tag: str, attributes: dict[str, str]) -> None:
        open_tags.append(tag := tag.rpartition(":")[2])
        text.clear()
        if tag == "trkpt" and titles:
            points.extend((float(attributes["lon"]), float(attributes["lat"])))
            track.append(len(titles) - 1)
            lines.append(parser.CurrentLineNumber)
            written.append("")
        elif tag == "trk":
            titles.append("")

    def end(_: str) -> None:
        tag = open_tags.pop()
        if tag == "time" and open_tags[-1] == "trkpt":
            written[-1] = "".join(text).strip()
        elif tag == "name" and open_tags[-1] == "trk":
            titles[-1] = "".join(text).strip()

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text.append
    parse_xml(path, parser, "its program")
    if not any(written):
        raise InputError(f"{path} has no <trkpt> with a <time>. A planned route has no times: export a recorded track.")
    times = pd.Series(written).replace("", None)
    if times.dropna().iloc[0].replace(".", "", 1).isdigit():  # SUMO's traceExporter writes seconds
        time_s = pd.to_numeric(times, errors="coerce").to_numpy(float)
    else:
        time_s = unix_s(pd.to_datetime(times, format="ISO8601", errors="coerce", utc=True))
    if (bad := np.isnan(time_s) & times.notna().to_numpy()).any():
        text_of = written[bad.argmax()]
        raise InputError(f"{path}, line {lines[bad.argmax()]}: the time {text_of!r} isn't written as ISO 8601")
    # Apps give many tracks the same title, so a user's name starts with its file's.
    uses = Counter(titles)
    own = [title if title and uses[title] == 1 else f"track {number}" for number, title in enumerate(titles, 1)]
    names = [f"{path} {name.replace('/', '-')}" for name in own] if len(own) > 1 else [str(path)]
    positions = np.frombuffer(points).reshape(-1, 2)
    return Log(names, np.frombuffer(track, np.int64), time_s - np.nanmin(time_s), positions, unit="degrees")
