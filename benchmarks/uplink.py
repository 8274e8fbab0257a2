"""`lcpa-ahead` against the built-ins, `power-net` against the solvers, and the speed of `wmmse` and `sum-rate`.

Also `lcpa-online` against `lcpa` told the truth, and the formula by label against the really trained SVM.

Times are CPU time on one core. The seed is one that nothing was tuned on.

python benchmarks/uplink.py [ahead] [learned] [wmmse] [cells] [online] [labels]
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import sys
import tempfile
import time

import numpy as np

import netsim
from netsim.engine.uplink.state import Upload
from netsim.scenario.load import load
from netsim.tasks import fit_curve, measure_curve
from netsim.world.uplink import UplinkModel

SEED = 2027
OTHERS = ["lcpa", "lcpa-asymptotic", "water-filling", "max-min", "sum-rate", "wmmse", "equal-power"]


def alike(count, /, **device):
    tasks = {f"t{k}": {"a": 7.3, "b": 0.69, "sample_bits": 6276, "initial_samples": 100} for k in range(count)}
    return {"tasks": tasks, "devices": [{"task": name, **device} for name in tasks]}


def papers(**device):
    return {"devices": [{"task": name, **device} for name in ("cnn", "svm")]}


FOUR, SPREAD = alike(4, path_loss_db=80), {"uniform": [20, 150]}
SETTINGS = {
    "4 tasks at 80 dB, 50 blocks": FOUR | {"coherence_s": 0.1},
    "the same in 10 blocks": FOUR,
    "under `mmse`": FOUR | {"receiver": "mmse"},
    "under `zf` with 2 antennas": FOUR | {"receiver": "zf", "antennas": 2},
    "with `csi_error: 0.3`": FOUR | {"receiver": "mmse", "csi_error": 0.3},
    "in 50 turns on one channel": FOUR | {"coherence_s": None, "allocate_s": 0.1},
    "with 5 mJ each": alike(4, path_loss_db=80, energy_mj=5),
    "the paper's 2 devices at 80 dB": papers(path_loss_db=80),
    "at 100 dB": papers(),
    "with 64 antennas and 20 mJ each": papers(energy_mj=20) | {"antennas": 64},
    "4 tasks at 100 dB, 2 mW each, no budget": alike(4, max_power_mw=2) | {"power_budget_mw": "unlimited"},
    "20 devices for 4 tasks, 20 to 150 m": alike(4, count=5, distance_m=SPREAD) | {"antennas": 8},
    "the same at 95 dB, 60 samples each": alike(4, count=5, path_loss_db=95, max_samples=60) | {"antennas": 8},
    "20 tasks, 20 to 150 m": alike(20, distance_m=SPREAD) | {"antennas": 8},
}


def means(scenario, policies, trials, metric, **options):
    table = netsim.run(scenario, policies=policies, trials=trials, seed=SEED, jobs=1, progress=False, **options).trials
    return table.groupby("policy")[[metric, "objective_bound", "decision_time_s"]].mean()


def ahead():
    for title, uplink in SETTINGS.items():
        found = means({"uplink": {"coherence_s": 0.5} | uplink}, ["lcpa-ahead", *OTHERS], 50, "objective")
        (ours, bound, seconds), others = found.loc["lcpa-ahead"], found["objective"][OTHERS]
        print(
            f"| {title} | {ours / others['lcpa']:.3f} | {ours / others.min():.3f} (`{others.idxmin()}`) "
            f"| {ours / bound:.3f} | {1e3 * seconds:.0f} ms |",
            flush=True,
        )


def learned():
    def train(scenario, **overrides):
        start = time.process_time()
        policy = netsim.train(scenario, "power-net", overrides=overrides, progress=False)
        return policy, f"{time.process_time() - start:.0f} s"

    for trained_on in (10, 30):
        policy, seconds = train("pairs", **{"uplink.pairs.count": trained_on})
        for count in (10, 20, 30, 100):
            rate = means("pairs", ["wmmse", policy], 2000, "sum_rate_bps", overrides={"uplink.pairs.count": count})
            ours, theirs = rate["sum_rate_bps"] / 1e6
            print(f"trained on {trained_on} pairs in {seconds}, run on {count}: {ours / theirs:.3f} of {theirs:.3f}")
    for title, scenario in (
        ("lcpa", "lcpa"),
        ("20 devices", {"uplink": SETTINGS["20 devices for 4 tasks, 20 to 150 m"]}),
    ):
        policy, seconds = train(scenario)
        theirs, ours = means(scenario, ["lcpa", policy], 300, "objective")["objective"]
        print(f"{title}, trained in {seconds}: {ours / theirs - 1:+.3%} against lcpa", flush=True)


def plain_wmmse(uplink, steps=100):
    gain = uplink.gain / uplink.noise_mw
    own, most = np.sqrt(gain.diagonal()), np.sqrt(uplink.max_power_mw)
    v = most
    for _ in range(steps):
        u = own * v / (gain @ v**2 + 1)
        w = 1 / (1 - u * own * v)
        v = np.minimum(w * u * own / ((w * u**2) @ gain), most)
    return v**2


def wmmse():
    from netsim_policies.uplink.wmmse import Wmmse

    for count in (10, 100):
        model = UplinkModel(load("pairs", overrides={"uplink.pairs.count": count}, seed=SEED).points[0].scenario)
        uplinks, seconds = [Upload(model.world(trial)).view() for trial in range(100)], {}
        for _ in range(5):
            for name, allocate in (("ours", Wmmse().allocate), ("plain", plain_wmmse)):
                start = time.process_time()
                powers = [allocate(each) for each in uplinks]
                seconds[name] = min(seconds.get(name, np.inf), (time.process_time() - start) / len(uplinks))
        apart = max(abs(Wmmse().allocate(each) - plain).max() for each, plain in zip(uplinks, powers, strict=True))
        ours, plain = seconds.values()
        print(
            f"{count} pairs: {1e6 * ours:.0f} µs, NumPy {1e6 * plain:.0f} µs: {plain / ours:.1f}×, {apart:.0e} mW apart"
        )


def cells():
    """A whole block is its channels, the view, the decision and the scoring. NumPy is timed on its 100 steps alone."""
    from netsim.engine.simulation import simulate
    from netsim_policies.uplink.sum_rate import SumRate

    model = UplinkModel(load("cell-pairs", overrides={"uplink.pairs.count": 100}, seed=SEED).points[0].scenario)
    uplinks = [Upload(model.world(trial)).view() for trial in range(100)]
    parts = {
        "100 steps of WMMSE in NumPy": lambda: [plain_wmmse(each) for each in uplinks],
        "sum-rate's decision": lambda: [SumRate().allocate(each) for each in uplinks],
        "a whole block": lambda: [simulate(model.world(trial), SumRate()) for trial in range(100 // model.draws)],
    }
    seconds = dict.fromkeys(parts, np.inf)
    for _ in range(7):
        for name, part in parts.items():
            start = time.process_time()
            part()
            seconds[name] = min(seconds[name], (time.process_time() - start) / 100)
    for name, each in seconds.items():
        print(f"100 links, {name}: {1e6 * each:.0f} µs, {each / next(iter(seconds.values())):.2f} of NumPy's")
    start = time.process_time()
    netsim.train("cell-pairs", "power-net", progress=False)
    print(f"power-net trains in {time.process_time() - start:.0f} s")


CNN = {"a": 7.3, "b": 0.69, "floor": 0, "sample_bits": 6276, "initial_samples": 300}
SVM = {"a": 5.2, "b": 0.72, "floor": 0, "weight": 1.2, "sample_bits": 324, "initial_samples": 200}
TOO_HARD = {"cnn": {"a": 10, "b": 0.6}}
BY_LABEL = [{"task": name, "labels": {"dirichlet": 0.3}, "count": 3} for name in ("cnn", "svm")]
MISTAKES = {  # what policies are told, what differs from the paper's tasks in truth, and the rest of the uplink
    "the right curves": ({}, {}, {}),
    "a CNN that is told as too hard": (TOO_HARD, {}, {}),
    "an SVM that is told as too easy": ({"svm": {"a": 3}}, {}, {}),
    "floors of 0.03 that aren't told": ({"cnn": {"floor": 0}, "svm": {"floor": 0}}, {"floor": 0.03}, {}),
    "that CNN, with no initial samples": (TOO_HARD, {"initial_samples": 0}, {}),
    "with samples of one size": (TOO_HARD, {"sample_bits": 3000}, {}),
    "the same at 70 dB": (TOO_HARD, {"sample_bits": 3000}, papers(path_loss_db=70)),
    "the same at 80 dB under `zf`": (TOO_HARD, {"sample_bits": 3000}, papers(path_loss_db=80) | {"receiver": "zf"}),
    "with new channels every 0.25 s": (TOO_HARD, {}, {"coherence_s": 0.25}),
    "with 4 devices a task": (TOO_HARD, {}, papers(count=4, distance_m=SPREAD)),
    "with 3 devices a task, and skewed labels": (TOO_HARD, {"labels": 10}, {"devices": BY_LABEL}),
    "with 5 tests": (TOO_HARD, {}, {"feedback": {"every_s": 1}}),
    "with 20 samples a test": (TOO_HARD, {}, {"feedback": {"validation_samples": 20}}),
}


def online():
    for title, (told, truth, rest) in MISTAKES.items():
        true = {"cnn": CNN | truth, "svm": SVM | truth}
        wrong = {
            name: task | told.get(name, {}) | {"actual": {key: task[key] for key in ("a", "b", "floor")}}
            for name, task in true.items()
        }
        uplink = {"feedback": {}} | rest
        knowing = [{"uplink": uplink | {"tasks": true} | each} for each in ({}, {"feedback": None})]
        best = min(means(each, ["lcpa"], 50, "objective")["objective"]["lcpa"] for each in knowing)
        found = means({"uplink": uplink | {"tasks": wrong}}, ["lcpa-online", "lcpa"], 50, "objective")
        above = found["objective"] / best - 1
        print(f"| {title} | {above['lcpa-online']:+.1%} | {above['lcpa']:+.1%} |", flush=True)


def labels():
    """On 300 training sets of 60 to 600 samples, with Dirichlet shares of the labels."""
    points = measure_curve("svm-digits", seeds=10, jobs=1, progress=False)
    fit = fit_curve(points["samples"], points["error"])
    sweep = {
        "uplink.devices.0.labels": [{"dirichlet": each} for each in (0.1, 0.3, 1, 10)],
        "uplink.devices.0.max_samples": [60, 110, 190, 340, 600],
    }
    for a, b in ((5.2, 0.72), (fit.a, fit.b)):
        tasks = {"svm": {"a": a, "b": b, "classifier": "svm-digits"}}
        uplink = {"measure": True, "tasks": tasks, "devices": [{"task": "svm", "path_loss_db": 60}]}
        options = {"policies": ["equal-power"], "trials": 15, "seed": SEED, "jobs": 1, "progress": False}
        table = netsim.run({"uplink": uplink}, sweep=sweep, **options).trials
        by_label = table["classification_error"] - table["measured_error"]
        in_all = a * table["uplink.devices.0.max_samples"] ** -b - table["measured_error"]
        print(
            f"a = {a:.2f}, b = {b:.2f}: by label {np.sqrt(np.mean(by_label**2)):.3f} rms, at most "
            f"{by_label.abs().max():.3f}, {np.mean(by_label.abs() <= 0.06):.0%} within 0.06; "
            f"on the total {np.sqrt(np.mean(in_all**2)):.3f} rms"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:  # so that the trainings are timed, not found
        os.environ["NETSIM_CACHE"] = cache
        parts = {each.__name__: each for each in (ahead, learned, wmmse, cells, online, labels)}
        for part in sys.argv[1:] or parts:
            parts[part]()
