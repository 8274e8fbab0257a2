"""Uplink channels to replay."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from netsim.errors import InputError
from netsim.readers.formats import decoding
from netsim.readers.tables import Table
from netsim.readers.unread import unread_settings
from netsim.runtime.opening import opened, suffix_of

Channels = NDArray[np.complex128]
Notes = tuple[str, ...]
Shape = tuple[int, int, int, int | None]
"""The trials, blocks, devices and antennas that are wanted. None is all of a file's antennas."""
_CHANNEL_AXES = ("trial", "block", "device", "antenna")
_GAIN_AXES = ("trial", "block", "receiver", "device")


def read_channels(path: Path, shape: Shape, in_blocks: bool) -> tuple[Channels, Notes]:
    """h[trial, block, device, antenna] from a table or an array: all of its trials, and this much of the rest.

    in_blocks: whether the scenario says how long a block lasts.
    """
    array, notes = _read(path, _CHANNEL_AXES, ("re", "im"), shape, in_blocks)
    channels = array.astype(np.complex128, order="C")
    _refuse(path, ~channels.any(axis=3), "the channel of {} is all zero")
    return channels, notes


def read_gains(path: Path, shape: Shape, in_blocks: bool) -> tuple[Channels, Notes]:
    """As `read_channels`, from power gains [trial, block, receiver, device]. A receiver counts as an antenna."""
    array, notes = _read(path, _GAIN_AXES, ("gain",), shape, in_blocks)
    gain = array.swapaxes(2, 3)
    if np.iscomplexobj(gain):
        raise InputError(f"{path} holds complex numbers, and a gain is |h|²")
    _refuse(path, (gain < 0).any(axis=3), "a gain of {} is negative. Gains are ratios of power, not decibels")
    _refuse(path, gain.diagonal(axis1=2, axis2=3) == 0, "the gain of {} at its own receiver is 0")
    return np.array(np.sqrt(gain), np.complex128, order="C"), notes


def _read(
    path: Path, axes: Sequence[str], values: Sequence[str], shape: Shape, in_blocks: bool
) -> tuple[NDArray[Any], Notes]:
    hint = ""
    notes: Notes = ()
    if suffix_of(path) in (".npy", ".mat"):
        array = _from_array(path, axes, shape)
        hint = f". Its array is read as [{', '.join(axes)}] = {array.shape}."
    else:
        array, notes = _from_table(path, axes, values, shape[0])
    if array.shape[1] > 1 and not in_blocks:
        raise InputError(f"{path} holds {array.shape[1]} blocks a trial. Say how long each lasts, in coherence_s.")
    for axis, held, wanted in zip(axes, array.shape, shape, strict=True):
        if wanted and (held < wanted or (axis in ("device", "receiver") and held > wanted)):
            why = ", one for each coherence_s" * (axis == "block")
            raise InputError(f"{path} holds {held} {axis}{'s' * (held != 1)}, and the scenario has {wanted}{why}{hint}")
    array = array[:, : shape[1], :, : shape[3]]
    bad = ~np.isfinite(array).all(axis=5 - axes.index("device"))
    _refuse(path, bad[: shape[0]], "the channel of {} is not finite")
    return array.compress(~bad.any(axis=(1, 2)), axis=0), notes


def _refuse(path: Path, bad: Any, text: str) -> None:
    """`bad` is [trial, block, device]."""
    if bad.any():
        trial, block, device = np.argwhere(bad)[0]
        where = f"device {device} in trial {trial}" + f", block {block}" * (bad.shape[1] > 1)
        raise InputError(f"{path}: {text.format(where)}")


def _from_array(path: Path, axes: Sequence[str], shape: Shape) -> NDArray[Any]:
    with opened(path, binary=True) as file, decoding(path, suffix_of(path)):
        if suffix_of(path) == ".npy":
            array = np.lib.format.read_array(file, allow_pickle=False)
        else:
            array = _matlab(path, file)
            dropped = shape[3] in (1, None) and array.ndim == 2 + (shape[1] > 1)  # MATLAB drops a last axis of 1
            array = array[..., None] if dropped else array
    if array.ndim not in (3, 4) or array.dtype.kind not in "iufc":
        wanted = f"[trial, {', '.join(axes[2:])}] or [{', '.join(axes)}]"
        raise InputError(f"{path} should hold numbers {wanted}, and holds {array.dtype} {array.shape}")
    return array if array.ndim == 4 else array[:, None]


def _matlab(path: Path, file: IO[bytes]) -> NDArray[Any]:
    """The variable `h` or `H`, or else the only one with three axes or more, or the only one at all."""
    from scipy.io import matlab

    if matlab.matfile_version(file)[0] < 2:
        arrays = {name: value for name, value in matlab.loadmat(file).items() if not name.startswith("__")}
    else:  # -v7.3 is HDF5, with the axes reversed
        import h5py

        with h5py.File(file) as stored:
            arrays = {name: each[()].T for name, each in stored.items() if isinstance(each, h5py.Dataset)}
        arrays = {name: each["real"] + 1j * each["imag"] if each.dtype.names else each for name, each in arrays.items()}
    names = [name for name in arrays if name.lower() == "h"] or [name for name in arrays if arrays[name].ndim >= 3]
    if len(names := names or list(arrays)) != 1:
        raise InputError(f"{path} holds {', '.join(arrays) or 'no arrays'}. Call the channels h, and nothing else H.")
    return np.asarray(arrays[names[0]])


def _from_table(path: Path, axes: Sequence[str], values: Sequence[str], trials: int) -> tuple[NDArray[Any], Notes]:
    """The wanted trials have to be whole. A later one that isn't, such as the end of a cut file, is left out."""
    needed = [axes[0], *axes[2:], *values]
    found = Table.having(path, needed)
    table = found.read([*needed, *({"block"} & set(found.headers))])
    table["block"] = table.get("block", 0)
    for axis in axes:
        if (bad := (table[axis] < 0) | (table[axis] % 1 != 0)).any():
            raise InputError(f"{path}, line {bad.idxmax()}: {axis} should be a whole number, counted from 0")
        if table[axis].min() > 0:
            raise InputError(f"{path}: {axis} should be counted from 0, not from {table[axis].min():g}")
    if (repeated := table.duplicated(list(axes))).any():
        named = [axis for axis in axes if axis != "block" or table[axis].any()]
        raise InputError(
            f"{path}, line {repeated.idxmax()}: this {', '.join(named[:-1])} and {named[-1]} are listed twice"
        )
    sizes = [int(table[axis].max()) + 1 for axis in axes]
    rows, trials = table.groupby("trial")["trial"].transform("size"), min(trials, sizes[0])
    if lacking := trials * math.prod(sizes[1:]) - int((table["trial"] < trials).sum()):
        wanted = ", ".join(f"{size} {axis}s" for size, axis in zip([trials, *sizes[1:]], axes, strict=True) if size > 1)
        raise InputError(f"{path} lacks {lacking:,} of the rows for {wanted}")
    table = table[rows == math.prod(sizes[1:])].sort_values(list(axes))
    numbers = table[values[0]] + 1j * table[values[1]] if values[1:] else table[values[0]]
    return np.array(numbers).reshape(-1, *sizes[1:]), unread_settings(found, [*axes, *values])
