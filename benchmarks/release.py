"""This checkout beside other commits, in one run: the slot loops, large cases, whole commands, and the first run.

python benchmarks/release.py loops COMMIT...
python benchmarks/release.py large COMMIT...
python benchmarks/release.py commands COMMIT...
python benchmarks/release.py first-run COMMIT...
"""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from features import FAIR, devices, links, pairs, subbands
from nr_networks import AS_SIONNA, EVERYTHING, LOADED, urban_macro
from sizes import SHORT_RUN, command_s
from sweeps import SWEEP

ROOT = Path(__file__).parents[1]
ROUNDS = 7
TIMER = """
import json, sys, time
import netsim
class Plain(netsim.Scheduler):
    memory = (1.0,)
    def priority(self, slot):
        average = slot.memory[0]
        average += 0.02 * (slot.served_bps - average)
        return slot.rate_bps / average
for line in sys.stdin:
    scenario, policy, trials = json.loads(line)
    start = time.process_time()
    netsim.run(scenario, policies=[Plain() if policy == "plain" else policy], trials=trials, jobs=1, progress=False)
    print(time.process_time() - start, flush=True)
"""


def waiting(cells, users, **downlink):
    users = {"count": users, "file_mbyte": 1e6, "deadline_s": 30, "grace_s": 0}
    return {"bounds": False, "downlink": {"cells": {"count": cells}, "users": users, **downlink}}


FLOW = {"interval_ms": {"exponential": 10}, "size_byte": 200, "budget_ms": 50}
CALLS = {"cells": {"count": 20}, "users": {"count": 100, "stay_s": 100, "packets": FLOW}}
VOICE = {"clock": {"slot_ms": 1, "slots_per_frame": 1000}, "bounds": False, "downlink": CALLS}
LOOPS = {
    "4 cells, 40 users": (waiting(4, 40), FAIR, 100),
    "57 cells, 570 users": (waiting(57, 570), FAIR, 10),
    "4 cells, a plain rule": (waiting(4, 40), "plain", 10),
    "8 subbands": (waiting(4, 40, link={"subbands": 8}), FAIR, 10),
    "NR": (urban_macro(7, 2.5, *AS_SIONNA), FAIR, 1),
    "NR with Doppler, HARQ and load": (urban_macro(7, 2.5, *EVERYTHING), FAIR, 1),
    "NR with packets": (urban_macro(7, 2.5, LOADED, {}, {"packets": FLOW | {"size_byte": 4000}}), "m-lwdf", 1),
    "packets": (VOICE, "m-lwdf", 1),
    "packets under edf": (VOICE, "edf", 1),
    "small trials": ({"extends": "pra", "bounds": False}, "edf", 200),
    "small trials with bounds": ("pra", "edf", 50),
}
LARGE = {
    title: (scenario | {"bounds": False}, policy, 1)
    for title, scenario, policy in (
        ("170 subbands", subbands(10, "shannon"), FAIR),
        ("170 subbands on NR", subbands(10, "nr"), FAIR),
        ("lcpa-ahead, 400 devices", devices(10, each=20, coherence_s=0.5), "lcpa-ahead"),
        ("sum-rate, 1,000 pairs", pairs(10), "sum-rate"),
        ("the same with caps of 0.01 mW", pairs(10, max_power_mw=0.01), "sum-rate"),
        ("sum-rate, 1,000 links in cells", links(10), "sum-rate"),
        ("max-min, 1,000 pairs", pairs(10), "max-min"),
    )
}
FIRST_RUNS = {
    "pra, edf": "pra --policy edf",
    "pra, four policies": f"pra --policy edf --policy {FAIR} --policy optimal --policy opportunistic",
    "urban-macro": f"urban-macro --policy {FAIR}",
    "highway on NR": "highway --policy edf --set downlink.link.model=nr --set clock.slot_ms=1",
    "xr (NR)": "xr --policy m-lwdf --set downlink.users.count=21 --set downlink.users.stay_s=0.2",
}


def checkout(commit, folder):
    """The environment that runs this commit's netsim, with a cache of its own."""
    subprocess.run(
        f"git archive {commit} netsim policies scenarios | tar -x -C {folder}", shell=True, cwd=ROOT, check=True
    )
    Path(folder, "scenarios").rename(Path(folder, "policies", "netsim_scenarios"))
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
    return os.environ | {"PYTHONPATH": f"{folder}{os.pathsep}{folder}/policies", "NETSIM_CACHE": f"{folder}/cache"}


def loops(versions, scratch, cases=LOOPS, repeats=ROUNDS):
    """CPU time, the best of several rounds."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": scratch}
    timers = {name: subprocess.Popen([sys.executable, "-c", TIMER], env=env, **pipes) for name, env in versions.items()}

    def seconds(timer, case):
        print(json.dumps(case), file=timer.stdin, flush=True)
        return float(timer.stdout.readline())

    for title, case in cases.items():
        rounds = [{name: seconds(timer, case) for name, timer in timers.items()} for _ in range(repeats)]
        show(title, {name: min(each[name] for each in rounds) for name in timers})
    for timer in timers.values():
        timer.communicate()


def commands(versions, _):
    """Wall-clock time: the median of several short runs after one that compiles, and one sweep."""
    rounds = [{name: command_s(*SHORT_RUN.split(), env=env) for name, env in versions.items()} for _ in range(10)]
    show("the short run", {name: statistics.median(each[name] for each in rounds[1:]) for name in versions})
    for jobs in (1, 2):
        arguments = "run", *SWEEP, "--trials=1650", f"--jobs={jobs}"
        show(f"a sweep with --jobs {jobs}", {name: command_s(*arguments, env=env) for name, env in versions.items()})


def first_run(versions, scratch):
    """The wait is the wall-clock time of one trial's command on an empty cache, less that of the same again."""
    for title, arguments in FIRST_RUNS.items():
        waits = {}
        for name, env in versions.items():
            command = [sys.executable, "-m", "netsim", "run", *arguments.split(), "--trials=1", "--fresh"]
            env = env | {"NETSIM_CACHE": tempfile.mkdtemp(dir=scratch)}
            times = [time.perf_counter()]
            for _ in range(2):
                subprocess.run(command, env=env, cwd=env["NETSIM_CACHE"], capture_output=True, check=True)
                times.append(time.perf_counter())
            waits[name] = (times[1] - times[0]) - (times[2] - times[1])
        show(title, waits)


def show(title, seconds):
    now = seconds.pop("now")
    others = ", ".join(f"{now / each:.2f} of {name}'s {each:.3g} s" for name, each in seconds.items())
    print(f"{title}: {now:.3g} s, {others}", flush=True)


if __name__ == "__main__":
    what, *commits = sys.argv[1:]
    with contextlib.ExitStack() as folders:
        scratch, *own = (folders.enter_context(tempfile.TemporaryDirectory()) for _ in range(len(commits) + 1))
        versions = {commit: checkout(commit, folder) for commit, folder in zip(commits, own, strict=True)}
        large = partial(loops, cases=LARGE, repeats=3)
        compare = {"loops": loops, "large": large, "commands": commands, "first-run": first_run}[what]
        compare(versions | {"now": dict(os.environ)}, scratch)
