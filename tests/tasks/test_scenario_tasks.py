import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from netsim import InputError
from netsim.study.work import Job
from netsim.study.workers import pack
from netsim.tasks import measure_curve
from netsim.tasks.examiner import Examiner

GIVEN = {"a": 2, "b": 0.5, "sample_bits": 5000}
CURVE = "samples,error\n100,0.2\n400,0.1\n1600,0.05\n"


def scenario(tasks, **uplink):
    return {"uplink": {"tasks": tasks, "devices": [{"task": name} for name in tasks], **uplink}}


def two_blobs(**uplink):
    task = {**GIVEN, "classifier": "blobs.py:Blobs", "initial_samples": 20}
    return scenario({"x": task, "y": task | {"sample_bits": 20_000}}, measure=True, **uplink)


@pytest.mark.usefixtures("no_figures")
def test_a_stored_curve_gives_a_and_b_and_an_edit_is_noticed(run, write):
    write("base/curve.csv", CURVE)
    write("base/s.yaml", "uplink: {tasks: {x: {curve: curve.csv, sample_bits: 5000}}, devices: [{task: x}]}")
    given = run(scenario({"x": GIVEN}), ["lcpa"]).trials["objective"][0]
    fitted = run("base/s.yaml", ["lcpa"], out="out")
    assert fitted.trials["objective"][0] == pytest.approx(given)
    assert "fitted to curve.csv: a = 2.000, b = 0.5000" in fitted.about.notes[0]
    write("base/curve.csv", "samples,error\n100,0.4\n400,0.2\n1600,0.1\n")
    assert run("base/s.yaml", ["lcpa"], out="out").trials["objective"][0] == pytest.approx(2 * given)


def test_setting_a_curve_drops_the_inherited_a_and_b(model, write):
    write("curve.csv", CURVE + "6400,0.04\n")
    uplink = model("lcpa", "uplink", uplink__tasks__cnn__curve="curve.csv", uplink__tasks__cnn__first=3)
    assert uplink.tasks[0].told == pytest.approx((2, 0.5, 0))


def test_a_classifier_alone_is_extrapolated_from_no_more_than_its_initial_samples(model, blobs):
    uplink = model(scenario({"x": {"classifier": "blobs.py:Blobs", "initial_samples": 60}}), "uplink")
    assert blobs() == []
    (task,) = uplink.tasks
    assert (sorted(set(blobs())), task.sample_bits, task.examiner) == ([15, 24, 38, 60], 40 * 64 + 2, None)
    a, b, _ = task.told
    assert a * 60**-b == pytest.approx(measure_curve("blobs.py:Blobs", [60], seeds=5)["error"].mean(), abs=0.06)
    assert "extrapolated from 60 samples" in " ".join(uplink.notes)


def test_measured_error_is_the_worst_test_error_on_the_samples_collected(run):
    svm = {**GIVEN, "classifier": "svm-digits", "initial_samples": 10}
    results = run(scenario({"few": svm | {"sample_bits": 50_000}, "many": svm}, measure=True), ["max-min"], trials=2)
    for trial, samples in enumerate(results.devices.query("task == 'few'")["samples"]):
        error = measure_curve("svm-digits", [10 + samples], seeds=2)["error"][trial]
        row = results.trials.loc[trial]
        assert row["measured_error"] == row["few.measured_error"] == error > row["many.measured_error"]
    assert "uploaded all" not in " ".join(results.about.notes)


def test_uploading_all_the_data_there_is_gets_a_note(run):
    flood = scenario({"svm": {"a": 5, "b": 0.7, "classifier": "svm-digits"}}, measure=True)
    results = run(flood, ["lcpa"])
    assert results.devices["samples"][0] > 1000
    assert results.trials["measured_error"][0] == measure_curve("svm-digits", [1000], seeds=1)["error"][0]
    assert "uploaded all the data that there is" in " ".join(results.about.notes)
    notes = run("lcpa", ["max-min"], uplink__devices__1__max_samples=50).about.notes
    assert notes[1:] == ["Task svm: a device uploaded all its data (max_samples)."]


def test_a_training_is_shared_by_policies_points_workers_and_reruns(run, blobs, monkeypatch):
    policies = ["lcpa", {"use": "lcpa", "label": "twin"}, "max-min"]
    options = {"trials": 2, "sweep": {"uplink.tasks.y.actual.a": [2, 3]}, "progress": False}
    spread = run(two_blobs(), policies, jobs=2, **options)
    distinct = len(spread.devices.drop_duplicates(["trial", "task", "samples"]))
    assert len(blobs()) == distinct <= 8
    run(two_blobs(), policies, **options)
    assert len(blobs()) == distinct
    monkeypatch.setenv("NETSIM_TRAININGS", "elsewhere")
    alone = run(two_blobs(), policies, **options)
    assert len(blobs()) == 2 * distinct
    pd.testing.assert_frame_equal(*(each.trials.drop(columns="decision_time_s") for each in (alone, spread)))


@pytest.mark.parametrize(("file", "old", "new"), [("seed.txt", "0", "1"), ("blobs.py", "d()", "d('manhattan')")])
@pytest.mark.usefixtures("no_figures")
def test_edited_code_or_data_is_never_answered_from_old_trainings(run, blobs, file, old, new):
    before = run(two_blobs(), ["lcpa"], out="out").trials["measured_error"][0]
    Path(file).write_text(Path(file).read_text().replace(old, new))
    assert run(two_blobs(), ["lcpa"], out="out").trials["measured_error"][0] != before


def test_trainings_are_done_again_when_the_model_reads_something_new_or_on_request(run, blobs, monkeypatch):
    code = Path("blobs.py")
    code.write_text(code.read_text().replace("Logged()", "Logged(shrink_threshold=float(os.environ['SHRINK']))"))
    counts = []
    for shrink, fresh in (("0.1", False), ("0.1", False), ("0.1001", False), ("0.1001", True)):
        monkeypatch.setenv("SHRINK", shrink)
        run(two_blobs(), ["equal-power"], fresh=fresh)
        counts.append(len(blobs()))
    assert counts == [2, 2, 4, 6]


def test_a_worker_needs_neither_the_code_nor_the_data_on_its_disk(model, blobs, monkeypatch):
    uplink = model(two_blobs(), "uplink")
    error, parcel = uplink.tasks[0].examiner.error(50, (1,)), pack(Job(uplink, range(1), []))
    Path("blobs.py").unlink()
    Path("seed.txt").unlink()
    monkeypatch.setenv("NETSIM_TRAININGS", "elsewhere")
    assert pickle.loads(pickle.loads(parcel)[-1]).model.tasks[0].examiner.error(50, (1,)) == error
    assert blobs() == [50, 50]


def test_a_long_wait_is_announced(run, blobs, monkeypatch, capsys):
    monkeypatch.setattr(Examiner, "seconds", lambda *_: 30)
    run(two_blobs(), ["lcpa", "max-min"], trials=2)
    assert "up to 8 trainings: about 4 minutes" in capsys.readouterr().err


def test_policies_are_told_one_curve_and_scored_and_bounded_by_the_actual_one(run):
    right = run("lcpa", ["lcpa"], trials=3)
    told_wrong = run("lcpa", ["lcpa"], trials=3, uplink__tasks__cnn__b=0.89)
    misled = run("lcpa", ["lcpa"], trials=3, uplink__tasks__cnn={"b": 0.89, "actual": {"b": 0.69}})
    pd.testing.assert_frame_equal(misled.devices, told_wrong.devices)
    assert misled.trials["objective_bound"].tolist() == right.trials["objective_bound"].tolist()
    assert (misled.trials["objective"] > 1.01 * misled.trials["objective_bound"]).all()
    images = 300 + misled.devices.query("task == 'cnn'")["samples"].to_numpy()
    assert misled.trials["classification_error"].tolist() == pytest.approx(7.3 * images**-0.69)


def test_the_bundled_sweep_costs_nothing_only_at_the_actual_curve(run):
    trials = run("lcpa-robustness", ["lcpa"], trials=2).trials
    free = trials[np.isclose(trials["objective"], trials["objective_bound"], rtol=1e-6)]
    assert free[["uplink.tasks.cnn.a", "uplink.tasks.cnn.b"]].to_numpy().tolist() == [[7.3, 0.69]] * 2


@pytest.mark.parametrize(
    ("task", "uplink", "message"),
    [
        ({"sample_bits": 1}, {}, "needs a and b, or a curve, or a classifier"),
        ({"a": 1, "sample_bits": 1}, {}, r"x\.b.*go together"),
        ({"a": 1, "b": 1}, {}, "sample_bits.*needed"),
        ({**GIVEN, "curve": "c.csv"}, {}, "not both"),
        ({**GIVEN, "first": 3}, {}, "no curve"),
        ({**GIVEN, "actual": {"curve": "c.csv"}}, {}, r"actual\.curve.*can't be read"),
        (GIVEN, {"measure": True}, "needs a classifier"),
        ({**GIVEN, "classifier": "svm"}, {}, "no classifier is called"),
        ({"classifier": "svm-digits"}, {}, "at least 20 initial samples"),
        ({"classifier": "svm-digits", "initial_samples": 1001}, {}, "more than the 1,000"),
        ({**GIVEN, "classifier": "cnn-mnist"}, {"measure": True, "mnist": "no"}, r"uplink\.mnist.*not a folder"),
    ],
)
def test_an_incomplete_or_contradictory_task_is_refused(run, task, uplink, message):
    with pytest.raises(InputError, match=message):
        run(scenario({"x": task}, **uplink), ["lcpa"])


@pytest.mark.parametrize("key", ["schedule", "mnist", "tasks.cnn.classifier"])
def test_a_training_key_is_refused_when_nothing_is_trained(run, key):
    with pytest.raises(InputError, match="no effect"):
        run("lcpa", ["lcpa"], overrides={f"uplink.{key}": "full"})


def test_only_training_imports_torch_or_scikit_learn():
    script = """
import sys, netsim, netsim.cli
from netsim.scenario.load import load
from netsim.study.layout import check
check(load("lcpa-measured"))
netsim.run("lcpa", policies=["lcpa"], trials=1, jobs=1)
print({"torch", "sklearn"} & sys.modules.keys())
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
