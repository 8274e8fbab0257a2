import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from typer.testing import CliRunner

import netsim
from netsim.cli import app

STORED = Path(__file__).parent / "weights"
TINY = {"use": "dnn-unsupervised", "share_weights": False, "hidden_nodes": 4, "constraint": "penalty"}


@pytest.fixture
def saved(small):
    return netsim.train(small, TINY, samples=4, epochs=1, out="tiny.safetensors", progress=False)


def test_the_command_writes_weights_that_plan_as_a_run_would_train_them(run, trainings):
    arguments = "train pra --policy price-net --out w/p.safetensors --samples 5 --epochs 2 --seed 3"
    done = CliRunner().invoke(app, [*arguments.split(), "--set", "downlink.users.count=7"])
    assert done.exit_code == 0 and "validation_loss" in done.stdout
    train = {"samples": 5, "epochs": 2, "seed": 3, "set": {"downlink.users.count": 7}}
    policies = [{"use": "price-net", "weights": "w/p.safetensors"}, {"use": "price-net", "train": train, "label": "b"}]
    results = run("pra", policies)
    assert results.trials["planned_time_s"].nunique() == len(trainings) == 1
    assert "5 error-free forecasts of up to 7 users and 30 frames, for 2 epochs from seed 3" in results.about.notes[0]


@pytest.mark.usefixtures("no_figures")
def test_a_file_brings_its_own_arguments_and_new_weights_are_never_answered_from_old_results(saved, run, small):
    entry = {"use": "dnn-unsupervised", "weights": "tiny.safetensors"}
    first = run(small, [entry, saved], out="out").trials["planned_time_s"]
    assert first[0] == first[1]
    netsim.train(small | {"policies": [TINY | entry]}, "dnn-unsupervised", samples=4, seed=1, out=entry["weights"])
    assert run(small, [entry], out="out").trials["planned_time_s"][0] != first[0]


@pytest.mark.parametrize(
    ("entry", "overrides", "message"),
    [
        ({}, {"downlink.users.count": 41}, "takes at most 40 users, and the trials have 41. Train it on this scenario"),
        ({}, {"downlink.users.deadline_s": 9}, "takes at most 8 frames"),
        ({"use": "price-net"}, {}, "holds the weights of DnnUnsupervised"),
        ({"share_weights": True}, {}, "was trained with share_weights: false"),
        ({"train": {"epochs": 2}}, {}, "it has its weights already"),
        ({"weights": 3}, {}, "should be the path"),
    ],
)
def test_weights_that_do_not_fit_are_refused(entry, overrides, message, saved, run, small):
    with pytest.raises(netsim.InputError, match=message):
        run(small, [{"use": "dnn-unsupervised", "weights": "tiny.safetensors"} | entry], overrides=overrides)


def test_foreign_damaged_and_later_files_are_refused(saved, run, small):
    path, tensors = Path("tiny.safetensors"), saved.trained.weights
    with safetensors.safe_open(path, "numpy") as file:
        header = file.metadata()
    torch.save({}, "pickled")
    save = safetensors.numpy.save
    for content, message in [
        (path.read_bytes()[:-9], "damaged"),
        (Path("pickled").read_bytes(), "not a weights file"),
        (save(tensors), "not a weights file"),
        (save(tensors, header | {"format_version": "99"}), "Upgrade netsim"),
        (save(tensors, header | {"record": "{}"}), "damaged"),
        (save({name: each * np.nan for name, each in tensors.items()}, header), "NaN"),
        (save({name: each[:1] for name, each in tensors.items()}, header), "doesn't fit the network"),
    ]:
        path.write_bytes(content)
        with pytest.raises(netsim.InputError, match=message):
            run(small, [{"use": "dnn-unsupervised", "weights": str(path)}])


def test_train_refuses_what_would_destroy_a_file_or_has_no_one_answer(small, write, trainings):
    thesis = write("thesis.tex", "years of work")
    for scenario, policy, options, message in [
        (small, "price-net", {"out": thesis}, "is in the way"),
        (small, "price-net", {"out": thesis / "w"}, "not a writable folder"),
        (small, "optimal", {}, "nothing to train"),
        (small | {"sweep": {"downlink.cells.count": [2, 3]}}, "price-net", {}, "2 different networks"),
    ]:
        with pytest.raises(netsim.InputError, match=message):
            netsim.train(scenario, policy, **options)
    assert thesis.read_text() == "years of work" and not trainings


@pytest.mark.parametrize("name", ["price-net", "dnn-unsupervised", "dnn-supervised"])
def test_files_of_format_version_1_still_plan_as_they_did(name, run, small):
    """Never write these files again: they stand for those that users hold."""
    then = json.loads((STORED / "planned_time_s.json").read_text())[name]
    busy = {"downlink.users.file_mbyte": 10}
    entry = {"use": name, "weights": STORED / f"{name}-v1.safetensors"}
    now = run(small, [entry | ({"rates": "paper"} if name == "price-net" else {})], overrides=busy)
    assert now.trials["planned_time_s"][0] == pytest.approx(then, rel=1e-4)
