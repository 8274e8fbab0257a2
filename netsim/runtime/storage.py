"""Writing files that survive a kill, naming them by content, and where caches live."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A temporary path to write to, which becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def digest(*parts: object) -> str:
    """A short name for plain data: equal data, equal name, in any process."""
    return bytes_digest(json.dumps(parts).encode())


def bytes_digest(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def cache_folder(name: str) -> Path:
    """A folder for what can be made again, under NETSIM_CACHE or the user's cache folder. It may not exist yet."""
    return Path(os.environ.get("NETSIM_CACHE") or platformdirs.user_cache_dir("netsim")) / name
