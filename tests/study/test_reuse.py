import importlib
import json
import resource
import subprocess
import sys
from pathlib import Path

import pytest

import netsim


@pytest.fixture(autouse=True)
def without_figures(monkeypatch):
    monkeypatch.setattr("netsim.report.page._charts", lambda results: [])


def test_only_what_is_new_is_computed(run, counter, assert_same):
    def computed(policies, trials, antennas):
        results = run("lcpa", policies, trials=trials, sweep={"uplink.antennas": antennas}, out="out")
        return len(counter.take()), results

    one, two = counter.entry(), counter.entry(label="half", part=0.5)
    assert computed([one], 3, [2])[0] == 3
    assert computed([one], 3, [2])[0] == 0
    assert computed([one], 5, [2])[0] == 2
    assert computed([one], 2, [2])[0] == 0
    assert computed([one, two], 5, [2])[0] == 5
    assert computed([one | {"label": "renamed"}], 5, [2])[0] == 0
    count, pieced = computed([one, two], 5, [4, 2])
    assert count == 10
    assert_same(pieced, run("lcpa", [one, two], trials=5, sweep={"uplink.antennas": [4, 2]}))


def test_a_policy_that_a_swept_key_does_not_touch_runs_once(run, counter):
    sweep = {"policies.optimal.guard": [True, False], "downlink.users.count": [2, 3]}
    results = run("roadside", ["optimal", counter.entry()], trials=3, sweep=sweep)
    assert (len(counter.take()), len(results.trials)) == (3, 24)


def test_a_policy_that_ignores_the_forecast_runs_once_in_a_sweep_over_its_errors(run):
    trials = run("pra", ["edf", "optimal"], sweep={"downlink.forecast.gain_error_db": [0, 3, 6]}).trials
    assert trials.groupby("policy")["decision_time_s"].nunique().to_dict() == {"edf": 1, "optimal": 3}


def test_every_point_is_checked_before_the_first_runs(run, counter):
    with pytest.raises(netsim.InputError, match="forget should be between"):
        run(
            "roadside",
            [counter.entry(), "proportional-fair"],
            sweep={"policies.proportional-fair.forget": [0.1, 7]},
            out="out",
        )
    assert not counter.take()
    assert not Path("out").exists()


def test_an_edited_plug_in_neighbour_or_data_file_is_never_answered_from_old_results(run, counter, write):
    def power():
        results = run("lcpa", [counter.entry()], out="out", uplink__channels="h.csv", uplink__antennas=1)
        return len(counter.take()), results.devices.loc[0, "power_mw"]

    write("h.csv", "trial,device,antenna,re,im\n0,0,0,1e-5,0\n0,1,0,1e-5,0\n")
    assert [power(), power()] == [(1, 10), (0, 10)]
    counter.knobs.write_text("SHARE = 0.2\n")
    assert power() == (1, 4)
    counter.file.write_text(counter.file.read_text().replace("20 * SHARE", "10 * SHARE"))
    assert power() == (1, 2)
    write("h.csv", "trial,device,antenna,re,im\n0,0,0,2e-5,0\n0,1,0,1e-5,0\n")
    assert power() == (1, 2)


@pytest.mark.parametrize("as_instance", [False, True])
def test_an_edit_to_the_users_own_package_elsewhere_is_never_answered_from_old_results(
    run, write, monkeypatch, tmp_path, as_instance
):
    lab, calls = f"lab_{as_instance}", write("calls", "")
    write(f"installed/{lab}/__init__.py", "from . import settings")
    write(f"installed/{lab}/settings.py", f"import {lab}_base as base")
    base = write(f"installed/{lab}_base.py", "MW = 2")
    method = f"os.truncate({str(calls)!r}, 1) or [{lab}.settings.base.MW, 1]"
    file = write(
        f"study/mine_{lab}.py",
        f"import os, netsim, {lab}\nclass Mine(netsim.PowerAllocator):\n def allocate(self, uplink): return {method}",
    )
    monkeypatch.syspath_prepend(tmp_path / "installed")
    monkeypatch.syspath_prepend(file.parent)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    policy = importlib.import_module(file.stem).Mine() if as_instance else f"{file}:Mine"

    def power():
        calls.write_text("")
        return run("lcpa", [policy], out="out").devices.loc[0, "power_mw"], calls.stat().st_size

    assert [power(), power()] == [(2, 1), (2, 0)]
    base.write_text("MW = 7")
    assert power()[0] == 2  # as Python still runs what it imported
    importlib.reload(sys.modules[base.stem])
    assert [power(), power()] == [(7, 1), (7, 0)]


def test_a_class_redefined_in_a_notebook_is_not_answered_from_old_results(run):
    cell = "import netsim\nclass Mine(netsim.PowerAllocator):\n def allocate(self, uplink): return [{} * MW, 1]"
    scope, powers = {"__name__": "notebook"}, []
    for factor, mw in ((1, 2), (3, 2), (3, 4)):
        exec(cell.format(factor), scope)
        scope["MW"] = mw
        powers.append(run("lcpa", [scope["Mine"]()], out="out").devices.loc[0, "power_mw"])
    assert powers == [2, 6, 12]


def test_plug_ins_in_two_folders_each_get_their_own_neighbours(run, counter, write):
    other = write("other/counting.py", counter.file.read_text())
    write("other/knobs.py", "SHARE = 0.25")
    results = run("lcpa", [counter.entry(), counter.entry(use=f"{other}:Counting", label="other")])
    assert results.devices["power_mw"][::2].tolist() == [10, 5]


def test_a_piece_that_was_cut_short_is_computed_again(run, assert_same):
    whole = run("pra", ["edf"], trials=3)
    run("pra", ["edf"], trials=3, out="out")
    for piece in Path("out/pieces").rglob("*.npz"):
        piece.write_bytes(piece.read_bytes()[:200])
    assert_same(run("pra", ["edf"], trials=3, out="out"), whole)


@pytest.mark.parametrize(("signal", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_a_stopped_run_carries_on_to_the_same_numbers(cli, run, counter, write, assert_same, signal, status):
    write("s.yaml", json.dumps({"extends": "lcpa", "trials": 30, "policies": [counter.entry(wait_s=0.06), "lcpa"]}))
    counter.trap(25, signal)
    stopped = cli("run", "s.yaml", "--jobs", 1)
    assert (stopped.returncode, "Traceback" in stopped.stderr, len(counter.take())) == (status, False, 25)
    assert not Path("results/s/results.h5").exists()
    resumed = run("s.yaml", trials=None, out="results/s")
    assert 6 <= len(counter.take()) < 30
    assert_same(resumed, run("s.yaml", trials=None))


def test_a_full_disk_loses_nothing(cli, run, assert_same):
    earlier = run("pra", ["edf"], trials=2, out="out")
    full = cli(
        "run",
        "pra",
        "--policy=edf",
        "--trials=30",
        "--out=out",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000)),
    )
    assert (full.returncode, "Traceback" in full.stderr, "carries on" in full.stderr) == (1, False, True), full.stderr
    assert_same(netsim.load_results("out"), earlier)
    run("pra", ["edf"], trials=30, out="out")
    assert_same(netsim.load_results("out"), run("pra", ["edf"], trials=30))


def test_two_runs_into_one_folder_leave_one_whole_result(run, assert_same):
    command = [sys.executable, "-m", "netsim", "run", "lcpa", "--policy=lcpa", "--out=out", "--jobs=1"]
    runs = [subprocess.Popen([*command, f"--trials={trials}"], stdout=subprocess.DEVNULL) for trials in (300, 301)]
    assert [each.wait(200) for each in runs] == [0, 0]
    stored = netsim.load_results("out")
    assert_same(stored, run("lcpa", ["lcpa"], trials=len(stored.trials)))
    assert len(Path("out/trials.csv").read_text().splitlines()) == len(stored.trials) + 1
    assert f"{len(stored.trials)} trials" in Path("out/report.html").read_text("utf-8")
