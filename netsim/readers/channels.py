"""Uplink channels to replay."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netsim.errors import InputError
from netsim.readers.arrays import arranged, is_array, is_matlab, read_array
from netsim.readers.tables import Table
from netsim.readers.unread import unread_settings
from netsim.scenario.files import ChannelFile

Channels = NDArray[np.complex128]
Notes = tuple[str, ...]
Shape = tuple[int, int, int, int | None]
"""The trials, blocks, devices and antennas that are wanted. None is all of a file's antennas."""
_CHANNEL_AXES = ("trial", "block", "device", "antenna")
_GAIN_AXES = ("trial", "block", "receiver", "device")
_FEW_TRIALS = 8
_MANY_ANTENNAS = 64


def read_channels(file: ChannelFile, shape: Shape, in_blocks: bool) -> tuple[Channels, Notes]:
    """h[trial, block, device, antenna] from a table or an array: all of its trials, and this much of the rest.

    in_blocks: whether the scenario says how long a block lasts.
    """
    array, notes = _read(file, _CHANNEL_AXES, ("re", "im"), shape, in_blocks)
    channels = array.astype(np.complex128, order="C")
    _refuse(file.path, ~channels.any(axis=3), "the channel of {} is all zero")
    if not np.iscomplexobj(array):
        notes += (f"{Path(file.path).name} holds real numbers. Channels are complex: save re + 1j * im as one array.",)
    return channels, notes


def read_gains(file: ChannelFile, shape: Shape, in_blocks: bool) -> tuple[Channels, Notes]:
    """As `read_channels`, from power gains [trial, block, receiver, device]. A receiver counts as an antenna."""
    array, notes = _read(file, _GAIN_AXES, ("gain",), shape, in_blocks)
    gain = array.swapaxes(2, 3)
    if np.iscomplexobj(gain):
        raise InputError(f"{file.path} holds complex numbers, and a gain is |h|²")
    _refuse(file.path, (gain < 0).any(axis=3), "a gain of {} is negative. Gains are ratios of power, not decibels")
    _refuse(file.path, gain.diagonal(axis1=2, axis2=3) == 0, "the gain of {} at its own receiver is 0")
    return np.array(np.sqrt(gain), np.complex128, order="C"), notes


def _read(
    file: ChannelFile, axes: Sequence[str], values: Sequence[str], shape: Shape, in_blocks: bool
) -> tuple[NDArray[Any], Notes]:
    path = Path(file.path)
    hint = ""
    notes: Notes = ()
    if is_array(path):
        stored = read_array(path, file.variable, "h")
        held = file.axes or _usual_axes(path, stored.shape, axes, shape)
        array = arranged(path, stored, held, axes)
        hint = f" Its array is read as [{', '.join(held)}] = {stored.shape}. `axes` can give another order."
    elif file.axes or file.variable:
        raise InputError(f"{path} is a table, and `axes` and `variable` are for arrays")
    else:
        array, notes = _from_table(path, axes, values, shape[0])
    if array.shape[1] > 1 and not in_blocks:
        cure = "Say how long each lasts, in coherence_s."
        raise InputError(f"{path} holds {array.shape[1]} blocks a trial. {cure}{hint}")
    if misfit := _misfit(axes, array.shape, shape):
        raise InputError(f"{path} {misfit}.{hint}")
    array = array[:, : shape[1], :, : shape[3]]
    bad = ~np.isfinite(array).all(axis=5 - axes.index("device"))
    _refuse(path, bad[: shape[0]], "the channel of {} is not finite")
    return array.compress(~bad.any(axis=(1, 2)), axis=0), notes


def _misfit(axes: Sequence[str], lengths: Sequence[int], shape: Shape) -> str:
    for axis, held, wanted in zip(axes, lengths, shape, strict=True):
        if wanted and (held < wanted or (axis in ("device", "receiver") and held > wanted)):
            why = ", one for each coherence_s of duration_s and of any csi_delay_s" * (axis == "block")
            return f"holds {held} {axis}{'s' * (held != 1)}, and the scenario has {wanted}{why}"
    return ""


def _usual_axes(path: Path, lengths: tuple[int, ...], axes: Sequence[str], shape: Shape) -> Sequence[str]:
    """The trials first, unless the array may as well have them last."""
    dropped_antenna = is_matlab(path) and shape[3] in (1, None) and shape[1] > 1 and len(lengths) == 3
    usual = [axis for axis in axes if axis != "block" or len(lengths) > 3 or dropped_antenna]
    if len(lengths) != len(usual) or not _suggests_trials_last(lengths, shape, is_matlab(path)):
        return usual
    *draws, one, other = usual
    for order in ([one, other, *reversed(draws)], [other, one, *reversed(draws)]):
        length = dict(zip(order, lengths, strict=True))
        if not _misfit(axes, [length.get(axis, 1) for axis in axes], shape):
            raise InputError(
                f"{path} has the shape {lengths}, in which the trials may be first or last. Say which, as in "
                f"{{path: ..., axes: [{', '.join(usual)}]}} or axes: [{', '.join(order)}]."
            )
    return usual


def _suggests_trials_last(lengths: tuple[int, ...], shape: Shape, from_matlab: bool) -> bool:
    """MATLAB's users mostly have them last, and NumPy's first, so it takes more to doubt a file of NumPy's."""
    _, _, devices, antennas = shape
    first, last = lengths[0], lengths[-1]
    if last == antennas:
        return from_matlab and first == last
    if from_matlab:
        return last >= first or last > _FEW_TRIALS
    return lengths[:2] == (devices, antennas) or last > max(10 * first, _MANY_ANTENNAS)


def _refuse(path: object, bad: Any, text: str) -> None:
    """`bad` is [trial, block, device]."""
    if bad.any():
        trial, block, device = np.argwhere(bad)[0]
        where = f"device {device} in trial {trial}" + f", block {block}" * (bad.shape[1] > 1)
        raise InputError(f"{path}: {text.format(where)}")


def _from_table(path: Path, axes: Sequence[str], values: Sequence[str], trials: int) -> tuple[NDArray[Any], Notes]:
    """The wanted trials have to be whole. A later one that isn't, such as the end of a cut file, is left out."""
    needed = [axes[0], *axes[2:], *values]
    found = Table.having(path, needed)
    table = found.read([*needed, *({"block"} & set(found.headers))])
    numbered = [axis for axis in axes if axis in table]
    if (table[numbered].min() == 1).all():  # as MATLAB counts
        table[numbered] -= 1
    table["block"] = table.get("block", 0)
    for axis in axes:
        if (bad := (table[axis] < 0) | (table[axis] % 1 != 0)).any():
            raise InputError(f"{path}, line {bad.idxmax()}: {axis} should be a whole number, counted from 0")
        if table[axis].min() > 0:
            raise InputError(f"{path}: {axis} starts at {table[axis].min():g}. Count all from 0, or all from 1.")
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
