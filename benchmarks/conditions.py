"""`opportunistic` against the optimum and the bound, and how a city's cost grows. Run it on an idle machine.

python benchmarks/conditions.py
"""

import sys
import tempfile
import time

from sweeps import command

import netsim


def opportunistic(trials=400):
    for name in ("pra", "pra-busy"):
        results = netsim.run(name, policies=["edf", "optimal", "opportunistic"], trials=trials)
        mean = results.trials.groupby("policy").mean(numeric_only=True)
        time_s, own = mean["transmission_time_s"], mean.loc["opportunistic"]
        ratios = time_s["opportunistic"] / [time_s["optimal"], own["slot_bound_s"]]
        print(f"{name}: {ratios[0]:.3f} of optimal, {ratios[1]:.3f} of the slot bound, {own['missed']:.4%} missed")
        print(f"  edf takes {time_s['edf'] / time_s['opportunistic']:.2f}× as long")
    cost = {}
    for policy in ("optimal", "opportunistic") * 2:
        start = time.process_time()
        netsim.run("pra", policies=[policy], overrides={"bounds": False}, trials=100, jobs=1)
        cost[policy] = time.process_time() - start
    print(f"An opportunistic trial on pra costs {cost['opportunistic'] / cost['optimal']:.1f} optimal trials")


def city():
    """Each case as a whole command, report included, and as the CPU time of netsim.run, without starting up."""
    cases = {
        "6 minutes": {"users.duration_s": 360},
        "an hour": {"users.duration_s": 3600},
        "6 minutes, 570 cells": {"users.duration_s": 360, "cells.count": 570, "users.arrivals_per_s": 140},
    }
    whole = {}
    for title, settings in cases.items():  # first, as a child's peak memory starts from its parent's
        with tempfile.TemporaryDirectory() as out:
            options = [f"--set=downlink.{key}={value}" for key, value in settings.items()]
            whole[title] = command(
                "city", "--policy=proportional-fair", "--trials=1", "--jobs=1", f"--out={out}", *options
            )
    for title, settings in cases.items():
        overrides, times = {f"downlink.{key}": value for key, value in settings.items()}, []
        for _ in range(2):
            start = time.process_time()
            netsim.run("city", policies=["proportional-fair"], overrides=overrides, trials=1, jobs=1)
            times.append(time.process_time() - start)
        print(
            f"city, {title}: {min(times):.2f} s. The command: {whole[title][0]:.1f} s, {whole[title][1]:.0f} MB at most"
        )


def planning():
    """A minute of the city, at a third of its size and whole."""
    for policy in ("optimal", "price-net", "opportunistic"):
        times = []
        for cells in (19, 19, 57):  # the first only warms up
            users = {"duration_s": 60, "warmup_s": 0, "arrivals_per_s": 14 * cells / 57}
            overrides = {f"downlink.users.{key}": value for key, value in users.items()}
            use = netsim.train("pra-busy", policy, progress=False) if policy == "price-net" else policy
            start = time.process_time()
            netsim.run("city", policies=[use], overrides=overrides | {"downlink.cells.count": cells}, trials=1, jobs=1)
            times.append(time.process_time() - start)
        print(f"{policy}: {times[1]:.2f} s for 19 cells, {times[2]:.2f} s for 57 ({times[2] / times[1]:.1f}×)")


def load():
    """Misses under load, planning on the rates that the link delivers and on the paper's."""
    users, antennas = "downlink.users.count", "downlink.cells.antennas"
    policies = ["optimal", {"use": "optimal", "rates": "paper", "label": "paper"}]
    for change in ({users: 80}, {users: 90}, {antennas: 2}, {antennas: 1, users: 30}):
        table = netsim.run("pra-busy", policies=policies, overrides=change | {"bounds": False}, trials=200, seed=77)
        mean = table.trials.groupby("policy")[["transmission_time_s", "missed"]].mean()
        print(change, mean.to_string(float_format="{:.4f}".format), sep="\n")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("opportunistic", "city", "planning", "load"):
        globals()[name]()
