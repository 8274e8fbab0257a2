import numpy as np
import pytest

import netsim
from netsim.engine.uplink.state import Upload
from netsim.report.scoreboard import boards
from netsim_policies.uplink.wmmse import Wmmse


def test_wmmse_and_full_power_have_the_known_sum_rates(run):
    results = run("pairs", ["wmmse", "equal-power"], trials=700, sweep={"uplink.pairs.count": [10, 20, 30]})
    rows = results.summary.set_index("policy")
    for policy, known in (("wmmse", [2.84, 3.66, 4.16]), ("equal-power", [1.43] * 3)):
        assert (rows.loc[policy, "mean"] / 1e6).tolist() == pytest.approx(known, abs=0.07)  # three standard errors


def test_wmmse_takes_the_papers_steps(model):
    uplink, alpha = Upload(model("pairs", "uplink").world(3)).view(), np.linspace(0.5, 2, 10)
    h, v = np.sqrt(uplink.gain), np.ones(10)
    for _ in range(15):
        u = h.diagonal() * v / (h**2 @ v**2 + 1)
        w = 1 / (1 - u * h.diagonal() * v)
        v = np.clip(alpha * w * u * h.diagonal() / ((alpha * w * u**2) @ h**2), 0, 1)
    assert Wmmse(15, alpha).allocate(uplink) == pytest.approx(v**2, abs=1e-12)


def test_wmmse_under_a_budget_fills_water_where_nobody_interferes(run):
    np.save("g.npy", np.diag([1, 0.5, 0.1])[None])
    uplink = {"gains": "g.npy", "pairs": {"count": 3, "max_power_mw": 9}, "power_budget_mw": 3}
    assert run({"uplink": uplink}, ["wmmse"]).devices["power_mw"].tolist() == pytest.approx([2, 1, 0], abs=1e-6)


def test_pairs_are_ranked_by_the_highest_sum_rate_and_their_scenario_reruns(run):
    results = run("pairs", ["equal-power", "wmmse", "max-min"], trials=5, out="out")
    (board,) = boards(results)
    assert board.headers == ["sum rate (Mbit/s)", "vs equal-power"]
    assert [row.label + row.mark for row in board.sections[0].rows] == ["equal-power", "wmmse *", "max-min"]
    assert "highest sum rate" in board.notes[0]
    assert netsim.run("out/scenario.yaml", jobs=1).summary.equals(results.summary)


def test_pairs_in_an_area_lose_by_their_distances(model):
    pairs = {"count": 300, "area_m": 1000, "distance_m": 10}
    uplink = {"pairs": pairs, "fading": {"rician_k_db": 100}, "path_loss": {"intercept_db": 40, "slope_db": 20}}
    view = Upload(model({"uplink": uplink}, "uplink").world(0)).view()
    distance_m = np.sqrt(1e-4 / view.gain)
    assert distance_m.diagonal() == pytest.approx(10, rel=1e-4)
    assert distance_m.mean() == pytest.approx(521.4, rel=0.04)  # the mean distance in a unit square is 0.5214
    assert view.noise_mw == pytest.approx(10**-8.7)
