"""Uplink channels to replay."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from netsim.errors import InputError
from netsim.readers.tables import read_numbers

Channels = NDArray[np.complex128]


def read_channels(path: Path, shape: tuple[int, int, int]) -> Channels:
    """h[trial, device, antenna] from a table of them, which may hold more trials and antennas than are wanted."""
    axes = ("trial", "device", "antenna")
    table = read_numbers(path, [*axes, "re", "im"])
    for axis, wanted in zip(axes, shape, strict=True):
        if (bad := (table[axis] < 0) | (table[axis] % 1 != 0)).any():
            raise InputError(f"{path}, line {bad.idxmax()}: {axis} should be a whole number, counted from 0")
        if table[axis].min() > 0:
            raise InputError(f"{path}: {axis} should be counted from 0, not from {table[axis].min():g}")
        held = int(table[axis].max()) + 1
        if held < wanted or (axis == "device" and held > wanted):
            raise InputError(f"{path} holds {held} {axis}s, and the scenario has {wanted}")
    if (repeated := table.duplicated(list(axes))).any():
        raise InputError(f"{path}, line {repeated.idxmax()}: this trial, device and antenna are listed twice")
    table = table[(table[list(axes)].to_numpy() < shape).all(axis=1)]
    if len(table) < np.prod(shape):
        raise InputError(
            f"{path} lacks {np.prod(shape) - len(table):,} of the rows for {shape} trials, devices, antennas"
        )
    channels = np.zeros(shape, np.complex128)
    channels[tuple(table[axis].to_numpy(np.int64) for axis in axes)] = table["re"] + 1j * table["im"]
    if len(silent := np.argwhere(~channels.any(axis=2))):
        raise InputError(f"{path}: the channel of device {silent[0, 1]} in trial {silent[0, 0]} is all zero")
    return channels
