"""How long the classifiers' trainings of a measured uplink will take."""

from collections.abc import Sequence

import numpy as np

from netsim.link.shannon import shannon_bps
from netsim.policy.base import PowerAllocator
from netsim.runtime import progress
from netsim.study.entrants import Entrant
from netsim.study.work import Job
from netsim.tasks.curves import LONG_S, duration
from netsim.world.uplink import UplinkModel


def _training_seconds(model: UplinkModel) -> float:
    """For each task once, from the samples that equal powers would upload."""
    config = model.config
    power_mw = np.minimum(model.budget_mw / len(model.task), model.max_power_mw)
    sinr = np.minimum(model.world(0).draw(0).reception.sinr(power_mw), config.max_sinr)
    rate_bps = shannon_bps(config.bandwidth_khz * 1e3, sinr)
    typical_bits = np.bincount(model.task, rate_bps * config.duration_s)
    return sum(
        task.examiner.seconds(task.initial_samples + int(bits / task.sample_bits))
        for task, bits in zip(model.tasks, typical_bits, strict=True)
        if task.examiner
    )


def _rounds(entrant: Entrant | None, model: UplinkModel) -> int:
    """How often a trial trains each task: at the end, and for each test that the policy reads."""
    if entrant is None:
        return 0
    return 1 + model.tests * (isinstance(entrant.policy, PowerAllocator) and entrant.policy.reads_feedback)


def announce_trainings(todos: Sequence[tuple[Job, Sequence[str], int]], shown: bool) -> None:
    """Tell the user what to expect of these jobs' keys, each for so many trials, which are about to start."""
    measured = [
        (job.model, trials * sum(_rounds(job.entrants[key], job.model) for key in keys))
        for job, keys, trials in todos
        if isinstance(job.model, UplinkModel) and job.model.config.measure
    ]
    runs = sum(count for _, count in measured)
    if runs and shown and (seconds := runs * _training_seconds(model := measured[-1][0])) > LONG_S:
        progress.say(
            f"Measuring takes up to {runs * len(model.tasks):,} trainings: about {duration(seconds)} on one core, "
            "shared among the workers. Trainings from earlier runs are reused, and a stopped run carries on."
        )
