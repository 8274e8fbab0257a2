"""The uplink's scores and bound. docs/model.md defines them."""

import numpy as np

from netsim.arrays import FloatArray, rows
from netsim.engine.outcome import Outcome
from netsim.engine.uplink.run import UplinkRun
from netsim.engine.uplink.state import Upload
from netsim.solvers.learning import curve, minimise_worst_error
from netsim.world.uplink import UplinkWorld


def score(run: UplinkRun, measured: bool = True) -> Outcome:
    model, config = run.world.model, run.world.model.config
    a, b, weight, initial = np.array([(*t.actual, t.weight, t.initial_samples) for t in model.tasks]).T
    whole = np.floor(
        run.upload.uploaded * (1 + 1e-12)
    )  # a device given just the power for its last sample does send it
    devices = rows(
        device=np.arange(len(whole)),
        task=np.array(list(config.tasks))[model.task],
        power_mw=run.upload.energy_mj / config.duration_s,
        rate_bps=run.upload.bits / config.duration_s,
        samples=whole.astype(np.int64),
    )
    samples = initial + np.bincount(model.task, whole)
    scores = {
        "classification_error": min(np.where(samples > 0, curve(a, b, samples), 1.0).max(), 1.0),
        "objective": curve(weight * a, b, initial + np.bincount(model.task, run.upload.uploaded)).max(),
        "sum_rate_bps": devices["rate_bps"].sum(),
    }
    drained = np.unique(model.task[whole >= model.max_samples])
    notes = [f"Task {model.tasks[each].name}: a device uploaded all its data (max_samples)." for each in drained]
    outcome = Outcome(scores, {"devices": devices}, notes)
    if config.measure and measured:
        _measure(run.world, samples, outcome)
    return outcome


def _measure(world: UplinkWorld, samples: FloatArray, outcome: Outcome) -> None:
    """In a trial all policies take from the same shuffle of the data, so their errors are paired."""
    errors, keys = {}, list[str]()
    for task, count in zip(world.model.tasks, samples, strict=True):
        examiner = task.examiner
        assert examiner
        seed = world.model.seed, world.streams.trial, keys.count(examiner.key)  # two tasks of one kind are independent
        keys.append(examiner.key)
        errors[f"{task.name}.measured_error"] = examiner.error(int(count), seed)
        if count >= examiner.size:
            outcome.notes.append(
                f"Task {task.name}: in some runs its devices uploaded all the data that there is. measured_error then "
                f"uses the {examiner.size:,} samples of {examiner.name}, but the formula counts all that could be sent."
            )
    outcome.scores |= {"measured_error": max(errors.values())} | (errors if len(errors) > 1 else {})


def bounds(world: UplinkWorld) -> Outcome:
    model = world.model
    problem = Upload(world).view(actual=True).learning_problem()
    known = problem.one_device_a_task and model.block_slots == model.slots
    return Outcome({"objective_bound": problem.objective(minimise_worst_error(problem)) if known else np.nan})
