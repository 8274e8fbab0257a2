"""SUMO's floating-car data: its XML, its own CSV and Parquet, and the CSV of its xml2csv."""

import re
from array import array
from dataclasses import replace
from pathlib import Path
from xml.parsers import expat

import numpy as np
import pandas as pd

from netsim.arrays import FloatArray, IntArray
from netsim.errors import InputError
from netsim.readers.coordinates import Unit
from netsim.readers.formats import parse_xml
from netsim.readers.names import numbered
from netsim.readers.tables import Table
from netsim.readers.trace import Log

_ELEMENTS = ("vehicle", "person", "container")
ID_HEADERS = tuple(f"{element}_id" for element in _ELEMENTS)
_KINDS, _UNKNOWN = {element: number for number, element in enumerate(_ELEMENTS)}, -1
_DEFAULT_TYPES = {"DEFAULT_VEHTYPE": 0, "DEFAULT_PEDTYPE": 1, "DEFAULT_CONTAINERTYPE": 2}
_READ = ("id", "x", "y", "type", "lane", "edge", "tag", "vehicle")
_PERSON = "person "  # SUMO's own names have no spaces, and a person may have a vehicle's


def read_xml(path: Path) -> Log:
    """The unit is known if the file starts with SUMO's configuration."""
    numbers: dict[str, int] = {}
    user, rows = array("q"), array("d")
    now_s = np.nan
    unit: Unit | None = None

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal now_s
        if tag == "vehicle" or (tag == "person" and not attributes.get("vehicle")):
            rows.extend((now_s, float(attributes["x"]), float(attributes["y"])))
            name = attributes["id"] if tag == "vehicle" else _PERSON + attributes["id"]
            user.append(numbers.setdefault(name, len(numbers)))
        elif tag == "timestep":
            now_s = _seconds(attributes["time"])

    def root(tag: str, _: dict[str, str]) -> None:
        if tag != "fcd-export":
            cure = "Give `format: gpx`." if tag == "gpx" else "Run SUMO with --fcd-output."
            raise InputError(f"{path} holds <{tag}>, not SUMO's <fcd-export>. {cure}")
        parser.StartElementHandler = start

    def comment(text: str) -> None:
        nonlocal unit
        if "<fcd-output " in text:
            unit = "degrees" if re.search(r'<fcd-output\.geo value="(true|1|on|yes|x|t)"', text, re.I) else "metres"

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.CommentHandler = root, comment
    parse_xml(path, parser, "SUMO")
    found = np.frombuffer(rows).reshape(-1, 3)
    return replace(_without_riders(list(numbers), np.frombuffer(user, np.int64), found), unit=unit)


def wrote(table: Table) -> bool:
    """Whether a table has SUMO's headers, with their elements' names or plain."""
    headers = set(table.headers)
    named = "timestep_time" in headers and any(_has(table, f"{element}_") for element in _ELEMENTS)
    return named or {"time", "id", "x", "y", "lane", "edge"} <= headers


def read_table(table: Table) -> Log:
    """xml2csv gives each element columns of its own. SUMO itself puts all in those of the first that it meets."""
    prefixes = [f"{element}_" for element in _ELEMENTS if _has(table, f"{element}_")] or [""]
    time = "timestep_time" if "timestep_time" in table.headers else "time"
    if time not in table.headers or not _has(table, prefixes[0]):
        raise InputError(f"{table.path} lacks SUMO's time, id, x or y. Add x and y to --fcd-output.attributes.")
    wanted = [time, *(prefix + name for prefix in prefixes for name in _READ)]
    columns = {header: header for header in wanted if header in table.headers}
    texts = [header for header in columns if header.rpartition("_")[2] not in ("x", "y")]
    ids: dict[str, int] = {}
    types = dict(_DEFAULT_TYPES)
    parts = []
    for part in replace(table, plain_numbers=True).chunks(columns, texts, optional=columns):
        for prefix in prefixes:
            own = part.dropna(subset=[time, f"{prefix}id"]).reindex(columns=[time, *(prefix + each for each in _READ)])
            own.columns = ["time", *_READ]
            # Texts become numbers, so that a long table takes little memory.
            tag = own["tag"].map(_KINDS).fillna(_UNKNOWN) if len(prefixes) == 1 else _KINDS[prefix[:-1]]
            own = own.assign(time=_times(table, own["time"]), id=numbered(own["id"], ids), tag=tag)
            own = own.assign(type=numbered(own["type"], types), **own[["lane", "edge", "vehicle"]].notna())
            parts.append(own)
    rows = pd.concat(parts, ignore_index=True)
    kind, notes = _kinds(table, prefixes[0], rows, list(types))
    kept = (kind != _KINDS["container"]) & ~((kind == _KINDS["person"]) & rows["vehicle"].to_numpy())
    user = rows["id"].to_numpy() + len(ids) * (kind == _KINDS["person"])
    names = [*ids, *(_PERSON + name for name in ids)]
    return replace(_without_riders(names, user[kept], rows[["time", "x", "y"]].to_numpy(float)[kept]), notes=notes)


def _has(table: Table, prefix: str) -> bool:
    return {f"{prefix}id", f"{prefix}x", f"{prefix}y"} <= set(table.headers)


def _kinds(table: Table, prefix: str, rows: pd.DataFrame, types: list[str]) -> tuple[IntArray, tuple[str, ...]]:
    """Each row's element, and a note on any that the table leaves open.

    The headers name the first row's element, and so that of its type. A vehicle has a lane and the others an edge,
    except in the mesoscopic model, which has no lanes.
    """
    of_type = np.full(len(types) + 1, _UNKNOWN)
    of_type[: len(_DEFAULT_TYPES)] = list(_KINDS.values())
    if prefix and len(rows) and rows["type"][0] >= len(_DEFAULT_TYPES):
        of_type[rows["type"][0]] = _KINDS[prefix[:-1]]
    kind = np.where(rows["tag"] == _UNKNOWN, of_type[rows["type"]], rows["tag"]).astype(np.int64)
    lanes = rows["lane"].any()
    kind[rows["lane"].to_numpy() | (rows["tag"].max() > _UNKNOWN) & (kind == _UNKNOWN)] = _KINDS["vehicle"]
    if not (unknown := kind == _UNKNOWN).any():
        return kind, ()
    kind[unknown] = np.where(lanes & rows["edge"][unknown], _KINDS["person"], _KINDS["vehicle"])
    mixed = "persons and containers" if lanes else "vehicles, persons and containers"
    text, cure = f"{table.path.name} doesn't tell {mixed} apart", "SUMO's XML does."
    named = [types[each] for each in rows["type"][unknown].unique()[:10] if each >= 0]
    if not lanes and (
        rows.assign(kind=kind).duplicated(["time", "id", "kind"]).any()
        or (prefix not in ("", "vehicle_") and not named)
    ):
        raise InputError(f"{text}. {cure}")
    which = f"those of type {', '.join(named)}" if named else "all"
    return kind, (f"{text}, so {which} count as {'persons' if lanes else 'vehicles'}. {cure}",)


def _without_riders(names: list[str], user: IntArray, rows: FloatArray) -> Log:
    """`rows` are time, x and y. By default SUMO doesn't mark a rider, who is at the vehicle's very position."""
    person = np.array([name.startswith(_PERSON) for name in names], bool)[user]
    if person.any():
        place = pd.Series(~person).groupby(list(rows.T), sort=False, dropna=False)
        kept = ~person | ~place.transform("any").to_numpy()
        user, rows = user[kept], rows[kept]
    return Log(names, user, rows[:, 0], rows[:, 1:])


def _times(table: Table, written: pd.Series) -> FloatArray:
    codes, distinct = pd.factorize(written)
    seconds = np.empty(len(distinct))
    for index, text in enumerate(distinct.tolist()):
        try:
            seconds[index] = _seconds(text.replace(",", "."))
        except ValueError:
            raise table.fault(written.index[(codes == index).argmax()], f"{text!r} is not a time") from None
    each: FloatArray = seconds[codes]
    return each


def _seconds(time: str) -> float:
    parts = reversed(time.split(":"))  # --human-readable-time writes [days:]HH:MM:SS
    return sum(float(part) * size for part, size in zip(parts, (1, 60, 3600, 86400), strict=False))
