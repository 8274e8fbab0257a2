"""results.h5: a group for each table, and a dataset for each column. docs/results.md gives the format."""

import io
import itertools
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from netsim.errors import InputError
from netsim.results import percentiles
from netsim.results.metrics import BUILT_IN
from netsim.results.tables import EXAMPLE, About, Tables

FORMAT = "netsim results"
FORMAT_VERSION = 3
_PART_ROWS = 500_000


class _Patient(io.FileIO):
    """Keeps a failed write to itself until `check`, because HDF5 crashes the process when it meets a full disk."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        left = memoryview(data).cast("B")
        size = len(left)
        try:
            while left and not self.error:
                left = left[super().write(left) :]
        except OSError as error:
            self.error = error
        return size

    def truncate(self, size: int | None = None) -> int:
        return 0 if self.error else super().truncate(size)

    def check(self) -> None:
        if self.error:
            raise self.error


def write(results: Tables, path: Path) -> None:
    with _Patient(path, "w+") as raw:
        try:
            with h5py.File(raw, "w") as file:
                file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION)
                file["about"] = json.dumps(asdict(results.about))
                _write_table(file, "trials", [results.trials])
                _write_table(file, "summary", [results.summary])
                _write_table(file, "percentiles", percentiles.as_table(results.percentiles, results.about.swept))
                for table in ("users", "devices", "delays", *EXAMPLE):
                    _write_table(file, table, itertools.takewhile(lambda _: not raw.error, results.parts(table)))
        finally:
            raw.check()


def read[T: Tables](folder: Path, kind: type[T]) -> T:
    path = folder if folder.is_file() else folder / "results.h5"
    if not path.is_file():
        raise InputError(f"there is no {path}. If a run was stopped, the same command carries on and writes it.")
    with _open(path) as file:
        text = file["about"][()]
        about = json.loads(text)
        version = file.attrs["format_version"]
        if version == 1:  # any column that wasn't built in then is the user's
            names = [name for name in file["trials"] if name in BUILT_IN and BUILT_IN[name].added]
            about["own_metrics"] = dict.fromkeys(about["links"].values(), names)

    def parts(table: str) -> Iterator[pd.DataFrame]:
        with _open(path) as file:
            if file["about"][()] != text:
                raise InputError(f"another run has replaced {path} since it was loaded. Load it again.")
            yield from _read_table(file.get(table, {}))  # an earlier version has fewer tables

    results = kind(About(**about), parts)
    results.outdated = version < 3
    _ = results.trials, results.summary, results.percentiles  # these stay valid whatever happens to the file
    return results


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    """Through a Python file, which takes no lock and can't clash with the user's own handle."""
    with path.open("rb") as raw:
        try:
            file = h5py.File(raw, "r")
        except OSError as error:
            raise InputError(f"{path} can't be read as HDF5: {error}") from None
        with file:
            if file.attrs.get("format") != FORMAT:
                raise InputError(f"{path} doesn't hold netsim results")
            if (version := file.attrs["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, and this netsim reads up to {FORMAT_VERSION}. Upgrade it."
                )
            yield file


def _write_table(file: Any, table: str, parts: Iterable[pd.DataFrame]) -> None:
    group = file.create_group(table, track_order=True)
    labels: dict[str, dict[str, int]] = {}
    datasets: dict[str, Any] = {}
    for part in parts:
        for name, column in part.items():
            if column.dtype.kind in "biuf":
                values = column.to_numpy()
            else:
                codes, texts = pd.factorize(column)
                known = labels.setdefault(name, {})
                values = np.array([*(known.setdefault(text, len(known)) for text in texts), -1], np.int32)[codes]
            if name not in datasets:
                chunk = int(np.clip(len(values), 64, 2**16))
                datasets[name] = group.create_dataset(
                    _escape(name), (0,), values.dtype, maxshape=(None,), chunks=(chunk,)
                )
                datasets[name].attrs["name"] = name
            datasets[name].resize((len(datasets[name]) + len(values),))
            datasets[name][len(datasets[name]) - len(values) :] = values
    for name, known in labels.items():
        texts = file.create_dataset(f"labels/{table}/{_escape(name)}", data=list(known), dtype=h5py.string_dtype())
        datasets[name].attrs["labels"] = texts.name


def _read_table(group: Any) -> Iterator[pd.DataFrame]:
    datasets = {dataset.attrs["name"]: dataset for dataset in group.values()}
    labels = {
        name: pd.Series(group.file[dataset.attrs["labels"]].asstr()[()], dtype="str").array
        for name, dataset in datasets.items()
        if "labels" in dataset.attrs
    }
    for first in range(0, max(map(len, datasets.values()), default=0), _PART_ROWS):
        columns = {name: dataset[first : first + _PART_ROWS] for name, dataset in datasets.items()}
        yield pd.DataFrame(
            columns | {name: texts.take(columns[name], allow_fill=True) for name, texts in labels.items()}
        )


def _escape(name: str) -> str:
    """A slash would open a subgroup, and a lone point is the group itself."""
    return name.replace("%", "%25").replace("/", "%2F") if name != "." else "%2E"
