"""Users' arrays, as NumPy and MATLAB save them."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from netsim.errors import InputError, suggest
from netsim.readers.formats import decoding
from netsim.runtime.opening import opened, suffix_of


def is_array(path: Path) -> bool:
    return suffix_of(path) in (".npy", ".npz", ".mat")


def is_matlab(path: Path) -> bool:
    return suffix_of(path) == ".mat"


def read_array(path: Path, variable: str | None, usual: str = "") -> NDArray[Any]:
    """The named variable. By default the `usual` one, or else the only one with three axes or more, or at all."""
    with opened(path, binary=True) as file, decoding(path, suffix_of(path)):
        arrays = _matlab(file) if is_matlab(path) else _numpy(file)
    if variable and variable not in arrays and "" not in arrays:
        raise InputError(f"{path} has no variable {variable!r}. {suggest(variable, arrays)}")
    names = (
        [name for name in arrays if name == variable]
        or [name for name in arrays if name.lower() == usual]
        or [name for name in arrays if np.ndim(arrays[name]) >= 3]
        or list(arrays)
    )
    if len(names) != 1:
        raise InputError(f"{path} holds {', '.join(arrays) or 'no arrays'}. Say which: {{path: ..., variable: NAME}}.")
    array = np.asarray(arrays[names[0]])
    if array.dtype.kind not in "iufc" or not array.size:
        raise InputError(f"{path} should hold an array of numbers, and holds {array.dtype} {array.shape}")
    return array


def arranged(path: Path, array: NDArray[Any], held: Sequence[str], wanted: Sequence[str]) -> NDArray[Any]:
    """From the axes that it holds to the wanted ones, of which any others have the length 1."""
    if foreign := [axis for axis in held if axis not in wanted]:
        raise InputError(f"axes: there is no {foreign[0]} here. {suggest(foreign[0], wanted)}")
    shape = array.shape
    if is_matlab(path) and set(shape[len(held) :]) <= {1}:  # MATLAB drops last axes of length 1, down to two
        shape = (shape + (1,) * len(held))[: len(held)]
    if len(shape) != len(held):
        raise InputError(
            f"{path} should hold numbers [{', '.join(held)}], and holds {array.dtype} {array.shape}. "
            "Name its axes in their order: {path: ..., axes: [...]}."
        )
    every = [*held, *(axis for axis in wanted if axis not in held)]
    return array.reshape(shape + (1,) * (len(every) - len(held))).transpose([every.index(axis) for axis in wanted])


def _numpy(file: IO[bytes]) -> dict[str, Any]:
    loaded = np.load(file, allow_pickle=False)
    return {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)


def _matlab(file: IO[bytes]) -> dict[str, Any]:
    from scipy.io import matlab

    if matlab.matfile_version(file)[0] < 2:
        return {name: value for name, value in matlab.loadmat(file).items() if not name.startswith("__")}
    import h5py  # -v7.3 is HDF5, with the axes reversed

    with h5py.File(file) as stored:
        arrays = {name: each[()].T for name, each in stored.items() if isinstance(each, h5py.Dataset)}
    return {name: each["real"] + 1j * each["imag"] if each.dtype.names else each for name, each in arrays.items()}
