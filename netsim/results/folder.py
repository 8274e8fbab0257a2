"""A results folder. netsim replaces only the files there that it wrote itself, and all of a run's files or none."""

import itertools
import json
import os
import shlex
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from netsim.errors import InputError
from netsim.results import hdf
from netsim.results.tables import Tables
from netsim.runtime import progress
from netsim.runtime.storage import atomic, file_digest
from netsim.scenario.source import dump

TABLES = ("trials.csv", "summary.csv", "scenario.yaml", "results.h5")
ROWS = ("users.csv", "devices.csv")
MOST_ROWS = 100_000
_LEDGER = TypeAdapter(dict[str, dict[str, str]])
_LOST = "lost"


def write_tables(results: Tables, folder: Path) -> None:
    write_csv(results.trials, folder / "trials.csv")
    write_csv(results.summary, folder / "summary.csv")
    (folder / "scenario.yaml").write_text(dump(results.about.scenario), "utf-8")
    hdf.write(results, folder / "results.h5")


def publish_rows(results: Tables, folder: Path, whole: bool = False) -> list[str]:
    """Write the users and devices tables as CSV, if they are small or `whole`. Returns a note on each that wasn't."""
    notes = []
    for name in ROWS:
        table, key = name.removesuffix(".csv"), f"{results.about.key} {name}"
        if Folder(folder).holds(key):
            continue
        sizes = itertools.accumulate(map(len, results.parts(table)))
        if not (size := next(sizes, 0)):
            continue
        if not whole and (size > MOST_ROWS or any(each > MOST_ROWS for each in sizes)):
            command = shlex.join(["netsim", "report", str(folder), "--csv"])
            notes.append(f"{name} would have over {MOST_ROWS:,} rows. `{command}` writes it, and results.h5 holds it.")
            continue
        try:
            Folder(folder).check([name])
        except InputError as error:  # the results are whole without it
            notes.append(str(error))
            continue
        with Folder(folder).publish(key) as stage:
            for part in results.parts(table):
                write_csv(part, stage / name, append=(stage / name).exists())
    return notes


def write_csv(table: pd.DataFrame, path: Path, append: bool = False) -> None:
    """A quote goes before any text that a spreadsheet would run as a formula."""

    def inert(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r")) else value

    texts = {
        name: column.map({each: inert(each) for each in column.dropna().unique()})
        for name, column in table.items()
        if column.dtype.kind == "O"
    }
    table.assign(**texts).rename(columns=inert).to_csv(
        path, index=False, header=not append, mode="a" if append else "w"
    )


class Folder:
    """Its ledger lists the digest of each file that netsim has put there, and which set of files it belonged to.

    A damaged ledger is begun again. Files from before that may be the user's, so they are moved aside, not replaced.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._own = path / ".netsim"

    def check(self, names: Iterable[str]) -> None:
        """Refuse if writing these files would destroy something of the user's, or can't work."""
        nearest = next(each for each in (self.path, *self.path.absolute().parents) if each.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"results can't be written to {self.path}: {nearest} is not a writable folder")
        for name in names:
            if os.path.lexists(self.path / name) and not (self._is_ours(name) or self._is_in_doubt(name)):
                raise InputError(
                    f"{self.path / name} is in the way: netsim didn't write it, or it has been edited since. "
                    "Move it, or choose another folder."
                )

    def holds(self, key: str) -> bool:
        """Whether the files that were published under this key are all still there."""
        files = self._ledger().get(key)
        return files is not None and all(self._digest(name) == digest for name, digest in files.items())

    def alone(self) -> AbstractContextManager[object]:
        """Around all that one run publishes, so that another's report can't land beside its tables."""
        self._own.mkdir(parents=True, exist_ok=True)
        return FileLock(self._own / "run.lock")

    @contextmanager
    def publish(self, key: str, clear: Iterable[str] = ()) -> Iterator[Path]:
        """A folder to write files to, which then take their places together.

        netsim's own older files that match a pattern in `clear` go, so that none outlives the run that it shows.
        """
        self._own.mkdir(parents=True, exist_ok=True)
        with FileLock(self._own / "lock"):
            stage = self._own / "stage"
            shutil.rmtree(stage, ignore_errors=True)
            stage.mkdir()
            try:
                yield stage
                staged = sorted(path for path in stage.rglob("*") if path.is_file())
                files = {path.relative_to(stage).as_posix(): file_digest(path) for path in staged}
                self.check(name for name, digest in files.items() if self._digest(name) != digest)
                older = {path.relative_to(self.path).as_posix() for each in clear for path in self.path.glob(each)}
                stale = [name for name in older - files.keys() if self._is_ours(name)]
                self._move_aside([name for name in older | files.keys() if self._digest(name) != files.get(name)])
                self._record(key, files)
                for name in files:
                    (self.path / name).parent.mkdir(exist_ok=True)
                    (stage / name).replace(self.path / name)
                for name in stale:
                    (self.path / name).unlink()
            finally:
                shutil.rmtree(stage, ignore_errors=True)

    def _record(self, key: str, files: dict[str, str]) -> None:
        ledger = self._ledger()
        if key in ledger:  # its old files stay ours until they have been replaced
            ledger[f"{key} {len(ledger)}"] = ledger[key]
        with atomic(self._own / "written.json") as temporary:
            temporary.write_text(json.dumps(ledger | {key: files}))

    def _ledger(self) -> dict[str, dict[str, str]]:
        path = self._own / "written.json"
        try:
            return _LEDGER.validate_json(path.read_bytes()) if path.is_file() else {}
        except ValidationError:
            return {_LOST: {"at": str(time.time())}}

    def _is_in_doubt(self, name: str) -> bool:
        lost, path = self._ledger().get(_LOST), self.path / name
        return bool(lost and path.is_file() and path.stat().st_mtime <= float(lost["at"]) and not self._is_ours(name))

    def _move_aside(self, names: list[str]) -> None:
        """Those that are in doubt."""
        folder, moved = self.path / "earlier", [self.path / name for name in names if self._is_in_doubt(name)]
        for path in moved:
            folder.mkdir(exist_ok=True)
            path.replace(folder / f"{path.stem}-{file_digest(path)[:8]}{path.suffix}")
        progress.say(f"The list of netsim's own files was damaged, so older ones are now in {folder}.", bool(moved))

    def _digest(self, name: str) -> str | None:
        return file_digest(self.path / name) if (self.path / name).is_file() else None

    def _is_ours(self, name: str) -> bool:
        digest = self._digest(name)
        return digest is not None and any(files.get(name) == digest for files in self._ledger().values())
