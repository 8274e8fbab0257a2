"""Measuring learning curves, and extrapolating one from a task's initial samples."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from netsim.errors import InputError
from netsim.runtime import progress
from netsim.tasks.classifier import Classifier
from netsim.tasks.examiner import Examiner, find
from netsim.tasks.fitting import Fit, fit_curve
from netsim.tasks.testing import Seed

SEEDS = 3
LONG_S = 10.0
"""A wait that is worth a word, and worth starting workers for."""
_PARTS_OF_INITIAL = (0.25, 0.4, 0.63, 1.0)


def measure_curve(
    classifier: str | type[Classifier],
    sizes: Sequence[int] | None = None,
    *,
    seeds: int = SEEDS,
    seed: int = 1,
    mnist: str | os.PathLike[str] | None = None,
    schedule: str = "quick",
    jobs: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """A table `samples, subset, error`: the test error after training on `seeds` random subsets of each size.

    classifier: `svm-digits`, `cnn-mnist`, `file.py:Class`, or the class. `mnist` and `schedule` are for `cnn-mnist`.
    jobs: worker processes. By default all cores, if there is enough to do.
    """
    if classifier != "cnn-mnist" and (mnist or schedule != "quick"):
        raise InputError(f"{'mnist' if mnist else 'schedule'} has an effect only on cnn-mnist")
    examiner = find(classifier, Path(mnist) if mnist else None, schedule).load()
    return measure(examiner, sizes, seeds, seed, jobs, progress)


def measure(
    examiner: Examiner, sizes: Sequence[int] | None, seeds: int, seed: int, jobs: int | None, shown: bool
) -> pd.DataFrame:
    for name, value, least in (("seeds", seeds, 1), ("seed", seed, 0), ("jobs", 1 if jobs is None else jobs, 1)):
        if value < least:
            raise InputError(f"{name} should be at least {least}, not {value}")
    wanted = _checked_sizes(examiner, sizes)
    every = [(size, (seed, index, 0)) for index in range(seeds) for size in wanted]
    _train_missing(examiner, every, jobs, shown)
    rows = [(size, key[1], examiner.error(size, key)) for size, key in sorted(every)]
    return pd.DataFrame(rows, columns=["samples", "subset", "error"])


def extrapolate(examiner: Examiner, initial: int, seed: int, shown: bool) -> Fit:
    """Section III-B of Wang et al.: the fit to a curve that is measured on parts of one draw of the initial samples."""
    sizes = [round(part * initial) for part in _PARTS_OF_INITIAL]
    points = measure(examiner.within(initial, (seed,)), sizes, SEEDS, seed, 1, shown)
    try:
        return fit_curve(points["samples"], points["error"])
    except InputError as error:
        cause = str(error).partition(". ")[0].rstrip(".")  # its advice is for a table
        raise InputError(
            f"a and b can't be extrapolated from {initial:,} initial samples, as {cause}. Give more, or a and b"
        ) from None


def duration(seconds: float) -> str:
    size, unit = (3600, "hours") if seconds > 7200 else (60, "minutes") if seconds > 120 else (1, "seconds")
    return f"{float(f'{seconds / size:.2g}'):,.0f} {unit}"


def _checked_sizes(examiner: Examiner, sizes: Sequence[int] | None) -> list[int]:
    spanning = np.geomspace(min(2 * len(examiner.data.classes), examiner.size), examiner.size, 8).round()
    wanted = sorted(set((examiner.classifier.sizes or spanning) if sizes is None else sizes))
    for size in wanted or [0]:
        if size % 1 or not 1 <= size <= examiner.size:
            held = f"{examiner.name} has {examiner.size:,} samples to train on"
            raise InputError(f"{held}, so a size should be a whole number from 1 to that, not {size:g}")
    return [int(size) for size in wanted]


def _train_missing(examiner: Examiner, every: Sequence[tuple[int, Seed]], jobs: int | None, shown: bool) -> None:
    import joblib

    missing = [each for each in every if not examiner.knows(*each)]
    seconds = sum(examiner.seconds(size) for size, _ in missing)
    jobs = min(jobs or (joblib.cpu_count() if seconds > LONG_S else 1), len(missing)) or 1
    if seconds > LONG_S:
        kept = f" ({len(every) - len(missing)} more are kept from before)" * (len(missing) < len(every))
        wait = f"about {duration(seconds / jobs)} on {jobs} core{'s' * (jobs > 1)}"
        progress.say(f"Training {examiner.name} {len(missing)} times{kept}: {wait}.", shown)
    with progress.bar(f"Training {examiner.name}", len(missing), shown) as advance:
        pool = joblib.Parallel(jobs, return_as="generator_unordered")
        for _ in pool(joblib.delayed(examiner.error)(*each) for each in missing):
            advance(1)
