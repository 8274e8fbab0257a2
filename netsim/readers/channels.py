"""Uplink channels to replay."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from netsim.errors import InputError
from netsim.readers.formats import decoding, opened, suffix_of
from netsim.readers.tables import read_numbers

Channels = NDArray[np.complex128]
_AXES = ("trial", "device", "antenna")


def read_channels(path: Path, shape: tuple[int, int, int]) -> Channels:
    """h[trial, device, antenna] from a table or an array, which may hold more trials and antennas than are wanted."""
    channels = _from_array(path, shape) if suffix_of(path) in (".npy", ".mat") else _from_table(path, shape)
    if len(silent := np.argwhere(~channels.any(axis=2))):
        raise InputError(f"{path}: the channel of device {silent[0, 1]} in trial {silent[0, 0]} is all zero")
    return channels


def _check_sizes(path: Path, sizes: Sequence[int], shape: Sequence[int], hint: str = "") -> None:
    for axis, held, wanted in zip(_AXES, sizes, shape, strict=True):
        if held < wanted or (axis == "device" and held > wanted):
            raise InputError(f"{path} holds {held} {axis}s, and the scenario has {wanted}{hint}")


def _from_array(path: Path, shape: tuple[int, int, int]) -> Channels:
    with opened(path, binary=True) as file, decoding(path, suffix_of(path)):
        if suffix_of(path) == ".npy":
            array = np.lib.format.read_array(file, allow_pickle=False)
        else:
            array = _matlab(path, file)
            array = array[..., None] if array.ndim == 2 and shape[2] == 1 else array  # MATLAB drops a last axis of 1
    if array.ndim != 3 or array.dtype.kind not in "iufc":
        raise InputError(f"{path} should hold numbers [trial, device, antenna], and holds {array.dtype} {array.shape}")
    _check_sizes(path, array.shape, shape, f". Its array is {array.shape}, and is read as [trial, device, antenna].")
    channels: Channels = array[: shape[0], :, : shape[2]].astype(np.complex128, order="C")
    if len(bad := np.argwhere(~np.isfinite(channels))):
        raise InputError(f"{path}: the channel of device {bad[0, 1]} in trial {bad[0, 0]} is not finite")
    return channels


def _matlab(path: Path, file: IO[bytes]) -> NDArray[Any]:
    """The variable `h` or `H`, or else the only one with three axes, or the only one at all."""
    from scipy.io import matlab

    if matlab.matfile_version(file)[0] < 2:
        arrays = {name: value for name, value in matlab.loadmat(file).items() if not name.startswith("__")}
    else:  # -v7.3 is HDF5, with the axes reversed
        import h5py

        with h5py.File(file) as stored:
            arrays = {name: each[()].T for name, each in stored.items() if isinstance(each, h5py.Dataset)}
        arrays = {name: each["real"] + 1j * each["imag"] if each.dtype.names else each for name, each in arrays.items()}
    names = [name for name in arrays if name.lower() == "h"] or [name for name in arrays if arrays[name].ndim == 3]
    if len(names := names or list(arrays)) != 1:
        raise InputError(f"{path} holds {', '.join(arrays) or 'no arrays'}. Call the channels h, and nothing else H.")
    return np.asarray(arrays[names[0]])


def _from_table(path: Path, shape: tuple[int, int, int]) -> Channels:
    table = read_numbers(path, [*_AXES, "re", "im"])
    for axis in _AXES:
        if (bad := (table[axis] < 0) | (table[axis] % 1 != 0)).any():
            raise InputError(f"{path}, line {bad.idxmax()}: {axis} should be a whole number, counted from 0")
        if table[axis].min() > 0:
            raise InputError(f"{path}: {axis} should be counted from 0, not from {table[axis].min():g}")
    _check_sizes(path, [int(table[axis].max()) + 1 for axis in _AXES], shape)
    if (repeated := table.duplicated(list(_AXES))).any():
        raise InputError(f"{path}, line {repeated.idxmax()}: this trial, device and antenna are listed twice")
    table = table[(table[list(_AXES)].to_numpy() < shape).all(axis=1)]
    if len(table) < np.prod(shape):
        raise InputError(
            f"{path} lacks {np.prod(shape) - len(table):,} of the rows for {shape} trials, devices, antennas"
        )
    channels = np.zeros(shape, np.complex128)
    channels[tuple(table[axis].to_numpy(np.int64) for axis in _AXES)] = table["re"] + 1j * table["im"]
    return channels
