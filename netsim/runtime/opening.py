"""Opening a user's file, so that whatever is wrong with it becomes an InputError."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from pydantic import TypeAdapter, ValidationError

from netsim.errors import InputError


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def opened(path: Path, binary: bool = False) -> Iterator[IO[Any]]:
    """A UTF-8 file, gzipped if its name says so. Whatever goes wrong in reading it becomes an InputError."""
    mode, encoding = ("rb", None) if binary else ("rt", "utf-8-sig")
    opener: Callable[..., IO[Any]] = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, mode, encoding=encoding) as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet: CSV UTF-8).") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} can't be read: {getattr(error, 'strerror', None) or error}") from None


def read_json[T](path: Path, form: type[T], wanted: str) -> T:
    """`wanted` describes the form, for a file that has another."""
    with opened(path, binary=True) as file:
        try:
            return TypeAdapter(form).validate_python(json.load(file))
        except ValidationError as error:
            fault = error.errors()[0]
            place = "".join(f"[{part!r}]" for part in fault["loc"]) or "its top"
            raise InputError(f"{path} should be {wanted}. At {place}: {fault['msg']}.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not JSON: {error}") from None
