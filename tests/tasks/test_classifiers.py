import os

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from netsim import InputError
from netsim.tasks import Classifier, Data, Schedule, measure_curve
from netsim.tasks.examiner import Named, find
from netsim.tasks.paper import SCHEDULES, CnnMnist, SvmDigits
from netsim.tasks.testing import subset

X, Y = load_digits(return_X_y=True)


def examiner(model, x=X, y=Y, name="mine", **members):
    members |= {"data": lambda _: Data.split(x, y), "model": lambda _: model()}
    return Named(name, type("Mine", (Classifier,), members)(), "").load()


def test_the_svm_on_all_its_data_is_the_papers_split():
    wrong = SVC(gamma=0.001).fit(X[:1000], Y[:1000]).predict(X[1000:]) != Y[1000:]
    curve = measure_curve("svm-digits", [30, 1000], seeds=2).pivot(index="samples", columns="subset", values="error")
    assert curve.loc[1000].tolist() == [wrong.mean()] * 2
    assert 0.2 < curve.loc[30, 0] != curve.loc[30, 1] > 0.2


def test_the_cnn_has_the_papers_layers_and_learns():
    class Small(CnnMnist):
        def data(self):
            images = np.pad(np.kron(X.reshape(-1, 1, 8, 8) * 15, np.ones((3, 3))), [(0, 0), (0, 0), (2, 2), (2, 2)])
            return Data(images[:1000], Y[:1000], images[1000:1200], Y[1000:1200])

    cnn = Small(schedule=Schedule(steps=40, batch=16))
    weights = [tuple(each.shape) for each in cnn.model().parameters() if each.ndim > 1]
    assert weights == [(32, 1, 5, 5), (64, 32, 5, 5), (128, 3136), (10, 128)]
    assert Named("small", cnn, "").load().error(300, (1,)) < 0.45


def test_the_quick_cnn_on_mnist_is_near_the_authors(data):
    cnn = find("cnn-mnist", data / "mnist").load()
    assert (cnn.size, len(cnn.data.test_y), cnn.data.sample_bits) == (60_000, 1000, 6276)
    assert cnn.error(500, (7,)) == pytest.approx(0.076, abs=0.03)


def test_the_full_schedule_is_the_papers_and_the_quick_one_grows_with_large_sets():
    full, quick = SCHEDULES["full"], SCHEDULES["quick"]
    assert {(full.steps_for(60_000), full.batch, full.rate_at(step, 5000)) for step in (0, 4999)} == {(5000, 100, 1e-4)}
    assert [quick.steps_for(samples) for samples in (100, 3200, 10_000)] == [200, 200, 625]


def test_larger_subsets_hold_smaller_ones_of_the_same_seed():
    data = SvmDigits().data()
    assert (subset(data, 200, (1,)).train_x[:50] == subset(data, 50, (1,)).train_x).all()
    assert (subset(data, 50, (2,)).train_x != subset(data, 50, (1,)).train_x).any()


@pytest.mark.parametrize("kind", ["torch", "forest"])
def test_a_random_model_follows_the_seed_and_nothing_else(kind):
    import torch

    def model():
        if kind == "forest":
            return make_pipeline(RandomForestClassifier(3))
        return torch.nn.Sequential(torch.nn.Dropout(0.2), torch.nn.Linear(64, 10))

    labels, errors = np.array(list("abcdefghij"))[Y], []
    for name, seed in (("one", 1), ("another", 1), ("one", 2)):
        torch.manual_seed(len(errors))
        errors.append(examiner(model, X / 16, labels, name, schedule=Schedule(40, rate=0.05)).error(400, (seed,)))
    assert 0.4 > errors[0] == errors[1] != errors[2]


@pytest.mark.parametrize("form", ["text", "frame", "sparse"])
def test_samples_may_be_text_a_frame_or_sparse(form):
    y = np.arange(200) % 2
    words = [("spam", "ham")[label] for label in y]
    x, steps = {
        "text": ([f"{word} number{index}" for index, word in enumerate(words)], [CountVectorizer()]),
        "frame": (pd.DataFrame({"w": words, "n": range(200)}), [make_column_transformer((OneHotEncoder(), ["w"]))]),
        "sparse": (sparse.coo_matrix(np.eye(2)[y]), []),
    }[form]
    own = examiner(lambda: make_pipeline(*steps, MultinomialNB()), x, y)
    assert (own.error(100, (1,)), own.data.sample_bits) == (0, None)


def test_bits_follow_from_the_data():
    rng, y = np.random.default_rng(0), np.arange(30) % 3
    assert SvmDigits().data().sample_bits == 8 * 8 * 5 + 4
    assert Data.split(rng.random((30, 2, 3), np.float32), y).sample_bits == 6 * 32 + 2
    assert Data.split(rng.integers(-8, 8, (30, 20)), y).sample_bits == 20 * 4 + 2


def test_a_training_that_a_power_cut_left_empty_is_done_again(own_trainings_and_no_download):
    svm = find("svm-digits").load()
    error = svm.error(50, (1,))
    (kept,) = own_trainings_and_no_download.rglob("*.txt")
    kept.write_text("")
    assert svm.error(50, (1,)) == error


def test_no_sample_is_all_wrong_and_one_sample_is_always_its_label():
    svm = find("svm-digits").load()
    assert (svm.error(0, (1,)), svm.error(1, (1,))) == (1, pytest.approx(0.9, abs=0.01))


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ((X[100:1100], Y[100:1100], X[1001:], Y[1001:]), "99 of the 796 test samples are also training samples"),
        ((X[:1000], X[1000:], Y[:1000], Y[1000:]), "The order is"),
        ((X[:1000], Y[:1000] / 7, X[1000:], Y[1000:] / 7), "class labels"),
        ((X[:1000], Y[:1000], X[1000:], Y[1000:].astype(str)), "same kind"),
    ],
)
def test_data_that_would_give_a_false_error_is_refused(parts, message):
    with pytest.raises(ValueError, match=message):
        Data(*parts)


def test_a_model_that_is_no_classifier_of_this_data_is_named():
    import torch

    with pytest.raises(InputError, match=r"mine failed on 100 samples.*regressor"):
        examiner(LinearRegression).error(100, (1,))
    with pytest.raises(InputError, match="one output for each of the 10 labels, not 12"):
        examiner(lambda: torch.nn.Linear(64, 12), name="wide", schedule=Schedule(1)).error(20, (1,))
    with pytest.raises(InputError, match="not finite"):
        examiner(lambda: torch.nn.Linear(64, 10), np.where(X == 16, np.nan, X), schedule=Schedule(1)).error(20, (1,))


def test_a_killed_curve_carries_on_where_it_stopped(blobs, cli, command):
    arguments = "curve", "blobs.py:Blobs", "--sizes", "20,40,80", "--seeds", 2, "--jobs", 1
    assert cli(*arguments, env=os.environ | {"DIE_AT": "80"}).returncode == 9
    assert command(*arguments)[0] == 0
    assert [size for size in blobs() if size <= 80] == [20, 40, 80, 80, 20, 40, 80]
    trainings, curve = (pd.read_csv(f"results/curve-Blobs/{name}.csv") for name in ("trainings", "curve"))
    assert curve["error"].tolist() == pytest.approx(trainings.groupby("samples")["error"].mean().tolist())
    assert command("fit", "results/curve-Blobs/curve.csv")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("svm-digit", "Did you mean 'svm-digits'"),
        ("svm-digits --sizes 100,1001", "has 1,000 samples"),
        ("svm-digits --sizes ten", "whole numbers"),
        ("svm-digits --seeds 0", "at least 1"),
        ("svm-digits --schedule full", "only on cnn-mnist"),
        ("svm-digits --out curve.csv", "names a folder"),
        ("cnn-mnist --mnist .", "has no train-images"),
        ("pathlib:Path", "subclass of netsim.tasks.Classifier"),
    ],
)
def test_a_curve_that_cannot_be_measured_is_bad_input(command, arguments, message):
    status, output = command("curve", *arguments.split())
    assert (status, message in output) == (2, True), output
