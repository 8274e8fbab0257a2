"""Every policy, reader, the store and the report, at the usual size and at ten times it, as Markdown tables.

python benchmarks/parts.py [policies readers storing commands training]
"""

import gzip
import os
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import savemat

import netsim
from netsim.readers.channels import read_channels
from netsim.readers.reading import read_packets, read_paths, read_rates, read_sites
from netsim.report.page import publish_report
from netsim.results.folder import write_tables
from netsim.scenario.files import ChannelFile, File
from netsim.scenario.load import load
from netsim.world.models import model_of

DOWNLINK = ("edf", "round-robin", "max-rate", "proportional-fair", "optimal", "opportunistic")
SUMO_COLUMNS = ("id", "x", "y", "angle", "type", "speed", "pos", "lane", "edge", "slope")
UPLINK = ("lcpa", "lcpa-mm", "lcpa-asymptotic", "water-filling", "max-min", "sum-rate", "equal-power")


def seconds(function, clock=time.perf_counter):
    start = clock()
    function()
    return clock() - start


def table(heading, rows):
    print(f"\n| {heading} | usual | ten times |\n|---|---|---|")
    for title, measure in rows.items():
        times = [measure(size) for size in (1, 10)]
        print(
            f"| {title} | " + " | ".join(f"{t:.3g} s" if t >= 1 else f"{1000 * t:.3g} ms" for t in times) + " |",
            flush=True,
        )


def policies(_):
    def trial_s(policy, size):
        users = {"count": 40 * size, "file_mbyte": {"uniform": [2, 9]}, "deadline_s": {"uniform": [12, 40]}}
        devices = [{"task": task, "count": 2 * size, "distance_m": {"uniform": [20, 120]}} for task in ("cnn", "svm")]
        downlink, uplink = (
            {"cells": {"count": 4 * size, "antennas": 4}, "users": users},
            {"antennas": 8 * size, "devices": devices},
        )
        run = partial(
            netsim.run, {"seed": 77, "bounds": False, "downlink": downlink, "uplink": uplink}, policies=[policy], jobs=1
        )
        run(trials=1)
        trials = int(np.clip(1 / seconds(lambda: run(trials=1)) * 3, 2, 300))
        return seconds(lambda: run(trials=trials)) / trials

    table("a trial: 4 cells and 40 users", {f"`{name}`": partial(trial_s, name) for name in DOWNLINK})
    table("a trial: 4 devices and 8 antennas", {f"`{name}`": partial(trial_s, name) for name in UPLINK})


def training(folder):
    os.environ["NETSIM_CACHE"] = str(folder)  # so that no weights are found

    def train_s(name, samples, size):
        return seconds(lambda: netsim.train("pra-busy", name, samples=samples * size, epochs=2))

    train_s("price-net", 1, 1)  # loads torch
    cases = (("price-net", 100), ("dnn-unsupervised", 400), ("dnn-supervised", 400))
    table(
        "training for 2 epochs",
        {f"`{name}`, {samples} samples": partial(train_s, name, samples) for name, samples in cases},
    )
    del os.environ["NETSIM_CACHE"]


def readers(folder):
    rng = np.random.default_rng(5)
    busy_s = partial(seconds, clock=time.process_time)

    def paths(size):
        user, time_s = np.indices((200 * size, 500)).reshape(2, -1)
        x_m, y_m = (rng.uniform(0, 5000, len(user)).round(2) for _ in range(2))
        return pd.DataFrame({"user": user, "time_s": time_s, "x_m": x_m, "y_m": y_m}).sort_values("time_s")

    def saved(name, rows):
        rows.to_csv(folder / name, index=False)
        return File(path=str(folder / name))

    def xml_s(size):
        with gzip.open(folder / "fcd.xml.gz", "wt", compresslevel=1) as file:
            file.write("<fcd-export>\n")
            for time_s, rows in paths(size).groupby("time_s"):
                cars = (
                    f'<vehicle id="v{u}" x="{x}" y="{y}" angle="9" speed="20" lane="a_0"/>\n'
                    for u, _, x, y in rows.values
                )
                file.write(f'<timestep time="{time_s}">\n{"".join(cars)}</timestep>\n')
            file.write("</fcd-export>\n")
        return busy_s(partial(read_paths, File(path=str(folder / "fcd.xml.gz"))))

    def typed_s(suffix, size):
        rows = paths(size)
        rows.to_parquet(folder / "p.parquet") if suffix == "parquet" else rows.to_excel(folder / "p.xlsx", index=False)
        return busy_s(partial(read_paths, File(path=str(folder / f"p.{suffix}"))))

    def lines_s(read, name, line, size, head="", tail="", **keys):
        """A text file with `line(user, time_s, x, y)` for each row."""
        with (folder / name).open("w") as file:
            file.writelines([head, *(line(*row) + "\n" for row in paths(size).itertuples(index=False)), tail])
        return busy_s(partial(read, File(path=str(folder / name), **keys)))

    def date(user, time_s):
        return (datetime(2031, 1, 1) + timedelta(seconds=500 * user + time_s)).isoformat()

    def ns2_line(user, time_s, x, y):
        start = "" if time_s else f"$node_({user}) set X_ {x}\n$node_({user}) set Y_ {y}\n"
        return f'{start}$ns_ at {time_s} "$node_({user}) setdest {x} {y} 20.0"'

    def mahimahi_s(size):
        np.savetxt(folder / "link", rng.integers(0, 4, 100_000 * size).cumsum(), "%d")
        return busy_s(lambda: read_rates(File(path=str(folder / "link"), format="mahimahi")).averaged(0.01))

    def array_s(suffix, size):
        h = rng.normal(0, 1e-5, (500 * size, 2, 200)).view(complex)
        axes = ["trial", "device", "antenna"]
        np.save(folder / "h.npy", h) if suffix == "npy" else savemat(folder / "h.mat", {"h": h})
        return busy_s(
            partial(
                read_channels,
                ChannelFile(path=str(folder / f"h.{suffix}"), axes=axes),
                (len(h), 1, *h.shape[1:]),
                False,
            )
        )

    def channels_s(size):
        trial, device, antenna = np.indices((500 * size, 2, 100)).reshape(3, -1)
        real, imaginary = rng.normal(0, 1e-5, (2, len(trial)))
        saved(
            "h.csv", pd.DataFrame({"trial": trial, "device": device, "antenna": antenna, "re": real, "im": imaginary})
        )
        return busy_s(partial(read_channels, ChannelFile(path=str(folder / "h.csv")), (500 * size, 1, 2, 100), False))

    def map_s(size):
        cell, x, y = np.indices((4, 100 * size, 250)).reshape(3, -1)
        rows = {"x_m": 10 * x, "y_m": 10 * y, "cell": cell, "gain_db": rng.uniform(-130, -80, len(x)).round(2)}
        channel = {"map": saved("m.csv", pd.DataFrame(rows)).path, "noise_dbm": -90}
        return busy_s(partial(model_of, load({"downlink": {"channel": channel}}).points[0].scenario, "downlink"))

    def packets_s(size):
        time_s = rng.exponential(1e-3, 100_000 * size).cumsum().round(6)
        rows = pd.DataFrame({"time_s": time_s, "size_byte": rng.integers(60, 1500, len(time_s))})
        return busy_s(partial(read_packets, saved("t.csv", rows)))

    def scenario_s(size):
        (folder / "s.yaml").write_text(
            "uplink:\n  devices:\n" + "    - {task: cnn, distance_m: 50}\n    - {task: svm}\n" * 50 * size
        )
        return busy_s(partial(load, folder / "s.yaml"))

    rows = {
        "SUMO XML, gzipped": xml_s,
        "paths": lambda size: busy_s(partial(read_paths, saved("p.csv", paths(size)))),
        "SUMO CSV": partial(
            lines_s,
            read_paths,
            "fcd.csv",
            "{1}.00;v{0};{2};{3};9.00;car;20.00;5.10;a_0;;0.00".format,
            head="timestep_time;vehicle_" + ";vehicle_".join(SUMO_COLUMNS) + "\n",
        ),
        "paths, separated by spaces": partial(
            lines_s, read_paths, "p.txt", "{} {} {} {}".format, head="user time_s x_m y_m\n"
        ),
        "paths, Parquet": partial(typed_s, "parquet"),
        "paths, xlsx": partial(typed_s, "xlsx"),
        "GPX": partial(
            lines_s,
            read_paths,
            "t.gpx",
            lambda u, t, x, y: f'<trkpt lat="{50 + y / 1e5}" lon="{x / 1e5}"><time>{date(u, t)}Z</time></trkpt>',
            head="<gpx><trk><trkseg>",
            tail="</trkseg></trk></gpx>",
        ),
        "ns-2": partial(lines_s, read_paths, "m.tcl", ns2_line),
        "Mahimahi": mahimahi_s,
        "bytes, by dates with a zone's name": partial(
            lines_s,
            read_rates,
            "b.csv",
            lambda u, t, x, _: f"{u},{date(u, t)} CET,{x:.0f}",
            head="user,time,bytes\n",
            time_format="%Y-%m-%dT%H:%M:%S %Z",
        ),
        "rates": lambda size: busy_s(
            partial(read_rates, saved("r.csv", paths(size).rename(columns={"x_m": "rate_mbps"})))
        ),
        "a radio map, and finding its grid": map_s,
        "a trace of packets": packets_s,
        "channels": channels_s,
        "channels, .npy": partial(array_s, "npy"),
        "channels, .mat": partial(array_s, "mat"),
        "sites, 1,000 rows": lambda size: busy_s(
            partial(read_sites, saved("s.csv", paths(1)[: 1000 * size]), "metres")
        ),
        "a scenario that lists 100 devices": scenario_s,
    }
    table("reading 100,000 rows", rows)


def storing(folder):
    policies = ["edf", "optimal", "lcpa", "max-min"]
    results = {
        size: netsim.run("roadside", policies=policies, trials=100 * size, out=folder / str(size)) for size in (1, 10)
    }
    rows = {
        "writing the tables": lambda size: seconds(
            lambda: write_tables(results[size], Path(tempfile.mkdtemp(dir=folder)))
        ),
        "the report": lambda size: seconds(
            lambda: publish_report(results[size], Path(tempfile.mkdtemp(dir=folder)), ())
        ),
        "`load_results` and `users`": lambda size: seconds(lambda: netsim.load_results(folder / str(size)).users),
        "a rerun with nothing to do": lambda size: seconds(
            lambda: netsim.run("roadside", policies=policies, trials=100 * size, out=folder / str(size))
        ),
    }
    table("100 trials of 4 policies", rows)


def commands(folder):
    """The median of several runs, after one that compiles and trains. No results are there to reuse."""
    print("\n| command | wall clock |\n|---|---|")
    quick = "run pra --policy edf --policy optimal"
    for line in ("--help", "list", "check highway", quick, f"{quick} --trials 1000", "run lcpa", "run roadside"):
        times = []
        for _ in range(6 if "1000" not in line and "roadside" not in line else 4):
            shutil.rmtree(folder / "results", ignore_errors=True)
            arguments = [sys.executable, "-m", "netsim", *line.split()]
            times.append(seconds(partial(subprocess.run, arguments, cwd=folder, check=True, capture_output=True)))
        print(f"| `netsim {line}` | {np.median(times[1:]):.2f} s |", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("policies", "readers", "storing", "commands", "training"):
        with tempfile.TemporaryDirectory() as scratch:
            globals()[part](Path(scratch))
