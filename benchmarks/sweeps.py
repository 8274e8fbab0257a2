"""What workers, the store and the number of trials cost. Wall-clock times, so run it on an idle machine.

python benchmarks/sweeps.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import netsim
from netsim.engine import simulation as engine
from netsim.scenario.load import load
from netsim.study.layout import check

SWEEP = ["pra-busy", "--policy=edf", "--policy=optimal", "--sweep=downlink.users.count=10,20,30,40"]


def command(*arguments):
    """The wall-clock seconds, and the peak memory in MB, of one whole `netsim run`."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "netsim", "run", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def workers(folder, trials=1650):
    one, two = (command(*SWEEP, f"--trials={trials}", f"--jobs={jobs}", f"--out={folder}/{jobs}")[0] for jobs in (1, 2))
    same = Path(folder, "1/summary.csv").read_bytes() == Path(folder, "2/summary.csv").read_bytes()
    print(f"One worker {one:.1f} s, two {two:.1f} s: {one / two:.2f}×. Identical: {same}")
    print(f"Rerunning it: {command(*SWEEP, f'--trials={trials}', f'--out={folder}/2')[0]:.1f} s")


def overhead(folder, trials=2500):
    (point,) = check(load("pra-busy", policies=["edf", "optimal"]))

    def bare():
        for trial in range(trials):
            world = point.models["downlink"].world(trial)
            engine.bounds(world)
            for entrant in point.entrants:
                engine.simulate(world, entrant.policy)

    def whole(trials=trials):
        netsim.run("pra-busy", policies=["edf", "optimal"], trials=trials, jobs=1, out=tempfile.mkdtemp(dir=folder))

    whole(1)
    seconds = {bare: [], whole: []}
    for function in (bare, whole) * 2:
        start = time.perf_counter()
        function()
        seconds[function].append(time.perf_counter() - start)
    alone, stored = min(seconds[bare]), min(seconds[whole])
    print(f"Bare trials {alone:.1f} s; with runner, store and report {stored:.1f} s: {stored / alone - 1:+.1%}")


def scale(folder):
    for trials in (10_000, 100_000):
        arguments = [
            "pra",
            "--policy=edf",
            "--set=bounds=false",
            f"--trials={trials}",
            "--jobs=1",
            f"--out={folder}/{trials}",
        ]
        (seconds, peak), (again, _) = command(*arguments), command(*arguments)
        print(f"{trials:,} trials: {seconds:.1f} s, {peak:.0f} MB at most. Rerunning: {again:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        command(*SWEEP, "--trials=1", f"--out={scratch}/compile")
        for name in sys.argv[1:] or ("workers", "overhead", "scale"):
            globals()[name](scratch)
