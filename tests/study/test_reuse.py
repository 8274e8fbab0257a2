import importlib
import json
import os
import resource
import signal
import subprocess
import sys
import types
from pathlib import Path

import pytest

import netsim
from netsim.engine.uplink.state import Upload
from netsim.runtime import plugins, versions
from netsim.scenario.load import load
from netsim.world.models import model_of

pytestmark = pytest.mark.usefixtures("no_figures")


def test_only_what_is_new_is_computed(run, counter, assert_same):
    def computed(policies, trials, antennas):
        results = run("lcpa", policies, trials=trials, sweep={"uplink.antennas": antennas}, out="out")
        return len(counter.take()), results

    one, two = counter.entry(), counter.entry(label="half", part=0.5)
    # Users' code runs its first trial before stored ones are trusted, and again after a newly computed last one.
    assert computed([one], 3, [2])[0] == 3 + 1
    assert computed([one], 3, [2])[0] == 1
    assert computed([one], 5, [2])[0] == 1 + 2 + 1
    assert computed([one], 2, [2])[0] == 1
    assert computed([one, two], 5, [2])[0] == 1 + 5 + 1
    assert computed([one | {"label": "renamed"}], 5, [2])[0] == 1
    count, pieced = computed([one, two], 5, [4, 2])
    assert count == 2 * (5 + 1 + 1)
    assert_same(pieced, run("lcpa", [one, two], trials=5, sweep={"uplink.antennas": [4, 2]}))


def test_a_policy_that_a_swept_key_does_not_touch_runs_once(run, counter):
    sweep = {"policies.optimal.guard": [True, False], "downlink.users.count": [2, 3]}
    results = run("roadside", ["optimal", counter.entry()], trials=3, sweep=sweep)
    assert (len(counter.take()), len(results.trials)) == (3 + 1, 24)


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


def test_an_edited_plug_in_neighbour_or_data_file_is_never_answered_from_old_results(run, counter, write, capsys):
    def power():
        results = run("lcpa", [counter.entry()], out="out", uplink__channels="h.csv", uplink__antennas=1)
        return "Reused" in capsys.readouterr().err, results.devices.loc[0, "power_mw"]

    write("h.csv", "trial,device,antenna,re,im\n0,0,0,1e-5,0\n0,1,0,1e-5,0\n")
    assert [power(), power()] == [(False, 10), (True, 10)]
    counter.knobs.write_text("SHARE = 0.2\n")
    assert power() == (False, 4)
    counter.file.write_text(counter.file.read_text().replace("20 * SHARE", "10 * SHARE"))
    assert power() == (False, 2)
    write("h.csv", "trial,device,antenna,re,im\n0,0,0,2e-5,0\n0,1,0,1e-5,0\n")
    assert power() == (False, 2)


@pytest.mark.parametrize("as_instance", [False, True])
def test_an_edit_to_the_users_own_package_elsewhere_is_never_answered_from_old_results(
    run, write, monkeypatch, tmp_path, capsys, as_instance
):
    lab = f"lab_{as_instance}"
    write(f"installed/{lab}/__init__.py", "from . import settings")
    write(f"installed/{lab}/settings.py", f"import {lab}_base as base")
    base = write(f"installed/{lab}_base.py", "MW = 2")
    method = f"[{lab}.settings.base.MW, 1]"
    file = write(
        f"study/mine_{lab}.py",
        f"import netsim, {lab}\nclass Mine(netsim.PowerAllocator):\n def allocate(self, uplink): return {method}",
    )
    monkeypatch.syspath_prepend(tmp_path / "installed")
    monkeypatch.syspath_prepend(file.parent)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    policy = importlib.import_module(file.stem).Mine() if as_instance else f"{file}:Mine"

    def power():
        return run("lcpa", [policy], out="out").devices.loc[0, "power_mw"], "Reused" in capsys.readouterr().err

    assert [power(), power()] == [(2, False), (2, True)]
    base.write_text("MW = 7")
    assert power()[0] == 2  # as Python still runs what it imported
    importlib.reload(sys.modules[base.stem])
    assert [power(), power()] == [(7, False), (7, True)]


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


READS = """
import os, pathlib, numpy, netsim
def knob():
    return float(os.environ["KNOB"]) + float(pathlib.Path("knob.txt").read_text())
class Policy(netsim.Planner):
    def plan(self, forecast):
        return forecast.usable / knob()
def metric(trial):
    return {"knob": knob()}
def loss(distance_m, rng):
    return knob() * numpy.log10(distance_m)
"""


@pytest.mark.parametrize(
    "use",
    [{"policies": ["own.py:Policy"]}, {"metrics": ["own.py:metric"]}, {"downlink.channel.path_loss": "own.py:loss"}],
)
def test_a_changed_file_or_variable_that_users_code_reads_is_never_answered_from_old_results(
    run, write, monkeypatch, capsys, assert_same, use
):
    write("own.py", READS)
    scenario = {"downlink": {"users": {"count": 3, "deadline_s": 4}}, "policies": ["edf"]}
    reused = []
    for variable, text in (("20", "10"), ("25", "10"), ("25", "15"), ("20", "10")):
        monkeypatch.setenv("KNOB", variable)
        write("knob.txt", text)
        run(scenario, trials=3, overrides=use, out="out")
        reused.append(capsys.readouterr().err[:13])
        assert_same(netsim.load_results("out"), run(scenario, trials=3, overrides=use))
    assert reused == ["", "", "", "Reused 3 of 3"]


def test_fresh_replaces_what_the_first_trial_cannot_vouch_for(run, monkeypatch):
    class Rare(netsim.PowerAllocator):
        def allocate(self, uplink):
            return [1 if uplink.gain[0, 0] == first else float(os.environ["MW"]), 1]

    def powers(mw, **options):
        monkeypatch.setenv("MW", mw)
        run("lcpa", [Rare], trials=2, out="out", **options)
        return netsim.load_results("out").devices["power_mw"][::2].tolist()

    first = Upload(model_of(load("lcpa").points[0].scenario, "uplink").world(0)).view().gain[0, 0]
    assert [powers("2"), powers("3", fresh=True), powers("3")] == [[1, 2], [1, 3], [1, 3]]


def test_trials_are_not_reused_under_another_version_of_a_library(run, monkeypatch, capsys):
    for scipy in ("1.0", "2.0", "1.0+other.build"):
        monkeypatch.setitem(versions.libraries(), "scipy", scipy)
        run("lcpa", ["equal-power"], out="out")
        assert ("Reused" in capsys.readouterr().err) == ("+" in scipy)


def test_state_that_leaks_between_trials_is_reported_also_when_they_are_reused(run, write):
    code = "import netsim\nCALLS = []\nclass Leaky(netsim.PowerAllocator):\n def allocate(self, uplink):\n"
    write(
        "leaky.py",
        code + "  CALLS.append(1)\n  return [len(CALLS), 1]\nclass Sound(Leaky):\n allocate = lambda *_: [1, 1]",
    )
    for _ in range(2):
        notes = run("lcpa", ["leaky.py:Leaky", "leaky.py:Sound"], trials=3, out="out").about.notes
        (note,) = (each for each in notes if "repeated" in each)
        assert note.startswith("The numbers of Leaky can't be repeated")


def test_classes_that_differ_only_in_their_data_are_not_taken_for_each_other(run):
    def giving(powers):
        return type("Made", (netsim.PowerAllocator,), {"allocate": lambda self, uplink: powers})

    policies = [{"use": giving([mw, 1]), "label": str(mw)} for mw in (2, 3)]
    assert run("lcpa", policies).devices["power_mw"][::2].tolist() == [2, 3]


def test_a_plug_ins_large_global_is_never_read(run):
    class Buffer:
        def __reduce__(self):
            read.append(self)
            return Buffer, ()

    class Mine(netsim.PowerAllocator):
        def allocate(self, uplink):
            return [1, bool(buffer)]

    read, buffer = [], Buffer()
    run("lcpa", [Mine()], out="out")
    assert not read


@pytest.mark.parametrize("damage", [lambda old: old[:200], lambda old: old[:300] + b"\xff" * 64 + old[364:]])
def test_a_damaged_piece_is_computed_again(run, assert_same, damage):
    whole = run("pra", ["edf"], trials=3)
    run("pra", ["edf"], trials=3, out="out")
    for piece in Path("out/pieces").rglob("*.npz"):
        piece.write_bytes(damage(piece.read_bytes()))
    assert_same(run("pra", ["edf"], trials=3, out="out"), whole)


@pytest.mark.parametrize(("stop", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_a_stopped_run_carries_on_to_the_same_numbers(cli, run, counter, write, assert_same, stop, status):
    write("s.yaml", json.dumps({"extends": "lcpa", "trials": 30, "policies": [counter.entry(wait_s=0.06), "lcpa"]}))
    counter.trap(25, stop)
    # Tests started in a shell's background ignore SIGINT, and so would the command.
    stopped = cli("run", "s.yaml", "--jobs", 1, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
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


@pytest.mark.parametrize(
    "source",
    [
        "def act(x):\n    return VALUE",
        "def inner():\n    return VALUE\ndef act(x):\n    return inner()",
        "table = [VALUE]\ndef act(x):\n    return table[0]",
        "def make(table):\n    return lambda x: table[0]\nact = make([VALUE])",
        "def plain(x, y):\n    return VALUE\nact = functools.partial(plain, y=0)",
        "@functools.cache\ndef act(x):\n    return VALUE",
        "class Agent:\n    def __call__(self, x):\n        return VALUE\nact = Agent()",
        "class Agent:\n    def predict(self, x):\n        return VALUE\nact = Agent().predict",
    ],
)
@pytest.mark.parametrize("name", ["__main__", "agent"])
def test_code_that_is_an_argument_is_known_by_what_it_does_and_not_by_its_name(monkeypatch, source, name):
    def key(value):
        module = types.ModuleType(name)
        monkeypatch.setitem(sys.modules, name, module)
        exec(f"import functools\n{source}".replace("VALUE", value), vars(module))
        return plugins.state_digest({"act": module.act})

    assert key("1") == key("1") != key("2")
