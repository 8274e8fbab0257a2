"""Which samples a measured task is trained, validated and tested on."""

import json

import numpy as np
import pytest

import netsim

SPY = """
import json
from pathlib import Path

import numpy as np
from sklearn.dummy import DummyClassifier

from netsim.tasks import Classifier, Data


class Logged(DummyClassifier):
    def fit(self, x, y):
        self.rows_ = x[:, 0].tolist()
        return super().fit(x, y)

    def predict(self, x):
        with Path("rows.log").open("a") as log:
            print(json.dumps([self.rows_, x[:, 0].tolist()]), file=log)
        return super().predict(x)


class Spy(Classifier):
    def data(self):  # a sample is its own number, and its label follows from that
        x = np.arange(500)[:, None]
        y = np.array(list("abcd"))[x[:, 0] % 4]
        return Data(x[:400], y[:400], x[400:], y[400:])

    def model(self):
        return Logged()
"""


class Equal(netsim.PowerAllocator):
    def allocate(self, uplink):
        return np.minimum(5, uplink.max_power_mw)


@pytest.fixture
def spied(run, write):
    """The run's notes, and the rows that each training learned from and was asked about."""

    def spied(devices, initial=0, **uplink):
        write("spy.py", SPY)
        log = write("rows.log", "")
        task = {"a": 5, "b": 0.7, "classifier": "spy.py:Spy", "initial_samples": initial}
        devices = [{"task": "x", "path_loss_db": 70} | each for each in devices]
        results = run({"uplink": {"measure": True, "tasks": {"x": task}, "devices": devices} | uplink}, [Equal()])
        trainings = [json.loads(line) for line in log.read_text().splitlines()]
        # On all 400, netsim knows and times a classifier.
        return " ".join(results.about.notes), [each for each in trainings if len(each[0]) < 400]

    return spied


def test_it_trains_on_the_labels_that_were_uploaded_while_they_last(spied):
    devices = [{"labels": [0], "max_samples": 150}, {"labels": [1, 3], "max_samples": 31}]
    notes, ((trained, tested),) = spied(devices, initial=8)
    assert np.bincount(np.array(trained) % 4).tolist() == [100, 2 + 16, 2, 2 + 15]
    assert tested == list(range(400, 500))
    assert "all the data of a label" in notes
    assert "the labels 0 to 3 stand for Spy's in sorted order, from 'a' to 'd'" in notes


@pytest.mark.parametrize(("asked", "each", "held"), [(10, 10, 30), (70, 70, 100), (1000, 100, 100)])
def test_validation_samples_are_never_trained_or_tested_on(spied, asked, each, held):
    notes, (*tests, (trained, _)) = spied([{}], initial=20, feedback={"every_s": 2, "validation_samples": asked})
    validation = set().union(*(rows for _, rows in tests))
    assert {len(set(rows)) for _, rows in tests} == {each}
    assert len(validation) == held
    assert validation | set(trained) == set(range(400))
    assert all(validation.isdisjoint(rows) for rows in (trained, *(rows for rows, _ in tests)))
    assert ("not independent" in notes) == (3 * each > held)


def test_feedback_is_refused_if_no_sample_is_left_for_it(spied):
    with pytest.raises(netsim.InputError, match="initial_samples takes all 400"):
        spied([{}], initial=400, feedback={})


def test_a_learned_allocator_s_samples_train_no_classifier(model, write):
    from netsim.learning.uplink_samples import UplinkSamples

    write("spy.py", SPY)
    tasks = {"x": {"a": 5, "b": 0.7, "classifier": "spy.py:Spy", "initial_samples": 20}}
    uplink = model({"uplink": {"measure": True, "feedback": {}, "tasks": tasks, "devices": [{"task": "x"}]}}, "uplink")
    uplink.prepare(False, 0)
    log = write("rows.log", "")
    assert all(each.tasks[0].measured for each in UplinkSamples.draw(uplink, 3, "training").uplinks)
    assert not log.read_text()


def test_in_lcpa_skewed_lcpa_has_the_lowest_measured_error_and_the_formula_is_near_it(run):
    means = run("lcpa-skewed", trials=3).trials.groupby("policy")[["measured_error", "classification_error"]].mean()
    assert means["measured_error"].idxmin() == "lcpa"
    assert means["classification_error"]["lcpa"] == pytest.approx(means["measured_error"]["lcpa"], abs=0.06)
