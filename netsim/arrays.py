"""Array types, and the guard on arrays that policies are shown."""

from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
Rows = NDArray[Any]
"""A structured array: a small table without the cost of a DataFrame."""

NEVER = 2**62
"""A slot that no trial reaches."""

_Array = TypeVar("_Array", bound=NDArray[Any])


def frozen(array: _Array) -> _Array:
    """The same array, which now refuses writes."""
    array.setflags(write=False)
    return array


def packed(array: _Array, rows: int, columns: int) -> _Array:
    """The start of a flat array, as a matrix."""
    return cast(_Array, array[: rows * columns].reshape(rows, columns))


def rows(**columns: NDArray[Any]) -> Rows:
    """Equally long columns as one structured array."""
    table = np.empty(len(next(iter(columns.values()))), [(name, column.dtype) for name, column in columns.items()])
    for name, column in columns.items():
        table[name] = column
    return table


def ragged(counts: IntArray) -> tuple[IntArray, IntArray]:
    """For runs of these lengths laid end to end: each element's run, and its place in the run."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) - (np.cumsum(counts) - counts)[run]
