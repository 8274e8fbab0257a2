import contextlib
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import netsim
from netsim.runtime import versions
from netsim.scenario.load import load
from netsim.study.layout import check, lay_out
from netsim.study.workers import Cluster, _work_on, pack

FAILING = """
import os
import netsim

class Flaky(netsim.PowerAllocator):
    def allocate(self, uplink):
        if uplink.gain[0, 0] < 3e-10:
            return divide(1, 0)
        return [1, 1]

class Crash(netsim.PowerAllocator):
    def allocate(self, uplink):
        os._exit(3)

def divide(a, b):
    return a / b
"""


def test_a_failing_policy_costs_only_its_own_means_and_can_be_replayed(cli, write):
    write("failing.py", FAILING)
    done = cli(
        "run", "lcpa", "--policy=failing.py:Flaky", "--policy=lcpa", "--trials=9", "--sweep=uplink.antennas=4,64"
    )
    assert done.returncode == 1
    assert 'failing.py", line 16, in divide' in done.stderr
    assert "netsim/engine" not in done.stderr
    results = netsim.load_results("results/lcpa")
    means = results.summary.query("metric == 'objective'").set_index(["uplink.antennas", "policy"])["mean"]
    assert means.isna().to_dict() == {(4, "lcpa"): False, (4, "Flaky"): True, (64, "Flaky"): False, (64, "lcpa"): False}
    assert results.compare("lcpa").query("`uplink.antennas` == 4")["difference"].isna().all()
    (failure,) = results.failures.itertuples()
    assert 0 < failure.failed_trials == results.trials["objective"].isna().sum() < 9
    assert failure.replay in done.stderr
    replay = cli(*shlex.split(failure.replay)[1:])
    assert replay.returncode == 1
    assert f"Flaky failed in trial {failure.trial}: ZeroDivisionError" in replay.stderr
    assert netsim.load_results("results/lcpa").about == results.about


def test_a_worker_that_is_killed_costs_nothing(run, counter, assert_same):
    counter.trap(5, "SIGKILL")
    options = {"policies": [counter.entry(), "optimal"], "trials": 12, "sweep": {"downlink.users.count": [3, 6]}}
    survived = run("roadside", jobs=2, **options)
    assert not Path(f"{counter.log}.trap").exists()
    assert str(os.getpid()) not in counter.take()
    assert_same(survived, run("roadside", **options))


def test_a_policy_that_always_kills_its_worker_is_named_and_the_rest_finishes(run, write):
    write("failing.py", FAILING)
    with pytest.raises(netsim.PolicyError, match=r"Crash failed in trial \d.*worker died") as failure:
        run("lcpa", ["failing.py:Crash", "equal-power"], trials=4, jobs=2)
    trials = failure.value.results.trials
    assert trials["objective"].notna().tolist() == [False] * 4 + [True] * 4


def test_policies_from_a_script_and_its_modules_run_on_workers(write):
    write("helpers.py", "import numba\n@numba.njit\ndef twice(x):\n    return 2 * x\n")
    script = """
import netsim
from helpers import twice
class Mine(netsim.Scheduler):
    @netsim.compiled
    def priority(self, slot):
        return twice(slot.rate_bps)
trials = netsim.run("pra", policies=[Mine(), "max-rate"], trials=4, jobs=2).trials
print(trials.groupby("trial")["transmission_time_s"].nunique().tolist())
"""
    done = subprocess.run([sys.executable, write("script.py", script)], capture_output=True, text=True, timeout=200)
    assert done.stdout == "[1, 1, 1, 1]\n", done.stderr


ANNOTATED = """
from dataclasses import dataclass
from typing import TYPE_CHECKING
import netsim
if TYPE_CHECKING:
    from numpy.typing import ArrayLike
@dataclass
class Fixed(netsim.PowerAllocator):
    mw: float
    spare: ArrayLike | None = None
    def allocate(self, uplink: netsim.Uplink) -> ArrayLike:
        return [self.mw, 1]
"""


def test_a_dataclass_with_annotations_for_a_type_checker_runs_on_workers(run, write):
    entry = {"use": f"{write('annotated.py', ANNOTATED)}:Fixed", "mw": 2}
    assert run("lcpa", [entry], trials=4, jobs=2).devices["power_mw"].tolist() == [2, 1] * 4
    with pytest.raises(netsim.InputError, match="mw should be a number"):
        run("lcpa", [entry | {"mw": "2"}])


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """A real scheduler without netsim, and two workers on loopback, in a folder that holds none of the user's files."""
    home, dask = tmp_path / "elsewhere", [sys.executable, "-m", "dask"]
    home.mkdir()
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "5s")  # a dead worker is otherwise tried for 30 s
    shared = [
        "--host=127.0.0.1",
        "--no-dashboard",
        "--dashboard-address=127.0.0.1:0",
        f"--scheduler-file={home / 'at.json'}",
    ]
    without_netsim = "--preload=import sys; sys.modules['netsim'] = None"
    worker = [*dask, "worker", "--nthreads=1", "--no-nanny", *shared]
    with contextlib.ExitStack() as stack:
        processes = []
        for command in ([*dask, "scheduler", "--port=0", without_netsim, *shared], worker, worker):
            processes.append(stack.enter_context(subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL)))
            stack.callback(processes[-1].kill)
        for _ in range(600):
            with contextlib.suppress(OSError, ValueError):
                address = json.loads((home / "at.json").read_text())["address"]
                break
            time.sleep(0.1)
        from distributed import Client

        with Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes[1:]


def test_a_cluster_gives_the_same_numbers_when_a_worker_is_killed_midway(run, counter, cluster, write, assert_same):
    address, workers = cluster
    draws = np.random.default_rng(0).normal(0, 1e-5, (20, 2, 2))
    rows = [
        f"{trial},{device},0,{draws[trial, device, 0]},{draws[trial, device, 1]}" for trial, device in np.ndindex(20, 2)
    ]
    write("h.csv", "\n".join(["trial,device,antenna,re,im", *rows]))
    options = {"policies": [counter.entry(), "edf"], "trials": 20, "uplink__channels": "h.csv", "uplink__antennas": 1}
    counter.trap(8, "SIGKILL")
    there = run("roadside", cluster=address, jobs=None, **options)
    assert sorted(str(each.poll()) for each in workers) == ["-9", "None"]
    assert set(counter.take()) == {str(each.pid) for each in workers}
    assert_same(there, run("roadside", **options))


def test_a_job_is_whole_without_the_users_files(counter, write, tmp_path):
    channels = write("h.csv", "trial,device,antenna,re,im\n0,0,0,1e-5,0\n0,1,0,1e-5,0\n")
    study = load({"uplink": {"channels": "h.csv", "antennas": 1}}, policies=[counter.entry()], trials=1)
    write("job", pack(lay_out(study, check(study), False).jobs[0]))
    for file in (channels, counter.file, counter.knobs):
        file.unlink()
    code = "import pickle; from netsim.study.work import work; j = pickle.loads(pickle.load(open('job', 'rb'))[-1]); "
    code += "print(work(j, tuple(j.entrants), j.trials, 1).pieces[0].tables['devices']['power_mw'][0])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "10.0\n"


def test_a_worker_with_edited_built_in_policies_is_refused(write, monkeypatch, tmp_path):
    study = load("lcpa", policies=["equal-power"], trials=1)
    job = lay_out(study, check(study), False).jobs[0]
    parcel = pack(job)
    write("elsewhere/netsim_policies/__init__.py", "# edited")
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    monkeypatch.delitem(sys.modules, "netsim_policies")
    monkeypatch.setattr(versions, "source_digest", versions.source_digest.__wrapped__)
    with pytest.raises(netsim.InputError, match="a worker has another netsim_policies "):
        _work_on(parcel, tuple(job.entrants), job.trials, 1)


def test_a_cluster_gets_a_backlog_to_grow_by_and_is_not_waited_for_in_silence_or_for_ever(monkeypatch, capsys):
    from distributed import LocalCluster

    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, **options) as local, contextlib.closing(Cluster(local.scheduler_address)) as ours:
        assert ours.room() > 10  # Dask asks for a worker for each 5 s, and takes a new task for half a second
        local.sync(local.scheduler.retire_workers, list(local.scheduler.workers), close_workers=True)
        ours.room()
        assert "has no workers left" in capsys.readouterr().err
        monkeypatch.setattr("netsim.study.workers._PATIENCE_S", 0)
        with pytest.raises(ConnectionError, match="has had no workers"):
            ours.room()
