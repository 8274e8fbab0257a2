"""Prediction without the oracle, on measured drives: python benchmarks/drives.py scores|cost FOLDER [OUT]

FOLDER holds a table of rates for each drive. Every other drive is scored while analogues learns from the rest, and then
the halves change places.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import netsim

BY = "downlink.forecast.by"
# The users of a trial, and the trials of each half.
SETTINGS = {
    "one video": ({"count": 1, "stay_s": 180, "video": {"bitrate_mbps": 2, "buffer_s": 60}}, 500),
    "three videos": ({"count": 3, "stay_s": 180, "video": {"bitrate_mbps": 1, "buffer_s": 60}}, 150),
    "a file": ({"count": 1, "file_mbyte": 15, "deadline_s": 90}, 1000),
}
FORECASTERS = ("oracle", "persistence", "analogues")
SCORES = ["transmission_time_s", "stall_s", "startup_s", "missed", "forecast_coverage"]


def halves(folder, scratch):
    for index, path in enumerate(sorted(Path(folder).glob("*.csv"))):
        (half := scratch / str(index % 2)).mkdir(exist_ok=True)
        shutil.copy(path, half)
    return [(f"{scratch}/{scored}/*.csv", f"{scratch}/{1 - scored}/*.csv") for scored in (0, 1)]


def run(users, logs, by, policy, trials):
    scored, train = logs
    forecast = {"by": {"use": by, "train": train} if by == "analogues" else by}
    downlink = {"users": users | {"rates": scored}, "forecast": forecast}
    scenario = {"bounds": False, "clock": {"slot_ms": 20, "slots_per_frame": 50}, "downlink": downlink}
    return netsim.run(scenario, policies=[policy], trials=trials, seed=7, jobs=1, progress=False).trials


def scores(both_ways, out=None):
    found = [
        run(users, logs, by, policy, trials).assign(setting=name, half=half, policy=policy, forecaster=by)
        for name, (users, trials) in SETTINGS.items()
        for half, logs in enumerate(both_ways)
        for policy, by in [("proportional-fair", "persistence"), *(("opportunistic", by) for by in FORECASTERS)]
    ]
    trials = pd.concat(found)
    trials.loc[trials["policy"] == "proportional-fair", "forecaster"] = "none"
    trials = pd.concat([trials.assign(half="both"), trials.astype({"half": str})])
    mean = trials.groupby(["half", "setting", "policy", "forecaster"], sort=False)[SCORES].mean()
    fair = mean.groupby(["half", "setting"]).transform("first")
    mean[["time_ratio", "stall_ratio"]] = (mean / fair)[["transmission_time_s", "stall_s"]]
    print(mean.to_string(float_format="{:.4g}".format))
    if out:
        Path(out).mkdir(parents=True, exist_ok=True)
        mean.to_csv(Path(out) / "summary.csv")
        draw(mean.loc["both"].droplevel("policy"), Path(out) / "drives.png")


def draw(mean, path):
    figure = Figure(figsize=(10, 3.3), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(SETTINGS)), SETTINGS, strict=True):
        own, is_file = mean.loc[name], name == "a file"
        for (by, row), marker in zip(own.iterrows(), "so^D", strict=True):
            label = "proportional-fair" if by == "none" else f"opportunistic, {by}"
            cost = 100 * row["missed"] if is_file else row["stall_s"]
            axes.plot(row["transmission_time_s"], cost, marker, markersize=8, label=label)
        ylabel = "deadlines missed (%)" if is_file else "stall time (s)"
        axes.set(title=name, xlabel="transmission time (s)", ylabel=ylabel)
        axes.set(xlim=(0, 1.1 * axes.get_xlim()[1]), ylim=(0, 1.1 * axes.get_ylim()[1]))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=130)


def cost(both_ways):
    """CPU time of a run with analogues over one with persistence, training included. Each is the best of three."""

    def ratio(once):
        def cpu_s(by):
            start = time.process_time()
            once(by)
            return time.process_time() - start

        plain_s, own_s = np.min([[cpu_s(by) for by in FORECASTERS[1:]] for _ in range(3)], axis=0)
        return f"{own_s / plain_s:.2f} ({plain_s:.2f} s and {own_s:.2f} s)"

    crowd = {"40 videos": ({"count": 40, "stay_s": 180, "video": {"bitrate_mbps": 0.1, "buffer_s": 60}}, 1)}
    for policy in ("opportunistic", "optimal"):
        for name, (users, trials) in (SETTINGS | crowd).items():
            count = max(trials // 100, 1)
            print(
                policy, name, ratio(lambda by, u=users, n=count, p=policy: run(u, both_ways[0], by, p, n)), flush=True
            )
        for name, trials in (("pra", 10), ("highway", 1), ("video", 1)):
            options = {"policies": [policy], "trials": trials, "jobs": 1, "progress": False}
            print(
                policy,
                name,
                ratio(lambda by, n=name, o=options: netsim.run(n, overrides={BY: by, "bounds": False}, **o)),
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"scores": scores, "cost": cost}[sys.argv[1]](halves(sys.argv[2], Path(scratch)), *sys.argv[3:])
