"""The learned planners against their targets, and their decision times against `optimal`, on one core.

python benchmarks/planners.py [quality] [decisions] [tuning]     (default: the first two)

Every network is trained afresh, in a cache of its own.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", NETSIM_DEVICE="cpu")

import sys
import tempfile
import time
from dataclasses import replace

import numpy as np
import pandas as pd

import netsim
from netsim.learning.base import Trained
from netsim.learning.loop import fit
from netsim.learning.samples import Samples
from netsim.results.statistics import excess
from netsim.scenario.load import load
from netsim.world.downlink import DownlinkModel
from netsim_policies.downlink.dnn_unsupervised import DnnUnsupervised
from netsim_policies.downlink.optimal import Optimal

SEEDS = range(3)
MIXED = {"downlink.users.file_mbyte": {"uniform": [1, 3]}}
LARGE = {"downlink.users.count": 200, "downlink.cells.count": 10, "downlink.users.deadline_s": 60}
PRICE_NET = {"use": "price-net", "rates": "paper"}  # the rates of the bound, and of the other networks
PENALTY = {"use": "dnn-unsupervised", "constraint": "penalty"}
# What to train, on what, and the trials to judge it on: (name, scenario, overrides, trials, the most gap allowed).
CASES = [
    ("dnn-unsupervised", "pra", {}, [("pra", "pra", {}, 200, "8%")]),
    (PENALTY, "pra", MIXED, [("pra, 1 to 3 Mbyte", "pra", MIXED, 200, "5%")]),
    (PRICE_NET, "pra", {}, [("pra", "pra", {}, 200, "1%")]),
    (
        PRICE_NET,
        "pra-busy",
        {},
        [
            ("pra-busy", "pra-busy", {}, 200, "1%"),
            ("same weights: 200 users, 10 cells, 60 s", "pra-busy", LARGE, 30, "1%"),
            ("same weights: 1 to 3 Mbyte", "pra", MIXED, 200, "1%"),
        ],
    ),
]


def show(title, table):
    print(f"\n{title}\n{table.to_string(float_format='{:.4g}'.format)}", flush=True)


def timed(function, *arguments, **options):
    """The result, and the CPU and wall seconds."""
    cpu, wall = time.process_time(), time.perf_counter()
    return function(*arguments, **options), time.process_time() - cpu, time.perf_counter() - wall


def judge(planner, scenario, overrides, trials):
    policies = [{"use": "optimal", "rates": "paper"}, {"use": planner, "label": "learned"}]
    table = netsim.run(scenario, policies=policies, overrides=overrides, trials=trials, jobs=1, progress=False).trials
    best, own = (table[table["policy"] == label] for label in ("optimal", "learned"))
    return {
        "gap %": 100 * excess(own["planned_time_s"].to_numpy(), own["plan_bound_s"].to_numpy()).mean,
        "overload %": 100 * own["plan_overload"].mean(),
        "shortfall %": 100 * own["plan_shortfall"].mean(),
        "simulated vs optimal %": 100 * (own["transmission_time_s"].mean() / best["transmission_time_s"].mean() - 1),
        "missed %": 100 * own["missed"].mean(),
    }


def quality():
    netsim.train("pra", "price-net", samples=1, epochs=1, progress=False)  # imports and compiling aren't training
    rows = []
    for policy, scenario, overrides, tests in CASES:
        label = "dnn-unsupervised, penalty" if policy is PENALTY else "price-net" if policy is PRICE_NET else policy
        for seed in SEEDS:
            planner, cpu, wall = timed(netsim.train, scenario, policy, overrides=overrides, seed=seed, progress=False)
            cost = {"samples": planner.trained.record.samples, "training CPU s": cpu, "wall s": wall}
            for name, *where, target in tests:
                rows.append({"policy": label, "trials": name, "gap target": target} | judge(planner, *where) | cost)
    groups = pd.DataFrame(rows).groupby(["policy", "trials", "gap target"], sort=False)
    show("Medians over training seeds. Targets: overload at most 1%, and no shortfall", groups.median())
    show("The worst seed", groups.max())


def decisions():
    """Ten users a cell, as in pra. The paper's networks are timed untrained: weights don't change their cost."""
    price_net = netsim.train("pra-busy", "price-net", progress=False)
    print("\nMedian CPU ms a plan")
    for scenario in ("pra", "pra-busy"):
        for users in (40, 100, 400, 1000, 4000):
            overrides = {"downlink.users.count": users, "downlink.cells.count": users // 10}
            model = DownlinkModel(load(scenario, overrides=overrides).points[0].scenario)
            samples = Samples.draw(model, 15 if users < 400 else 3, "validation")
            planners = {"optimal": Optimal(), "price-net": price_net, "dnn": DnnUnsupervised(constraint="penalty")}
            if users <= 400:  # beyond that, its weights run to gigabytes
                planners["fully connected"] = DnnUnsupervised(share_weights=False, constraint="penalty")
            for each in planners.values():
                if isinstance(each, DnnUnsupervised):
                    record = replace(price_net.trained.record, size=samples.size)
                    each.trained = Trained(record, {}, each.network(samples.size).eval())
            times = {
                name: 1000 * np.median([timed(each.plan, forecast)[1] for forecast in samples.forecasts])
                for name, each in planners.items()
            }
            print(f"{scenario}, {users} users:", *(f" {name} {ms:.2f}" for name, ms in times.items()), flush=True)


def tuning():
    """The search behind the default learning rates: the same for the network with shared weights and without."""
    rows = {}
    settings = ("15 s", {"downlink.users.deadline_s": 15}, 2, 4000), ("1 to 3 Mbyte", MIXED, 3, 3000)
    for name, overrides, layers, count in settings:
        model = DownlinkModel(load("pra", overrides=overrides).points[0].scenario)
        samples = Samples.draw(model, count, "training"), Samples.draw(model, 100, "validation")
        for shared in (True, False):
            for rate in (0.01, 0.003, 0.001):
                planner = DnnUnsupervised(shared, hidden_layers=layers, learning_rate=rate)
                planner.decay = False
                gap = np.mean([scores["gap"] for scores in fit(planner, *samples, epochs=3, seed=0)[1]])
                rows.setdefault((name, "shared" if shared else "fully connected"), {})[rate] = 100 * gap
    show("Mean gap in % over the first 3 epochs, by learning rate", pd.DataFrame(rows).T)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, decisions, tuning)}
    names = sys.argv[1:] or ["quality", "decisions"]
    if not parts.keys() >= set(names):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as os.environ["NETSIM_CACHE"]:
        for name in names:
            parts[name]()
