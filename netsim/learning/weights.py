"""Weights files: safetensors, with the record of the training as JSON in the header. Nothing is ever unpickled."""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import TypeAdapter, ValidationError

from netsim.errors import InputError
from netsim.learning.aims import aim_of
from netsim.learning.base import Record, Trained
from netsim.runtime.storage import atomic

FORMAT = "netsim weights"
FORMAT_VERSION = 2


def write(trained: Trained, path: Path) -> None:
    header = {"format": FORMAT, "format_version": str(FORMAT_VERSION), "record": json.dumps(asdict(trained.record))}
    with atomic(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(trained.weights, header))


def read(path: Path) -> Trained:
    if not path.is_file():
        raise InputError(f"there is no weights file {path}. `netsim train` writes one.")
    header = _header(path)
    if header.get("format") != FORMAT:
        raise InputError(f"{path} is not a weights file from `netsim train`, or it is damaged. Train again.")
    if (version := header.get("format_version")) not in [str(each + 1) for each in range(FORMAT_VERSION)]:
        raise InputError(f"{path} has the format version {version}, which only a later netsim opens. Upgrade netsim.")
    try:
        trained = Trained(TypeAdapter(Record).validate_json(header["record"]), safetensors.numpy.load_file(path))
    except (KeyError, TypeError, ValidationError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} is damaged. Train again.") from error
    if any(np.isnan(each).any() for each in trained.weights.values()):
        raise InputError(f"{path} has weights that are NaN. Train again.")
    return trained


def check_writable(path: Path) -> None:
    """Refuse, before any training, a place where writing would fail or destroy something of the user's."""
    if os.path.lexists(path) and _header(path).get("format") != FORMAT:
        raise InputError(
            f"{path} is in the way: it is not a weights file of netsim's. Move it, or choose another name."
        )
    nearest = next(each for each in path.absolute().parents if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{path} can't be written: {nearest} is not a writable folder")


def digest_of(trained: Trained) -> str:
    """Of all that decides the network's decisions."""
    content = hashlib.sha256(repr((trained.record.size, aim_of(trained.record.scenario))).encode())
    for name, values in sorted(trained.weights.items()):
        content.update(name.encode() + values.tobytes())
    return content.hexdigest()[:32]


def _header(path: Path) -> dict[str, str]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return file.metadata() or {}
    except OSError, safetensors.SafetensorError:
        return {}
