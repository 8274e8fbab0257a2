"""A classifier's samples."""

import copy
import math
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from netsim.arrays import IntArray


class Data:
    """Samples to train on, and unseen ones to test on.

    An x has a sample in each row: an array, a tensor, a DataFrame, a sparse matrix or a list. A y has their labels.
    """

    def __init__(self, train_x: Any, train_y: ArrayLike, test_x: Any, test_y: ArrayLike) -> None:
        self.train_x, self.train_y = _samples(train_x), np.asarray(train_y)
        self.test_x, self.test_y = _samples(test_x), np.asarray(test_y)
        for part, x, y in (("train", self.train_x, self.train_y), ("test", self.test_x, self.test_y)):
            if not y.size or y.shape != x.shape[:1]:
                raise ValueError(
                    f"{part}_y should hold one label for each row of {part}_x, but their shapes are {y.shape} and "
                    f"{x.shape}. The order is train_x, train_y, test_x, test_y"
                )
            if y.dtype.kind == "f" and (y != np.round(y)).any():
                raise ValueError(f"{part}_y should hold class labels, not fractions or NaN")
        self.classes = np.unique(np.concatenate([self.train_y, self.test_y]))
        if len(set(self.train_y.tolist())) < 2 or set(self.train_y.tolist()).isdisjoint(self.test_y.tolist()):
            raise ValueError("train_y should hold two labels or more, and test_y labels of the same kind")
        _refuse_overlap(self.train_x, self.test_x)

    @classmethod
    def split(cls, x: Any, y: ArrayLike, test: float = 0.3, seed: int = 0) -> Data:
        """With a random share `test` of the samples kept for testing."""
        x, y = _samples(x), np.asarray(y)
        if not 0 < test < 1 or y.shape != x.shape[:1]:
            raise ValueError("test should be between 0 and 1, and y should hold one label for each row of x")
        unseen, seen = np.split(np.random.default_rng(seed).permutation(len(y)), [round(test * len(y))])
        return cls(_take(x, seen), y[seen], _take(x, unseen), y[unseen])

    @property
    def size(self) -> int:
        """The samples that there are to train on."""
        return len(self.train_y)

    @property
    def sample_bits(self) -> int | None:
        """The size of a sample and its label, or None unless the samples are dense and all numbers.

        Whole numbers take the bits that their range needs, and others the width of their type.
        """
        if sparse.issparse(self.train_x) or (x := np.asarray(self.train_x)).dtype.kind not in "biuf":
            return None
        whole = x.dtype.kind != "f" or bool(np.isfinite(x).all() and (x == np.round(x)).all())
        bits = max((int(x.max()) - int(x.min())).bit_length(), 1) if whole else 8 * x.itemsize
        return bits * math.prod(x.shape[1:]) + (len(self.classes) - 1).bit_length()

    def only(self, rows: IntArray) -> Data:
        """With just these training samples. It keeps all the classes."""
        part = copy.copy(self)
        part.train_x, part.train_y = _take(self.train_x, rows), self.train_y[rows]
        return part

    def tested_on(self, most: int) -> Data:
        """With just the first test samples."""
        part, rows = copy.copy(self), np.arange(min(most, len(self.test_y)))
        part.test_x, part.test_y = _take(self.test_x, rows), self.test_y[rows]
        return part


def _samples(x: Any) -> Any:
    return x.tocsr() if sparse.issparse(x) else x if hasattr(x, "iloc") else np.asarray(x)


def _take(x: Any, rows: IntArray) -> Any:
    return x.iloc[rows] if hasattr(x, "iloc") else x[rows]


def _refuse_overlap(train_x: Any, test_x: Any) -> None:
    """Equal samples can be chance, but then the training samples repeat among themselves about as often."""
    seen = Counter(_hashes(train_x))
    repeating = sum(count for count in seen.values() if count > 1) / seen.total()
    shared = sum(each in seen for each in _hashes(test_x))
    if shared > (2 * repeating + 0.01) * test_x.shape[0] + 3:
        raise ValueError(f"{shared:,} of the {test_x.shape[0]:,} test samples are also training samples")


def _hashes(x: Any) -> list[int]:
    if sparse.issparse(x):
        parts = zip(np.split(x.indices, x.indptr[1:-1]), np.split(x.data, x.indptr[1:-1]), strict=True)
        return [hash((columns.tobytes(), values.tobytes())) for columns, values in parts]
    rows = np.asarray(x).reshape(len(x), -1)
    return [hash(row.tobytes() if rows.dtype.kind in "biuf" else repr(row.tolist())) for row in rows]
