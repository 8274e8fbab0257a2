"""What surrounds the trials, at the usual size and at ten times it, as Markdown tables.

python benchmarks/parts.py [start tools commands environments storing training]
"""

import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
from features import FAIR
from sizes import SHORT_RUN, SIZES, command_s, seconds, table

import netsim
import netsim.envs
from netsim.report.page import publish_report
from netsim.results.folder import write_tables
from netsim.scenario.load import load
from netsim.tools.check_scenario import describe_scenario


def network(size):
    return {"downlink.cells.count": 4 * size, "downlink.users.count": 40 * size}


def sweep(size):
    return {"downlink.channel.edge_snr_db": [5 + k / 10 for k in range(5 * size)]}


def stored(folder):
    """For each size, the results of a few trials on a network that is so large."""
    for size in SIZES:
        netsim.run("pra", policies=["edf", "optimal"], overrides=network(size), trials=5, out=folder / str(size))


def start(_):
    """The median of five runs, after one that compiles and trains."""
    print("\n| command | wall clock |\n|---|---|")
    for line in ("--help", "list", "schema", "new scheduler", SHORT_RUN, "run lcpa", "run roadside"):
        print(f"| `netsim {line}` | {np.median([command_s(*line.split()) for _ in range(6)][1:]):.2f} s |", flush=True)


def tools(folder):
    stored(folder)
    one_core = {"jobs": 1, "progress": False}
    vary, tuning = {"forget": (0.0001, 0.5, "log")}, {"trials": 10, "overrides": {"policies": ["edf"]}, **one_core}
    calls = {
        "a sweep of 5 points": lambda size: netsim.run(
            "pra", policies=["edf"], sweep=sweep(size), trials=5, **one_core
        ),
        "`tune`, 8 settings": lambda size: netsim.tune("pra", FAIR, vary, budget=8 * size, **tuning),
        "`explain` and its figures, 40 users": lambda size: netsim.explain(folder / str(size), "optimal").save(
            Path(tempfile.mkdtemp(dir=folder))
        ),
        "checking a scenario of 40 users": lambda size: list(
            describe_scenario(load("pra", policies=["edf", "optimal"], overrides=network(size)))
        ),
        "1,000 `forecast_samples`": lambda size: netsim.forecast_samples("highway", 1000 * size),
    }
    for call in calls.values():
        call(1)  # loads its code
    table("in Python", {title: lambda size, call=call: seconds(partial(call, size)) for title, call in calls.items()})


def commands(folder):
    stored(folder)
    os.environ["NETSIM_TRAININGS"] = str(folder / "trainings")  # so that none are found

    def settings(size):
        return " ".join(f"--set {key}={value}" for key, value in network(size).items())

    def points(size):
        return " ".join(f"--sweep {key}={','.join(map(str, values))}" for key, values in sweep(size).items())

    tune = f"tune pra --policy {FAIR} --vary forget=0.0001:0.5:log --trials 10 --set policies=[edf]"
    lines = {
        "the short run, 100 trials": lambda size: f"{SHORT_RUN} --trials {100 * size}",
        "a sweep of 5 points": lambda size: f"run pra --policy edf --trials 5 {points(size)}",
        "`tune`, 8 settings": lambda size: f"{tune} --budget {8 * size}",
        "`explain`, 40 users": lambda size: f"explain {folder}/{size} --policy optimal --out explained",
        "`report`, 40 users": lambda size: f"report {folder}/{size} --baseline optimal",
        "`check`, 40 users": lambda size: f"check pra {settings(size)}",
        "`train`, 100 samples": lambda size: (
            f"train pra-busy --policy price-net --samples {100 * size} --epochs 2 --seed {time.time_ns() % 10**9}"
            " --out w.safetensors"
        ),
        "`curve`, 3 subsets a size": lambda size: f"curve svm-digits --seeds {3 * size} --seed {size}",
        "`reproduce`, 10 trials": lambda size: f"reproduce lcpa-table1 --trials {10 * size}",
    }
    table("command", {title: lambda size, line=line: command_s(*line(size).split()) for title, line in lines.items()})
    del os.environ["NETSIM_TRAININGS"]


def environments(_):
    def steps_s(name, scenario, overrides, steps, size):
        env = gymnasium.make(f"netsim/{name}-v0", scenario=scenario, overrides=overrides(size))
        env.action_space.seed(1)
        actions = [env.action_space.sample() for _ in range(steps)]

        def play():
            env.reset(seed=1)
            for action in actions:
                if any(env.step(action)[2:4]):
                    env.reset()

        return min(seconds(play), seconds(play))

    def sites(size):
        return {"downlink.cells": {"count": 7 * size, "wrap_around": False}, "downlink.users.count": 630 * size}

    def devices(size):
        listed = [{"task": task, "count": size} for task in ("cnn", "svm")]
        return {"uplink": {"coherence_s": 0.1, "antennas": 4 * size, "devices": listed}}

    rows = {
        "`Slots-v0`, 40 users, 3,000 steps": ("Slots", "pra-busy", network, 3000),
        "`Frames-v0`, 40 users, 100 steps": ("Frames", "pra-busy", network, 100),
        "`Network-v0`, 7 sites, 20 steps": ("Network", "hetnet", sites, 20),
        "`Uplink-v0`, 2 devices, 200 steps": ("Uplink", "lcpa", devices, 200),
    }
    table("environment", {title: partial(steps_s, *row) for title, row in rows.items()})


def storing(folder):
    def run(size):
        policies = ["edf", "optimal", "lcpa", "max-min"]
        return netsim.run("roadside", policies=policies, trials=100 * size, out=folder / str(size), progress=False)

    def empty():
        return Path(tempfile.mkdtemp(dir=folder))

    results = {size: run(size) for size in SIZES}
    rows = {
        "writing the tables": lambda size: seconds(lambda: write_tables(results[size], empty())),
        "the report": lambda size: seconds(lambda: publish_report(results[size], empty(), ())),
        "`load_results` and `users`": lambda size: seconds(lambda: netsim.load_results(folder / str(size)).users),
        "a rerun with nothing to do": lambda size: seconds(partial(run, size)),
    }
    table("100 trials of 4 policies", rows)


def training(folder):
    os.environ["NETSIM_CACHE"] = str(folder)  # so that no weights are found

    def train_s(scenario, name, samples, size):
        return seconds(lambda: netsim.train(scenario, name, samples=samples * size, epochs=2, progress=False))

    train_s("pra-busy", "price-net", 1, 1)  # loads torch
    cases = (
        ("pra-busy", "price-net", 100),
        ("pra-busy", "dnn-unsupervised", 400),
        ("pra-busy", "dnn-supervised", 400),
        ("pairs", "power-net", 400),
    )
    table("training for 2 epochs", {f"`{case[1]}`, {case[2]} samples": partial(train_s, *case) for case in cases})
    del os.environ["NETSIM_CACHE"]


if __name__ == "__main__":
    for part in sys.argv[1:] or ("start", "tools", "commands", "environments", "storing", "training"):
        with tempfile.TemporaryDirectory() as scratch:
            globals()[part](Path(scratch))
