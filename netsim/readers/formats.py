"""Finding a user's files, and choosing their reader."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.parsers import expat

from netsim.errors import InputError
from netsim.runtime.opening import opened, suffix_of
from netsim.scenario.files import File, Format

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".log", ".parquet", ".xlsx")
_BY_SUFFIX: dict[str, Format] = {
    ".xml": "sumo",
    ".gpx": "gpx",
    ".tcl": "ns2",
    ".ns_movements": "ns2",
    ".movements": "bonnmotion",
    ".json": "sabre",
}


def files_of(pattern: str) -> list[Path]:
    """As much of the path as exists is taken literally, so that a folder may have brackets in its name."""
    path = Path(pattern)
    root = next(each for each in (path, *path.parents) if os.path.exists(each))  # noqa: PTH110
    names = glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    found = [path] if root == path else [root / name for name in sorted(names)]
    if not (paths := [each for each in found if os.path.isfile(each)]):  # noqa: PTH113
        raise InputError(f"there is no file {pattern}")
    return paths


def chosen_format(path: Path, file: File) -> Format:
    return file.format or _BY_SUFFIX.get(suffix_of(path), "table")


def format_of(path: Path, file: File, usable: tuple[Format, ...], content: str) -> Format:
    chosen = chosen_format(path, file)
    if chosen not in usable:
        raise InputError(f"{path} is read as {chosen}, which holds no {content}. `format` may be: {', '.join(usable)}.")
    return chosen


@contextmanager
def decoding(path: Path, kind: str) -> Iterator[None]:
    """Around a library's reader of a binary format. Each has exceptions of its own for a damaged file."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except ImportError:
        raise InputError(f"{path} needs netsim's extra `files`: pip install 'netsim-wireless[files]'") from None
    except Exception as error:
        raise InputError(f"{path} can't be read as {kind}: {getattr(error, 'strerror', None) or error}") from None


def parse_xml(path: Path, parser: expat.XMLParserType, writer: str) -> None:
    """Stream the file through the parser's handlers. A missing attribute or a bad number is put down to its line."""

    def entity(*_: object) -> None:
        raise InputError(f"{path} declares XML entities, which netsim doesn't read")

    parser.EntityDeclHandler = entity
    try:
        with opened(path, binary=True) as file:
            parser.ParseFile(file)
    except InputError:
        raise
    except expat.ExpatError as error:
        raise InputError(f"{path} is not whole XML ({error}). Did {writer} finish writing it?") from None
    except (LookupError, ValueError) as error:
        fault = f"the attribute {error} is missing" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{path}, line {parser.CurrentLineNumber}: {fault}") from None
