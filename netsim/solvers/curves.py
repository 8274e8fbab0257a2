"""Learning curves: a task's error from its samples, in all or by label. Arrays may be torch tensors."""

from typing import NamedTuple

import numpy as np

from netsim.link.receivers import Array

_RANGE = 1e30  # of sample counts, which single precision holds


class Curves(NamedTuple):
    """With v_l samples of each of L labels, the error is the mean of min(1, floor + a (L v_l)^-b), times a weight.

    A task whose labels aren't told apart has one, and the paper's formula: no minimum with 1, and v at least 1.
    """

    scale: Array
    """[..., task]: weight × a."""
    b: Array
    """[..., task]"""
    floor: Array
    """[..., task]: weight × the curve's floor."""
    ceiling: Array
    """[..., task]: the weight, or inf for a task of one label."""
    has_label: Array
    """[..., task, label]: true for its first L."""

    @classmethod
    def of(cls, a: Array, b: Array, floor: Array, labels: Array, weight: Array = 1.0) -> Curves:
        has_label = np.arange(labels.max(initial=1)) < labels[..., None]
        return cls(weight * a, b, weight * floor, np.where(labels > 1, weight, np.inf), has_label)

    @property
    def is_plain(self) -> bool:
        """Whether every task has one label. The short cuts for that keep a small scenario's blocks quick."""
        return bool(self.has_label.shape[-1] == 1)

    @property
    def labels(self) -> Array:
        """[..., task]: L, which is a boolean 1 where all are plain."""
        return self.has_label[..., 0] if self.is_plain else self.has_label.sum(-1)

    @property
    def knee(self) -> Array:
        """[..., task]: the L v_l up to which the error is flat."""
        at_one_sample = self.scale / (self.ceiling - self.floor).clip(1 / _RANGE)
        return at_one_sample.clip(_RANGE**-self.b, _RANGE**self.b) ** (1 / self.b) + (self.labels == 1)

    def counted(self, label_samples: Array) -> Array:
        """[..., task, label]: the samples, or those at the knee if they are fewer."""
        return label_samples.clip(1.0 if self.is_plain else (self.knee / self.labels)[..., None])

    def heights(self, label_samples: Array) -> Array:
        """[..., task, label]: each label's part of the error above the floor."""
        scale, b, counted = self.scale[..., None], self.b[..., None], self.counted(label_samples)
        if self.is_plain:
            return scale * counted**-b
        labels, most = self.labels[..., None], (self.ceiling - self.floor)[..., None]
        is_missing = (label_samples <= 0) & (labels > 1)  # a shallow curve's knee may be below 1 / _RANGE
        return (scale * (labels * counted) ** -b + _RANGE * is_missing).clip(max=most) * self.has_label / labels

    def errors(self, label_samples: Array) -> Array:
        """[..., task], from samples[..., task, label]."""
        return self.floor + self.heights(label_samples).sum(-1)

    def errors_and_falls(self, label_samples: Array) -> tuple[Array, Array]:
        """`errors`, and [..., task, label]: by what part an error falls with a sample. Where flat, as at the knee."""
        heights = self.heights(label_samples)
        errors = self.floor + heights.sum(-1)
        return errors, self.b[..., None] / self.counted(label_samples) * heights / errors[..., None]
