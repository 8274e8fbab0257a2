"""MNIST (Yann LeCun and Corinna Cortes, CC BY-SA 3.0), from a folder or downloaded once. It is always checked."""

import gzip
import hashlib
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from netsim.errors import InputError
from netsim.runtime.storage import cache_folder

ADDRESS = "https://ossci-datasets.s3.amazonaws.com/mnist/"
# Of the uncompressed bytes, as copies differ in how they were compressed.
SHA256 = {
    "train-images-idx3-ubyte": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1-ubyte": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3-ubyte": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1-ubyte": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}
DOWNLOAD_SHA256 = {
    "train-images-idx3-ubyte": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "train-labels-idx1-ubyte": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    "t10k-images-idx3-ubyte": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "t10k-labels-idx1-ubyte": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
}
_MOST_BYTES = 50_000_000


def load(folder: Path | None) -> list[NDArray[np.uint8]]:
    """Training images and labels, then test images and labels. Images are [image, row, column]."""
    arrays = []
    for name, path in zip(SHA256, find(folder) if folder else map(_download, SHA256), strict=True):
        if (content := _checked(path, name)) is None:
            raise InputError(f"{path} is damaged, or is not MNIST's {name}: its SHA-256 differs. Replace or delete it.")
        dimensions = content[3]
        shape = np.frombuffer(content, ">u4", dimensions, offset=4)
        arrays.append(np.frombuffer(content, np.uint8, offset=4 + 4 * dimensions).reshape(shape))
    return arrays


def find(folder: Path) -> list[Path]:
    """The four files, gzipped or not."""
    found = []
    for name in SHA256:
        paths = [folder / each for each in (name, f"{name}.gz", name.replace("-idx", ".idx"))]
        if not any(path.is_file() for path in paths):
            fault = f"has no {name} or {name}.gz" if folder.is_dir() else "is not a folder"
            raise InputError(f"{folder} {fault}. Name the folder that holds MNIST's four files.")
        found.append(next(path for path in paths if path.is_file()))
    return found


def _checked(path: Path, name: str) -> bytes | None:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            content: bytes = file.read(_MOST_BYTES)
    except gzip.BadGzipFile, EOFError, zlib.error:
        return None
    return content if hashlib.sha256(content).hexdigest() == SHA256[name] else None


def _download(name: str) -> Path:
    import pooch

    url = f"{ADDRESS}{name}.gz"
    try:
        return Path(pooch.retrieve(url, DOWNLOAD_SHA256[name], f"{name}.gz", cache_folder("mnist")))
    except (OSError, ValueError) as error:
        advice = (
            "Get MNIST's four files another way, and name their folder with --mnist, or uplink.mnist in a scenario."
        )
        raise InputError(f"{url} can't be downloaded ({error}). {advice}") from None
