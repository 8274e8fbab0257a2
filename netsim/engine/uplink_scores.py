"""The uplink's scores and bound. docs/model.md defines them."""

import numpy as np

from netsim.arrays import rows
from netsim.engine.outcome import Outcome
from netsim.engine.uplink import UplinkRun, view
from netsim.solvers.learning import curve, minimise_worst_error
from netsim.world.uplink import UplinkWorld


def score(run: UplinkRun) -> Outcome:
    model, config = run.world.model, run.world.model.config
    a, b, weight, initial = np.array([(t.a, t.b, t.weight, t.initial_samples) for t in config.tasks.values()]).T
    whole = np.floor(run.uploaded * (1 + 1e-12))  # a device given just the power for its last sample does send it
    devices = rows(
        device=np.arange(len(whole)),
        task=np.array(list(config.tasks))[model.task],
        power_mw=run.energy_mj / config.duration_s,
        rate_bps=run.bits / config.duration_s,
        samples=whole.astype(np.int64),
    )
    samples = initial + np.bincount(model.task, whole)
    scores = {
        "decision_time_s": run.decision_time_s,
        "classification_error": min(np.where(samples > 0, curve(a, b, samples), 1.0).max(), 1.0),
        "objective": curve(weight * a, b, initial + np.bincount(model.task, run.uploaded)).max(),
        "sum_rate_bps": devices["rate_bps"].sum(),
    }
    return Outcome(scores, {"devices": devices})


def bounds(world: UplinkWorld) -> Outcome:
    model = world.model
    problem = view(world, 0, model.slots, np.zeros(len(model.task))).learning_problem()
    known = problem.one_device_a_task and model.block_slots == model.slots
    return Outcome({"objective_bound": problem.objective(minimise_worst_error(problem)) if known else np.nan})
