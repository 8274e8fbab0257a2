"""Finished work, in pieces: some consecutive trials of one policy, under a key of all that determines them."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from netsim.arrays import Rows
from netsim.runtime.storage import atomic


@dataclass(frozen=True)
class Piece:
    key: str
    trials: range
    tables: dict[str, Rows]
    """Each has a column `trial`, ascending."""


class Store:
    """Pieces as files in a folder, or in memory without one. They are only ever added."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._known: dict[str, list[range]] = {}
        self._memory: dict[tuple[str, range], dict[str, Rows]] = defaultdict(dict)

    def add(self, piece: Piece) -> None:
        known = self._ranges(piece.key)
        if self.folder is None:
            self._memory[piece.key, piece.trials] = piece.tables
        else:
            with atomic(self._path(piece.key, piece.trials)) as temporary, temporary.open("wb") as file:
                np.savez(file, allow_pickle=False, **piece.tables)
        known.append(piece.trials)

    def missing(self, key: str, trials: range) -> list[range]:
        gaps, at = [], trials.start
        for _, part in self._cover(key, trials):
            gaps.append(range(at, part.start))
            at = part.stop
        return [gap for gap in (*gaps, range(at, trials.stop)) if gap]

    def read(self, key: str, table: str, trials: range) -> Iterator[Rows]:
        """A table's rows for those of these trials that are stored, in order."""
        for held, part in self._cover(key, trials):
            if self.folder is None:
                rows = self._memory[key, held].get(table)
            else:
                with np.load(self._path(key, held), allow_pickle=False) as file:
                    rows = file.get(table)
            if rows is not None:
                first, stop = np.searchsorted(rows["trial"], [part.start, part.stop])
                yield rows[first:stop]

    def _cover(self, key: str, trials: range) -> Iterator[tuple[range, range]]:
        """Each piece that is needed, and the part of it. Pieces overlap when two runs did the same work."""
        at = trials.start
        for held in sorted(self._ranges(key), key=lambda each: (each.start, -each.stop)):
            if part := range(max(at, held.start), min(held.stop, trials.stop)):
                yield held, part
                at = part.stop

    def _ranges(self, key: str) -> list[range]:
        if key not in self._known:
            files = (self.folder / key).glob("*.npz") if self.folder else ()
            # A power cut can leave a renamed file empty or cut short. It is then computed again.
            names = (re.fullmatch(r"(\d+)-(\d+)", file.stem) for file in files if zipfile.is_zipfile(file))
            self._known[key] = [range(int(name[1]), int(name[2]) + 1) for name in names if name]
        return self._known[key]

    def _path(self, key: str, trials: range) -> Path:
        assert self.folder
        return self.folder / key / f"{trials[0]}-{trials[-1]}.npz"
