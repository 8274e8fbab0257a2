from pathlib import Path

import pandas as pd
import pytest

from netsim.tasks.examiner import Examiner
from netsim.tasks.paper import CnnMnist, SvmDigits
from netsim.tools.reproduce import lcpa, lcpa_published, reproduce


@pytest.fixture
def known_curves(monkeypatch):
    """In place of hours of training, every classifier's error is 2 / √samples."""
    monkeypatch.setattr(CnnMnist, "data", lambda _: SvmDigits().data().only([0, 1] * 5000))
    monkeypatch.setattr(Examiner, "error", lambda _, samples, seed: 2 * samples**-0.5)
    monkeypatch.setattr(Examiner, "seconds", lambda *_: 0)


def test_table_1_reproduces_to_four_decimals_on_the_authors_channels(command, data):
    assert command("reproduce", "lcpa-table1", "--channels", data / "lcpa/channels_100_antennas.csv")[0] == 0
    table = pd.read_csv("results/lcpa-table1/table1.csv").dropna()
    assert (len(table), table["power_mw"].tolist()) == (6, table["published"].tolist())


def test_the_quoted_errors_are_the_authors(data):
    quoted = [
        (figure, x, error)
        for figure, curves in (("3b", lcpa_published.FIG3B), ("3c", lcpa_published.FIG3C))
        for curve in curves.values()
        for x, error in curve.items()
    ]
    theirs = pd.read_csv(data / "lcpa/fig3_published.csv")[["figure", "x", "error"]]
    assert sorted(quoted) == sorted(theirs.itertuples(index=False, name=None))


def test_fig_2_fits_what_was_measured_beside_the_published_pairs(known_curves):
    done = lcpa.fig2(Path("work"), seeds=1, jobs=1)
    fits = done.tables["fits"]
    assert (set(fits["a"]), set(fits["b"])) == ({2}, {0.5})
    assert fits["published a"].dropna().tolist() == [9.27, 6.94, 7.3, 5.2]
    assert list(done.figures) == ["fig2a", "fig2b", "fig2c"]


def test_fig_3b_counts_the_images_that_the_equations_give(known_curves, data):
    done = lcpa.fig3b(Path("work"), channels=data / "lcpa/channels_4_antennas.csv", jobs=1)
    assert done.tables["images-at-20-s"]["images"].tolist() == pytest.approx([1594.1, 1021.4, 1005.9], abs=0.25)


def test_fig_3c_sets_each_measured_error_beside_the_published_one(known_curves, run):
    done = reproduce("lcpa-fig3c", Path("out"), trials=3, jobs=1)
    row = pd.read_csv("out/errors.csv").set_index(["policy", "antennas"]).loc["max-min", 20]
    images = 300 + run("lcpa", ["max-min"], trials=3, uplink__antennas=20).devices.query("task == 'cnn'")["samples"]
    assert (row["measured_error"], row["published"]) == (pytest.approx((2 * images**-0.5).mean(), abs=5e-5), 0.071)
    assert "3 channel draws made afresh" in done.notes[0]
    assert "Against max-min, by paired intervals, lcpa-asymptotic is worse at" in done.notes[1]  # the SVM starves
