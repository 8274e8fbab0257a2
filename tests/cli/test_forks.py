"""On Linux, a command's workers are forks of it, unless users' code runs there."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import netsim

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
TRIALS = 300


def forks_of(process):
    """Those that have the command's own command line, in the order of their start."""
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    own = Path(f"/proc/{process.pid}/cmdline").read_bytes()
    return [int(each) for each in children if Path(f"/proc/{each}/cmdline").read_bytes() == own]


def test_a_fork_that_is_killed_costs_nothing(run):
    command = [sys.executable, "-m", "netsim", "run", "pra", "--policy=edf", "--set=bounds=false", "--jobs=2"]
    with subprocess.Popen([*command, f"--trials={TRIALS}", "--out=out"], stdout=subprocess.DEVNULL) as process:
        painters = int(len(os.sched_getaffinity(0)) > 1)
        while len(forks := forks_of(process)) < painters + 2:
            assert process.poll() is None
            time.sleep(0.01)
        os.kill(forks[-1], signal.SIGKILL)
    assert process.returncode == 0
    tables = netsim.load_results("out").trials, run("pra", ["edf"], TRIALS, overrides={"bounds": False}).trials
    pd.testing.assert_frame_equal(*(each.drop(columns="decision_time_s") for each in tables), check_exact=True)
