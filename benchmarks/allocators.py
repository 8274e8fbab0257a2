"""The uplink's allocators: `lcpa` beside the paper's algorithm, and all of them on 1,000 devices.

Times are CPU time in `allocate`, on one core.

python benchmarks/allocators.py
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import time

import numpy as np

from netsim.engine.uplink.state import Upload
from netsim.policy.registry import registered
from netsim.runtime import plugins
from netsim.scenario.load import load
from netsim.world.uplink import UplinkModel

# The paper's two tasks, and two more that are about as hard, so that all four compete for power.
CURVES = [(7.3, 0.69, 6276, 300), (5.2, 0.72, 324, 200), (9.27, 0.74, 3000, 100), (6.94, 0.8, 1500, 50)]
SPREAD = {"distance_m": {"uniform": [20, 150]}}
CASES = {
    "2 devices, 2 tasks, 4 antennas": (2, 2, 4, 100, {}),
    "20 devices, 20 tasks, 20 antennas": (20, 20, 20, 10, {}),
    "20 devices, 4 tasks, 4 antennas": (20, 4, 4, 100, {}),
    "20 devices, 4 tasks, 20 antennas": (20, 4, 20, 100, {}),
    "20 devices, 4 tasks, 100 antennas": (20, 4, 100, 100, {}),
    "20 devices, 4 tasks, 20 antennas, 20 to 150 m": (20, 4, 20, 100, SPREAD),
    "20 devices, 4 tasks, 4 antennas, 20 to 150 m": (20, 4, 4, 100, SPREAD),
    "20 devices, 4 tasks, 20 antennas, 2 mW each": (20, 4, 20, 100, {"max_power_mw": 2}),
    "20 devices, 4 tasks, 20 antennas, 150 samples each": (20, 4, 20, 100, {"max_samples": 150}),
}
LARGE = {
    "4 tasks": (1000, 4, 64, 1, SPREAD),
    "4 tasks, 2 samples and 0.1 mW each": (1000, 4, 256, 1, {"max_samples": 2, "max_power_mw": 0.1}),
    "1,000 tasks": (1000, 1000, 64, 1, SPREAD),
}


def blocks(devices, tasks, antennas, trials, device):
    keys = ("a", "b", "sample_bits", "initial_samples")
    named = {f"t{k}": dict(zip(keys, CURVES[k % len(CURVES)], strict=True)) for k in range(tasks)}
    entries = [{"task": name, "count": devices // tasks, **device} for name in named]
    scenario = {"seed": 2, "uplink": {"antennas": antennas, "tasks": named, "devices": entries}}
    model = UplinkModel(load(scenario).points[0].scenario)
    return [Upload(model.world(trial)).view() for trial in range(trials)]


def measure(name, uplinks):
    """Each block's objective, and the mean seconds."""
    policy = plugins.load(registered()[name][0]).value()
    policy.allocate(blocks(4, 2, 4, 1, {})[0])  # compile first
    start = time.process_time()
    powers = [policy.allocate(uplink) for uplink in uplinks]
    seconds = (time.process_time() - start) / len(uplinks)
    return np.array([u.learning_problem().objective(p) for u, p in zip(uplinks, powers, strict=True)]), seconds


def compare():
    for title, case in CASES.items():
        uplinks = blocks(*case)
        (ours, our_s), (theirs, their_s) = (measure(name, uplinks) for name in ("lcpa", "lcpa-mm"))
        excess = ours / theirs - 1
        print(
            f"{title}: lcpa {our_s * 1e3:.3g} ms, lcpa-mm {their_s * 1e3:.3g} ms ({their_s / our_s:.0f}×). "
            f"Objective against lcpa-mm's: mean {excess.mean():+.3%}, worst {excess.max():+.3%}, "
            f"over 0.1% in {(excess > 1e-3).sum()} of {len(excess)}",
            flush=True,
        )


def scale():
    for title, case in LARGE.items():
        uplinks = blocks(*case)
        for name in ("lcpa", "lcpa-asymptotic", "water-filling", "max-min", "sum-rate", "equal-power"):
            objective, seconds = measure(name, uplinks)
            print(f"1,000 devices, {title}: {name} {seconds:.2g} s, objective {objective.mean():.4f}", flush=True)


if __name__ == "__main__":
    compare()
    scale()
