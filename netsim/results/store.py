"""Finished work, in pieces: some consecutive trials of one policy, under a key of all that determines them."""

import io
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from netsim.arrays import Rows
from netsim.runtime.storage import atomic, bytes_digest, file_digest

_KEPT_BYTES = 2**26


@dataclass(frozen=True)
class Piece:
    key: str
    trials: range
    tables: dict[str, Rows]
    """Each has a column `trial`, ascending."""


class Store:
    """Pieces as files in a folder, or in memory without one. A file's name ends with its checksum.

    No key can hold all that users' code reads. So such a key has branches, one for each way in which that code has
    behaved, and has no pieces until its branch is chosen.
    """

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.branches: dict[str, str] = {}
        self._known: dict[str, dict[range, Path | Piece]] = {}
        self._kept: dict[Path, Piece] = {}
        """The first files that this run has written. The tables would open each a dozen times."""
        self._written_bytes = 0

    def choose(self, key: str, branch: str) -> None:
        self.branches[key] = branch
        self._known.pop(key, None)

    def has_branches(self, key: str) -> bool:
        return self.folder is not None and (self.folder / key).is_dir()

    def forget(self, key: str) -> None:
        if self.folder and (self.folder / key).is_dir():
            shutil.rmtree(self.folder / key)

    def add(self, piece: Piece) -> None:
        known, folder = self._pieces(piece.key), self._folder(piece.key)
        if folder is None:
            known[piece.trials] = piece
            return
        content = io.BytesIO()
        np.savez(content, **piece.tables)  # type: ignore[arg-type]
        path = folder / f"{piece.trials[0]}-{piece.trials[-1]}-{bytes_digest(content.getbuffer())}.npz"
        with atomic(path) as temporary:
            temporary.write_bytes(content.getbuffer())
        known[piece.trials] = path
        self._written_bytes += content.tell()
        if self._written_bytes <= _KEPT_BYTES:
            self._kept[path] = piece

    def missing(self, key: str, trials: range) -> list[range]:
        gaps, at = [], trials.start
        for _, part in self._cover(key, trials):
            gaps.append(range(at, part.start))
            at = part.stop
        return [gap for gap in (*gaps, range(at, trials.stop)) if gap]

    def read(self, key: str, table: str, trials: range = range(sys.maxsize)) -> Iterator[Rows]:
        """A table's rows for those of these trials that are stored, in order."""
        for held, part in self._cover(key, trials):
            if isinstance(held, Piece):
                rows = held.tables.get(table)
            elif held in self._kept:
                rows = self._kept[held].tables.get(table)
            else:
                with np.load(held, allow_pickle=False) as file:
                    rows = file.get(table)
            if rows is not None:
                first, stop = np.searchsorted(rows["trial"], [part.start, part.stop])
                yield rows[first:stop]

    def names(self, key: str, trials: range) -> list[str]:
        """Of the pieces that hold these trials. Those of files change with their content."""
        return [key, *(held.name for held, _ in self._cover(key, trials) if isinstance(held, Path))]

    def _cover(self, key: str, trials: range) -> Iterator[tuple[Path | Piece, range]]:
        """Each piece that is needed, and the part of it. Pieces overlap when two runs did the same work."""
        at, pieces = trials.start, self._pieces(key)
        for held in sorted(pieces, key=lambda each: (each.start, -each.stop)):
            if part := range(max(at, held.start), min(held.stop, trials.stop)):
                yield pieces[held], part
                at = part.stop

    def _pieces(self, key: str) -> dict[range, Path | Piece]:
        """Damaged files are passed over, and so computed again."""
        if key not in self._known:
            folder = self._folder(key)
            files = sorted(folder.glob("*.npz")) if folder else []
            self._known[key] = {
                range(int(name[1]), int(name[2]) + 1): file
                for file in files
                if (name := re.fullmatch(r"(\d+)-(\d+)-(\w+)", file.stem)) and name[3] == file_digest(file)
            }
        return self._known[key]

    def _folder(self, key: str) -> Path | None:
        return self.folder and self.folder / key / self.branches.get(key, "")
