from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

from netsim import InputError
from netsim.tasks import fit_curve, fit_file
from netsim.tools.curves import fit_folder
from netsim.tools.reproduce.lcpa_published import CURVES


@pytest.mark.parametrize(
    ("task", "first", "pair"),
    [
        ("cnn-mnist", None, (9.371, 0.7422)),
        ("svm-digits", None, (7.070, 0.8050)),
        ("cnn-mnist", 4, (7.428, 0.6936)),
        ("svm-digits", 4, (5.238, 0.7221)),
    ],
)
def test_the_authors_points_give_the_reference_fits(task, first, pair):
    fit = fit_curve(list(CURVES[task])[::-1], list(CURVES[task].values())[::-1], first)
    assert (fit.a, fit.b) == pytest.approx(pair, rel=1e-4)


def test_the_quoted_points_are_the_authors(data):
    for task, points in CURVES.items():
        assert pd.read_csv(data / f"lcpa/curve_{task.replace('-', '_')}.csv").to_numpy().tolist() == [
            list(point) for point in points.items()
        ]


def test_repeated_counts_are_fitted_together_and_count_once_for_first():
    samples = np.repeat([100, 400, 1600, 6400], 2)
    fit = fit_curve(samples, 2 * samples**-0.5 + np.array([0.01, -0.01] * 3 + [0, 0]), first=3)
    assert (fit.a, fit.b, fit.residual, fit.fitted, fit.doubts) == (*map(pytest.approx, (2, 0.5, 0.01)), 6, ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("samples,accuracy\n10,.5\n20,.7\n40,.8", "table of accuracies"),
        ("samples,error\n10,.5\n20,.7\n40,.8", "doesn't fall.*accuracies"),
        ("samples,error\n10,50\n20,30\n40,20", "line 2: .*percentages"),
        ("samples,error\n10,50%\n20,30%\n40,20%", "line 2: .*percentage"),
        ("samples,Error (%)\n10,.5\n20,.3\n40,.2", "line 1: .*percentages"),
        ("samples,error\n10,.5\n20,.5\n40,.5", "doesn't fall"),
        ("samples,error\n10,.5\n20,.5\n40,.499", "doesn't fall"),
        ("samples,error\n10,.5\n20,.3\n40,.1\n80,.15\n160,.2", "rises from 0.1 at 40 samples.*first 3 points"),
        ("samples,error\n10,.5\n20,.3\n20,.2", "too few points"),
        ("samples,error\n10,.5\n20,0\n40,0", "drops at once"),
        ("samples,error\n0,.9\n20,.3\n40,.2", "line 2: samples should be a count"),
        ("samples,error\n10,.9\n20,.3\n40,-.2", "line 4: error should be from 0 to 1"),
    ],
)
def test_a_table_that_is_no_learning_curve_is_refused_with_the_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        fit_file(write("curve.csv", text))


def test_a_poor_fit_says_so():
    doubts = " ".join(fit_curve([10, 20, 40, 80, 160], [0.5, 0.3, 0.6, 0.2, 0.05]).doubts)
    assert "risen at 40 samples" in doubts
    assert "fits poorly" in doubts
    assert "but the curve has 0.05" in doubts


def test_the_command_prints_and_draws_the_fit_and_spares_other_files(command, write):
    write("$a^$.csv", "samples;error\n100;0,2\n400;0,1\n1600;0,05\n6400;0,01\n")
    status, output = command("fit", "$a^$.csv", "--first", 3, "--out", "out")
    assert (status, output.startswith("a = 2.000, b = 0.5000, RMS residual")) == (0, True)
    assert "Warning: At 6,400 samples the fit gives 0.025" in output
    assert Path("out/fit.png").read_bytes().startswith(b"\x89PNG")
    assert command("fit", "$a^$.csv", "--first", 5)[0] == 2
    mine = write("out/fit.csv", "mine")
    assert (command("fit", "$a^$.csv", "--out", "out")[0], mine.read_text()) == (2, "mine")


def test_each_file_is_fitted_into_a_folder_of_its_own():
    files = [
        "svm.csv",
        "svm.2.csv",
        "a/svm.csv",
        "results/curve-a/curve.csv",
        "results/curve-b/curve.csv",
        "../svm.csv",
    ]
    folders = [fit_folder(Path(each)) for each in files]
    assert (folders[0], len(set(folders))) == (Path("results/fit-svm"), len(files))


def test_a_floor_is_found_and_its_interval_covers_the_curve():
    samples, rng, covered = np.geomspace(20, 2000, 8), np.random.default_rng(0), 0
    exact = fit_curve(samples, 0.05 + 3 * samples**-0.7, floor=True)
    assert (exact.a, exact.b, exact.floor) == pytest.approx((3, 0.7, 0.05), rel=1e-5)
    assert fit_curve(samples, 3 * samples**-0.7, floor=True).floor == pytest.approx(0, abs=1e-7)
    noisy = 0.05 + 3 * samples**-0.7 + rng.normal(0, 0.004, (20, 8))
    for error in noisy:
        (low,), (high,) = (fit := fit_curve(samples, error, floor=True)).interval(5000)
        covered += low < 0.05 + 3 * 5000**-0.7 < high
    # Where the model is nearly linear, the interval is SciPy's standard error times Student's t.
    found, covariance = curve_fit(lambda v, at, a, b: at + a * (v**-b - 5000**-b), samples, error, (0.05, 3, 0.7))
    assert fit(5000) == pytest.approx(found[0], rel=1e-5)
    assert (high - low) / 2 == pytest.approx(2.571 * np.sqrt(covariance[0, 0]), rel=0.05)
    assert covered >= 17
    with pytest.raises(InputError, match="needs 4 different"):
        fit_curve(samples[:3], error[:3], floor=True)


def test_a_task_is_scored_with_its_fitted_floor(run, write):
    write("c.csv", "samples,error\n" + "\n".join(f"{v},{0.05 + 3 * v**-0.7}" for v in (20, 50, 200, 900, 3000)))
    task = {"curve": "c.csv", "floor": "fit", "sample_bits": 500}
    results = run({"uplink": {"tasks": {"t": task}, "devices": [{"task": "t"}]}}, ["lcpa"])
    expected = 0.05 + 3 * results.devices["samples"][0] ** -0.7
    assert results.trials["classification_error"][0] == pytest.approx(expected, rel=1e-5)
