"""The uplink's scores and bound. docs/model.md defines them."""

from dataclasses import replace

import numpy as np

from netsim.arrays import FloatArray, rows
from netsim.engine.outcome import Outcome
from netsim.engine.uplink.history import History
from netsim.engine.uplink.state import Upload
from netsim.link.receivers import Reception
from netsim.world.uplink import UplinkWorld


def score(upload: Upload, history: History | None = None, measured: bool = True) -> Outcome:
    model = upload.world.model
    config = upload.world.model.config
    whole = upload.whole
    devices = rows(
        device=np.arange(len(whole)),
        task=np.array(list(config.tasks) or ["pairs"])[model.task],
        power_mw=upload.energy_mj / config.duration_s,
        rate_bps=upload.bits / config.duration_s,
        samples=whole.astype(np.int64) if model.tasks else np.zeros(len(whole), np.int64),
    )
    outcome = Outcome({"sum_rate_bps": devices["rate_bps"].sum()}, {"devices": devices})
    if not model.tasks:
        return outcome
    if history:
        outcome.tables["example_upload"] = history.table()
    outcome.scores |= {
        "classification_error": upload.world.error_rates(whole).max(),
        "objective": (np.array([task.weight for task in model.tasks]) * upload.errors()).max(),
    }
    drained = np.unique(model.task[whole >= model.max_samples])
    outcome.notes += [f"Task {model.tasks[t].name}: a device uploaded all its data (max_samples)." for t in drained]
    if config.measure and measured:
        _measure(upload.world, upload.world.label_samples(whole), outcome)
    return outcome


def _measure(world: UplinkWorld, label_samples: FloatArray, outcome: Outcome) -> None:
    errors = {}
    for shuffle, samples in zip(world.shuffles, label_samples, strict=True):
        task, classifier = shuffle.task, shuffle.examiner.name
        errors[f"{task.name}.measured_error"] = shuffle.test_error(samples)
        if (shuffle.counts(samples) >= shuffle.available.clip(1)).any():
            lacking, used = ("that there is", f"the {len(shuffle.pool):,} samples of {classifier}")
            if task.labels > 1:
                lacking, used = "of a label", f"all that {classifier} has of it"
            outcome.notes.append(
                f"Task {task.name}: in some runs its devices uploaded all the data {lacking}. measured_error then "
                f"uses {used}, but the formula counts all that could be sent."
            )
    outcome.scores |= {"measured_error": max(errors.values())} | (errors if len(errors) > 1 else {})


def bounds(world: UplinkWorld) -> Outcome:
    model = world.model
    if not model.tasks:
        return Outcome({"objective_bound": np.nan})
    problem = Upload(world, with_feedback=False).view(actual=True).learning_problem()
    if model.exact_bound:
        from netsim.solvers.learning import minimise_worst_error

        if model.config.csi_error or (model.receiver == "zf" and len(model.task) > model.antennas):
            # No receiver beats MMSE with the true channels.
            receiver = "separate" if model.receiver == "separate" else "mmse"
            best = Reception(receiver, world.channel(0), np.zeros((len(model.task), 1)), model.noise_mw)  # type: ignore[arg-type]
            problem = replace(problem, gain=best.gain(np.zeros(len(model.task))) / model.noise_mw, reception=best)
        return Outcome({"objective_bound": problem.objective(minimise_worst_error(problem))})
    from netsim.solvers.relaxed import relaxed_bound

    whole = replace(
        problem,
        cap_mw=np.where(model.max_samples > 0, model.max_power_mw, 0),
        samples_per_nat=problem.samples_per_nat * model.slots / model.block_slots,
    )
    gain = np.array([world.alone_gain(draw) for draw in range(model.draws)]) / model.noise_mw
    part = np.diff(np.minimum(np.arange(model.draws + 1) * model.coherence_slots, model.slots)) / model.slots
    return Outcome({"objective_bound": relaxed_bound(whole, gain, part, model.energy_mj / model.config.duration_s)})
