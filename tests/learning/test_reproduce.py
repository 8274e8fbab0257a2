from pathlib import Path

import pandas as pd
import pytest

from netsim.tools.reproduce import pra, pra_training, reproduce
from netsim.tools.reproduce.pra_training import Attempt, Runs, Setting


def test_fig2_has_the_four_methods_at_each_count_from_one_training_each(trainings):
    done = reproduce("pra-fig2", Path("out"), trials=2, seeds=1, samples=4, epochs=1, jobs=1)
    table = done.tables["time_ms"].set_index("users")
    assert list(table) == ["Proposed", "Supervised", "Optimal", "Baseline"] and len(trainings) == 2
    assert table.loc[40, "Optimal"] < table.loc[40, "Baseline"] and Path("out/fig2.png").is_file()
    assert done.notes[1].startswith("Does not reproduce: Proposed is close to Optimal")  # after one step


def test_a_run_stops_at_the_target_and_is_kept(monkeypatch):
    setting = Setting(False, 5, 0)
    outcome = Runs(Path("work"), 200).run(setting, True, 64)
    assert outcome.reached and outcome.gap < 0.2 and outcome.epochs < 200
    monkeypatch.setattr(pra_training, "fit", None)
    assert Runs(Path("work"), 200).run(setting, True, 64) == outcome


@pytest.fixture
def known_needs(monkeypatch):
    """With sharing, 15 samples × (seed + 1) are enough. Without, 3,000 are, but none with a window of 30 s."""

    def train(_, setting, shared, samples):
        needed = 15 * (setting.seed + 1) if shared else 3000 if setting.window_s < 30 else 10**6
        return Attempt(samples, samples >= needed, 2.0 if shared else 1.0, 50, 0.19, 0.0)

    monkeypatch.setattr(Runs, "_train", train)


def test_table2_finds_the_first_rung_that_is_enough(known_needs):
    reproduce("pra-table2", Path("out"))
    table = pd.read_csv("out/samples_needed.csv", dtype=str).set_index(["window_s", "sharing"])
    assert table.loc[("5", "with"), ["published", "median", "least", "most"]].tolist() == ["2000", "50", "20", "50"]
    assert table.xs("without", level="sharing")["median"].tolist() == ["5000", "5000", "not reached"]


def test_table3_says_when_a_claim_does_not_hold(known_needs):
    done = pra.table3(Path("work"))
    assert len(done.tables["epochs_needed"]) == 12
    assert done.notes[1] == "Does not reproduce: sharing needs fewer epochs. It does in 2 of 6 settings, and more in 4."


def test_cell_pairs_has_each_policy_at_each_size_from_one_training(trainings, no_figures):
    table = reproduce("cell-pairs", Path("out"), trials=2, samples=2, epochs=1, jobs=1).tables["rates"]
    wmmse = table[(table["policy"] == "wmmse") & (table["channels"] == "present")]
    assert len(table) == 18 and len(trainings) == 1
    assert wmmse["netsim"].tolist() == pytest.approx([2.09, 1.68, 1.23], rel=0.3) and (wmmse["of wmmse"] == 1).all()
