"""One trial's order of a classifier's data: which samples are trained on, and which are held out for validation."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.tasks.examiner import Examiner
from netsim.tasks.resolved import ResolvedTask
from netsim.tasks.testing import Seed


class Shuffle:
    """All policies take from its start, label by label, so their errors are paired. Its end is held out."""

    def __init__(self, task: ResolvedTask, seed: Seed) -> None:
        assert task.examiner
        self.task, self.seed = task, seed
        self.examiner: Examiner = task.examiner
        order = np.random.default_rng(seed).permutation(self.examiner.size)
        self.pool, self.held_out = np.split(order, [len(order) - task.held_out])
        data = self.examiner.data
        self._label = np.searchsorted(data.classes, data.train_y[self.pool]) * (task.labels > 1)
        self.available = np.bincount(self._label, minlength=task.labels)
        """[label]: the samples that there are to train on."""

    def counts(self, label_samples: FloatArray) -> IntArray:
        """[label]: whole numbers with the same sum. The largest remainders are rounded up."""
        wanted = label_samples[: self.task.labels]
        counts = np.floor(wanted).astype(np.int64)
        spare = round(wanted.sum()) - counts.sum()
        counts[np.argsort(counts - wanted, kind="stable")[:spare]] += 1
        return counts

    def rows(self, label_samples: FloatArray) -> IntArray:
        """The first of each label, or all of a label that has too few."""
        taken = np.zeros(len(self.pool), bool)
        for label, count in enumerate(self.counts(label_samples)):
            taken[np.flatnonzero(self._label == label)[:count]] = True
        return self.pool[taken]

    def test_error(self, label_samples: FloatArray) -> float:
        rows = self.rows(label_samples)
        if self.task.labels == 1:  # the very training that a learning curve has at this size
            return self.examiner.error(len(rows), self.seed)
        return self.examiner.error_of(rows, self.seed)

    def validation_error(self, label_samples: FloatArray, test: int) -> float:
        """Each test takes the next held-out samples, and starts again when it has had them all."""
        count = self.task.validation_samples
        validation = self.held_out.take(test * count + np.arange(count), mode="wrap")
        return self.examiner.error_of(self.rows(label_samples), self.seed, np.sort(validation))
