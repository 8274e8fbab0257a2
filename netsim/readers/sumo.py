"""SUMO's floating-car data as XML, streamed."""

import gzip
import re
import zlib
from array import array
from pathlib import Path
from xml.parsers import expat

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.errors import InputError
from netsim.readers.coordinates import Unit


def is_xml(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(".xml")


def read_xml(path: Path) -> tuple[list[str], IntArray, FloatArray, FloatArray, Unit | None]:
    """Names, and each row's user, time and position. The unit is known if the file starts with SUMO's configuration."""
    numbers: dict[str, int] = {}
    user, rows = array("q"), array("d")
    now_s = np.nan
    unit: Unit | None = None

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal now_s
        if tag == "vehicle" or (tag == "person" and not attributes.get("vehicle")):  # a passenger rides in one
            rows.extend((now_s, float(attributes["x"]), float(attributes["y"])))
            name = attributes["id"] if tag == "vehicle" else f"person {attributes['id']}"
            user.append(numbers.setdefault(name, len(numbers)))
        elif tag == "timestep":
            parts = reversed(attributes["time"].split(":"))  # --human-readable-time writes [days:]HH:MM:SS
            now_s = sum(float(part) * size for part, size in zip(parts, (1, 60, 3600, 86400), strict=False))

    def root(tag: str, _: dict[str, str]) -> None:
        if tag != "fcd-export":
            raise InputError(f"{path} holds <{tag}>, not SUMO's <fcd-export>. Run SUMO with --fcd-output.")
        parser.StartElementHandler = start

    def comment(text: str) -> None:
        nonlocal unit
        if "<fcd-output " in text:
            unit = "degrees" if re.search(r'<fcd-output\.geo value="(true|1|on|yes|x|t)"', text, re.I) else "metres"

    def entity(*_: object) -> None:
        raise InputError(f"{path} declares XML entities, which floating-car data doesn't have")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.CommentHandler, parser.EntityDeclHandler = root, comment, entity
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            parser.ParseFile(file)
    except InputError:
        raise
    except expat.ExpatError as error:
        raise InputError(f"{path} is not whole XML ({error}). Did SUMO finish writing it?") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} can't be read: {error}") from None
    except (KeyError, ValueError) as error:
        fault = f"the attribute {error} is missing" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{path}, line {parser.CurrentLineNumber}: {fault}") from None
    table = np.frombuffer(rows).reshape(-1, 3)
    return list(numbers), np.frombuffer(user, np.int64), table[:, 0], table[:, 1:], unit
