"""Array types, and the guard on arrays that policies are shown."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
Rows = NDArray[Any]
"""A structured array: a small table without the cost of a DataFrame."""

NOBODY = -1
"""In place of a user."""
NEVER = 2**62
"""A slot that no trial reaches."""


def frozen[A: NDArray[Any]](array: A) -> A:
    """The same array, which now refuses writes."""
    array.setflags(write=False)
    return array


def packed[A: NDArray[Any]](array: A, rows: int, columns: int) -> A:
    """The start of a flat array, as a matrix."""
    return cast(A, array[: rows * columns].reshape(rows, columns))


def element(values: Any, i: int | IntArray) -> Any:
    """Of an array, or the one number that stands for all its elements."""
    return values[i] if np.ndim(values) else values


def either[T](condition: Any, if_true: T, if_false: T) -> T:
    """A choice that compiled code makes without a branch, for a condition that the processor can't guess."""
    return if_true if condition else if_false


def prefetch(array: FloatArray, i: int) -> None:
    """In compiled code, ask the processor to bring this element into its cache, without waiting for it."""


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
